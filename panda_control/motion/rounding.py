"""Rounds off the corners of a trajectory, where its velocity or acceleration jumps."""

import math

import numpy as np

from panda_control.trajectory import Trajectory

_STRAIGHT = 1e-13  # Radians. A smaller fourth difference is rounding error.


def rounded(trajectory: Trajectory, start: np.ndarray, width: float, delay: float) -> Trajectory:
    """A uniform cubic B-spline that begins as `start`, (3, 7), and ends at rest.

    Its control points lie on `trajectory`, `width` seconds apart and `delay` seconds late. Each
    of its positions and velocities is a mean of theirs, so it overshoots neither.
    """
    count = max(math.ceil((trajectory.end + delay) / width - 1e-9), 2)
    ahead = trajectory.positions(np.arange(2, count + 3) * width - delay)
    q, step, bend = start * width ** np.arange(3)[:, None]
    middle = q - bend / 6
    control = np.vstack([middle - step + bend / 2, middle, middle + step + bend / 2, ahead])
    before, here, after = control[:-2], control[1:-1], control[2:]
    second = before - 2 * here + after
    points = np.stack([here + second / 6, (after - before) / (2 * width), second / width**2], 1)
    # Between two changes of jerk, one polynomial is the whole spline.
    kept = np.r_[True, np.abs(np.diff(control, 4, axis=0)).max(axis=1) > _STRAIGHT, True]
    return Trajectory(np.flatnonzero(kept) * width, points[kept])
