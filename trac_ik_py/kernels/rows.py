"""Many requests in one call, so that their time is spent outside Python.

Poses, seeds and bounds have a row for each request, or one for all.
"""

import math

from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import maximum
from panda_core.kernels.memory import indices
from trac_ik_py.kernels.layout import SEARCHING, SETTLING, SOLVED, Array, Record, Records
from trac_ik_py.kernels.search import advance, check_request


@entry_point
def find_bad_row(state: Records, seeds: Array, poses: Array, bounds: Array) -> tuple[int, int]:
    """Return the first malformed request's index and status, or else -1 and SEARCHING."""
    search = state[0]
    for row in range(len(poses)):
        seed, own = seeds[min(row, len(seeds) - 1)], bounds[min(row, len(bounds) - 1)]
        check_request(search, seed, poses[row], own)
        if search.status != SEARCHING:
            return row, search.status
    return -1, SEARCHING


@entry_point
def solve_rows(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    matrices: Array | None,
    q: Array,
    poses: Array,
    bounds: Array,
    epsilon: float,
    count: int,
    success: Records,
    position_error: Array,
    rotation_error: Array,
    iterations: Records,
) -> None:
    """Give each row up to `count` iterations from its q. Write its results, and add its effort."""
    for i in range(len(q)):
        pose, own = poses[min(i, len(poses) - 1)], bounds[min(i, len(bounds) - 1)]
        # Seeds for one pose would otherwise all restart alike, and find the same solution.
        state[0].first_random_state = i if len(poses) == 1 else 0
        status, used, success[i] = SETTLING, 0, False
        while status == SETTLING:
            is_new, left = used == 0, count - used
            status, position_error[i], rotation_error[i], used = advance(
                segments, limits, state, variables, matrices, q[i], pose, own, epsilon, is_new, left
            )
            success[i] |= status <= SETTLING
        iterations[i] += used


@formula
def extrapolate(q: Array, last: Array, before: Array) -> None:
    for i in indices(q):
        q[i] = last[i] + (last[i] - before[i])


@formula
def largest_gap(search: Record, a: Array, b: Array, allowed: Array) -> float:
    """Return the most by which two configurations differ in a joint, beyond what is allowed."""
    search.distance = -math.inf
    for i in indices(a):
        search.distance = maximum(search.distance, abs(a[i] - b[i]) - allowed[i])
    return search.distance


@entry_point
def follow_rows(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    matrices: Array | None,
    q: Array,
    poses: Array,
    bounds: Array,
    epsilon: float,
    count: int,
    steps: Array,
    coasts: bool,
    done: int,
) -> int:
    """Go on along a path, of which `done` poses are solved, for as long as that is easy.

    q has a row for the start and one for each pose. Returns how many poses are solved then.
    """
    is_new = count >= 0  # True, but as a literal it would compile `advance` a second time.
    for i in range(done, len(poses)):
        last, row, pose = q[i], q[i + 1], poses[i]
        extrapolate(row, last, q[i - (coasts and i > 1)])
        status = advance(
            segments, limits, state, variables, matrices, row, pose, bounds, epsilon, is_new, count
        )[0]
        if status != SOLVED or largest_gap(state[0], row, last, steps) > 0.0:
            return i
    return len(poses)


@entry_point
def keep_distinct(state: Records, q: Array, steps: Array, is_kept: Records) -> None:
    """Keep only the rows that are more than a step, in some joint, from each earlier kept one."""
    for row in range(len(q)):
        for other in range(row):
            if is_kept[other] and largest_gap(state[0], q[row], q[other], steps) <= 0.0:
                is_kept[row] = False
                break
