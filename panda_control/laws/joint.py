"""Laws in joint space. `desired` is (3, 7): position, velocity and acceleration."""

import numpy as np

from panda_core.dynamics import Dynamics
from panda_core.many_dynamics import ManyDynamics
from panda_core.robot import (
    ACCELERATION_LIMIT,
    POSITION_LOWER,
    POSITION_UPPER,
    TORQUE_LIMIT,
    TORQUE_RATE_LIMIT,
    VELOCITY_LIMIT,
)

# What 1000 N·m/s can surely give each joint, in rad/s³.
_USABLE_JERK = np.array([150.0, 150, 200, 300, 1500, 1500, 2500])
# Each joint's usual inertia in kg·m², which sets the damping that goes with a stiffness.
_INERTIA = np.array([1.0, 1.6, 1.0, 1.0, 0.14, 0.15, 0.11])
_LIGHTEST = 0.25
_LIMIT_ZONE = 0.15  # Radians before a limit at which the push back starts.
_LIMIT_STIFFNESS = np.array([200.0, 200, 200, 200, 40, 40, 40])
_LIMIT_DAMPING = np.array([20.0, 25, 20, 20, 4, 4, 3])
_CALM_SPEED = 0.4 * VELOCITY_LIMIT
_FASTEST, _FASTEST_BACK = 0.993 * VELOCITY_LIMIT, -0.993 * VELOCITY_LIMIT
_MOST = np.array([np.full(7, np.inf), VELOCITY_LIMIT, ACCELERATION_LIMIT])
_LEAST = -_MOST
LIMIT_FREQUENCY = 50.0  # Rad/s, about, of the push back from the limits.
SOFT_LOWER, SOFT_UPPER = POSITION_LOWER + _LIMIT_ZONE, POSITION_UPPER - _LIMIT_ZONE


def _approach(error: np.ndarray, gain: float, braking: np.ndarray) -> np.ndarray:
    """`gain` × error, but no more than can be undone on the way at the rate `braking`."""
    size = np.abs(error)
    return np.copysign(np.minimum(gain * size, np.sqrt(braking * size)), error)


def tracking(
    arm: Dynamics | ManyDynamics,
    q: np.ndarray,
    dq: np.ndarray,
    desired: np.ndarray,
    frequency: float,
) -> np.ndarray:
    """Computed torque: τ = M (q̈_d + 2ω ė + ω² e) + C q̇ + g + D q̇.

    Large errors are closed more slowly, since the limit on torque rate would otherwise turn them
    into a lasting oscillation. Catching up never asks for more than the velocity limit.
    """
    velocity = desired[1] + _approach(desired[0] - q, frequency / 2, ACCELERATION_LIMIT)
    velocity = np.minimum(np.maximum(velocity, _FASTEST_BACK), _FASTEST)
    correction = _approach(velocity - dq, 2 * frequency, _USABLE_JERK)
    return arm.inverse(desired[2] + correction)


def joint_impedance(
    arm: Dynamics,
    q: np.ndarray,
    dq: np.ndarray,
    desired: np.ndarray,
    stiffness: np.ndarray,
    damping_ratio: float,
) -> np.ndarray:
    """τ = K e + 2ζ √(K I) ė + M q̈_d + C q̇ + g + D q̇."""
    damping = 2 * damping_ratio * np.sqrt(stiffness * _INERTIA)
    spring = stiffness * (desired[0] - q) + damping * (desired[1] - dq)
    return spring + arm.inverse(desired[2])


def impedance_frequency(stiffness: np.ndarray, damping_ratio: float) -> float:
    """About the highest frequency of `joint_impedance`, in rad/s.

    It is mostly the damping's, where two joints turn against each other and move little mass.
    """
    damping = damping_ratio * np.sqrt(stiffness * _INERTIA) / _LIGHTEST
    return float(np.maximum(np.sqrt(stiffness / _INERTIA), damping).max())


def floating(arm: Dynamics, q: np.ndarray, dq: np.ndarray, limits: "SoftLimits") -> np.ndarray:
    """τ = C q̇ + g: the arm stays where it is put, and the joints' own damping slows it."""
    return arm.bias() + limits.torque(q, dq)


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

    def __init__(self, start: np.ndarray, upper: np.ndarray = SOFT_UPPER) -> None:
        self._usual_upper = upper
        self._lower, self._upper = np.minimum(SOFT_LOWER, start), np.maximum(upper, start)
        self._gives_way = bool(np.any((start < SOFT_LOWER) | (start > upper)))

    def torque(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        if self._gives_way:
            self._lower = np.clip(q, self._lower, SOFT_LOWER)
            self._upper = np.clip(q, self._usual_upper, self._upper)
        intrusion = q - np.minimum(np.maximum(q, self._lower), self._upper)
        excess = dq - np.minimum(np.maximum(dq, -_CALM_SPEED), _CALM_SPEED)
        if not np.count_nonzero(intrusion):
            return _LIMIT_DAMPING * -excess
        depth = np.minimum(np.abs(intrusion) / 0.03, 1)  # Damping sets in without a step.
        return -_LIMIT_STIFFNESS * intrusion - _LIMIT_DAMPING * (excess + depth * (dq - excess))
