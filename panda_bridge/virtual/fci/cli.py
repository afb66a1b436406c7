"""Simulates a Panda or an FR3 behind its control box, for programs that use libfranka.

SIGUSR1 presses the user stop or releases it, and SIGUSR2 causes a reflex.
"""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.fci.server import Server
from panda_bridge.virtual.fci.settings import FciSettings
from panda_control.client.backends.observers import make_observers
from panda_control.hardware.modes import Mode
from panda_core.errors import PandaError
from sim_com_node.viewer import Viewer

_log = logging.getLogger("panda-fci")
_LONGEST_VIDEO = 600.0  # Simulated seconds. It is kept in memory until the end.


def _settings(arguments: Sequence[str] | None) -> FciSettings:
    parser, rules = argparse.ArgumentParser("panda-fci", description=__doc__), FciSettings.rules()
    for name, rule in rules.items():
        option, meaning = "--" + name.replace("_", "-"), rule.description
        if isinstance(rule.default, bool):
            parser.add_argument(option, nargs="?", const="true", metavar="BOOL", help=meaning)
        else:
            parser.add_argument(option, help=f"{meaning} It is {rule.allowed}.")
    given = {name: text for name, text in vars(parser.parse_args(arguments)).items() if text}
    return FciSettings(**{name: rules[name].parsed(name, text) for name, text in given.items()})


def _take_signals(server: Server) -> None:
    box = server.box

    def toggle_user_stop() -> None:
        box.press(None if box.button else Mode.USER_STOPPED)
        _log.info("the user stop is %s", "pressed" if box.button else "released")

    orders: dict[int, Callable[[], object]] = {
        signal.SIGINT: server.stop,
        signal.SIGTERM: server.stop,
        signal.SIGUSR1: toggle_user_stop,
        signal.SIGUSR2: lambda: box.trip(Error.CARTESIAN_REFLEX),
    }
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
        orders[signal.SIGHUP] = server.stop
    for number in orders:
        signal.signal(number, lambda number, frame: server.orders.append(orders[number]))


def _record(server: Server, settings: FciSettings, stack: ExitStack) -> None:
    """From the first client's arrival."""
    box, periods = server.box, 0
    sent = {box.arm.name: lambda: (box.motors, None)}
    make = partial(make_observers, box.simulator, sent, "none", force=settings.force)
    video = make(settings.video or None, None, command="panda-fci")
    observers = video + make(None, settings.record or None)
    for observer in observers:
        stack.callback(lambda observer=observer: periods and observer.close())  # type: ignore[misc]

    def watch() -> None:
        nonlocal periods
        periods += bool(periods) or server.has_client
        if video and periods == round(_LONGEST_VIDEO / PERIOD):
            _log.warning("the video is full after %g s, and ends here", _LONGEST_VIDEO)
            observers.remove(*video)
        for observer in observers if periods else ():
            observer.observe()

    if observers:
        server.watch = watch


def serve(server: Server, settings: FciSettings) -> None:
    """Run the server, with its recordings and its viewer, until a signal ends it."""
    logging.basicConfig(format="%(name)s: %(message)s", level=logging.INFO)
    with ExitStack() as stack:
        _record(server, settings, stack)
        if settings.viewer != "none":
            stack.callback(Viewer(server.box.simulator, settings.viewer).close)
        _take_signals(server)
        robot = f"{server.box.robot.name}, {server.arm.versions}"
        _log.info("ready at %s (%s, process %d)", settings.address, robot, os.getpid())
        server.run()
        signal.signal(signal.SIGINT, signal.default_int_handler)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        serve(Server(settings := _settings(arguments)), settings)
    except PandaError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:  # A second one gives up on the video.
        return 130
    return 0
