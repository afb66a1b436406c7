"""Forward kinematics and the geometric Jacobian, in one pass along the chain."""

from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point, kernel
from panda_core.kernels.spatial import (
    IDENTITY,
    ZERO,
    Frame,
    add,
    add_scaled,
    compose,
    cross,
    load_frame,
    load_twist,
    scale,
    slide_along_z,
    store_frame,
    store_twist,
    turn_about_z,
)
from trac_ik_py.kernels.layout import SLIDE, TURN, Array, Record, Records


@formula
def clear_columns(variables: Records) -> None:
    for variable in variables:
        variable.column = ZERO + ZERO


@formula
def at_joint(frame: Frame, segment: Record) -> Frame:
    """Go from the last segment's frame to this one's, before its motion."""
    return compose(frame, load_frame(segment.origin))


def _drive(segment: Record, variables: Records, twist: tuple[float, ...]) -> float:
    """Add a joint's twist to its variable's column, and return the joint's position."""
    variable, rate = variables[segment.variable], segment.multiplier
    variable.column = tuple(a + rate * b for a, b in zip(variable.column, twist, strict=True))
    return rate * variable.q + segment.offset


@formula
def turn(frame: Frame, segment: Record, variables: Records) -> Frame:
    return turn_about_z(frame, _drive(segment, variables, cross(frame[3], frame[2]) + frame[2]))


@formula
def slide(frame: Frame, segment: Record, variables: Records) -> Frame:
    return slide_along_z(frame, _drive(segment, variables, frame[2] + ZERO))


@formula
def refer_columns_to(tip: Frame, variables: Records, weight: float) -> None:
    for variable in variables:
        linear, angular = load_twist(variable.column)
        variable.column = add(linear, cross(angular, tip[3])) + scale(weight, angular)


@kernel
def forward(segments: Records, variables: Records, frame: Frame, weight: float) -> Frame:
    """Return the tip's pose at the variables' `q`, and set their Jacobian columns.

    Both are expressed in the frame in which `frame`, the pose of the chain's base, is given. The
    columns' angular halves are multiplied by `weight`. It serves numbers and lanes alike.
    """
    # Velocities are first taken at the origin, so joints that share a variable simply add up.
    clear_columns(variables)
    for segment in segments:
        frame = at_joint(frame, segment)
        if segment.motion == TURN:
            frame = turn(frame, segment, variables)
        elif segment.motion == SLIDE:
            frame = slide(frame, segment, variables)
    refer_columns_to(frame, variables, weight)
    return frame


@entry_point
def evaluate(segments: Records, variables: Records, pose: Array) -> None:
    """Write the tip's pose and the Jacobian columns, both in the base's frame."""
    store_frame(forward(segments, variables, IDENTITY, 1.0), pose)
