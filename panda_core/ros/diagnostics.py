"""A node's status on `/diagnostics`, and complaints that are counted but do not flood the log."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

REPORT_PERIOD = 1.0
COMPLAINT_PERIOD = 2.0
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@dataclass(frozen=True)
class Status:
    level: bytes
    message: str
    values: Mapping[str, object] = field(default_factory=dict)


class Complaints:
    """`counters` names the kinds of complaint that show as 0 before their first occurrence."""

    def __init__(self, node: Node, counters: Iterable[str] = ()) -> None:
        self._node = node
        self._counts = Counter(dict.fromkeys(counters, 0))
        self._logged_at: dict[tuple[str, str], float] = {}

    def count(self, kind: str) -> None:
        self._counts[kind] += 1

    def complain(self, kind: str, message: str) -> None:
        """Count one more of `kind`, and log `message` unless one like it was just logged."""
        self.count(kind)
        # Messages that differ only in their figures are one complaint.
        key = kind, "".join(filter(str.isalpha, message[:120]))
        now = time.monotonic()
        if now - self._logged_at.get(key, -math.inf) >= COMPLAINT_PERIOD:
            recent = {k: at for k, at in self._logged_at.items() if now - at < COMPLAINT_PERIOD}
            if len(recent) < 10:
                self._logged_at = recent | {key: now}
                self._node.get_logger().warning(message)


class Diagnostics(Complaints):
    """Publishes `report()` and the complaints' counts each second of wall time."""

    def __init__(
        self, node: Node, report: Callable[[], Status], counters: Iterable[str] = ()
    ) -> None:
        super().__init__(node, counters)
        self._report = report
        self._refusal: dict[str, str] = {}
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        node.create_timer(
            REPORT_PERIOD, self.publish, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def refuse(self, kind: str, reason: str) -> None:
        """Complain, and report `last_refusal` at once: a rejected goal cannot carry its reason."""
        self.complain(kind, reason)
        self._refusal = {"last_refusal": reason}
        self.publish()

    def publish(self) -> None:
        status = self._report()
        values = {**status.values, **self._counts, **self._refusal}
        entry = DiagnosticStatus(
            level=status.level,
            name=self._node.get_fully_qualified_name(),
            message=status.message,
            hardware_id="panda",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[entry])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
