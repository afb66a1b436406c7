"""A node's life as a process: a bad start is one line, and Ctrl-C is a quiet end."""

import signal
import sys
from collections.abc import Callable
from typing import TypeVar

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions, install_signal_handlers

from panda_core.errors import PandaError
from panda_core.parameters import with_even_lists

T = TypeVar("T")
N = TypeVar("N", bound=Node)
_BAD_START = (
    PandaError,
    rclpy_implementation.RCLError,
    rclpy_implementation.RCLInvalidROSArgsError,
)


def ending_signals() -> list[signal.Signals]:
    """Those that ask a program to end: Ctrl-C, kill, and a closed terminal unless under nohup."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def run_node(
    create: Callable[[], N],
    spin: Callable[[N], None] | None = None,
    on_signal: Callable[[N], None] | None = None,
) -> None:
    """Start ROS, create a node and spin it until a signal ends it.

    A node that has something to finish first gets `on_signal`, and then ends `spin` itself.
    """
    # Start-up may sit in compiled code for seconds, where only the default action is prompt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        rclpy.init(args=with_even_lists(sys.argv), signal_handler_options=SignalHandlerOptions.NO)
        node = create()
    except rclpy_implementation.UnknownROSArgsError as error:
        sys.exit(f"error: ROS does not know the arguments {error}")
    except _BAD_START as error:
        sys.exit("error: " + " ".join(str(error).partition(", at /")[0].split()))

    # From here a signal only shuts the context down, so a second one cannot cut the clean-up.
    if on_signal:
        for number in ending_signals():
            signal.signal(number, lambda *_: on_signal(node))
    else:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.SIG_IGN)
        install_signal_handlers(SignalHandlerOptions.ALL)
    try:
        (spin or _spin)(node)
    finally:
        if on_signal:  # Python drops its own handlers as it ends, but leaves these.
            for number in ending_signals():
                signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
        node.destroy_node()


def _spin(node: Node) -> None:
    until_shutdown(lambda: rclpy.spin(node))


def until_shutdown(work: Callable[[], T], context: rclpy.Context | None = None) -> T | None:
    """Run `work`, and let it end quietly if ROS is shut down under it."""
    try:
        return work()
    except Exception:
        # Which error a dying context raises depends on the rclpy call that it interrupts.
        if rclpy.ok(context=context):
            raise
    return None
