"""The cameras' pictures of a task's environments."""

from collections.abc import Sequence

import numpy as np

from panda_core.cameras import cameras_of, find_camera
from panda_core.learning.drawing import forkable_renderer, pose_for_drawing
from panda_core.learning.task import Task
from panda_core.render.looks import model_to_draw
from panda_core.render.renderer import PLAIN, Renderer
from panda_core.scene import Scene


class Pictures:
    """They are those of `world.camera`, at the quality `meshes` or else `fast`."""

    def __init__(
        self,
        scene: Scene,
        hidden: Sequence[str],
        names: Sequence[str],
        size: tuple[int, int],
        meshes: bool = False,
    ) -> None:
        self._look, self.size = (scene, "meshes" if meshes else "fast", hidden), size
        self.cameras = {
            name: cameras_of(scene.model)[find_camera(scene.model, scene.arm(), name)]
            for name in names
        }
        self._renderer: Renderer | None = None

    def take(self, task: Task) -> dict[str, np.ndarray]:
        """By camera, each (environments, height, width, 3)."""
        if not self.cameras:
            return {}
        self._renderer = self._renderer or forkable_renderer(model_to_draw(*self._look), PLAIN)
        shape = task.simulations.nsim, *self.size[::-1], 3
        images = {name: np.empty(shape, np.uint8) for name in self.cameras}
        for index in range(shape[0]):
            pose_for_drawing(task, index, self._renderer)
            for name, camera in self.cameras.items():
                images[name][index] = self._renderer.colours(camera, *self.size)
        return images

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None
