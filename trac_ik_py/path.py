"""Following a dense Cartesian path, each pose within a step of the last."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array, as_configuration, as_poses, as_steps, refusal
from trac_ik_py.kernels.layout import BAD_POSE, MAX_MAGNITUDE, SEARCHING, Array
from trac_ik_py.problem import NO_BOUNDS, Problem, compiled_advance
from trac_ik_py.request import Request, Validity, as_validity, within_step
from trac_ik_py.result import PathResult, Reason, Result
from trac_ik_py.search import Search

MAX_STEP = 0.2  # rad or m
# Spare freedom steers joints out of this share of their range, at either end.
LIMIT_MARGIN = 0.2
# Without a seed, the first pose's solution may be a dead end, so up to this many are tried.
STARTS = 8


class Path:
    """One call of `TracIK.solve_path`."""

    def __init__(
        self,
        problem: Problem,
        poses: ArrayLike,
        bounds: ArrayLike | None,
        max_step: ArrayLike,
        is_valid: Validity | None,
    ) -> None:
        self._problem = problem
        self._poses = as_poses(poses)
        self._bounds = NO_BOUNDS if bounds is None else as_array(bounds, (6,), "bounds")
        self._steps = as_steps(max_step, problem.size)
        self._is_valid = as_validity(is_valid)
        self._check_poses()
        lower, upper = problem.chain.lower, problem.chain.upper
        margin = LIMIT_MARGIN * np.where(upper - lower < MAX_MAGNITUDE, upper - lower, 0.0)
        self._comfortable = lower + margin, upper - margin
        self._is_redundant = problem.size > np.count_nonzero(self._bounds <= problem.epsilon)

    def solve(self, seed: ArrayLike | None) -> PathResult:
        """Follow the path from the seed or, without one, from the start that gets farthest."""
        problem = self._problem
        if seed is not None:
            return self._follow(as_configuration(seed, problem.size, "seed"))
        if len(self._poses) == 0:
            return self._follow(problem.mid_range)
        best = None
        random, start = np.random.default_rng(0), problem.mid_range
        for _ in range(STARTS):
            request = self._request(self._poses[0], start)
            request.posture = start if self._is_redundant and best is None else None
            first = Search(problem, request, "speed").finish()
            if not first:
                return self._broken([], first.reason) if best is None else best
            result = self._follow(first.q)
            if result:
                return result
            if best is None or len(result.q) > len(best.q):
                best = result
            start = problem.mid_range + random.uniform(-np.pi, np.pi, problem.size)
            start = np.clip(start, *self._comfortable)
        assert best is not None
        return best

    def _check_poses(self) -> None:
        problem, advance = self._problem, compiled_advance()
        shared = problem.chain.segments, problem.chain.limits, *problem.workspace()
        q = problem.mid_range.copy()
        for row, pose in enumerate(self._poses):
            status = advance(*shared, q, pose, self._bounds, problem.epsilon, True, 0)[0]
            if status != SEARCHING:
                error = refusal(status, pose, q, self._bounds)
                raise InputError(f"row {row}: {error}") if status == BAD_POSE else error

    def _request(self, pose: Array, seed: Array) -> Request:
        problem = self._problem
        return Request(
            pose, seed, self._bounds, problem.timeout, problem.chain.limits, None, self._is_valid
        )

    def _follow(self, q: Array) -> PathResult:
        problem = self._problem
        rows: list[Array] = []
        for pose in self._poses:
            anywhere = self._request(pose, q)
            near = replace(anywhere, limits=within_step(problem, anywhere.limits, q, self._steps))
            result = Search(problem, near, "speed").finish()
            if not result:
                return self._broken(rows, self._diagnose(result, anywhere))
            q = self._steer_from_limits(near, result.q) if self._is_redundant else result.q
            rows.append(q)
        return PathResult(True, self._table(rows), None, Reason.SOLVED)

    def _steer_from_limits(self, request: Request, q: Array) -> Array:
        """Move along the null space, but no faster than the path itself moves the joints."""
        posture = np.clip(q, *self._comfortable)
        pace = np.abs(q - request.seed).max()
        if pace == 0.0 or np.array_equal(posture, q):
            return q
        limits = within_step(self._problem, request.limits, q, pace)
        request = replace(request, seed=q, limits=limits, posture=posture)
        result = Search(self._problem, request, "speed").finish()
        return result.q if result else q

    def _diagnose(self, failure: Result, anywhere: Request) -> Reason:
        if failure.reason != Reason.OUT_OF_TIME:
            return failure.reason
        result = Search(self._problem, anywhere, "speed").finish()
        return Reason.STEP_TOO_LARGE if result else result.reason

    def _broken(self, rows: list[Array], reason: Reason) -> PathResult:
        return PathResult(False, self._table(rows), len(rows), reason)

    def _table(self, rows: list[Array]) -> Array:
        return np.array(rows).reshape(len(rows), self._problem.size)
