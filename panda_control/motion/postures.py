"""Chooses among the joint angles that give a pose: near the present ones, and clear of limits."""

import numpy as np

from panda_control.errors import PlanningError
from panda_core.dynamics import Dynamics
from panda_core.spatial import roll_pitch_yaw
from trac_ik_py import TracIK, TracIKError
from trac_ik_py.branches import Branches
from trac_ik_py.chain import Chain
from trac_ik_py.problem import NO_BOUNDS, Problem
from trac_ik_py.tree import Joint, Tree

_WANTED_ROOM, _LEAST_ROOM = 0.15, 0.02  # Radians from each limit.
_CRAMP_COST = 10.0  # Radians of way that are worth one of that room.
_ITERATIONS, _SEEDS, _PULLED = 200, 20, 6
_SAME, _SAME_BRANCH = 0.05, 1.0  # Radians.
_LARGEST_STEP = 0.15  # Radians between neighbouring poses of a path.
_PATH_ROOM = 0.01  # The curve through a path's rows swings past a limit that they lean on.
_TIMEOUT, _EPSILON = 0.05, 1e-9
_ONES = np.ones(7)  # A product with it sums short rows faster than `sum` does.


class Postures:
    def __init__(self, arm: Dynamics) -> None:
        chain = chain_of(arm)
        # Without the optimiser, the solver compiles in half the time.
        self.ik = TracIK(chain, _TIMEOUT, _EPSILON, solver="newton")
        self._problem = Problem(chain, _TIMEOUT, _EPSILON, "speed", "newton", "sum_sq")
        self._range = lower, upper = np.array(arm.robot.usable_range)
        self._inner = {  # A scene may have locked a joint.
            room: self._range + np.minimum(room, (upper - lower) / 3) * [[1], [-1]]
            for room in (_WANTED_ROOM, _LEAST_ROOM, _PATH_ROOM)
        }
        random = np.random.default_rng(0)
        self._offsets = random.normal(0, 0.6, (_SEEDS, 7))
        self._anywhere = random.uniform(lower, upper, (_SEEDS, 7))

    def limits(self, start: np.ndarray, room: float) -> tuple[np.ndarray, np.ndarray]:
        """With `room` from each, or as little as `start` has."""
        inside = np.minimum(np.maximum(start, self._range[0]), self._range[1])
        lower, upper = self._inner[room]
        return np.minimum(lower, inside), np.maximum(upper, inside)

    def nearest(self, start: np.ndarray, pose: np.ndarray) -> np.ndarray | None:
        """The solution that `start` leads to, with the wanted room."""
        branches = Branches(self._problem, pose, start, _ITERATIONS)
        found = branches.solve(start[None], self._records(start, _WANTED_ROOM), is_pulled=True)
        return found[0] if len(found) else None

    def all(self, start: np.ndarray, pose: np.ndarray) -> list[np.ndarray]:
        """Different solutions, the best first. It raises if there is none."""
        branches = Branches(self._problem, pose, start, _ITERATIONS)
        if not self._problem.is_beyond_reach(pose, NO_BOUNDS):
            # Some stay where they fall, with the elbow elsewhere. The best of each branch is also
            # pulled towards `start`.
            seeds = np.concatenate([start[None], start + self._offsets, self._anywhere])
            free = self._ranked(start, branches.solve(seeds, self._records(start, _LEAST_ROOM)))
            seeds = np.concatenate([start[None], branches.distinct(free, _SAME_BRANCH)[:_PULLED]])
            pulled = branches.solve(seeds, self._records(start, _WANTED_ROOM), is_pulled=True)
            if len(found := self._ranked(start, np.concatenate([pulled, free]))):
                return list(branches.distinct(found, _SAME))
        limits = self.limits(start, _LEAST_ROOM)
        if not (result := self.ik.solve(pose, start, limits=limits)):
            raise PlanningError(
                f"the pose is out of reach, by {result.position_error:.3f} m and "
                f"{result.rotation_error:.2f} rad; bring it closer, or turn the hand"
            )
        return [result.q]

    def along(self, start: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """Rows for `poses`, (n, 4, 4), of which the first is that of `start`.

        The first row is `start`, and each other is the solution nearest to the one before it.
        There are fewer rows than poses if the path breaks.
        """
        limits = self.limits(start, _PATH_ROOM)
        path = self.ik.solve_path(
            poses[1:], start.clip(*limits), limits=limits, max_step=_LARGEST_STEP, steer=False
        )
        return np.vstack([start, path.q])

    def require_pose(self, pose: np.ndarray) -> None:
        """Refuse a 4x4 array that is no rigid transform."""
        try:
            Branches(self._problem, pose, self._problem.mid_range, 0)
        except TracIKError as error:
            raise PlanningError(str(error)) from None

    def cost(self, start: np.ndarray, q: np.ndarray) -> float:
        return float(self.costs(start, q[None])[0])

    def costs(self, start: np.ndarray, rows: np.ndarray) -> np.ndarray:
        room, way = np.abs(rows - self._range[:, None]), rows - start
        cramp = np.maximum(_WANTED_ROOM - np.minimum(room[0], room[1]), 0.0) @ _ONES
        return np.asarray(np.sqrt((way * way) @ _ONES) + _CRAMP_COST * cramp)

    def _ranked(self, start: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rows[self.costs(start, rows).argsort(kind="stable")]

    def _records(self, start: np.ndarray, room: float) -> np.ndarray:
        records = self._problem.chain.limits.copy()
        records["lower"], records["upper"] = self.limits(start, room)
        return records


def chain_of(arm: Dynamics) -> Chain:
    """The IK chain from the base to the TCP. At zero, each link has the base's axes."""
    robot = arm.robot
    anchors, axes = arm.update(np.zeros(7)).joint_axes()
    position, rotation = arm.tcp()
    offsets = np.diff([np.zeros(3), *anchors, position], axis=0).tolist()
    links = robot.base_link, *(f"after_{name}" for name in robot.joints), robot.tcp_link
    joints = []
    for n, (lower, upper) in enumerate(robot.joint_range.T.tolist()):
        name, xyz, axis = robot.joints[n], tuple(offsets[n]), tuple(axes[n].tolist())
        joints.append(
            Joint(name, "revolute", links[n], links[n + 1], xyz, (0, 0, 0), axis, lower, upper)
        )
    tool = Joint(
        "tool", "fixed", links[-2], robot.tcp_link, tuple(offsets[-1]), roll_pitch_yaw(rotation)
    )
    return Chain(Tree(links, (*joints, tool)), robot.base_link, robot.tcp_link)
