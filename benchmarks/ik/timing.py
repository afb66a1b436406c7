"""Timed solves, with the solvers taking turns and every answer checked."""

import gc
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.ik.robots import Robot
from benchmarks.ik.solvers import Solver


@dataclass(frozen=True)
class Solves:
    """One solver's work, with a row for each target."""

    microseconds: np.ndarray
    answers: np.ndarray  # NaN where it gave none.
    claimed: np.ndarray  # It reported success.
    solved: np.ndarray  # And Pinocchio agrees.

    @classmethod
    def join(cls, parts: Sequence["Solves"]) -> "Solves":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def percent_solved(self) -> float:
        return float(100 * self.solved.sum() / len(self.solved))

    @property
    def false_successes(self) -> int:
        return int(np.sum(self.claimed & ~self.solved))

    @property
    def mean(self) -> float:
        return float(self.microseconds.mean())

    def percentile(self, percent: float) -> float:
        return float(np.percentile(self.microseconds, percent))


def solve_each(robot: Robot, solver: Solver, targets: np.ndarray) -> Solves:
    requests = [solver.arguments(target) for target in targets]
    call, clock = solver.call, time.perf_counter
    seconds, results = [], []
    gc.disable()  # As timeit does: a collection would be of the benchmark's own objects.
    try:
        for arguments in requests:
            start = clock()
            result = call(*arguments)
            end = clock()
            seconds.append(end - start)
            results.append(result)
    finally:
        gc.enable()
    given = [solver.answer(result) for result in results]
    claimed = np.array([q is not None for q in given])
    nothing = np.full_like(robot.seed, np.nan)
    answers = np.array([nothing if q is None else q for q in given])
    solved = robot.are_right(answers, targets, solver.limit_slack)
    return Solves(np.array(seconds) * 1e6, answers, claimed, solved)


def take_turns(
    robot: Robot, solvers: Mapping[str, Solver], targets: np.ndarray, turn: int
) -> dict[str, Solves]:
    """Give every solver the same targets, `turn` at a time, so that a busy spell hits all alike."""
    for solver in solvers.values():
        solve_each(robot, solver, targets[:turn])  # Compiles what has to be compiled.
    parts: dict[str, list[Solves]] = {name: [] for name in solvers}
    for start in range(0, len(targets), turn):
        for name, solver in solvers.items():
            parts[name].append(solve_each(robot, solver, targets[start : start + turn]))
    return {name: Solves.join(own_parts) for name, own_parts in parts.items()}
