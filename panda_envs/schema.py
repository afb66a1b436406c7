"""What a policy observes and what its actions mean, in environments, datasets and on an arm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from panda_core.cameras import SIZES, ros_name
from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.robot import ARM_JOINTS, Robot
from panda_envs.task import State

STATE, PRIVILEGED = "state", "environment_state"
"""The keys of an observation, beside those of its cameras."""
POSE = "x", "y", "z", "rx", "ry", "rz"
"""The TCP's position, and the rotation vector from its orientation at the ready pose."""
_POSITION_AND_YAW = "x", "y", "z", "yaw"
_SLOWEST = 2.0  # Actions in a second.
_FARTHEST = 1.5  # Metres from the base, on each axis.


class ActionKind(NamedTuple):
    """`names` are those of the values for the arm.

    A full action moves the target by `step`, and no more than `leash` ahead of the arm. An action
    with no step is the target itself. One that `holds` its target adds to the last target, and
    any other to where the arm is. `rate` is the default for the actions in a second.
    """

    names: tuple[str, ...]
    step: float = 0.0
    leash: float = np.inf
    holds: bool = False
    rate: float = 20.0


ACTIONS = {
    "pose": ActionKind(POSE),
    "pose_delta": ActionKind(POSE, 0.05),
    "joint_position": ActionKind(ARM_JOINTS),
    "droid": ActionKind(ARM_JOINTS, 0.2, rate=15.0),
    "joint": ActionKind(ARM_JOINTS, 0.1, 0.1),
    "cartesian": ActionKind(_POSITION_AND_YAW, 0.05, 0.05),
    "joint_target": ActionKind(ARM_JOINTS, 0.05, 0.3, holds=True),
    "cartesian_target": ActionKind(_POSITION_AND_YAW, 0.02, 0.1, holds=True),
    "torque": ActionKind(ARM_JOINTS, 1.0),
}
_WITH_OWN_LAWS = "joint", "cartesian", "joint_target", "cartesian_target", "torque"
RULES = {
    "action": Rule("pose", "What an action is.", None, tuple(ACTIONS), False),
    "control_rate": Rule(0.0, "Actions in a second. 0: that of the action.", (0, 100), (), False),
    "image_size": Rule((128.0, 128.0), "Width and height.", SIZES, (), False),
    "version": Rule(1, "The schema of observations and actions.", (0, 1), (), False),
}


def rate_of(action: str, control_rate: float) -> float:
    if 0 < control_rate < _SLOWEST:
        raise ParameterError(f"control_rate must be {_SLOWEST:g} or more, not {control_rate:g}")
    return control_rate or ACTIONS[action].rate


@dataclass(frozen=True)
class Schema:
    """The observations and actions of one policy.

    `version` 0 is that of the `-v0` environments.
    """

    action: str = "pose"
    control_rate: float = 0.0
    cameras: tuple[str, ...] = ()
    image_size: tuple[int, int] = (128, 128)
    has_gripper: bool = True
    has_goal: bool = False
    version: int = 1
    hidden: tuple[str, ...] = ()
    """The scene's geoms that the cameras do not show."""

    def __post_init__(self) -> None:
        values = {name: rule.checked(name, getattr(self, name)) for name, rule in RULES.items()}
        values["control_rate"] = rate_of(values["action"], values["control_rate"])
        values["image_size"] = tuple(map(round, values["image_size"]))
        for name, names in ("cameras", self.cameras), ("hidden", self.hidden):
            values[name] = (names,) if isinstance(names, str) else tuple(names)
        if taken := {STATE, PRIVILEGED} & set(values["cameras"]):
            raise ParameterError(f"a policy's camera cannot be called {min(taken)}; rename it")
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def kind(self) -> ActionKind:
        return ACTIONS[self.action]

    @property
    def step_time(self) -> float:
        return 1 / self.control_rate

    @property
    def is_cartesian(self) -> bool:
        return self.kind.names != ARM_JOINTS

    @property
    def runs_the_controller(self) -> bool:
        """Whether training uses the controller's own laws, default gains and gripper."""
        return bool(self.version) or self.action not in _WITH_OWN_LAWS

    @property
    def action_names(self) -> list[str]:
        """The names of an action's values.

        LeRobot's `lerobot-rollout` keeps only the names that end in `.pos` or `.vel`.
        """
        ending = "vel" if self.kind.step else "pos"
        return [*(f"{name}.{ending}" for name in self.kind.names), *["grip.pos"] * self.has_gripper]

    @property
    def state_names(self) -> list[str]:
        goal = [f"goal_{axis}" for axis in "xyz"] * self.has_goal
        lead = [f"lead_{name}" for name in self.kind.names] * self.kind.holds
        names = *ARM_JOINTS, *["width"] * self.has_gripper, *POSE, *goal, *lead
        return [f"{name}.pos" for name in names]

    def action_bounds(self, robot: Robot) -> np.ndarray:
        """The lowest and the highest action, (2, size).

        Any other action is clipped to them.
        """
        if self.action == "joint_position":
            arm = robot.joint_range
        else:
            most = np.repeat([_FARTHEST, np.pi], 3) if self.action == "pose" else 1.0
            arm = np.outer([-1, 1], np.broadcast_to(most, len(self.kind.names)))
        grip = [[0.0 if self.action == "droid" else -1.0], [1.0]]
        return np.hstack([arm, grip]) if self.has_gripper else arm

    def state_rows(self, state: State, lead: np.ndarray | None = None) -> np.ndarray:
        """The values of `state_names`: all that a real arm knows by itself, and any goal."""
        parts = [state.q, *[state.width[:, None]] * self.has_gripper, state.tcp, state.turn]
        parts += [state.goal] * self.has_goal + ([] if lead is None else [lead])
        return np.concatenate(parts, axis=1, dtype=np.float32)


def steps_at(rate: float, steps: Any) -> int:
    """As many as last as long as a task's `steps` do at the usual rate."""
    return math.ceil(steps * rate / ACTIONS["pose"].rate)


def column_of(key: str) -> str:
    """A dataset's name for one part of an observation."""
    is_camera = key not in (STATE, PRIVILEGED)
    return f"observation.images.{ros_name(key)}" if is_camera else f"observation.{key}"


def columns_of(observation: Mapping[str, Any]) -> dict[str, Any]:
    """An observation under a dataset's names, as a policy that was trained on one wants it."""
    return {column_of(key): value for key, value in observation.items()}
