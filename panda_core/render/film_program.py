"""The process behind `Film`. It prints the cause of a failure.

python -m panda_core.render.film_program COMMAND VIDEO [--force] < PICKLED_TAKES
"""

import os
import pickle
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from panda_core.errors import PandaError
from panda_core.files import Outputs
from panda_core.render.film import FRAMES_PER_SECOND
from panda_core.render.graphics import offscreen_environment

_WIDTH, _HEIGHT = 640, 480
_FREE_CAMERA = -1


def draw(command: str, video: Path, takes: bytes, force: bool) -> None:
    """With no takes, it only checks that `video` can be drawn and may be written."""
    import mujoco

    from panda_core.meshes.dressing import add_visual_meshes
    from panda_core.render.video import VideoKind, render  # Of the extra `video`.

    kind = VideoKind(command)
    outputs = Outputs({video: kind.recognise}, force)
    if not takes:
        mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>")).close()
        return

    def frames() -> Iterator[np.ndarray]:
        for scene, poses in pickle.loads(takes):
            add_visual_meshes(spec := scene.spec)
            spec.visual.global_.offwidth, spec.visual.global_.offheight = _WIDTH, _HEIGHT
            camera = "overview" if spec.camera("overview") else _FREE_CAMERA
            yield from render(spec.compile(), np.array(poses), camera, _WIDTH, _HEIGHT)

    outputs.write({video: kind.encode(video.suffix, frames(), FRAMES_PER_SECOND)})


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Chosen here, as an emulated caller cannot see this machine's libraries.
    os.environ.update(offscreen_environment())
    import mujoco

    command, video, *flags = sys.argv[1:]
    try:
        draw(command, Path(video), sys.stdin.buffer.read(), "--force" in flags)
        return 0
    except PandaError as error:
        print(error)
    except ModuleNotFoundError as error:
        print(f'{error}. In the checkout, run: pip install ".[video]"')
    except mujoco.FatalError as error:
        print(f"{video} cannot be drawn: {error}. With no display, install libosmesa6")
    return 1


if __name__ == "__main__":
    sys.exit(main())
