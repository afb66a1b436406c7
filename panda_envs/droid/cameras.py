"""DROID's three cameras, and their part of its observations."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from panda_control import Panda
from panda_core.cameras import SIZES, WRIST, Frame
from panda_core.errors import ParameterError, UnknownNameError
from panda_core.parameters import Rule
from panda_envs.droid.cartesian import as_values

Images = Callable[[], Mapping[str, Any]]
EXTERIOR = "exterior_1", "exterior_2"
IMAGE_SIZE = 320, 180  # That of DROID's published dataset.
_KINDS = "hand_camera", "varied_camera"  # In the order of DROID's numbers for them.
_RESOLUTION = Rule((0, 0), "Width and height.", (0, SIZES[1]), (), False)
_LACKING = "depth", "pointcloud", "concatenate_images"


def milliseconds() -> int:
    return time.time_ns() // 1_000_000


def rgb_of(name: str, picture: Any) -> np.ndarray:
    """The colours of a `Frame`, or of an array that a user's function gave."""
    rgb = np.asarray(picture.rgb if isinstance(picture, Frame) else picture)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise ParameterError(
            f"the picture of {name} must be uint8 (height, width, 3), not {rgb.dtype} {rgb.shape}"
        )
    return rgb


def padded(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    """Scaled to fit, and centred on black, as openpi prepares its pictures."""
    ratio = max(rgb.shape[1] / width, rgb.shape[0] / height)
    rows, columns = (max(int(side / ratio), 1) for side in rgb.shape[:2])
    top, left, whole = (
        (height - rows) // 2,
        (width - columns) // 2,
        np.zeros((height, width, 3), "u1"),
    )
    scaled = Image.fromarray(rgb).resize((columns, rows), Image.Resampling.BILINEAR)
    whole[top : top + rows, left : left + columns] = scaled
    return whole


class Cameras:
    """Those that `images` gives, or else those of DROID's three that the simulated scene has."""

    def __init__(self, arm: Panda, options: Mapping[str, Any], images: Images | None) -> None:
        if unknown := options.keys() - {*_KINDS, "fixed_camera"}:
            raise ParameterError(f"camera_kwargs takes {' and '.join(_KINDS)}, not {min(unknown)}")
        self._arm, self._images = arm, images
        self._sizes = [_size_from(options.get(kind, {})) for kind in _KINDS]
        self._names = [] if arm.is_real else [*EXTERIOR, WRIST]

    def read(self, flange: np.ndarray) -> tuple[dict[str, Any], dict[str, int]]:
        """The keys of an observation, and the timestamps. `flange` is its pose, (4, 4)."""
        keys = "image", "camera_type", "camera_extrinsics", "camera_intrinsics"
        images, kinds, poses, intrinsics = parts = [dict[str, Any]() for _ in keys]
        stamps: dict[str, int] = {}
        start, pictures = milliseconds(), (self._images or self._draw)()
        for name, picture in pictures.items():
            kinds[name], lens = int(name != WRIST), f"{name}_left"
            stamps |= {f"{name}_{event}": start for event in ("read_start", "estimated_capture")}
            stamps |= {
                f"{name}_{event}": milliseconds() for event in ("read_end", "frame_received")
            }
            if self._sizes[kinds[name]]:
                rgb = rgb_of(name, picture)
                images[lens] = np.dstack([rgb[..., ::-1], np.full(rgb.shape[:2], 255, np.uint8)])
            if isinstance(picture, Frame):
                poses[lens], intrinsics[lens] = as_values(picture.pose), picture.intrinsics
                if name == WRIST:
                    poses[f"{lens}_gripper_offset"] = as_values(
                        np.linalg.solve(flange, picture.pose)
                    )
        return dict(zip(keys, parts, strict=True)), stamps

    def _draw(self) -> dict[str, Frame]:
        frames = {}
        for name in self._names[:]:
            try:
                if size := self._sizes[name != WRIST]:
                    frames[name] = self._arm.world.camera(name, *size, quality="meshes")
            except UnknownNameError:
                self._names.remove(name)
        return frames


def _size_from(options: Mapping[str, Any]) -> tuple[int, int] | None:
    """None if no picture is wanted."""
    for name in _LACKING:
        if options.get(name):
            raise ParameterError(f"a camera gives only its left lens's colours; leave {name} out")
    size = _RESOLUTION.checked("resolution", options.get("resolution", (0, 0)))
    return (size if any(size) else IMAGE_SIZE) if options.get("image", True) else None
