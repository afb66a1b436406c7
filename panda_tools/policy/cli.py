"""Runs a DROID policy from an openpi server, on a simulated or a real arm."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from panda_control import Panda
from panda_control.client.backends.direct.settings import DirectSettings
from panda_control.settings import ControllerSettings
from panda_core.errors import PandaError, ParameterError
from panda_core.parameters import Rule
from panda_envs.droid.cameras import EXTERIOR
from panda_envs.droid.control import START
from panda_tools.arm_options import (
    ARM_NEEDS,
    add_arm_options,
    confirm,
    connect,
    own_words,
    parse_numbers,
    require_needed,
)
from panda_tools.policy.rollout import Rollout
from panda_tools.policy.server import PolicyServer
from panda_tools.user_images import images_from

if TYPE_CHECKING:
    from panda_envs.datasets.recording import Recording

_NUMBERS = {
    "steps": Rule(600, "The actions to run, at 15 a second.", (1, 10**7), (), False),
    "horizon": Rule(8, "The actions of each chunk that are run.", (1, 1000), (), False),
    "timeout": Rule(60.0, "The seconds that an answer may take.", (0.01, 86400), (), False),
}
_GAINS = {
    name: rule for name, rule in ControllerSettings.rules().items() if name.startswith("max_")
}
_NEEDS = ARM_NEEDS | {"viewer": "simulated", "video": "simulated"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("panda-policy", description=__doc__)
    add = parser.add_argument
    add("server", metavar="ws://HOST:8000")
    add("--prompt", required=True, help="The instruction for the policy.")
    add_arm_options(parser)
    for name, rule in _NUMBERS.items():
        add(f"--{name}", help=f"{rule.description} The default is {rule.default:g}.")
    add("--camera", default=EXTERIOR[0], help="The exterior one. The default is %(default)s.")
    add("--images", metavar="FILE.py:FUNCTION", help="Gives a real arm's pictures, by camera.")
    add("--dataset", metavar="DIR", type=Path, help="Add the episode to this LeRobot dataset.")
    add("--viewer", choices=["window", "web"], help="Show the simulation.")
    add("--video", metavar="FILE", help="An .mp4 or .gif of the simulation.")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="A real arm's limit.")
    return parser


def _check(options: argparse.Namespace) -> None:
    """It turns the numbers and the limits from text into values."""
    require_needed(options, _NEEDS)
    if not options.prompt.strip():
        raise ParameterError("--prompt must be an instruction, such as 'put the cube in the bowl'")
    options.prompt = options.prompt.encode(errors="replace").decode()
    parse_numbers(options, _NUMBERS)
    if options.set and options.simulated is not None:
        raise ParameterError("--set is for a real arm; a simulated one runs DROID's law unbounded")
    rules = _GAINS | (DirectSettings.rules() if options.robot_ip is not None else {})
    options.gains, options.settings = {}, {}
    for name, _, text in (pair.partition("=") for pair in options.set):
        if name not in rules:
            raise ParameterError(f"--set has no {name}; choose from {', '.join(rules)}")
        values = options.gains if name in _GAINS else options.settings
        values[name] = rules[name].parsed(name, text)


def _open_arm(options: argparse.Namespace) -> Panda:
    if options.simulated is not None:
        shown = {"viewer": options.viewer or "none", "video": options.video}
        return Panda.simulated(options.simulated, arm=options.arm, **shown)
    if options.robot_ip is not None:
        return connect(options, **options.settings)
    with suppress(ParameterError):  # Only a simulator in lock-step can wait for the server.
        return Panda(options.namespace, arm=options.arm, stepped=True)
    return Panda(options.namespace, arm=options.arm)


def _recording(options: argparse.Namespace, rollout: Rollout, arm: Panda) -> "Recording":
    try:
        from panda_envs.datasets.recording import Recording
    except ModuleNotFoundError as error:
        raise PandaError(f'{error}. In the checkout, run: pip install ".[dataset]"') from None
    return Recording(options.dataset, rollout.schema, options.prompt, arm.robot.name)


def _go_to_the_start(arm: Panda, steps: int) -> None:
    plan = arm.plan(START)
    if arm.is_real:
        confirm(
            f"The arm will open its gripper, move to DROID's start pose in {plan.duration:.1f} s, "
            f"and then run {steps} actions, which are not checked for obstacles."
        )
    arm.open()
    arm.execute(plan)


def _run(options: argparse.Namespace) -> None:
    _check(options)
    images = None if options.images is None else images_from(options.images)
    with ExitStack() as opened:
        server = opened.enter_context(closing(PolicyServer(options.server, options.timeout)))
        arm = opened.enter_context(_open_arm(options))
        if arm.is_real and not images:
            raise ParameterError(
                "a real arm has no cameras of ours; give --images FILE.py:FUNCTION"
            )
        rollout = Rollout(arm, options.camera, images)
        recording = options.dataset and opened.enter_context(_recording(options, rollout, arm))
        _go_to_the_start(arm, options.steps)
        if options.gains:
            arm.set_gains(**options.gains)
        if recording:
            recording.start()
        try:
            record = recording.add if recording else None
            rollout.run(server, options.prompt, options.steps, options.horizon, record)
        except PandaError as error:
            raise PandaError(
                f"the arm was stopped after {rollout.steps} actions: {error}"
            ) from None
        except KeyboardInterrupt:
            _conclude(options, rollout, recording)  # That is how an episode is ended early.
            raise
        _conclude(options, rollout, recording)


def _conclude(options: argparse.Namespace, rollout: Rollout, recording: "Recording | None") -> None:
    news = f"ran {rollout.steps} actions"
    if recording and recording.keep():
        news += f"; {options.dataset} has {recording.count} episode{'s' * (recording.count > 1)}"
    print(news)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(own_words(arguments))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # Our own sentence says it.
    try:
        _run(options)
    except PandaError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
