"""Writes one HTML page about a run that `ros2 bag record` or `./run demo --record` recorded."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError, PandaError
from panda_core.files import FORCE_HELP, Outputs
from panda_core.render.html_report import Page, page_titled
from panda_core.robot import FR3, ROBOTS
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from panda_tools.report.bag import Bag, BagError, read_bag
from panda_tools.report.run import align
from panda_tools.report.sections import SECTIONS

_TITLE = "Panda run: "


def _arm_of(bag: Bag, options: argparse.Namespace) -> tuple[Dynamics, str]:
    """By the options, else the scene in the bag, else its joints' names; and a sentence on that."""
    name = bag.namespace.rpartition("/")[2]
    if options.model or options.robot or options.tool:
        scene, source = None, "as the options say"
    else:
        scene, source = _recorded_scene(bag), "as the bag's scene has it"
    if scene is None:
        is_named_fr3 = FR3.name in bag.first_joint.lower() and not options.model
        robot = options.robot or (FR3.name if is_named_fr3 else "model")
        scene = Scene(options.model or "panda.xml", robot, options.tool)
        if not (options.model or options.robot or options.tool):
            source = "by its joints' names. If it is not, give --robot, --tool or --model"
    arm = Dynamics(scene, arm=name if scene.namespaces else "")
    kind = "an FR3" if arm.robot.name == FR3.name else "a Panda"
    return arm, f"The arm is {kind} {'with' if arm.arm.gripper else 'without'} the hand, {source}."


def _recorded_scene(bag: Bag) -> Scene | None:
    try:
        return Announcement.read(bag.announcement).scene() if bag.announcement else None
    except ModelError as error:
        bag.notes.append(f"The bag's scene is left out: {error}.")
        return None


def write_report(options: argparse.Namespace) -> Path:
    source = options.bag.resolve()
    name = source.parent.name if source.name == "metadata.yaml" else source.name
    out = options.out or Path(f"{name.removesuffix('.mcap').removesuffix('.db3')}.html")
    if out.suffix.lower() not in (".html", ".htm") or not out.parent.is_dir():
        raise BagError(f"--out must be an .html file in a folder that exists, not {out}")
    if not options.start < options.end:
        raise BagError("--start must come before --end")
    inputs = [file for file in (source, *source.glob("*")) if file.is_file()]
    outputs = Outputs({out: page_titled(_TITLE)}, options.force, inputs)
    bag = read_bag(source, options.namespace)
    arm, which_arm = _arm_of(bag, options)
    run = align(bag, arm, (options.start, options.end))
    page = Page(_TITLE + name)
    time = next(signal for signal in (run.position, run.command) if signal).time
    page.text(f"From {time[0]:.3f} s to {time[-1]:.3f} s, in the namespace {bag.namespace or '/'}.")
    page.text(which_arm)
    for note in run.notes:
        page.note(note)
        print(f"warning: {note}", file=sys.stderr)
    for title, section in tqdm(SECTIONS.items(), "drawing", unit=" sections", disable=None):
        page.heading(title)
        section(page, run)
    outputs.write({out: page.html()})
    return out


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="panda-report", description=__doc__)
    parser.add_argument("bag", type=Path, help="a bag's folder, or an .mcap or .db3 file")
    parser.add_argument("-o", "--out", type=Path, help="default: the bag's name, with .html")
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)
    parser.add_argument("--namespace", help="which arm, if the bag has several")
    parser.add_argument("--model", default="", help="the arm's MJCF; default: the scene in the bag")
    parser.add_argument(
        "--robot", type=str.lower, choices=list(ROBOTS), help="in place of that arm"
    )
    parser.add_argument("--tool", default="", help="hand, none, or a tool's MJCF")
    parser.add_argument("--start", type=float, default=0.0, help="seconds into the run")
    parser.add_argument("--end", type=float, default=math.inf, help="seconds into the run")
    try:
        print(write_report(parser.parse_args(arguments)))
    except (PandaError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
