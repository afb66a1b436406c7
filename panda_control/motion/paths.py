"""Straight lines and arcs of the TCP, as closely spaced 4x4 poses."""

import math

import numpy as np

from panda_control.errors import PlanningError
from panda_core.spatial import rotation_from_vector, rotation_vector

_SPACING, _TURN_SPACING = 0.004, 0.02  # Metres and radians between poses.
_LONGEST = 10.0
_SURE_LEVER = 0.005  # Metres, which are well above the error with which an arm comes to rest.
_MOST_GAIN = 10.0  # With a shorter lever, the factor by which an arc may enlarge that error.


def _fractions(length: float, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    if length > _LONGEST:
        raise PlanningError(f"the path is {length:.3g} m long; poses are in metres")
    turn = np.linalg.norm(rotation_vector(end[:3, :3] @ start[:3, :3].T))
    return np.linspace(0, 1, 1 + math.ceil(max(length / _SPACING, turn / _TURN_SPACING, 8)))


def _poses(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The hand turns evenly, about one axis, on its way through `points`."""
    turn = rotation_vector(end[:3, :3] @ start[:3, :3].T)
    poses = np.tile(np.eye(4), (len(points), 1, 1))
    poses[:, :3, 3] = points
    for pose, fraction in zip(poses, np.linspace(0, 1, len(points)), strict=True):
        pose[:3, :3] = rotation_from_vector(fraction * turn) @ start[:3, :3]
    return poses


def line(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    way = end[:3, 3] - start[:3, 3]
    fractions = _fractions(float(np.linalg.norm(way)), start, end)
    return _poses(start[:3, 3] + fractions[:, None] * way, start, end)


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
    angles = sweep * _fractions(sweep * float(np.linalg.norm(x)), start, end)[:, None]
    points = centre + np.cos(angles) * x + np.sin(angles) * y
    # An error in the start turns the arc about the line through the other two points.
    levers = np.linalg.norm(np.cross(points - a, b - a), axis=1) / math.dist(a, b)
    if levers[0] < min(_SURE_LEVER, levers.max() / _MOST_GAIN):
        raise PlanningError(
            "the arm is at the arc's end, at `via`, or in line with both, so the arc has no plane; "
            "for a whole circle, give two halves"
        )
    return _poses(origin + points, start, end)
