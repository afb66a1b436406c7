"""Gives a path in joint space its timing, within all of a robot's limits."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import jerk_limited, pacing
from panda_control.motion.blending import Curve, Permission, Tolerance, blended
from panda_control.motion.limits import Limits
from panda_control.trajectory import Trajectory
from panda_core.links import Links

_RUN_UP = 0.2  # Half the seconds to reach a given pace.
_SAMPLE_PERIOD, _MOST_SAMPLES = 0.012, 1500
_NEAR_ENOUGH = 1.005  # Of a limit that has a margin.
# It promises 1 cm and 3 mm, and leaves a little of that to the trajectory's polynomials.
_TOLERANCE = Tolerance(metres=0.0098, radians=0.049, widest=0.5, dense=0.29)
_AT_END = np.array([-3.0, 4, -1])
_ORDERS = np.arange(3)[:, None, None]


class Timing:
    """Each method gives a trajectory from rest to rest. `checkpoint` may raise to end it.

    With several `arms`, each row has the seven angles of one after those of another.
    """

    def __init__(self, arms: Sequence[Links], checkpoint: Callable[[], None]) -> None:
        self.limits, self._links, self._checkpoint = Limits(arms), arms[0], checkpoint

    def straight(self, start: np.ndarray, goal: np.ndarray) -> Trajectory:
        """A straight line in joint space."""
        way = goal - start
        most = (self.limits.joints / np.maximum(np.abs(way), 1e-4)).min(axis=1)
        progress = jerk_limited.progress(*most.tolist())
        points = progress.points * way
        points[:, 0] += start
        points[-1, 0] = goal
        moments = _moments(progress)
        samples = progress.samples(moments).transpose(1, 2, 0) * way[:, None]
        samples[0] += start[:, None]
        return Trajectory.slowed(progress.times, points, self._slowing(moments, samples))

    def through(
        self,
        rows: np.ndarray,
        allows: Permission,
        is_given: np.ndarray | None = None,
        tolerance: Tolerance = _TOLERANCE,
    ) -> Trajectory:
        """On lines through different rows, as quickly as the limits allow at each place.

        Corners are rounded where `allows` says so. Those that `is_given` marks are waypoints of
        a single arm, and are passed within `tolerance`.
        """
        if len(rows) < 3:
            return self.straight(rows[0], rows[-1])

        def is_allowed(corner: int, rounded: np.ndarray) -> bool:
            self._checkpoint()
            return self.limits.contain(rounded, rows[0]) and allows(corner, rounded)

        is_given = np.zeros(len(rows), bool) if is_given is None else is_given
        curves = blended(rows, is_given, tolerance, self._links, is_allowed)
        first, *others = map(self._on_curve, curves)
        return first.then(*others) if others else first

    def along(self, rows: np.ndarray, pace: float = math.inf) -> Trajectory:
        """Exactly through evenly spaced rows, at one pace but for the start and the end.

        `pace` is the largest share of the way that it covers in a second.
        """
        knots, limits = np.arange(len(rows)) / (len(rows) - 1), self.limits.joints
        curvature = _derivative(slope := _derivative(rows))
        path = Trajectory(knots, np.array([rows, slope, curvature]).transpose(1, 0, 2))
        velocity, acceleration, jerk = (limits / np.abs(slope).max(axis=0).clip(1e-4)).min(axis=1)
        # A bend takes acceleration too, so each gets a part of the limit.
        bend_speed = np.sqrt(0.5 * limits[1] / np.abs(curvature).max(axis=0).clip(1e-4)).min()
        progress = jerk_limited.progress(
            min(velocity, bend_speed, pace),
            min(0.8 * acceleration, pace / _RUN_UP),
            min(0.8 * jerk, pace / _RUN_UP**2),  # A jolt would pass for a light touch.
        )
        times = _subdivided(progress.times, progress.end / max(len(rows) / 2, 8))
        position, speed, change = progress.samples(times).transpose(1, 0, 2)
        points = path.samples(position[:, 0])
        points[:, 2] = points[:, 1] * change + points[:, 2] * speed**2
        points[:, 1] *= speed
        points[0, 1:] = points[-1, 1:] = 0
        return (trajectory := Trajectory(times, points)).stretched(self.slowing(trajectory))

    def slowing(self, trajectory: Trajectory) -> float:
        """The factor on its times that brings any trajectory within every limit, or 1."""
        moments = _moments(trajectory)
        return self._slowing(moments, trajectory.samples(moments).transpose(1, 2, 0))

    def _on_curve(self, curve: Curve) -> Trajectory:
        if curve.is_straight:
            return self.straight(curve.rows[0], curve.rows[-1])
        times, samples = pacing.quickest(curve, self.limits, self._checkpoint)
        return Trajectory.slowed(
            times, samples.transpose(2, 0, 1).copy(), self._slowing(times, samples)
        )

    def _slowing(self, times: np.ndarray, samples: np.ndarray) -> float:
        """The factor on the times that brings samples, (3, joints, n), within every limit."""
        factor, steps = 1.0, times[1:] - times[:-1]
        for _ in range(20):
            self._checkpoint()
            more = self._excess(steps * factor, samples / factor**_ORDERS)
            if more <= _NEAR_ENOUGH:
                return factor
            factor *= more
        raise PlanningError(
            "no speed keeps this move within the torque limits; lighten the payload"
        )

    def _excess(self, steps: np.ndarray, samples: np.ndarray) -> float:
        limits, (q, dq, ddq), (torque, tcp) = self.limits, samples, self.limits.effort(samples)
        values = np.concatenate([ddq, torque])
        shares = (np.abs(values).max(axis=1) / limits.values).tolist()
        rates = np.abs((values[:, 1:] - values[:, :-1]) / steps).max(axis=1) / limits.rates
        velocity, acceleration = (
            np.sqrt((tcp * tcp).sum(axis=2).max(axis=2)) / limits.tcp
        ).tolist()
        # Slowing by k divides velocity by k, acceleration by k² and jerk by k³.
        return max(
            float(np.abs(dq / limits.speed(q, dq)).max()),
            *velocity,
            *shares[len(q) :],
            max(*shares[: len(q)], *acceleration) ** (1 / 2),
            float(rates.max()) ** (1 / 3),
        )


def _moments(trajectory: Trajectory) -> np.ndarray:
    """The times at which the limits are checked."""
    duration = trajectory.end - trajectory.start
    return _subdivided(trajectory.times, max(_SAMPLE_PERIOD, duration / _MOST_SAMPLES))


def _subdivided(times: np.ndarray, longest: float) -> np.ndarray:
    """`times`, and as many evenly between them as make no step longer than `longest`."""
    counts = np.zeros(len(times))
    counts[1:] = np.ceil((times[1:] - times[:-1]) / longest).cumsum()
    return np.interp(np.arange(counts[-1] + 1), counts, times)


def _derivative(rows: np.ndarray) -> np.ndarray:
    """By the share of the way, to second order. `np.gradient` takes five times as long."""
    slopes = np.empty_like(rows)
    slopes[1:-1] = rows[2:] - rows[:-2]
    slopes[0], slopes[-1] = _AT_END @ rows[:3], -_AT_END @ rows[:-4:-1]
    return slopes * ((len(rows) - 1) / 2)
