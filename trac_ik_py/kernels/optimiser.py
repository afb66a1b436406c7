"""Bound-constrained minimisation: projected BFGS with an active set and an Armijo line search.

One call is one evaluation of the objective. `matrices` is 2xNxN: the Hessian's estimate, and
space for its factor.
"""

import math

from panda_core.kernels.formula import formula
from panda_core.kernels.jit import kernel
from trac_ik_py.kernels.goal import ROTATION_WEIGHT
from trac_ik_py.kernels.layout import DUAL_QUAT, JOINT, L2, Array, Record, Records
from trac_ik_py.kernels.limits import clamp
from trac_ik_py.kernels.objectives import objective

SUFFICIENT_DECREASE = 1e-4
BACKTRACK = 0.3
FIRST_DAMPING_PER_COST = 0.3
# JOINT weighs the distance to the seed against the pose. The multipliers are updated, and the
# weight is cut, once a step promises less than INNER_TOLERANCE times the cost, or steps stall.
FIRST_SEED_WEIGHT = 3e-3
SMALL_SEED_WEIGHT = 1e-4
SEED_FADE_ITERATIONS = 300
SEED_WEIGHT_CUT = 0.5
INNER_TOLERANCE = 0.1
INNER_PROGRESS = 0.995
INNER_PATIENCE = 4


@formula
def reset_optimiser(search: Record) -> None:
    """Forget the last attempt."""
    search.has_hessian = False
    search.origin_value = math.inf
    # The weight fades, or the seed could draw every attempt into the same dead end.
    age = search.iterations / SEED_FADE_ITERATIONS
    search.seed_weight = FIRST_SEED_WEIGHT / (1.0 + age * age)
    search.shift = (0.0,) * 6


@kernel
def guess_hessian(search: Record, variables: Records, matrices: Array, cost: float) -> None:
    """Start from the damped Gauss-Newton matrix, scaled for the objective."""
    linear = 1.0 / math.sqrt(cost) if search.objective == L2 else 2.0
    angular = (
        linear / (ROTATION_WEIGHT * ROTATION_WEIGHT) if search.objective == DUAL_QUAT else linear
    )
    damping = FIRST_DAMPING_PER_COST * cost + (search.objective == JOINT) * search.seed_weight
    for i in range(len(variables)):
        for j in range(len(variables)):
            entry = angular * damping if i == j else 0.0
            for axis in range(6):
                weight = linear if axis < 3 else angular
                entry += weight * variables[i].column[axis] * variables[j].column[axis]
            matrices[0, i, j] = entry
    search.has_hessian = True


@kernel
def update_hessian(variables: Records, matrices: Array) -> None:
    """Apply the BFGS formula to the last step, with Powell's damping to stay positive definite."""
    size = len(variables)
    expected = observed = 0.0  # curvature along the step s
    for i in range(size):
        variable = variables[i]
        variable.next = 0.0  # B s
        for j in range(size):
            variable.next += matrices[0, i, j] * (variables[j].q - variables[j].origin)
        variable.direction = variable.gradient - variable.origin_gradient  # y
        expected += (variable.q - variable.origin) * variable.next
        observed += (variable.q - variable.origin) * variable.direction
    if not expected > 0.0:
        return
    trust = 1.0 if observed >= 0.2 * expected else 0.8 * expected / (expected - observed)
    gain, loss = 1.0 / (expected + trust * (observed - expected)), 1.0 / expected
    for i in range(size):
        a = variables[i]
        a.direction = a.next + trust * (a.direction - a.next)
        for j in range(i + 1):
            b = variables[j]
            change = gain * a.direction * b.direction - loss * a.next * b.next
            matrices[0, i, j] = matrices[0, j, i] = matrices[0, i, j] + change


@kernel
def set_origin(variables: Records, limits: Records) -> None:
    """Start a line search at q, and pin the joints that the gradient presses against a limit."""
    for i in range(len(variables)):
        variable = variables[i]
        variable.origin, variable.origin_gradient = variable.q, variable.gradient
        variable.pinned = variable.q == (
            limits[i].lower if variable.gradient > 0.0 else limits[i].upper
        )


@kernel
def set_direction(variables: Records, matrices: Array) -> float:
    """Solve B d = -gradient for the free joints, by Cholesky, and return -gradient · d."""
    size = len(variables)
    decrease = 0.0
    for i in range(size):
        remainder = -variables[i].gradient
        for j in range(i + 1):
            entry = matrices[0, i, j]
            for k in range(j):
                entry -= matrices[1, i, k] * matrices[1, j, k]
            if j < i:
                matrices[1, i, j] = entry * matrices[1, j, j]
                remainder -= matrices[1, i, j] * variables[j].direction
            else:
                # The diagonal is kept inverted. A zero there takes its joint out of the system.
                free = entry > 0.0 and not variables[i].pinned
                matrices[1, i, i] = 1.0 / math.sqrt(entry) if free else 0.0
        variables[i].direction = remainder * matrices[1, i, i]
        decrease += variables[i].direction * variables[i].direction
    for i in range(size - 1, -1, -1):
        remainder = variables[i].direction
        for k in range(i + 1, size):
            remainder -= matrices[1, k, i] * variables[k].direction
        variables[i].direction = remainder * matrices[1, i, i]
    return decrease


@kernel
def is_good_step(search: Record, variables: Records, value: float) -> bool:
    """Armijo's test, along the projected path."""
    promised = 0.0
    for variable in variables:
        promised += variable.origin_gradient * (variable.q - variable.origin)
    return bool(value <= search.origin_value + SUFFICIENT_DECREASE * min(promised, 0.0))


@kernel
def update_multipliers(search: Record) -> None:
    """Take the augmented Lagrangian's outer step. The changed objective is then read at q again."""
    search.seed_weight *= SEED_WEIGHT_CUT
    for axis in range(6):
        search.shift[axis] = SEED_WEIGHT_CUT * search.shifted[axis]
    search.origin_value = math.inf
    search.step_length = 0.0


@kernel
def optimiser_step(
    search: Record, variables: Records, limits: Records, matrices: Array, cost: float
) -> None:
    """Accept q and set out in a new direction, or else step back towards the last one accepted."""
    value = objective(search, variables)
    if search.has_hessian and not is_good_step(search, variables, value):
        search.step_length *= BACKTRACK
    else:
        if search.has_hessian:
            update_hessian(variables, matrices)
        else:
            guess_hessian(search, variables, matrices, cost)
        set_origin(variables, limits)
        seed_matters = search.objective == JOINT and search.seed_weight > SMALL_SEED_WEIGHT
        if seed_matters and value < INNER_PROGRESS * search.origin_value < math.inf:
            search.stalls = 0  # Nearing the seed is progress, though the pose's error may grow.
        search.origin_value, search.step_length = value, 1.0
        decrease = set_direction(variables, matrices)
        stalled = (search.stalls + 1) % INNER_PATIENCE == 0
        if search.objective == JOINT and (stalled or decrease < INNER_TOLERANCE * cost):
            update_multipliers(search)
    for i in range(len(variables)):
        variable = variables[i]
        variable.q = clamp(variable.origin + search.step_length * variable.direction, limits[i])
