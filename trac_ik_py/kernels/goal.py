"""The goal as a least-squares problem: a weighted residual and its Jacobian.

Kinematics are computed in the target's frame. The tip's pose is then the error itself, and the
six bounds apply to its components directly.
"""

import math

from panda_core.kernels.jit import kernel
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
    scale,
    store_frame,
    store_twist,
)
from trac_ik_py.kernels.layout import (
    DUAL_QUAT,
    JOINT,
    MAX_MAGNITUDE,
    ROTATION_TOLERANCE,
    Array,
    Record,
    Records,
)

ROTATION_WEIGHT = 0.2  # metres that count as much as one radian


@kernel
def is_pose(pose: Array) -> bool:
    """Tell whether a 4x4 matrix is a rigid transform, rounding aside. NaN fails every test."""
    frame = load_frame(pose)
    valid = dot(cross(frame[0], frame[1]), frame[2]) > 0.0
    valid &= dot(frame[3], frame[3]) <= MAX_MAGNITUDE**2
    for i in range(3):
        for j in range(i + 1):
            valid &= abs(dot(frame[i], frame[j]) - (i == j)) <= ROTATION_TOLERANCE
    for i in range(4):
        valid &= abs(pose[3, i] - (i == 3)) <= ROTATION_TOLERANCE
    return valid


@kernel
def refined_axis(frame: Frame, axis: Vector) -> Vector:
    """Return one column of (3 R - R RᵀR) / 2, which is much nearer to a rotation than R."""
    overlaps = dot(frame[0], axis), dot(frame[1], axis), dot(frame[2], axis)
    return add_scaled(scale(1.5, axis), -0.5, rotate(frame, overlaps))


@kernel
def set_target(search: Record, pose: Array) -> None:
    """Aim at `pose`, with the rotation that is nearest to its own."""
    frame = load_frame(pose)
    for _ in range(3):  # Each pass doubles the correct digits.
        x, y, z, position = frame
        frame = refined_axis(frame, x), refined_axis(frame, y), refined_axis(frame, z), position
    store_frame(invert(frame), search.base)


@kernel
def set_bounds(search: Record, bounds: Array, epsilon: float) -> bool:
    """Take six bounds, and tell whether they are valid.

    A solution may exceed the slack by epsilon, so the slack is that much inside the bound.
    """
    valid = True
    search.epsilon = epsilon
    search.needs_rates = search.objective == DUAL_QUAT or search.objective == JOINT
    for axis in range(6):
        valid &= bounds[axis] >= 0.0
        search.slack[axis] = max(bounds[axis] - epsilon, 0.0)
        search.needs_rates |= bounds[axis] > epsilon
    return valid


@kernel
def use_rotation_vector_rates(variables: Records, rotation: Vector) -> None:
    """Turn the Jacobian's angular velocities into rates of the rotation vector.

    The two lead to the same place when the whole rotation is to vanish, but not when a part stays.
    """
    angle = math.sqrt(dot(rotation, rotation))
    curvature = 1.0 / 12.0
    if angle > 1e-3:
        curvature = (1.0 - 0.5 * angle / math.tan(0.5 * angle)) / (angle * angle)
    for variable in variables:
        linear, angular = load_twist(variable.column)
        swing = cross(rotation, angular)
        rate = add_scaled(add_scaled(angular, -0.5, swing), curvature, cross(rotation, swing))
        store_twist(linear, rate, variable.column)


@kernel
def beyond(error: float, slack: float) -> float:
    """Return the part of an error that lies outside ±slack."""
    return math.copysign(max(abs(error) - slack, 0.0), error)


@kernel
def forgive_slack(search: Record, variables: Records) -> None:
    """Keep only the residual beyond the slack, and free the axes that are inside theirs."""
    for axis in range(6):
        error, slack = search.residual[axis], search.slack[axis]
        search.residual[axis] = beyond(error, slack)
        search.shifted[axis] = beyond(error + search.shift[axis], slack)
        if abs(error + search.shift[axis]) < slack:
            for variable in variables:
                variable.column[axis] = 0.0


@kernel
def set_residual(search: Record, variables: Records, position: Vector, rotation: Vector) -> bool:
    """Set the weighted residual of the tip's error, and make the weighted columns its Jacobian.

    Returns whether the error meets the goal.
    """
    store_twist(position, rotation, search.residual)
    if search.needs_rates:
        use_rotation_vector_rates(variables, rotation)
        forgive_slack(search, variables)
    position, rotation = load_twist(search.residual)
    store_twist(position, scale(ROTATION_WEIGHT, rotation), search.residual)
    limit = search.epsilon * search.epsilon
    return bool(dot(position, position) <= limit and dot(rotation, rotation) <= limit)


@kernel
def cost(search: Record) -> float:
    """Return the squared length of the residual."""
    position, rotation = load_twist(search.residual)
    return dot(position, position) + dot(rotation, rotation)
