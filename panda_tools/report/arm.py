"""Which arm a bag is of."""

import argparse

from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError
from panda_core.robot import FR3
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from panda_tools.report.bag import Bag


def arm_of(bag: Bag, options: argparse.Namespace) -> tuple[Dynamics, str]:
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
    return arm, f"The arm is {kind} {'with' if arm.arm.has_hand else 'without'} the hand, {source}."


def _recorded_scene(bag: Bag) -> Scene | None:
    try:
        return Announcement.read(bag.announcement).scene() if bag.announcement else None
    except ModelError as error:
        bag.notes.append(f"The bag's scene is left out: {error}.")
        return None
