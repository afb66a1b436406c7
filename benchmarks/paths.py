"""Paths through many waypoints, and straight lines of the TCP, through `plan` and in MuJoCo."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.figures import Figure
from panda_control import Panda

CORNER = np.array([0.4, -0.1, 0.3])  # Where each figure starts.
_SAMPLINGS = 20, 50, 100, 400, 1000


def circle(count: int, radius: float = 0.1) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, count + 1)[1:]
    return CORNER + radius * np.c_[np.sin(angles), 1 - np.cos(angles), 0 * angles]


FIGURES = {
    "square": CORNER + 0.2 * np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0]]),
    "zig-zag": CORNER + np.array([[0.2 * (n % 2), 0.02 * n, 0] for n in range(1, 11)]),
    "circle": circle(1000),
}


def distances(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Of each point, (n, 3), from the nearest of the lines through `corners`."""
    steps, offsets = np.diff(corners, axis=0), points[:, None] - corners[:-1]
    shares = ((offsets * steps).sum(axis=2) / (steps**2).sum(axis=1).clip(1e-24)).clip(0, 1)
    return np.linalg.norm(offsets - shares[..., None] * steps, axis=2).min(axis=1)


def _milliseconds(arm: Panda, waypoints: np.ndarray, linear: bool = False) -> float:
    seconds = []
    for _ in range(5):
        start = time.process_time()
        arm.plan(waypoints, linear=linear)
        seconds.append(time.process_time() - start)
    return 1e3 * statistics.median(seconds)


def _dense(arm: Panda) -> Iterator[Figure]:
    line = np.linspace(arm.q, arm.q + 0.8 * np.eye(7)[0], 1001)[1:]
    single = arm.plan(line[-1]).duration
    for name, rows in ("", line), (" rounded to 1 mrad", line.round(3)):
        ratio, detail = arm.plan(rows).duration / single, f"{single:.2f} s"
        yield Figure(f"a line of 1,000 waypoints{name} / one move", ratio, detail, at_most=1.15)
    for name, linear in ("", False), (" with linear=True", True):
        seconds = np.array([arm.plan(circle(n), linear=linear).duration for n in _SAMPLINGS])
        detail = ", ".join(f"{n}: {s:.2f} s" for n, s in zip(_SAMPLINGS, seconds, strict=True))
        ratio = (seconds[1:] / np.minimum.accumulate(seconds)[:-1]).max()
        yield Figure(f"a finer circle{name} / a coarser one, at most", ratio, detail, at_most=1.02)
    yield Figure("planning 1,000 joint waypoints, ms", _milliseconds(arm, line), at_most=50)
    for name, linear in ("", False), (" with linear=True", True):
        spent = _milliseconds(arm, circle(1000), linear)
        yield Figure(f"planning 1,000 points{name}, ms", spent, at_most=200)


def _drawn(arm: Panda, name: str, points: np.ndarray) -> Iterator[Figure]:
    arm.move_to_pose(CORNER)
    miss = partial(distances, corners=np.vstack([arm.pose[:3, 3], points]))
    plan, legs = arm.plan(points, linear=True), [arm.plan(points[0], linear=True)]
    for point in points[1:]:
        legs.append(arm.plan(point, start=legs[-1].end, linear=True))
    stopping = sum(leg.duration for leg in legs)
    detail = f"{plan.duration:.2f} s and {stopping:.2f} s"
    yield Figure(f"{name}: flowing / line by line", plan.duration / stopping, detail, at_most=1)
    yield Figure(f"{name}: the plan's miss, mm", 1e3 * miss(plan.poses[:, :3, 3]).max(), at_most=1)
    for speed in 1, 0.25:
        arm.move_to_pose(CORNER)
        with arm.log() as log:
            arm.move_through(points, linear=True, speed=speed)
        worst = 1e3 * miss(log.pose[::5, :3, 3]).max()
        yield Figure(f"{name}: the simulated arm's miss at speed {speed:g}, mm", worst)


def run() -> Iterator[Figure]:
    with Panda.simulated(speed=1) as arm:
        arm.move_to_pose(CORNER)
        yield from _dense(arm)
        for name, points in FIGURES.items():
            yield from _drawn(arm, name, points)
