"""4x4 poses of the TCP in the base's frame, and turns between them."""

import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike


def pose_at(x: float, y: float, z: float, yaw: float = 0.0) -> np.ndarray:
    """The hand at a point, pointing down, and turned by `yaw` about the vertical."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0, x], [sin, -cos, 0, y], [0, 0, -1, z], [0, 0, 0, 1]], float)


def rotation_vector(rotation: np.ndarray) -> np.ndarray:
    """Axis times angle, (3,), of a (3, 3) rotation; the angle is at most π."""
    quaternion, vector = np.empty(4), np.empty(3)
    mujoco.mju_mat2Quat(quaternion, rotation.ravel())
    mujoco.mju_quat2Vel(vector, quaternion, 1)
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
