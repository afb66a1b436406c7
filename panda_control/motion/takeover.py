"""Joins a new move to a running one, with no step in velocity or acceleration.

The new move is planned as any other, from rest at the place where the arm could stop. Ruckig then
finds a join from the running move's state to a state of the new move, so that the stop is left out.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from panda_control.errors import PlanningError
from panda_control.motion import jerk_limited
from panda_control.motion.sampling import rows_of
from panda_control.trajectory import QUINTIC, Trajectory, at_rest
from panda_core.robot import Robot

_MARGIN = 0.97  # Of the limits.
_TOLERATED = 1.008  # The slowing that a join may need. The running move may be at a limit.
_SOFTENINGS = 3
_ON_COURSE = 0.01  # Radians of any joint.
_STILL = np.array([[1e-6], [1e-5]])  # Rad/s and rad/s².
_SHORTEST = 1e-4  # Seconds between two points.
_SHORTEST_STOP, _STOP_PERIOD = 0.02, 0.02  # Seconds.
_FRACTIONS = np.linspace(0, 1, 65)
_DURATIONS, _FINER = 0.01 * 1.16 ** np.arange(46), np.linspace(1 / 1.16, 1, 8)
_ORDERS, _END_ORDERS = np.arange(1, 4)[:, None], np.tile(np.arange(3), 2)[:, None]
# The velocity, acceleration and jerk along a quintic of one second, for each value at its ends.
_SHAPES = np.concatenate(
    [polyval(np.linspace(0, 1, 25), polyder(QUINTIC, order)).T for order in (1, 2, 3)]
)

_Connect = Callable[[np.ndarray, np.ndarray, np.ndarray], Trajectory | None]
Plan = Callable[[np.ndarray], Trajectory]  # The new move at its speed, from rest at seven angles.


class Rules(NamedTuple):
    """By which factor a trajectory is too fast for the arm, and what else is against it."""

    robot: Robot
    slowing: Callable[[Trajectory], float]
    objection: Callable[[Trajectory], str | None]


def _smooth_join(first: np.ndarray, last: np.ndarray, limits: np.ndarray) -> Trajectory | None:
    """The shortest quintic from one sample to another within `limits`, (3, 7), if there is one.

    All joints share its shape, so a hand that is level at both ends stays about level. Under
    Ruckig, each joint goes its own way.
    """
    allowed = limits.copy()
    allowed[:2] = np.maximum(limits[:2], 1.001 * np.abs(first[1:]))
    ends, seconds = np.concatenate([first, last]), _DURATIONS * np.max(limits[0] / limits[1]) * 3
    for _ in range(2):
        scaled = ends * seconds[:, None, None] ** _END_ORDERS
        peaks = np.abs(_SHAPES @ scaled).reshape(len(seconds), 3, -1, 7).max(axis=2)
        fits = np.all(peaks <= allowed * seconds[:, None, None] ** _ORDERS, axis=(1, 2))
        if not fits.any():
            return None
        best = seconds[fits.argmax()]
        seconds = best * _FINER
    return Trajectory(np.array([0, best]), np.array([first, last]))


class Takeover:
    """Each method gives `running` up to its time `fork` or later, and from there the new move.

    `speed` is the new move's share of the fastest, and `last_speed` that of the running one. An
    arm that is too fast for the new speed brakes as the last allows, and `self.speed` is then that.
    """

    def __init__(
        self, running: Trajectory, fork: float, speed: float, last_speed: float, rules: Rules
    ) -> None:
        if fork > running.end:
            times = np.r_[running.times, max(fork, running.end + _SHORTEST)]
            running = Trajectory(times, np.r_[running.points, running.points[-1:]])
        self._running, self._rules, self._cruise = running, rules, speed
        self._fork = _snapped(running, fork)
        is_too_fast = np.any(
            np.abs(running.sample(self._fork)[1:]) > self._limits(speed)[:2] * 1.05
        )
        self.speed = max(speed, last_speed) if is_too_fast else speed

    def to_goal(self, plan: Plan) -> Trajectory:
        """For a move of which only the end counts. It heads straight there if it can."""
        return self._after_a_stop(plan, lambda move, stop: self._entries(move))

    def onto_path(
        self,
        plan: Plan,
        deadline: Callable[[Trajectory], float] = lambda move: math.inf,
        may_start_here: bool = True,
    ) -> Trajectory:
        """For a move whose way counts. The join ends by the time that `deadline` gives for it.

        If the arm is heading along the path from where it is, it follows all of that. Otherwise
        the path starts where the arm could stop, and the corner there is rounded.
        """
        with suppress(PlanningError):
            move = plan(self._state[0]) if may_start_here else None
            if move and (joined := self._along(move, self._entries(move))):
                return joined
        return self._after_a_stop(
            plan, lambda move, stop: _early(min(_ramp_time(move), 2 * stop.end, deadline(move)))
        )

    def onto_move(self, move: Trajectory, tolerance: float) -> Trajectory:
        """For a move that starts at a place of its own, within `tolerance` of the running move."""
        running = self._running
        times = np.linspace(0, running.end, int(running.end / 0.002) + 2)
        gaps = np.abs(running.positions(times) - move.points[0, 0]).max(axis=1)
        if gaps.min() > tolerance:
            raise PlanningError(
                f"the move starts {gaps.min():.3f} rad from the way that the arm has before it; "
                "start it where the running move ends"
            )
        overlap = min(_ramp_time(move), self._stopping_time(np.abs(running.points).max(axis=0)))
        earliest, nearest = self._fork, times[gaps.argmin()]
        if nearest <= earliest and (joined := self._along(move, _early(overlap))):
            return joined
        for each in *_early(overlap), 0.0:
            self._fork = _snapped(running, max(earliest, nearest - each))
            if joined := self._joined(move, [each]):
                return joined
        raise PlanningError("no smooth and clear way leads from the running move into this one")

    @property
    def _state(self) -> np.ndarray:
        return self._running.sample(self._fork)

    def _entries(self, move: Trajectory) -> list[float]:
        """An arm that must slow down may not keep its speed all the way to the end."""
        ramp = _ramp_time(move)
        later = [1.5 * ramp, 2.3 * ramp, move.end] if self.speed == self._cruise else []
        return _early(ramp) + later

    def _after_a_stop(
        self, plan: Plan, entries: Callable[[Trajectory, Trajectory], Iterable[float]]
    ) -> Trajectory:
        """Where no join is allowed, the arm makes the stop, on the running move's own path."""
        if np.all(np.abs(self._state[1:]) < _STILL):
            return self._from_fork(plan(self._state[0]))
        seconds, rules = self._stopping_time(self._state), self._rules
        stop = self._stop(seconds)
        move = plan(stop.points[-1, 0])
        if joined := self._joined(move, entries(move, stop)):
            return joined
        gentler, left = stop, self._running.end - self._fork
        while seconds < 2 * left and rules.slowing(gentler) > _TOLERATED:
            gentler = self._stop(seconds := 1.5 * seconds)
        if objection := rules.objection(gentler):
            raise PlanningError(f"while the arm brakes, {objection}")
        return self._from_fork(
            gentler.then(move if gentler is stop else plan(gentler.points[-1, 0]))
        )

    def _along(self, move: Trajectory, entries: Iterable[float]) -> Trajectory | None:
        """By a join that covers the same way as the part of `move` that it leaves out."""

        def keeps_to_it(join: Trajectory, entry: float) -> bool:
            ours, theirs = join.positions(join.end * _FRACTIONS), move.positions(entry * _FRACTIONS)
            return max(_farthest(ours, theirs), _farthest(theirs, ours)) < _ON_COURSE

        return self._joined(move, entries, keeps_to_it, [_smooth_join])

    def _joined(
        self,
        move: Trajectory,
        entries: Iterable[float],
        suits: Callable[[Trajectory, float], bool] = lambda join, entry: True,
        kinds: Iterable[_Connect] = (_smooth_join, jerk_limited.between),
    ) -> Trajectory | None:
        """By the best allowed join, of those that enter `move` at one of these times."""
        times, rules = sorted({_snapped(move, each) for each in entries}), self._rules
        for connect in kinds:
            found = [(self._join(connect, move.sample(entry), 1), entry) for entry in times]
            suitable = [(join, entry) for join, entry in found if join and suits(join, entry)]
            for first, entry in sorted(suitable, key=lambda each: each[0].end - each[1]):
                join = self._within_limits(connect, first)
                if join and (join is first or suits(join, entry)) and not rules.objection(join):
                    whole = join.then(move.between(entry, move.end)) if entry < move.end else join
                    return self._from_fork(whole)
        return None

    def _within_limits(self, connect: _Connect, join: Trajectory) -> Trajectory | None:
        """The join, or a gentler one that keeps the limits of the torques and the TCP too."""
        share = 1.0
        for _ in range(_SOFTENINGS):
            if (factor := self._rules.slowing(join)) <= _TOLERATED:
                return join
            if not (
                gentler := self._join(connect, join.points[-1], share := share / factor / 1.05)
            ):
                break
            join = gentler
        return None

    def _join(self, connect: _Connect, entry: np.ndarray, share: float) -> Trajectory | None:
        limits = self._limits(share * self.speed)
        limits[0] *= self._cruise / self.speed
        limits[:2] = np.maximum(limits[:2], 1.001 * np.abs(entry[1:]))
        return connect(self._state, entry, limits)

    def _stopping_time(self, state: np.ndarray) -> float:
        """That in which `_stop` asks about as much of the joints as a move at this speed does."""
        (_, dq, ddq), (_, acceleration, jerk) = np.abs(state), self._limits(self.speed)
        needs = 1.5 * dq / acceleration, np.sqrt(6 * dq / jerk), 3 * ddq / jerk
        return max(float(np.max(needs)), _SHORTEST_STOP)

    def _stop(self, seconds: float) -> Trajectory:
        """The running move from the fork on, with a clock that comes to a halt in `seconds`."""
        running, fork = self._running, self._fork
        if fork + seconds / 2 >= running.end:
            return running.between(fork, running.end)
        u = np.linspace(0, 1, min(math.ceil(seconds / _STOP_PERIOD), 100) + 2)
        clock = fork + seconds * (u - u**3 + u**4 / 2)
        rate, change = (1 - 3 * u**2 + 2 * u**3)[:, None], (6 * (u**2 - u) / seconds)[:, None]
        q, dq, ddq = running.samples(clock).swapaxes(0, 1)
        points = np.stack([q, dq * rate, ddq * rate**2 + dq * change], axis=1)
        points[-1] = at_rest(q[-1])
        return Trajectory(seconds * u, points)

    def _from_fork(self, new: Trajectory) -> Trajectory:
        return self._running.between(0, self._fork).then(new) if self._fork else new

    def _limits(self, speed: float) -> np.ndarray:
        """Velocity, acceleration and jerk, (3, 7)."""
        robot = self._rules.robot
        most = np.array([robot.velocity, robot.acceleration, jerk_limited.JERK_SHARE * robot.jerk])
        return _MARGIN * most * speed ** np.arange(1, 4)[:, None]


