"""A short series of ordinary moves near the present posture, which turns every joint both ways."""

from collections.abc import Sequence

import numpy as np

from panda_control import Panda, PlanningError
from panda_control.client.plan import Plan
from panda_core.robot import frozen
from panda_tools.identify.fit import LEAST_TRAVEL

_SWING = frozen(0.4, 0.3, 0.4, 0.35, 0.7, 0.6, 0.7)  # Radians to each side.
_CLEAR_OF_LIMITS = 0.15  # Radians.
_DEEPEST = 0.05  # Metres below its start that the TCP may go, since a scene may lack the table.
_SPEED_SHARES = 0.5, 1.0, 0.75  # Several speeds tell dry friction from damping.
_TRIES = 200  # For each move.


def plan_excitation(arm: Panda, seconds: float, speed: float) -> list[Plan]:
    """Collision-free moves, each from the end of the last. They end where the arm is now."""
    start, random = arm.q, np.random.default_rng(0)
    inner = arm.robot.joint_range + np.array([[_CLEAR_OF_LIMITS], [-_CLEAR_OF_LIMITS]])
    lower, upper = np.clip([start - _SWING, start + _SWING], *inner)
    reach = np.minimum(lower, start) - 1e-3, np.maximum(upper, start) + 1e-3
    lowest = arm.fk(start)[2, 3] - _DEEPEST

    def leg(first: np.ndarray, last: np.ndarray, share: float) -> Plan:
        plan = arm.plan(last, start=first, speed=share * speed)
        if plan.poses[:, 2, 3].min() < lowest or (plan.q != plan.q.clip(*reach)).any():
            raise PlanningError("each way leads too low, or too far round an obstacle")
        return plan

    plans: list[Plan] = []
    way_back: list[Plan] = []
    while not plans or _is_too_short(plans + way_back, seconds):
        here, share = plans[-1].end if plans else start, _SPEED_SHARES[len(plans) % 3]
        for _ in range(_TRIES):
            # Near the ends of each range, so that most joints travel far in most moves.
            goal = lower + (upper - lower) * random.beta(0.4, 0.4, 7)
            try:
                onwards, way_back = leg(here, goal, share), [leg(goal, start, _SPEED_SHARES[2])]
                break
            except PlanningError as error:
                cause = error
        else:
            raise PlanningError(
                f"the arm has no room here: {cause}. Move it to the ready posture first"
            )
        plans.append(onwards)
    return plans + way_back


def _is_too_short(plans: Sequence[Plan], seconds: float) -> bool:
    """It may take up to twice as long, until each joint has turned far enough for the fit."""
    each_way = sum(np.abs(plan.end - plan.start) for plan in plans) / 2
    lacks_travel = np.min(each_way) < 2 * LEAST_TRAVEL
    return sum(plan.duration for plan in plans) < seconds * (2 if lacks_travel else 1)


def describe(arm: Panda, plans: Sequence[Plan]) -> str:
    q, points = np.vstack([p.q for p in plans]), np.vstack([p.poses[:, :3, 3] for p in plans])
    turns = zip(*np.degrees([q.min(axis=0) - q[0], q.max(axis=0) - q[0]]), strict=True)
    spans = zip("xyz", points.min(axis=0), points.max(axis=0), strict=True)
    objects = ", ".join(arm.world.objects[:8]) or "no objects"
    seconds = sum(plan.duration for plan in plans)
    return "\n".join(
        [
            f"The arm will make {len(plans)} moves in {seconds:.0f} s, and end where it is now.",
            *(
                f"  Joint {n} turns by {a:+.0f}° to {b:+.0f}° from its present angle."
                for n, (a, b) in enumerate(turns, 1)
            ),
            *(f"  The TCP's {axis} goes from {a:.2f} to {b:.2f} m." for axis, a, b in spans),
            f"  The TCP reaches {max(map(_top_speed, plans)):.2f} m/s.",
            f"The moves are clear of the scene, which has {objects}. Clear all else away from the "
            "whole arm, the elbow included.",
        ]
    )


def _top_speed(plan: Plan) -> float:
    steps = np.linalg.norm(np.diff(plan.poses[:, :3, 3], axis=0), axis=1)
    return steps.max() * len(steps) / plan.duration
