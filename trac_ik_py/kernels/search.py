"""The search: iterate from the seed, restart when stuck, and remember the best configuration."""

import math

from trac_ik_py.kernels import goal
from trac_ik_py.kernels.jit import entry_point, kernel
from trac_ik_py.kernels.kinematics import forward
from trac_ik_py.kernels.layout import (
    BAD_BOUNDS,
    BAD_POSE,
    BAD_SEED,
    MAX_MAGNITUDE,
    SEARCHING,
    SOLVED,
    Array,
    Record,
    Records,
)
from trac_ik_py.kernels.limits import clamp, draw, turn_towards, wrap
from trac_ik_py.kernels.newton import newton_step
from trac_ik_py.kernels.spatial import Vector, dot, load_frame, rotation_vector

# An attempt is stuck after PATIENCE iterations that fail to cut the cost to PROGRESS times what
# it was. Near a solution slow progress means a singularity or a limit, and is worth waiting for.
PROGRESS = 0.8
PATIENCE = 2
NEAR_COST = 1e-4
NEAR_PATIENCE = 10

Report = tuple[int, float, float, int]  # status, position error, rotation error, iterations


@kernel
def set_seed(variables: Records, limits: Records, seed: Array) -> bool:
    """Start from the seed, brought inside the limits, and tell whether it is valid."""
    valid = True
    for index, variable in enumerate(variables):
        valid &= abs(seed[index]) <= MAX_MAGNITUDE
        limit = limits[index]
        variable.q = variable.seed = variable.best = clamp(wrap(seed[index], limit), limit)
    return valid


@kernel
def reset_progress(search: Record) -> None:
    """Forget any earlier search, so that the same request gives the same answer."""
    search.solved = False
    search.iterations = search.restarts = search.stalls = search.random_state = 0
    search.cost_to_beat = search.best_cost = math.inf
    search.best_position_error = search.best_rotation_error = math.inf


@kernel
def keep_as_best(
    search: Record, variables: Records, cost: float, position: Vector, rotation: Vector
) -> None:
    """Remember the present configuration and its error."""
    search.best_cost = cost
    search.best_position_error = math.sqrt(dot(position, position))
    search.best_rotation_error = math.sqrt(dot(rotation, rotation))
    for variable in variables:
        variable.best = variable.q


@kernel
def is_stuck(search: Record, cost: float) -> bool:
    """Record an iteration's cost, and tell whether to give this attempt up."""
    if cost < search.cost_to_beat:
        search.cost_to_beat = PROGRESS * cost
        search.stalls = 0
    else:
        search.stalls += 1
    return bool(search.stalls >= (NEAR_PATIENCE if cost < NEAR_COST else PATIENCE))


@kernel
def restart(search: Record, variables: Records, limits: Records) -> None:
    """Begin another attempt, from the next configuration of a fixed random sequence."""
    search.restarts += 1
    search.cost_to_beat = math.inf
    for index, variable in enumerate(variables):
        variable.q = draw(search, limits[index], variable.seed)


@kernel
def iterate(segments: Records, limits: Records, search: Record, variables: Records) -> None:
    """Judge the present configuration and, unless it is a solution, move on to the next."""
    search.iterations += 1
    tip = forward(segments, variables, load_frame(search.base))
    position, rotation = tip[3], rotation_vector(tip)
    search.solved = goal.set_residual(search, variables, position, rotation)
    cost = goal.cost(search)
    if search.solved or cost < search.best_cost:
        keep_as_best(search, variables, cost, position, rotation)
    if search.solved:
        return
    if is_stuck(search, cost):
        restart(search, variables, limits)
    else:
        newton_step(search, variables, limits, cost)


@entry_point
def resume(
    segments: Records, limits: Records, state: Records, variables: Records, count: int, q: Array
) -> Report:
    """Search for up to `count` more iterations, and write the best configuration so far to q.

    `state` is an array of one SEARCH.
    """
    search = state[0]
    for _ in range(count):
        if search.solved:
            break
        iterate(segments, limits, search, variables)
    for index, variable in enumerate(variables):
        q[index] = turn_towards(variable.best, variable.seed, limits[index])
    status = SOLVED if search.solved else SEARCHING
    return status, search.best_position_error, search.best_rotation_error, search.iterations


@entry_point
def begin(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    count: int,
    q: Array,
    pose: Array,
    bounds: Array,
    epsilon: float,
) -> Report:
    """Check a request whose shapes are right, start its search from q, and `resume` it."""
    search = state[0]
    if not goal.is_pose(pose):
        return BAD_POSE, math.inf, math.inf, 0
    if not set_seed(variables, limits, q):
        return BAD_SEED, math.inf, math.inf, 0
    if not goal.set_bounds(search, bounds, epsilon):
        return BAD_BOUNDS, math.inf, math.inf, 0
    goal.set_target(search, pose)
    reset_progress(search)
    return resume(segments, limits, state, variables, count, q)
