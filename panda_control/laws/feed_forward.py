"""Lets a spring's damper move with the spring's end, so that it does not hold the arm back."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from panda_control.laws.limits import excess_damping
from panda_control.laws.one_arm import operations_for

_CLOSING = 10.0  # 1/s, from the way that is left to the speed at which it may be made up.
_TINY = 1e-12


def landing_time(inertia: np.ndarray, stiffness: np.ndarray, dampers: np.ndarray) -> np.ndarray:
    """For each axis, the time constant with which a spring's end should come to rest.

    A soft or heavy arm overshoots unless that is long, and it adds to the lag. It is never longer
    than the lag that the spring would have with no feed-forward.
    """
    braking = 1.5 * inertia / (dampers + _TINY) - 0.022  # It leaves about 10 mm at 0.3 m/s.
    return np.minimum(braking, np.sign(stiffness) * dampers / (stiffness + _TINY))


def landing_brake(
    part: int, velocity: np.ndarray, target_velocity: np.ndarray, way: np.ndarray, limit: float
) -> np.ndarray:
    """Damping for a half of the TCP's twist that is about to outrun a target, `way` ahead.

    Above `limit`, the same damping acts anyway.
    """
    speed = math.hypot(*velocity.tolist())
    ahead = max(way.dot(velocity), 0) / (speed + _TINY)
    allowed = math.hypot(*target_velocity.tolist()) + _CLOSING * ahead
    excess = max(min(speed, limit) - allowed, 0) / (speed + _TINY)
    return excess_damping(part, 1 - excess) * velocity


def with_feed_forward(
    pull: np.ndarray,
    drag: np.ndarray,
    velocity: np.ndarray,
    direction: np.ndarray,
    speed: Any,
    top_speed: Any,
    share_allowed: Callable[[np.ndarray], Any],
) -> np.ndarray:
    """K e + D v, for a spring's `pull` K e, whose end goes at `speed` in the unit `direction`.

    `drag` is D times that direction. The part that only cancels the damping of the arm's own
    `velocity` is free. The rest is what an obstacle would feel, and is cut to its `share_allowed`.
    v is lowered as far as the arm would otherwise pass `top_speed` to catch up.
    """
    ops = operations_for(pull)
    catching_up = ops.dot(pull, direction) / (ops.dot(drag, direction) + _TINY)
    speed = ops.most(ops.least(speed, top_speed - catching_up), 0)
    if not ops.anywhere(speed):
        return pull
    reached = ops.least(ops.most(ops.dot(velocity, direction), 0), speed)
    push = pull + drag * (speed - reached)
    return push * ops.most(share_allowed(push), speed == 0) + drag * reached
