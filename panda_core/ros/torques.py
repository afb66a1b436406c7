"""Both ends of `panda/joint_torques`."""

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from panda_core import topics
from panda_core.command_labels import WITH_GRAVITY, answered_time_ns, label_for

# Served only on hardware.
ENABLE_SERVICE = "panda/enable_torque"
ENABLED_TOPIC = "panda/torque_enabled"
_WITH_GRAVITY = MultiArrayDimension(label=WITH_GRAVITY)


def answer(torques: np.ndarray, stamp: Time, with_gravity: bool = False) -> Float64MultiArray:
    """A command that names the state that it answers.

    `with_gravity` marks it as the whole motor torque, to which no receiver adds gravity.
    """
    message = Float64MultiArray(data=torques.tolist())
    state = MultiArrayDimension(label=label_for(stamp.sec, stamp.nanosec))
    message.layout.dim = [state, _WITH_GRAVITY] if with_gravity else [state]
    return message


def includes_gravity(command: Float64MultiArray) -> bool:
    """Whether a command says that it is the whole motor torque."""
    dimensions = command.layout.dim
    return bool(dimensions) and dimensions[-1].label == _WITH_GRAVITY.label


def answered_ns(command: Float64MultiArray) -> int | None:
    """The stamp of the state that a command names, if it names one."""
    dimensions = command.layout.dim
    return answered_time_ns(dimensions[0].label) if dimensions else None


class Senders:
    """Looks out for nodes that would fight over the arm."""

    def __init__(self, node: Node, arm: str = "") -> None:
        self._node = node
        self._topic = node.resolve_topic_name(topics.of_arm(arm, topics.TORQUES))

    def count(self) -> int:
        return self._node.count_publishers(self._topic)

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
