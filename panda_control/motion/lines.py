"""Moves in which the TCP keeps to closely spaced poses, and which never go around an obstacle."""

import math

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import sweep
from panda_control.motion.blending import SAME, Tolerance
from panda_control.motion.demands import Demands
from panda_control.motion.postures import Postures
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.tilt import TiltRule
from panda_control.motion.timing import Timing
from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError
from panda_core.robot import Robot

# It promises 1 mm, and leaves a little of that to the trajectory's polynomials.
_TOLERANCE = Tolerance(metres=0.0009, radians=0.009, widest=0.04)


class Lines:
    """In the situation that `around` has at each call. The first pose is that of `start`, (7,)."""

    def __init__(
        self, robot: Robot, around: Surroundings, postures: Postures, timing: Timing
    ) -> None:
        self._robot, self._around, self._postures, self._timing = robot, around, postures, timing

    def smooth(self, start: np.ndarray, poses: np.ndarray, pace: float = math.inf) -> Trajectory:
        """Exactly along a line or an arc. `pace` is the largest share of it in a second."""
        trajectory = self._timing.along(rows := self._clear_rows(start, poses), pace)
        # The curve through the rows swings past them by less than their largest step.
        swing = np.abs(rows[1:] - rows[:-1]).max(axis=0)
        extremes = np.array([rows.min(axis=0) - swing, rows.max(axis=0) + swing])
        try:
            if not self._timing.limits.contain(extremes, start):
                Demands(trajectory, self._robot).require_range(start)
        except CommandError as error:
            raise PlanningError(f"{error}; use move_to_pose or go less far") from None
        return trajectory

    def with_corners(
        self, start: np.ndarray, poses: np.ndarray, tilt: TiltRule | None
    ) -> Trajectory:
        """Along several lines, whose corners are rounded. `tilt` is given if it has a bound."""
        rows = self._clear_rows(start, poses)
        rows = rows[np.append(True, np.diff(np.rint(rows / SAME), axis=0).any(axis=1))]
        bound = tilt.limits(rows[0], rows[-1])[-1] if tilt else None

        def is_upright(rows: np.ndarray) -> bool:
            return not (tilt and bound) or tilt.keeps(bound, rows)

        def allows(corner: int, rounded: np.ndarray) -> bool:
            return is_upright(rounded) and sweep.is_clear(self._around, rounded)

        if not is_upright(rows):
            raise PlanningError(f"on the lines, the hand tilts as far as `max_tilt`, or {bound}")
        return self._timing.through(rows, allows, np.ones(len(rows), bool), _TOLERANCE)

    def _clear_rows(self, start: np.ndarray, poses: np.ndarray) -> np.ndarray:
        if len(rows := self._postures.along(start, poses)) < len(poses):
            raise PlanningError(
                f"the path meets a joint limit, a singularity or the edge of the workspace after "
                f"{len(rows) / len(poses):.0%} of its length; use move_to_pose or go less far"
            )
        self._around.ignore_a_handle()
        if obstacle := sweep.obstacle_on(self._around, rows):
            raise PlanningError(
                f"on the way, {obstacle}; let move_to_pose go around, or name the body in `touch`"
            )
        return rows
