"""What a joint's friction takes from its motor, and what its torque sensor adds to its load."""

from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.joints import JointParameters
from panda_core.robot import frozen

_SENSOR_SPEED = 0.1  # Rad/s, around which the friction past a sensor levels off.
# The most of each that a real arm's controller makes up for, since too much would drive the arm.
_MOST_ON_HARDWARE = {
    "dof_frictionloss": frozen(1.2, 1.2, 1.2, 1.2, 0.8, 0.8, 0.8),
    "dof_armature": frozen(0.3, 0.3, 0.3, 0.3, 0.12, 0.12, 0.12),
}


def bound_for_hardware(model: mujoco.MjModel, dofs: slice) -> None:
    for name, most in _MOST_ON_HARDWARE.items():
        values = getattr(model, name)[dofs]
        values[:] = np.minimum(values, most)


def felt_share(dq: np.ndarray) -> np.ndarray:
    """How much of the friction past its sensor a joint has at this velocity, from -1 to 1."""
    return np.tanh(dq / _SENSOR_SPEED)


class TorqueSensors(NamedTuple):
    """A real arm's, between the gears and the links. A model keeps them in a custom numeric."""

    offset: np.ndarray
    friction: np.ndarray

    @staticmethod
    def name_for(prefix: str) -> str:
        return f"{prefix}panda_mujoco/torque_sensors"

    @classmethod
    def of(cls, joints: JointParameters) -> "TorqueSensors":
        return cls(frozen(*joints.sensor_offset), frozen(*joints.sensor_friction))

    @classmethod
    def found_in(cls, model: mujoco.MjModel, prefix: str) -> "TorqueSensors":
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, cls.name_for(prefix))
        if index < 0:
            return cls.of(JointParameters())
        values = model.numeric(index).data.tolist()
        return cls.of(JointParameters(sensor_offset=values[:7], sensor_friction=values[7:]))

    def error(self, dq: np.ndarray) -> np.ndarray:
        """What they read on top of the links' own load, (7,)."""
        return self.offset + self.friction * felt_share(dq)


class DryFriction:
    """The torque that a model's `frictionloss` takes from some joints.

    MuJoCo's friction is soft: below the speed `onset`, it grows in proportion to the velocity that
    the joint will have a moment later. So in a joint that brakes, it turns round before the joint.
    """

    def __init__(self, model: mujoco.MjModel, dofs: slice, least_onset: float = 1e-6) -> None:
        self._level = model.dof_frictionloss[dofs].copy()
        self.is_present = bool(self._level.any())
        (time_constant, direct), (impedance, largest) = (
            model.dof_solref[dofs].T,
            model.dof_solimp[dofs, :2].T,
        )
        damping = np.where(time_constant > 0, 2 / time_constant.clip(1e-9), -direct) / largest
        softness = (1 - impedance) / impedance * model.dof_invweight0[dofs]
        self._onset = np.maximum(self._level * softness / damping, least_onset)
        self._lead = 1 / damping - model.opt.timestep / 2

    def __call__(self, dq: np.ndarray) -> np.ndarray:
        return self._level * np.minimum(np.maximum(dq / self._onset, -1), 1)

    def between(self, before: np.ndarray, after: np.ndarray, dt: float) -> np.ndarray:
        """The friction while the velocities changed from `before` to `after` in `dt` seconds."""
        return self((before + after) / 2 + (after - before) * (self._lead / dt))
