"""What is left of a running move, as straight lines in joint space."""

from collections.abc import Sequence

import numpy as np

from panda_control.motion import jerk_limited
from panda_control.trajectory import Trajectory
from panda_core.robot import Robot

_ROW_SPACING = 0.01  # Radians.
_MOST_ROWS = 100_000
_SAME_WAY = 1e-4  # Radians by which the lines may leave the rows.
_LAG = 0.01  # Radians. A place on the way that is this much farther may be the arm's as well.
_OFF_THE_WAY = 0.2  # Radians, from which nothing is known of how far the arm has come.
_MOVING = 0.05  # Rad/s.
_MOST_STOPS, _STRAYING = 30, 0.002  # Stops that are tried, and radians off the way that count.


class Way:
    """A trajectory of one arm, or of several with their angles one after another.

    How far it has come is read from the arm's own state, since an arm may be late or be slowed.
    """

    def __init__(self, trajectory: Trajectory) -> None:
        self._trajectory = trajectory
        # Each segment gets samples for its own length, so that slowness costs nothing.
        times, points = trajectory.times, np.nan_to_num(trajectory.points)
        bulge = np.linalg.norm(points[:-1, 1], axis=1) + np.linalg.norm(points[1:, 1], axis=1)
        lengths = np.linalg.norm(np.diff(points[:, 0], axis=0), axis=1)
        counts = np.maximum(lengths, bulge * np.diff(times) / 2) / _ROW_SPACING + 2
        counted = np.r_[0, counts.cumsum()]
        steps = np.linspace(0, counted[-1], min(int(counted[-1]) + 1, _MOST_ROWS))
        self._times = np.interp(steps, counted, times)
        self._rows = trajectory.positions(self._times)
        self._spurs: list[dict[int, np.ndarray]] = []

    @property
    def corners(self) -> np.ndarray:
        return _thinned(self._rows)

    def ahead(self, q: np.ndarray, dq: np.ndarray | None = None) -> np.ndarray:
        """The corners of the way from the angles `q`, at the velocities `dq`, to the end."""
        return _thinned(self._from(q, dq)[1])

    def reach(self, q: np.ndarray, robots: Sequence[Robot]) -> list[np.ndarray]:
        """Each arm's corners ahead, with a spur to wherever a stop would take it off its way."""
        self._spurs = self._spurs or [self._spurs_of(*each) for each in enumerate(robots)]
        (first, rows), reaches = self._from(q, None), []
        for own, spurs in zip(np.hsplit(rows, len(robots)), self._spurs, strict=True):
            pieces, done = [], 0
            for row, rest in spurs.items():
                if row >= first:
                    pieces += [_thinned(own[done : row - first + 1]), rest[None]]
                    done = row - first
            reaches.append(np.concatenate([*pieces, _thinned(own[done:])]))
        return reaches

    def _spurs_of(self, arm: int, robot: Robot) -> dict[int, np.ndarray]:
        """Where the arm would come to rest, by the row at which it starts to brake."""
        columns, spurs = slice(7 * arm, 7 * arm + 7), {}
        corners, count = _thinned(self._rows[:, columns]), min(len(self._rows), _MOST_STOPS)
        for row in np.linspace(0, len(self._rows) - 1, count).astype(int)[1:-1].tolist():
            sample = self._trajectory.sample(self._times[row])[:, columns]
            rest = jerk_limited.stop(sample, robot).points[-1, 0]
            if _to_lines(corners, rest)[0].min() > _STRAYING:
                spurs[row] = rest
        return spurs

    def _from(self, q: np.ndarray, dq: np.ndarray | None) -> tuple[int, np.ndarray]:
        """If the way passes the arm's place twice, the earlier pass counts."""
        rows = self._rows
        distances, nearest = _to_lines(rows, q)
        if dq is not None and np.abs(dq).max() > _MOVING:
            distances[np.diff(rows, axis=0) @ dq < 0] = np.inf
        if distances.min() > _OFF_THE_WAY:
            return 0, rows
        first = int(np.argmax(distances < distances.min() + _LAG))
        while first + 1 < len(distances) and distances[first + 1] < distances[first]:
            first += 1
        return first, np.concatenate([nearest[first][None], rows[first + 1 :]])


def _to_lines(corners: np.ndarray, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distance from each straight line, and its nearest posture. One of the two may be many."""
    steps = np.diff(corners, axis=0)
    shares = ((q - corners[:-1]) * steps).sum(axis=1) / (steps**2).sum(axis=1).clip(1e-24)
    nearest = corners[:-1] + shares.clip(0, 1)[:, None] * steps
    return np.linalg.norm(nearest - q, axis=1), nearest


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Without the rows that lie on the lines between the others, after Douglas and Peucker."""
    kept, spans = {0, len(rows) - 1}, [(0, len(rows) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first > 1:
            distances = _to_lines(rows[[first, last]], rows[first + 1 : last])[0]
            if distances.max() > _SAME_WAY:
                kept.add(middle := first + 1 + int(distances.argmax()))
                spans += [(first, middle), (middle, last)]
    return rows[sorted(kept)]
