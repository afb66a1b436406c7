"""Joint limits: bringing a value inside them, and drawing one between them."""

import math

from panda_core.kernels.formula import formula
from panda_core.kernels.lanes import Mask, any_lane, clip, maximum, minimum, only_if, rint, where
from panda_core.kernels.random import uniform
from trac_ik_py.kernels.layout import WIDEST_RANGE, Record

FULL_TURN = 2.0 * math.pi


@formula
def clamp(q: float, limit: Record) -> float:
    """Return the nearest value inside the limits."""
    return clip(q, limit.lower, limit.upper)


@formula
def is_outside(q: float, limit: Record) -> Mask:
    """Tell whether q is beyond a limit."""
    return (q < limit.lower) | (q > limit.upper)


@formula
def turn_towards(q: float, centre: float, limit: Record) -> float:
    """Add the whole turns that bring q nearest to `centre`, if the limits allow the result."""

    def turn() -> float:
        turned = q + FULL_TURN * rint((centre - q) * (1.0 / FULL_TURN))
        return where(limit.periodic & ~is_outside(turned, limit), turned, q)

    return only_if(any_lane(abs(centre - q) > math.pi), turn, q)


@formula
def wrap(q: float, limit: Record) -> float:
    """Bring q inside the limits by whole turns, or leave it as it is."""

    def turn() -> float:
        inwards = where(q < limit.lower, limit.lower + math.pi, limit.upper - math.pi)
        return where(is_outside(q, limit), turn_towards(q, inwards, limit), q)

    return only_if(any_lane(is_outside(q, limit)), turn, q)


@formula
def draw(search: Record, limit: Record, seed: float) -> float:
    """Draw a value between the limits. A range that stands for none is cut to a turn each way."""
    own = limit.lower, limit.upper
    near = maximum(own[0], seed - FULL_TURN), minimum(own[1], seed + FULL_TURN)
    lower, upper = where(own[1] - own[0] > WIDEST_RANGE, near, own)
    return clamp(lower + (upper - lower) * uniform(search), limit)
