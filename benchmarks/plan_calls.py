"""The calls that users plan with, and their motions among clutter in MuJoCo."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.figures import Figure
from benchmarks.planning import Judge, Problem, by_ompl
from panda_control import Box, Cylinder, Panda, PlanningError, Sphere, pose_at
from panda_control.motion.sampling import evenly_spaced

_LEFT, _RIGHT = pose_at(0.5, -0.2, 0.28), pose_at(0.5, 0.2, 0.28)
_ARMS: tuple[dict[str, Any], ...] = (
    {},
    {"robot": "fr3"},
    {"tool": "robotiq_2f85"},
    {"robot": "fr3", "tool": "suction"},
)
_SCENES, _MOVES = 20, 10
_FIRST_DETOUR = """
from benchmarks.plan_calls import first_detour
first_detour()
"""


def _milliseconds(call: Callable[[], object], rounds: int = 200) -> float:
    seconds = []
    for _ in range(rounds):
        began = time.process_time()
        with suppress(PlanningError):
            call()
        seconds.append(time.process_time() - began)
    return 1e3 * statistics.median(seconds)


def _add_wall(arm: Panda) -> None:
    arm.world.add("wall", Box(0.4, 0.02, 0.2), [0.55, 0, 0.3], fixed=True)


def first_detour() -> None:
    """Print the processor's seconds from the start of an arm to its first way round."""
    began, arm = time.process_time(), Panda.simulated("pick_and_place.xml", speed=1)
    arm.move_to_pose(_LEFT)
    _add_wall(arm)
    arm.plan(_RIGHT)
    print(time.process_time() - began)


def _compiling() -> Figure:
    with tempfile.TemporaryDirectory() as cache:
        command, empty = [sys.executable, "-c", _FIRST_DETOUR], {"NUMBA_CACHE_DIR": cache}
        cold, warm = (
            float(subprocess.check_output(command, env=os.environ | empty, stderr=subprocess.PIPE))
            for _ in range(2)
        )
    detail = f"{cold:.1f} s in all, and {warm:.1f} s the next time"
    return Figure("compiling before a first detour, s", cold - warm, detail, at_most=9)


def _calls() -> Iterator[Figure]:
    with Panda.simulated("pick_and_place.xml", speed=1) as arm:
        arm.move_to_pose(_LEFT)
        goal, judge = arm.q + np.array([0.5, -0.2, 0, 0.2, 0, 0, 0.3]), Judge(arm.simulator.scene)
        calls = {
            "a straight plan(joints)": (lambda: arm.plan(goal), 1),
            "a 40 cm line": (lambda: arm.plan(_RIGHT, linear=True), 3),
        }
        for name, (call, most) in calls.items():
            rows = evenly_spaced(call().q, 0.01)[0]
            theirs = _milliseconds(lambda rows=rows: list(map(judge.touches, rows)), 20)
            detail = f"MuJoCo takes {theirs:.2f} just to look at its postures every 10 mrad"
            yield Figure(f"{name}, ms", _milliseconds(call), detail, at_most=most)
        _add_wall(arm)
        problem = Problem(arm.simulator.scene, arm.q, arm.plan(_RIGHT).q[-1])
        theirs = 1e3 * statistics.median(by_ompl(problem)[0] for _ in range(15))
        detail = f"OMPL takes {theirs:.1f} with no IK and no timing"
        yield Figure(
            "plan(pose) round a wall, ms",
            _milliseconds(lambda: arm.plan(_RIGHT)),
            detail,
            at_most=3,
        )
        arm.world.remove("wall")
        arm.move_to_joints(arm.robot.ready)
        # The shoulder cannot turn past this, whatever the other joints do.
        arm.world.add("stop", Sphere(0.015), [0.125, 0, 0.333], fixed=True)
        beyond = arm.q + 2.8 * np.eye(7)[0]
        refusals = {
            "joints with no way": lambda: arm.plan(beyond),
            "the same with max_tilt": lambda: arm.plan(beyond, max_tilt=0.1),
            "a pose out of reach": lambda: arm.plan(pose_at(0.9, 0, 0.3)),
        }
        for name, refused in refusals.items():
            yield Figure(f"giving up on {name}, s", _milliseconds(refused, 3) / 1e3, at_most=1)
    with Panda.simulated("pick_and_place.xml") as arm:
        for side in -1, 1:  # The hand is free beyond these walls, but the arm cannot get there.
            place = [0, 0.25 * side, 0.575]
            arm.world.add(f"wall{side}", Box(3, 0.01, 0.45), place, fixed=True)
        arm.world.add("lid", Box(3, 3, 0.01), [0, 0, 0.8], fixed=True)
        seconds = _milliseconds(lambda: arm.plan(pose_at(-0.5, 0, 0.3), max_tilt=0.01), 3) / 1e3
        yield Figure("giving up on a pose with no way, s", seconds, at_most=1)


def among_clutter(seed: int, moves: int) -> tuple[int, int, int]:
    """Run moves at full speed. Count the periods with a touch, the detours, and the refusals."""
    random, touches, detours, refusals = np.random.default_rng(seed), 0, 0, 0
    with Panda.simulated("scene.xml", speed=1, **_ARMS[seed % len(_ARMS)]) as arm:
        for number in range(15):
            x, y, z = random.uniform(0.03, 0.2, 3)
            shape = (Box(x, 2 * y, z / 30), Box(x, y, z), Cylinder(x / 3, 2 * y), Sphere(x / 2))
            angle, radius, height = random.uniform((-np.pi, 0.55, 0.1), (np.pi, 0.75, 0.9))
            pose = pose_at(radius * np.cos(angle), radius * np.sin(angle), height)
            pose[:3, :3] = Rotation.random(rng=random).as_matrix()
            arm.world.add(f"shape{number}", shape[number % 4], pose, fixed=True)
        simulator, step = arm.simulator, arm.simulator.step
        model, judge = simulator.model, Judge(simulator.scene)
        is_tool = model.body_parentid[model.geom_bodyid] >= model.body("link7").id
        is_tool &= np.isin(model.geom_bodyid, simulator.scene.arm().bodies)

        def judged_step(*values: Any) -> Any:
            nonlocal touches
            state, contact = step(*values), simulator.data.contact
            touches += bool((~is_tool[contact.geom[contact.dist <= 0]]).any())
            return state

        simulator.step = judged_step
        while moves:
            if judge.touches(q := random.uniform(*arm.robot.usable_range)):
                continue
            try:
                plan = arm.plan(arm.fk(q) if moves % 2 else q)
            except PlanningError:
                refusals += 1
                continue
            detours += judge.touches_on(plan.q[[0, -1]])
            arm.execute(plan)
            moves -= 1
    return touches, detours, refusals


def run() -> Iterator[Figure]:
    yield from _calls()
    yield _compiling()
    touches, detours, refusals = np.sum([among_clutter(n, _MOVES) for n in range(_SCENES)], axis=0)
    detail = f"{detours} went round something, and {refusals} more goals were refused"
    yield Figure(f"{_SCENES * _MOVES} moves among clutter: touches", touches, detail, at_most=0)
