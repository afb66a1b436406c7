"""`panda-teleop`: moves the TCP and the hand from the keyboard."""

import argparse
import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

import numpy as np

from panda_control import ExecutionError, Panda, PandaError
from panda_core.gripper import FRANKA_HAND

_AXES = "ws", "ad", "rf", "uo", "ik", "jl"  # Along, and then about x, y and z.
_TURN_PER_METRE = 5.0  # Rad/s for each m/s.
_SPEEDS = 0.005, 0.01, 0.02, 0.05, 0.1, 0.2
_PERIOD = 0.02
_QUIT = "q\x04"
HELP = """Hold a key to move. The axes are those of the arm's base.
  w s   a d   r f    along x, y and z
  u o   i k   j l    about x, y and z
  + -                faster, slower
  g                  close or open the hand
  space              stop
  q                  quit"""


class Keyboard:
    def __init__(self, arm: Panda) -> None:
        self._arm, self._gear = arm, _SPEEDS.index(0.05)
        self._has_closed: bool | None = None

    def press(self, key: str) -> str:
        """It returns anything that the user should be told."""
        try:
            return self._obey(key.lower())
        except ExecutionError as error:
            return str(error)

    def _obey(self, key: str) -> str:
        if key in "+=-":
            self._gear = min(max(self._gear + (-1 if key == "-" else 1), 0), len(_SPEEDS) - 1)
            return f"{_SPEEDS[self._gear]:g} m/s"
        if key == "g":
            self._use_hand()
        elif key == " ":
            self._arm.stop()
        elif any(signs := [(key == ahead) - (key == back) for ahead, back in map(tuple, _AXES)]):
            self._arm.set_twist(_SPEEDS[self._gear] * np.repeat([1, _TURN_PER_METRE], 3) * signs)
        return ""

    def _use_hand(self) -> None:
        if self._has_closed is None:
            self._has_closed = self._arm.width < 1.9 * FRANKA_HAND.widest / 2
        if self._has_closed:
            self._arm.open(wait=False)
        else:
            self._arm.grasp(allow_empty=True, wait=False)
        self._has_closed = not self._has_closed


@contextmanager
def _single_keys() -> Iterator[None]:
    usual = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, usual)


def _newest_key() -> str:
    """Keys that have piled up during a slow call must not move the arm afterwards."""
    if not select.select([sys.stdin], [], [], 0)[0]:
        return ""
    typed = os.read(sys.stdin.fileno(), 4096) or _QUIT.encode()
    # An arrow key sends an escape and a letter.
    return "" if b"\x1b" in typed else typed.decode(errors="replace")[-1]


def _drive(arm: Panda) -> None:
    keyboard, said = Keyboard(arm), ""
    arm.enable_torque()
    with _single_keys():
        print(HELP, flush=True)
        while not ((key := _newest_key()) and key.lower() in _QUIT):
            if key and (news := keyboard.press(key)) != said and (said := news):
                print(news, flush=True)
            arm.wait(_PERIOD)


def main() -> int:
    parser = argparse.ArgumentParser(
        "panda-teleop", description=HELP, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--namespace", default="", help="the arm's ROS namespace")
    parser.add_argument("--arm", default="", help="its name, if the scene has several")
    parser.add_argument("--simulated", metavar="SCENE", help="run this scene here, with no ROS")
    parser.add_argument("--viewer", choices=["window", "web"], default="window", help="for that")
    # What follows --ros-args is for rclpy, which reads it by itself.
    options = parser.parse_args(list(takewhile("--ros-args".__ne__, sys.argv[1:])))
    if not sys.stdin.isatty():
        parser.error("it needs a terminal")
    try:
        if options.simulated is None:
            arm = Panda(options.namespace, arm=options.arm)
        else:
            arm = Panda.simulated(options.simulated, arm=options.arm, viewer=options.viewer)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # To leave the terminal as it was.
        with arm, suppress(KeyboardInterrupt):
            _drive(arm)
    except PandaError as error:
        sys.exit(f"error: {error}")
    return 0
