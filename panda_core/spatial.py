"""4x4 poses of the TCP in the base's frame, and turns between them."""

import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import CommandError

_FARTHEST_TARGET = 1000.0  # Metres.


def pose_at(x: float, y: float, z: float, yaw: float = 0.0) -> np.ndarray:
    """The hand at a point, pointing down, and turned by `yaw` about the vertical."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0, x], [sin, -cos, 0, y], [0, 0, -1, z], [0, 0, 0, 1]], float)


def checked_target(position: np.ndarray, quaternion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Position (3,) and rotation (3, 3) of a pose that a user sent."""
    if not np.all(np.abs(position) <= _FARTHEST_TARGET):
        raise CommandError(f"the position must be within ±{_FARTHEST_TARGET:g} m, not {position}")
    length = math.hypot(*quaternion)
    if not abs(length - 1) <= 0.05:
        raise CommandError(f"the quaternion must have length 1, not {length:g}")
    return position, rotation_from_quaternion(quaternion / length)


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """w, x, y, z of a (3, 3) rotation."""
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, rotation.ravel())
    return quaternion


def rotation_vector(rotation: np.ndarray) -> np.ndarray:
    """Axis times angle, (3,), of a (3, 3) rotation; the angle is at most π."""
    vector = np.empty(3)
    mujoco.mju_quat2Vel(vector, quaternion_of(rotation), 1)
    return vector


def rotation_from_vector(vector: ArrayLike) -> np.ndarray:
    quaternion = np.array([1.0, 0, 0, 0])
    mujoco.mju_quatIntegrate(quaternion, np.asarray(vector, float), 1)
    return rotation_from_quaternion(quaternion)


def rotation_from_quaternion(quaternion: np.ndarray) -> np.ndarray:
    """Of a unit quaternion w, x, y, z."""
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, quaternion)
    return rotation.reshape(3, 3)
