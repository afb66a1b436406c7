"""Forward kinematics and the geometric Jacobian, in one pass along the chain."""

from panda_core.kernels.formula import equals, formula
from panda_core.kernels.jit import entry_point, kernel
from panda_core.kernels.lanes import where
from panda_core.kernels.spatial import (
    IDENTITY,
    ZERO,
    Frame,
    add,
    cross,
    load_twist,
    rotate,
    scale,
    sin_cos,
    slide_along_z,
    store_frame,
    turned,
)
from trac_ik_py.kernels.layout import SLIDE, TURN, Array, Record, Records

Turn = tuple[float, float]  # an angle's sine and cosine


@formula
def clear_columns(variables: Records) -> None:
    for variable in variables:
        variable.column = ZERO + ZERO


def _position(segment: Record, variables: Records) -> float:
    return segment.multiplier * variables[segment.variable].q + segment.offset


@formula
def turn_of(segment: Record, variables: Records) -> Turn:
    return where(equals(segment.motion, TURN), sin_cos(_position(segment, variables)), segment.turn)


@formula
def through(frame: Frame, segment: Record, turn: Turn) -> Frame:
    """Go from the last segment's frame to this one's, but for any slide."""
    y, z = turned(frame[1], frame[2], segment.tilt)
    return *turned(frame[0], y, turn), z, add(frame[3], rotate(frame, segment.position))


def _drive(segment: Record, variables: Records, twist: tuple[float, ...]) -> None:
    """Add a joint's twist to its variable's column."""
    variable, rate = variables[segment.variable], segment.multiplier
    variable.column = tuple(a + rate * b for a, b in zip(variable.column, twist, strict=True))


@formula
def add_hinge(frame: Frame, segment: Record, variables: Records) -> None:
    _drive(segment, variables, cross(frame[3], frame[2]) + frame[2])


@formula
def slide(frame: Frame, segment: Record, variables: Records) -> Frame:
    _drive(segment, variables, frame[2] + ZERO)
    return slide_along_z(frame, _position(segment, variables))


@formula
def to_tip(frame: Frame, segment: Record) -> Frame:
    return through(frame, segment, segment.turn)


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
    ahead, last = turn_of(segments[0], variables), len(segments) - 1
    for i in range(last):
        segment, turn = segments[i], ahead
        if i + 1 < last:  # A sine takes so long that it is begun one joint early.
            ahead = turn_of(segments[i + 1], variables)
        frame = through(frame, segment, turn)
        if segment.motion == TURN:
            add_hinge(frame, segment, variables)
        elif segment.motion == SLIDE:
            frame = slide(frame, segment, variables)
    frame = to_tip(frame, segments[last])
    refer_columns_to(frame, variables, weight)
    return frame


@entry_point
def evaluate(segments: Records, variables: Records, pose: Array) -> None:
    """Write the tip's pose and the Jacobian columns, both in the base's frame."""
    store_frame(forward(segments, variables, IDENTITY, 1.0), pose)
