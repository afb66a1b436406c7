"""A 1 kHz loop beside a node's services.

rclpy walks through every service and timer of an executor twice for each message that it
delivers. So the loop's few subscriptions get a hidden node and an executor of their own.
"""

import gc
import sys
import threading
import time
from functools import cached_property
from typing import Any

import rclpy
import rclpy.time
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from rclpy.timer import Timer

from panda_core.ros.process import until_shutdown
from panda_core.threads import THREAD_TURN

# Following /clock would double a node's work. One that has the joint states calls `set_clock`.
WITH_OWN_CLOCK = ["--ros-args", "-r", "/clock:=~/_no_clock"]
# For one that needs no simulated time.
WITHOUT_CLOCK_TOPIC = [Parameter("use_sim_time", value=False)]
# For the loop's subscriptions, which match any publisher and so have no QoS events to report.
WITHOUT_EVENTS = SubscriptionEventCallbacks(use_default_callbacks=False)
_EVENT_PERIOD = 2.0


def set_clock(node: Node, stamp: Time) -> None:
    """It counts only under `use_sim_time`."""
    node.get_clock().set_ros_time_override(rclpy.time.Time.from_msg(stamp))


def create_loop_node(owner: Node, role: str = "loop", kind: type[Node] = Node) -> Node:
    """A node with `owner`'s namespace and remappings, and nothing else to attend to."""
    name = f"_{owner.get_name()}_{role}"
    loop = kind(
        name,
        context=owner.context,
        cli_args=["--ros-args", "-r", f"__node:={name}", "-r", f"__ns:={owner.get_namespace()}"],
        parameter_overrides=WITHOUT_CLOCK_TOPIC,
        start_parameter_services=False,
        enable_rosout=False,
    )
    for parameter_events in list(loop.publishers):
        loop.destroy_publisher(parameter_events)
    return loop


class LeanExecutor(SingleThreadedExecutor):
    """Looks for QoS events only every few seconds, provided that something wakes it.

    Each publisher and subscription has two, to warn of a peer that does not match. They wait until
    they are taken, and looking for them is two thirds of the work of rclpy's executor.
    """

    _events_due, _takes_events = 0.0, True

    def spin_once(self, timeout_sec: float | None = None) -> None:
        self._takes_events = (now := time.monotonic()) >= self._events_due
        if self._takes_events:
            self._events_due = now + _EVENT_PERIOD
        super().spin_once(timeout_sec)

    def can_execute(self, entity: Any) -> bool:
        is_wanted = self._takes_events or not hasattr(entity, "event_type")
        return is_wanted and super().can_execute(entity)


class DirectExecutor(SingleThreadedExecutor):
    """Spins nodes that have only subscriptions and timers, all of which exist before it spins.

    For each message, rclpy's executor builds two wait sets and a task, which takes longer than a
    step of the physics. This one keeps one wait set, and calls the callbacks itself.
    """

    def spin(self) -> None:
        while self.context.ok():
            self.spin_once()

    def spin_once(self, timeout_sec: float | None = None) -> None:
        """Call all that is ready, once something is."""
        subscriptions, timers, wait_set = self._entities
        wait_set.clear_entities()
        wait_set.add_guard_condition(self._guard.handle)  # `wake` triggers it.
        for timer in timers:
            wait_set.add_timer(timer.handle)
        for subscription in subscriptions:
            wait_set.add_subscription(subscription.handle)
        wait_set.wait(-1 if timeout_sec is None else round(timeout_sec * 1e9))
        for timer in timers:
            if timer.handle.is_timer_ready():
                timer.handle.call_timer()
                timer.callback()
        for index, subscription in enumerate(subscriptions):
            if wait_set.is_ready("subscription", index) and (
                taken := subscription.handle.take_message(subscription.msg_type, False)
            ):
                subscription.callback(taken[0])

    @cached_property
    def _entities(self) -> tuple[list[Subscription], list[Timer], Any]:
        subscriptions = [each for node in self.get_nodes() for each in node.subscriptions]
        timers = [each for node in self.get_nodes() for each in node.timers]
        counts = len(subscriptions), 1, len(timers), 0, 0, 0
        return subscriptions, timers, rclpy_implementation.WaitSet(*counts, self.context.handle)


def spin_with_loop(
    owner: Node,
    loop: Node,
    *others: Node,
    loop_executor: type[SingleThreadedExecutor] = LeanExecutor,
) -> None:
    """Spin `loop` here, and each other node in a thread of its own. When one ends, all do.

    `owner` must have a timer, as its diagnostics do, to be sure to notice a shutdown.
    """
    sys.setswitchinterval(THREAD_TURN)
    gc.freeze()  # A full collection would outlast the bridge's command_timeout.
    failures: list[Exception] = []

    def spin(executor: SingleThreadedExecutor) -> None:
        try:
            until_shutdown(executor.spin)
        except Exception as error:
            failures.append(error)
        rclpy.try_shutdown()
        # A signal can wake an executor just before the context is down, and it then sleeps on.
        for each in executors:
            until_shutdown(each.wake)

    executors = [loop_executor(), *(LeanExecutor() for _ in (owner, *others))]
    for executor, node in zip(executors, (loop, owner, *others), strict=True):
        executor.add_node(node)
    threads = [threading.Thread(target=spin, args=[each], daemon=True) for each in executors[1:]]
    for thread in threads:
        thread.start()
    spin(executors[0])
    for thread in threads:
        thread.join()
    for node in loop, *others:
        node.destroy_node()
    if failures:
        raise RuntimeError(f"{owner.get_name()} failed") from failures[0]
