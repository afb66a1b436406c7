"""Forward kinematics and the geometric Jacobian, in one pass along the chain."""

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
from trac_ik_py.kernels.layout import FIXED, TURN, Array, Records


@kernel
def forward(segments: Records, variables: Records, base: Frame, weight: float) -> Frame:
    """Return the tip's pose at the variables' `q`, and set their Jacobian columns.

    Both are expressed in the frame in which `base`, the pose of the chain's base, is given. The
    columns' angular halves are multiplied by `weight`.
    """
    for variable in variables:
        store_twist(ZERO, ZERO, variable.column)

    # Velocities are first taken at the origin, so joints that share a variable simply add up.
    frame = base
    for segment in segments:
        frame = compose(frame, load_frame(segment.origin))
        if segment.motion == FIXED:
            continue
        variable, rate = variables[segment.variable], segment.multiplier
        position = rate * variable.q + segment.offset
        linear, angular = load_twist(variable.column)
        if segment.motion == TURN:
            linear = add_scaled(linear, rate, cross(frame[3], frame[2]))
            angular = add_scaled(angular, rate, frame[2])
            frame = turn_about_z(frame, position)
        else:
            linear = add_scaled(linear, rate, frame[2])
            frame = slide_along_z(frame, position)
        store_twist(linear, angular, variable.column)

    for variable in variables:
        linear, angular = load_twist(variable.column)
        store_twist(add(linear, cross(angular, frame[3])), scale(weight, angular), variable.column)
    return frame


@entry_point
def evaluate(segments: Records, variables: Records, pose: Array) -> None:
    """Write the tip's pose and the Jacobian columns, both in the base's frame."""
    store_frame(forward(segments, variables, IDENTITY, 1.0), pose)
