"""What a trajectory demands of the joints and their motors."""

from typing import NamedTuple

import numpy as np
import numpy.ma  # Or np.unique imports it in the first check, which stalls the control loop.

from panda_control.trajectory import Trajectory
from panda_core import robot
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError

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
    joint: int
    time: float
    value: float
    limit: float

    @classmethod
    def largest(
        cls, verb: str, unit: str, times: np.ndarray, values: np.ndarray, limits: np.ndarray
    ) -> "Demand":
        """Of `values`, (n, 7), at `times`, (n,)."""
        row, joint = divmod(int(np.argmax(np.abs(values) / limits)), 7)
        return cls(verb, unit, joint, times[row], abs(values[row, joint]), limits[joint])

    @property
    def share(self) -> float:
        return self.value / self.limit

    def __str__(self) -> str:
        relation = "above" if self.share > 1 else "too near"
        return (
            f"{robot.ARM_JOINTS[self.joint]} would {self.verb} {self.value:.5g} {self.unit} after "
            f"{self.time:.3f} s, {relation} its limit of {self.limit:g}"
        )


class Demands:
    """Of a trajectory with two points or more. `lowest` and `highest` are each segment's."""

    def __init__(self, trajectory: Trajectory) -> None:
        self.trajectory = trajectory
        self.lowest, self.highest = np.empty((2, len(trajectory.times) - 1, 3, 7))
        for first in range(0, len(self.lowest), _SEGMENTS_AT_ONCE):
            some = slice(first, first + _SEGMENTS_AT_ONCE)
            samples = trajectory.in_segments(some, _FRACTIONS)
            self.lowest[some], self.highest[some] = samples.min(axis=2), samples.max(axis=2)
        self._peaks = np.maximum(-self.lowest, self.highest)

    def require_range(self, joint_range: np.ndarray, start: np.ndarray) -> None:
        """Raise if a joint leaves its range. From a `start` past a limit, it may come back."""
        for positions in self.lowest[:, 0], self.highest[:, 0]:
            require_range(self.trajectory.times[1:], positions, joint_range, start)

    def speed(self) -> Demand:
        return speed(self.trajectory.times, self._peaks[:, 1])

    def acceleration(self) -> Demand:
        times, limits = self.trajectory.times, robot.ACCELERATION_LIMIT
        return Demand.largest("accelerate at", "rad/s²", times, self._peaks[:, 2], limits)

    def torque_and_rate(self, arm: Dynamics, start: np.ndarray) -> tuple[Demand, Demand]:
        """The rate counts from the torque of `start`, (3, 7), to that of the final rest."""
        times = self._ticks()
        samples = self.trajectory.samples(times)
        samples[times >= self.trajectory.end] = self.trajectory.sample(self.trajectory.end)
        torques = np.array([arm.update(q, dq).inverse(ddq) for q, dq, ddq in (start, *samples)])
        rates = np.diff(torques, axis=0) / np.diff(times, prepend=-_TICK)[:, None]
        return (
            Demand.largest("need", "N·m", times, torques[1:], robot.TORQUE_LIMIT),
            Demand.largest("change its torque at", "N·m/s", times, rates, robot.TORQUE_RATE_LIMIT),
        )

    def _ticks(self) -> np.ndarray:
        """Multiples of `_TICK`: on both sides of each point, and between them as is needed."""
        ends = self.trajectory.times.clip(0) / _TICK
        travel = (self.highest - self.lowest)[:, 0].max(axis=1) / _TICK_TRAVEL
        vigour = (self._peaks[:, 2] / robot.ACCELERATION_LIMIT).max(axis=1)
        needed = np.minimum(travel + _TICKS_AT_FULL_ACCELERATION * vigour, np.diff(ends))
        counted = np.r_[0, np.cumsum(np.ceil(needed) + 1)]
        between = np.interp(np.arange(counted[-1]), counted, ends).round()
        after = np.ceil(ends + _ROUNDING)
        return np.unique(np.r_[0, between, after, (after - 2).clip(0), after - 1]) * _TICK


def speed(times: np.ndarray, velocities: np.ndarray) -> Demand:
    return Demand.largest("move at", "rad/s", times, velocities, robot.VELOCITY_LIMIT)


def require_range(
    times: np.ndarray, q: np.ndarray, joint_range: np.ndarray, start: np.ndarray
) -> None:
    lower, upper = joint_range
    outside = (q < np.minimum(lower, start) - _ROUNDING) | (
        q > np.maximum(upper, start) + _ROUNDING
    )
    for row, joint in np.argwhere(outside)[:1]:
        raise CommandError(
            f"{robot.ARM_JOINTS[joint]} would reach {q[row, joint]:.6g} rad within "
            f"{times[row]:.3f} s, outside its range of {lower[joint]:g} to {upper[joint]:g}"
        )
