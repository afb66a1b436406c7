"""The identified joints against logs of real arms, which docs/contact.md names.

FR3_LOG and PANDA_LOG give their paths. `python -m benchmarks.friction` repeats the fit.
"""

import copy
import os
from collections.abc import Iterator

import mujoco
import numpy as np
from scipy import optimize, signal

from benchmarks.figures import Figure
from panda_core.dynamics import Dynamics
from panda_core.model import start_of
from panda_core.scene import Scene

GAINS = (120, 10), (80, 4), (60, 3), (40, 2)  # Of the FR3's PD loop, in each quarter of its log.
FITTED, LEFT_OUT = (1, 3), (0, 2)
_ROW_PERIOD, _STEPS_PER_ROW = 0.0198, 20
_CUTOFF = 5.0  # Hz.


def _low_passed(values: np.ndarray, period: float) -> np.ndarray:
    return signal.sosfiltfilt(
        signal.butter(4, _CUTOFF, fs=1 / period, output="sos"), values, axis=0
    )


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _fr3(joints: str) -> mujoco.MjModel:
    model = copy.copy(Scene("panda.xml", robot="fr3", joints=joints).model)
    model.opt.timestep = _ROW_PERIOD / _STEPS_PER_ROW
    model.opt.gravity = 0  # The robot makes up for it.
    return model


def _replay(model: mujoco.MjModel, log: dict[str, np.ndarray], part: int) -> np.ndarray:
    """Simulated less measured angles, under the same targets and gains."""
    q, dq, targets = (np.split(log[name], len(GAINS))[part] for name in ("qpos", "qvel", "qdes"))
    (stiffness, damping), data = GAINS[part], start_of(model)
    position, velocity, command = data.qpos[:7], data.qvel[:7], data.ctrl[:7]
    position[:], velocity[:], rows = q[0], dq[0], [q[0]]
    for target in targets[1:]:
        for _ in range(_STEPS_PER_ROW):
            command[:] = stiffness * (target - position) - damping * velocity
            mujoco.mj_step(model, data)
        rows.append(position.copy())
    return _low_passed(rows - q, _ROW_PERIOD)


def replay_error(path: str, joints: str = "identified") -> float:
    """In radians RMS, under the gains that the fit has not seen."""
    model, log = _fr3(joints), dict(np.load(path))
    return _rms(np.array([_replay(model, log, part) for part in LEFT_OUT]))


def sensor_error(path: str, link_side: bool = True) -> float:
    """In N·m RMS, of a Panda without its hand."""
    log, arm = np.load(path), Dynamics(Scene("panda.xml", tool="none"))
    times = np.arange(log["t"][0], log["t"][-1], period := 0.001)
    q, dq, measured = (
        np.transpose([np.interp(times, log["t"], column) for column in log[name].T])
        for name in ("q", "dq", "tau_J")
    )
    dq = _low_passed(dq, period)
    torques = Dynamics.sensor_torques if link_side else Dynamics.inverse
    states = zip(q, dq, np.gradient(dq, period, axis=0), strict=True)
    expected = np.array([torques(arm.update(*state[:2]), state[2]) for state in states])
    return _rms(_low_passed(expected - measured, period))


def _joint_values(logarithms: np.ndarray) -> np.ndarray:
    """Joints 1 to 4 have one kind of drive, and 5 to 7 another. Only the friction is each one's."""
    values = np.exp(logarithms)
    return np.vstack([np.repeat(values[:4].reshape(2, 2), [4, 3], axis=1), values[4:]])


def fit(path: str) -> np.ndarray:
    """Rows of armature, damping and dry friction, (3, 7)."""
    model, log = _fr3("identified"), dict(np.load(path))
    start = np.log([0.15, 0.15, 1, 1, *[0.6] * 7])

    def residuals(logarithms: np.ndarray) -> np.ndarray:
        values = _joint_values(logarithms)
        model.dof_armature[:7], model.dof_damping[:7], model.dof_frictionloss[:7] = values
        mujoco.mj_setConst(model, mujoco.MjData(model))
        return np.ravel([_replay(model, log, part) for part in FITTED])

    def slopes(logarithms: np.ndarray) -> np.ndarray:
        return optimize.approx_fprime(logarithms, residuals, 0.02)

    found = optimize.least_squares(residuals, start, slopes, (start - 2, start + 2), ftol=1e-3)
    return _joint_values(found.x)


def run() -> Iterator[Figure]:
    if path := os.environ.get("FR3_LOG"):
        detail = f"{1e3 * replay_error(path, 'ideal'):.1f} with ideal joints"
        yield Figure("an FR3's replay, mrad RMS", 1e3 * replay_error(path), detail, at_most=7)
    if path := os.environ.get("PANDA_LOG"):
        detail = f"{sensor_error(path, link_side=False):.2f} for the motors' torques"
        yield Figure("a Panda's sensors, N·m RMS", sensor_error(path), detail, at_most=0.3)
    if not os.environ.keys() & {"FR3_LOG", "PANDA_LOG"}:
        print("set FR3_LOG and PANDA_LOG to the files that docs/contact.md names")


if __name__ == "__main__":
    print(fit(os.environ["FR3_LOG"]).round(2))
