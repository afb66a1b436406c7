"""The planner beside OMPL's RRT-Connect, and VAMP if that is installed. MuJoCo judges them all.

PLANNING_PROBLEMS may name a JSON list of the MotionBenchMaker problems for the Panda, as VAMP
publishes them. Each problem has `scene`, `start`, `goal` and `objects`. Each object has `type`,
`dimensions`, `position` and `quat_xyzw`.
"""

import importlib.util
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from benchmarks.figures import Figure, median_seconds
from panda_control import Panda, PlanningError
from panda_control.motion.detour import Detours
from panda_control.motion.planner import Planner
from panda_control.motion.sampling import evenly_spaced, travelled
from panda_control.trajectory import Trajectory
from panda_core.model import start_of
from panda_core.paths import PANDA_URDF
from panda_core.robot import BASE_LINK, PANDA, READY
from panda_core.scene import Scene
from trac_ik_py import TracIK

FINGERS = 0.04, 0.04
_LONGEST = 5.59  # Radians, on average over the published problems. VAMP's ways have 5.17.
_JUDGE_SPACING = 0.002
_BATCH, _POINTS, _CLOUDS = 100_000, 300_000, 40
_KINDS = "box", "box", "sphere", "cylinder", "capsule", "ellipsoid"
_EVERY_FOR_OMPL, _OMPL_SECONDS = 4, 5.0


class Problem(NamedTuple):
    scene: Scene
    start: np.ndarray
    goal: np.ndarray
    entry: dict[str, Any] | None = None  # As it is published.


class Judge:
    """MuJoCo's own contacts, and nothing of the planner's."""

    def __init__(self, scene: Scene) -> None:
        self._model, self.data = scene.model, start_of(scene.model)
        self._moves = np.isin(scene.model.geom_bodyid, scene.arms[0].bodies[1:])

    def touches(self, q: np.ndarray) -> bool:
        self.data.qpos[:7] = q
        mujoco.mj_kinematics(self._model, self.data)
        mujoco.mj_collision(self._model, self.data)
        contact = self.data.contact
        return bool(self.data.ncon and self._moves[contact.geom[contact.dist < 0]].any())

    def touches_on(self, rows: np.ndarray) -> bool:
        return any(map(self.touches, evenly_spaced(rows, _JUDGE_SPACING)[0]))


def rows_of(trajectory: Trajectory) -> np.ndarray:
    return trajectory.positions(np.r_[np.arange(0, trajectory.end, 0.001), trajectory.end])


def _scene(geoms: list[tuple[str, list[float], list[float], list[float]]]) -> Scene:
    """Each has a type, a size, a position and a quaternion."""

    def words(values: list[float]) -> str:
        return " ".join(map(str, values))

    lines = "".join(
        f'<geom type="{kind}" size="{words(size)}" pos="{words(pos)}" quat="{words(quat)}"/>'
        for kind, size, pos, quat in geoms
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "problem.xml")
        file.write_text(
            f'<mujoco><include file="panda.xml"/><worldbody>{lines}</worldbody></mujoco>'
        )
        return Scene(file)


def seeded_problems(count: int, kinds: Sequence[str] = _KINDS) -> Iterator[Problem]:
    """Twelve shapes, some as thin as a sheet, and two free postures with no straight way."""
    random = np.random.default_rng(0)
    while count:
        geoms = []
        for kind in [*kinds] * 2:
            size = random.uniform(0.02, 0.12, 3) * ([2, 2, 0.02] if kind == "box" else 1)
            angle, radius, z = random.uniform((-math.pi, 0.45, 0), (math.pi, 0.8, 1))
            position = [radius * math.cos(angle), radius * math.sin(angle), z]
            geoms.append((kind, size.tolist(), position, random.normal(size=4).tolist()))
        judge = Judge(scene := _scene(geoms))
        goal = random.uniform(*PANDA.usable_range)
        if not (judge.touches(READY) or judge.touches(goal)) and judge.touches_on(
            np.array([READY, goal])
        ):
            count -= 1
            yield Problem(scene, READY, goal)


def published_problems(path: str) -> Iterator[Problem]:
    """Those whose ends are free with our hand, and within the joints' ranges."""
    for entry in json.loads(Path(path).read_bytes()):
        geoms = []
        for each in entry["objects"]:
            sides, (*xyz, w) = each["dimensions"], each["quat_xyzw"]
            size = (
                [side / 2 for side in sides] if each["type"] == "box" else [sides[1], sides[0] / 2]
            )
            geoms.append((each["type"], size, each["position"], [w, *xyz]))
        judge, ends = Judge(scene := _scene(geoms)), np.array([entry["start"], entry["goal"]])
        if not any(map(judge.touches, ends)) and np.all(ends == ends.clip(*PANDA.joint_range)):
            yield Problem(scene, ends[0], ends[1], entry)


