"""VAMP on a published problem, set up as its authors evaluate it. It is installed by hand."""

import time
from typing import Any

import numpy as np
import vamp
from scipy.spatial.transform import Rotation

_ROBOT, _SEARCH, _SETTINGS, _SHORTENING = vamp.configure_robot_and_planner_with_kwargs(
    "panda", "rrtc"
)


def solve(entry: dict[str, Any]) -> tuple[float, np.ndarray | None]:
    """The seconds of its search and shortening, and its corners."""
    world, sampler = vamp.Environment(), _ROBOT.halton()
    for each in entry["objects"]:
        turn = Rotation.from_quat(each["quat_xyzw"]).as_euler("xyz", suppress_warnings=True)
        place, sides = (each["position"], turn.tolist()), each["dimensions"]
        if each["type"] == "box":
            world.add_cuboid(vamp.Cuboid(*place, [side / 2 for side in sides]))
        elif entry["scene"] == "box":
            world.add_cuboid(vamp.Cuboid(*place, [sides[1], sides[1], sides[0] / 2]))
        else:
            world.add_capsule(vamp.Cylinder(*place, sides[1], sides[0]))
    if not all(_ROBOT.validate(entry[end], world) for end in ("start", "goal")):
        return np.inf, None
    began = time.process_time()
    result = _SEARCH(entry["start"], [entry["goal"]], world, _SETTINGS, sampler)
    if not result.solved:
        return np.inf, None
    path = _ROBOT.simplify(result.path, world, _SHORTENING, sampler).path
    return time.process_time() - began, np.array(path.numpy(), float)
