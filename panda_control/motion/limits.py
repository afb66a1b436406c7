"""The shares of a robot's limits that planned moves use."""

import numpy as np

from panda_control.motion.jerk_limited import JERK_SHARE
from panda_core.robot import Robot

_MARGIN = 0.98  # Of kinematic limits, so that tracking error does not cross them.
_TORQUE_MARGIN = 0.85  # Of torque and its rate, which leaves the rest to feedback.
_ROUNDING = 1e-9


class Limits:
    """`joints`, (3, 7), has velocity, acceleration and jerk.

    `values`, (14,), has the joints' accelerations and then their torques, and `rates` has the
    rates of those. `tcp`, (2, 2), has the linear and angular velocity, and then acceleration.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.joints = _MARGIN * np.array(
            [robot.velocity, robot.acceleration, JERK_SHARE * robot.jerk]
        )
        self.values = np.append(self.joints[1], _TORQUE_MARGIN * robot.torque)
        self.rates = np.append(self.joints[2], _TORQUE_MARGIN * robot.torque_rate)
        self.tcp = _MARGIN * np.array([robot.tcp_velocity, robot.tcp_acceleration])

    def range(self, start: np.ndarray) -> np.ndarray:
        """The lowest and the highest angles, (2, 7). From a `start` past one, a move may return."""
        lower, upper = self._robot.joint_range
        return np.array([np.minimum(lower, start), np.maximum(upper, start)])

    def contain(self, rows: np.ndarray, start: np.ndarray) -> bool:
        """Whether all of `rows`, (n, 7), are within that range."""
        lower, upper = self.range(start)
        return bool(((rows >= lower - _ROUNDING) & (rows <= upper + _ROUNDING)).all())

    def speed(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """How fast each joint may be, for angles and velocities of (7, n)."""
        if not self._robot.approaches:
            return self.joints[0, :, None]
        return _MARGIN * self._robot.speed_limit(q.T, dq.T).T
