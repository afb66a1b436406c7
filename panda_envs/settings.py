"""The options of the Panda's environments."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from numpy.typing import ArrayLike

from panda_core.cameras import WRIST, find_camera
from panda_core.errors import ParameterError, UnknownNameError
from panda_core.parameters import parameter
from panda_core.scene import Scene
from panda_core.scene.settings import SceneSettings
from panda_envs.schema import RULES, Schema, rate_of
from panda_envs.task import ArmTask

CAMERAS, DEFAULT_CAMERAS = ("overview", WRIST), "default"
"""The second stands for those of the first that a scene has."""
_FARTHEST_GOAL = 2.0


def _as_in_a_schema(name: str, default: Any) -> Any:
    rule = RULES[name]
    return parameter(default, rule.description, limits=rule.limits, choices=rule.choices)


@dataclass(frozen=True)
class EnvSettings(SceneSettings):
    schema: int = _as_in_a_schema("version", 0)
    action: str = _as_in_a_schema("action", "joint")
    control_rate: float = _as_in_a_schema("control_rate", 0.0)
    observation: str = parameter("state", "What is observed.", choices=("state", "goal", "pixels"))
    reward: str = parameter(
        "default", "By default `sparse` with goals.", choices=("default", "dense", "sparse")
    )
    cameras: str = parameter("overview", "Those of `pixels`, as a list or with commas.")
    image_size: tuple[float, ...] = _as_in_a_schema("image_size", (128.0, 128.0))
    gravity_compensation: bool = parameter(False, "Add gravity to torque actions.")
    control_period: float = parameter(
        0.005, "The most seconds between runs of the control law.", limits=(0.001, 0.01)
    )
    mass_range: tuple[float, ...] = parameter(
        (1.0, 1.0), "Of the factor on each body's mass.", limits=(0.2, 5)
    )
    friction_range: tuple[float, ...] = parameter(
        (1.0, 1.0), "Of the factor on contact friction and joint damping.", limits=(0.05, 10)
    )
    delay_range: tuple[float, ...] = parameter(
        (0.0, 0.0), "Of the torques' delay, in seconds.", limits=(0, 0.1)
    )
    size_range: tuple[float, ...] = parameter(
        (1.0, 1.0), "Of the factor on each loose object's size.", limits=(0.25, 4)
    )
    color_noise: float = parameter(0.0, "The most that a colour's parts shift.", limits=(0, 1))
    light_noise: float = parameter(0.0, "The most that a light changes, as a share.", limits=(0, 1))
    sensor_noise: float = parameter(0.0, "Of observed positions, in m and rad.", limits=(0, 0.1))

    @property
    def is_sparse(self) -> bool:
        return self.reward == "sparse" or (self.reward, self.observation) == ("default", "goal")

    @property
    def periods(self) -> int:
        """How often the control law runs for one action."""
        return math.ceil(1 / (self.control_rate * self.control_period) - 1e-6)

    @property
    def period(self) -> float:
        return 1 / self.control_rate / self.periods

    def schema_of(self, task: ArmTask, scene: Scene) -> Schema:
        cameras = tuple(filter(None, map(str.strip, self.cameras.split(","))))
        if self.observation != "pixels" and not (self.schema and self.observation == "state"):
            cameras = ()
        elif self.cameras == DEFAULT_CAMERAS:  # With neither, the policy must not go blind.
            cameras = tuple(name for name in CAMERAS if _has_camera(scene, name)) or CAMERAS
        size: Any = self.image_size
        more = task.uses_hand, task.has_goal, self.schema, tuple(task.hidden)
        return Schema(self.action, self.control_rate, cameras, size, *more)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "control_rate", rate_of(self.action, self.control_rate))
        if not any(math.isclose(self.control_period, p) for p in (0.001, 0.002, 0.005, 0.01)):
            raise ParameterError("control_period must be 0.001, 0.002, 0.005 or 0.01")
        for name in "mass_range", "friction_range", "delay_range", "size_range":
            if (bounds := getattr(self, name))[0] > bounds[1]:
                raise ParameterError(
                    f"{name} must be the lowest and then the highest, not {bounds}"
                )


def task_and_settings(rules: str | type, options: Mapping[str, Any]) -> tuple[ArmTask, EnvSettings]:
    """`rules` is the task's class, or such as `module:Class`."""
    task: Any = (load_env_creator(rules) if isinstance(rules, str) else rules)()
    for name in "objects", "object_joints":
        if isinstance(names := getattr(task, name), str):
            raise ParameterError(f"{type(task).__name__}.{name} must be a list, as in [{names!r}]")
    files = {"model": _beside(task, task.scene), "tool": _beside(task, task.tool)}
    values: dict[str, Any] = files | {"action": task.action} | dict(options)
    if values.get("schema"):  # By default, a policy gets only what a real arm can know.
        is_pixels = str(values.setdefault("observation", "pixels")).lower() == "pixels"
        values.setdefault("cameras", DEFAULT_CAMERAS if is_pixels else "")
    if unknown := values.keys() - EnvSettings.rules().keys():
        names = ", ".join(EnvSettings.rules())
        raise ParameterError(f"there is no option {min(unknown)}; choose from {names}")
    values |= {name: str(values[name]) for name in ("model", "tool")}
    if isinstance(cameras := values.get("cameras"), list | tuple):
        values["cameras"] = ",".join(map(str, cameras))
    if isinstance(side := values.get("image_size"), int):
        values["image_size"] = side, side
    return task, EnvSettings(**values)


def _has_camera(scene: Scene, name: str) -> bool:
    try:
        return bool(find_camera(scene.model, scene.arm(), name))
    except UnknownNameError:
        return False


def _beside(task: ArmTask, name: str | Path) -> str | Path:
    """The file of that name in the folder of the task's module, if there is one."""
    module = getattr(sys.modules.get(type(task).__module__), "__file__", None)
    return path if module and (path := Path(module).parent / name).is_file() else name


def as_goal(goal: ArrayLike, count: int) -> np.ndarray:
    """(count, 3), from one point for all or one for each."""
    points = np.asarray(goal, float)
    if points.shape not in ((3,), (count, 3)) or not np.all(np.abs(points) < _FARTHEST_GOAL):
        raise ParameterError(f"a goal is x, y and z, each within {_FARTHEST_GOAL:g} m of the base")
    return np.broadcast_to(points, (count, 3))
