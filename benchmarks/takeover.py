"""Following a moving goal with `replace=True`, and what the client adds to the planner's time."""

import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.figures import Figure
from panda_control import Panda
from panda_control.motion.planner import Planner

_RATE, _SECONDS, _SPEED = 30, 6.0, 0.8
_ROUNDS = 300


def _goal(seconds: float) -> np.ndarray:
    """It goes round at 0.1 m/s."""
    return np.array([0.42 + 0.1 * np.cos(seconds), 0.1 * np.sin(seconds), 0.35])


def _follow(move: str, replace: bool) -> tuple[float, float]:
    """The TCP's mean distance from the goal in mm, and the median call's CPU time in ms."""
    calls = []
    with Panda.simulated(speed=_SPEED) as arm:
        arm.move_to_pose(_goal(1.5))
        arm.wait(1.5 - arm.time)
        with arm.log() as log:
            while arm.time < _SECONDS:
                began = time.thread_time()
                getattr(arm, move)(_goal(arm.time), replace=replace, wait=False)
                calls.append(time.thread_time() - began)
                arm.wait(1 / _RATE)
    misses = np.linalg.norm(log.pose[:, :3, 3] - [_goal(each) for each in log.time], axis=1)
    return 1000 * misses.mean(), 1000 * float(np.median(calls))


def _plan_times() -> np.ndarray:
    """The median ms of a straight `plan(joints)`: the client's own, and the planner's."""
    through, inner, rows = Planner.through, [0.0], []

    def timed(*values: Any) -> Any:
        began = time.thread_time()
        trajectory = through(*values)
        inner[0] = time.thread_time() - began
        return trajectory

    with Panda.simulated("pick_and_place.xml") as arm, patch.object(Planner, "through", timed):
        goal = arm.q + np.array([0.5, 0.1, 0, 0.2, 0, 0, 0.3])
        for _ in range(_ROUNDS):
            began = time.thread_time()
            arm.plan(goal)
            rows.append((time.thread_time() - began - inner[0], inner[0]))
    return 1000 * np.median(rows, axis=0)


def run() -> Iterator[Figure]:
    own, planners = _plan_times()
    detail = f"the planner takes {planners:.2f} ms"
    yield Figure("the client's share of plan(joints), ms", own, detail, at_most=0.25)
    for move in "move_to_pose", "move_linear":
        (miss, call), (stopping, _) = _follow(move, True), _follow(move, False)
        detail = f"at {_RATE} Hz and 0.1 m/s; {stopping:.0f} mm if each move ends at rest"
        yield Figure(f"{move}(replace=True) trails its goal by, mm", miss, detail)
        yield Figure(f"{move}(replace=True), ms for a call", call, at_most=1000 / _RATE)
