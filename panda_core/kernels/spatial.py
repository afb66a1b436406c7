"""Vectors and frames as tuples, which live in registers. Formulas also take them in lanes."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from panda_core.kernels import Array
from panda_core.kernels.formula import formula, table
from panda_core.kernels.lanes import copysign, is_single, rint, sqrt, where

Vector = tuple[float, float, float]
Frame = tuple[Vector, Vector, Vector, Vector]  # the x, y and z axes, then the position

ZERO: Vector = (0.0, 0.0, 0.0)
IDENTITY: Frame = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), ZERO)

# π in two parts. The first has so few digits that its whole multiples are exact.
_PI_HIGH = float(np.float32(math.pi))
_PI_LOW = (math.pi - _PI_HIGH) + math.sin(math.pi)

# Alternating series in the square of an argument: the divisor of term n, the largest argument, and
# the number of terms that double and single precision need.
_SERIES: dict[str, tuple[Callable[[int], int], float, tuple[int, int]]] = {
    "sin": (lambda n: math.factorial(2 * n + 1), math.pi / 2, (9, 5)),
    "cos": (lambda n: math.factorial(2 * n), math.pi / 2, (9, 6)),
    "atan": (lambda n: 2 * n + 1, math.tan(math.pi / 8), (12, 5)),
}


def _economised(taylor: list[float], end: float, count: int) -> tuple[float, ...]:
    """Shorten a series, for arguments from 0 to `end`, by Chebyshev's polynomials.

    Its first coefficient stays, so that it is exact at zero.
    """
    rest = np.array(taylor[1:])
    while len(rest) >= count:
        ripple = Chebyshev.basis(len(rest) - 1, (0.0, end)).convert(kind=Polynomial).coef
        rest = (rest - rest[-1] / ripple[-1] * ripple)[:-1]
    return taylor[0], *rest.tolist()


@functools.cache
def _coefficients(name: str, is_short: bool) -> tuple[float, ...]:
    term, end, counts = _SERIES[name]
    return _economised(
        [(-1) ** n / term(n) for n in range(2 * counts[0])], end**2, counts[is_short]
    )


def _series(name: str, x: float) -> float:
    """Sum c[n] xⁿ by Estrin's scheme, whose products do not wait for each other as Horner's do."""
    c = table(_coefficients(name, is_single(x)), x)
    while len(c) > 1:
        c = tuple(c[n] + c[n + 1] * x if n + 1 < len(c) else c[n] for n in range(0, len(c), 2))
        x = x * x
    return c[0]


@formula
def sin_cos(angle: float) -> tuple[float, float]:
    """Return the sine and cosine, to within 1e-15 for angles up to 1e8, or 1e-6 in lanes up to 10.

    A call to the C library's would spill a whole frame from registers.
    """
    inverse, high, low = table((1.0 / math.pi, _PI_HIGH, _PI_LOW), angle)
    half_turns = rint(angle * inverse)
    rest = (angle - half_turns * high) - half_turns * low
    sin, cos = rest * _series("sin", rest * rest), _series("cos", rest * rest)
    sign = 1.0 - 2.0 * abs(half_turns - 2.0 * rint(0.5 * half_turns))
    return sign * sin, sign * cos


@formula
def add(a: Vector, b: Vector) -> Vector:
    """Return a + b."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@formula
def subtract(a: Vector, b: Vector) -> Vector:
    """Return a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@formula
def scale(factor: float, a: Vector) -> Vector:
    """Return factor * a."""
    return factor * a[0], factor * a[1], factor * a[2]


@formula
def add_scaled(a: Vector, factor: float, b: Vector) -> Vector:
    """Return a + factor * b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@formula
def dot(a: Vector, b: Vector) -> float:
    """Return a · b."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@formula
def length(a: Vector) -> float:
    """Return |a|."""
    return sqrt(dot(a, a))


@formula
def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product of a and b."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@formula
def rotate(frame: Frame, a: Vector) -> Vector:
    """Express a direction, given in `frame`, in that frame's parent."""
    return add_scaled(add_scaled(scale(a[0], frame[0]), a[1], frame[1]), a[2], frame[2])


