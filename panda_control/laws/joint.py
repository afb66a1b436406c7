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
_LIMIT_ZONE = 0.15  # Radians before a limit at which the push back starts.
_LIMIT_STIFFNESS = np.array([200.0, 200, 200, 200, 40, 40, 40])
_LIMIT_DAMPING = np.array([20.0, 25, 20, 20, 4, 4, 3])
_CALM_SPEED = 0.4 * VELOCITY_LIMIT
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
    into a lasting oscillation.
    """
    catch_up = _approach(desired[0] - q, frequency / 2, ACCELERATION_LIMIT)
    correction = _approach(desired[1] + catch_up - dq, 2 * frequency, _USABLE_JERK)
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


def floating(arm: Dynamics, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
    """τ = C q̇ + g: the arm stays where it is put, and the joints' own damping slows it."""
    return arm.bias() + away_from_limits(q, dq)


def within_limits(torque: np.ndarray, last: np.ndarray, dt: float) -> np.ndarray:
    """The nearest that the Panda can give, `dt` after `last`."""
    step = TORQUE_RATE_LIMIT * (0.999 * dt)
    torque = np.minimum(np.maximum(torque, last - step), last + step)
    return np.minimum(np.maximum(torque, -TORQUE_LIMIT), TORQUE_LIMIT)


def away_from_limits(q: np.ndarray, dq: np.ndarray, upper: np.ndarray = SOFT_UPPER) -> np.ndarray:
    """A damped spring near each position limit, and damping above a calm speed."""
    intrusion = q - np.minimum(np.maximum(q, SOFT_LOWER), upper)
    excess = dq - np.minimum(np.maximum(dq, -_CALM_SPEED), _CALM_SPEED)
    if not np.count_nonzero(intrusion):
        return _LIMIT_DAMPING * -excess
    depth = np.minimum(np.abs(intrusion) / 0.03, 1)  # Damping sets in without a step.
    return -_LIMIT_STIFFNESS * intrusion - _LIMIT_DAMPING * (excess + depth * (dq - excess))
