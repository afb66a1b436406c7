"""The IK that the planner calls, in processor time."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from benchmarks.figures import Figure
from panda_control.errors import PlanningError
from panda_control.motion.postures import Postures
from panda_core.dynamics import Dynamics

REQUESTS, POSES_ON_A_LINE = 300, 100
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


def _seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.thread_time()
    with suppress(PlanningError):
        call(*arguments)
    return time.thread_time() - start


def _line(arm: Dynamics, way: tuple[float, float, float]) -> np.ndarray:
    poses = np.tile(arm.update(READY).tcp_pose(), (POSES_ON_A_LINE, 1, 1))
    poses[:, :3, 3] += np.linspace(0, way, POSES_ON_A_LINE)
    return poses


def first_calls() -> float:
    arm = Dynamics()
    postures, line = Postures(arm), _line(arm, (0, 0.4, 0))
    calls = (postures.nearest, line[-1]), (postures.all, line[-1]), (postures.along, line)
    return sum(_seconds(call, READY, goal) for call, goal in calls)


def run() -> Iterator[Figure]:
    first_calls()
    arm, random = Dynamics(), np.random.default_rng(6)
    postures, line = Postures(arm), _line(arm, (0, 0.4, 0))
    starts, goals = random.uniform(*arm.robot.usable_range, (2, REQUESTS, 7))
    poses = [arm.update(q).tcp_pose() for q in goals]
    for name, call, requests, goal in (
        ("the nearest posture for a pose", postures.nearest, zip(starts, poses, strict=True), 50),
        ("all postures for a pose", postures.all, zip(starts, poses, strict=True), 400),
        (f"{len(line)} poses on a 40 cm line", postures.along, [(READY, line)] * REQUESTS, 400),
    ):
        median, most = 1e6 * np.percentile([_seconds(call, *each) for each in requests], [50, 90])
        yield Figure(f"{name}, median µs", median, f"90% within {most:.0f}", at_most=goal)
    too_far = _line(arm, (0.65, 0, 0))[-1]
    yield Figure("refusing a pose, s", _seconds(postures.all, READY, too_far), at_most=0.2)

    with tempfile.TemporaryDirectory() as cache:
        program = f"import {__name__} as own; print(own.first_calls())"
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        said = subprocess.run(
            [sys.executable, "-c", program], env=env, capture_output=True, check=True
        )
    yield Figure("compiling all of those, s", float(said.stdout), at_most=2.5)
