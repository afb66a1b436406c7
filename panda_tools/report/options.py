"""The options with which a command chooses a bag's arm and a part of its run."""

import argparse
import math
from pathlib import Path

from panda_core.arms import Arm
from panda_core.dynamics import Dynamics
from panda_core.robot import FR3, ROBOTS
from panda_core.scene import Scene
from panda_tools.report.bag import Bag, BagError, read_bag
from panda_tools.report.run import Run, align

BAG_HELP = "a bag's folder, or an .mcap or .db3 file"


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """`read_run` also needs `bag`, `--namespace` and `--model`, which the command adds."""
    parser.add_argument(
        "--robot", type=str.lower, choices=list(ROBOTS), help="in place of the model's arm"
    )
    parser.add_argument("--tool", default="", help="a bundled tool, none, or a tool's MJCF")
    parser.add_argument("--start", type=float, default=0.0, help="seconds into the run")
    parser.add_argument("--end", type=float, default=math.inf, help="seconds into the run")


def files_of(bag: Path) -> list[Path]:
    return [file for file in (bag, *bag.glob("*")) if file.is_file()]


def name_of(bag: Path) -> str:
    bag = bag.resolve()
    return bag.parent.name if bag.name == "metadata.yaml" else bag.name


def read_run(options: argparse.Namespace, with_terms: bool = True) -> tuple[Run, list[str]]:
    """With it come sentences that say which part and which arm it is."""
    if not options.start < options.end:
        raise BagError("--start must come before --end")
    bag = read_bag(options.bag.resolve(), options.namespace, with_terms)
    arm, which_arm = _arm_of(bag, options)
    run = align(bag, arm, (options.start, options.end))
    first, last = next(signal for signal in (run.position, run.command) if signal).time[[0, -1]]
    which_part = f"From {first:.3f} s to {last:.3f} s, in the namespace {bag.namespace or '/'}."
    return run, [which_part, which_arm]


def _arm_of(bag: Bag, options: argparse.Namespace) -> tuple[Dynamics, str]:
    """By the options, else the scene in the bag, else its joints' names; and a sentence on that."""
    if is_chosen := bool(options.model or options.robot or options.tool):
        scene, source = None, "as the options say"
    else:
        scene, source = bag.scene(), "as the bag's scene has it"
    if scene is None:
        is_named_fr3 = FR3.name in bag.first_joint.lower() and not options.model
        robot = options.robot or (FR3.name if is_named_fr3 else "model")
        scene = Scene(options.model or "panda.xml", robot, options.tool)
        if not is_chosen:
            source = "by its joints' names. If it is not, give --robot, --tool or --model"
    arm = Dynamics(scene, arm=bag.arm_name(scene))
    if is_chosen and (own := bag.scene()):
        recorded = [_in_words(each) for each in own.arms]
        if recorded and _in_words(arm.arm) not in recorded:
            bag.notes.append(
                f"The bag's own scene has {recorded[0]}, but the options choose another arm."
            )
    return arm, f"The arm is {_in_words(arm.arm)}, {source}."


def _in_words(arm: Arm) -> str:
    kind = "an FR3" if arm.robot.name == FR3.name else "a Panda"
    name = arm.gripper and arm.gripper.name.removeprefix("the ")
    return f"{kind} with the {name}" if name else f"{kind} without the hand"
