"""Keeps commands within the Panda's limits, and the arm away from its joints' ends."""

import numpy as np

from panda_core.robot import (
    ACCELERATION_LIMIT,
    TORQUE_LIMIT,
    TORQUE_RATE_LIMIT,
    VELOCITY_LIMIT,
)

_LIMIT_ZONE = 0.15  # Radians before a limit at which the push back starts.
_LIMIT_STIFFNESS = np.array([200.0, 200, 200, 200, 40, 40, 40])
_LIMIT_DAMPING = np.array([20.0, 25, 20, 20, 4, 4, 3])
_CALM_SPEED = 0.4 * VELOCITY_LIMIT
_MOST = np.array([np.full(7, np.inf), VELOCITY_LIMIT, ACCELERATION_LIMIT])
_LEAST = -_MOST
LIMIT_FREQUENCY = 50.0  # Rad/s, about, of the push back from the limits.


def soft_range(joint_range: np.ndarray) -> np.ndarray:
    """Where the push back begins, (2, 7). A narrow range keeps its middle third free."""
    zone = np.minimum(_LIMIT_ZONE, np.diff(joint_range, axis=0)[0] / 3)
    return joint_range + np.array([zone, -zone])


def bounded(desired: np.ndarray) -> np.ndarray:
    """With a feed-forward that is within the velocity and acceleration limits."""
    return np.minimum(np.maximum(desired, _LEAST), _MOST)


def within_limits(torque: np.ndarray, last: np.ndarray, dt: float) -> np.ndarray:
    """The nearest that the Panda can give, `dt` after `last`."""
    step = TORQUE_RATE_LIMIT * (0.999 * dt)
    torque = np.minimum(np.maximum(torque, last - step), last + step)
    return np.minimum(np.maximum(torque, -TORQUE_LIMIT), TORQUE_LIMIT)


class SoftLimits:
    """A damped spring near each position limit, and damping above a calm speed.

    For a joint that `start`s in the spring's zone, the spring begins where the joint is, and
    follows it out. So it never pushes an arm that nothing else moves.
    """

    def __init__(self, free_range: np.ndarray, start: np.ndarray) -> None:
        """Within `free_range`, (2, 7), the spring never pushes."""
        self._usual = lower, upper = free_range
        self._lower, self._upper = np.minimum(lower, start), np.maximum(upper, start)
        self._gives_way = bool(np.any((start < lower) | (start > upper)))

    def torque(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        if self._gives_way:
            self._lower = np.clip(q, self._lower, self._usual[0])
            self._upper = np.clip(q, self._usual[1], self._upper)
        intrusion = q - np.minimum(np.maximum(q, self._lower), self._upper)
        excess = dq - np.minimum(np.maximum(dq, -_CALM_SPEED), _CALM_SPEED)
        if not np.count_nonzero(intrusion):
            return _LIMIT_DAMPING * -excess
        depth = np.minimum(np.abs(intrusion) / 0.03, 1)  # Damping sets in without a step.
        return -_LIMIT_STIFFNESS * intrusion - _LIMIT_DAMPING * (excess + depth * (dq - excess))
