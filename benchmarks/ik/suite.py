"""What is measured, and the goal for each figure."""

import math
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.ik import postures, report, solvers, start_up
from benchmarks.ik.robots import CHAINS, Robot
from benchmarks.ik.solvers import OPTIK, OPTIK_THREADED, OURS, PEERS, PYTRACIK
from benchmarks.ik.timing import Solves, solve_each, take_turns

SHARED_TARGETS, TURN = 10_000, 100
OWN_TARGETS = {"Panda": 1_000_000, "UR5": 200_000, "Baxter": 200_000, "PR2": 200_000}
CHUNK = 10_000
BATCH_ROUNDS, BATCH_TARGETS, BATCH_PEER_TARGETS = 5, 100_000, 1_000
ONE_CORE_TARGETS = 20_000
PATHS, POSES_ON_A_PATH = 2000, 100
QUALITY_TARGETS, QUALITY_TURN = 300, 10


def run(parts: Sequence[str], plot: Path | None) -> Iterator[Figure]:
    """Yield the figures of `parts`, then print them as tables."""
    missing = solvers.missing_peers()
    for name, cause in missing.items():
        print(f"{name}: {cause}")
    races: dict[str, dict[str, Solves]] = {}
    measures = {
        "speed": _speed(races, missing),
        "reliability": _reliability(),
        "batch": _batch(missing),
        "quality": _quality(missing),
        "postures": postures.run(),
        "start": start_up.run(),
    }
    figures = []
    for figure in _with_load(figure for part in parts for figure in measures[part]):
        figures.append(figure)
        yield figure
    print(f"\n{report.markdown(races, figures)}")
    if plot:
        report.draw(races, plot)


def _with_load(figures: Iterator[Figure]) -> Iterator[Figure]:
    """Other work slows pytracik's two threads far more than ours, so a busy run must not pass."""

    def others_seconds() -> float:
        times = psutil.cpu_times()
        return times.user + times.nice + times.system + times.steal - sum(os.times()[:4])

    start, used = time.monotonic(), others_seconds()
    yield from figures
    load = max(0.0, (others_seconds() - used) / (time.monotonic() - start))
    cores = psutil.cpu_count()
    detail = f"of {cores} cores; more flatters the ratios to pytracik"
    yield Figure("share of the machine used by other work", load / cores, detail, at_most=0.1)


def _speed(races: dict[str, dict[str, Solves]], missing: dict[str, str]) -> Iterator[Figure]:
    """Fills `races` with each robot's solves, by solver."""
    for name in CHAINS:
        robot = Robot(name)
        rivals = {OURS: solvers.ours(robot)}
        rivals |= {peer: create(robot) for peer, create in PEERS.items() if peer not in missing}
        targets = robot.targets(SHARED_TARGETS, np.random.default_rng(0))
        races[name] = take_turns(robot, rivals, targets, TURN)

    def ratio(title: str, peers: list[str], measure, goal: float) -> Figure:
        if peers[0] in missing:
            return Figure(title, math.nan, missing[peers[0]], at_least=goal)
        ours = measure(races["Panda"][OURS])
        theirs = min(measure(races["Panda"][peer]) for peer in peers)
        return Figure(title, theirs / ours, f"{theirs:,.0f} against {ours:.1f} µs", at_least=goal)

    yield ratio("Panda mean, pytracik / ours", [PYTRACIK], lambda s: s.mean, 40)
    yield ratio("Panda mean, OptIK on one core / ours", [OPTIK], lambda s: s.mean, 40)
    yield ratio("Panda mean, OptIK at best / ours", [OPTIK, OPTIK_THREADED], lambda s: s.mean, 35)
    yield ratio("Panda p99, pytracik / ours", [PYTRACIK], lambda s: s.percentile(99), 40)


