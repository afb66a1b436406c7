"""The tables and the plot of docs/ik-benchmarks.md."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from benchmarks.ik.solvers import OPTIK, OPTIK_THREADED, OURS, PEERS, PYTRACIK, TOOLBOX
from benchmarks.ik.timing import Solves

Races = Mapping[str, Mapping[str, Solves]]  # By robot, then by solver.

LINES = {
    OURS: {"color": "#0072b2", "linewidth": 2.5},
    PYTRACIK: {"color": "#d55e00"},
    OPTIK: {"color": "#009e73"},
    OPTIK_THREADED: {"color": "#009e73", "linestyle": "--"},
    TOOLBOX: {"color": "#cc79a7"},
}


def markdown(races: Races, figures: Sequence[Figure]) -> str:
    times = [
        [robot if name == OURS else "", name, *_time_cells(race.get(name))]
        for robot, race in races.items()
        for name in (OURS, *PEERS)
    ]
    header = ["Robot", "Solver", "Solved", "False successes", "Mean µs", "Median µs", "p99 µs"]
    goals = _table(["Measure", "Result", "Goal", "Detail"], [_goal_cells(f) for f in figures])
    return f"{_table(header, times)}\n{goals}" if races else goals


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def _time_cells(solves: Solves | None) -> list[str]:
    if solves is None:
        return ["not measured", "", "", "", ""]
    times = solves.mean, solves.percentile(50), solves.percentile(99)
    cells = (f"{time:,.{int(time < 100)}f}" for time in times)
    return [f"{solves.percent_solved:.2f}%", str(solves.false_successes), *cells]


def _goal_cells(figure: Figure) -> list[str]:
    goal = f"≥ {figure.at_least:g}" if math.isfinite(figure.at_least) else f"≤ {figure.at_most:g}"
    goal = goal if math.isfinite(figure.at_least) or math.isfinite(figure.at_most) else ""
    digits = 6 if figure.name.endswith("%") else 4
    verdict = "" if figure.met else ", **missed**"
    value = "not measured" if math.isnan(figure.value) else f"{figure.value:.{digits}g}"
    return [figure.name, value, goal + verdict, figure.detail.strip()]


def draw(races: Races, file: Path) -> None:
    """For each robot and solver, the share of targets solved within a given time."""
    import matplotlib.figure

    figure = matplotlib.figure.Figure(figsize=(9, 5.5), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).flat
    for panel, (robot, race) in zip(panels, races.items(), strict=True):
        for name, solves in race.items():
            times = np.sort(solves.microseconds[solves.solved])
            share = 100 * np.arange(1, len(times) + 1) / len(solves.solved)
            panel.plot(times, share, label=name, **LINES[name])
        panel.set(title=robot, xscale="log", xlim=(1, 10_000), ylim=(0, 102))
        panel.set_xticks([1, 10, 100, 1000, 10_000], ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms"])
        panel.grid(alpha=0.3)
    figure.supxlabel("Time of one call from Python")
    figure.supylabel("Targets solved within that time, %")
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    figure.savefig(file, dpi=110)
