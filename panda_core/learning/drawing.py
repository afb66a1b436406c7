"""Draws a task's environments."""

import os

import mujoco
import numpy as np

from panda_core.learning.task import Task
from panda_core.render.renderer import Renderer, Style

FOR_PEOPLE = Style(shadows=True, reflections=True, for_people=True)
_WIDTH, _HEIGHT = 640, 480


def forkable_renderer(model: mujoco.MjModel, style: Style) -> Renderer:
    os.environ.setdefault("LP_NUM_THREADS", "0")  # A forked child would wait for Mesa's threads.
    return Renderer(model, style)


def pose_for_drawing(task: Task, index: int, renderer: Renderer) -> None:
    task.dress(index, renderer.model)
    for name in "qpos", "mocap_pos", "mocap_quat":
        getattr(renderer.data, name)[:] = task.simulations.bind(name)[index]
    mujoco.mj_fwdKinematics(renderer.model, renderer.data)


def overview(task: Task, index: int, renderer: Renderer) -> np.ndarray:
    """What `env.render` gives."""
    pose_for_drawing(task, index, renderer)
    return renderer.colours(task.camera, _WIDTH, _HEIGHT, task.goal_to_draw(index))
