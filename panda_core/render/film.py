"""Has a video of a scene drawn by another process, since this one may have no OpenGL."""

import os
import pickle
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from panda_core.blas import one_thread
from panda_core.errors import PandaError
from panda_core.render.graphics import drawing_python

if TYPE_CHECKING:  # The drawing program must choose its graphics before MuJoCo is imported.
    from panda_core.scene import Scene

FRAMES_PER_SECOND = 25  # That of panda/scene.
FRAME_PERIOD_NS = 10**9 // FRAMES_PER_SECOND


class Film:
    """Make it before the run, since it refuses at once if it could not be drawn or written.

    `command` signs the video, and may replace its own. `force_option` is how its user sets `force`.
    """

    def __init__(
        self, command: str, video: Path, force: bool, force_option: str = "--force"
    ) -> None:
        if video.suffix.lower() not in (".gif", ".mp4"):
            raise PandaError(f"a video is a .gif or an .mp4 file, not {video}")
        self._arguments = [command, str(video.absolute()), *["--force"] * force]
        self._force_option = force_option
        self._run(b"")

    def draw(self, takes: Sequence[tuple["Scene", np.ndarray]]) -> None:
        """Each scene in turn, with a row for each of its frames, as `set_pose` takes them."""
        self._run(pickle.dumps([(scene, poses.tolist()) for scene, poses in takes]))

    def _run(self, takes: bytes) -> None:
        done = subprocess.run(
            [drawing_python(), "-m", "panda_core.render.film_program", *self._arguments],
            env=os.environ | one_thread(),
            input=takes,
            stdout=subprocess.PIPE,
        )
        if done.returncode:
            cause = os.fsdecode(done.stdout).strip() or "the program that draws the video failed"
            raise PandaError(cause.replace("add --force", f"add {self._force_option}"))
