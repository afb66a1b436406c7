"""Checks of the values that a program gives to the client."""

import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ParameterError
from panda_core.parameters import Rule


def number(name: str, value: object, low: float, high: float) -> float:
    return Rule(0.0, "", (low, high), (), live=False).checked(name, value)


def numbers(name: str, values: ArrayLike, count: int, most: float | None = None) -> np.ndarray:
    """`count` of them, each from -`most` to `most`."""
    rule = Rule((0.0,) * count, "", (-most, most) if most else None, (), live=False)
    return np.array(rule.checked(name, values))


def switch(name: str, value: object) -> bool:
    value = bool(value) if isinstance(value, np.bool_) else value
    return Rule(False, "", None, (), live=False).checked(name, value)


def require_no_timeout(timeout: float | None) -> None:
    if timeout is not None:
        raise ParameterError("with wait=False, give the timeout to the motion's wait()")
