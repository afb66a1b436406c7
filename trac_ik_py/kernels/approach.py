"""Newton's attempts for eight rows of a batch at once, in single precision.

They only bring each row near to a solution. `rows.solve_rows` then judges it in double precision,
and takes any steps that are left. No lane affects another, so a row's answer is its own.
"""

from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import EVERY_LANE, Mask, bits, lowest_bit, maximum, read, where
from panda_core.kernels.memory import in_lane, indices
from panda_core.kernels.spatial import invert, load_frame
from trac_ik_py.kernels import goal
from trac_ik_py.kernels.attempts import count_iteration, first_attempt, is_stuck, next_attempt
from trac_ik_py.kernels.kinematics import forward
from trac_ik_py.kernels.layout import Array, Record, Records
from trac_ik_py.kernels.limits import clamp, turn_towards
from trac_ik_py.kernels.newton import newton_step

# Metres and radians. A step from this near leaves about the square of the error.
NEAR = 3e-4


@formula
def load(
    searches: Records,
    variables: Records,
    lane: int,
    limits: Records,
    seeds: Array,
    poses: Array,
    bounds: Array,
    epsilon: float,
    row: int,
) -> None:
    """Give a row to a lane."""
    search = in_lane(searches, lane)[0]
    search.row, search.base = row, invert(load_frame(poses[row]))
    goal.set_bounds(search, bounds, epsilon)
    search.epsilon = maximum(epsilon, NEAR)
    first_attempt(search, in_lane(variables, lane), limits, seeds[row])


@formula
def unload(
    searches: Records, variables: Records, lane: int, limits: Records, q: Array, iterations: Records
) -> None:
    """A seed that was near from the start stays as it is, with all its digits."""
    search = in_lane(searches, lane)[0]
    row, has_moved = q[search.row], search.iterations > 1.0
    iterations[search.row] = where(has_moved, search.iterations, 0.0)
    for i in indices(variables):
        variable, limit = in_lane(variables, lane)[i], limits[i]
        found = turn_towards(clamp(variable.q, limit), variable.seed, limit)
        row[i] = where(has_moved, found, row[i])


@formula
def restart(searches: Records, variables: Records, lane: int, limits: Records) -> None:
    next_attempt(in_lane(searches, lane)[0], in_lane(variables, lane), limits)


@formula
def needs_rates(search: Record) -> Mask:
    return search.needs_rates


@formula
def has_used(search: Record, count: int) -> Mask:
    return search.iterations >= count


@entry_point
def approach_rows(
    segments: Records,
    limits: Records,
    searches: Records,
    variables: Records,
    q: Array,
    poses: Array,
    bounds: Array,
    epsilon: float,
    count: int,
    iterations: Records,
) -> None:
    """Move each row of q near to a solution, and note the iterations that took.

    A row that needs more than `count` is left as it was. `bounds` may be one row for all.
    """
    search, row, busy = searches[0], 0, 0
    while busy or row < len(q):
        while busy != EVERY_LANE and row < len(q):
            lane, own = lowest_bit(~busy), bounds[min(row, len(bounds) - 1)]
            load(searches, variables, lane, limits, q, poses, own, epsilon, row)
            busy, row = busy | 1 << lane, row + 1

        tip = forward(segments, variables, read(search.base), goal.ROTATION_WEIGHT)
        goal.error_of(search, tip)
        if bits(needs_rates(search)):
            goal.forgive_slack(search, variables)
        is_near, cost = goal.weigh(search)
        count_iteration(search, cost)
        arrived, stuck = busy & bits(is_near), bits(is_stuck(search, cost, 0.0))
        newton_step(search, variables, limits, cost)

        busy &= ~(arrived | bits(has_used(search, count)))
        stuck &= busy
        while arrived:
            unload(searches, variables, lowest_bit(arrived), limits, q, iterations)
            arrived &= arrived - 1
        while stuck:
            restart(searches, variables, lowest_bit(stuck), limits)
            stuck &= stuck - 1
