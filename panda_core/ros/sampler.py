"""The newest message of a fast topic, taken on demand, since all of them would keep a core busy."""

import threading
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from panda_core.ros.loop import WITHOUT_EVENTS, DirectExecutor, create_loop_node
from panda_core.ros.messages import any_publisher


class Sampler:
    """Any thread may use it."""

    def __init__(
        self,
        owner: Node,
        kind: type,
        topic: str,
        qos: QoSProfile | None = None,
        role: str = "sampler",
    ) -> None:
        self._node = create_loop_node(owner, role)
        self._taken: list[Any] = []
        self._lock, self._is_closed = threading.Lock(), False
        self._node.create_subscription(
            kind, topic, self._taken.append, qos or any_publisher(), event_callbacks=WITHOUT_EVENTS
        )
        self._executor = DirectExecutor(context=owner.context)
        self._executor.add_node(self._node)

    def take(self, seconds: float = 0.0) -> Any:
        """A message that was not taken before, or None if none comes within `seconds`."""
        with self._lock:
            if not self._is_closed:
                self._executor.spin_once(seconds)
            return self._taken.pop() if self._taken else None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._executor.shutdown()
            self._node.destroy_node()
