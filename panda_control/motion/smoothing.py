"""Curves of least jerk through a user's rows, from one that meets them all to smoother ones.

A curve minimises Σ (q(tᵢ) − qᵢ)² + w⁶/Δt ∫ jerk² dt, which is a quintic smoothing spline. It
keeps what takes longer than the width w, and removes the rest. The unknowns are a `Trajectory`'s
own points, so the equations are banded, and MuJoCo solves them.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence

import mujoco
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from panda_control.errors import PlanningError
from panda_control.motion.checks import MAX_POINTS
from panda_control.motion.rows import Rows
from panda_control.trajectory import QUINTIC, Trajectory, at_rest

# Radians by which a curve may miss a row: a clean one, and any.
STRAY, LARGEST_STRAY = 0.003, 0.02
_AS_GIVEN, _CLEAN = 2e-5, 1e-6  # Radians.
_NOISE_PEAK = 6  # Standard deviations.
_MEDIAN_TO_DEVIATION = 1.6  # It is 1.48 for normal noise. The rest allows for few rows.
_NOISE_ORDER, _NOISE_ROWS = 6, 25
_NOISE_SPAN, _LONGEST_STRIDE = 0.015, 7  # Seconds and rows, between those that are compared.
_DENSE = 0.045  # Seconds between rows. In sparser ones, noise cannot be told from motion.
_WIDEST_FOR_NOISE = 40  # Rows.
_WIDTH_STEP, _WIDTHS_IN_A_SEGMENT = 1.25, 2
_MOST_SEGMENTS = MAX_POINTS - 200  # The rest is for a run-up and a run-out.
_PAUSE, _PAUSE_TRAVEL = 0.25, 0.002  # Seconds between two rows, and radians.
_FIXED = 1e12  # The weight of a value that is prescribed.
_RINGING = 1.2  # A smoothed motion that runs along a limit seems up to this much too fast.
_CAP_WEIGHT, _CAP_ROUNDS, _CAP_FRACTIONS = 30.0, 8, np.arange(6) / 6
_ORDERS = np.array([0, 1, 2, 0, 1, 2])  # The derivative that each unknown of a segment is.
_BAND = 6


def _basis(fractions: np.ndarray, order: int) -> np.ndarray:
    """(len(fractions), 6): what each unknown adds to that derivative, in a segment of 1 s."""
    derivative = np.polynomial.polynomial.polyder(QUINTIC, order)
    return np.vander(fractions, len(derivative), increasing=True) @ derivative


def _jerk_integral() -> np.ndarray:
    nodes, weights = np.polynomial.legendre.leggauss(3)
    jerks = _basis((nodes + 1) / 2, 3)
    return jerks.T * weights / 2 @ jerks


_JERK = _jerk_integral()


class Smoother:
    """The curves of one set of rows. `closest` has free ends, and removes only the noise.

    `rests` has the ends, of 0 and -1, that are at rest in every curve. `checkpoint` may raise to
    end the work.
    """

    def __init__(
        self,
        rows: Rows,
        rests: Collection[int],
        joints: Sequence[str],
        checkpoint: Callable[[], None],
    ) -> None:
        self._checkpoint = checkpoint
        steps = np.diff(rows.times)
        self._times, self._q, self._rests = rows.times, rows.q, rests
        self._step = float(np.median(steps))
        is_dense = self._step < _DENSE and len(steps) >= _NOISE_ROWS
        # Dense angles tell the velocities, and a sensor's own often lag behind them.
        self._dq = None if is_dense else rows.dq
        self._noise = _noise(rows, self._step) if is_dense else np.zeros_like(rows.q)
        self._allowed = np.minimum(STRAY + _NOISE_PEAK * self._noise, LARGEST_STRAY)
        self._pauses = _pauses(rows)

        duration = rows.times[-1]
        finest = max(steps.min(), self._step / 10) / 30
        if len(steps) > _MOST_SEGMENTS:
            finest = max(finest, duration / _MOST_SEGMENTS / _WIDTHS_IN_A_SEGMENT)
        count = max(math.ceil(math.log(duration / 8 / finest, _WIDTH_STEP)), 1)
        self._widths = widths = (finest * _WIDTH_STEP ** np.arange(count)).tolist()
        # Wider ones remove hardly any more noise, but bend the ends.
        widest = max(bisect_left(widths, _WIDEST_FOR_NOISE * self._step), 1)
        self._closest = bisect_left(widths, True, 1, widest, key=self._removes_more_than_noise) - 1
        self.closest = self._fit(widths[self._closest], rows.q, {})
        misses = np.abs(self.closest.positions(rows.times) - rows.q)
        for row, joint in np.argwhere(misses > self._allowed)[:1]:
            raise PlanningError(
                f"{joints[joint]} jumps after {rows.times[row]:.3f} s, so that no smooth curve "
                f"comes within {self._allowed[row, joint]:.2g} rad of it; mend the rows there"
                + (", or follow them in parts" if len(steps) > _MOST_SEGMENTS else "")
            )

    def curves(
        self, shift: np.ndarray, ends: dict[int, np.ndarray], caps: np.ndarray
    ) -> Iterator[Trajectory]:
        """Ever smoother ones, for as long as they stay near the rows.

        Args:
            shift: (n, 7), which is added to the rows' angles.
            ends: The angles at which the curves rest, for the end 0, the end -1, both or neither.
            caps: (2, 7), the velocities and accelerations to keep below, if that is near enough.
        """
        q, first = self._q + shift, self._closest
        # Coming to rest from a small speed takes a curve that bends more readily.
        while first and not self._is_near(self._fit(self._widths[first], q, ends), q, STRAY / 2):
            first -= 1
        last_excess = math.inf
        for width in self._widths[first:]:
            if not self._is_near(curve := self._fit(width, q, ends), q):
                return
            yield curve
            peaks = np.abs(curve.in_segments(slice(None), _CAP_FRACTIONS)[:, 1:]).max(axis=(0, 2))
            excesses = np.maximum(peaks[0] / caps[0], np.sqrt(peaks[1] / caps[1]))
            excess = excesses.max()
            if width > self._step and excess > max(_RINGING, 0.98 * last_excess):
                return  # The motion itself is too fast, so more smoothing would be in vain.
            last_excess = excess
            if 1 < excess <= _RINGING:
                capped = self._capped(curve, width, q, ends, caps, np.flatnonzero(excesses > 1))
                middles = (curve.times[:-1] + curve.times[1:]) / 2
                apart = np.abs(capped.positions(middles) - curve.positions(middles)).max()
                if apart < STRAY and self._is_near(capped, q):
                    yield capped

    def _misses(self, curve: Trajectory, q: np.ndarray) -> np.ndarray:
        misses = np.abs(curve.positions(self._times) - q)
        if self._dq is None:
            return misses
        # A wrong velocity leads about this far astray on the way to the next row.
        astray = np.abs(curve.samples(self._times)[:, 1] - self._dq) * self._step / 5
        astray[[0, -1]] = 0
        return np.maximum(misses, astray)

    def _is_near(self, curve: Trajectory, q: np.ndarray, reserve: float = 0.0) -> bool:
        return bool(np.all(self._misses(curve, q) <= self._allowed - reserve))

    def _removes_more_than_noise(self, width: float) -> bool:
        misses = self._misses(self._fit(width, self._q, {}), self._q)
        return bool(
            np.any(misses > np.minimum(_AS_GIVEN + 2 * _NOISE_PEAK * self._noise, self._allowed))
            or np.any(_local_rms(misses) > _AS_GIVEN + 2 * self._noise)
        )

    def _fit(self, width: float, q: np.ndarray, ends: dict[int, np.ndarray]) -> Trajectory:
        knots, matrices, vectors = self._equations(width, q, ends)
        return _curve(knots, _solve(matrices, vectors) + at_rest(q[0]), ends)

    def _equations(
        self, width: float, q: np.ndarray, ends: dict[int, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The knots, and each segment's normal equations, (6, 6) and (6, 7), from `q[0]`."""
        self._checkpoint()
        knot_rows = _knot_rows(self._times, _WIDTHS_IN_A_SEGMENT * width)
        knots, firsts = self._times[knot_rows], knot_rows[:-1]
        lengths, counts = np.diff(knots), np.diff(firsts, append=len(q))
        scale, length = lengths[:, None] ** _ORDERS, lengths.repeat(counts)
        fractions = (self._times - knots[:-1].repeat(counts)) / length
        matrices = (width**6 / self._step / lengths**5)[:, None, None] * _JERK
        vectors = np.zeros((len(lengths), 6, 7))
        given = [(_basis(fractions, 0), q - q[0])]
        if self._dq is not None:
            slopes = _basis(fractions, 1) * (self._step / length)[:, None]
            given.append((slopes, self._dq * self._step))
        for basis, values in given:
            both = np.hstack([basis, values]).T.copy()  # Sums along memory are the fastest.
            for unknown in range(6):
                sums = np.add.reduceat(both[unknown] * both, firsts, axis=1).T
                matrices[:, unknown] += sums[:, :6]
                vectors[:, unknown] += sums[:, 6:]
        matrices *= scale[:, :, None] * scale[:, None]
        vectors *= scale[:, :, None]

        paused = np.searchsorted(firsts, self._pauses, "right") - 1
        for unknown in 1, 2, 4, 5:
            matrices[paused, unknown, unknown] += _FIXED
        for end, position in (0, 0), (-1, 3):
            if end in ends or end in self._rests:
                matrices[end, position + 1 : position + 3, position + 1 : position + 3] += (
                    _FIXED * np.eye(2)
                )
            if end in ends:
                matrices[end, position, position] += _FIXED
                vectors[end, position] += _FIXED * (ends[end] - q[0])
        return knots, matrices, vectors

    def _capped(
        self,
        curve: Trajectory,
        width: float,
        q: np.ndarray,
        ends: dict[int, np.ndarray],
        caps: np.ndarray,
        joints: np.ndarray,
    ) -> Trajectory:
        """The curve, with these joints pulled back to `caps` wherever they pass them."""
        knots, matrices, vectors = self._equations(width, q, ends)
        lengths, points = np.diff(knots)[:, None, None], curve.points.copy()
        # Velocities, then accelerations, at each fraction of each segment.
        orders = np.repeat([1, 2], len(_CAP_FRACTIONS))
        basis = np.vstack([_basis(_CAP_FRACTIONS, order) for order in (1, 2)])
        basis = basis * lengths ** (_ORDERS - orders[:, None])
        weights = _CAP_WEIGHT * max(width / self._step, 1) * width ** (2.0 * orders)
        for joint in joints:
            cap, aims = caps[orders - 1, joint], np.zeros(basis.shape[:2])
            for _ in range(_CAP_ROUNDS):
                own = points[:, :, joint]
                values = (basis @ np.hstack([own[:-1], own[1:]])[:, :, None])[:, :, 0]
                if not (is_new := (np.abs(values) > cap) & (aims == 0)).any():
                    break
                aims = np.where(is_new, np.copysign(cap, values), aims)
                pulls = basis.transpose(0, 2, 1) * (weights * (aims != 0))[:, None]
                pulled = vectors[:, :, joint, None] + pulls @ aims[:, :, None]
                points[:, :, joint] = _solve(matrices + pulls @ basis, pulled)[:, :, 0]
                points[:, 0, joint] += q[0, joint]
        return _curve(knots, points, ends)


