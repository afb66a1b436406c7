"""The goal as a least-squares problem: a weighted residual and its Jacobian.

Kinematics are computed in the target's frame. The tip's pose is then the error itself, and the
six bounds apply to its components directly.
"""

from panda_core.kernels.formula import formula
from panda_core.kernels.lanes import Mask, copysign, maximum, only_if, sqrt, where
from panda_core.kernels.spatial import (
    Frame,
    Vector,
    add_scaled,
    cross,
    dot,
    invert,
    load_frame,
    load_twist,
    rotate,
    rotation_vector,
    scale,
    sin_cos,
)
from trac_ik_py.kernels.layout import MAX_MAGNITUDE, ROTATION_TOLERANCE, Array, Record, Records

ROTATION_WEIGHT = 0.2  # metres that count as much as one radian

Error = tuple[Vector, Vector]  # the tip's position and rotation vector


@formula
def is_pose(pose: Array) -> Mask:
    """Tell whether a 4x4 matrix is a rigid transform, rounding aside. NaN fails every test."""
    frame = load_frame(pose)
    valid = dot(cross(frame[0], frame[1]), frame[2]) > 0.0
    valid &= dot(frame[3], frame[3]) <= MAX_MAGNITUDE**2
    for i in range(3):
        for j in range(i + 1):
            valid &= abs(dot(frame[i], frame[j]) - (i == j)) <= ROTATION_TOLERANCE
    for i in range(4):
        valid &= abs(pose[3][i] - (i == 3)) <= ROTATION_TOLERANCE
    return valid


@formula
def are_bounds(bounds: Array) -> Mask:
    """Tell whether none of the six is negative or NaN."""
    valid = bounds[0] >= 0.0
    for axis in range(1, 6):
        valid &= bounds[axis] >= 0.0
    return valid


def _refined(frame: Frame) -> Frame:
    """Return R (3 I - RᵀR) / 2, which has twice as many digits of a rotation as R."""
    overlaps = {(i, j): -0.5 * dot(frame[i], frame[j]) for i in range(3) for j in range(i + 1)}
    for i in range(3):
        overlaps[i, i] += 1.5
    x, y, z = (
        rotate(frame, (overlaps[i, 0], overlaps[max(i, 1), min(i, 1)], overlaps[2, i]))
        for i in range(3)
    )
    return x, y, z, frame[3]


@formula
def set_target(search: Record, pose: Array) -> None:
    """Aim at `pose`, with the rotation that is nearest to its own."""
    frame = load_frame(pose)
    flaw = sum(abs(dot(frame[i], frame[j]) - (i == j)) for i in range(3) for j in range(i + 1))
    search.base = invert(only_if(flaw > 1e-14, lambda: _refined(_refined(_refined(frame))), frame))


@formula
def set_bounds(search: Record, bounds: Array, epsilon: float) -> None:
    """A solution may exceed the slack by epsilon, so the slack is that much inside the bound."""
    search.epsilon = epsilon
    search.slack = slack = tuple(maximum(bounds[axis] - epsilon, 0.0) for axis in range(6))
    search.needs_rates = sum(slack[1:], slack[0]) > 0.0


@formula
def error_of(search: Record, tip: Frame) -> Error:
    """Return the tip's error, which is also the residual until that is forgiven and weighed."""
    search.residual = error = tip[3], rotation_vector(tip)
    return error


def _beyond(errors: tuple[float, ...], slack: tuple[float, ...]) -> tuple[float, ...]:
    """Return the part of each error that lies outside ±slack."""
    return tuple(copysign(maximum(abs(e) - s, 0.0), e) for e, s in zip(errors, slack, strict=True))


@formula
def forgive_slack(search: Record, variables: Records) -> None:
    """Keep only the residual beyond the slack, and free the axes that are inside theirs.

    The Jacobian's angular velocities become rates of the rotation vector. The two lead to the same
    place when the whole rotation is to vanish, but not when a part stays.
    """
    error, slack = search.residual, search.slack
    shifted = tuple(a + b for a, b in zip(error, search.shift, strict=True))
    search.residual, search.shifted = _beyond(error, slack), _beyond(shifted, slack)
    is_free = [abs(a) < b for a, b in zip(shifted, slack, strict=True)]

    rotation = load_twist(error)[1]
    square = dot(rotation, rotation)
    half = 0.5 * sqrt(square)
    sin, cos = sin_cos(half)
    curvature = where(square > 1e-3, (1.0 - half * cos / sin) / square, 1.0 / 12.0 + square / 720.0)
    for variable in variables:
        linear, angular = load_twist(variable.column)
        swing = cross(rotation, angular)
        rate = add_scaled(add_scaled(angular, -0.5, swing), curvature, cross(rotation, swing))
        column = linear + where(search.needs_rates, rate, angular)
        variable.column = tuple(where(a, 0.0, b) for a, b in zip(is_free, column, strict=True))


@formula
def weigh(search: Record) -> tuple[Mask, float]:
    """Weigh the residual as the columns are. Return whether it meets the goal, and its square."""
    position, rotation = load_twist(search.residual)
    search.residual = position, scale(ROTATION_WEIGHT, rotation)
    linear, angular, limit = dot(position, position), dot(rotation, rotation), search.epsilon
    is_met = (linear <= limit * limit) & (angular <= limit * limit)
    return is_met, linear + ROTATION_WEIGHT**2 * angular
