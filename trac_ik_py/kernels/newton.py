"""One Newton step along the damped pseudo-inverse: dq = -Jᵀ (J Jᵀ + λ I)⁻¹ residual."""

from typing import Any

from panda_core.kernels.formula import formula
from panda_core.kernels.jit import kernel
from panda_core.kernels.lanes import Mask, any_lane, is_single, where
from panda_core.kernels.spatial import dot, load_twist
from trac_ik_py.kernels.layout import Record, Records
from trac_ik_py.kernels.limits import clamp, is_outside, wrap

# λ follows the cost: short steps far from the goal, quadratic convergence near it.
DAMPING_PER_COST = 0.05
# From a seed close to the goal, more damping keeps a step near a singularity from leaping away.
WARM_DAMPING_PER_COST = 1.0
# Keeps J Jᵀ + λ I invertible at a singularity, and with fewer than six joints.
MIN_DAMPING = 1e-12
MIN_SINGLE_DAMPING = 2e-6

Six = tuple[Any, ...]
Triangle = tuple[Six, ...]  # the rows of a symmetric 6x6 matrix, each up to the diagonal


@formula
def zero_matrix(search: Record) -> Triangle:
    zero = where(search.warm, 0.0, 0.0)  # In lanes, if the search is.
    return tuple((zero,) * (i + 1) for i in range(6))


@formula
def damped(normal: Triangle, search: Record, cost: float) -> Triangle:
    """Add λ I."""
    least = MIN_SINGLE_DAMPING if is_single(cost) else MIN_DAMPING
    damping = where(search.warm, WARM_DAMPING_PER_COST, DAMPING_PER_COST) * cost + least
    return tuple((*row[:-1], row[-1] + damping) for row in normal)


def _plus_outer_product(matrix: Triangle, a: Six, b: Six) -> Triangle:
    return tuple(tuple(matrix[i][j] + a[i] * b[j] for j in range(i + 1)) for i in range(6))


@formula
def with_joint(normal: Triangle, variable: Record) -> Triangle:
    """Add a joint's share of J Jᵀ."""
    column = variable.column
    return _plus_outer_product(normal, column, column)


@formula
def solve_for_force(normal: Triangle, search: Record) -> Six:
    """Return normal⁻¹ residual, by the factors L D Lᵀ."""
    rows, x, factors = [list(row) for row in normal], list(search.residual), {}
    for k in range(6):
        inverse = 1.0 / rows[k][k]
        for i in range(k + 1, 6):
            factors[i, k] = rows[i][k] * inverse
            x[i] -= factors[i, k] * x[k]
            for j in range(k + 1, i + 1):
                rows[i][j] -= factors[i, k] * rows[j][k]
        x[k] *= inverse
    for i in range(5, 0, -1):
        for k in range(i):
            x[k] -= factors[i, k] * x[i]
    return tuple(x)


@formula
def propose(variable: Record, limit: Record, force: Six) -> Mask:
    """Set a joint's `next`, and tell whether that is beyond a limit."""
    (linear, angular), (push, twist) = load_twist(variable.column), load_twist(force)
    variable.next = q = variable.q - (dot(linear, push) + dot(angular, twist))
    return any_lane(is_outside(q, limit))


@formula
def wrap_round(variable: Record, limit: Record) -> Mask:
    """Bring `next` inside by whole turns, and tell whether it is beyond a limit still."""
    variable.next = q = wrap(variable.next, limit)
    return any_lane(is_outside(q, limit))


@formula
def pin(normal: Triangle, search: Record, variable: Record, limit: Record) -> Triangle:
    """Put a joint at the limit that it would pass, and leave the rest of the step to the others.

    Its column becomes zero, and the result is the normal matrix without it.
    """
    is_pinned, q, column = is_outside(variable.next, limit), variable.q, variable.column
    variable.next = end = clamp(variable.next, limit)
    variable.q = where(is_pinned, end, q)
    taken = where(is_pinned, column, (0.0,) * 6)
    variable.column = where(is_pinned, (0.0,) * 6, column)
    search.residual = tuple(r + (end - q) * c for r, c in zip(search.residual, taken, strict=True))
    return _plus_outer_product(normal, tuple(-c for c in taken), taken)


@formula
def take_step(variables: Records) -> None:
    for variable in variables:
        variable.q = variable.next


@kernel
def newton_step(search: Record, variables: Records, limits: Records, cost: float) -> None:
    """Move q, or its lanes, by one step inside the limits. Uses up the residual and the columns."""
    normal = zero_matrix(search)
    for variable in variables:
        normal = with_joint(normal, variable)
    normal, has_pinned = damped(normal, search, cost), True
    while has_pinned:  # Each round but the last pins another joint.
        force, has_pinned = solve_for_force(normal, search), False
        for i in range(len(variables)):
            variable, limit = variables[i], limits[i]
            if propose(variable, limit, force) and wrap_round(variable, limit):
                normal, has_pinned = pin(normal, search, variable, limit), True
    take_step(variables)
