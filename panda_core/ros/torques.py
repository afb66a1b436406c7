"""Both ends of `panda/joint_torques`."""

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from panda_core.answers import answered_time_ns, label_for

TORQUE_TOPIC = "panda/joint_torques"
# Served only on hardware.
ENABLE_SERVICE = "panda/enable_torque"
ENABLED_TOPIC = "panda/torque_enabled"


def answer(torques: np.ndarray, stamp: Time) -> Float64MultiArray:
    """A command that names the state that it answers."""
    message = Float64MultiArray(data=torques.tolist())
    message.layout.dim = [MultiArrayDimension(label=label_for(stamp.sec, stamp.nanosec))]
    return message


def answered_ns(command: Float64MultiArray) -> int | None:
    """The stamp of the state that a command names, if it names one."""
    dimensions = command.layout.dim
    return answered_time_ns(dimensions[0].label) if dimensions else None


class Senders:
    """Looks out for nodes that would fight over the arm."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._topic = node.resolve_topic_name(TORQUE_TOPIC)

    def conflict(self) -> str:
        """A sentence that names the publishers if there are several. It is logged as an error."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        if len(publishers) < 2:
            return ""
        names = sorted(f"{p.node_namespace.rstrip('/')}/{p.node_name}" for p in publishers)
        sentence = (
            f"{' and '.join(names)} publish on {self._topic} at once. Stop all but one; "
            "controller_node steps back when its mode is `released`"
        )
        self._node.get_logger().error(sentence, throttle_duration_sec=5)
        return sentence
