"""How much slower a trajectory that keeps its own timing would have to be."""

import math
from collections.abc import Callable
from typing import NamedTuple

_LARGEST = 1000.0
_PRECISION = 1.03
_FIRST_GUESS, _LARGEST_GUESS = 1.1, 10.0


class Excess(NamedTuple):
    """A broken limit, in words. `factor` estimates the slowing that it needs, or is infinite."""

    cause: str
    factor: float
    time: float = math.nan


def advice(excess: Excess, factor: float) -> str:
    if factor == math.inf:
        return f"{excess.cause}, and no slowing mends that; change the rows or the payload"
    return (
        f"{excess.cause}; multiply the times by {_rounded_up(factor):g}, and divide any dq by that"
    )


def least_factor(excess: Excess, is_enough: Callable[[float], bool]) -> float:
    """About the least factor on the times that `is_enough`, in hundredths; infinite if none is."""
    estimate = min(excess.factor, _LARGEST_GUESS) if excess.factor < math.inf else _FIRST_GUESS
    low, high, growth = 1.0, _rounded_up(estimate), _PRECISION
    while high > _LARGEST or not is_enough(high):
        if high > _LARGEST:
            return math.inf
        low, high, growth = high, _rounded_up(high * growth), growth**2
    # The estimate is most often near, so the way down starts with small steps too.
    step = _PRECISION
    while high > _PRECISION * low:
        if (trial := _rounded_up(max(high / step, math.sqrt(low * high)))) >= high:
            break
        low, high = (low, trial) if is_enough(trial) else (trial, high)
        step = min(step**2, _LARGEST)
    return high


def _rounded_up(factor: float) -> float:
    return math.ceil(factor * 100 - 1e-9) / 100
