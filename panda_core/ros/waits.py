"""Lets a coroutine on a single-threaded executor wait for a condition."""

import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.task import Future


class Waits:
    """The node must call `poll` regularly."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._pending: list[tuple[Callable[[], object], float, Future]] = []

    def until(self, condition: Callable[[], object], seconds: float) -> Future:
        """Its result tells whether the condition came true in time."""
        future = Future(executor=self._node.executor)
        self._pending.append((condition, time.monotonic() + seconds, future))
        return future

    def poll(self) -> None:
        for entry in list(self._pending):
            condition, deadline, future = entry
            if (met := bool(condition())) or time.monotonic() > deadline:
                self._pending.remove(entry)
                future.set_result(met)
