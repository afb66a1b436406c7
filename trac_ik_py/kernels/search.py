"""The search: iterate from the seed, restart when stuck, and report each solution."""

import math

from panda_core.kernels.formula import equals, formula
from panda_core.kernels.jit import entry_point, kernel
from panda_core.kernels.lanes import minimum, read, where
from panda_core.kernels.memory import indices
from panda_core.kernels.spatial import length
from trac_ik_py.kernels import goal, posture
from trac_ik_py.kernels.attempts import count_iteration, first_attempt, is_stuck, next_attempt
from trac_ik_py.kernels.kinematics import forward
from trac_ik_py.kernels.layout import (
    BAD_BOUNDS,
    BAD_POSE,
    BAD_SEED,
    BOTH,
    DUAL_QUAT,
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
from trac_ik_py.kernels.limits import turn_towards
from trac_ik_py.kernels.newton import newton_step
from trac_ik_py.kernels.optimiser import optimiser_step, reset_optimiser

OPTIMISER_PATIENCE = 8.0  # more than Newton's, because a line search spends iterations too
# Iterations that one solver has before the next restart goes to the other.
TURN = 256


@formula
def check_request(search: Record, seed: Array, pose: Array, bounds: Array) -> None:
    """Set the status to SEARCHING, or else to what is wrong with the request."""
    search.status = where(goal.are_bounds(bounds), SEARCHING, BAD_BOUNDS)
    for value in seed:
        search.status = where(abs(value) <= MAX_MAGNITUDE, search.status, BAD_SEED)
    search.status = where(goal.is_pose(pose), search.status, BAD_POSE)


@formula
def begin(
    search: Record,
    variables: Records,
    limits: Records,
    seed: Array,
    pose: Array,
    bounds: Array,
    epsilon: float,
) -> None:
    """Take a request, and forget any earlier search."""
    goal.set_target(search, pose)
    goal.set_bounds(search, bounds, epsilon)
    search.needs_rates |= search.objective >= DUAL_QUAT
    first_attempt(search, variables, limits, seed)
    search.random_state = search.first_random_state
    search.best_cost = search.best_position_error = search.best_rotation_error = math.inf
    search.optimising = equals(search.solver, OPTIMISER)
    search.turn_ends = TURN
    search.settling = False
    reset_optimiser(search)


@formula
def restart(search: Record, variables: Records, limits: Records) -> None:
    """Begin another attempt, with the other solver if this one's turn is over."""
    passes, was_optimising = equals(search.solver, BOTH), search.optimising
    passes &= search.iterations >= search.turn_ends
    search.optimising = (passes & ~was_optimising) | (~passes & was_optimising)
    search.turn_ends = where(passes, search.iterations + TURN, search.turn_ends)
    search.settling = False
    reset_optimiser(search)
    next_attempt(search, variables, limits)


@formula
def keep_as_best(search: Record, variables: Records, cost: float, error: goal.Error) -> None:
    """Remember the present configuration and its error."""
    search.best_cost = cost
    search.best_position_error, search.best_rotation_error = map(length, error)
    for variable in variables:
        variable.best = variable.q


@formula
def write_best(variables: Records, limits: Records, q: Array) -> None:
    """Of the whole turns that give the same pose, it takes those nearest to the seed."""
    for i in indices(variables):
        q[i] = turn_towards(variables[i].best, variables[i].seed, limits[i])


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
        distance = posture.posture_distance(search, variables, limits)
        gain = search.posture_distance - distance
        if gain >= 0.0:
            search.posture_distance = distance
            search.pull = minimum(1.5 * search.pull, 1.0)
            return SETTLING if gain > posture.MIN_GAIN else SOLVED
    if solved or search.stalls > posture.MAX_CORRECTIONS:
        posture.retreat(search, variables)
    return SEARCHING


@entry_point
def advance(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    matrices: Array | None,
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
    An iteration judges the present configuration, and moves on to the next. Without `matrices`
    the optimiser is not even compiled.
    """
    search = state[0]
    if is_new:
        check_request(search, q, pose, bounds)
        if search.status != SEARCHING:
            return search.status, math.inf, math.inf, 0
        begin(search, variables, limits, q, pose, bounds, epsilon)
    status, end = SEARCHING, search.iterations + count
    if search.status == SOLVED:  # Most searches are never resumed, so this waited until now.
        restart(search, variables, limits)
    while status == SEARCHING and search.iterations < end:
        tip = forward(segments, variables, read(search.base), goal.ROTATION_WEIGHT)
        error = goal.error_of(search, tip)
        if search.needs_rates:
            goal.forgive_slack(search, variables)
        solved, cost = goal.weigh(search)
        count_iteration(search, cost)

        if search.settling or (solved and search.has_posture):
            status = judge_settling(search, variables, limits, solved)
        elif solved:
            status = SOLVED
        if status != SEARCHING or cost < search.best_cost:
            # A solution counts as costing nothing, so that only another one can replace it.
            keep_as_best(search, variables, where(solved, 0.0, cost), error)

        if status == SOLVED:
            break
        if status == SETTLING:
            posture.pull(search, variables, limits)
        patience = where(search.optimising, OPTIMISER_PATIENCE, 0.0)
        if not search.settling and is_stuck(search, cost, patience):
            restart(search, variables, limits)
        elif search.optimising and not search.settling:
            if matrices is not None:
                optimiser_step(search, variables, limits, matrices, cost)
        elif search.stalls >= 0:
            newton_step(search, variables, limits, cost)
    search.status = status
    write_best(variables, limits, q)
    return status, search.best_position_error, search.best_rotation_error, search.iterations
