"""`panda-identify` on logs of real arms, which docs/own-arm.md names.

FR3_LOG and PANDA_LOG give their paths. `python -m benchmarks.friction` prints what it finds in the
whole of the FR3's.
"""

import copy
import os
from collections.abc import Iterator, Sequence

import mujoco
import numpy as np
from scipy import signal

from benchmarks.figures import Figure
from panda_core.dynamics import Dynamics
from panda_core.friction import TorqueSensors
from panda_core.joints import JointParameters
from panda_core.model import start_of
from panda_core.scene import Scene
from panda_tools.identify.fit import identify
from panda_tools.report.run import Run, Signal

GAINS = (120, 10), (80, 4), (60, 3), (40, 2)  # Of the FR3's PD loop, in each quarter of its log.
# The two softest gains against the two stiffest, and then every other one.
HALVES = (0, 1), (2, 3), (0, 2), (1, 3)
_ROW_PERIOD, _STEPS_PER_ROW = 0.0198, 20
_CUTOFF = 5.0  # Hz.


def _low_passed(values: np.ndarray, period: float) -> np.ndarray:
    return signal.sosfiltfilt(
        signal.butter(4, _CUTOFF, fs=1 / period, output="sos"), values, axis=0
    )


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _signals(time: np.ndarray, *columns: np.ndarray) -> list[Signal]:
    return [Signal(time, np.c_[each, np.full(len(time), np.nan)]) for each in columns]


def _part(path: str, part: int) -> list[np.ndarray]:
    """Angles, velocities, targets and torques. A row's target acts from that row to the next."""
    log = np.load(path)
    return [np.split(log[name], len(GAINS))[part] for name in ("qpos", "qvel", "qdes", "ctrl")]


def fit_fr3(path: str, parts: Sequence[int]) -> JointParameters:
    tables = []
    for part in parts:
        q, dq, targets, torques = _part(path, part)
        # A row has the torque from just before its target jumps. Half of that jump gives the mean.
        torques = torques[1:] + GAINS[part][0] * np.diff(targets, axis=0) / 2
        tables.append((10 * part + _ROW_PERIOD * np.arange(len(torques)), q[1:], dq[1:], torques))
    position, velocity, command = _signals(*map(np.concatenate, zip(*tables, strict=True)))
    arm = Dynamics(Scene("panda.xml", robot="fr3"))
    return identify(Run(arm, [], {}, position, velocity, command=command)).joints


def replay_errors(path: str, joints: JointParameters | None, parts: Sequence[int]) -> list[float]:
    """In radians RMS, under each part's targets and gains. With None, the joints are ideal."""
    model, errors = copy.copy(Scene("panda.xml", robot="fr3").model), []
    model.opt.timestep = _ROW_PERIOD / _STEPS_PER_ROW
    model.opt.gravity = 0  # The robot makes up for it.
    offsets = np.array(joints.sensor_offset if joints else 0)  # They act as in the control box.
    if joints:
        model.dof_armature[:7], model.dof_damping[:7] = joints.armature, joints.damping
        model.dof_frictionloss[:7] = joints.dry_friction
        mujoco.mj_setConst(model, mujoco.MjData(model))
    for part in parts:
        (q, dq, targets, _), (stiffness, damping), data = (
            _part(path, part),
            GAINS[part],
            start_of(model),
        )
        position, velocity, command = data.qpos[:7], data.qvel[:7], data.ctrl[:7]
        position[:], velocity[:], rows = q[0], dq[0], [q[0]]
        for target in targets[:-1]:
            for _ in range(_STEPS_PER_ROW):
                command[:] = stiffness * (target - position) - damping * velocity - offsets
                mujoco.mj_step(model, data)
            rows.append(position.copy())
        errors.append(_rms(_low_passed(rows - q, _ROW_PERIOD)))
    return errors


def left_out_replay_errors(path: str) -> list[float]:
    """For each of `HALVES`, after a fit to the other half."""
    return [
        _rms(np.array(replay_errors(path, fit_fr3(path, sorted({0, 1, 2, 3} - set(half))), half)))
        for half in HALVES
    ]


def sensor_errors(path: str) -> tuple[float, float]:
    """In N·m RMS, of a Panda without its hand: with the defaults, and fitted to the other half."""
    log, arm = np.load(path), Dynamics(Scene("panda.xml", tool="none"))
    times = np.arange(log["t"][0], log["t"][-1], period := 0.001)
    q, dq, measured = (Signal(log["t"], log[name]).at(times) for name in ("q", "dq", "tau_J"))
    halves, sensors = np.array_split(np.arange(len(times)), 2), []
    for rows in halves:
        run = Run(arm, [], {}, *_signals(times[rows], q[rows], dq[rows], measured[rows]))
        sensors.append(TorqueSensors.of(identify(run).joints))
    dq = _low_passed(dq, period)
    states = zip(q, dq, np.gradient(dq, period, axis=0), strict=True)
    usual = np.array([arm.update(*state[:2]).sensor_torques(state[2]) for state in states])
    own = np.vstack(
        [each.error(dq[rows]) for each, rows in zip(sensors[::-1], halves, strict=True)]
    )
    fitted = usual - arm.arm.sensors.error(dq) + own
    return _rms(_low_passed(usual - measured, period)), _rms(_low_passed(fitted - measured, period))


def run() -> Iterator[Figure]:
    if path := os.environ.get("FR3_LOG"):
        usual, ideal = (
            _rms(np.array(replay_errors(path, each, range(4))))
            for each in (JointParameters(), None)
        )
        errors = 1e3 * np.array(left_out_replay_errors(path))
        detail = f"{errors.round(1)}; {1e3 * usual:.1f} if identified, {1e3 * ideal:.1f} if ideal"
        yield Figure(
            "an FR3's replay of a half left out, mrad RMS", errors.max(), detail, at_most=6
        )
    if path := os.environ.get("PANDA_LOG"):
        usual, fitted = sensor_errors(path)
        detail = f"{usual:.2f} with the defaults"
        yield Figure("a Panda's sensors in a half left out, N·m RMS", fitted, detail, at_most=0.25)
    if not os.environ.keys() & {"FR3_LOG", "PANDA_LOG"}:
        print("set FR3_LOG and PANDA_LOG to the files that docs/own-arm.md names")


if __name__ == "__main__":
    print(fit_fr3(os.environ["FR3_LOG"], range(4)))
