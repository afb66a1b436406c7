"""Has a video of a scene drawn by another process, since this one may have no OpenGL."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np

from panda_core.errors import PandaError
from panda_core.render.graphics import drawing_python

DEMO = "the demo"
FRAMES_PER_SECOND = 25  # That of panda/scene.
FRAME_PERIOD_NS = 10**9 // FRAMES_PER_SECOND


class Film:
    """Make it before the run, since it refuses at once if it could not be drawn or written.

    `command` signs the video, and may replace its own. `force_option` is how its user sets `force`.
    """

    def __init__(
        self, command: str, scene: Path, video: Path, force: bool, force_option: str = "--force"
    ) -> None:
        if video.suffix.lower() not in (".gif", ".mp4"):
            raise PandaError(f"a video is a .gif or an .mp4 file, not {video}")
        self._arguments = [command, str(scene), str(video.absolute()), *["--force"] * force]
        self._force_option = force_option
        self._run(b"")

    def draw(self, poses: np.ndarray) -> None:
        """One row for each frame, as `set_pose` takes them."""
        np.save(content := io.BytesIO(), poses)
        self._run(content.getvalue())

    def _run(self, poses: bytes) -> None:
        done = subprocess.run(
            [drawing_python(), "-m", "panda_core.render.film_program", *self._arguments],
            input=poses,
            stdout=subprocess.PIPE,
        )
        if done.returncode:
            cause = os.fsdecode(done.stdout).strip() or "the program that draws the video failed"
            raise PandaError(cause.replace("add --force", f"add {self._force_option}"))
