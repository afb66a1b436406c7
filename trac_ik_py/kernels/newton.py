"""One Newton step along the damped pseudo-inverse: dq = -Jᵀ (J Jᵀ + λ I)⁻¹ residual."""

from panda_core.kernels.jit import kernel
from panda_core.kernels.spatial import IDENTITY, ZERO, add_scaled, load_twist, scale, store_twist
from trac_ik_py.kernels.layout import Array, Record, Records
from trac_ik_py.kernels.limits import clamp, is_inside, wrap

# λ follows the cost: short steps far from the goal, quadratic convergence near it.
DAMPING_PER_COST = 0.05
# From a seed close to the goal, more damping keeps a step near a singularity from leaping away.
WARM_DAMPING_PER_COST = 1.0
# Keeps J Jᵀ + λ I invertible at a singularity, and with fewer than six joints.
MIN_DAMPING = 1e-12


@kernel
def add_outer_product(matrix: Array, sign: float, column: Array) -> None:
    """Add sign * column columnᵀ to the lower triangle of a 6x6 matrix."""
    linear, angular = load_twist(column)
    values = linear + angular  # A copy, or every write to the matrix would force a new read.
    for i in range(6):
        for j in range(6):
            if j <= i:  # Loops of a fixed length are unrolled.
                matrix[i, j] += sign * values[i] * values[j]


@kernel
def factorise(matrix: Array, factor: Array) -> None:
    """Factorise a 6x6 matrix, given by its lower triangle, as L D Lᵀ.

    `factor` gets L below its diagonal, 1 / D on it, and D Lᵀ above it.
    """
    for i in range(6):
        for j in range(i + 1):
            entry = matrix[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[k, j]
            if j < i:
                factor[j, i] = entry
                factor[i, j] = entry * factor[j, j]
            else:
                factor[i, i] = 1.0 / entry


@kernel
def substitute(factor: Array, b: Array, x: Array) -> None:
    """Solve L D Lᵀ x = b."""
    for i in range(6):
        entry = b[i]
        for k in range(i):
            entry -= factor[i, k] * x[k]
        x[i] = entry
    for i in range(5, -1, -1):
        entry = x[i] * factor[i, i]
        for k in range(i + 1, 6):
            entry -= factor[k, i] * x[k]
        x[i] = entry


@kernel
def set_normal_matrix(search: Record, variables: Records, damping: float) -> None:
    """Set J Jᵀ + λ I, with every joint free."""
    # The half rows of its lower triangle are summed as tuples, which stay in registers.
    r0, r1, r2 = (
        scale(damping, IDENTITY[0]),
        scale(damping, IDENTITY[1]),
        scale(damping, IDENTITY[2]),
    )
    r3, r4, r5, left3, left4, left5 = r0, r1, r2, ZERO, ZERO, ZERO
    for variable in variables:
        variable.pinned = False
        v, w = load_twist(variable.column)
        r0, r1, r2 = add_scaled(r0, v[0], v), add_scaled(r1, v[1], v), add_scaled(r2, v[2], v)
        r3, r4, r5 = add_scaled(r3, w[0], w), add_scaled(r4, w[1], w), add_scaled(r5, w[2], w)
        left3, left4, left5 = (
            add_scaled(left3, w[0], v),
            add_scaled(left4, w[1], v),
            add_scaled(left5, w[2], v),
        )
    normal = search.normal
    normal[0, 0], normal[1, 0], normal[1, 1] = r0[0], r1[0], r1[1]
    store_twist(r2, ZERO, normal[2])
    store_twist(left3, (r3[0], 0.0, 0.0), normal[3])
    store_twist(left4, (r4[0], r4[1], 0.0), normal[4])
    store_twist(left5, r5, normal[5])


@kernel
def pin(search: Record, variable: Record, q: float) -> None:
    """Fix a joint's step at q, and leave what remains of the residual to the others."""
    variable.pinned = True
    variable.next = q
    add_outer_product(search.normal, -1.0, variable.column)
    for axis in range(6):
        search.residual[axis] += (q - variable.q) * variable.column[axis]


@kernel
def propose_step(search: Record, variables: Records, limits: Records) -> bool:
    """Set the free joints' `next`, and pin those that pass a limit. Tell whether none did."""
    factorise(search.normal, search.factor)
    substitute(search.factor, search.residual, search.force)
    feasible = True
    for index, variable in enumerate(variables):
        if variable.pinned:
            continue
        step = 0.0
        for axis in range(6):
            step -= variable.column[axis] * search.force[axis]
        variable.next = wrap(variable.q + step, limits[index])
        if not is_inside(variable.next, limits[index]):
            pin(search, variable, clamp(variable.next, limits[index]))
            feasible = False
    return feasible


@kernel
def newton_step(search: Record, variables: Records, limits: Records, cost: float) -> None:
    """Move q by one step that stays inside the limits. Uses up the residual."""
    damping_per_cost = WARM_DAMPING_PER_COST if search.warm else DAMPING_PER_COST
    set_normal_matrix(search, variables, damping_per_cost * cost + MIN_DAMPING)
    for _ in range(len(variables) + 1):  # Each round but the last pins another joint.
        if propose_step(search, variables, limits):
            break
    for variable in variables:
        variable.q = variable.next
