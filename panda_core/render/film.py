"""A video of a run, which is drawn once the run is over."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from panda_core.errors import PandaError
from panda_core.render.photographer import Photographer, Reel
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
        self._reel, self._force_option = Reel(command, video.absolute(), force, []), force_option
        self.draw([])

    def draw(self, takes: Sequence[tuple[Scene, np.ndarray]]) -> None:
        """Each scene in turn, with a row for each of its frames, as `set_pose` takes them."""
        reel = self._reel._replace(takes=[(scene, poses.tolist()) for scene, poses in takes])
        try:
            with contextlib.closing(Photographer()) as photographer:
                photographer.film(reel)
        except PandaError as error:
            raise PandaError(
                str(error).replace("add --force", f"add {self._force_option}")
            ) from None
