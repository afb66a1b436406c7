"""Many independent solves, on every core."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_count, as_poses, as_rows, refusal
from trac_ik_py.kernels import layout
from trac_ik_py.kernels.approach import approach_rows
from trac_ik_py.kernels.layout import Array, Records
from trac_ik_py.kernels.rows import find_bad_row, solve_rows
from trac_ik_py.problem import NO_BOUNDS, SLICE, Problem
from trac_ik_py.request import Request
from trac_ik_py.result import BatchResult, Reason
from trac_ik_py.search import Search

# Rows that a thread takes at a time: milliseconds of work, so that Ctrl-C is prompt.
MAX_CHUNK = 4096
RETRIES = 30
# Iterations in double precision for a row that the lanes have brought near. Most need only one.
POLISH = 12

_REASON_TYPE = np.array([reason.value for reason in Reason]).dtype


class Batch:
    """One call of `TracIK.solve_batch`. Rows share nothing, so their order does not matter."""

    def __init__(
        self, problem: Problem, poses: ArrayLike, seeds: ArrayLike | None, bounds: ArrayLike | None
    ) -> None:
        self._problem = problem
        self._poses = as_poses(poses)
        count = len(self._poses)
        seeds = problem.mid_range if seeds is None else seeds
        seeds = as_rows(seeds, (count, problem.size), "seeds")
        self._bounds = as_rows(NO_BOUNDS if bounds is None else bounds, (count, 6), "bounds")
        check_rows(problem, self._poses, seeds, self._bounds)
        self._seeds = np.broadcast_to(seeds, (count, problem.size))
        self._stop = threading.Event()
        self._result = BatchResult(
            success=np.zeros(count, bool),
            q=self._seeds.copy(),
            reason=np.full(count, Reason.SOLVED.value, _REASON_TYPE),
            position_error=np.empty(count),
            rotation_error=np.empty(count),
            iterations=np.zeros(count, np.int64),
        )

    def solve(self, threads: int | None) -> BatchResult:
        """Solve every row."""
        threads = _usable_cores() if threads is None else as_count(threads, "threads")
        count = len(self._poses)
        size = min(MAX_CHUNK, 1 + count // (4 * threads))
        chunks = [slice(start, start + size) for start in range(0, count, size)]
        self._solve_chunk(slice(0, 0))  # Compiles in this thread, where Ctrl-C can stop it.
        with ThreadPoolExecutor(threads, "trac_ik_py") as pool:
            try:
                list(pool.map(self._solve_chunk, chunks))
            finally:
                self._stop.set()
        return self._result

    def _solve_chunk(self, rows: slice) -> None:
        problem, success = self._problem, self._result.success[rows]
        if problem.solve_type == "speed" and not self._stop.is_set():
            if problem.solver != "optimiser":
                self._approach(rows)
                self._iterate(rows, POLISH)
            left = rows.start + np.flatnonzero(~success)
            self._result.q[left] = self._seeds[left]
            self._iterate(left, SLICE)
        for row in rows.start + np.flatnonzero(~success):
            if self._stop.is_set():
                return
            self._solve_against_the_clock(row)

    def _approach(self, rows: slice) -> None:
        """Bring the rows near to their solutions, in single precision."""
        problem, chain = self._problem, self._problem.chain
        approach_rows(
            chain.segments.astype(layout.SINGLE_SEGMENT),
            chain.limits,
            np.zeros(1, layout.SEARCH_LANES),
            np.zeros(problem.size, layout.VARIABLE_LANES),
            self._result.q[rows],
            *self._goals(rows),
            SLICE,
            self._result.iterations[rows],
        )

    def _iterate(self, rows: slice | NDArray[np.intp], count: int) -> None:
        """Search on from the rows' q in double precision, which alone can declare a success."""
        problem, result = self._problem, self._result
        chain, errors = problem.chain, (result.position_error, result.rotation_error)
        fields: tuple[Records, ...] = result.q, result.success, *errors, result.iterations
        q, *others = parts = [field[rows] for field in fields]
        workspace, goals = problem.workspace(), self._goals(rows)
        solve_rows(chain.segments, chain.limits, *workspace, q, *goals, count, *others)
        if not isinstance(rows, slice):  # Then the parts are copies.
            for field, part in zip(fields, parts, strict=True):
                field[rows] = part

    def _goals(self, rows: slice | NDArray[np.intp]) -> tuple[Array, Array, float]:
        bounds = self._bounds if len(self._bounds) == 1 else self._bounds[rows]
        return self._poses[rows], bounds, self._problem.epsilon

    def _solve_against_the_clock(self, row: int) -> None:
        problem, result = self._problem, self._result
        request = Request(
            self._poses[row],
            self._seeds[row],
            _row(self._bounds, row),
            problem.timeout,
            problem.chain.limits,
        )
        search = Search(problem, request, problem.solve_type)
        found = search.best
        while not (search.done or self._stop.is_set()):
            found = search.step(16 * SLICE)
        result.success[row], result.q[row] = found.success, found.q
        result.reason[row], result.iterations[row] = found.reason.value, found.iterations
        result.position_error[row] = found.position_error
        result.rotation_error[row] = found.rotation_error


def replace_invalid(
    problem: Problem,
    result: BatchResult,
    poses: ArrayLike,
    bounds: ArrayLike | None,
    threads: int | None,
    are_valid: Callable[[Array], ArrayLike],
) -> BatchResult:
    """Solve the rows that `are_valid` rejects again, each round from one other seed."""
    poses, rows = as_poses(poses), np.flatnonzero(result.success)
    bounds = np.broadcast_to(NO_BOUNDS if bounds is None else np.asarray(bounds), (len(poses), 6))
    middle, random = problem.mid_range, np.random.default_rng(0)
    spread = np.clip(problem.chain.upper - middle, 0.0, np.pi)
    rows = rows[~_verdicts(are_valid, result.q[rows])]
    for seed in middle + random.uniform(-spread, spread, (RETRIES, problem.size)):
        if not len(rows):
            break
        again = Batch(problem, poses[rows], seed, bounds[rows]).solve(threads)
        is_good = again.success & _verdicts(are_valid, again.q)
        for field in "q", "position_error", "rotation_error":
            getattr(result, field)[rows[is_good]] = getattr(again, field)[is_good]
        result.iterations[rows] += again.iterations
        rows = rows[~is_good]
    result.success[rows], result.reason[rows] = False, Reason.IN_COLLISION.value
    return result


def _verdicts(are_valid: Callable[[Array], ArrayLike], q: Array) -> np.ndarray:
    verdicts = np.asarray(are_valid(q), bool)
    if verdicts.shape != (len(q),):
        raise InputError(f"are_valid must give one answer for each of {len(q)} rows of q")
    return verdicts


def check_rows(problem: Problem, poses: Array, seeds: Array, bounds: Array) -> None:
    """Refuse the first malformed row, before any work is done."""
    row, status = find_bad_row(problem.workspace()[0], seeds, poses, bounds)
    if row >= 0:
        error = refusal(status, poses[row], _row(seeds, row), _row(bounds, row))
        raise InputError(f"row {row}: {error}")


def _row(table: Array, row: int) -> Array:
    return np.asarray(table[min(row, len(table) - 1)])


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
