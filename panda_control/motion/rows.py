"""A user's times, angles and velocities, checked and tidied."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from panda_control.errors import PlanningError
from panda_control.motion.checks import MAX_DURATION
from panda_core.spatial import numbers_in

MAX_ROWS = 10_000_000
_MOST_KEPT = 200_000  # More rows than this are averaged in groups.
_SAME_TIME = 1e-6  # Seconds.
_LARGEST_ANGLE = 2 * np.pi
_LARGEST_VELOCITY = 20.0
# Rows this far apart, for this long and this slow, would be a usual motion in milliseconds.
_SLOW_STEP, _SLOW_DURATION, _SLOW_SPEED = 0.5, 200.0, 0.006


class Rows(NamedTuple):
    """Two or more `times`, (n,), which rise from zero. `q` and any `dq` are (n, 7)."""

    times: np.ndarray
    q: np.ndarray
    dq: np.ndarray | None

    def stretched(self, factor: float) -> "Rows":
        return Rows(self.times * factor, self.q, None if self.dq is None else self.dq / factor)


def read_rows(times: ArrayLike, q: ArrayLike, dq: ArrayLike | None) -> Rows:
    """Rows that share a stamp become their mean. A PlanningError names what is wrong."""
    seconds = _seconds(times)
    angles = _for_each_joint("q", q, len(seconds), _LARGEST_ANGLE, "radians")
    if dq is not None:
        dq = _for_each_joint("dq", dq, len(seconds), _LARGEST_VELOCITY, "radians a second")
    firsts = np.flatnonzero(np.diff(seconds, prepend=-1) >= _SAME_TIME)
    if len(firsts) < 2:
        raise PlanningError("all rows have the same time; give each its own, in seconds")
    if (group := -(-len(firsts) // _MOST_KEPT)) > 1:
        firsts = np.r_[0, firsts[1:-1:group], firsts[-1]]
    counts = np.diff(firsts, append=len(seconds))

    def means(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values, firsts).T / counts).T

    seconds = means(seconds)
    rows = Rows(seconds - seconds[0], means(angles), None if dq is None else means(dq))
    _require_seconds(rows)
    return rows


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise PlanningError(f"the rows of {name} differ in length") from None
    if array.dtype == object:  # As from a table with mixed columns.
        array = numbers_in(array) if numbers_in(array).size else array
    if array.dtype.kind not in "fiu" or not array.ndim:
        raise PlanningError(f"{name} must be an array or a list of numbers, not {values!r:.80}")
    if len(array) > MAX_ROWS:
        raise PlanningError(
            f"{name} has {len(array):,} rows, and the limit is {MAX_ROWS:,}; take every tenth"
        )
    if not (is_finite := np.isfinite(array)).all():
        row = np.unravel_index(is_finite.argmin(), array.shape)[0]
        raise PlanningError(f"row {row} of {name} has NaN or infinity; leave that row out")
    return array


def _seconds(times: ArrayLike) -> np.ndarray:
    given = _numbers("times", times)
    if given.size not in given.shape:
        raise PlanningError(f"times must be (n,), not {given.shape}; the order is times, q, dq")
    if (given := given.ravel()).size < 2:
        raise PlanningError("give two rows or more; move_to_joints goes to one posture")
    steps = np.diff(seconds := given.astype(float) - float(given[0]))
    for row in np.flatnonzero(steps < 0)[:1]:
        raise PlanningError(
            f"times must not fall, but row {row + 1} is {-steps[row]:.3g} s before row {row}"
        )
    if given.dtype.kind == "f" and np.spacing(np.abs(given).max()) > max(steps.mean(), 1e-4):
        raise PlanningError(
            f"{given.dtype} cannot tell times near {given[-1]:.3g} apart; keep them as float64"
        )
    return seconds


def _for_each_joint(
    name: str, values: ArrayLike, count: int, largest: float, unit: str
) -> np.ndarray:
    array = _numbers(name, values)
    if array.shape != (count, 7):
        advice = {
            (7, count): "; transpose it",
            (count, 8): f"; leave the gripper's or the time's column out, as in {name}[:, :7]",
            (count, 9): f"; leave the fingers out, as in {name}[:, :7]",
        }.get(array.shape, "")
        raise PlanningError(
            f"{name} must be ({count}, 7), with a row for each time, not {array.shape}{advice}"
        )
    if (peak := max(float(array.max()), -float(array.min()))) > largest:
        raise PlanningError(f"{name} reaches {peak:.4g}; give it in {unit}, not in degrees")
    return array.astype(float, copy=False)


def _require_seconds(rows: Rows) -> None:
    steps, duration = np.diff(rows.times), rows.times[-1]
    if duration > MAX_DURATION:
        raise PlanningError(
            f"it lasts {duration:.6g} s, and the limit is {MAX_DURATION:g} s; give times in "
            "seconds, not in milliseconds or nanoseconds"
        )
    if duration >= _SLOW_DURATION and np.median(steps) >= _SLOW_STEP:
        speeds = np.abs(np.diff(rows.q, axis=0)).max(axis=1) / steps
        if np.percentile(speeds, 90) < _SLOW_SPEED:
            raise PlanningError(
                f"it would creep for {duration:.6g} s, so its times look like milliseconds; give "
                f"seconds, or for so slow a motion, rows less than {_SLOW_STEP:g} s apart"
            )
