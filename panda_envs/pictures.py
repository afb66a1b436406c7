"""The cameras' pictures of a task's environments."""

import copy
import weakref
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from panda_core.cameras import cameras_of, find_camera
from panda_core.learning.drawing import pose_for_drawing, prepare_to_draw
from panda_core.learning.task import Task
from panda_core.render.camera import Painter
from panda_core.scene import Scene


def without(model: mujoco.MjModel, geoms: Sequence[str]) -> mujoco.MjModel:
    """Where it has them, it does not draw them."""
    for index in range(model.ngeom):
        if model.geom(index).name in geoms:
            model.geom_group[index] = 5
    return model


class Pictures:
    """The graphics context is made on first use, and is left out of a pickle."""

    def __init__(
        self,
        scene: Scene,
        hidden: Sequence[str],
        names: Sequence[str],
        size: tuple[int, int],
        meshes: bool = False,
    ) -> None:
        self._arguments = scene, hidden, names, size, meshes
        self.size, model = size, scene.model
        self.cameras = {
            name: cameras_of(model)[find_camera(model, scene.arm(), name)] for name in names
        }
        self._painter: Painter | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Pictures, self._arguments

    def take(self, task: Task) -> dict[str, np.ndarray]:
        """By camera, each (environments, height, width, 3)."""
        if self.cameras and not self._painter:
            scene, hidden, *_ = self._arguments
            self._model = without(copy.copy(scene.model), hidden)
            prepare_to_draw()
            self._painter, self._data = Painter(self._model), mujoco.MjData(self._model)
            self._free = weakref.finalize(self, self._painter.close)
        shape = task.simulations.nsim, *self.size[::-1], 3
        images = {name: np.empty(shape, np.uint8) for name in self.cameras}
        for index in range(shape[0]) if self._painter else ():
            assert self._painter
            pose_for_drawing(task, index, self._model, self._data)
            for name, camera in self.cameras.items():
                images[name][index] = self._painter.colours(self._data, camera, *self.size)
        return images

    def close(self) -> None:
        if self._painter:
            self._free()
            self._painter = None
