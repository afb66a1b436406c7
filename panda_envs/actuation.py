"""Turns actions into motor torques, by `controller_node`'s laws and on its idea of the arm."""

import numpy as np

from panda_control.laws import LAWS, CartesianImpedance, limits
from panda_control.settings import ControllerSettings
from panda_core.many_dynamics import ManyDynamics
from panda_envs.action_targets import ActionTargets
from panda_envs.settings import EnvSettings
from panda_envs.task import State

GAINS = ControllerSettings(max_linear_speed=0.5, max_angular_speed=2.0)


class Actuation:
    """`is_steady` tells whether the torques stay the same from one action to the next."""

    def __init__(self, settings: EnvSettings, arms: ManyDynamics) -> None:
        self.arms, self.targets, count = arms, ActionTargets(settings, arms), len(arms.tcp()[0])
        self._is_direct, self._adds_gravity = (
            settings.action == "torque",
            settings.gravity_compensation,
        )
        self.is_steady = self._is_direct and not self._adds_gravity
        self._desired, self._torques = np.zeros((3, count, 7)), np.zeros((count, 7))
        self._wanted, self._limits = np.zeros((count, 7)), limits.HardLimits(arms.robot)
        self._spring = CartesianImpedance(arms, GAINS)
        self._law = self._spring if self.targets.is_cartesian else LAWS["tracking"](arms, GAINS)

    def reset(self, ids: np.ndarray, state: State) -> np.ndarray:
        """Start some arms at rest. It returns their holding torques."""
        position, rotation = self.arms.update(state.q).tcp()
        self._spring.position[ids], self._spring.rotation[ids] = position[ids], rotation[ids]
        self._torques[ids] = self.arms.bias()[ids]
        self.targets.reset(ids, state)
        return self._torques[ids]

    def aim(self, actions: np.ndarray, state: State) -> None:
        if self._is_direct:
            self._wanted = actions * self.arms.robot.torque
            return
        self.targets.take(actions, state)
        if self.targets.is_cartesian:
            self._spring.target = self.targets.target, self.targets.rotation
        else:
            self._desired[0] = self.targets.target

    def torques(self, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        if self._is_direct:
            return self._wanted + self.arms.update(q).bias() if self._adds_gravity else self._wanted
        wanted = self._law.torque(self.arms.update(q, dq), q, dq, self._desired, dt)
        self._torques = self._limits.torque(wanted, self._torques, dt)
        return self._torques