def _reliability() -> Iterator[Figure]:
    for name, count in OWN_TARGETS.items():
        robot, random = Robot(name), np.random.default_rng(1)
        solver = solvers.ours(robot)
        chunks = (robot.targets(CHUNK, random) for _ in range(count // CHUNK))
        solves = Solves.join([solve_each(robot, solver, targets) for targets in chunks])
        detail = f"{np.sum(~solves.solved)} unsolved of {count:,}"
        yield Figure(f"{name} solved, %", solves.percent_solved, detail, at_least=99.99)
        yield Figure(f"{name} false successes", solves.false_successes, f"of {count:,}", at_most=0)
    yield _paths()


def _paths() -> Figure:
    solver, followed = solvers.our_solver(Robot("Panda")), 0
    for start, end in np.random.default_rng(5).uniform(solver.lower, solver.upper, (PATHS, 2, 7)):
        poses = [solver.fk(q) for q in np.linspace(start, end, POSES_ON_A_PATH)]
        followed += solver.solve_path(poses, start).success
    return Figure("Panda paths followed, %", 100 * followed / PATHS, f"of {PATHS:,}", at_least=99)


def _batch(missing: dict[str, str]) -> Iterator[Figure]:
    robot = Robot("Panda")
    solver = solvers.our_solver(robot)
    peer = None if PYTRACIK in missing else solvers.pytracik(robot)
    targets = robot.targets(BATCH_TARGETS, np.random.default_rng(2))
    solver.solve_batch(targets[:TURN])  # Compiles.
    our_rates, peer_rates, false_successes = [], [], 0
    for peer_targets in targets.reshape(-1, BATCH_PEER_TARGETS, 4, 4)[:BATCH_ROUNDS]:
        start = time.perf_counter()
        batch = solver.solve_batch(targets)
        seconds = time.perf_counter() - start
        right = robot.are_right(batch.q, targets)
        false_successes += np.sum(batch.success & ~right)
        our_rates.append(np.sum(batch.success & right) / seconds)
        if peer:
            solves = solve_each(robot, peer, peer_targets)
            peer_rates.append(solves.solved.mean() * 1e6 / solves.mean)
    ours, theirs = statistics.median(our_rates), statistics.median(peer_rates or [math.nan])
    against = f"against {theirs:,.0f}" if peer else f"pytracik {missing[PYTRACIK]}"
    detail = f"{ours:,.0f} solved a second, {against}"
    yield Figure("Panda batch rate, ours / pytracik", ours / theirs, detail, at_least=200)
    yield Figure("Panda batch false successes", false_successes, f"of {len(targets):,}", at_most=0)
    for name in CHAINS:
        yield from _batch_on_one_core(Robot(name), missing)


def _batch_on_one_core(robot: Robot, missing: dict[str, str]) -> Iterator[Figure]:
    """In processor time. Only the Panda's ratio has a goal."""
    solver = solvers.our_solver(robot)
    peer = None if OPTIK in missing else solvers.optik(robot, threads=1)
    targets = robot.targets(ONE_CORE_TARGETS, np.random.default_rng(2))
    ours, theirs = [], []
    for peer_targets in targets.reshape(-1, BATCH_PEER_TARGETS, 4, 4)[:BATCH_ROUNDS]:
        start = time.process_time()
        batch = solver.solve_batch(targets, threads=1)
        ours.append((time.process_time() - start) / len(targets))
        if peer:
            requests, start = list(map(peer.arguments, peer_targets)), time.process_time()
            for arguments in requests:
                peer.call(*arguments)
            theirs.append((time.process_time() - start) / len(requests))
    our_time, their_time = (
        1e6 * statistics.median(ours),
        1e6 * statistics.fmean(theirs or [math.nan]),
    )
    detail = f"{their_time:.0f} against {our_time:.2f} µs" if peer else missing[OPTIK]
    title = f"{robot.name} on one core, OptIK / a pose of our batch"
    goal = 100 if robot.name == "Panda" else -math.inf
    yield Figure(title, their_time / our_time, detail, at_least=goal)
    wrong = np.sum(~(batch.success & robot.are_right(batch.q, targets)))
    yield Figure(f"{robot.name} unsolved or wrong there", wrong, f"of {len(targets):,}", at_most=0)


def _quality(missing: dict[str, str]) -> Iterator[Figure]:
    robot = Robot("Panda")
    targets = robot.targets(QUALITY_TARGETS, np.random.default_rng(3))
    false_successes = 0
    for kind in ("distance", "manip1", "manip2"):
        title = f"Panda `{kind}` score, ours / pytracik"
        goal = {"at_most" if kind == "distance" else "at_least": 1}
        if PYTRACIK in missing:
            yield Figure(title, math.nan, missing[PYTRACIK], **goal)
            continue
        rivals = {OURS: solvers.ours(robot, kind), PYTRACIK: solvers.pytracik(robot, kind)}
        ours, theirs = take_turns(robot, rivals, targets, QUALITY_TURN).values()
        false_successes += ours.false_successes
        both = ours.solved & theirs.solved
        our_score, their_score = (
            np.mean([robot.score(kind, q) for q in solves.answers[both]])
            for solves in (ours, theirs)
        )
        detail = (
            f"{our_score:.4g} against {their_score:.4g}; "
            f"{ours.solved.sum()} and {theirs.solved.sum()} solved, "
            f"in a median {ours.percentile(50) / 1e3:.2f} and {theirs.percentile(50) / 1e3:.2f} ms"
        )
        yield Figure(title, our_score / their_score, detail, **goal)
    if PYTRACIK not in missing:
        yield Figure("Panda false successes of those three", false_successes, at_most=0)
