"""Has scenes drawn by another process, so that this one needs no OpenGL and is not held up."""

import subprocess
import weakref
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from panda_core.cameras import Frame, View
from panda_core.errors import PandaError
from panda_core.render.helper import end_helper, start_helper
from panda_core.scene import Scene


class Shot(NamedTuple):
    """`pose` is as `set_pose` takes it."""

    scene: Scene
    pose: list[float]
    camera: int
    view: View


class Reel(NamedTuple):
    """A video that `command` signs. With no takes, it only checks that one can be made."""

    command: str
    video: Path
    force: bool
    takes: list[tuple[Scene, list[list[float]]]]


class Photographer:
    """For one thread at a time. The process starts with the first request."""

    def __init__(self) -> None:
        self._helper: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._scene: Scene | None = None

    def take(self, shot: Shot) -> Frame:
        """With its pose in the world."""
        try:
            is_known = shot.scene is self._scene
            rgb, depth, intrinsics, pose = self._ask((None, *shot[1:]) if is_known else shot)
        except PandaError as error:
            raise PandaError(f"the camera cannot be drawn: {error}") from None
        self._scene, shape = shot.scene, (shot.view.height, shot.view.width)
        return Frame(
            np.frombuffer(rgb, np.uint8).reshape(*shape, 3).copy(),
            np.frombuffer(depth, np.float32).reshape(shape).copy(),
            np.array(intrinsics),
            np.array(pose),
        )

    def film(self, reel: Reel) -> None:
        self._ask(reel)

    def close(self) -> None:
        if self._helper:
            self._helper, self._scene = None, None
            self._end()

    def _ask(self, request: tuple) -> Any:
        if not self._helper:
            self._helper = start_helper("panda_core.render.program")
            self._end = weakref.finalize(self, end_helper, self._helper[0])
        connection, answer = self._helper[1], "the program that draws has ended"
        try:
            connection.send(request)
            answer = connection.recv()
        except (EOFError, OSError):
            pass
        finally:
            if isinstance(answer, str):  # After Ctrl-C too, or the next answer would be this one.
                self.close()
        if isinstance(answer, str):
            raise PandaError(answer)
        return answer
