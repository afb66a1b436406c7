"""Draws a model's motion into a GIF or an MP4, and recognises one. It needs the extra `video`."""

import contextlib
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import mujoco
import numpy as np
from PIL import Image
from tqdm import tqdm

from panda_core.model import set_pose
from panda_core.render.renderer import Renderer, Style

_STYLE = Style(reflections=True, for_people=True)  # Shadows would more than double the time.


class VideoKind(NamedTuple):
    """The videos of one command, which signs them in their comment."""

    command: str

    @property
    def signature(self) -> str:
        return f"Written by {self.command} of panda_mujoco"

    def encode(self, suffix: str, frames: Iterator[np.ndarray], rate: int) -> bytes:
        """A `.gif`, or else an MP4. `frames` are (height, width, 3) bytes, of even sizes."""
        write = _write_gif if suffix.lower() == ".gif" else _write_mp4
        write(content := io.BytesIO(), frames, rate, self.signature)
        return content.getvalue()

    def recognise(self, path: Path) -> bool:
        if path.suffix.lower() == ".gif":
            with Image.open(path, formats=["GIF"]) as gif:
                return gif.info.get("comment") == self.signature.encode()
        with path.open("rb") as file, av.open(file, "r", format="mp4") as mp4:
            return len(mp4.streams) == 1 and mp4.metadata.get("comment") == self.signature


def _write_mp4(file: io.BytesIO, frames: Iterator[np.ndarray], rate: int, comment: str) -> None:
    with av.open(file, "w", format="mp4") as mp4:
        mp4.metadata["comment"] = comment
        first = next(frames)
        stream = mp4.add_stream("h264", rate=rate, height=first.shape[0], width=first.shape[1])
        for frame in itertools.chain([first], frames):
            mp4.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        mp4.mux(stream.encode())


def _write_gif(file: io.BytesIO, frames: Iterator[np.ndarray], rate: int, comment: str) -> None:
    # With one palette and no dither, only what moves is stored again.
    images = map(Image.fromarray, frames)
    first = next(images).quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    rest = (image.quantize(palette=first, dither=Image.Dither.NONE) for image in images)
    first.save(
        file,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=1000 / rate,
        loop=0,
        comment=comment,
    )


def render(
    model: mujoco.MjModel, poses: np.ndarray, camera: str | int, width: int = 640, height: int = 480
) -> Iterator[np.ndarray]:
    """One frame for each row, as `set_pose` takes them."""
    with contextlib.closing(Renderer(model, _STYLE)) as renderer:
        for pose in tqdm(poses, "drawing", unit="frame", disable=None):
            set_pose(renderer.model, renderer.data, pose)
            yield renderer.colours(camera, width, height)
