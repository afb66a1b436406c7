"""The newest message of a fast topic, taken on demand, since all of them would keep a core busy."""

from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile

from panda_core.ros.loop import WITHOUT_EVENTS, create_loop_node
from panda_core.ros.messages import any_publisher


class Sampler:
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
        self._node.create_subscription(
            kind, topic, self._taken.append, qos or any_publisher(), event_callbacks=WITHOUT_EVENTS
        )
        self._executor = SingleThreadedExecutor(context=owner.context)
        self._executor.add_node(self._node)

    def take(self, seconds: float = 0.0) -> Any:
        """A message that was not taken before, or None if none comes within `seconds`."""
        self._executor.spin_once(seconds)
        return self._taken.pop() if self._taken else None

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
