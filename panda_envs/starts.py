"""Gives a `Panda`'s world the start of an episode, as an environment would draw it."""

import numpy as np

from panda_control import Panda
from panda_core.spatial import pose_from
from panda_envs.task import ArmTask, checked_start


def set_up(arm: Panda, task: ArmTask, random: np.random.Generator) -> np.ndarray | None:
    """Place the task's objects anew, and return its goal if it has one. The arm stays as it is."""
    goal, places = checked_start(task, random)
    for name, place in places.items():
        if place.ndim:
            *point, yaw = place
            arm.world.place(name, pose_from(point, (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))))
    for name, place in places.items():  # Only now, since `place` sets an object's joints back.
        if not place.ndim:
            arm.world.set_joint(name, float(place))
    return np.asarray(goal, float) if task.has_goal else None
