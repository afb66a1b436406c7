"""Sine and cosine, inline. A call to the C library's would spill a whole frame from registers."""

import math

import numpy as np

from trac_ik_py.kernels.jit import kernel

# π in two parts. The first has so few digits that its whole multiples are exact.
_PI_HIGH = float(np.float32(math.pi))
_PI_LOW = (math.pi - _PI_HIGH) + math.sin(math.pi)

# Taylor coefficients: enough for double precision up to a quarter turn.
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(11))


@kernel
def series(c: tuple[float, ...], x: float) -> float:
    """Sum c[n] xⁿ by Estrin's scheme, whose products do not wait for each other as Horner's do."""
    x2 = x * x
    x4 = x2 * x2
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * x2
    middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * x2
    high = (c[8] + c[9] * x) + c[10] * x2
    return low + (middle + high * x4) * x4


@kernel
def sin_cos(angle: float) -> tuple[float, float]:
    """Return the sine and cosine, to within 1e-15 for angles up to 1e8."""
    half_turns = np.rint(angle * (1.0 / math.pi))
    rest = (angle - half_turns * _PI_HIGH) - half_turns * _PI_LOW
    sin, cos = rest * series(_SIN, rest * rest), series(_COS, rest * rest)
    sign = 1.0 - 2.0 * (int(half_turns) & 1)
    return sign * sin, sign * cos
