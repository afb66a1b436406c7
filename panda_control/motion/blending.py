"""Rounds the corners of lines in joint space, as widely as waypoints and obstacles allow."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from panda_control.motion.kernels.corners import CORNER, JOINT, sample_curve
from panda_core.links import Links

_SHARP, _NARROWEST = 1e-9, 1e-3  # Radians. A stop is as quick as any narrower turn.
SAME = 1e-6  # Radians between two corners that count as one.
_NO_TURN = 1e-7  # Radians.
_AIM = 0.97  # The share of the tolerance that a corner is narrowed to.
_CHORD_ERROR = 3e-4  # Radians between the curve and the lines that stand for it in a check.
_OWN_SHARE = 0.75  # Of a corner's longer line. A wider rounding could flatten a small figure.
_GROUPED = 4  # The widths over which overlapping corners are checked in one go.
_ACROSS = np.linspace(-1, 1, 5)
_COARSEST = 1 / 16  # Radians between the points of a grid.


class Tolerance(NamedTuple):
    """How far the curve may pass from a waypoint, and how widely any corner is rounded."""

    metres: float  # Of the TCP.
    radians: float  # Of any joint.
    widest: float  # Radians of the way, to each side.
    dense: float = 1.0  # The share of the first two where a rounding takes in other waypoints.


# Whether the arm may take postures, (n, joints), in place of the lines near a corner's index.
Permission = Callable[[int, np.ndarray], bool]


class Curve:
    """Lines through different `rows`, (n, joints), whose corners are rounded over `widths`, (n,).

    A place on it is given by its way along the lines, in radians. The roundings may overlap, and
    then add up to a moving average. So many waypoints give a smooth curve, and their noise cancels.
    """

    def __init__(self, rows: np.ndarray, widths: np.ndarray | float) -> None:
        self.rows, steps = rows, rows[1:] - rows[:-1]
        self._corners, self._joints = np.zeros(len(rows), CORNER), np.zeros(rows.shape, JOINT)
        self.ways, self.widths = self._corners["way"], self._corners["width"]
        self.lengths = np.sqrt((steps * steps).sum(axis=1))
        self.ways[1:], slopes = self.lengths.cumsum(), steps / self.lengths[:, None]
        self._joints["q"], self._joints["slope"][:-1] = rows, slopes
        (turns := self._joints["turn"])[1:-1] = slopes[1:] - slopes[:-1]
        self.turns = np.sqrt((turns * turns).sum(axis=1))
        self.length, self._inner_ways = float(self.ways[-1]), self.ways[1:-1].copy()
        self.narrow(widths)

    @property
    def is_straight(self) -> bool:
        return bool(self.turns.sum() < _NO_TURN)

    def narrow(self, widths: np.ndarray | float) -> None:
        """Take these widths, or less where a rounding would reach past a narrower one."""
        own, rise = self.widths, self.ways
        own[:] = np.minimum(widths, self.length)
        ahead = np.minimum.accumulate((own + rise)[::-1])[::-1] - rise
        own[:] = np.maximum(np.minimum(np.minimum.accumulate(own - rise) + rise, ahead), _SHARP)
        self.starts, self.ends = self.ways - own, self.ways + own

    def at(self, ways: np.ndarray, has_sharp_ends: bool = False) -> np.ndarray:
        """(3, joints, n): the angles, and their first two derivatives by the way.

        With `has_sharp_ends`, the first and the last sample lie on the lines themselves.
        """
        near = self.starts.searchsorted(ways)
        if has_sharp_ends:
            near[0] = near[-1] = 0
        samples = np.empty((3, self.rows.shape[1], len(ways)))
        ranges = self._inner_ways.searchsorted(ways, "right"), self.ends.searchsorted(ways), near
        sample_curve(self._corners, self._joints, ways, *ranges, samples)
        return samples

    def grid(self) -> np.ndarray:
        """Rising ways that show each corner. Those of near corners coincide, and so are few."""
        widths = self.widths[1:-1, None]
        steps = np.exp2(np.floor(np.log2(widths / 4)))
        marks = np.rint((self.ways[1:-1, None] + widths * _ACROSS) / steps) * steps
        even = np.arange(0, self.length, min(_COARSEST, self.length / 8))
        ways = np.minimum(np.abs(np.concatenate([marks.ravel(), even, [self.length]])), self.length)
        ways.sort()
        return ways[np.concatenate([ways[1:] - ways[:-1] > _SHARP, [True]])]

    def pieces(self) -> list["Curve"]:
        """The parts between its sharp corners, at which the arm stops."""
        if not len(inner := (self.widths[1:-1] < 2 * _SHARP).nonzero()[0] + 1):
            return [self]
        stops = [0, *inner, len(self.rows) - 1]
        return [Curve(self.rows[a : b + 1], self.widths[a : b + 1]) for a, b in pairwise(stops)]


def blended(
    rows: np.ndarray, is_given: np.ndarray, tolerance: Tolerance, links: Links, allows: Permission
) -> list[Curve]:
    """Curves from stop to stop. They pass within `tolerance` of each of `rows` that `is_given`."""
    curve = Curve(rows, tolerance.widest)
    if curve.is_straight:
        return [curve]
    given, allowed = is_given[1:-1].nonzero()[0] + 1, set()
    while True:
        _pass_waypoints(curve, given, tolerance, links)
        widths, is_done = curve.widths.copy(), True
        for first, last, start, end in _stretches(curve):
            near = slice(curve.ends.searchsorted(start), curve.starts.searchsorted(end))
            key = start, end, curve.widths[near].tobytes()
            if key in allowed or allows(last, _chords(curve, near, start, end)):
                allowed.add(key)
            else:
                own, is_done = widths[first : last + 1], False
                own *= (own > _NARROWEST) / 2
        if is_done:
            return curve.pieces()
        curve.narrow(widths)


def _pass_waypoints(curve: Curve, given: np.ndarray, tolerance: Tolerance, links: Links) -> None:
    """Narrow the curve until it passes the corners of these indices within the tolerance."""
    if not len(given):
        return
    own = _OWN_SHARE * np.maximum(curve.lengths[given - 1], curve.lengths[given])
    ways, rows = curve.ways[given], curve.rows[given]
    points = links.tcp_poses(rows)[:, :3, 3]
    gaps = np.minimum(curve.lengths[given - 1], curve.lengths[given])
    aims = _AIM * np.array([[1], [tolerance.dense]])
    while True:
        passed = curve.at(ways)[0].T
        misses = links.tcp_poses(passed)[:, :3, 3] - points
        shares = np.maximum(
            np.sqrt((misses * misses).sum(axis=1)) / tolerance.metres,
            np.abs(passed - rows).max(axis=1) / tolerance.radians,
        )
        widths = curve.widths.copy()
        present = widths[given]
        if (shares <= np.where(present > own + _SHARP, tolerance.dense, 1)).all():
            return
        # The miss grows with the width of a lone corner, and with its square on a smooth curve.
        power = (1 + np.minimum(gaps / present, 1)) / 2
        alone, among = present / np.maximum(shares / aims, 1) ** power
        widths[given] = np.maximum(np.minimum(alone, own), among)
        curve.narrow(widths)


def _stretches(curve: Curve) -> Iterator[tuple[int, int, float, float]]:
    """Parts that cover all that is rounded, by their first and last corner, and way."""
    rounded = ((curve.widths > 2 * _SHARP) & (curve.turns > 0)).nonzero()[0]
    starts, ends, ways = (each[rounded].tolist() for each in (curve.starts, curve.ends, curve.ways))
    first, covered = 0, 0.0
    while first < len(rounded) and covered < curve.length:
        # Corners that are within each other's rounding are judged together.
        last, farthest = first, ways[first] + _GROUPED * (ends[first] - ways[first])
        while last + 1 < len(ways) and ways[last + 1] < min(ends[last], farthest) - _SHARP:
            last += 1
        yield (
            int(rounded[first]),
            int(rounded[last]),
            max(starts[first], covered),
            min(ends[last], curve.length),
        )
        first, covered = last + 1, ends[last]


def _chords(curve: Curve, near: slice, start: float, end: float) -> np.ndarray:
    """Rows between which the curve is as good as straight, led from and back to the plain lines.

    A check asks for less room where the ends of a way have less. Those must not be rounded ones.
    """
    curvature = curve.turns[near] @ (1 / curve.widths[near])
    count = int((end - start) * math.sqrt(curvature / (8 * _CHORD_ERROR))) + 2
    ways = start + (end - start) / count * np.arange(-1, count + 2)
    ways[0], ways[-1] = start, end
    return curve.at(ways, has_sharp_ends=True)[0].T.copy()
