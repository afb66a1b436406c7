"""Samples of a path, for the planner, the checks and the bridge's envelope."""

import math

import numpy as np

from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics

_CHECK_PERIOD = 0.008
_MOST_ROWS = 1_000_000


def rows_of(trajectory: Trajectory) -> np.ndarray:
    """Postures, even in time, between which a full-speed trajectory is as good as straight."""
    count = min(int(trajectory.end / _CHECK_PERIOD) + 2, _MOST_ROWS)
    return trajectory.positions(np.linspace(0, trajectory.end, count))


def travelled(corners: np.ndarray, order: int = 2) -> np.ndarray:
    """The way in radians up to each of `corners`, (n, 7), by the norm of that `order`."""
    way = np.zeros(len(corners))
    np.linalg.norm(corners[1:] - corners[:-1], order, axis=1).cumsum(out=way[1:])
    return way


def evenly_spaced(
    corners: np.ndarray, spacing: float, order: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Postures on the lines through `corners`, both ends included, and the way up to each."""
    way = travelled(corners, order)
    count = max(math.ceil(way[-1] / spacing), 1)
    stops = np.arange(count + 1) / count * way[-1]
    places = np.interp(stops, way, np.arange(len(way), dtype=float))
    before = places.astype(int)
    first, last = corners[before], corners[np.minimum(before + 1, len(way) - 1)]
    return first + (places - before)[:, None] * (last - first), stops


def torques_and_twists(arm: Dynamics, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 7) and (n, 6), for `samples` of position, velocity and acceleration, (n, 3, 7)."""
    torques, twists = np.empty((len(samples), 7)), np.empty((len(samples), 6))
    for row, (q, dq, ddq) in enumerate(samples):
        torques[row], twists[row] = arm.update(q, dq).inverse(ddq), arm.jacobian() @ dq
    return torques, twists
