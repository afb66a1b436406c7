"""Stops whatever trajectory the driver has, whoever sent it."""

import numpy as np

from panda_bridge.driver.interface import REJECTED, Driver
from panda_control.commands import Tolerances
from panda_control.motion import jerk_limited
from panda_control.outcomes import Ticket
from panda_control.safety.torque_stop import TorqueStop
from panda_control.trajectory import Trajectory

# Seconds of rest, in which the arm stops swaying, and so that the trajectory is never already over.
_AFTER_BRAKING = 0.5


class Brake:
    """The driver's cancel would stop the arm dead, so a smooth stop takes the goal's place."""

    def __init__(self, driver: Driver, states: TorqueStop) -> None:
        self._driver, self._states = driver, states
        self._braking: Ticket | None = None
        self._at_rest_by = 0.0

    @property
    def applied(self) -> bool:
        """Whether the arm is still on its way to rest."""
        running = self._braking is not None and self._braking.outcome is None
        return running and self._states.stamp < self._at_rest_by

    def apply(self, now: float, goal_on_its_way: bool = False) -> None:
        """A cancel could overtake a goal that was only just sent, which another goal cannot."""
        if self.applied and not goal_on_its_way:
            return  # Starting afresh with each of many stops would never end.
        current = self._states.current()
        if self._states.liveness.problem(now) or not (goal_on_its_way or current[1].any()):
            self._driver.cancel_trajectories()
            return
        self.follow(jerk_limited.stop(current, self._states.robot))

    def follow(self, stop: Trajectory) -> None:
        """`stop` starts from the present state, and ends at rest."""
        stamp, times = self._states.stamp, np.r_[stop.times, stop.end + _AFTER_BRAKING]
        points = np.concatenate([stop.points, stop.points[-1:]])
        goal = self._driver.pack(Trajectory(times, points), Tolerances(), stamp)
        self._braking = self._driver.follow(goal)
        self._at_rest_by = stamp + times[-1]

    def poll(self) -> None:
        if self._braking and self._braking.outcome is REJECTED:
            self._braking = None
            self._driver.cancel_trajectories()
