"""Many requests in one call, so that threads spend their time outside Python."""

from panda_core.kernels.jit import entry_point
from trac_ik_py.kernels.layout import SEARCHING, SOLVED, Array, Records
from trac_ik_py.kernels.search import advance, check_request


@entry_point
def find_bad_row(state: Records, seeds: Array, poses: Array, bounds: Array) -> tuple[int, int]:
    """Return the first malformed request's index and status, or else -1 and SEARCHING."""
    for row in range(len(poses)):
        status = check_request(state[0], seeds[row], poses[row], bounds[row], 0.0)
        if status != SEARCHING:
            return row, status
    return -1, SEARCHING


@entry_point
def solve_rows(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    matrices: Array,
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
    """Give each row up to `count` iterations from its q, and write its results."""
    is_new = count >= 0  # True, but as a literal it would compile `advance` a second time.
    for i in range(len(poses)):
        status, position_error[i], rotation_error[i], iterations[i] = advance(
            segments,
            limits,
            state,
            variables,
            matrices,
            q[i],
            poses[i],
            bounds[i],
            epsilon,
            is_new,
            count,
        )
        success[i] = status == SOLVED
