"""The corners of a way in joint space: straight where that is clear, and otherwise around."""

import math
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import sweep
from panda_control.motion.detour import Detours
from panda_control.motion.postures import Postures
from panda_control.motion.sampling import travelled
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.tilt import TiltLimit, TiltRule
from panda_core.dynamics import Dynamics

_NEAR = 2.5  # Radians. A solution that is farther may not be the nearest one.
_AS_GOOD = 0.3  # Radians of way that a straight line is worth.
_GOALS_TRIED, _GOALS_TRIED_UPRIGHT = 3, 12
_WINDING = 1.5  # Times the distance to another posture, from which a way is worth a second search.
_STEPS_OFF = 0.012, 0.004, 0.03  # Metres, to leave a contact before a search.


class Route(NamedTuple):
    """The corners of a way, (n, 7), and the limit that it keeps."""

    corners: np.ndarray
    limit: TiltLimit


class Routes:
    """In the situation that `around` has at each call. Angles are (7,)."""

    def __init__(self, arm: Dynamics, around: Surroundings, postures: Postures) -> None:
        self._arm, self._around, self._postures = arm, around, postures

    @cached_property
    def detours(self) -> Detours:
        return Detours(self._around)

    def to_joints(self, start: np.ndarray, goal: np.ndarray, tilt: TiltRule) -> Route:
        if obstacle := sweep.obstacle_at_goal(self._around, goal):
            raise _occupied(obstacle)
        limits = tilt.limits(start, goal)
        if route := self._straight(start, goal, tilt, limits[-1]):
            return route
        for limit in limits:
            if route := self._search(start, goal, tilt, limit):
                return route
        raise self._no_way(start, goal, limits[-1])

    def to_pose(self, start: np.ndarray, pose: np.ndarray, tilt: TiltRule) -> Route:
        limits, near = tilt.limits(start, pose), self._postures.nearest(start, pose)
        is_near = near is not None and math.dist(near, start) < _NEAR
        if near is not None and is_near and (route := self._straight(start, near, tilt, limits[0])):
            return route
        goals = self._free_goals(start, pose)
        costs = self._postures.costs(start, goals)
        for goal in goals[costs < costs[0] + _AS_GOOD]:
            if route := self._straight(start, goal, tilt, limits[0]):
                return route
        *preferences, bound = limits
        for limit, goal in product(preferences, goals[:_GOALS_TRIED]):
            if route := self._search(start, goal, tilt, limit, 1 / _GOALS_TRIED):
                return route
        if route := self._to_any(start, goals, tilt, bound):
            return route
        raise self._no_way(start, goals[0], bound)

    def _to_any(
        self, start: np.ndarray, goals: np.ndarray, tilt: TiltRule, bound: TiltLimit
    ) -> Route | None:
        """With an upright hand, the nearest posture may take a long way, or be out of reach."""
        is_upright, best, least = bound.most < math.pi, None, math.inf
        for goal in goals[: _GOALS_TRIED_UPRIGHT if is_upright else _GOALS_TRIED]:
            if best and (not is_upright or least < _WINDING * self._postures.cost(start, goal)):
                break
            route = self._straight(start, goal, tilt, bound)
            route = route or self._search(start, goal, tilt, bound, 1 / _GOALS_TRIED)
            if route and (length := travelled(route.corners)[-1]) < least - _AS_GOOD:
                best, least = route, length
        return best

    def _free_goals(self, start: np.ndarray, pose: np.ndarray) -> np.ndarray:
        goals = np.array(self._postures.all(start, pose))
        if not len(free := sweep.free_goals(self._around, goals)):
            raise _occupied(sweep.obstacle_at_goal(self._around, goals[0]))
        return free

    def _straight(
        self, start: np.ndarray, goal: np.ndarray, tilt: TiltRule, limit: TiltLimit
    ) -> Route | None:
        line = np.array([start, goal])
        is_clear = sweep.is_clear(self._around, line) and tilt.keeps(limit, line)
        return Route(line, limit) if is_clear else None

    def _search(
        self,
        start: np.ndarray,
        goal: np.ndarray,
        tilt: TiltRule,
        limit: TiltLimit,
        share: float = 1.0,
    ) -> Route | None:
        first, last = self._step_off(start, tilt, limit), self._step_off(goal, tilt, limit)
        if (corners := self.detours.find(first, last, [limit], share)) is None:
            return None
        rows = [*[start][first is start :], *corners, *[goal][last is goal :]]
        return Route(np.array(rows), limit)

    def _step_off(self, q: np.ndarray, tilt: TiltRule, limit: TiltLimit) -> np.ndarray:
        """A search needs ends with some room, and an object that stands on a table has none."""
        if not sweep.is_in_touch(self._around, q):
            return q
        pose = self._arm.update(q).tcp_pose()
        directions = self._around.up_from_base, -pose[:3, 2], *np.eye(3), *-np.eye(3)
        for distance in _STEPS_OFF:
            for direction in directions:
                aside = pose.copy()
                aside[:3, 3] += distance * direction
                if (
                    (off := self._postures.nearest(q, aside)) is not None
                    and not sweep.is_in_touch(self._around, off)
                    and self._straight(q, off, tilt, limit)
                ):
                    return off
        return q

    def _no_way(self, start: np.ndarray, goal: np.ndarray, bound: TiltLimit) -> PlanningError:
        obstacle = sweep.obstacle_on(self._around, np.array([start, goal]))
        wanted = (
            f"that tilts the hand by less than {bound}; allow more with `max_tilt`,"
            if bound.most < math.pi
            else "round;"
        )
        return PlanningError(
            f"on the straight way, {obstacle or 'the hand tilts too far'}, and time ran out in the "
            f"search for a way {wanted} make room, or go by a waypoint"
        )


def _occupied(obstacle: str | None) -> PlanningError:
    return PlanningError(f"at the goal, {obstacle}; choose another, or name the body in `touch`")
