"""Gives a `Panda`'s world the start of an episode, as an environment would draw it."""

import numpy as np

from panda_control import Panda
from panda_core.spatial import pose_from
from panda_envs.task import ArmTask


def set_up(arm: Panda, task: ArmTask, random: np.random.Generator) -> np.ndarray | None:
    """Place the task's objects anew, and return its goal if it has one. The arm stays as it is."""
    goal, places = task.start(random)
    for name, place in places.items():
        *point, yaw = np.asarray(place, float)
        arm.world.place(name, pose_from(point, (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))))
    return np.asarray(goal, float) if task.has_goal else None
