"""Joint limits: bringing a value inside them, and drawing one between them."""

import math

import numpy as np

from panda_core.kernels.jit import kernel
from panda_core.kernels.random import uniform
from trac_ik_py.kernels.layout import WIDEST_RANGE, Record

FULL_TURN = 2.0 * math.pi


@kernel
def clamp(q: float, limit: Record) -> float:
    """Return the nearest value inside the limits."""
    return min(max(q, limit.lower), limit.upper)


@kernel
def is_inside(q: float, limit: Record) -> bool:
    """Tell whether the limits allow q."""
    return bool(limit.lower <= q <= limit.upper)


@kernel
def turn_towards(q: float, centre: float, limit: Record) -> float:
    """Add the whole turns that bring q nearest to `centre`, if the limits allow the result."""
    turned = q + FULL_TURN * np.rint((centre - q) / FULL_TURN)
    return turned if limit.periodic and is_inside(turned, limit) else q


@kernel
def wrap(q: float, limit: Record) -> float:
    """Bring q inside the limits by whole turns, or leave it as it is."""
    if is_inside(q, limit):
        return q
    inwards = limit.lower + math.pi if q < limit.lower else limit.upper - math.pi
    return turn_towards(q, inwards, limit)


@kernel
def draw(search: Record, limit: Record, seed: float) -> float:
    """Draw a value between the limits. A range that stands for none is cut to a turn each way."""
    lower, upper = limit.lower, limit.upper
    if upper - lower > WIDEST_RANGE:
        lower, upper = max(lower, seed - FULL_TURN), min(upper, seed + FULL_TURN)
    return clamp(lower + (upper - lower) * uniform(search), limit)
