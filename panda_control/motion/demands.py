"""What a trajectory demands of the joints and their motors."""

from typing import NamedTuple

import numpy as np
import numpy.ma  # Or np.unique imports it in the first check, which stalls the control loop.

from panda_control.motion.sampling import torques_and_twists
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.robot import Robot

_FRACTIONS = np.linspace(0, 1, 65)
_SEGMENTS_AT_ONCE = 500  # So that the control loop's thread never waits long for its turn.
_TICK = 0.01  # Seconds. A step in torque may take this long to build up.
_TICK_TRAVEL = 0.05  # Radians between torques that are computed, at most.
_TICKS_AT_FULL_ACCELERATION = 40
_ROUNDING = 1e-6


class Demand(NamedTuple):
    """The peak of one quantity, on the joint where it comes nearest to its limit."""

    verb: str
    unit: str
    joint: str
    time: float
    value: float
    limit: float

    @classmethod
    def largest(
        cls,
        verb: str,
        unit: str,
        robot: Robot,
        times: np.ndarray,
        values: np.ndarray,
        limits: np.ndarray,
    ) -> "Demand":
        """Of `values`, (n, 7), at `times`, (n,). `limits` is (7,) or (n, 7)."""
        row, joint = divmod(int(np.argmax(np.abs(values) / limits)), 7)
        limit = np.broadcast_to(limits, values.shape)[row, joint]
        return cls(verb, unit, robot.joints[joint], times[row], abs(values[row, joint]), limit)

    @property
    def share(self) -> float:
        return self.value / self.limit

    def __str__(self) -> str:
        relation = "above" if self.share > 1 else "too near"
        return (
            f"{self.joint} would {self.verb} {self.value:.5g} {self.unit} after "
            f"{self.time:.3f} s, {relation} its limit of {self.limit:.4g}"
        )


class Demands:
    """Of a trajectory with two points or more. `lowest` and `highest` are each segment's.

    The times that it names count from the trajectory's time `origin`.
    """

    def __init__(self, trajectory: Trajectory, robot: Robot, origin: float = 0.0) -> None:
        self.trajectory, self._robot, self._origin = trajectory, robot, origin
        self.lowest, self.highest = np.empty((2, len(trajectory.times) - 1, 3, 7))
        self._named_times = (trajectory.times - origin).clip(0)
        self._speeds: list[Demand] = []
        for first in range(0, len(self.lowest), _SEGMENTS_AT_ONCE):
            some = slice(first, first + _SEGMENTS_AT_ONCE)
            samples = trajectory.in_segments(some, _FRACTIONS)
            self.lowest[some], self.highest[some] = samples.min(axis=2), samples.max(axis=2)
            if robot.approaches:
                times = self._moments(some).ravel()
                q, dq = (samples[:, row].reshape(-1, 7) for row in (0, 1))
                self._speeds.append(speed(robot, times, dq, q))
        self._peaks = np.maximum(-self.lowest, self.highest)

    def require_range(self, start: np.ndarray) -> None:
        """Raise if a joint leaves its range. From a `start` past a limit, it may come back."""
        for positions in self.lowest[:, 0], self.highest[:, 0]:
            require_range(self._robot, self._named_times[1:], positions, start)

    def speed(self) -> Demand:
        anywhere = speed(self._robot, *self._around_peak(1, self._robot.velocity))
        return max([anywhere, *self._speeds], key=lambda demand: demand.share)

    def acceleration(self) -> Demand:
        robot, (times, ddq) = self._robot, self._around_peak(2, self._robot.acceleration)
        return Demand.largest("accelerate at", "rad/s²", robot, times, ddq, robot.acceleration)

    def torque_and_rate(self, arm: Dynamics, start: np.ndarray) -> tuple[Demand, Demand]:
        """The rate counts from the torque of `start`, (3, 7), to that of the final rest."""
        robot, times = self._robot, self._ticks()
        samples = self.trajectory.samples(times)
        samples[times >= self.trajectory.end] = self.trajectory.sample(self.trajectory.end)
        torques, _ = torques_and_twists(arm, np.concatenate([start[None], samples]))
        rates = np.diff(torques, axis=0) / np.diff(times, prepend=-_TICK)[:, None]
        times = (times - self._origin).clip(0)
        return (
            Demand.largest("need", "N·m", robot, times, torques[1:], robot.torque),
            Demand.largest("change its torque at", "N·m/s", robot, times, rates, robot.torque_rate),
        )

    def _moments(self, segments: slice) -> np.ndarray:
        """The times, (segments, fractions), of their samples."""
        starts, ends = self._named_times[:-1][segments, None], self._named_times[1:][segments, None]
        return starts + (ends - starts) * _FRACTIONS

    def _around_peak(self, order: int, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Times and values of that derivative, in the segment that comes nearest to `limits`."""
        index = int((self._peaks[:, order] / limits).max(axis=1).argmax())
        segment = slice(index, index + 1)
        return self._moments(segment)[0], self.trajectory.in_segments(segment, _FRACTIONS)[0, order]

    def _ticks(self) -> np.ndarray:
        """Multiples of `_TICK`: on both sides of each point, and between them as is needed."""
        ends = self.trajectory.times.clip(0) / _TICK
        travel = (self.highest - self.lowest)[:, 0].max(axis=1) / _TICK_TRAVEL
        vigour = (self._peaks[:, 2] / self._robot.acceleration).max(axis=1)
        needed = np.minimum(travel + _TICKS_AT_FULL_ACCELERATION * vigour, np.diff(ends))
        counted = np.r_[0, np.cumsum(np.ceil(needed) + 1)]
        between = np.interp(np.arange(counted[-1]), counted, ends).round()
        after = np.ceil(ends + _ROUNDING)
        return np.unique(np.r_[0, between, after, (after - 2).clip(0), after - 1]) * _TICK


def speed(robot: Robot, times: np.ndarray, dq: np.ndarray, q: np.ndarray | None = None) -> Demand:
    """Against the limit that holds at `q`; without that, against the top speed."""
    limits = robot.velocity if q is None else robot.speed_limit(q, dq)
    return Demand.largest("move at", "rad/s", robot, times, dq, limits)


def require_range(
    robot: Robot, times: np.ndarray, q: np.ndarray, start: np.ndarray, slack: float = _ROUNDING
) -> None:
    lower, upper = robot.joint_range
    outside = (q < np.minimum(lower - slack, start - _ROUNDING)) | (
        q > np.maximum(upper + slack, start + _ROUNDING)
    )
    for row, joint in np.argwhere(outside)[:1]:
        raise CommandError(
            f"{robot.joints[joint]} would reach {q[row, joint]:.6g} rad within "
            f"{times[row]:.3f} s, outside its range of {lower[joint]:g} to {upper[joint]:g}"
        )