def _curve(knots: np.ndarray, points: np.ndarray, ends: dict[int, np.ndarray]) -> Trajectory:
    for end, q in ends.items():
        points[end] = at_rest(q)
    return Trajectory(knots, points)


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The points, (segments + 1, 3, joints), from each segment's normal equations."""
    count, joints = len(matrices), vectors.shape[2]
    band, sides = np.zeros((count + 1, 3, _BAND)), np.zeros((joints, count + 1, 3))
    for unknown in range(6):
        knots, order = slice(unknown // 3, count + unknown // 3), unknown % 3
        band[knots, order, _BAND - 1 - unknown :] += matrices[:, unknown, : unknown + 1]
        sides[:, knots, order] += vectors[:, unknown].T
    # MuJoCo takes a tiny pivot for zero, so the diagonal is scaled to ones.
    scale = band[:, :, -1] ** -0.5
    columns = sliding_window_view(np.r_[np.ones(_BAND - 1), scale.ravel()], _BAND)
    factor = (band.reshape(-1, _BAND) * scale.reshape(-1, 1) * columns).ravel()
    size, sides, solved = scale.size, sides * scale, np.empty_like(sides)
    mujoco.mju_cholFactorBand(factor, size, _BAND, 0, 0, 0)
    for result, side in zip(solved, sides, strict=True):
        mujoco.mju_cholSolveBand(result.ravel(), factor, side.ravel(), size, _BAND, 0)
    return (solved * scale).transpose(1, 2, 0)


def _knot_rows(times: np.ndarray, spacing: float) -> np.ndarray:
    """The first and the last row, and those between that keep about `spacing` apart."""
    rows = np.flatnonzero(np.diff(times // spacing, prepend=-1))
    rows = rows[np.diff(times[rows], prepend=-np.inf) > spacing / 3]
    return np.r_[0, rows[1:][times[rows[1:]] < times[-1] - spacing / 3], len(times) - 1]


def _pauses(rows: Rows) -> np.ndarray:
    """The rows after which the arm stands still until a much later one."""
    long = np.flatnonzero(np.diff(rows.times) >= _PAUSE)
    travel = np.abs(rows.q[long + 1] - rows.q[long])
    if rows.dq is not None:
        travel = np.maximum(travel, np.abs(rows.dq[long]) * _PAUSE / 5)
    return long[travel.max(axis=1) < _PAUSE_TRAVEL]


def _noise(rows: Rows, step: float) -> np.ndarray:
    """The standard deviation around each row, (n, 7).

    It is higher where the arm is fast and the stamps jitter. Late stamps come in runs, which only
    rows that are some way apart show.
    """
    longest = min(round(_NOISE_SPAN / step), _LONGEST_STRIDE, len(rows.q) // (4 * _NOISE_ORDER))
    differences = [_differences(rows, stride) for stride in sorted({1, max(longest, 1)})]
    usual = _MEDIAN_TO_DEVIATION * np.median(np.abs(differences), axis=1).max(axis=0)
    local = np.max([_local_rms(each) for each in differences], axis=0)
    # In clean or slower rows, a corner would pass for a burst of noise.
    rough, moving = (
        np.abs(each).max(axis=1) > _CLEAN for each in (differences[0], np.diff(rows.q, axis=0))
    )
    if step < _NOISE_SPAN and rough.sum() > moving.sum() / 2:
        return np.maximum(local, np.maximum(usual, np.median(local, axis=0)))
    return np.broadcast_to(usual, local.shape)


def _differences(rows: Rows, stride: int) -> np.ndarray:
    """Divided differences, (n, 7), in which motion cancels and noise keeps its size."""
    times, q = (
        sliding_window_view(each, _NOISE_ORDER * stride + 1, 0)[..., ::stride] for each in rows[:2]
    )
    weights = np.ones(times.shape)
    for index in range(_NOISE_ORDER + 1):
        apart = times - times[:, index, None]
        apart[:, index] = 1
        weights /= apart
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    margin = _NOISE_ORDER * stride // 2
    return np.pad(np.einsum("nk,njk->nj", weights, q), ((margin, margin), (0, 0)), "reflect")


def _local_rms(values: np.ndarray) -> np.ndarray:
    squares = np.pad(values**2, ((_NOISE_ROWS // 2 + 1, _NOISE_ROWS // 2), (0, 0)), "reflect")
    sums = squares.cumsum(axis=0)
    return np.sqrt((sums[_NOISE_ROWS:] - sums[:-_NOISE_ROWS]) / _NOISE_ROWS)
