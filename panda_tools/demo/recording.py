"""Records the demo's topics into a bag, as `ros2 bag record --use-sim-time` would."""

import heapq
import math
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
_HELD_BACK_NS = 50_000_000  # For the two topics that do not come in every period.


@contextmanager
def recording(namespace: str, bag: NewBag) -> Iterator[None]:
    """The bag grows as the run goes, and is closed however that ends."""
    kinds = {topic: _KINDS[kind.rpartition("/")[2]] for topic, kind in RUN_TOPICS.items()}
    # Topics overtake each other, so a message waits until those of every period have caught up.
    reached_ns = dict.fromkeys(kinds.keys() - {topics.DESIRED, topics.SLOW_STATES}, 0)
    waiting: list[tuple[int, Message]] = []

    def release(until_ns: float) -> Iterator[Message]:
        while waiting and waiting[0][0] < until_ns:
            yield heapq.heappop(waiting)[1]

    def keep(topic: str, content: Any) -> None:
        time_ns = time_ns_of(topic, content)
        heapq.heappush(waiting, (time_ns, Message(topic, time_ns, content)))
        if topic in reached_ns:
            reached_ns[topic] = time_ns
        if due := list(release(min(reached_ns.values()) - _HELD_BACK_NS)):
            bag.write(due)

    try:
        with listening(namespace, kinds, keep, raw=True):
            yield
    finally:
        bag.write(release(math.inf))
        bag.close()


def time_ns_of(topic: str, content: bytes) -> int:
    if topic == topics.TORQUES:
        return answered_ns(deserialize_message(content, Float64MultiArray)) or 0
    seconds, nanoseconds = _STAMP.unpack_from(content)
    return seconds * NANOSECONDS + nanoseconds
