"""Joint trajectories, interpolated as ros2_control's trajectory controller does it."""

from bisect import bisect_right
from typing import Any

import numpy as np

# Polynomial coefficients in s ∈ [0, 1], from (q0, q0', q0'', q1, q1', q1'') at a segment's ends.
_LINEAR = np.array([[1, 0, 0, 0, 0, 0], [-1, 0, 0, 1, 0, 0], *[[0] * 6] * 4], float)
_CUBIC = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [-3, -2, 0, 3, -1, 0],
        [2, 1, 0, -2, 1, 0],
        *[[0] * 6] * 2,
    ],
    float,
)
QUINTIC = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0.5, 0, 0, 0],
        [-10, -6, -1.5, 10, -4, 0.5],
        [15, 8, 1.5, -15, 7, -1],
        [-6, -3, -0.5, 6, -3, 0.5],
    ]
)
_BASES = np.stack([_LINEAR, _CUBIC, QUINTIC])
_DERIVATIVE = np.diag(np.arange(1.0, 6), k=1)
_DERIVATIVES = np.vstack([np.eye(6), _DERIVATIVE, _DERIVATIVE @ _DERIVATIVE])
_POWERS, _ORDERS = np.arange(6.0), np.arange(3.0)[:, None]


def at_rest(q: np.ndarray) -> np.ndarray:
    """A sample, (3, n), that stands still at `q`."""
    sample = np.zeros((3, len(q)))
    sample[0] = q
    return sample


def without_acceleration(sample: np.ndarray) -> np.ndarray:
    """A copy of a (3, n) sample whose last row is zero."""
    return sample * [[1], [1], [0]]


class Trajectory:
    """Points at strictly rising `times` (n,), joined by polynomials.

    `points` is (n, 3, joints): position, velocity and acceleration, with NaN for what a point
    leaves out. A segment is quintic if both its ends have all three, cubic if both have
    velocities, and linear otherwise. Outside its times, the trajectory rests at its nearer end.
    """

    def __init__(self, times: np.ndarray, points: np.ndarray) -> None:
        self.times, self.points = times, points
        self.start, self.end = float(times[0]), float(times[-1])
        self._times = times.tolist()
        self._first, self._last = at_rest(points[0, 0]), at_rest(points[-1, 0])

        basis, lengths = QUINTIC, (times[1:] - times[:-1])[:, None, None]
        if (is_missing := np.isnan(points)).any():
            given = np.logical_and.accumulate(~is_missing[:, :, 0], axis=1).sum(axis=1)
            basis = _BASES[np.minimum(given[:-1], given[1:]) - 1]
            points = np.nan_to_num(points)
        scale = lengths**_ORDERS
        position = basis @ np.concatenate([points[:-1] * scale, points[1:] * scale], axis=1)
        self._coefficients = (_DERIVATIVES @ position).reshape(-1, 3, 6, points.shape[2])
        self._coefficients /= scale[..., None]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_times": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A control loop that is sent a long one has no time to make a list of its times.
        vars(self).update(state, _times=state["times"].data)

    @classmethod
    def slowed(cls, times: np.ndarray, points: np.ndarray, factor: float) -> "Trajectory":
        """Through the points in `factor` times the time."""
        return cls(times * factor, points / factor**_ORDERS)

    def sample(self, time: float) -> np.ndarray:
        """(3, joints): position, velocity and acceleration. Do not write to it."""
        if time >= self.end:
            return self._last
        if time < self.start:
            return self._first
        index = bisect_right(self._times, time) - 1
        start, end = self._times[index : index + 2]
        return ((time - start) / (end - start)) ** _POWERS @ self._coefficients[index]

    def samples(self, times: np.ndarray) -> np.ndarray:
        """(len(times), 3, joints), for times from start to end."""
        index, powers = self._locate(times)
        return (powers[:, None, None] @ self._coefficients[index])[:, :, 0]

    def positions(self, times: np.ndarray) -> np.ndarray:
        """(len(times), joints), for any times."""
        index, powers = self._locate(times.clip(self.start, self.end))
        return (powers[:, None] @ self._coefficients[index, 0])[:, 0]

    def in_segments(self, segments: slice, fractions: np.ndarray) -> np.ndarray:
        """(segments, 3, len(fractions), joints): the samples at fractions of the way."""
        return fractions[:, None] ** _POWERS @ self._coefficients[segments]

    def stretched(self, factor: float) -> "Trajectory":
        """The same path in `factor` times the time."""
        return self if factor == 1 else self.slowed(self.times, self.points, factor)

    def then(self, *others: "Trajectory") -> "Trajectory":
        """This one and then the others, each of which starts at time zero where the last ends."""
        times = [self.times]
        for other in others:
            times.append(times[-1][-1] + other.times[1:])
        points = [self.points, *(other.points[1:] for other in others)]
        return Trajectory(np.concatenate(times), np.concatenate(points))

    def between(self, start: float, end: float) -> "Trajectory":
        """The part from one of its times to a later one, which it moves to time zero."""
        inside = (self.times > start) & (self.times < end)
        first, last = self.samples(np.array([start, end]))[:, None]
        times = np.r_[start, self.times[inside], end] - start
        return Trajectory(times, np.concatenate([first, self.points[inside], last]))

    def _locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each time's segment, and the powers of its fraction of that."""
        index = self.times[1:-1].searchsorted(times, "right")
        starts, powers = self.times[index], np.empty((len(_POWERS), len(times)))
        powers[0], powers[1] = 1, (times - starts) / (self.times[1:][index] - starts)
        for power in range(2, len(powers)):
            np.multiply(powers[power - 1], powers[1], powers[power])
        return index, powers.T