def remainder(trajectory: Trajectory, time: float) -> tuple[Trajectory, float]:
    """What is left of a trajectory from about `time` on, and the time at which that starts."""
    start = _snapped(trajectory, time)
    if start < trajectory.end:
        return trajectory.between(start, trajectory.end), start
    return Trajectory(np.array([0, _SHORTEST]), trajectory.points[[-1, -1]]), max(time, start)


def arrival(move: Trajectory, is_there: Callable[[np.ndarray], np.ndarray]) -> float:
    """When a move first comes to a place. `is_there` judges rows of angles."""
    rows = rows_of(move)
    there = np.flatnonzero(is_there(rows))
    return move.end * there[0] / (len(rows) - 1) if len(there) else 0.0


def _snapped(trajectory: Trajectory, time: float) -> float:
    """Within the trajectory's times, and not so near a point that a cut would leave a sliver."""
    time = min(max(time, trajectory.start), trajectory.end)
    nearest = trajectory.times[np.abs(trajectory.times - time).argmin()]
    return float(nearest if abs(nearest - time) < _SHORTEST else time)


def _ramp_time(move: Trajectory) -> float:
    """When it first stops gaining speed."""
    times = np.linspace(0, move.end, min(int(move.end / 0.01), 2000) + 20)
    speeds = np.linalg.norm(move.samples(times)[:, 1], axis=1)
    is_steady = np.diff(speeds) < 0.05 * np.maximum.accumulate(np.diff(speeds))
    return float(times[is_steady.argmax()])


def _early(latest: float) -> list[float]:
    return [latest, 0.7 * latest, 0.45 * latest, 0.2 * latest]


def _farthest(rows: np.ndarray, path: np.ndarray) -> float:
    """How far any of `rows` is from the lines through `path`, in the joint where that is most."""
    steps, offsets = np.diff(path, axis=0), rows[:, None] - path[:-1]
    along = ((offsets * steps).sum(axis=2) / ((steps**2).sum(axis=1) + 1e-18)).clip(0, 1)
    return float(np.abs(offsets - along[..., None] * steps).max(axis=2).min(axis=1).max())
