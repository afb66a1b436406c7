"""Two arms in one workspace, judged by MuJoCo's contacts and poses after every period."""

import itertools
import statistics
import time
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from benchmarks.figures import Figure
from panda_control import Panda, PlanningError, pose_at
from panda_core.model import tcp_pose_in
from panda_core.spatial import rotation_from_vector

_PLANS, _PAIRS = 50, 20
_LOWEST, _HIGHEST = (0.4, -0.3, 0.15), (0.68, 0.3, 0.45)  # The middle of the cell is at x = 0.6.
_ARMS, _GRIP = ("left", "right"), 0.48  # Each holds the bar this many metres before its base.


class Cell:
    """`touches` counts the periods in which an arm touches anything but the bar.

    `relative` has the right TCP's pose in the left one's frame, for each period since `carry`.
    """

    def __init__(self, model: str = "two_arms.xml", **settings: Any) -> None:
        self.left = Panda.simulated(model, arm="left", **({"speed": 1} | settings))
        self.right, self.world = self.left.world.arm("right"), self.left.world
        self.simulator, self.touches = self.left.simulator, 0
        self.relative: list[np.ndarray] | None = None
        step = self.simulator.step

        def judged_step(*values: Any) -> Any:
            state = step(*values)
            self.touches += self._is_in_touch(self.simulator.data)
            if self.relative is not None:
                self.relative.append(np.linalg.solve(*map(self._tcp, _ARMS)))
            return state

        self.simulator.step = judged_step  # type: ignore[method-assign, assignment]

    def cross_on_straight_ways(self, start: np.ndarray, goal: np.ndarray) -> bool:
        """Whether the arms would touch on a straight line between the angles, (14,)."""
        model, data = self.simulator.model, mujoco.MjData(self.simulator.model)
        data.qpos = self.simulator.data.qpos
        joints = np.concatenate([arm.qpos[:7] for arm in self.simulator.scene.arms])
        for data.qpos[joints] in np.linspace(start, goal, 50):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            if self._is_in_touch(data):
                return True
        return False

    @property
    def q(self) -> np.ndarray:
        return np.r_[self.left.q, self.right.q]

    def carry(self) -> None:
        """Take the bar at both ends."""
        self.world.place("bar", [0.6, 0, 0.015])
        for height in 0.12, 0.015:
            self.world.move_together(dict.fromkeys(_ARMS, pose_at(_GRIP, 0, height)))
        for motion in [arm.grasp(60, wait=False) for arm in (self.left, self.right)]:
            motion.wait()
        self.relative = []

    def slip(self) -> float:
        """The metres by which the TCPs' relative position has changed at most."""
        points = np.array(self.relative)[:, :3, 3]
        return float(np.linalg.norm(points - points[0], axis=1).max())

    def _tcp(self, arm: str) -> np.ndarray:
        return tcp_pose_in(self.simulator.data, self.simulator.scene.arm(arm))

    def _is_in_touch(self, data: mujoco.MjData) -> bool:
        model = self.simulator.model
        bodies = model.geom_bodyid[data.contact.geom[data.contact.dist <= 0]]
        return bool((bodies != model.body("bar").id).all(axis=1).any())


def goals(seed: int) -> Iterator[dict[str, np.ndarray]]:
    """Poses in the space that both arms reach, for each in its own base's frame."""
    random = np.random.default_rng(seed)

    def pose() -> np.ndarray:
        goal = pose_at(*random.uniform(_LOWEST, _HIGHEST))
        goal[:3, :3] = rotation_from_vector(random.uniform(-1, 1, 3) * [0.4, 0.4, 1]) @ goal[:3, :3]
        return goal

    while True:
        yield {"left": pose(), "right": pose()}


def carried_goals(cell: Cell) -> Iterator[np.ndarray]:
    """The left TCP's poses for a lift, a way sideways, a turn, a tilt and the way back."""
    start, middle = cell.left.pose, np.array([0.6, 0, 0.015])
    for shift, turn in (
        ((0, 0, 0.25), (0, 0, 0)),
        ((0.05, 0.25, 0.35), (0, 0, 0)),
        ((0, -0.2, 0.3), (0, 0, 0.6)),
        ((-0.05, 0, 0.3), (0.3, 0.3, 0)),
        ((0, 0, 0.02), (0, 0, 0)),
    ):
        goal, rotation = start.copy(), rotation_from_vector(np.array(turn, float))
        goal[:3, :3] = rotation @ start[:3, :3]
        goal[:3, 3] = middle + shift + rotation @ (start[:3, 3] - middle)
        yield goal


def _together() -> Iterator[Figure]:
    cell, seconds, crossings, refusals = Cell(), [], 0, 0
    for poses in goals(0):
        start, began = cell.q, time.thread_time()
        try:
            motion = cell.world.move_together(poses, wait=False)
        except PlanningError:
            refusals += 1
            continue
        seconds.append(time.thread_time() - began)
        assert motion
        motion.wait()
        crossings += cell.cross_on_straight_ways(start, cell.q)
        if len(seconds) == _PLANS:
            break
    detail = f"straight ways would touch in {crossings}; {refusals} further goals were refused"
    yield Figure(
        f"periods with a touch in {_PLANS} moves together", cell.touches, detail, at_most=0
    )
    yield Figure("planning and starting one, median ms", 1000 * statistics.median(seconds))


def _each_by_itself() -> Iterator[Figure]:
    cell, pairs, waits = Cell(), 0, 0
    for poses in goals(1):
        motions = []
        try:
            motions.append(cell.left.move_to_pose(poses["left"], wait=False))
            began = cell.left.time
            motions.append(cell.right.move_to_pose(poses["right"], wait=False))
            pairs, waits = pairs + 1, waits + (cell.left.time > began + 0.05)
        except PlanningError:
            pass  # One arm is, or will be, where the other's goal is.
        for motion in filter(None, motions):
            motion.wait()
        if pairs == _PAIRS:
            break
    name = f"periods with a touch in {_PAIRS} pairs of separate moves"
    yield Figure(name, cell.touches, f"the second arm waited in {waits}", at_most=0)


def _rigid() -> Iterator[Figure]:
    for joints, speed in itertools.product(("ideal", "identified"), (0.3, 1)):
        cell = Cell(joints=joints)
        cell.carry()
        for goal in carried_goals(cell):
            cell.world.move_together({"left": goal, "right": None}, rigid=True, speed=speed)
        name = f"change of the TCPs' relative position, {joints} joints at speed {speed}, mm"
        yield Figure(name, 1000 * cell.slip(), at_most=2)


def run() -> Iterator[Figure]:
    yield from _together()
    yield from _each_by_itself()
    yield from _rigid()
