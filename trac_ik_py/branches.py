"""Many solutions of one pose, for a caller such as a planner that chooses among them."""

import numpy as np

from trac_ik_py.inputs import as_array, refusal
from trac_ik_py.kernels.layout import SEARCHING, Array, Records
from trac_ik_py.kernels.rows import find_bad_row, keep_distinct, solve_rows
from trac_ik_py.problem import NO_BOUNDS, Problem

_NO_BOUNDS = NO_BOUNDS[None]


class Branches:
    """The solutions of a pose that seeds lead to. One thread at a time may use it.

    Each seed has a fixed number of iterations, so a busy machine gives the same answers. Limits are
    arrays of `layout.LIMIT`.

    Raises:
        InputError: if the pose, (4, 4), or `near`, (n,), is malformed.
    """

    def __init__(self, problem: Problem, pose: Array, near: Array, iterations: int) -> None:
        self._problem, self._iterations = problem, iterations
        self._poses = as_array(pose, (4, 4), "pose")[None]
        near = as_array(near, problem.shape, "seed")
        self._state, self._variables, _ = self._workspace = problem.workspace()
        status = find_bad_row(self._state, near[None], self._poses, _NO_BOUNDS)[1]
        if status != SEARCHING:
            raise refusal(status, self._poses[0], near, NO_BOUNDS)
        self._variables["posture"] = near

    def solve(self, seeds: Array, limits: Records, is_pulled: bool = False) -> Array:
        """Return a row for each seed that led to a solution, which may be pulled to `near`."""
        problem, q, count = self._problem, np.array(seeds, float, order="C"), len(seeds)
        success, errors = np.empty(count, bool), np.empty(count)
        self._state["has_posture"] = is_pulled
        solve_rows(
            problem.chain.segments,
            limits,
            *self._workspace,
            q,
            self._poses,
            _NO_BOUNDS,
            problem.epsilon,
            self._iterations,
            success,
            errors,
            errors,
            np.zeros(count, np.int64),
        )
        return q[success]

    def distinct(self, q: Array, apart: float) -> Array:
        """Leave out each row that is within `apart`, in every joint, of an earlier one."""
        is_kept = np.ones(len(q), bool)
        keep_distinct(self._state, q, np.full(self._problem.size, apart), is_kept)
        return q[is_kept]
