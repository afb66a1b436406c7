"""Joins moves from rest to rest into one, by starting each before the last has ended."""

from collections.abc import Callable, Sequence

import numpy as np

from panda_control.trajectory import Trajectory

_SHORTEST_OVERLAP, _SHORTEST_PHASE = 0.02, 1e-4  # Seconds.
_CHORD = 0.008  # Seconds. A straight line over so long is within 0.2 mm of the curve.

# Whether the arm may take the postures, (n, 7), in place of the corner after the move of an index.
Permission = Callable[[int, np.ndarray], bool]


def blended(moves: Sequence[Trajectory], allows: Permission) -> Trajectory:
    """Where not even a short overlap is allowed, the arm stops."""
    if len(moves) == 1:
        return moves[0]
    starts = np.zeros(len(moves))
    for index in range(1, len(moves)):
        before, after = moves[index - 1], moves[index]
        overlap = min(_ramp_time(before), _ramp_time(after))
        while overlap and not allows(index - 1, _corner(before, after, overlap)):
            overlap = overlap / 2 if overlap > 2 * _SHORTEST_OVERLAP else 0.0
        starts[index] = starts[index - 1] + before.end - overlap
    times = np.sort(np.concatenate([m.times + at for m, at in zip(moves, starts, strict=True)]))
    times = times[np.r_[np.diff(times) > _SHORTEST_PHASE / 2, True]]
    times[0], points = 0.0, np.zeros((len(times), *moves[0].points.shape[1:]))
    # The ways of the moves that end before each time.
    finished = np.zeros((len(times) + 1, points.shape[2]))
    for move, start in zip(moves, starts, strict=True):
        first, end = times.searchsorted([start, start + move.end], "right")
        points[first:end] += move.samples(times[first:end] - start)
        points[first:end, 0] -= move.points[0, 0]
        finished[end] += move.points[-1, 0] - move.points[0, 0]
    points[:, 0] += moves[0].points[0, 0] + finished.cumsum(axis=0)[:-1]
    points[-1] = moves[-1].points[-1]
    return Trajectory(times, points)


def _ramp_time(move: Trajectory) -> float:
    """How long it takes to reach its speed, which is also how long it takes to stop."""
    speeds = np.linalg.norm(move.points[:, 1], axis=1)
    return min(float(move.times[np.argmax(speeds > 0.98 * speeds.max())]), move.end / 2)


def _corner(before: Trajectory, after: Trajectory, overlap: float) -> np.ndarray:
    times = np.linspace(0, overlap, int(overlap / _CHORD) + 3)
    ending = before.positions(before.end - overlap + times)
    return ending + after.positions(times) - after.points[0, 0]
