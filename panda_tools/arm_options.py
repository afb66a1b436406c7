"""The options with which a command chooses the arm that it drives, and asks before it moves one."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from panda_control import Panda
from panda_core.errors import PandaError, ParameterError
from panda_core.parameters import Rule

# An option, and the one without which it means nothing.
ARM_NEEDS = {"robot_ip": "model", "model": "robot_ip", "no_realtime": "robot_ip"}


def add_arm_options(parser: argparse.ArgumentParser, namespace: str | None = "") -> None:
    parser.epilog = "With neither --simulated nor --robot-ip, it takes the arm that is on ROS."
    add, where = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    where("--simulated", metavar="SCENE", help="run this scene here, with no ROS")
    where("--robot-ip", metavar="IP", help="a real FR3's address, with no ROS")
    where("--namespace", default=namespace, help="the arm's ROS namespace")
    add("--model", metavar="FILE", help="the MJCF of the real arm's cell")
    add("--arm", default="", help="the arm's name, if the scene has several")
    add("--no-realtime", action="store_true", default=None, help="with no real-time kernel")


def own_words(arguments: Sequence[str] | None = None) -> list[str]:
    """What follows --ros-args is for rclpy, which reads it by itself."""
    return list(takewhile("--ros-args".__ne__, sys.argv[1:] if arguments is None else arguments))


def require_needed(options: argparse.Namespace, needs: Mapping[str, str]) -> None:
    for name, needed in needs.items():
        if getattr(options, name) is not None and getattr(options, needed) is None:
            raise ParameterError(f"--{name} needs --{needed}".replace("_", "-"))


def parse_numbers(options: argparse.Namespace, rules: Mapping[str, Rule]) -> None:
    """Put each of these options' value, or its default, in the place of its text."""
    for name, rule in rules.items():
        text = getattr(options, name)
        setattr(options, name, rule.default if text is None else rule.parsed(f"--{name}", text))


def connect(options: argparse.Namespace, **settings: Any) -> Panda:
    """To the arm at --robot-ip."""
    settings |= {"arm": options.arm, "realtime": not options.no_realtime}
    return Panda.connect(options.robot_ip, options.model, **settings)


def confirm(plan: str) -> None:
    """Say what the arm will do, and raise unless the user agrees."""
    print(f"{plan} Keep the user stop at hand.")
    try:
        answer = input("Move the arm? [y/N] ")
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise PandaError("the move was not confirmed, so nothing has moved")
