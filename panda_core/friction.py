"""Friction and rotor inertia of real arms. docs/contact.md gives the sources and the errors."""

import mujoco
import numpy as np

from panda_core.robot import frozen

# What a torque command meets, after the robot's own compensation. `benchmarks.friction` fits these.
ARMATURE = frozen(0.21, 0.21, 0.21, 0.21, 0.10, 0.10, 0.10)  # kg·m²
DAMPING = frozen(1.33, 1.33, 1.33, 1.33, 0.88, 0.88, 0.88)  # N·m·s/rad
DRY_FRICTION = frozen(0.79, 0.73, 0.46, 1.09, 0.75, 0.60, 0.47)  # N·m

_PAST_THE_SENSOR = frozen(0.27, 0.44, 0.32, 0.64, 0.42, 0.15, 0.28)  # N·m
_SENSOR_SPEED = 0.1  # Rad/s, around which that friction levels off.


def sensor_friction(dq: np.ndarray) -> np.ndarray:
    """The part of a joint's friction that its link-side torque sensor feels, (7,)."""
    return _PAST_THE_SENSOR * np.tanh(dq / _SENSOR_SPEED)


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
