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

from panda_core.cameras import SIZES
from panda_core.errors import ParameterError
from panda_core.parameters import parameter
from panda_core.scene.settings import SceneSettings
from panda_envs.task import ArmTask

STEP_TIME = 0.05
ACTIONS = "torque", "joint", "cartesian", "joint_target", "cartesian_target"
_FARTHEST_GOAL = 2.0


@dataclass(frozen=True)
class EnvSettings(SceneSettings):
    action: str = parameter("joint", "What an action is.", choices=ACTIONS)
    observation: str = parameter("state", "What is observed.", choices=("state", "goal", "pixels"))
    reward: str = parameter(
        "default", "By default `sparse` with goals.", choices=("default", "dense", "sparse")
    )
    cameras: str = parameter("overview", "Those of `pixels`, as a list or with commas.")
    image_size: tuple[float, ...] = parameter((128.0, 128.0), "Width and height.", limits=SIZES)
    gravity_compensation: bool = parameter(False, "Add gravity to torque actions.")
    control_period: float = parameter(
        0.005, "Seconds between runs of the control law.", limits=(0.001, 0.01)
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
    def shown_cameras(self) -> list[str]:
        names = filter(None, map(str.strip, self.cameras.split(",")))
        return list(names) if self.observation == "pixels" else []

    @property
    def image_shape(self) -> tuple[int, int]:
        width, height = map(round, self.image_size)
        return width, height

    def __post_init__(self) -> None:
        super().__post_init__()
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
    files = {"model": _beside(task, task.scene), "tool": _beside(task, task.tool)}
    values: dict[str, Any] = files | {"action": task.action} | dict(options)
    if unknown := values.keys() - EnvSettings.rules().keys():
        names = ", ".join(EnvSettings.rules())
        raise ParameterError(f"there is no option {min(unknown)}; choose from {names}")
    values |= {name: str(values[name]) for name in ("model", "tool")}
    if isinstance(cameras := values.get("cameras"), list | tuple):
        values["cameras"] = ",".join(map(str, cameras))
    if isinstance(side := values.get("image_size"), int):
        values["image_size"] = side, side
    return task, EnvSettings(**values)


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
