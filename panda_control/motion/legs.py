"""Straight lines in joint space from waypoint to waypoint, with the corners of any detours."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import sweep
from panda_control.motion.blending import SAME
from panda_control.motion.postures import Postures
from panda_control.motion.routes import Routes
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.tilt import TiltLimit, TiltRule

_SHORT = 0.3  # Radians of all joints together. So little cannot tilt the hand by the usual limit.

AsPose = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Of a pose or a point, from seven angles.


class Legs:
    """From the angles `start`. `corners` are their ends, and `is_given` marks the waypoints."""

    def __init__(
        self,
        start: np.ndarray,
        routes: Routes,
        postures: Postures,
        around: Surroundings,
        tilt: TiltRule,
        as_pose: AsPose,
    ) -> None:
        self._routes, self._postures, self._around, self._tilt = routes, postures, around, tilt
        self.corners, self.is_given, self._as_pose = [start], [True], as_pose
        self._limits: list[TiltLimit | None] = []

    def extend(self, waypoints: Sequence[np.ndarray]) -> None:
        """Add seven angles, poses or points. Runs of near ones are checked at once."""
        done, most = 0, len(waypoints)
        while done < len(waypoints):
            self._around.checker.checkpoint()
            ahead = waypoints[done : done + most]
            run = self._short_legs(ahead) if len(ahead) > 1 else []
            if len(run) < 2:
                self._add_route(waypoints[done])
                done, most = done + 1, max(most, 2)
            elif self._is_clear(np.array([self.corners[-1], *run])):
                for corner in run:
                    self._add(corner, None)
                    self.is_given[-1] = True
                done, most = done + len(run), 2 * most
            else:
                most = len(run) // 2

    def keep_tilt(self, corner: int, rows: np.ndarray) -> bool:
        """Whether `rows` keep the limit of one of the two legs at that corner."""
        limits = (
            self._limits[leg] or self._tilt.limits(*self.corners[leg : leg + 2])[-1]
            for leg in (corner - 1, corner)
        )
        return any(self._tilt.keeps(limit, rows) for limit in limits)

    def _add(self, corner: np.ndarray, limit: TiltLimit | None) -> None:
        if math.dist(corner.tolist(), self.corners[-1].tolist()) > SAME:
            self.corners.append(corner)
            self.is_given.append(False)
            self._limits.append(limit)

    def _add_route(self, waypoint: np.ndarray) -> None:
        start = self.corners[-1]
        if waypoint.shape == (7,):
            route = self._routes.to_joints(start, waypoint, self._tilt)
        else:
            route = self._routes.to_pose(start, self._as_pose(start, waypoint), self._tilt)
        for corner in route.corners[1:]:
            self._add(corner, route.limit)
        self.is_given[-1] = True

    def _short_legs(self, waypoints: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The angles for the first waypoints, as long as each is near the last."""
        run, last = [], self.corners[-1]
        for waypoint in waypoints:
            self._around.checker.checkpoint()
            is_angles = waypoint.shape == (7,)
            q = (
                waypoint
                if is_angles
                else self._postures.nearest(last, self._as_pose(last, waypoint))
            )
            if q is None or sum(map(abs, (q - last).tolist())) > _SHORT:
                break
            run.append(last := q)
        return run

    def _is_clear(self, rows: np.ndarray) -> bool:
        """If not, shorter runs are tried, and at last a single leg finds a way or the cause."""
        around, tilt = self._around, self._tilt
        try:
            bound = tilt.limits(rows[0], rows[-1])[-1]
        except PlanningError:
            return False
        return tilt.keeps(bound, rows) and sweep.is_clear(around, rows)
