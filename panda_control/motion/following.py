"""Turns a user's rows into a trajectory that keeps their timing, from rest to rest."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from panda_control.commands import SPEED_SHARE
from panda_control.errors import PlanningError
from panda_control.motion import checks, demands, jerk_limited, slowing, sweep
from panda_control.motion.demands import Demands
from panda_control.motion.rows import Rows
from panda_control.motion.sampling import rows_of
from panda_control.motion.slowing import Excess
from panda_control.motion.smoothing import STRAY, Smoother
from panda_control.motion.surroundings import Surroundings
from panda_control.trajectory import Trajectory, at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError

# Radians from the arm to the first row. Friction stops a real arm short of the goal of its moves.
_SAME_START, _SAME_REAL_START = 0.02, 0.05
_JOINING = 0.5  # Seconds in which that way is made up.
_SMALL_SPEED = 0.15  # Rad/s. An end that is slower is smoothed to rest, if the limits allow.
_FEW_ROWS = 8  # An end rests if its two rows are more than one in so many of the time apart.
_CAP = 0.993  # Of what the checks allow.
_MOTOR_SHARE = 0.99 * checks.MOTOR_SHARE  # The arm checks from a start of its own.
_FIRST, _LAST = _ENDS = 0, -1


class _Attempt(NamedTuple):
    """`curve` goes through the rows. `swings` has the run-up and the run-out, by their end."""

    curve: Trajectory
    swings: dict[int, Trajectory]
    excess: Excess | None = None

    @property
    def run_up(self) -> float:
        return self.swings[_FIRST].end if _FIRST in self.swings else 0.0

    @property
    def factor(self) -> float:
        return self.excess.factor if self.excess else 1.0

    def whole(self) -> Trajectory:
        whole = self.swings[_FIRST].then(self.curve) if _FIRST in self.swings else self.curve
        return whole.then(self.swings[_LAST]) if _LAST in self.swings else whole


class Follower:
    """For an arm that rests at `start`, (7,), in `around`. The others are as for `Planner`."""

    def __init__(
        self,
        arm: Dynamics,
        around: Surroundings,
        start: np.ndarray,
        has_bridge: bool,
        checkpoint: Callable[[], None],
    ) -> None:
        self._arm, self._robot, self._around, self._start = arm, arm.robot, around, start
        self._has_bridge, self._checkpoint = has_bridge, checkpoint

    def trajectory(self, rows: Rows) -> Trajectory:
        """A PlanningError says where the rows cannot be followed, and what slowing would do."""
        attempt = self._best_attempt(rows)
        path = rows_of(attempt.curve)
        if found := sweep.first_obstacle(self._around, path, room=0):
            time = found.row / (len(path) - 1) * attempt.curve.end
            raise PlanningError(
                f"after {time:.2f} s, {found.words}; change the rows, or name the body in `touch`"
            )
        if not attempt.excess:
            return attempt.whole()
        slower: dict[float, _Attempt] = {}

        def is_enough(factor: float) -> bool:
            with suppress(PlanningError):
                slower[factor] = self._best_attempt(rows.stretched(factor))
            return factor in slower and not slower[factor].excess

        factor = slowing.least_factor(attempt.excess, is_enough)
        # The bridge has lower limits. It gets the curve that would pass ours, at the speed that
        # was asked for, so that the factor in its refusal is enough for both.
        if self._has_bridge and factor in slower:
            too_fast = slower[factor].whole().stretched(1 / factor)
            if self._is_sure_to_be_refused(too_fast):
                return too_fast
        raise PlanningError(slowing.advice(attempt.excess, factor))

    def _best_attempt(self, rows: Rows) -> _Attempt:
        """The least smoothed that keeps the limits; failing that, the one that comes nearest."""
        waypoints = {end for end in _ENDS if _is_waypoint(rows, end)}
        smoother = Smoother(rows, waypoints, self._robot.joints, self._checkpoint)
        self._require_reachable(rows, smoother.closest)
        speeds = np.abs(smoother.closest.points[:, 1]).max(axis=1)
        rests, failures = {end for end in _ENDS if speeds[end] < _SMALL_SPEED}, []
        near = min(_JOINING, rows.times[-1] / 4)
        while True:
            best = None
            for attempt in map(self._judged, self._attempts(rows, smoother, rests)):
                if not attempt.excess:
                    return attempt
                best = best if best and best.factor <= attempt.factor else attempt
            failures += [best] if best else []
            # An end that cannot come to rest in its own time gets a run-up or a run-out.
            excess = best.excess if best else None
            blamed = [
                end
                for end in rests - waypoints
                if not excess or abs(excess.time - rows.times[end]) < near
            ]
            if not blamed:
                break
            rests.remove(min(blamed))
        if not failures:
            raise PlanningError("no smooth curve comes near enough to all rows; mend their jumps")
        least = min(attempt.factor for attempt in failures)
        # A swing is needless if the rows are about as much too fast with it.
        return next(attempt for attempt in failures if attempt.factor <= 1.05 * least)

    def _attempts(self, rows: Rows, smoother: Smoother, rests: set[int]) -> Iterator[_Attempt]:
        robot, start = self._robot, self._start
        first, last = smoother.closest.points[[_FIRST, _LAST], 0]
        ends = {_FIRST: start, _LAST: last.clip(*robot.joint_range)}
        s = (rows.times / min(_JOINING, rows.times[-1])).clip(max=1)[:, None]
        shift = (_FIRST in rests) * (start - first) * (1 - s**3 * (10 - 15 * s + 6 * s**2))
        caps = _CAP * np.array([SPEED_SHARE * robot.velocity, robot.acceleration])
        for curve in smoother.curves(shift, {end: ends[end] for end in rests}, caps):
            ways = {
                _FIRST: (at_rest(start), curve.points[0]),
                _LAST: (curve.points[-1], at_rest(ends[_LAST])),
            }
            swings = {
                end: swing
                for end in ways.keys() - rests
                if (swing := jerk_limited.swing(*ways[end], robot))
            }
            if len(swings) + len(rests) == len(_ENDS):
                yield _Attempt(curve, swings)

    def _judged(self, attempt: _Attempt) -> _Attempt:
        demanded = Demands(attempt.whole(), self._robot, origin=attempt.run_up)
        excess = checks.excess(demanded, at_rest(self._start), self._arm, SPEED_SHARE, _MOTOR_SHARE)
        if not excess and (cause := self._outside(demanded) or self._in_a_swings_way(attempt)):
            excess = Excess(cause, math.inf)
        return attempt._replace(excess=excess)

    def _outside(self, demanded: Demands) -> str:
        try:
            demanded.require_range(self._start)
        except CommandError as error:
            return f"between or beyond the rows, {error}"
        return ""

    def _in_a_swings_way(self, attempt: _Attempt) -> str:
        for end, swing in attempt.swings.items():
            if words := sweep.obstacle_on(self._around, rows_of(swing), room=0):
                when = "run-up to the first" if end == _FIRST else "run-out past the last"
                return f"in the {when} row, {words}"
        return ""

    def _is_sure_to_be_refused(self, trajectory: Trajectory) -> bool:
        """By every arm's own checks, whatever it knows of the payload."""
        demanded = Demands(trajectory, self._robot)
        return demanded.speed().share > SPEED_SHARE or demanded.acceleration().share > 1.001

    def _require_reachable(self, rows: Rows, closest: Trajectory) -> None:
        robot, q = self._robot, closest.positions(rows.times)
        try:
            demands.require_range(robot, rows.times, q, self._start, STRAY)
        except CommandError as error:
            raise PlanningError(str(error)) from None
        gap = np.abs(q[0] - self._start)
        if gap.max() > same_start(self._has_bridge):
            raise PlanningError(
                f"{robot.joints[gap.argmax()]} is {gap.max():.3f} rad from the first row; "
                "call move_to_joints(q[0]) first"
            )


def same_start(has_bridge: bool) -> float:
    """The radians by which an arm may miss the place where a trajectory starts."""
    return _SAME_REAL_START if has_bridge else _SAME_START


def _is_waypoint(rows: Rows, end: int) -> bool:
    """Whether the rows are too few to tell a speed at that end, and `dq` gives none."""
    is_far = np.diff(rows.times)[end] * _FEW_ROWS > rows.times[-1]
    return is_far and (rows.dq is None or np.abs(rows.dq[end]).max() < _SMALL_SPEED)
