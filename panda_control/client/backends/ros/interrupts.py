"""Keeps Ctrl-C waiting until the arm has been told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.signals import (
    get_current_signal_handlers_options,
    install_signal_handlers,
    uninstall_signal_handlers,
)

from panda_core.ros.process import ending_signals


@contextmanager
def deferred_signals(interrupted: threading.Event) -> Iterator[None]:
    """Signals that end a program set `interrupted`, and reach their usual handlers on leaving.

    A program's rclpy would otherwise shut down every context at once, and ours with them.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        interrupted.set()

    ros_handlers = get_current_signal_handlers_options()
    uninstall_signal_handlers()
    usual = {number: signal.signal(number, note) for number in [*ending_signals(), signal.SIGQUIT]}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        install_signal_handlers(ros_handlers)
        if received:
            try:
                signal.raise_signal(received[0])
            except BaseException as interruption:
                raise interruption from None
