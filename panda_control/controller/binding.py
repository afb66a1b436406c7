"""Tells which limit holds the end of a law's spring back from its target."""

import math

import numpy as np

from panda_control.laws import CartesianImpedance
from panda_control.laws.joint_target import JointTargetImpedance
from panda_control.laws.limits import SET_POINT_SHARE
from panda_control.outcomes import Limit
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics, wrench_from_torques

_LONGEST_DELAY = 0.05  # Seconds. A limit that costs a step no more than this does not count.
_FULL = 0.97  # Of a limit.


def cartesian_binding(
    law: CartesianImpedance, way: np.ndarray, pull: np.ndarray, settings: ControllerSettings
) -> Limit:
    """`way` leads from the set-point to the target, and `pull` is the spring's. Both are (2, 3)."""
    halves = (
        (settings.max_force, Limit.FORCE, settings.max_linear_speed, Limit.LINEAR_SPEED),
        (settings.max_moment, Limit.MOMENT, settings.max_angular_speed, Limit.ANGULAR_SPEED),
    )
    found = Limit.NONE
    for part, (most, of_pull, speed, of_speed) in enumerate(halves):
        if math.hypot(*pull[part]) > _FULL * most:
            found |= of_pull
        elif math.hypot(*way[part]) > _LONGEST_DELAY * speed:
            found |= of_speed if law.pace[part] > _FULL else Limit.ROOM
    return found


def joint_binding(law: JointTargetImpedance, arm: Dynamics, settings: ControllerSettings) -> Limit:
    jacobian = arm.jacobian()
    if law.share_of_pull < 1:
        wrench = wrench_from_torques(jacobian, law.pull, 0.03)
        is_moment = math.hypot(*wrench[3:]) > _FULL * settings.max_moment
        return Limit.MOMENT if is_moment else Limit.FORCE
    twist = jacobian.dot(way := law.along_springs(law.target - law.position))
    largest, fastest = np.abs(way).max(), SET_POINT_SHARE * arm.robot.speed_limit(law.position, way)
    seconds = {
        Limit.NONE: _LONGEST_DELAY,
        Limit.LINEAR_SPEED: math.hypot(*twist[:3]) / settings.max_linear_speed,
        Limit.ANGULAR_SPEED: max(math.hypot(*twist[3:]), largest) / settings.max_angular_speed,
        Limit.ROOM: max(np.abs(way / fastest).max(), largest / (law.top_speed + 1e-9)),
    }
    return max(seconds, key=seconds.__getitem__)
