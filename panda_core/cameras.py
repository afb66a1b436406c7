"""A scene's cameras: their names, and what they give."""

import re
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.errors import UnknownNameError
from panda_core.model import unknown_name
from panda_core.spatial import brief

WRIST = "wrist"
SIZES = 8, 4096  # The least and the most pixels of a side.
QUALITIES = "fast", "meshes", "fine"
TO_OPTICAL = np.diag([1.0, -1.0, -1.0])  # MuJoCo's cameras look along -z, with y up.


class View(NamedTuple):
    """How a camera is to be drawn. An empty `quality` is the simulator's own."""

    width: int
    height: int
    quality: str
    hidden: tuple[str, ...] = ()
    """The names of geoms that are left out."""


class Frame(NamedTuple):
    """One picture from a camera, with its depth.

    The pixel (u, v) shows the point `depth * inv(intrinsics) @ (u, v, 1)`.
    """

    rgb: np.ndarray
    """(height, width, 3) bytes."""
    depth: np.ndarray
    """(height, width), in metres along the optical axis. It is infinite where there is nothing."""
    intrinsics: np.ndarray
    """(3, 3)."""
    pose: np.ndarray
    """Of the optical frame, (4, 4): x is to the right, y down, and z ahead."""

    def points(self) -> np.ndarray:
        """The point cloud, (n, 3), in the frame in which `pose` is given.

        Each pixel with a depth gives one point, row by row.

        A depth of zero, which real cameras give where they measure nothing, counts as none.
        """
        rows, columns = np.nonzero(np.isfinite(self.depth) & (self.depth > 0))
        pixels = np.stack([columns, rows, np.ones(len(rows))], axis=1)
        to_ray = self.pose[:3, :3] @ np.linalg.inv(self.intrinsics)
        return self.depth[rows, columns, None] * (pixels @ to_ray.T) + self.pose[:3, 3]

    def __repr__(self) -> str:
        (height, width), seen = self.depth.shape, self.depth[np.isfinite(self.depth)]
        depths = f"depths {seen.min():.3f} to {seen.max():.3f} m" if seen.size else "nothing in it"
        return f"<Frame of {width}x{height} pixels from {brief(self.pose[:3, 3])} m: {depths}>"


def ros_name(name: str) -> str:
    """A part's name, as a topic or a frame may have it."""
    words = "_".join(re.findall("[A-Za-z0-9]+", name))
    return words if words[:1].isalpha() else f"unnamed_{words}".rstrip("_")


def cameras_of(model: mujoco.MjModel) -> dict[str, int]:
    """By their names on ROS. Those that are orthographic have no intrinsics, and are left out."""
    cameras: dict[str, int] = {}
    for index in np.flatnonzero(model.cam_projection == 0).tolist():
        name = ros_name(model.camera(index).name or f"camera{index}")
        cameras[f"{name}_{index}" if name in cameras else name] = index
    return cameras


def find_camera(model: mujoco.MjModel, arm: Arm, name: str) -> str:
    """Its name on ROS. One that is on `arm` may be named without the arm's prefix."""
    cameras, wanted = cameras_of(model), ros_name(str(name))
    own = [each for each, index in cameras.items() if model.cam_bodyid[index] in arm.bodies]
    for each in [wanted] if wanted in cameras else own:
        if f"_{each}".endswith(f"_{wanted}"):
            return each
    raise UnknownNameError(unknown_name("camera", name, list(cameras)))


def optical_frame(camera: str) -> str:
    return f"{camera}_optical_frame"
