"""Chooses among the joint angles that give a pose: near the present ones, and clear of limits."""

from collections.abc import Iterator

import numpy as np

from panda_control.errors import PlanningError
from panda_core.dynamics import Dynamics
from panda_core.spatial import roll_pitch_yaw
from trac_ik_py import Reason, TracIK, TracIKError
from trac_ik_py.chain import Chain
from trac_ik_py.tree import Joint, Tree

_WANTED_ROOM, _LEAST_ROOM = 0.15, 0.02  # Radians from each limit.
_CRAMP_COST = 10.0  # Radians of way that are worth one of that room.
_ITERATIONS, _SEEDS = 200, 24
_SAME = 0.05  # Radians.
_LARGEST_STEP = 0.15  # Radians between neighbouring poses of a path.
_PATH_ROOM = 0.01  # The curve through a path's rows swings past a limit that they lean on.


class Postures:
    def __init__(self, arm: Dynamics) -> None:
        self.ik = TracIK(chain_of(arm), timeout=0.1, epsilon=1e-9)
        self._range = np.array(arm.robot.usable_range)

    def limits(self, start: np.ndarray, room: float) -> tuple[np.ndarray, np.ndarray]:
        """With `room` from each, or as little as `start` has. A scene may have locked a joint."""
        (lower, upper), inside = self._range, start.clip(*self._range)
        room_left = np.minimum(room, (upper - lower) / 3)
        return np.minimum(lower + room_left, inside), np.maximum(upper - room_left, inside)

    def nearest(self, start: np.ndarray, pose: np.ndarray) -> np.ndarray | None:
        """The solution that `start` leads to, with the wanted room."""
        return self._solve(pose, start, start, _WANTED_ROOM)

    def all(self, start: np.ndarray, pose: np.ndarray) -> list[np.ndarray]:
        """Different solutions, the best first. It raises if there is none."""
        found: list[np.ndarray] = []
        for q in sorted(self._solutions(start, pose), key=lambda q: self.cost(start, q)):
            if all(np.abs(q - other).max() > _SAME for other in found):
                found.append(q)
        if found:
            return found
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
            self.ik.start(pose)
        except TracIKError as error:
            raise PlanningError(str(error)) from None

    def cost(self, start: np.ndarray, q: np.ndarray) -> float:
        cramp = (_WANTED_ROOM - np.abs(q - self._range).min(axis=0)).clip(0).sum()
        return float(np.linalg.norm(q - start) + _CRAMP_COST * cramp)

    def _solutions(self, start: np.ndarray, pose: np.ndarray) -> Iterator[np.ndarray]:
        """Some pulled towards `start`, and some left where they fall, with the elbow elsewhere."""
        if self.ik.start(pose).step().reason is Reason.BEYOND_REACH:
            return
        random = np.random.default_rng(0)
        nearby = start + random.normal(0, 0.6, (_SEEDS, 7))
        for seed in start, *nearby, *random.uniform(self._range[0], self._range[1], (_SEEDS, 7)):
            for posture, room in (start, _WANTED_ROOM), (None, _LEAST_ROOM):
                if (q := self._solve(pose, seed, posture, room, start)) is not None:
                    yield q

    def _solve(
        self,
        pose: np.ndarray,
        seed: np.ndarray,
        posture: np.ndarray | None,
        room: float,
        start: np.ndarray | None = None,
    ) -> np.ndarray | None:
        """In a fixed number of iterations, so that a busy machine gives the same answer."""
        limits = self.limits(seed if start is None else start, room)
        search = self.ik.start(pose, seed, timeout=60, limits=limits, posture=posture)
        result = search.step(_ITERATIONS)
        return result.q if result else None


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
