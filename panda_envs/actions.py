"""Turns actions into targets for the arm and its gripper, and an expert's aims into actions."""

import numpy as np
from numpy.typing import ArrayLike

from panda_control.controller.hand_switch import HandSwitch
from panda_control.laws import limits, many_arms
from panda_control.laws.joint_target import TARGET_MARGIN
from panda_core.errors import ParameterError
from panda_core.gripper import GRASP_FORCE, Gripper
from panda_core.many_dynamics import ManyDynamics
from panda_core.robot import Robot
from panda_core.spatial import brief, numbers_in
from panda_envs.schema import Schema
from panda_envs.task import Aim, State

TURN_STEP = 0.2  # Radians.
_APPROACH, _PATIENCE = 0.6, 0.15  # Shares of the way: to lead by, and to add up where it rests.
_SLOW = 0.1  # Rad/s.
_AIM_REACH = {True: 0.05, False: 0.2}  # Metres or radians from the arm to an expert's target.
_MISTAKEN = 1.0  # Metres or radians out of range. Clipping more would hide a wrong unit.
_DEAD_BAND = 0.0499  # Of a full grip.


def turns_from(down: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """The rotation vectors, (n, 3), from the orientation `down` to `rotations`, (n, 3, 3)."""
    return many_arms.rotation_vector(rotations @ down.T)


def require_action(
    action: ArrayLike, size: int, bounds: np.ndarray | None = None, what: str = "an action"
) -> np.ndarray:
    """One for an arm. If it is a target itself, it must be near its `bounds`, (2, n)."""
    values = numbers_in(action)
    if values.shape != (size,) or not np.isfinite(values).all():
        raise ParameterError(f"{what} is {size} numbers, all finite, not {action!r:.200}")
    if bounds is not None:
        target = values[: len(bounds.T)]
        if np.abs(target - target.clip(*bounds)).max() > _MISTAKEN:
            raise ParameterError(
                f"{what} is in metres and radians, and {brief(target)} is far out of range"
            )
    return values


def hand_switch(gripper: Gripper) -> HandSwitch:
    """It turns the controls of `ActionTargets.grip` into the goals of a real gripper."""
    return HandSwitch(gripper, _DEAD_BAND * 2 * gripper.force, least_force=1, release_time=np.inf)


class ActionTargets:
    """`target` is of the joints, or of the TCP together with `rotation`. Each has a row an arm.

    `down` is the TCP's orientation at the ready pose.
    """

    def __init__(self, schema: Schema, robot: Robot, down: np.ndarray, count: int = 1) -> None:
        self.schema, self._kind, self.is_cartesian = schema, schema.kind, schema.is_cartesian
        self.size, self.bounds = len(self._kind.names), schema.action_bounds(robot)
        self._range = limits.soft_range(robot.joint_range)
        if self._kind.leash == np.inf:
            self._range = limits.soft_range(robot.joint_range, TARGET_MARGIN)
        self._down, self._yaw = down.copy(), np.zeros(count)
        self.target = np.zeros((count, 3 if self.is_cartesian else 7))
        self.rotation = np.tile(down, (count, 1, 1))

    def orientation_of(self, rotations: np.ndarray) -> dict[str, np.ndarray]:
        """The `yaw` and the `turn` of a `State`."""
        turned = rotations @ self._down[0]
        yaw = np.arctan2(turned[:, 1], turned[:, 0])
        return {"yaw": yaw, "turn": turns_from(self._down, rotations)}

    def reset(self, ids: np.ndarray, state: State) -> None:
        """Put the targets where the arms are."""
        self.target[ids], self._yaw[ids] = self._present(state)[ids], 0
        self.rotation[ids] = self._turned(state.turn)[ids]

    def lead(self, state: State) -> np.ndarray:
        """What a policy must know of a held target. Other kinds give no columns."""
        if not self._kind.holds:
            return np.zeros((len(state.q), 0))
        way = self.target - self._present(state)
        return np.c_[way, 0.1 * (self._yaw - state.yaw)] if self.is_cartesian else way

    def take(self, actions: np.ndarray, state: State) -> None:
        """`actions` must be within `bounds`."""
        kind, present = self._kind, self._present(state)
        target = actions[:, : len(present.T)]
        if kind.step:
            target = (self.target if kind.holds else present) + kind.step * target
        self.target = target.clip(present - kind.leash, present + kind.leash)
        if not self.is_cartesian:
            self.target = self.target.clip(*self._range)
        elif self.size == 4:
            self._yaw = np.clip(self._yaw + TURN_STEP * actions[:, 3], -np.pi / 2, np.pi / 2)
            self.rotation = self._turned(_about_vertical(self._yaw))
        elif kind.step:
            self.rotation = _rotations(TURN_STEP * actions[:, 3:6]) @ self._turned(state.turn)
        else:
            self.rotation = self._turned(actions[:, 3:6])

    def grip(self, actions: np.ndarray, gripper: Gripper) -> np.ndarray:
        """The gripper's controls: the force on both fingers together, which is positive to open."""
        shares = 1 - 2 * actions[:, -1] if self.schema.action == "droid" else actions[:, -1]
        if not self.schema.runs_the_controller:
            return 2 * gripper.force * shares
        return 2 * min(GRASP_FORCE, gripper.force) * np.sign(shares) * (abs(shares) > _DEAD_BAND)

    def actions_for(self, aim: Aim, state: State, arms: ManyDynamics) -> np.ndarray:
        """The actions that head for an aim."""
        actions = self._arm_actions_for(aim, state, arms)
        grip = np.broadcast_to(aim.grip, len(actions))
        if self.schema.runs_the_controller:
            grip = (1 - np.sign(grip)) / 2 if self.schema.action == "droid" else np.sign(grip)
        actions = np.column_stack([actions, *[grip] * self.schema.has_gripper])
        return actions.clip(*self.bounds).astype(np.float32)

    def _arm_actions_for(self, aim: Aim, state: State, arms: ManyDynamics) -> np.ndarray:
        if self.schema.action == "torque":
            raise ParameterError("an expert gives no torques; choose another action")
        if np.shape(aim.tilt)[-1:] != (3,):
            raise ParameterError(f"an Aim's tilt is a rotation vector, not {aim.tilt!r:.80}")
        kind, count, present = self._kind, len(state.q), self._present(state)
        way, yaw = aim.position - state.tcp, np.broadcast_to(aim.yaw, count)
        if self.size == 4:
            if np.any(aim.tilt):
                raise ParameterError(
                    f"the expert tilts the tool, which {self.schema.action} cannot; choose pose"
                )
        else:
            rotation, tilt = self._turned(state.turn), np.broadcast_to(aim.tilt, (count, 3))
            wanted = _rotations(_about_vertical(yaw)) @ self._turned(tilt)
            turn = many_arms.rotation_vector(wanted @ rotation.swapaxes(1, 2))
        if not self.is_cartesian:
            inverse = np.linalg.pinv(arms.update(state.q).jacobian(), 1e-3)
            way = (inverse @ np.c_[way, turn][..., None])[..., 0]
        if kind.holds:
            lead, is_slow = self.target - present, np.abs(state.dq).max(axis=1) < _SLOW
            # A lead that is kept pushes on against friction and weight.
            way = np.where(is_slow[:, None], _PATIENCE * way, _APPROACH * (way - lead))
        step = kind.step or _AIM_REACH[self.is_cartesian]
        actions = _shares(way, step) if kind.step else present + step * _shares(way, step)
        if not self.is_cartesian:
            return actions
        if self.size == 4:
            return np.c_[actions, np.clip((yaw - self._yaw) / TURN_STEP, -1, 1)]
        turn = _shares(turn, TURN_STEP)
        if not kind.step:
            turn = turns_from(self._down, _rotations(TURN_STEP * turn) @ rotation)
        return np.c_[actions, turn]

    def _present(self, state: State) -> np.ndarray:
        return state.tcp if self.is_cartesian else state.q

    def _turned(self, turns: np.ndarray) -> np.ndarray:
        return _rotations(turns) @ self._down


def _rotations(vectors: np.ndarray) -> np.ndarray:
    return many_arms.rotation_from_vector(np.array(vectors, float, order="C"))


def _about_vertical(angles: np.ndarray) -> np.ndarray:
    return np.outer(angles, (0, 0, 1))


def _shares(ways: np.ndarray, step: float) -> np.ndarray:
    """Each way in steps, or with its direction kept, one step at most."""
    return ways / np.maximum(np.abs(ways).max(axis=1, keepdims=True), step)
