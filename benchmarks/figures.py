"""A measured figure beside its goal, and fair timing of rivals."""

import math
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str = ""
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        bounds = ("≥", self.at_least), ("≤", self.at_most)
        goal = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if math.isfinite(bound))
        verdict = f" (goal {goal}: {'met' if self.met else 'MISSED'})" if goal else ""
        return f"{self.name}: {self.value:.6g}{verdict}  {self.detail}".rstrip()


def print_figures(figures: Iterable[Figure]) -> int:
    """Print each as it is measured, and return how many missed their goals."""
    missed = 0
    for figure in figures:
        print(figure, flush=True)
        missed += not figure.met
    return missed


def median_seconds(*rivals: Callable[[], object], rounds: int) -> list[float]:
    """Each rival's median time. They take turns, so that a busy moment hits them alike."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for rival, own_times in zip(rivals, times, strict=True):
            start = time.perf_counter()
            rival()
            own_times.append(time.perf_counter() - start)
    return [statistics.median(own_times) for own_times in times]
