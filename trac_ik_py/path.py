"""Following a dense Cartesian path, each pose within a step of the last."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array, as_configuration, as_poses, as_steps, refusal
from trac_ik_py.kernels.layout import BAD_POSE, WIDEST_RANGE, Array
from trac_ik_py.kernels.rows import find_bad_row, follow_rows
from trac_ik_py.problem import NO_BOUNDS, Problem
from trac_ik_py.request import Limits, Request, Validity, as_validity, narrowed_to, within_step
from trac_ik_py.result import PathResult, Reason, Result
from trac_ik_py.search import Search

MAX_STEP = 0.2  # rad or m
# Spare freedom steers joints out of this share of their range, at either end. If the path breaks
# all the same, it is tried again with the next: a steady pull to mid-range.
LIMIT_MARGINS = (0.25, 0.5)
# Without a seed, the first pose's solution may be a dead end, so up to this many are tried.
STARTS = 24
# Where steering by the limits breaks, it aims at up to this many solutions of poses farther on.
AIMS = 64
EASY_ITERATIONS = 16  # A pose next to the last takes three or four.


class Path:
    """One call of `TracIK.solve_path`."""

    def __init__(
        self,
        problem: Problem,
        poses: ArrayLike,
        bounds: ArrayLike | None,
        max_step: ArrayLike,
        is_valid: Validity | None,
        limits: Limits | None,
        steer: bool,
    ) -> None:
        self._problem = problem
        self._poses = as_poses(poses)
        self._bounds = NO_BOUNDS if bounds is None else as_array(bounds, (6,), "bounds")
        self._steps = np.full(problem.size, as_steps(max_step, problem.size))
        self._is_valid = as_validity(is_valid)
        self._limits, self._margins = (
            narrowed_to(problem, limits),
            LIMIT_MARGINS if steer else (0.0,),
        )
        self._check_poses()
        lower, upper = problem.chain.lower, problem.chain.upper
        self._ranges = np.where(upper - lower <= WIDEST_RANGE, upper - lower, 0.0)
        self._is_redundant = problem.size > np.count_nonzero(self._bounds <= problem.epsilon)

    def solve(self, seed: ArrayLike | None) -> PathResult:
        """Follow the path from the seed or, without one, from the start that gets farthest."""
        problem = self._problem
        if seed is not None:
            start = as_configuration(seed, problem.size, "seed")
            return self._aim_ahead(start, self._follow(start))
        if len(self._poses) == 0:
            return self._follow(problem.mid_range)
        best = None
        for start in self._starts():
            request = self._request(self._poses[0], start)
            request.posture = start if self._is_redundant else None
            first = Search(problem, request, "speed").finish()
            if not first:
                nothing = PathResult(False, np.empty((0, problem.size)), 0, first.reason)
                return nothing if best is None else best
            result = self._follow_with_room(first.q)
            if result:
                return result
            if best is None or len(result.q) > len(best.q):
                best = result
        assert best is not None
        return self._aim_ahead(best.q[0], best) if len(best.q) else best

    def _starts(self, count: int = STARTS) -> Iterator[Array]:
        """Yield mid-range, then a fixed random sequence of configurations around it."""
        middle = self._problem.mid_range
        yield middle
        spread = np.clip(self._problem.chain.upper - middle, 0.0, np.pi)
        random = np.random.default_rng(0)
        for _ in range(count - 1):
            yield middle + random.uniform(-spread, spread)

    def _follow_with_room(self, start: Array) -> PathResult:
        """Follow the path. If a joint runs into its limit, wind it back a turn and try again."""
        limits = self._limits
        result = self._follow(start)
        while not result and len(result.q):
            at_lower = result.q[-1] - self._steps < limits["lower"]
            at_upper = result.q[-1] + self._steps > limits["upper"]
            wound = start + 2.0 * np.pi * (at_lower.astype(float) - at_upper)
            possible = limits["periodic"] & (limits["lower"] <= wound) & (wound <= limits["upper"])
            start = np.where(possible, wound, start)
            if not np.any(possible & (at_lower != at_upper)):
                break
            retry = self._follow(start)
            if len(retry.q) <= len(result.q):
                break
            result = retry
        return result

    def _check_poses(self) -> None:
        problem = self._problem
        q, state = problem.mid_range, problem.workspace()[0]
        row, status = find_bad_row(state, q[None], self._poses, self._bounds[None])
        if row >= 0:
            error = refusal(status, self._poses[row], q, self._bounds)
            raise InputError(f"row {row}: {error}") if status == BAD_POSE else error

    def _request(self, pose: Array, seed: Array) -> Request:
        problem = self._problem
        return Request(
            pose, seed, self._bounds, problem.timeout, self._limits, None, self._is_valid
        )

    def _follow(self, start: Array) -> PathResult:
        """Follow the path from a configuration, with each way of steering until one succeeds."""
        results = []
        for margin in self._margins if self._is_redundant else (0.0,):
            results.append(self._track(start, margin))
            if results[-1]:
                break
        return max(results, key=lambda result: len(result.q))

    def _aim_ahead(self, start: Array, best: PathResult) -> PathResult:
        """Steering sees only the present limits. Heading for a later solution avoids dead ends."""
        can_steer = self._is_redundant and self._margins != (0.0,)
        if best or not can_steer or best.reason == Reason.BEYOND_REACH or not len(best.q):
            return best
        last = len(self._poses) - 1
        past_the_break = min(len(best.q) + last // 10, last)
        for row in dict.fromkeys([last, past_the_break]):
            for aim in sorted(self._solutions(row), key=lambda aim: np.abs(aim - start).sum()):
                result = self._track(start, LIMIT_MARGINS[0], np.linspace(start, aim, row + 1))
                if best := max(best, result, key=lambda each: len(each.q)):
                    return best
        return best

    def _solutions(self, row: int) -> list[Array]:
        requests = (self._request(self._poses[row], seed) for seed in self._starts(AIMS))
        results = (Search(self._problem, request, "speed").finish() for request in requests)
        return [result.q for result in takewhile(bool, results)]

    def _track(self, q: Array, margin: float, postures: Array | None = None) -> PathResult:
        """It steers to `postures` for as long as they last, and then out of the `margin`."""
        problem, chain = self._problem, self._problem.chain
        comfortable = chain.lower + margin * self._ranges, chain.upper - margin * self._ranges
        is_plain = self._is_valid is None and margin == 0.0 and postures is None
        rows, done = np.empty((1 + len(self._poses), problem.size)), 0
        rows[0] = q
        while (done := self._follow_easily(rows, done) if is_plain else done) < len(self._poses):
            # Keeping the last velocity carries an arm through a singularity on its own branch.
            q, coasts = rows[done], done > 1 and not self._is_redundant
            anywhere = self._request(self._poses[done], 2.0 * q - rows[done - 1] if coasts else q)
            near = replace(anywhere, limits=within_step(problem, anywhere.limits, q, self._steps))
            result = Search(problem, near, "speed").finish()
            if not result:
                return PathResult(False, rows[1 : done + 1], done, self._diagnose(result, anywhere))
            q = result.q
            if self._is_redundant:
                posture = np.clip(q, *comfortable)
                if postures is not None and done < len(postures):
                    posture = postures[done]
                q = self._steer(near, q, posture)
            done += 1
            rows[done] = q
        return PathResult(True, rows[1:], None, Reason.SOLVED)

    def _follow_easily(self, rows: Array, done: int) -> int:
        """Solve the next poses in one kernel, up to one that needs a search. Return the total."""
        problem = self._problem
        return follow_rows(
            problem.chain.segments,
            self._limits,
            *problem.workspace(),
            rows,
            self._poses,
            self._bounds,
            problem.epsilon,
            EASY_ITERATIONS,
            self._steps,
            not self._is_redundant,
            done,
        )

    def _steer(self, request: Request, q: Array, posture: Array) -> Array:
        """Move along the null space, but no faster than the path itself moves the joints."""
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
