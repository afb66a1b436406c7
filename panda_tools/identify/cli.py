"""Fits the friction, damping and rotor inertia of your arm's joints, and its sensors' offsets.

It reads a bag of ordinary moves, or makes one with --collect. Then use joints:=my_arm.yaml.
"""

import argparse
import itertools
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from panda_control import Panda
from panda_core.bags import NewBag
from panda_core.errors import PandaError, ParameterError
from panda_core.files import OutputError, Outputs
from panda_core.joints import IDENTIFIED, joints_text
from panda_core.parameters import Rule
from panda_core.render.html_report import page_titled
from panda_tools.arm_options import (
    ARM_NEEDS,
    add_arm_options,
    confirm,
    connect,
    own_words,
    parse_numbers,
    require_needed,
)
from panda_tools.identify.collect import collect
from panda_tools.identify.excitation import describe, plan_excitation
from panda_tools.identify.fit import MOTORS, SENSORS, identify
from panda_tools.identify.page import TITLE, page_of, summary
from panda_tools.report.options import BAG_HELP, add_run_options, files_of, name_of, read_run

_NUMBERS = {
    "seconds": Rule(45.0, "how long --collect moves", (10, 300), (), False),
    "speed": Rule(0.4, "its fastest moves, as a share of the limits", (0.05, 0.7), (), False),
}
_OF_COLLECT = "simulated", "robot_ip", "no_realtime", "joints", "yes", *_NUMBERS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("panda-identify", description=__doc__)
    add = parser.add_argument
    add("bag", nargs="?", type=Path, help=f"{BAG_HELP}; with --collect, a new folder")
    add("-o", "--out", type=Path, default=Path("my_arm.yaml"), help="default: %(default)s")
    add("--force", action="store_true", help="replace the file and its page if they exist")
    kinds = [MOTORS, SENSORS]
    add("--torques", type=str.lower, choices=kinds, default="", help="whose the efforts are")
    add_run_options(parser)
    add("--collect", action="store_true", default=None, help="move the arm to make the bag")
    for name, rule in _NUMBERS.items():
        add(f"--{name}", help=f"{rule.description}; default: {rule.default:g}")
    add("--yes", action="store_true", default=None, help="move without asking")
    add_arm_options(parser, namespace=None)
    add("--joints", help="those of the --simulated arm; default: identified")
    return parser


def _open_arm(options: argparse.Namespace) -> Panda:
    if options.simulated is not None:
        robot, joints = options.robot or "model", options.joints or IDENTIFIED
        return Panda.simulated(
            options.simulated, arm=options.arm, robot=robot, tool=options.tool, joints=joints
        )
    if options.robot_ip is not None:
        return connect(options, tool=options.tool)
    if options.robot or options.tool:
        raise ParameterError("on ROS, the launch chooses the robot and the tool")
    return Panda(options.namespace or "", arm=options.arm)


def _collect(options: argparse.Namespace) -> None:
    """Afterwards, the options name the new bag and leave the choice of the arm to its scene."""
    require_needed(options, ARM_NEEDS | {"joints": "simulated"})
    parse_numbers(options, _NUMBERS)
    names = (f"{options.out.stem}_bag{number or ''}" for number in itertools.count())
    options.bag = options.bag or next(
        p for p in map(options.out.with_name, names) if not p.exists()
    )
    bag = NewBag(options.bag)
    with _open_arm(options) as arm:
        plans = plan_excitation(arm, options.seconds, options.speed)
        (print if options.yes else confirm)(describe(arm, plans))
        is_on_ros = options.simulated is None and options.robot_ip is None
        try:
            collect(arm, plans, bag, (options.namespace or "") if is_on_ros else None)
        except PandaError as error:
            raise PandaError(f"the arm has stopped: {error}") from None
        finally:
            if options.bag.exists():
                print(f"The moves that the arm has made are in the bag {options.bag}.")
    vars(options).update(model="", robot=None, tool="", namespace=None)


def _run(options: argparse.Namespace) -> None:
    require_needed(options, dict.fromkeys(_OF_COLLECT, "collect"))
    if not (options.bag or options.collect):
        raise ParameterError("name a bag, or add --collect to make one")
    if (out := options.out).suffix.lower() not in (".yaml", ".yml"):
        raise ParameterError(f"--out must be a .yaml file, not {out}")
    page = out.with_suffix(".html")
    if out.is_file() and out.stat().st_size and not options.force:  # It may have been edited.
        raise OutputError(f"{out} exists already; name another --out, or add --force to replace it")
    files = {out: lambda _: False, page: page_titled(TITLE)}
    outputs = Outputs(files, options.force, files_of(options.bag) if options.bag else ())
    if options.collect:
        _collect(options)
    run, sentences = read_run(options, with_terms=False)
    for note in run.notes:
        print(f"warning: {note}", file=sys.stderr)
    result = identify(run, options.torques)
    text = joints_text(result.joints, run.arm.robot.name, result.uncertainty)
    drawn = page_of(name_of(options.bag), sentences + run.notes, result)
    outputs.write({out: text.encode(), page: drawn.html()})
    print(sentences[-1], summary(result), sep="\n")
    print(f"The values are in {out}, and the plots are in {page}.")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(own_words(arguments))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # The arm stops, and the bag is kept.
    try:
        _run(options)
    except (PandaError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
