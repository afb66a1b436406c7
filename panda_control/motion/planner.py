"""Moves around obstacles, lines and arcs, as timed trajectories that touch nothing."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.errors import PlanningError
from panda_control.motion import paths, sweep
from panda_control.motion.demands import Demands
from panda_control.motion.detour import ROOM
from panda_control.motion.following import Follower
from panda_control.motion.legs import Legs
from panda_control.motion.lines import Lines
from panda_control.motion.postures import Postures
from panda_control.motion.routes import Routes
from panda_control.motion.rows import read_rows
from panda_control.motion.sampling import rows_of
from panda_control.motion.surroundings import SceneState, Surroundings
from panda_control.motion.tilt import TiltRule
from panda_control.motion.timing import Timing
from panda_control.motion.together import ArmRequest
from panda_control.trajectory import Trajectory
from panda_core.collision.trees import Cloud
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.links import Links
from panda_core.model import base_pose_in, tcp_pose_in
from panda_core.scene import Scene
from panda_core.spatial import numbers_in

MAX_WAYPOINTS = 1000
_WAYPOINT, _SHAPES = "a 4x4 pose, a point x, y, z or seven joint angles", ((4, 4), (3,), (7,))
_ABSURD = 1e100  # Its square is still finite.


class Planner:
    """Plans collision-free, full-speed trajectories without a client.

    In each method, `start` has the positions of the seven joints and of any fingers.
    A move that cannot be planned raises PlanningError. Poses are the TCP's, 4x4, in the
    base's frame. `touch` names bodies that are no obstacles to this move, and `max_tilt` bounds
    the hand's tilt against gravity, in radians. `situation` is where the scene's bodies are now,
    and None while they are at their start. `has_payload` bounds the tilt even though nothing is
    seen or attached in the hand. `checkpoint` is called often, and may raise to end the planning.
    With `has_bridge`, `timed` leaves it to a real arm's bridge to refuse rows that are too fast.
    If a move starts elsewhere than the arm is, `present` has the positions that show what it holds.
    `max_tilt` counts from the hand's attitude at the angles `upright`, or else at the start.

    Args:
        scene: A `Scene` or an MJCF file.
        payload_mass: What the tool carries, in kg, for the torque limits.
        arm: The arm's name, if the scene has several.
    """

    def __init__(
        self, scene: Scene | str | Path = "", payload_mass: float = 0.0, arm: str = ""
    ) -> None:
        self.scene = scene = Scene.of(scene)
        self.situation: SceneState | None = None
        self.present: np.ndarray | None = None
        self.upright: np.ndarray | None = None
        self.has_payload = self.has_bridge = False
        self._arm = Dynamics(scene, payload_mass, arm=arm)
        self.arm = self._arm.arm
        self._robot, self._postures = self._arm.robot, Postures(self._arm)
        self._around = Surroundings(scene, self.arm)
        self._around.attachments = scene.attachments
        self.tcp_in_flange, self.set_payload = self._arm.tcp_in_flange, self._arm.set_payload
        self._routes = Routes(self._arm, self._around, self._postures)
        self._links, around = Links(self._arm), self._around
        self._timing = Timing([self._links], lambda: around.checker.checkpoint())
        self._lines = Lines(self._robot, around, self._postures, self._timing)

    @property
    def checkpoint(self) -> Callable[[], None]:
        return self._around.checker.checkpoint

    @checkpoint.setter
    def checkpoint(self, checkpoint: Callable[[], None]) -> None:
        self._around.checker.checkpoint = checkpoint

    @property
    def cloud(self) -> Cloud | None:
        """The point cloud that `set_cloud` has made.

        It can be handed on to the planner of a changed scene.
        """
        return self._around.cloud

    @cloud.setter
    def cloud(self, cloud: Cloud | None) -> None:
        self._around.cloud = cloud

    def set_cloud(self, start: np.ndarray, points: np.ndarray) -> None:
        """Avoid `points`, (n, 3) in the base's frame.

        Points on a body or on an arm are left out.
        """
        self._look_around(start)
        self.cloud = Cloud(points, base_pose_in(self._around.data, self.arm))
        self._around.remove_from_cloud()

    def remove_from_cloud(self, start: np.ndarray, names: Collection[str]) -> None:
        """Drop the cloud's points on newly known objects."""
        self._look_around(start)
        self._around.remove_from_cloud(names)

    def tcp_pose(self, q: np.ndarray) -> np.ndarray:
        """The TCP's pose at these joint positions, (4, 4)."""
        return self._arm.update(q[:7]).tcp_pose()

    def tcp_poses(self, rows: np.ndarray) -> np.ndarray:
        """The TCP's poses, (n, 4, 4), at rows of seven angles."""
        return self._links.tcp_poses(rows)

    def to_joints(
        self,
        start: np.ndarray,
        goal: ArrayLike,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
    ) -> Trajectory:
        """Plan a move to seven angles, around any obstacles."""
        goal = finite_array(goal, "seven joint angles", (7,))
        return self.through(start, [goal], touch, max_tilt)

    def to_pose(
        self,
        start: np.ndarray,
        pose: ArrayLike,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
    ) -> Trajectory:
        """Plan a move to a pose, around any obstacles.

        The move ends at the nearest solution that has room.
        """
        return self.through(start, [self.pose(start, pose)], touch, max_tilt)

    def through(
        self,
        start: np.ndarray,
        waypoints: Sequence[ArrayLike],
        touch: Collection[str] = (),
        max_tilt: float | None = None,
        linear: bool = False,
    ) -> Trajectory:
        """Plan a move past poses, points or joint angles, without stops.

        With `linear`, the TCP goes on straight lines between poses or points, within 1 mm, and
        never around an obstacle.
        """
        if not 1 <= len(waypoints) <= MAX_WAYPOINTS:
            raise PlanningError(f"give 1 to {MAX_WAYPOINTS} waypoints")
        goals = [finite_array(each, _WAYPOINT, *_SHAPES) for each in waypoints]
        if linear:
            return self._on_lines(start, goals, touch, max_tilt)
        if angles := [goal for goal in goals if goal.shape == (7,)]:
            self._require_range(np.array(angles))
        tilt = self._situate(start, touch, max_tilt)
        legs = Legs(start[:7], self._routes, self._postures, self._around, tilt, self.pose)
        legs.extend(goals)

        def allows(corner: int, rows: np.ndarray) -> bool:
            return legs.keep_tilt(corner, rows) and sweep.is_clear(self._around, rows, ROOM / 2)

        return self._timing.through(np.array(legs.corners), allows, np.array(legs.is_given))

    def line(
        self,
        start: np.ndarray,
        pose: ArrayLike,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
    ) -> Trajectory:
        """Move the TCP on a straight line."""
        poses = paths.line(self.tcp_pose(start), self.pose(start, pose))
        self._situate(start, touch, max_tilt).require_goal(poses[-1])
        return self._lines.smooth(start[:7], poses)

    def arc(
        self,
        start: np.ndarray,
        via: ArrayLike,
        pose: ArrayLike,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
    ) -> Trajectory:
        """Move the TCP on a circle through the point `via`."""
        poses = paths.arc(
            self.tcp_pose(start), self.pose(start, via)[:3, 3], self.pose(start, pose)
        )
        self._situate(start, touch, max_tilt).require_goal(poses[-1])
        return self._lines.smooth(start[:7], poses)

    def probe(self, start: np.ndarray, displacement: ArrayLike, velocity: float) -> Trajectory:
        """A line at `velocity`, in m/s, that may run into anything but the robot itself."""
        way, first = (
            finite_array(displacement, "a displacement x, y, z", (3,)),
            self.tcp_pose(start),
        )
        poses = paths.line(first, self.pose(start, first[:3, 3] + way))
        self._look_around(start)
        self._around.ignore_the_world()
        return self._lines.smooth(start[:7], poses, velocity / max(math.hypot(*way), 1e-4))

    def timed(
        self,
        start: np.ndarray,
        times: ArrayLike,
        q: ArrayLike,
        dq: ArrayLike | None = None,
        touch: Collection[str] = (),
    ) -> Trajectory:
        """Plan a move along rows of angles, with their own timing.

        `times` is (n,) in seconds, and `q` and any velocities `dq` are (n, 7).
        """
        rows = read_rows(times, q, dq)
        self._look_around(start, touch)
        self._around.ignore_a_handle()
        follower = Follower(self._arm, self._around, start[:7], self.has_bridge, self.checkpoint)
        return follower.trajectory(rows)

    def request(
        self,
        start: np.ndarray,
        goal: np.ndarray | None,
        touch: Collection[str],
        max_tilt: float | None,
    ) -> ArmRequest:
        """Return this arm's part of a move of several arms.

        `goal` is a pose, a point, angles or None.
        """
        if goal is not None and goal.shape == (7,):
            self._require_range(goal[None])
        elif goal is not None:
            goal = self.pose(start, goal)
        tilt = self._situate(start, touch, max_tilt)
        return ArmRequest(self._arm, self._links, self._postures, tilt, start[:7], goal)

    def obstacle(
        self, start: np.ndarray, trajectory: Trajectory, touch: Collection[str] = ()
    ) -> str | None:
        """Describe what a full-speed trajectory would now hit, if anything."""
        self._look_around(start, touch)
        return sweep.obstacle_on(self._around, rows_of(trajectory), room=0)

    def excess_tilt(self, start: np.ndarray, trajectory: Trajectory) -> str | None:
        """Describe how a full-speed trajectory would tilt the load too far, if it would."""
        tilt, rows = self._situate(start, (), None), rows_of(trajectory)
        if tilt.keeps(bound := tilt.limits(rows[0], rows[-1])[-1], rows):
            return None
        return f"it tilts what the hand now holds by more than {bound}, and has no `max_tilt`"

    def objection(
        self,
        start: np.ndarray,
        trajectory: Trajectory,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
    ) -> str | None:
        """Describe any obstacle, joint limit or tilt that forbids a trajectory."""
        tilt, rows = self._situate(start, touch, max_tilt), rows_of(trajectory)
        try:
            Demands(trajectory, self._robot).require_range(start[:7])
            if not tilt.keeps(bound := tilt.limits(rows[0], rows[-1])[-1], rows):
                return f"the hand tilts by more than {bound}"
        except (CommandError, PlanningError) as error:
            return str(error)
        return sweep.obstacle_on(self._around, rows)

    def slowing_needed(self, trajectory: Trajectory) -> float:
        """The factor on its times that brings a trajectory within all limits, or 1."""
        return self._timing.slowing(trajectory)

    @property
    def is_loaded(self) -> bool:
        """Whether the hand held something in the last move that was planned."""
        is_told = any(each.arm == self.arm.name for each in self.scene.attachments)
        return self.has_payload or is_told or bool(self._around.is_held.any())

    def held(self, start: np.ndarray, tolerance: float) -> str:
        """Name the loose body nearest to the gripper's pads.

        The name is empty if no body is within `tolerance`.
        """
        self._look_around(start)
        body = self._around.near_gripper(tolerance)
        return self.scene.model.body(body).name if body else ""

    def pose_in_tcp(self, start: np.ndarray, name: str) -> np.ndarray:
        """An object's pose in the TCP's frame."""
        around = self._around
        around.situate(start, self.situation)
        return np.linalg.solve(
            tcp_pose_in(around.data, self.arm), around.pose_of(around.model.body(name).id)
        )

    def carried_poses(self, start: np.ndarray, name: str) -> dict[str, np.ndarray]:
        """The world poses of an attached object's load, and last of that object."""
        around, model = self._around, self.scene.model
        around.situate(start, self.situation)
        bodies = map(model.body, [*around.loads[name], name])
        return {body.name: around.pose_of(body.id) for body in bodies if body.name}

    def are_clear(self, rows: np.ndarray) -> np.ndarray:
        """Whether each posture of `rows`, (n, 7), is collision-free.

        Pass this method to `solve_batch` as `are_valid`.
        """
        if np.ndim(rows) != 2 or np.shape(rows)[1] != 7 or not np.isfinite(rows).all():
            raise PlanningError(f"expected rows of seven finite angles, not {np.shape(rows)}")
        self._around.situate(np.zeros(0), self.situation)
        return self._around.checker.spares(rows) > 0

    def pose(self, start: np.ndarray, pose: ArrayLike) -> np.ndarray:
        """Return a 4x4 pose for a pose or a point.

        A point, (3,), gets the hand's present orientation.
        """
        if np.size(pose) == 3:
            point, pose = finite_array(pose, "a point", (3,)), self.tcp_pose(start)
            pose[:3, 3] = point
            return pose
        pose = finite_array(pose, "a 4x4 pose or a point x, y, z", (4, 4))
        self._postures.require_pose(pose)
        return pose

    def _look_around(self, start: np.ndarray, touch: Collection[str] = ()) -> None:
        self._around.situate(start if self.present is None else self.present, self.situation, touch)

    def _situate(
        self, start: np.ndarray, touch: Collection[str], max_tilt: float | None
    ) -> TiltRule:
        self._look_around(start, touch)
        upright = start[:7] if self.upright is None else self.upright
        return TiltRule(self._links, self._around.up_from_base, upright, max_tilt, self.is_loaded)

    def _require_range(self, rows: np.ndarray) -> None:
        lower, upper = self._robot.usable_range
        if (is_outside := (rows < lower) | (rows > upper)).any():
            row, joint = np.argwhere(is_outside)[0]
            raise PlanningError(
                f"{self._robot.joints[joint]} must be from {lower[joint]:g} to "
                f"{upper[joint]:g} rad, not {rows[row, joint]:g}"
            )

    def _on_lines(
        self,
        start: np.ndarray,
        goals: list[np.ndarray],
        touch: Collection[str],
        max_tilt: float | None,
    ) -> Trajectory:
        if any(goal.shape == (7,) for goal in goals):
            raise PlanningError("with linear=True, give poses or points, and no joint angles")
        if len(goals) == 1:
            return self.line(start, goals[0], touch, max_tilt)
        tilt, corners = self._situate(start, touch, max_tilt), [self.tcp_pose(start)]
        for goal in goals:
            if goal.shape == (3,):
                corners.append(corners[-1].copy())
                corners[-1][:3, 3] = goal
            else:
                self._postures.require_pose(goal)
                tilt.require_goal(goal)
                corners.append(goal)
        self.checkpoint()
        return self._lines.with_corners(start[:7], paths.lines(corners), tilt if max_tilt else None)


def _is_flat(values: Any, size: int) -> bool:
    return np.iterable(values) and not any(map(np.iterable, values)) and len(list(values)) == size


def as_waypoints(goal: Any) -> list[np.ndarray]:
    """Make a list of one pose, point or set of joint angles, or of several."""
    if isinstance(goal, np.ndarray) and goal.shape in _SHAPES:
        return [finite_array(goal, _WAYPOINT, *_SHAPES)]
    rows = (
        list(islice(goal, MAX_WAYPOINTS + 1))
        if np.iterable(goal) and not isinstance(goal, str)
        else []
    )
    is_pose = len(rows) == 4 and all(_is_flat(row, 4) for row in rows)
    waypoints = rows if any(map(np.iterable, rows)) and not is_pose else [goal]
    return [finite_array(each, _WAYPOINT, *_SHAPES) for each in waypoints]


def finite_array(values: Any, meaning: str, *shapes: tuple[int, ...]) -> np.ndarray:
    if (array := numbers_in(values)).shape in shapes and (np.abs(array) < _ABSURD).all():
        return array
    raise PlanningError(f"expected {meaning}, all finite, not {values!r:.300}")
