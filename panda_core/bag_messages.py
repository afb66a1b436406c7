"""Makes the messages of a bag, with no ROS installed."""

from typing import Any

import numpy as np

from panda_core import topics
from panda_core.bags import BAG_TOPICS, TYPES, Message
from panda_core.command_labels import label_for


def made(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def header_at(time_ns: int, frame: str = "") -> Any:
    stamp = made("builtin_interfaces/Time", *divmod(time_ns, 10**9))
    return made("std_msgs/Header", stamp, frame)


def packed(topic: str, time_ns: int, *fields: Any) -> Message:
    kind = BAG_TOPICS[topic]
    return Message(topic, time_ns, bytes(TYPES.serialize_cdr(TYPES.types[kind](*fields), kind)))


def packed_command(time_ns: int, torques: np.ndarray, *labels: str) -> Message:
    """The answer to the state of that time."""
    labels = label_for(*divmod(time_ns, 10**9)), *labels
    dimensions = [made("std_msgs/MultiArrayDimension", each, 0, 0) for each in labels]
    return packed(
        topics.TORQUES, time_ns, made("std_msgs/MultiArrayLayout", dimensions, 0), torques
    )