def by_ompl(problem: Problem) -> tuple[float, bool]:
    """Its seconds, and whether it fails or touches. It shortens, and checks by MuJoCo."""
    from ompl import base, geometric, util

    util.setLogLevel(util.LogLevel.LOG_ERROR)
    space, bounds, judge = (
        base.RealVectorStateSpace(7),
        base.RealVectorBounds(7),
        Judge(problem.scene),
    )
    ends = space.allocState(), space.allocState()
    for joint in range(7):
        bounds.setLow(joint, PANDA.lower[joint])
        bounds.setHigh(joint, PANDA.upper[joint])
        ends[0][joint], ends[1][joint] = problem.start[joint], problem.goal[joint]
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(lambda state: not judge.touches(state[0:7]))
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(setup.getSpaceInformation()))
    began = time.process_time()
    setup.solve(_OMPL_SECONDS)
    if not setup.haveExactSolutionPath():
        return time.process_time() - began, True
    setup.simplifySolution()
    seconds, states = time.process_time() - began, setup.getSolutionPath().getStates()
    return seconds, judge.touches_on(np.array([state[0:7] for state in states]))


def _by_vamp(problem: Problem) -> tuple[float, float, bool]:
    """Its seconds, its length, and whether it touches."""
    from benchmarks.vamp_peer import solve

    seconds, rows = solve(problem.entry or {})
    if rows is None:
        return seconds, math.nan, False
    return seconds, travelled(rows)[-1], Judge(problem.scene).touches_on(rows)


def _measure(problem: Problem, planner: Planner | None = None) -> tuple[float, float, float, bool]:
    """Seconds of the search and of the whole call, the length, and whether it touches."""
    planner, searches = planner or Planner(problem.scene), [0.0]
    find = Detours.find

    def timed(*arguments: Any) -> np.ndarray | None:
        began, corners = time.process_time(), find(*arguments)
        searches.append(time.process_time() - began)
        return corners

    Detours.find, began = timed, time.process_time()  # type: ignore[method-assign, assignment]
    try:
        trajectory = planner.to_joints(np.r_[problem.start, FINGERS], problem.goal)
    except PlanningError:
        return math.inf, math.inf, math.nan, False
    finally:
        Detours.find, seconds = find, time.process_time() - began  # type: ignore[method-assign]
    rows = rows_of(trajectory)
    return sum(searches), seconds, travelled(rows)[-1], Judge(problem.scene).touches_on(rows)


def _figures(name: str, problems: list[Problem], longest: float) -> Iterator[Figure]:
    _measure(problems[0])  # It loads the kernels.
    has_vamp = bool(problems[0].entry and importlib.util.find_spec("vamp"))
    results = [(*_measure(each), *(_by_vamp(each) if has_vamp else ())) for each in problems]
    search, whole, lengths, touches, *vamp = np.transpose(results)
    count, solved = len(problems), np.isfinite(whole)
    yield Figure(f"{name}: solved of {count}", solved.sum(), at_least=count)
    yield Figure(f"{name}: touching", touches.sum(), at_most=0)
    yield Figure(f"{name}: mean length, rad", np.nanmean(lengths), at_most=longest)
    for what, seconds, goal in (
        ("search and shortening", search, 0.68),
        ("the whole call", whole, 3),
    ):
        detail = f"95% within {1e3 * np.percentile(seconds[solved], 95):.0f}"
        yield Figure(f"{name}: {what}, median ms", 1e3 * np.median(seconds), detail, at_most=goal)
    if has_vamp:
        detail = (
            f"{1e3 * np.median(vamp[0]):.2f} ms for {np.nanmean(vamp[1]):.2f} rad, and "
            f"{vamp[2].sum():.0f} of its ways touch"
        )
        ratio = np.median(vamp[0]) / np.median(search)
        yield Figure(f"{name}: VAMP's search / ours", ratio, detail, at_least=2)
    times, faults = np.transpose(list(map(by_ompl, problems[::_EVERY_FOR_OMPL])))
    ours, theirs = np.median(search[::_EVERY_FOR_OMPL]), np.median(times)
    detail = f"{1e3 * theirs:.1f} ms, and {faults.sum():.0f} of its {len(faults)} fail or touch"
    yield Figure(f"{name}: OMPL's search / ours", theirs / ours, detail)


