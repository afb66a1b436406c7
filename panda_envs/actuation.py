"""Turns actions into motor torques, by `controller_node`'s laws and on its idea of the arm."""

import numpy as np

from panda_control.laws import LAWS, CartesianImpedance, limits
from panda_control.laws.arrays import ManyArms
from panda_control.settings import ControllerSettings
from panda_core.many_dynamics import ManyDynamics
from panda_envs.settings import EnvSettings

JOINT_STEP = 0.1  # Radians from the arm to the target of a full action.
LINEAR_STEP, TURN_STEP = 0.05, 0.2  # Metres, and radians about the vertical.
GAINS = ControllerSettings(max_linear_speed=0.5, max_angular_speed=2.0)


class Actuation:
    """`is_steady` tells whether the torques stay the same from one action to the next."""

    def __init__(self, settings: EnvSettings, count: int, threads: int) -> None:
        self.arms = ManyDynamics(count, threads)
        self._kind, self._adds_gravity = settings.action, settings.gravity_compensation
        self.size = 4 if self._kind == "cartesian" else 7
        self.is_steady = self._kind == "torque" and not self._adds_gravity
        self._desired, self._torques = np.zeros((3, count, 7)), np.zeros((count, 7))
        self._wanted = np.zeros((count, 7))
        self._soft_range = limits.soft_range(self.arms.robot.joint_range)
        self._limits = limits.HardLimits(self.arms.robot)
        self._spring = CartesianImpedance(self.arms, GAINS)
        self._law = LAWS["tracking"](self.arms, GAINS) if self._kind == "joint" else self._spring
        self._down, self._yaw = self._spring.rotation[0].copy(), np.zeros(count)

    def reset(self, ids: np.ndarray, q: np.ndarray) -> np.ndarray:
        """Start some arms at rest, given the positions of all. Returns their holding torques."""
        position, rotation = self.arms.update(q).tcp()
        self._spring.position[ids], self._spring.rotation[ids] = position[ids], rotation[ids]
        self._torques[ids], self._yaw[ids] = self.arms.bias()[ids], 0
        return self._torques[ids]

    def aim(self, actions: np.ndarray, q: np.ndarray) -> None:
        if self._kind == "torque":
            self._wanted = actions * self.arms.robot.torque
        elif self._kind == "joint":
            self._desired[0] = np.clip(q + JOINT_STEP * actions, *self._soft_range)
        else:
            self._yaw = np.clip(self._yaw + TURN_STEP * actions[:, 3], -np.pi / 2, np.pi / 2)
            turn = ManyArms.rotation_from_vector(self._yaw[:, None] * (0, 0, 1))
            position = self.arms.update(q).tcp()[0] + LINEAR_STEP * actions[:, :3]
            self._spring.target = position, turn @ self._down

    def torques(self, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        if self._kind == "torque":
            return self._wanted + self.arms.update(q).bias() if self._adds_gravity else self._wanted
        wanted = self._law.torque(self.arms.update(q, dq), q, dq, self._desired, dt)
        self._torques = self._limits.torque(wanted, self._torques, dt)
        return self._torques
