"""Draws the demo's video. It is a program of its own, since the Python of ROS may have no OpenGL.

python -m panda_core.render.film_program SCENE VIDEO [--force] < POSES.npy
"""

import io
import signal
import sys
from pathlib import Path

import numpy as np

from panda_core.errors import PandaError
from panda_core.files import Outputs
from panda_core.meshes.dressing import add_visual_meshes
from panda_core.model import load_spec

_FRAMES_PER_SECOND = 25  # That of panda/scene.


def draw(scene: str, video: Path, poses: bytes, force: bool) -> None:
    """With no poses, it only checks that `video` may be written."""
    from panda_core.render.video import VideoKind, render  # Of the extra `video`.

    kind = VideoKind("the demo", (_FRAMES_PER_SECOND,), sky=(158, 176, 195), ground=(82, 95, 112))
    outputs = Outputs({video: kind.recognise}, force)
    if poses:
        spec = load_spec(scene)
        add_visual_meshes(spec)
        frames = render(spec.compile(), np.load(io.BytesIO(poses)), "overview")
        outputs.write({video: kind.encode(video.suffix, frames, _FRAMES_PER_SECOND)})


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    scene, video, *flags = sys.argv[1:]
    try:
        draw(scene, Path(video), sys.stdin.buffer.read(), "--force" in flags)
    except (PandaError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