def _free_batch() -> Figure:
    scene = Scene("pick_and_place.xml")
    ik, are_clear = (
        TracIK.from_urdf(PANDA_URDF, BASE_LINK, PANDA.tcp_link),
        Planner(scene).are_clear,
    )
    rows = np.random.default_rng(0).uniform(*PANDA.joint_range, (_BATCH, 7))
    poses, seconds = np.array([ik.fk(q) for q in rows[are_clear(rows)]]), []
    ik.solve_batch(poses[:1])
    for are_valid in None, are_clear:
        began, result = time.process_time(), ik.solve_batch(poses, are_valid=are_valid)
        seconds.append(time.process_time() - began)
    detail = f"{1e6 * seconds[1] / len(poses):.1f} µs a pose, {result.success.mean():.2%} solved"
    return Figure("batch of IK: time with `are_clear` / without", seconds[1] / seconds[0], detail)


def _points_on_boxes(scene: Scene) -> np.ndarray:
    """Evenly over the faces of the world's own boxes, in no order."""
    model, random, data = scene.model, np.random.default_rng(0), start_of(scene.model)
    boxes = np.flatnonzero(model.geom_bodyid == 0)
    areas = (model.geom_size[boxes].prod(axis=1, keepdims=True) / model.geom_size[boxes]).ravel()
    box, axis = np.divmod(random.choice(len(areas), _POINTS, p=areas / areas.sum()), 3)
    local, geoms = random.uniform(-1, 1, (_POINTS, 3)), boxes[box]
    local[range(_POINTS), axis] = random.choice([-1, 1], _POINTS)
    rotations = data.geom_xmat[geoms].reshape(-1, 3, 3)
    return data.geom_xpos[geoms] + np.einsum(
        "nij,nj->ni", rotations, local * model.geom_size[geoms]
    )


def _clouds() -> Iterator[Figure]:
    """The same problems among twelve boxes, and among nothing but the points on those."""
    with Panda.simulated("pick_and_place.xml") as arm:
        # A camera 1.3 m above the floor sees the arm, the table and the cube.
        rows, columns = np.mgrid[-1:1:500j, -1:1:600j].reshape(2, -1)
        rays = np.c_[0.6 * columns, 0.5 * rows, -np.ones(_POINTS)]
        points, hit = np.array([0.4, 0, 1.3]) + rays, np.zeros(1, np.int32)
        model, data = arm.simulator.model, arm.simulator.data
        for point, ray in zip(points, rays, strict=True):
            point += ray * (mujoco.mj_ray(model, data, point - ray, ray, None, True, -1, hit) - 1)
        arm.world.set_cloud(points)
        (seconds,) = median_seconds(lambda: arm.world.set_cloud(points), rounds=15)
    yield Figure("cloud: taking a camera's 300,000 points, ms", 1e3 * seconds, at_most=30)

    empty, intakes, among_boxes, among_points = _scene([]), [], [], []
    for problem in seeded_problems(_CLOUDS + 1, ["box"] * 6):
        planner, points = Planner(empty), _points_on_boxes(problem.scene)
        began = time.process_time()
        planner.set_cloud(np.r_[problem.start, FINGERS], points)
        intakes.append(time.process_time() - began)
        among_boxes.append(_measure(problem))
        among_points.append(_measure(problem, planner))
    boxes, cloud = np.array(among_boxes[1:]), np.array(among_points[1:])  # The first loads kernels.
    yield Figure(
        "cloud: taking 300,000 points in no order, ms", 1e3 * np.median(intakes), at_most=30
    )
    yield Figure(
        f"cloud: solved of {_CLOUDS}",
        np.isfinite(cloud[:, 1]).sum(),
        f"{np.isfinite(boxes[:, 1]).sum()} among boxes",
    )
    yield Figure("cloud: touching a box", cloud[:, 3].sum(), at_most=0)
    ours, theirs = 1e3 * np.median(cloud, axis=0), 1e3 * np.median(boxes, axis=0)
    detail = f"{ours[1]:.1f} ms, of which the search is {ours[0]:.1f}; among boxes {theirs[0]:.1f}"
    yield Figure("cloud: a plan among points / among boxes", ours[1] / theirs[1], detail, at_most=3)


def run() -> Iterator[Figure]:
    yield _free_batch()
    yield from _figures("seeded", list(seeded_problems(100)), math.inf)
    yield from _clouds()
    if path := os.environ.get("PLANNING_PROBLEMS"):
        yield from _figures("published", list(published_problems(path)), _LONGEST)
