"""Turns actions into targets for the arm, and an expert's wishes into actions."""

import numpy as np

from panda_control.laws import limits, many_arms
from panda_core.errors import ParameterError
from panda_core.many_dynamics import ManyDynamics
from panda_envs.settings import EnvSettings
from panda_envs.task import Aim, ArmTask, State

# By the kind of action: how far a full one puts the target, and how far that may lead the arm.
_REACHES = {
    "joint": (0.1, 0.1),
    "joint_target": (0.05, 0.3),
    "cartesian": (0.05, 0.05),
    "cartesian_target": (0.02, 0.1),
}
TURN_STEP = 0.2  # Radians about the vertical.
_APPROACH, _PATIENCE = 0.6, 0.15  # Shares of the way: to lead by, and to add up where it rests.
_SLOW = 0.1  # Rad/s.


class ActionTargets:
    """`target` is of the joints, or of the TCP together with `rotation`."""

    def __init__(self, settings: EnvSettings, arms: ManyDynamics) -> None:
        self._arms, self.kind = arms, settings.action
        self.is_cartesian, self._holds = "cartesian" in self.kind, "target" in self.kind
        self.size = 4 if self.is_cartesian else 7
        self._step, self._leash = _REACHES.get(self.kind, (0, 0))
        self._soft_range = limits.soft_range(arms.robot.joint_range)
        self._down, count = arms.tcp()[1][0].copy(), len(arms.tcp()[0])
        self.target, self._yaw = np.zeros((count, 3 if self.is_cartesian else 7)), np.zeros(count)

    @property
    def rotation(self) -> np.ndarray:
        return many_arms.rotation_from_vector(np.outer(self._yaw, (0, 0, 1))) @ self._down

    def yaw_of(self, rotations: np.ndarray) -> np.ndarray:
        turned = rotations @ self._down[0]
        return np.arctan2(turned[:, 1], turned[:, 0])

    def reset(self, ids: np.ndarray, state: State) -> None:
        self.target[ids], self._yaw[ids] = self._present(state)[ids], 0

    def lead(self, state: State) -> np.ndarray:
        """What a policy must know of a held target. Other kinds give no columns."""
        if not self._holds:
            return np.zeros((len(state.q), 0))
        way = self.target - self._present(state)
        return np.c_[way, 0.1 * (self._yaw - state.yaw)] if self.is_cartesian else way

    def take(self, actions: np.ndarray, state: State) -> None:
        present = self._present(state)
        target = (self.target if self._holds else present) + self._step * actions[
            :, : len(present.T)
        ]
        self.target = target.clip(present - self._leash, present + self._leash)
        if self.is_cartesian:
            self._yaw = np.clip(self._yaw + TURN_STEP * actions[:, 3], -np.pi / 2, np.pi / 2)
        else:
            self.target = self.target.clip(*self._soft_range)

    def expert(self, task: ArmTask, state: State) -> np.ndarray:
        """The actions of the task's own."""
        actions = self._actions_for(aim := task.expert(state), state)
        grips = [np.broadcast_to(aim.grip, len(actions))] * task.uses_hand
        return np.column_stack([actions, *grips]).astype(np.float32)

    def _actions_for(self, aim: Aim, state: State) -> np.ndarray:
        if self.kind == "torque":
            raise ParameterError("an expert gives no torques; choose another action")
        way, yaw = aim.position - state.tcp, np.broadcast_to(aim.yaw, len(state.q))
        if not self.is_cartesian:
            way = self._in_joints(way, yaw, state)
        if self._holds:
            lead, is_slow = self.target - self._present(state), np.abs(state.dq).max(axis=1) < _SLOW
            # A lead that is kept pushes on against friction and weight.
            way = np.where(is_slow[:, None], _PATIENCE * way, _APPROACH * (way - lead))
        actions = way / np.maximum(np.abs(way).max(axis=1, keepdims=True), self._step)
        turn = np.clip((yaw - self._yaw) / TURN_STEP, -1, 1)
        return np.c_[actions, turn] if self.is_cartesian else actions

    def _present(self, state: State) -> np.ndarray:
        return state.tcp if self.is_cartesian else state.q

    def _in_joints(self, way: np.ndarray, yaw: np.ndarray, state: State) -> np.ndarray:
        wanted = many_arms.rotation_from_vector(np.outer(yaw, (0, 0, 1))) @ self._down
        rotation, jacobian = self._arms.update(state.q).tcp()[1], self._arms.jacobian()
        twist = np.c_[way, many_arms.rotation_vector(wanted @ rotation.swapaxes(1, 2))]
        return (np.linalg.pinv(jacobian, 1e-3) @ twist[..., None])[..., 0]
