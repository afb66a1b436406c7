"""Conversions between ROS messages and arrays. Quaternions in arrays are MuJoCo's: w, x, y, z."""

from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3, Wrench
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

NANOSECONDS = 1_000_000_000


def any_publisher(depth: int = 1) -> QoSProfile:
    """A subscription's profile that matches reliable and best-effort publishers alike."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def latched(depth: int = 1) -> QoSProfile:
    """For a state that a late subscriber must learn too."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def to_nanoseconds(time: Time | Duration) -> int:
    return time.sec * NANOSECONDS + time.nanosec


def to_stamp(nanoseconds: int) -> Time:
    sec, nanosec = divmod(nanoseconds, NANOSECONDS)
    return Time(sec=sec, nanosec=nanosec)


def to_seconds(time: Time | Duration) -> float:
    return to_nanoseconds(time) / NANOSECONDS


def to_duration(seconds: float) -> Duration:
    sec, nanosec = divmod(round(seconds * NANOSECONDS), NANOSECONDS)
    return Duration(sec=sec, nanosec=nanosec)


def from_vector(vector: Vector3 | Point) -> np.ndarray:
    return np.array([vector.x, vector.y, vector.z])


def to_vector(values: Iterable[float]) -> Vector3:
    x, y, z = map(float, values)
    return Vector3(x=x, y=y, z=z)


def to_wrench(values: np.ndarray) -> Wrench:
    return Wrench(force=to_vector(values[:3]), torque=to_vector(values[3:]))


def from_wrench(wrench: Wrench) -> np.ndarray:
    return np.r_[from_vector(wrench.force), from_vector(wrench.torque)]


def from_pose(pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """Position (3,) and quaternion (4,), unchecked."""
    turn = pose.orientation
    return from_vector(pose.position), np.array([turn.w, turn.x, turn.y, turn.z])


def to_pose(position: Iterable[float], quaternion: Iterable[float]) -> Pose:
    x, y, z = map(float, position)
    qw, qx, qy, qz = map(float, quaternion)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))
