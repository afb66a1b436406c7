"""Has a scene's cameras drawn in another process, which starts with the first shot."""

import subprocess
import weakref
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from panda_core.cameras import Frame
from panda_core.errors import PandaError
from panda_core.render.helper import end_helper, start_helper
from panda_core.scene import Scene


class Shot(NamedTuple):
    """`pose` is as `set_pose` takes it."""

    scene: Scene
    pose: list[float]
    camera: int
    width: int
    height: int


class Photographer:
    """For one thread at a time. `quality` is `fast` or `fine`."""

    def __init__(self, quality: str) -> None:
        self._quality = quality
        self._helper: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._scene: Scene | None = None

    def take(self, shot: Shot) -> Frame:
        """With its pose in the world."""
        if not self._helper:
            self._helper = start_helper("panda_core.render.camera_program", self._quality)
            self._end = weakref.finalize(self, end_helper, self._helper[0])
        connection, answer = self._helper[1], "the program that draws has ended"
        try:
            connection.send((None if shot.scene is self._scene else shot.scene, *shot[1:]))
            answer, self._scene = connection.recv(), shot.scene
        except (EOFError, OSError):
            pass
        finally:
            if isinstance(answer, str):  # After Ctrl-C too, or the next answer would be this one.
                self.close()
        if isinstance(answer, str):
            raise PandaError(f"the camera cannot be drawn: {answer}")
        rgb, depth, intrinsics, pose = answer
        return Frame(
            np.frombuffer(rgb, np.uint8).reshape(shot.height, shot.width, 3).copy(),
            np.frombuffer(depth, np.float32).reshape(shot.height, shot.width).copy(),
            np.array(intrinsics),
            np.array(pose),
        )

    def close(self) -> None:
        if self._helper:
            self._helper, self._scene = None, None
            self._end()
