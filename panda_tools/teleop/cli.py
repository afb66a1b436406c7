"""The command's options, and its loop."""

import argparse
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from panda_control import Panda, PandaError
from panda_core.errors import ParameterError
from panda_tools.arm_options import (
    ARM_NEEDS,
    add_arm_options,
    connect,
    own_words,
    require_needed,
)
from panda_tools.teleop.keyboard import HAND, HELP, Keyboard
from panda_tools.teleop.spacemouse import SpaceMouse
from panda_tools.teleop.terminal import QUIT, new_keys, single_keys

_EPISODES_HELP = """  b                  begin an episode
  y   n              keep it, or discard it
  h                  go to the ready pose, between episodes"""
_OF_DATASETS = "task", "cameras", "image_size", "images", "fps", "seed"
_NEEDS = ARM_NEEDS | dict.fromkeys(_OF_DATASETS, "dataset")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "panda-teleop",
        description=f"{HELP}\nWith --dataset:\n{_EPISODES_HELP}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_arm_options(parser)
    add = parser.add_argument
    add("--viewer", choices=["window", "web", "none"], default="window", help="for --simulated")
    add("--device", choices=["keyboard", "spacemouse"], default="keyboard", help="what steers")
    add("--dataset", metavar="DIR", type=Path, help="record episodes into this LeRobot dataset")
    add("--task", help="the sentence that describes them")
    add("--cameras", help="their names with commas, or none")
    add("--image-size", metavar="WxH", help="that of the pictures; by default 128x128")
    add("--images", metavar="FILE.py:FUNCTION", help="gives a real arm's pictures, by camera")
    add("--fps", help="the actions in a second; by default 20")
    add("--seed", help="for the starts of a task, which --simulated may name with --dataset")
    return parser


def _open_arm(options: argparse.Namespace, scene: dict[str, Any]) -> tuple[Panda, bool]:
    """The arm, and whether nothing else holds its time to the wall clock."""
    if options.simulated is not None:
        arm = Panda.simulated(**scene, arm=options.arm, viewer=options.viewer)
        return arm, options.viewer == "none"
    if options.robot_ip is not None:
        return connect(options), False
    if options.dataset:
        with suppress(ParameterError):  # Only a simulator in lock-step can wait for pictures.
            return Panda(options.namespace, arm=options.arm, stepped=True), True
    return Panda(options.namespace, arm=options.arm), False


def _drive(keyboard: Keyboard, mouse: SpaceMouse | None, needs_pace: bool) -> Iterator[str]:
    """It yields what the user should be told, which is mostly nothing."""
    was_pushed, due = False, time.monotonic()
    while True:
        for key in new_keys(keyboard.lasting):
            if key in QUIT:
                return
            yield keyboard.press(key)
        if mouse:
            shares, is_clicked = mouse.read()
            if is_clicked:
                yield keyboard.press(HAND)
            if shares.any() or was_pushed:
                yield keyboard.push(shares)
            was_pushed = bool(shares.any())
        yield keyboard.tick()
        if needs_pace:
            due = max(due + keyboard.period, now := time.monotonic())
            time.sleep(due - now)


def _run(options: argparse.Namespace, opened: ExitStack) -> None:
    task, scene = None, {"model": options.simulated}
    if options.dataset:
        try:
            from panda_tools.teleop.session import demonstrating, task_and_scene
        except ModuleNotFoundError as error:
            raise PandaError(f'{error}. In the checkout, run: pip install ".[dataset]"') from None
        task, scene = task_and_scene(options.simulated or "")
    mouse = None
    if options.device == "spacemouse":
        mouse = opened.enter_context(closing(SpaceMouse.open()))
    arm, needs_pace = _open_arm(options, scene)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # To leave the terminal as it was.
    opened.enter_context(arm)
    keyboard = Keyboard(arm)
    if options.dataset:
        keyboard = demonstrating(arm, options, task, opened)
    arm.enable_torque()
    opened.enter_context(single_keys())
    print(f"{HELP}\n{_EPISODES_HELP}" if options.dataset else HELP, flush=True)
    if mouse:
        print("The SpaceMouse's cap moves the arm too, and its buttons work the hand.", flush=True)
    said = ""
    for news in _drive(keyboard, mouse, needs_pace):
        if news and news != said:
            print(said := news, flush=True)


def main() -> int:
    parser = _parser()
    options = parser.parse_args(own_words())
    try:
        require_needed(options, _NEEDS)
    except ParameterError as error:
        parser.error(str(error))
    if (options.simulated or "").startswith("PandaMujoco/") and not options.dataset:
        parser.error("a task needs --dataset; without it, name a scene")
    if not sys.stdin.isatty():
        parser.error("it needs a terminal")
    try:
        with suppress(KeyboardInterrupt), ExitStack() as opened:
            _run(options, opened)
    except PandaError as error:
        sys.exit(f"error: {error}")
    return 0
