"""Keeps commands within a robot's limits, and the arm away from its joints' ends."""

from typing import Any

import numpy as np

from panda_core.robot import Robot

_LIMIT_ZONE = 0.15  # Radians before a limit at which the push back starts.
_LIMIT_STIFFNESS = np.array([200.0, 200, 200, 200, 40, 40, 40])
_LIMIT_DAMPING = np.array([20.0, 25, 20, 20, 4, 4, 3])
_CALM_SHARE, _LED_SHARE = 0.4, 0.67  # Of the velocity limit.
SET_POINT_SHARE = 0.63  # Of the velocity limit, for a set-point that leads the arm.
_EXCESS_DAMPING = 150.0, 3.0  # Above the TCP's largest linear and angular speed.
LIMIT_FREQUENCY = 50.0  # Rad/s, about, of the push back from the limits.


def excess_damping(part: int, share: Any) -> Any:
    """For the linear (0) or angular (1) half of a twist, of which only `share` is allowed."""
    return _EXCESS_DAMPING[part] * (1 - share)


def soft_range(joint_range: np.ndarray, width: float = _LIMIT_ZONE) -> np.ndarray:
    """Where the push back begins, (2, 7). A narrow range keeps its middle third free."""
    zone = np.minimum(width, np.diff(joint_range, axis=0)[0] / 3)
    return joint_range + np.array([zone, -zone])


class HardLimits:
    def __init__(self, robot: Robot) -> None:
        self._most = np.array([np.full(7, np.inf), robot.velocity, robot.acceleration])
        self._least, self._rate = -self._most, robot.torque_rate
        self._torques = -robot.torque, robot.torque

    def reference(self, desired: np.ndarray) -> np.ndarray:
        """With a feed-forward that is within the velocity and acceleration limits."""
        return np.minimum(np.maximum(desired, self._least), self._most)

    def torque(self, torque: np.ndarray, last: np.ndarray, dt: float) -> np.ndarray:
        """The nearest that the robot can give, `dt` after `last`."""
        step, (lowest, highest) = self._rate * (0.999 * dt), self._torques
        torque = np.minimum(np.maximum(torque, last - step), last + step)
        return np.minimum(np.maximum(torque, lowest), highest)


class SpeedLimit:
    """Cuts velocities to a `share` of what the robot allows where it is."""

    def __init__(self, robot: Robot, share: float) -> None:
        self._robot, self._share = robot, share
        fastest = share * robot.velocity
        self._fixed = None if robot.approaches else (-fastest, fastest)

    def __call__(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        lowest, highest = self._fixed or (self._share * v for v in self._robot.velocity_range(q))
        return np.minimum(np.maximum(dq, lowest), highest)


class SoftLimits:
    """A damped spring near each position limit, and damping above a calm speed.

    For a joint that `start`s in the spring's zone, the spring begins where the joint is, and
    follows it out. So it never pushes an arm that nothing else moves.
    """

    def __init__(
        self,
        robot: Robot,
        free_range: np.ndarray,
        start: np.ndarray,
        calm: SpeedLimit | None = None,
    ) -> None:
        """Within `free_range`, (2, 7), the spring never pushes."""
        self._calm = calm or SpeedLimit(robot, _CALM_SHARE)
        self._usual = lower, upper = free_range
        self._lower, self._upper = np.minimum(lower, start), np.maximum(upper, start)
        self._gives_way = bool(np.any((start < lower) | (start > upper)))

    def restart(self, ids: np.ndarray, start: np.ndarray) -> None:
        """For some of many arms."""
        (lower, upper), start = self._usual, start[ids]
        self._lower[ids], self._upper[ids] = np.minimum(lower, start), np.maximum(upper, start)
        self._gives_way |= bool(np.any((start < lower) | (start > upper)))

    def make_room(self, target: np.ndarray, joints: np.ndarray) -> None:
        """Let the spring begin no earlier than at `target`, for the `joints` that are not zero."""
        lower, upper = self._usual
        if np.count_nonzero(joints * ((target < lower) | (target > upper))):
            self._lower = np.where(joints, np.minimum(self._lower, target), self._lower)
            self._upper = np.where(joints, np.maximum(self._upper, target), self._upper)
            self._gives_way = True

    def torque(self, q: np.ndarray, dq: np.ndarray, led: float = 0.0) -> np.ndarray:
        """The calm speed is higher for the share `led` of a motion that a set-point leads."""
        if self._gives_way:
            self._lower = np.clip(q, self._lower, self._usual[0])
            self._upper = np.clip(q, self._usual[1], self._upper)
        intrusion = q - np.minimum(np.maximum(q, self._lower), self._upper)
        haste = 1 + led * (_LED_SHARE / _CALM_SHARE - 1)
        excess = dq - (haste * self._calm(q, dq / haste) if led else self._calm(q, dq))
        if not np.count_nonzero(intrusion):
            return _LIMIT_DAMPING * -excess
        depth = np.minimum(np.abs(intrusion) / 0.03, 1)  # Damping sets in without a step.
        return -_LIMIT_STIFFNESS * intrusion - _LIMIT_DAMPING * (excess + depth * (dq - excess))
