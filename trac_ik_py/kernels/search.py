"""The search: iterate from the seed, restart when stuck, and report each solution."""

import math

from panda_core.kernels.jit import entry_point, kernel
from panda_core.kernels.spatial import Vector, dot, load_frame, rotation_vector
from trac_ik_py.kernels import goal, posture
from trac_ik_py.kernels.kinematics import forward
from trac_ik_py.kernels.layout import (
    BAD_BOUNDS,
    BAD_POSE,
    BAD_SEED,
    BOTH,
    MAX_MAGNITUDE,
    OPTIMISER,
    SEARCHING,
    SETTLING,
    SOLVED,
    Array,
    Record,
    Records,
    Report,
)
from trac_ik_py.kernels.limits import clamp, draw, turn_towards, wrap
from trac_ik_py.kernels.newton import newton_step
from trac_ik_py.kernels.optimiser import optimiser_step, reset_optimiser

# An attempt is stuck after PATIENCE iterations that fail to cut the cost to PROGRESS times what
# it was. Near a solution slow progress means a singularity or a limit, and is worth waiting for.
PROGRESS = 0.8
PATIENCE = 2
NEAR_COST = 1e-4
NEAR_PATIENCE = 10
OPTIMISER_PATIENCE = 8  # more, because a line search spends iterations too
# A seed whose cost is below WARM_COST probably has a solution nearby, which a restart would lose.
WARM_COST = 5e-3
WARM_PATIENCE = 20
# Iterations that one solver has before the next restart goes to the other.
TURN = 256


@kernel
def check_request(search: Record, seed: Array, pose: Array, bounds: Array, epsilon: float) -> int:
    """Take the bounds, and return SEARCHING or else what is wrong with the request."""
    if not goal.is_pose(pose):
        return BAD_POSE
    for i in range(len(seed)):
        if not abs(seed[i]) <= MAX_MAGNITUDE:
            return BAD_SEED
    return SEARCHING if goal.set_bounds(search, bounds, epsilon) else BAD_BOUNDS


@kernel
def begin(search: Record, variables: Records, limits: Records, seed: Array) -> None:
    """Start from the seed, brought inside the limits, and forget any earlier search."""
    for i in range(len(variables)):
        variable, limit = variables[i], limits[i]
        variable.q = variable.seed = variable.best = clamp(wrap(seed[i], limit), limit)
    search.iterations = search.stalls = search.random_state = 0
    search.cost_to_beat = search.best_cost = math.inf
    search.best_position_error = search.best_rotation_error = math.inf
    search.optimising = search.solver == OPTIMISER
    search.turn_ends = TURN
    search.settling = False
    reset_optimiser(search)


@kernel
def restart(search: Record, variables: Records, limits: Records) -> None:
    """Begin another attempt, from the next configuration of a fixed random sequence."""
    search.cost_to_beat = math.inf
    search.warm = search.settling = False
    if search.solver == BOTH and search.iterations >= search.turn_ends:
        search.optimising = not search.optimising
        search.turn_ends = search.iterations + TURN
    reset_optimiser(search)
    for i in range(len(variables)):
        variables[i].q = draw(search, limits[i], variables[i].seed)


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
        return False
    search.stalls += 1
    patience = WARM_PATIENCE if search.warm else NEAR_PATIENCE if cost < NEAR_COST else PATIENCE
    return bool(search.stalls >= patience + search.optimising * OPTIMISER_PATIENCE)


@kernel
def judge_settling(search: Record, variables: Records, limits: Records, solved: bool) -> int:
    """Judge an iteration on the way to the posture. Sets `stalls` to -1 if it was undone.

    Returns SETTLING if q is a solution to pull from, SOLVED if it is the last, else SEARCHING.
    """
    if not search.settling:
        search.settling, search.pull, search.posture_distance = True, 1.0, math.inf
        reset_optimiser(search)  # Its multipliers would bend Newton's steps.
    elif search.stalls < 0:
        return SETTLING if search.pull >= posture.MIN_PULL else SOLVED
    search.stalls += 1
    if solved:
        distance = posture.posture_distance(variables, limits)
        gain = search.posture_distance - distance
        if gain >= 0.0:
            search.posture_distance = distance
            search.pull = min(1.5 * search.pull, 1.0)
            return SETTLING if gain > posture.MIN_GAIN else SOLVED
    if solved or search.stalls > posture.MAX_CORRECTIONS:
        posture.retreat(search, variables)
    return SEARCHING


@kernel
def iterate(
    segments: Records, limits: Records, search: Record, variables: Records, matrices: Array
) -> int:
    """Judge the present configuration, move on to the next, and return what the first was."""
    tip = forward(segments, variables, load_frame(search.base), goal.ROTATION_WEIGHT)
    position, rotation = tip[3], rotation_vector(tip)
    solved = goal.set_residual(search, variables, position, rotation)
    cost = goal.cost(search)
    if search.iterations == 0:
        search.warm = cost < WARM_COST
    search.iterations += 1

    status = SOLVED if solved else SEARCHING
    if search.settling or (solved and search.has_posture):
        status = judge_settling(search, variables, limits, solved)
    if status != SEARCHING or cost < search.best_cost:
        # A solution counts as costing nothing, so that only another one can replace it.
        keep_as_best(search, variables, 0.0 if solved else cost, position, rotation)

    if status == SETTLING:
        posture.pull(search, variables, limits)
    if status == SOLVED or (not search.settling and is_stuck(search, cost)):
        restart(search, variables, limits)
    elif search.optimising and not search.settling:
        optimiser_step(search, variables, limits, matrices, cost)
    elif search.stalls >= 0:
        newton_step(search, variables, limits, cost)
    return status


@entry_point
def advance(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    matrices: Array,
    q: Array,
    pose: Array,
    bounds: Array,
    epsilon: float,
    is_new: bool,
    count: int,
) -> Report:
    """Search until the next solution, or for `count` iterations, and write the best to q.

    `state` is an array of one SEARCH. A new request, whose shapes must be right, is checked and
    starts from q. Starting and resuming share one function so that it is compiled only once.
    """
    search = state[0]
    status = SEARCHING
    if is_new:
        status = check_request(search, q, pose, bounds, epsilon)
        if status != SEARCHING:
            return status, math.inf, math.inf, 0
        goal.set_target(search, pose)
        begin(search, variables, limits, q)
    end = search.iterations + count
    while status == SEARCHING and search.iterations < end:
        status = iterate(segments, limits, search, variables, matrices)
    for i in range(len(variables)):
        q[i] = turn_towards(variables[i].best, variables[i].seed, limits[i])
    return status, search.best_position_error, search.best_rotation_error, search.iterations
