"""Draws a task's environments."""

import os
from typing import Any

import mujoco
import numpy as np

from panda_core.errors import PandaError
from panda_core.learning.task import Task
from panda_core.render.graphics import has_display

_WIDTH, _HEIGHT = 640, 480
_GOAL_SIZE, _GOAL_COLOUR = np.full(3, 0.02), np.array([0.1, 0.8, 0.3, 0.6], np.float32)


def prepare_to_draw() -> None:
    """Before the first graphics context."""
    if not has_display() and not os.environ.get("MUJOCO_GL"):
        raise PandaError("there is no display; start Python with MUJOCO_GL=osmesa or egl")
    os.environ.setdefault("LP_NUM_THREADS", "0")  # A forked child would wait for Mesa's threads.


def pose_for_drawing(task: Task, index: int, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    task.dress(index, model)
    for name in "qpos", "mocap_pos", "mocap_quat":
        getattr(data, name)[:] = task.simulations.bind(name)[index]
    mujoco.mj_fwdKinematics(model, data)


class TaskRenderer:
    """The graphics context is made on first use, and is left out of a pickle."""

    def __init__(self) -> None:
        self._renderer: mujoco.Renderer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TaskRenderer, ()

    def draw(self, task: Task, index: int) -> np.ndarray:
        if self._renderer is None:
            prepare_to_draw()
            self._renderer = mujoco.Renderer(task.model_to_draw(), _HEIGHT, _WIDTH)
            self._data = mujoco.MjData(self._renderer.model)
        pose_for_drawing(task, index, self._renderer.model, self._data)
        self._renderer.update_scene(self._data, task.camera)
        if (goal := task.goal_to_draw(index)) is not None:
            scene, sphere = self._renderer.scene, mujoco.mjtGeom.mjGEOM_SPHERE
            marker = scene.geoms[scene.ngeom]
            mujoco.mjv_initGeom(marker, sphere, _GOAL_SIZE, goal, np.eye(3).ravel(), _GOAL_COLOUR)
            scene.ngeom += 1
        return self._renderer.render()

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None
