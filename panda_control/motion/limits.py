"""The shares of their limits that planned moves of one arm, or of several together, may use."""

from collections.abc import Sequence

import numpy as np

from panda_control.motion.jerk_limited import JERK_SHARE
from panda_core.links import Links

_MARGIN = 0.98  # Of kinematic limits, so that tracking error does not cross them.
_TORQUE_MARGIN = 0.85  # Of torque and its rate, which leaves the rest to feedback.
_ROUNDING = 1e-9


class Limits:
    """The arms' joints follow one another.

    `joints`, (3, joints), has velocity, acceleration and jerk. `values` has the joints'
    accelerations and then their torques, and `rates` has the rates of those. `tcp`, (2, 2 * arms),
    has each arm's linear and angular velocity, and then acceleration.
    """

    def __init__(self, arms: Sequence[Links]) -> None:
        self._arms, robots = arms, [arm.robot for arm in arms]
        joints = [[each.velocity, each.acceleration, JERK_SHARE * each.jerk] for each in robots]
        motors = _TORQUE_MARGIN * np.hstack([[each.torque, each.torque_rate] for each in robots])
        self.joints = _MARGIN * np.hstack(joints)
        self.values, self.rates = np.hstack([self.joints[1:], motors])
        self.tcp = _MARGIN * np.hstack([[r.tcp_velocity, r.tcp_acceleration] for r in robots])
        self.damping = np.hstack([arm.damping for arm in arms])
        self._range = np.hstack([each.joint_range for each in robots])
        self._has_approaches = any(each.approaches for each in robots)

    def range(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest angles. From a `start` past one, a move may come back."""
        return np.minimum(self._range[0], start), np.maximum(self._range[1], start)

    def contain(self, rows: np.ndarray, start: np.ndarray) -> bool:
        """Whether all of `rows`, (n, joints), are within that range."""
        lower, upper = self.range(start)
        return bool(np.maximum(lower - rows, rows - upper).max() <= _ROUNDING)

    def speed(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """How fast each joint may be, for angles and velocities of (joints, n)."""
        if not self._has_approaches:
            return self.joints[0, :, None]
        each_arms = zip(
            self._arms, *(x.reshape(len(self._arms), 7, -1) for x in (q, dq)), strict=True
        )
        return _MARGIN * np.vstack([arm.robot.speed_limit(a.T, b.T).T for arm, a, b in each_arms])

    def effort(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `Links.effort`, for all the arms."""
        if len(self._arms) == 1:
            return self._arms[0].effort(samples)
        parts = map(Links.effort, self._arms, np.split(samples, len(self._arms), axis=1))
        torques, tcps = zip(*parts, strict=True)
        return np.concatenate(torques), np.concatenate(tcps, axis=1)
