"""Straight lines and arcs of the TCP, as closely spaced 4x4 poses."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from panda_control.errors import PlanningError
from panda_core.spatial import rotation_vector

_SPACING, _TURN_SPACING = 0.004, 0.02  # Metres and radians between poses.
_LONGEST = 10.0
_LEAST_STEPS, _MOST_POSES = 8, 250_000
_NO_TURN = 1e-12
_SURE_LEVER = 0.005  # Metres, which are well above the error with which an arm comes to rest.
_MOST_GAIN = 10.0  # With a shorter lever, the factor by which an arc may enlarge that error.


def _count(length: float, turn: float, least: int = _LEAST_STEPS) -> int:
    if length > _LONGEST:
        raise PlanningError(f"the path is {length:.3g} m long; poses are in metres")
    return math.ceil(max(length / _SPACING, turn / _TURN_SPACING, least))


def _turn(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return rotation_vector(end[:3, :3] @ start[:3, :3].T)


def _poses(points: np.ndarray, start: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The hand turns evenly, about one axis, on its way through `points`."""
    angle, poses = math.hypot(*turn), np.empty((len(points), 4, 4))
    poses[:] = start
    poses[:, :3, 3] = points
    if angle > _NO_TURN:
        x, y, z = turn / angle
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        angles = np.arange(len(points))[:, None, None] * (angle / (len(points) - 1))
        across = cross @ start[:3, :3]
        poses[:, :3, :3] += np.sin(angles) * across + (1 - np.cos(angles)) * (cross @ across)
    return poses


def line(start: np.ndarray, end: np.ndarray, least_steps: int = _LEAST_STEPS) -> np.ndarray:
    way, turn = end[:3, 3] - start[:3, 3], _turn(start, end)
    count = _count(math.hypot(*way), math.hypot(*turn), least_steps)
    return _poses(start[:3, 3] + np.arange(count + 1)[:, None] * (way / count), start, turn)


def lines(corners: Sequence[np.ndarray]) -> np.ndarray:
    """From each pose to the next."""
    parts, count = [corners[0][None]], 0
    for start, end in pairwise(corners):
        parts.append(line(start, end, least_steps=1)[1:])
        if (count := count + len(parts[-1])) > _MOST_POSES:
            raise PlanningError(
                f"the lines are over {_MOST_POSES * _SPACING:g} m long in all; give them in parts"
            )
    return np.concatenate(parts)


def arc(start: np.ndarray, via: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The arc of the circle through two poses and the point `via` between them."""
    origin = start[:3, 3]
    a, b = via - origin, end[:3, 3] - origin
    normal = np.cross(a, b)
    if not np.linalg.norm(normal) > 1e-4 * np.linalg.norm(a) * np.linalg.norm(b) + 1e-9:
        raise PlanningError("the arc's three points lie on one line; move `via`, or go straight")
    centre = np.cross(a @ a * b - b @ b * a, normal) / (2 * normal @ normal)
    x = -centre
    y = np.cross(normal / np.linalg.norm(normal), x)
    sweep = math.atan2((b - centre) @ y, (b - centre) @ x) % math.tau
    turn = _turn(start, end)
    angles = np.linspace(0, sweep, 1 + _count(sweep * math.hypot(*x), math.hypot(*turn)))[:, None]
    points = centre + np.cos(angles) * x + np.sin(angles) * y
    # An error in the start turns the arc about the line through the other two points.
    levers = np.linalg.norm(np.cross(points - a, b - a), axis=1) / math.dist(a, b)
    if levers[0] < min(_SURE_LEVER, levers.max() / _MOST_GAIN):
        raise PlanningError(
            "the arm is at the arc's end, at `via`, or in line with both, so the arc has no plane; "
            "for a whole circle, give two halves"
        )
    return _poses(origin + points, start, turn)
