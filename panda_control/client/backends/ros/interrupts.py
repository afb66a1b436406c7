"""Stops the arm before a signal ends the program."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rclpy.signals import (
    get_current_signal_handlers_options,
    install_signal_handlers,
    uninstall_signal_handlers,
)

from panda_core.ros.process import ending_signals


@contextmanager
def stopping_first(stop: Callable[[], None]) -> Iterator[None]:
    """Signals that end a program call `stop`, and then reach their usual handlers.

    A program's rclpy would otherwise shut down every context at once, and ours with them.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def restore() -> None:
        if usual:
            for number, handler in usual.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)
            usual.clear()
            install_signal_handlers(ros_handlers)

    def on_signal(number: int, frame: object) -> None:
        stop()
        restore()
        signal.raise_signal(number)

    ros_handlers = get_current_signal_handlers_options()
    uninstall_signal_handlers()
    usual = {number: signal.getsignal(number) for number in [*ending_signals(), signal.SIGQUIT]}
    try:
        for number in usual:
            signal.signal(number, on_signal)
        yield
    finally:
        restore()
