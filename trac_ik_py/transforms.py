"""4x4 poses, to and from the other ways of writing them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array
from trac_ik_py.kernels.layout import Array
from trac_ik_py.tree import Vector


def pose_from_rpy(xyz: Vector, rpy: Vector) -> Array:
    """Return the pose of a URDF origin: roll, pitch, then yaw, about the fixed x, y and z axes."""
    (sr, sp, sy), (cr, cp, cy) = map(math.sin, rpy), map(math.cos, rpy)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, xyz[0]],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, xyz[1]],
            [-sp, cp * sr, cp * cr, xyz[2]],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def pose_from_wxyz(position: ArrayLike, wxyz: ArrayLike) -> Array:
    """Return the pose with a position and a quaternion, scalar first, of any length but zero."""
    position, wxyz = as_array(position, (3,), "position"), as_array(wxyz, (4,), "quaternion")
    length = math.hypot(*wxyz)
    if not math.isfinite(length + math.hypot(*position)):
        raise InputError("pose holds NaN or infinity")
    if length < 1e-6:
        raise InputError("pose's quaternion is zero; for no rotation, set w to 1")
    w, x, y, z = (wxyz / length).tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y), position[0]],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x), position[1]],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y), position[2]],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def wxyz_from_pose(pose: Array) -> Array:
    """Return a pose's rotation as a unit quaternion, scalar first and not negative."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = pose[:3, :3].tolist()
    # Every row is a multiple of the quaternion; the one with the largest diagonal is exact.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    row = rows[rows.diagonal().argmax()]
    return row / math.copysign(math.hypot(*row), row[0])


def pose_with_z_along(axis: Vector) -> Array:
    """Return a pure rotation whose z axis points along `axis`."""
    z = np.array(axis) / math.hypot(*axis)
    y = np.cross(z, np.eye(3)[np.argmin(np.abs(z))])
    y /= np.linalg.norm(y)
    pose = np.eye(4)
    pose[:3, :3] = np.column_stack([np.cross(y, z), y, z])
    return pose


def inverse(pose: Array) -> Array:
    """Return the inverse of a rigid transform."""
    result = np.eye(4)
    result[:3, :3] = pose[:3, :3].T
    result[:3, 3] = -pose[:3, :3].T @ pose[:3, 3]
    return result
