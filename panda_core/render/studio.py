"""Draws what a `Photographer` asks for, in that one's helper process."""

from collections.abc import Callable, Iterator

import mujoco
import numpy as np

from panda_core.cameras import View
from panda_core.errors import PandaError
from panda_core.files import Outputs
from panda_core.model import set_pose
from panda_core.render.film import FRAMES_PER_SECOND
from panda_core.render.looks import model_to_draw, style_of
from panda_core.render.photographer import Reel
from panda_core.render.renderer import FREE_CAMERA, Renderer
from panda_core.scene import Scene

_MOST_RENDERERS = 4


class Studio:
    """It keeps the last scene, with a renderer for each way in which that has been drawn."""

    def __init__(self) -> None:
        self._renderers: dict[tuple, Renderer] = {}

    def shoot(self, scene: Scene | None, pose: list[float], camera: int, view: View) -> tuple:
        """A frame as plain values, since the caller's NumPy may be another version."""
        look = view.quality, view.hidden
        if scene or (look not in self._renderers and len(self._renderers) == _MOST_RENDERERS):
            self._renderers.clear()
        if scene:
            self._scene = scene
        if look not in self._renderers:
            model = model_to_draw(self._scene, *look)
            self._renderers[look] = Renderer(model, style_of(view.quality))
        renderer = self._renderers[look]
        set_pose(renderer.model, renderer.data, np.array(pose))
        rgb, depth, intrinsics, place = renderer.frame(camera, view.width, view.height)
        return rgb.tobytes(), depth.tobytes(), intrinsics.tolist(), place.tolist()


def write_video(reel: Reel, is_abandoned: Callable[[], bool] = bool) -> None:
    """It raises EOFError, and writes nothing, once `is_abandoned`."""
    try:
        from panda_core.render.video import VideoKind, render
    except ModuleNotFoundError as error:
        raise PandaError(f'{error}. In the checkout, run: pip install ".[video]"') from None

    kind = VideoKind(reel.command)
    outputs = Outputs({reel.video: kind.recognise}, reel.force)
    if not reel.takes:
        Renderer(mujoco.MjModel.from_xml_string("<mujoco/>")).close()
        return

    def frames() -> Iterator[np.ndarray]:
        for scene, poses in reel.takes:
            camera = "overview" if scene.spec.camera("overview") else FREE_CAMERA
            for frame in render(model_to_draw(scene, "fine"), np.array(poses), camera):
                if is_abandoned():
                    raise EOFError
                yield frame

    outputs.write({reel.video: kind.encode(reel.video.suffix, frames(), FRAMES_PER_SECOND)})
