"""4x4 poses, and turns between them."""

import contextlib
import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import CommandError
from panda_core.parameters import Rule

_FARTHEST_TARGET = 1000.0  # Metres.
_ROUNDED_ROTATION = 2e-3
_NUMBER = Rule(0.0, "", None, (), live=False)


def pose_at(x: float, y: float, z: float, yaw: float = 0.0) -> np.ndarray:
    """The hand at a point, pointing down, and turned by `yaw` about the vertical."""
    x, y, z, yaw = map(_NUMBER.checked, ("x", "y", "z", "yaw"), (x, y, z, yaw))
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0, x], [sin, -cos, 0, y], [0, 0, -1, z], [0, 0, 0, 1]], float)


def checked_pose(
    position: np.ndarray, quaternion: np.ndarray, farthest: float = _FARTHEST_TARGET
) -> np.ndarray:
    """Of a point and a quaternion that a user sent."""
    if not np.all(np.abs(position) <= farthest):
        raise CommandError(f"the position must be within ±{farthest:g} m, not {position}")
    length = math.hypot(*quaternion)
    if not abs(length - 1) <= 0.05:
        raise CommandError(f"the quaternion must have length 1, not {length:g}")
    return pose_from(position, np.divide(quaternion, length))


def numbers_in(values: object) -> np.ndarray:
    """A user's numbers as a new array, which is empty if they are none, or text or truths."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if (array := np.array(values)).dtype.kind in "iufO":
            return array.astype(float)
    return np.zeros(0)


def as_pose(pose: ArrayLike) -> np.ndarray:
    """A user's 4x4 pose, or the upright one at a point x, y, z."""
    array = numbers_in(pose)
    array = pose_from(array) if array.shape == (3,) else array
    if array.shape == (4, 4) and np.all(np.abs(array) <= _FARTHEST_TARGET):
        exact = pose_from(*position_and_quaternion(array))
        if np.abs(exact - array).max() <= _ROUNDED_ROTATION:
            return exact
    raise CommandError(
        f"expected a 4x4 pose or a point x, y, z within ±{_FARTHEST_TARGET:g} m, not {pose!r:.300}"
    )


def pose_from(position: ArrayLike, quaternion: ArrayLike = (1, 0, 0, 0)) -> np.ndarray:
    """Of a point and a unit quaternion w, x, y, z."""
    pose = np.eye(4)
    pose[:3, 3], pose[:3, :3] = position, rotation_from_quaternion(np.asarray(quaternion, float))
    return pose


def position_and_quaternion(pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return pose[:3, 3], quaternion_of(pose[:3, :3])


def roll_pitch_yaw(rotation: np.ndarray) -> tuple[float, float, float]:
    """As in URDF. The roll comes from what the yaw leaves, which holds at a pitch of 90° too."""
    (x, y, z), yaw = rotation, math.atan2(rotation[1, 0], rotation[0, 0])
    sideways = math.cos(yaw) * y - math.sin(yaw) * x
    return math.atan2(-sideways[2], sideways[1]), math.atan2(-z[0], math.hypot(x[0], y[0])), yaw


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


def brief(values: np.ndarray) -> str:
    """A vector as people read it, to three decimals."""
    return f"({', '.join(f'{round(value, 3) + 0.0:.3f}' for value in values.tolist())})"
