"""Writes bags of a Panda's topics with `rosbags`, for the report's benchmark and tests."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from panda_core.gripper import FINGER_JOINTS
from panda_core.robot import ARM_JOINTS

_STORE = get_typestore(Stores.ROS2_JAZZY)
_NONE = np.zeros(0)
JOINT_STATE, FLOAT_ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"


def joint_state(
    time: float,
    position: np.ndarray = _NONE,
    velocity: np.ndarray = _NONE,
    effort: np.ndarray = _NONE,
    names: Sequence[str] = ARM_JOINTS + FINGER_JOINTS,
) -> bytes:
    stamp = _STORE.types["builtin_interfaces/msg/Time"](*divmod(round(time * 1e9), 10**9))
    header = _STORE.types["std_msgs/msg/Header"](stamp, "")
    rows = map(np.ascontiguousarray, (position, velocity, effort))
    return bytes(
        _STORE.serialize_cdr(_STORE.types[JOINT_STATE](header, list(names), *rows), JOINT_STATE)
    )


def command(time: float, torques: np.ndarray) -> bytes:
    label = _STORE.types["std_msgs/msg/MultiArrayDimension"](f"{time:.9f}", 0, 0)
    layout = _STORE.types["std_msgs/msg/MultiArrayLayout"]([label], 0)
    return bytes(_STORE.serialize_cdr(_STORE.types[FLOAT_ARRAY](layout, torques), FLOAT_ARRAY))


def write_bag(
    path: Path, messages: Iterable[tuple[str, float, bytes]], storage: str = "mcap"
) -> Path:
    """Each message is a topic, its time of arrival, and its bytes."""
    connections = {}
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()]) as bag:
        for topic, time, message in messages:
            if topic not in connections:
                kind = FLOAT_ARRAY if topic.endswith("torques") else JOINT_STATE
                connections[topic] = bag.add_connection(topic, kind, typestore=_STORE)
            bag.write(connections[topic], 1_700_000_000 * 10**9 + round(time * 1e9), message)
    return path
