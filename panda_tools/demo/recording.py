"""Records the demo's topics into a bag, as `ros2 bag record --use-sim-time` would."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_core import topics
from panda_core.bags import RUN_TOPICS, Message, NewBag
from panda_core.ros.messages import NANOSECONDS
from panda_core.ros.torques import answered_ns
from panda_tools.demo.listening import listening

_KINDS = {
    kind.__name__: kind for kind in (JointState, Float64MultiArray, PoseStamped, WrenchStamped)
}
_STAMP = struct.Struct("<4xiI")  # How a serialised message with a header starts.


@contextmanager
def recording(namespace: str, bag: NewBag) -> Iterator[None]:
    """The bag is written once the run has ended well."""
    heard: list[tuple[str, Any]] = []
    kinds = {topic: _KINDS[kind.rpartition("/")[2]] for topic, kind in RUN_TOPICS.items()}
    with listening(namespace, kinds, lambda *message: heard.append(message), raw=True):
        yield
    bag.write(Message(topic, _time_ns(topic, content), content) for topic, content in heard)


def _time_ns(topic: str, content: bytes) -> int:
    if topic == topics.TORQUES:
        return answered_ns(deserialize_message(content, Float64MultiArray)) or 0
    seconds, nanoseconds = _STAMP.unpack_from(content)
    return seconds * NANOSECONDS + nanoseconds
