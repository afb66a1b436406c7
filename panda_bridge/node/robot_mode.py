"""The robot's own word on its faults, where the driver's messages are installed."""

import math
import time

from rclpy.node import Node

from panda_bridge.profiles import Endpoint
from panda_core.ros.sampler import Sampler

_FAULTS = {
    3: "the robot is being guided by hand",
    4: "the robot's reflex has stopped it; clear the cause, then call panda/recover",
    5: "the robot's user stop is pressed; release it, then call panda/recover",
    6: "the robot is recovering from an error",
}


class RobotMode:
    """A feed that is missing, or silent for `lifetime` seconds, reports no fault."""

    def __init__(self, node: Node, feed: Endpoint, lifetime: float) -> None:
        kind = feed.interface()
        self._sampler = Sampler(node, kind, feed.name) if kind else None
        self._field, self._lifetime = feed.field, lifetime
        self._mode, self._heard_at = 0, -math.inf
        if not kind:
            node.get_logger().warning(f"{feed.type} is not installed, so robot modes are not read")

    def poll(self) -> None:
        if self._sampler and (message := self._sampler.take()) is not None:
            self._mode, self._heard_at = getattr(message, self._field), time.monotonic()

    def fault(self) -> str:
        fresh = time.monotonic() - self._heard_at < self._lifetime
        return _FAULTS.get(self._mode, "") if fresh else ""
