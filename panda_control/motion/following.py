"""Turns a user's rows into a trajectory that keeps their timing, from rest to rest."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from panda_control.commands import SPEED_SHARE
from panda_control.errors import PlanningError
from panda_control.motion import checks, demands, slowing
from panda_control.motion.demands import Demands
from panda_control.motion.jerk_limited import JERK_SHARE
from panda_control.motion.rows import Rows
from panda_control.motion.slowing import Excess
from panda_control.motion.smoothing import STRAY, Smoother
from panda_control.trajectory import Trajectory, at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.robot import Robot

SAME_START = 0.03  # Radians. Friction leaves a soft arm this far from the goal of its last move.
_JOINING = 0.5  # Seconds in which the way from the arm to the first row is made up.
_SMALL_SPEED = 0.15  # Rad/s. An end that is slower is smoothed to rest.
_FEW_ROWS = 8  # An end rests if its two rows are more than one in so many of the time apart.
_CAP = 0.993  # Of what the checks allow.
_MOTOR_SHARE = 0.99 * checks.MOTOR_SHARE  # The arm checks from a start of its own.
_RUN_UPS = 0.05 * 1.15 ** np.arange(30)  # Seconds, up to 2.9.
_RUN_UP_SHARE = 0.6  # Of the limits on acceleration and jerk.


class Attempt(NamedTuple):
    """`trajectory` reaches the first row after `run_up` seconds. `excess` is what it breaks."""

    trajectory: Trajectory
    run_up: float
    excess: Excess | None = None


class Follower:
    """For an arm that rests at `start`, (7,). `checkpoint` may raise to end the work."""

    def __init__(self, arm: Dynamics, start: np.ndarray, checkpoint: Callable[[], None]) -> None:
        self._arm, self._robot, self._start, self._checkpoint = arm, arm.robot, start, checkpoint

    def attempt(self, rows: Rows) -> Attempt:
        """The least smoothed that keeps the limits; failing that, the one that comes nearest."""
        waypoints = {end for end in (0, -1) if _is_waypoint(rows, end)}
        smoother = Smoother(rows, waypoints)
        self._require_reachable(rows, smoother.closest)
        speeds = np.abs(smoother.closest.points[:, 1]).max(axis=1)
        rests, failures = {end for end in (0, -1) if speeds[end] < _SMALL_SPEED}, []
        joining = min(_JOINING, rows.times[-1] / 4)
        while True:
            attempts = self._until_one_keeps_limits(self._candidates(rows, smoother, rests))
            if attempts and not attempts[-1].excess:
                return attempts[-1]
            failures += attempts
            # An end that cannot be brought to rest in its own time gets a run-up or a run-out.
            excess = attempts and min(attempts, key=_factor).excess
            blamed = {
                end
                for end in rests - waypoints
                if not excess or abs(excess.time - rows.times[end]) < joining
            }
            if not blamed:
                break
            rests.remove(min(blamed))
        if not failures:
            raise PlanningError("no smooth curve comes near enough to all rows; mend their jumps")
        if (best := min(failures, key=_factor)).excess and best.excess.factor == math.inf:
            raise PlanningError(
                f"between or beyond the rows, {best.excess.cause}; add rows there, and start and "
                "end at rest"
            )
        return best

    def advice(self, rows: Rows, excess: Excess) -> str:
        """The cause, and a factor on the times with which `attempt` succeeds."""

        def is_enough(factor: float) -> bool:
            try:
                return not self.attempt(rows.stretched(factor)).excess
            except PlanningError:
                return False

        return slowing.advice(excess, is_enough)

    def _until_one_keeps_limits(self, candidates: Iterator[Attempt]) -> list[Attempt]:
        attempts, start = [], at_rest(self._start)
        for trajectory, run_up, _ in candidates:
            self._checkpoint()
            demanded = Demands(trajectory, self._robot, origin=run_up)
            try:
                demanded.require_range(self._start)
                excess = checks.excess(demanded, start, self._arm, SPEED_SHARE, _MOTOR_SHARE)
            except CommandError as error:
                excess = Excess(str(error), math.inf)
            attempts.append(Attempt(trajectory, run_up, excess))
            if not excess:
                break
        return attempts

    def _candidates(self, rows: Rows, smoother: Smoother, rests: set[int]) -> Iterator[Attempt]:
        robot, start = self._robot, self._start
        first, last = smoother.closest.points[[0, -1], 0]
        ends = {0: start, -1: last.clip(*robot.joint_range)}
        s = (rows.times / min(_JOINING, rows.times[-1])).clip(max=1)[:, None]
        shift = (0 in rests) * (start - first) * (1 - s**3 * (10 - 15 * s + 6 * s**2))
        caps = _CAP * np.array([SPEED_SHARE * robot.velocity, robot.acceleration])
        for curve in smoother.curves(shift, {end: ends[end] for end in rests}, caps):
            trajectory, run_up = curve, 0.0
            if 0 not in rests:
                lead = _swing(at_rest(start), curve.points[0], robot)
                trajectory, run_up = lead.then(trajectory), lead.end
            if -1 not in rests:
                trajectory = trajectory.then(_swing(curve.points[-1], at_rest(ends[-1]), robot))
            yield Attempt(trajectory, run_up)

    def _require_reachable(self, rows: Rows, closest: Trajectory) -> None:
        robot, q = self._robot, closest.positions(rows.times)
        try:
            demands.require_range(robot, rows.times, q, self._start, STRAY)
        except CommandError as error:
            raise PlanningError(str(error)) from None
        if (gap := np.abs(q[0] - self._start)).max() > SAME_START:
            raise PlanningError(
                f"{robot.joints[gap.argmax()]} is {gap.max():.3f} rad from the first row; "
                "call move_to_joints(q[0]) first"
            )


def _factor(attempt: Attempt) -> float:
    return attempt.excess.factor if attempt.excess else 1.0


def _is_waypoint(rows: Rows, end: int) -> bool:
    """Whether the rows are too few to tell a speed at that end, and `dq` gives none."""
    is_far = np.diff(rows.times)[end] * _FEW_ROWS > rows.times[-1]
    return is_far and (rows.dq is None or np.abs(rows.dq[end]).max() < _SMALL_SPEED)


def _swing(first: np.ndarray, last: np.ndarray, robot: Robot) -> Trajectory:
    """A short, gentle way between two samples, (3, 7), of which one rests."""
    points, fractions = np.array([first, last]), np.linspace(0, 1, 33)
    hardest = np.maximum(_RUN_UP_SHARE * robot.acceleration, np.abs(points[:, 2]).max(axis=0))

    def effort(seconds: float) -> float:
        dq, ddq = Trajectory(np.array([0, seconds]), points).in_segments(slice(1), fractions)[0, 1:]
        jerk = np.diff(ddq, axis=0) / (seconds * fractions[1])
        return max(
            np.max(np.abs(dq) / (SPEED_SHARE * robot.velocity)),
            np.max(np.abs(ddq[1:-1]) / hardest),
            np.max(np.abs(jerk) / (_RUN_UP_SHARE * JERK_SHARE * robot.jerk)),
            1,
        )

    return Trajectory(np.array([0, min(_RUN_UPS, key=effort)]), points)
