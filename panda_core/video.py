"""Draws a model's motion into a GIF or an MP4. It needs the extra `video`.

As a program: python -m panda_core.video MODEL POSES.npy VIDEO FRAMES_PER_SECOND
"""

import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import mujoco
import numpy as np
from PIL import Image
from tqdm import tqdm

from panda_core.meshes import add_visual_meshes
from panda_core.model import load_spec, set_pose


def write_video(path: Path, frames: Iterator[np.ndarray], rate: int) -> None:
    """`frames` are (height, width, 3) bytes, with an even height and width."""
    if path.suffix.lower() == ".gif":
        _write_gif(path, frames, rate)
        return
    with av.open(str(path), "w", format="mp4") as file:
        first = next(frames)
        stream = file.add_stream("h264", rate=rate, height=first.shape[0], width=first.shape[1])
        for frame in itertools.chain([first], frames):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(stream.encode())


def _write_gif(path: Path, frames: Iterable[np.ndarray], rate: int) -> None:
    # With one palette and no dither, only what moves is stored again.
    images = map(Image.fromarray, frames)
    first = next(images).quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    rest = (image.quantize(palette=first, dither=Image.Dither.NONE) for image in images)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=1000 / rate, loop=0)


def render(
    model: mujoco.MjModel, poses: np.ndarray, camera: str, width: int = 640, height: int = 480
) -> Iterator[np.ndarray]:
    """One frame for each row, as `set_pose` takes them."""
    data = mujoco.MjData(model)
    model.vis.quality.shadowsize = 0  # Shadows would more than double the time without a GPU.
    with mujoco.Renderer(model, height, width) as renderer:
        for pose in tqdm(poses, "drawing", unit="frame", disable=None):
            set_pose(model, data, pose)
            renderer.update_scene(data, camera)
            yield renderer.render()


def main() -> None:
    scene, poses, video, rate = sys.argv[1:]
    spec = load_spec(scene)
    add_visual_meshes(spec)
    write_video(Path(video), render(spec.compile(), np.load(poses), "overview"), int(rate))


if __name__ == "__main__":
    main()
