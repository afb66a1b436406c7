"""The optimiser's four objectives and their analytic gradients.

Each is a function of the residual. It writes its derivative by the residual to `force`, and
the Jacobian then carries the derivative to the joints.
"""

import math

from panda_core.kernels.jit import kernel
from panda_core.kernels.spatial import add_scaled, cross, dot, load_twist, scale, store_twist
from trac_ik_py.kernels import goal
from trac_ik_py.kernels.layout import DUAL_QUAT, JOINT, L2, Record, Records


@kernel
def squared_residual(search: Record) -> float:
    """|r|². For the augmented Lagrangian of JOINT, r is shifted by the multipliers."""
    value = 0.0
    for axis in range(6):
        r = search.residual[axis]
        if search.objective == JOINT:
            r = search.shifted[axis] * (1.0 if axis < 3 else goal.ROTATION_WEIGHT)
        value += r * r
        search.force[axis] = 2.0 * r
    return value


@kernel
def screw_coupling(angle: float) -> tuple[float, float]:
    """Return k = 1 / (4 sin²(θ/2)) - 1 / θ², and its derivative divided by θ."""
    if angle < 1e-2:
        return 1.0 / 12.0 + angle * angle / 240.0, 1.0 / 120.0
    a, b = 0.5 / math.sin(0.5 * angle), 1.0 / angle
    return a * a - b * b, 2.0 * b * (b * b * b - a * a * a * math.cos(0.5 * angle))


@kernel
def squared_dual_quaternion_log(search: Record) -> float:
    """|2 log|² of the error's dual quaternion, which is |ω|² + |p|² + k |ω × p|²."""
    p, weighted = load_twist(search.residual)
    rotation = scale(1.0 / goal.ROTATION_WEIGHT, weighted)
    k, k_rate = screw_coupling(math.sqrt(dot(rotation, rotation)))
    swing = cross(rotation, p)
    by_position = add_scaled(p, k, cross(swing, rotation))
    by_rotation = scale(1.0 + 0.5 * k_rate * dot(swing, swing), rotation)
    by_rotation = add_scaled(by_rotation, k, cross(p, swing))
    by_weighted = scale(2.0 / goal.ROTATION_WEIGHT, by_rotation)
    store_twist(scale(2.0, by_position), by_weighted, search.force)
    return dot(rotation, rotation) + dot(p, p) + k * dot(swing, swing)


@kernel
def objective(search: Record, variables: Records) -> float:
    """Return the objective at the residual, and set the variables' `gradient`."""
    if search.objective == DUAL_QUAT:
        value = squared_dual_quaternion_log(search)
    else:
        value = squared_residual(search)
    outer = 1.0
    if search.objective == L2:
        value = math.sqrt(value)
        outer = 0.5 / value
    weight = search.seed_weight if search.objective == JOINT else 0.0
    for variable in variables:
        offset = variable.q - variable.seed
        value += weight * offset * offset
        variable.gradient = 2.0 * weight * offset
        for axis in range(6):
            variable.gradient += outer * variable.column[axis] * search.force[axis]
    return value
