"""One move of several arms, whose trajectory has seven columns for each of them."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import paths, sweep
from panda_control.motion.blending import SAME
from panda_control.motion.detour import ROOM, Detours
from panda_control.motion.postures import Postures
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.tilt import TiltLimit, TiltRule
from panda_control.motion.timing import Timing
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.links import Links
from panda_core.model import base_pose_in
from panda_core.spatial import rotation_vector

_POSTURES_TRIED, _SEARCHES = 6, 3  # Of each arm's postures for a pose, and of their combinations.
_STEP_OFF = 0.012  # Metres by which a load is lifted off what it stands on, before a search.
_SAME_GRIP = 0.002, 0.01  # Metres and radians by which the goals of a rigid move may disagree.


class ArmRequest(NamedTuple):
    """One arm's share. `goal` is a pose in its base's frame, seven angles, or None."""

    dynamics: Dynamics
    links: Links
    postures: Postures
    tilt: TiltRule
    start: np.ndarray
    goal: np.ndarray | None

    def pose_at(self, place: np.ndarray) -> np.ndarray:
        return place if place.ndim == 2 else self.dynamics.update(place).tcp_pose()


def share_of(trajectory: Trajectory, arm: int) -> Trajectory:
    return Trajectory(trajectory.times, trajectory.points[:, :, 7 * arm : 7 * arm + 7].copy())


class TeamPlanner:
    """It gives full-speed trajectories for the arms of `around`, as that is situated."""

    def __init__(self, around: Surroundings, arms: Sequence[ArmRequest]) -> None:
        self._around, self._arms = around, arms
        self._start = np.concatenate([arm.start for arm in arms])
        self._bases = [base_pose_in(around.data, arm.dynamics.arm) for arm in arms]
        self._timing = Timing([arm.links for arm in arms], around.checker.checkpoint)

    def apart(self) -> Trajectory:
        """Each arm goes to its goal, around the others. One with no goal ends where it started."""
        if self._around.is_shared:
            raise PlanningError("two of the arms hold one object; give rigid=True, or let one go")
        corners, limits = self._route()

        def allows(corner: int, rows: np.ndarray) -> bool:
            return self._keeps(limits, rows) and sweep.is_clear(self._around, rows, ROOM / 2)

        return self._timing.through(corners, allows)

    def rigid(self) -> Trajectory:
        """The TCPs move as one body, whose middle goes on a straight line and turns evenly."""
        tcps = [base @ a.pose_at(a.start) for base, a in zip(self._bases, self._arms, strict=True)]
        middle = np.eye(4)
        middle[:3, 3] = np.mean([tcp[:3, 3] for tcp in tcps], axis=0)
        line = paths.line(middle, self._shift(tcps) @ middle) @ np.linalg.inv(middle)
        columns = []
        for arm, base, tcp in zip(self._arms, self._bases, tcps, strict=True):
            poses = np.linalg.inv(base) @ line @ tcp
            arm.tilt.require_goal(poses[-1])
            columns.append(arm.postures.along(arm.start, poses))
            if len(columns[-1]) < len(poses):
                raise PlanningError(
                    f"the arm {arm.dynamics.arm.name} meets a joint limit, a singularity or the "
                    f"edge of its workspace after {len(columns[-1]) / len(poses):.0%} of the way"
                )
        rows = np.hstack(columns)
        self._around.ignore_a_handle()
        if obstacle := sweep.obstacle_on(self._around, rows):
            raise PlanningError(
                f"on the way, {obstacle}; a rigid move goes straight, so go round in several "
                "moves, or name the body in `touch`"
            )
        return self._timing.along(rows)

    def _shift(self, tcps: Sequence[np.ndarray]) -> np.ndarray:
        """The motion in the world that takes each TCP to its goal, if it has one."""
        shift = None
        for arm, base, tcp in zip(self._arms, self._bases, tcps, strict=True):
            if arm.goal is not None:
                goal = base @ arm.pose_at(arm.goal)
                shift = goal @ np.linalg.inv(tcp) if shift is None else shift
                miss = np.linalg.solve(goal, shift @ tcp)
                way, turn = np.linalg.norm([miss[:3, 3], rotation_vector(miss[:3, :3])], axis=1)
                if way > _SAME_GRIP[0] or turn > _SAME_GRIP[1]:
                    raise PlanningError(
                        f"the goals change the TCPs' relative pose by {way:.3f} m and {turn:.2f} "
                        "rad. Each is in its own arm's base frame; give None to let an arm follow"
                    )
        assert shift is not None
        return shift

    def _route(self) -> tuple[np.ndarray, list[TiltLimit]]:
        goals = self._free_goals()
        choices = [
            arm.tilt.limits(arm.start, own)
            for arm, own in zip(self._arms, self._split(goals[0]), strict=True)
        ]
        preferred, bounds = [each[0] for each in choices], [each[-1] for each in choices]
        if self._is_straight(line := np.array([self._start, goals[0]]), preferred):
            return line, preferred
        detours, tries = Detours(self._around), [(goal, bounds) for goal in goals[:_SEARCHES]]
        if any(len(each) > 1 for each in choices):
            tries.insert(0, (goals[0], preferred))
        for goal, limits in tries:
            if self._is_straight(line := np.array([self._start, goal]), limits):
                return line, limits
            first, last = self._step_off(self._start, limits), self._step_off(goal, limits)
            if (corners := detours.find(first, last, limits)) is not None:
                rows = np.array([self._start, *corners, goal])
                return rows[np.r_[True, np.abs(np.diff(rows, axis=0)).max(axis=1) > SAME]], limits
        obstacle = sweep.obstacle_on(self._around, np.array([self._start, goals[0]]))
        raise PlanningError(
            f"on the straight way, {obstacle or 'a hand tilts too far'}, and the search found no "
            "way round for the arms together; make room, or move one arm at a time"
        )

    def _free_goals(self) -> list[np.ndarray]:
        """The combinations of the arms' postures in which nothing touches, the nearest first."""

        def cost(postures: Sequence[np.ndarray]) -> float:
            pairs = zip(self._arms, postures, strict=True)
            return math.hypot(*(arm.postures.cost(arm.start, q) for arm, q in pairs))

        goals = list(map(np.concatenate, sorted(product(*map(self._ends, self._arms)), key=cost)))
        if free := list(sweep.free_goals(self._around, np.array(goals))):
            return free
        obstacle = sweep.obstacle_at_goal(self._around, goals[0])
        raise PlanningError(f"at the goals, {obstacle}; choose others, or name the body in `touch`")

    def _ends(self, arm: ArmRequest) -> list[np.ndarray]:
        if arm.goal is None or arm.goal.ndim == 1:
            return [arm.start if arm.goal is None else arm.goal]
        try:
            return list(arm.postures.all(arm.start, arm.goal)[:_POSTURES_TRIED])
        except PlanningError as error:
            raise PlanningError(f"for the arm {arm.dynamics.arm.name}, {error}") from None

    def _step_off(self, q: np.ndarray, limits: Sequence[TiltLimit]) -> np.ndarray:
        """A search needs ends with some room, and a load that stands on a table has none."""
        if not sweep.is_in_touch(self._around, q):
            return q
        lifted = []
        for arm, base, own in zip(self._arms, self._bases, self._split(q), strict=True):
            pose = arm.pose_at(own)
            pose[:3, 3] += _STEP_OFF * self._around.up @ base[:3, :3]
            lifted.append(own if (off := arm.postures.nearest(own, pose)) is None else off)
        line = np.array([q, np.concatenate(lifted)])
        return line[1] if self._is_straight(line, limits) else q

    def _is_straight(self, line: np.ndarray, limits: Sequence[TiltLimit]) -> bool:
        return self._keeps(limits, line) and sweep.is_clear(self._around, line)

    def _keeps(self, limits: Sequence[TiltLimit], rows: np.ndarray) -> bool:
        each_arms = zip(self._arms, limits, self._split(rows), strict=True)
        return all(arm.tilt.keeps(limit, own) for arm, limit, own in each_arms)

    def _split(self, rows: np.ndarray) -> list[np.ndarray]:
        return list(map(np.ascontiguousarray, np.split(rows, len(self._arms), axis=-1)))
