"""Point-to-point moves, lines and arcs, checked against the robot itself and the scene."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from panda_control.errors import PlanningError
from panda_control.motion import paths, timing
from panda_control.motion.chain import chain_of
from panda_control.motion.demands import Demands
from panda_control.motion.sampling import evenly_spaced
from panda_control.trajectory import Trajectory
from panda_core.collision import CollisionChecker
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.scene import Scene
from trac_ik_py import Reason, TracIK, TracIKError

_CHECK_SPACING = 0.005  # Radians, which is under 5 mm at full reach.
_WAY_OUT = 0.05  # Radians for which a contact that exists at the start may last.
_LARGEST_STEP = 0.15  # Radians between neighbouring poses of a path.
_PATH_ROOM = 0.01  # Radians that lines and arcs keep from each joint limit.
_NEARBY = 0.5, 1.0, 2.0, None  # Ever wider searches, so that the arm takes a near solution.
_POSE_ROOM = 0.02  # Radians that the solution for a pose keeps from each joint limit.


class Planner:
    """Each method takes the positions of the seven joints and any fingers at the start.

    It gives a full-speed trajectory, or raises PlanningError. Poses are the TCP's, 4x4, in the
    base's frame.

    Args:
        scene: A `Scene` or an MJCF file. Its fixed bodies are obstacles; loose and held objects
            and the links of other arms are not checked.
        payload_mass: What the tool carries, in kg, for the torque limits.
        arm: The arm's name, if the scene has several.
    """

    def __init__(
        self, scene: Scene | str | Path = "", payload_mass: float = 0.0, arm: str = ""
    ) -> None:
        self.scene = scene = Scene.of(scene)
        self._arm = Dynamics(scene, payload_mass, arm=arm)
        self._robot = self._arm.robot
        self._lower, self._upper = self._robot.usable_range
        self._checker = CollisionChecker(scene.model, self._arm.arm.joint_names)
        self._itself = CollisionChecker(scene.model, self._arm.arm.joint_names, only_itself=True)
        self._ik = TracIK(chain_of(self._arm), timeout=0.1, epsilon=1e-9)

    def tcp_pose(self, q: np.ndarray) -> np.ndarray:
        return self._arm.update(q[:7]).tcp_pose()

    def to_joints(self, start: np.ndarray, goal: ArrayLike) -> Trajectory:
        """A straight line in joint space."""
        goal = _numbers(goal, (7,), "seven joint angles")
        for joint in np.flatnonzero((goal < self._lower) | (goal > self._upper)):
            raise PlanningError(
                f"{self._robot.joints[joint]} must be from {self._lower[joint]:g} to "
                f"{self._upper[joint]:g} rad, not {goal[joint]:g}"
            )
        _require_clear(self._checker, start, goal[None])
        return timing.within_limits(timing.straight(start[:7], goal, self._robot), self._arm)

    def to_pose(self, start: np.ndarray, pose: ArrayLike) -> Trajectory:
        """A straight line in joint space, to a near solution to which that line is clear."""
        pose, obstacles = self.pose(start, pose), []

        def is_clear(q: np.ndarray) -> bool:
            obstacles.append(
                self._checker.collision(np.r_[q, start[7:]])
                or _obstacle(self._checker, start, q[None])
            )
            return not obstacles[-1]

        limits = self._lower + self._room(_POSE_ROOM), self._upper - self._room(_POSE_ROOM)
        for step in _NEARBY:
            seed = np.clip(start[:7], *limits)
            result = self._ik.solve(pose, seed, limits=limits, max_step=step, is_valid=is_clear)
            if result.success:
                return self.to_joints(start, result.q)
            if result.reason is Reason.BEYOND_REACH:
                break
        if obstacles:
            raise _blocked(obstacles[0])
        raise PlanningError(
            f"the pose is out of reach, by {result.position_error:.3f} m and "
            f"{result.rotation_error:.2f} rad; bring it closer, or turn the hand"
        )

    def line(self, start: np.ndarray, pose: ArrayLike) -> Trajectory:
        return self._through(start, paths.line(self.tcp_pose(start), self.pose(start, pose)))

    def probe(self, start: np.ndarray, displacement: ArrayLike, velocity: float) -> Trajectory:
        """A line at `velocity`, in m/s, that may run into anything but the robot itself."""
        way, first = _numbers(displacement, (3,), "a displacement x, y, z"), self.tcp_pose(start)
        poses = paths.line(first, self.pose(start, first[:3, 3] + way))
        return self._through(start, poses, self._itself, velocity / max(math.hypot(*way), 1e-4))

    def arc(self, start: np.ndarray, via: ArrayLike, pose: ArrayLike) -> Trajectory:
        point = self.pose(start, via)[:3, 3]
        return self._through(start, paths.arc(self.tcp_pose(start), point, self.pose(start, pose)))

    def pose(self, start: np.ndarray, pose: ArrayLike) -> np.ndarray:
        """A 4x4 pose as it is, and a point (3,) with the hand's present orientation."""
        if np.size(pose) == 3:
            point, pose = _numbers(pose, (3,), "a point"), self.tcp_pose(start)
            pose[:3, 3] = point
        pose = _numbers(pose, (4, 4), "a 4x4 pose or a point x, y, z")
        try:
            self._ik.start(pose)
        except TracIKError as error:
            raise PlanningError(str(error)) from None
        return pose

    def _through(
        self,
        start: np.ndarray,
        poses: np.ndarray,
        checker: CollisionChecker | None = None,
        pace: float = math.inf,
    ) -> Trajectory:
        # The curve through the solutions swings past a limit that they lean on.
        inside = start[:7].clip(self._lower, self._upper)
        limits = (
            np.minimum(self._lower + self._room(_PATH_ROOM), inside),
            np.maximum(self._upper - self._room(_PATH_ROOM), inside),
        )
        # Unsteered, each solution is the one nearest to the last, which keeps the joints smooth.
        path = self._ik.solve_path(
            poses[1:], inside, limits=limits, max_step=_LARGEST_STEP, steer=False
        )
        if not path.success:
            share = (len(path.q) + 1) / len(poses)
            raise PlanningError(
                f"the path meets a joint limit, a singularity or the edge of the workspace after "
                f"{share:.0%} of its length; use move_to_pose or go less far"
            )
        _require_clear(checker or self._checker, start, path.q)
        rows = np.vstack([start[:7], path.q])
        trajectory = timing.within_limits(timing.along(rows, self._robot, pace), self._arm)
        try:
            Demands(trajectory, self._robot).require_range(start[:7])
        except CommandError as error:
            raise PlanningError(f"{error}; use move_to_pose or go less far") from None
        return trajectory

    def _room(self, wanted: float) -> np.ndarray:
        """A scene may narrow a range to lock its joint."""
        return np.minimum(wanted, (self._upper - self._lower) / 3)


def _require_clear(checker: CollisionChecker, start: np.ndarray, corners: np.ndarray) -> None:
    if obstacle := _obstacle(checker, start, corners):
        raise _blocked(obstacle)


def _obstacle(checker: CollisionChecker, start: np.ndarray, corners: np.ndarray) -> str | None:
    """The first collision on straight lines through `corners` (n, 7)."""
    touching = checker.collision(start)
    state = start.copy()
    rows, ways = evenly_spaced(np.vstack([start[:7], corners]), _CHECK_SPACING)
    for state[:7], way in zip(rows[1:], ways[1:], strict=True):
        collision = checker.collision(state)
        if collision and (not touching or way > _WAY_OUT):
            return collision
        touching = collision
    return touching


def _numbers(values: ArrayLike, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    try:
        array = np.array(values, float)
        if array.shape == shape and np.isfinite(array).all():
            return array
    except (TypeError, ValueError):
        pass
    raise PlanningError(f"expected {meaning}, all finite, not {values!r}")


def _blocked(obstacle: str | None) -> PlanningError:
    return PlanningError(
        f"on the way, {obstacle}; go by another pose, or let MoveIt plan around it"
    )
