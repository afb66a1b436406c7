"""`Search`: a solve in progress. It keeps the clock, and chooses among the kernels' solutions."""

import math
import sys
import time
from typing import NamedTuple

from trac_ik_py.inputs import as_count, refusal
from trac_ik_py.kernels.layout import DISTANCE, SEARCHING, SOLVED, SPEED, Array
from trac_ik_py.problem import SLICE, SOLVE_TYPES, Problem, compiled_advance, compiled_improve
from trac_ik_py.request import Request
from trac_ik_py.result import Reason, Result


class _Candidate(NamedTuple):
    q: Array
    position_error: float
    rotation_error: float
    score: float


class Search:
    """A solve that runs a few iterations at a time. `TracIK.start` makes one, for one thread.

    Only the time inside `step` counts against the timeout.
    """

    def __init__(self, problem: Problem, request: Request, solve_type: str) -> None:
        self._problem, self._request = problem, request
        self._solve_type = SOLVE_TYPES.index(solve_type)
        self._advance = compiled_advance(problem.optimises)
        self._improve = None if self._solve_type == SPEED else compiled_improve(problem.optimises)
        state, variables, matrices = problem.workspace()
        self._q = q = request.seed.copy()
        self._arguments = (
            problem.chain.segments,
            request.limits,
            state,
            variables,
            matrices,
            q,
            request.pose,
            request.bounds,
        )
        status = self._advance(*self._arguments, problem.epsilon, True, 0)[0]
        if status != SEARCHING:
            raise refusal(status, request.pose, request.seed, request.bounds)
        if request.posture is not None or self._solve_type == DISTANCE:
            state["has_posture"] = True
            variables["posture"] = q if request.posture is None else request.posture

        self._iterations = 0
        self._time_left = request.timeout
        self._deadline = math.inf
        self._ending: Reason | None = None
        self._closest = _Candidate(q.copy(), math.inf, math.inf, -math.inf)
        self._trail: list[_Candidate] = []  # one attempt's solutions on its way to the posture
        self._accepted: _Candidate | None = None
        self._rejected: _Candidate | None = None

    @property
    def done(self) -> bool:
        """Whether the search has ended, so that more steps change nothing."""
        return self._ending is not None

    @property
    def best(self) -> Result:
        """The best solution so far, or else the closest configuration."""
        if self._accepted:
            reason = Reason.SOLVED
        elif self._rejected and self.done:
            reason = Reason.IN_COLLISION
        else:
            reason = self._ending or Reason.SEARCHING
        q, position_error, rotation_error, _ = self._accepted or self._rejected or self._closest
        success = self._accepted is not None
        return Result(success, q.copy(), reason, position_error, rotation_error, self._iterations)

    def step(self, iterations: int = 1) -> Result:
        """Search for up to that many more iterations, and return `best`."""
        end = self._iterations + as_count(iterations, "iterations")
        self._deadline = time.thread_time() + self._time_left
        while self._ending is None and self._iterations < end:
            status = self._run(min(end - self._iterations, SLICE - self._iterations % SLICE))
            if status == SOLVED:
                self._judge_trail()
            self._ending = self._reason_to_end(status)
        self._judge_trail()
        self._time_left = self._deadline - time.thread_time()
        return self.best

    def finish(self) -> Result:
        """Search to the end, and return `best`."""
        return self.step(sys.maxsize)

    def _run(self, count: int) -> int:
        """Run the kernel until it has a solution or has done `count` iterations."""
        if self._improve is None:
            report, score = self._advance(*self._arguments, 0.0, False, count), 0.0
        else:
            # The way to a posture may lead downhill, so all of it must be seen.
            best = self._accepted if self._request.posture is None else None
            ranking = (
                self._problem.chain.limits,
                self._solve_type,
                best.score if best else -math.inf,
            )
            report, score = self._improve(*self._arguments, *ranking, count)
        status, position_error, rotation_error, self._iterations = report
        self._closest = _Candidate(self._q.copy(), position_error, rotation_error, score)
        if status != SEARCHING:
            self._trail.append(self._closest)
        return status

    def _judge_trail(self) -> None:
        """Take the attempt's last valid solution, if it is no worse than the one in hand."""
        trail, self._trail = self._trail, []
        for candidate in reversed(trail):
            if self._accepted and candidate.score < self._accepted.score:
                return
            if self._is_valid(candidate.q):
                self._accepted = candidate
                return
            self._rejected = self._rejected or candidate
            if time.thread_time() >= self._deadline:
                return

    def _is_valid(self, q: Array) -> bool:
        if self._request.is_valid is None:
            return True
        # Waiting counts here too, or a test that blocks could make the search last for minutes.
        idle = time.perf_counter() - time.thread_time()
        valid = bool(self._request.is_valid(q.copy()))
        self._deadline -= time.perf_counter() - time.thread_time() - idle
        return valid

    def _reason_to_end(self, status: int) -> Reason | None:
        if status == SOLVED and self._accepted and self._solve_type == SPEED:
            return Reason.SOLVED
        if self._iterations < SLICE and status != SOLVED:
            return None  # However short the timeout, an easy pose is solved.
        request = self._request
        if self._iterations == SLICE and self._problem.is_beyond_reach(
            request.pose, request.bounds
        ):
            return Reason.BEYOND_REACH
        return Reason.OUT_OF_TIME if time.thread_time() >= self._deadline else None
