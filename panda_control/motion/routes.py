"""The corners of a way in joint space: straight where that is clear, and otherwise around."""

import math
from functools import cached_property

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import sweep
from panda_control.motion.detour import Detours
from panda_control.motion.postures import Postures
from panda_control.motion.sampling import evenly_spaced
from panda_control.motion.surroundings import Surroundings
from panda_core.dynamics import Dynamics

_MOST_TILT = math.radians(20)
_SAME_DIRECTION = math.radians(10)
_NEAR = 2.5  # Radians. A solution that is farther may not be the nearest one.
_AS_GOOD = 0.3  # Radians of way that a straight line is worth.
_GOALS_TRIED = 3
_STEPS_OFF = 0.012, 0.004, 0.03  # Metres, to leave a contact before a search.


class Routes:
    """In the situation that `around` has at each call. Angles are (7,), and corners (n, 7)."""

    def __init__(self, arm: Dynamics, around: Surroundings, postures: Postures) -> None:
        self._arm, self._around, self._postures = arm, around, postures

    @cached_property
    def detours(self) -> Detours:
        return Detours(self._around)

    def to_joints(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        if obstacle := sweep.obstacle_at_goal(self._around, goal):
            raise _occupied(obstacle)
        if not (obstacle := sweep.obstacle_on(self._around, line := np.array([start, goal]))):
            return line
        for upright in [True, False][not self._points_alike(start, goal) :]:
            if (corners := self._around_obstacles(start, goal, upright)) is not None:
                return corners
        raise _no_way(obstacle)

    def to_pose(self, start: np.ndarray, pose: np.ndarray) -> np.ndarray:
        near = self._postures.nearest(start, pose)
        if near is not None and math.dist(near, start) < _NEAR and self._is_plain(start, near):
            return np.array([start, near])
        goals = self._free_goals(start, pose)
        best = self._postures.cost(start, goals[0])
        for goal in goals:
            if self._postures.cost(start, goal) < best + _AS_GOOD and self._is_plain(start, goal):
                return np.array([start, goal])
        for goal in goals[:_GOALS_TRIED] if self._points_alike(start, goals[0]) else ():
            if (corners := self._around_obstacles(start, goal, upright=True)) is not None:
                return corners
        for goal in goals[:_GOALS_TRIED]:
            if not (obstacle := sweep.obstacle_on(self._around, line := np.array([start, goal]))):
                return line
            if (corners := self._around_obstacles(start, goal, upright=False)) is not None:
                return corners
        raise _no_way(obstacle)

    def _free_goals(self, start: np.ndarray, pose: np.ndarray) -> list[np.ndarray]:
        goals = self._postures.all(start, pose)
        free = [goal for goal in goals if not sweep.obstacle_at_goal(self._around, goal)]
        if not free:
            raise _occupied(sweep.obstacle_at_goal(self._around, goals[0]))
        return free

    def _is_plain(self, start: np.ndarray, goal: np.ndarray) -> bool:
        """Whether the straight line is clear, and keeps upright a tool that should stay so."""
        line = np.array([start, goal])
        if self._points_alike(start, goal) and self._tilt(evenly_spaced(line, 0.1)[0]) > _MOST_TILT:
            return False
        return not sweep.obstacle_on(self._around, line)

    def _points_alike(self, start: np.ndarray, goal: np.ndarray) -> bool:
        return self._tilt(np.array([start, goal])) < _SAME_DIRECTION

    def _tilt(self, rows: np.ndarray) -> float:
        """The farthest that the tool turns from where it points in the first row."""
        axes = np.array([self._arm.update(q).tcp()[1][:, 2].copy() for q in rows])
        return math.acos(np.clip((axes @ axes[0]).min(), -1, 1))

    def _around_obstacles(
        self, start: np.ndarray, goal: np.ndarray, upright: bool
    ) -> np.ndarray | None:
        first, last = self._step_off(start), self._step_off(goal)
        if (corners := self.detours.find(first, last, _MOST_TILT if upright else math.inf)) is None:
            return None
        return np.array([*[start][first is start :], *corners, *[goal][last is goal :]])

    def _step_off(self, q: np.ndarray) -> np.ndarray:
        """A search needs ends with some room, and an object that stands on a table has none."""
        if not sweep.is_in_touch(self._around, q):
            return q
        pose = self._arm.update(q).tcp_pose()
        gravity = self._arm.model.opt.gravity
        directions = (
            -gravity / max(math.hypot(*gravity), 1e-9),
            -pose[:3, 2],
            *np.eye(3),
            *-np.eye(3),
        )
        for distance in _STEPS_OFF:
            for direction in directions:
                aside = pose.copy()
                aside[:3, 3] += distance * direction
                if (off := self._postures.nearest(q, aside)) is not None and not (
                    sweep.is_in_touch(self._around, off)
                    or sweep.obstacle_on(self._around, np.array([q, off]))
                ):
                    return off
        return q


def _occupied(obstacle: str | None) -> PlanningError:
    return PlanningError(f"at the goal, {obstacle}; choose another, or name the body in `touch`")


def _no_way(obstacle: str | None) -> PlanningError:
    return PlanningError(
        f"on the straight way, {obstacle}, and time ran out in the search for a way round; "
        "make room, or go by a waypoint"
    )
