"""Build 4x4 poses. This runs once for a chain, not in a solve."""

import math

import numpy as np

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