@formula
def into(frame: Frame, a: Vector) -> Vector:
    """Express a direction, given in the frame's parent, in `frame`."""
    return dot(frame[0], a), dot(frame[1], a), dot(frame[2], a)


@formula
def compose(a: Frame, b: Frame) -> Frame:
    """Return the product of two poses."""
    return rotate(a, b[0]), rotate(a, b[1]), rotate(a, b[2]), add(a[3], rotate(a, b[3]))


@formula
def invert(frame: Frame) -> Frame:
    """Return the inverse of a pose."""
    x, y, z, p = frame
    position = -dot(x, p), -dot(y, p), -dot(z, p)
    return (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2]), position


@formula
def turned(a: Vector, b: Vector, turn: tuple[float, float]) -> tuple[Vector, Vector]:
    """Turn two axes in their plane, from a towards b, by an angle's sine and cosine."""
    sin, cos = turn
    return add_scaled(scale(cos, a), sin, b), add_scaled(scale(cos, b), -sin, a)


@formula
def turn_about_z(frame: Frame, angle: float) -> Frame:
    """Turn a frame about its own z axis."""
    return *turned(frame[0], frame[1], sin_cos(angle)), frame[2], frame[3]


@formula
def slide_along_z(frame: Frame, distance: float) -> Frame:
    """Move a frame along its own z axis."""
    x, y, z, position = frame
    return x, y, z, add_scaled(position, distance, z)


@formula
def rotation_vector(frame: Frame) -> Vector:
    """Return the frame's rotation as its axis times its angle, which is at most π."""
    x, y, z, _ = frame
    # Four multiples of the quaternion (w, v). The one that is taken is far from zero.
    trace, skew = x[0] + y[1] + z[2], (y[2] - z[1], z[0] - x[2], x[1] - y[0])
    xy, xz, yz, rest = x[1] + y[0], x[2] + z[0], y[2] + z[1], 1.0 - trace
    by_x = skew[0], (rest + 2.0 * x[0], xy, xz)
    by_y = skew[1], (xy, rest + 2.0 * y[1], yz)
    by_z = skew[2], (xz, yz, rest + 2.0 * z[2])
    wide = where((x[0] >= y[1]) & (x[0] >= z[2]), by_x, where(y[1] >= z[2], by_y, by_z))
    w, v = where(trace > 0.0, (1.0 + trace, skew), wide)
    # Halved twice more, the angle has the tangent |v| * share, which is small enough for a series.
    square = dot(v, v)
    size = sqrt(w * w + square)
    share = 1.0 / (size + abs(w) + sqrt(2.0 * size * (size + abs(w))))
    series = _series("atan", square * share * share)
    return scale(copysign(8.0, w) * share * series, v)


@formula
def load_rotation(matrix: Array) -> Frame:
    """Read a 3x3 rotation, or that of a 4x4 pose."""
    return _column(matrix, 0), _column(matrix, 1), _column(matrix, 2), ZERO


@formula
def load_frame(pose: Array) -> Frame:
    """Read a 4x4 pose."""
    return _column(pose, 0), _column(pose, 1), _column(pose, 2), _column(pose, 3)


def _column(matrix: Array, index: int) -> Vector:
    return matrix[0][index], matrix[1][index], matrix[2][index]


@formula
def store_frame(frame: Frame, pose: Array) -> None:
    """Write a 4x4 pose."""
    for index in range(4):
        pose[0][index], pose[1][index], pose[2][index] = frame[index]
        pose[3][index] = index == 3


@formula
def load_twist(twist: Array | tuple[float, ...]) -> tuple[Vector, Vector]:
    """Read the linear and the angular half of a six-vector."""
    return (twist[0], twist[1], twist[2]), (twist[3], twist[4], twist[5])


@formula
def store_twist(linear: Vector, angular: Vector, twist: Array) -> None:
    """Write the linear and the angular half of a six-vector."""
    twist[0], twist[1], twist[2] = linear
    twist[3], twist[4], twist[5] = angular
