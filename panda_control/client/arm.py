"""Moves and grasps, planned here and carried out by whatever a subclass is connected to."""

import abc
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from panda_control.errors import GraspError
from panda_control.motion.planner import Planner
from panda_control.trajectory import Trajectory
from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL

Plan = Callable[[np.ndarray], Trajectory]
DEFAULT_SPEED = 0.3
_SLOWEST = 0.01
_EMPTY_HAND = 0.001  # Metres of gap.
_WIDTH_TOLERANCE = 0.005


class Arm(abc.ABC):
    """Poses are the TCP's, 4x4, in the base's frame; a point x, y, z keeps the hand's orientation.

    `speed` is a share of the fastest possible move. Each call returns when the motion is over.
    `timeout` is in seconds of the wall clock; without one, a call may take as long as its motion
    does, and a little more.
    """

    def __init__(self, planner: Planner, speed: float = DEFAULT_SPEED) -> None:
        self._planner = planner
        self.speed = checked("speed", speed, _SLOWEST, 1)

    @property
    def q(self) -> np.ndarray:
        """The seven joint angles."""
        return self._positions()[:7]

    @property
    def pose(self) -> np.ndarray:
        return self._planner.tcp_pose(self.q)

    @property
    def width(self) -> float:
        """The gap between the fingers, in metres."""
        return float(self._positions()[7:].sum())

    def move_to_joints(
        self, q: ArrayLike, *, speed: float | None = None, timeout: float | None = None
    ) -> None:
        self._move(lambda start: self._planner.to_joints(start, q), speed, timeout)

    def move_to_pose(
        self, pose: ArrayLike, *, speed: float | None = None, timeout: float | None = None
    ) -> None:
        """Along a straight line in joint space."""
        self._move(lambda start: self._planner.to_pose(start, pose), speed, timeout)

    def move_linear(
        self, pose: ArrayLike, *, speed: float | None = None, timeout: float | None = None
    ) -> None:
        """With the TCP on a straight line."""
        self._move(lambda start: self._planner.line(start, pose), speed, timeout)

    def move_arc(
        self,
        via: ArrayLike,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        timeout: float | None = None,
    ) -> None:
        """With the TCP on a circle through the point `via`."""
        self._move(lambda start: self._planner.arc(start, via, pose), speed, timeout)

    def grasp(
        self, force: float = 40.0, width: float | None = None, *, timeout: float | None = None
    ) -> float:
        """Close with `force` newtons on each finger, keep holding, and return the gap.

        Raises GraspError if nothing is held, or if the gap is not within 5 mm of `width`.
        """
        if width is not None:
            checked("width", width, 0, 2 * FINGER_TRAVEL)
        gap = self._grip(0.0, checked("force", force, 1, FINGER_FORCE), timeout)
        if gap < _EMPTY_HAND:
            raise GraspError("the fingers closed on nothing; open them, and check the pose")
        if width is not None and abs(gap - width) > _WIDTH_TOLERANCE:
            raise GraspError(
                f"the fingers hold something {gap:.3f} m wide, not {width:g} m; "
                "open them, and check the pose"
            )
        return gap

    def open(self, width: float = 2 * FINGER_TRAVEL, *, timeout: float | None = None) -> None:
        """Widen the gap to `width`. The real hand can narrow it only by grasping."""
        width, gap = checked("width", width, 0, 2 * FINGER_TRAVEL), self.width
        if width < gap - _EMPTY_HAND:
            raise ParameterError(f"the gap is {gap:.3f} m already; to close the hand, use grasp")
        self._grip(max(width, min(gap, 2 * FINGER_TRAVEL)) / 2, 0.0, timeout)

    def _move(self, plan: Plan, speed: float | None, timeout: float | None) -> None:
        speed = checked("speed", self.speed if speed is None else speed, _SLOWEST, 1)
        self._follow(plan(self._resting_positions()).stretched(1 / speed), timeout)

    @abc.abstractmethod
    def _positions(self) -> np.ndarray:
        """Of the nine joints, now."""

    @abc.abstractmethod
    def _resting_positions(self) -> np.ndarray:
        """Of the nine joints, once the arm stands still."""

    @abc.abstractmethod
    def _follow(self, trajectory: Trajectory, timeout: float | None) -> None: ...

    @abc.abstractmethod
    def _grip(self, position: float, force: float, timeout: float | None) -> float:
        """Send one finger to `position`, and return the gap at the end."""


def checked(name: str, value: object, low: float, high: float) -> float:
    """`value` as a number, or a ParameterError."""
    return Rule(0.0, "", (low, high), (), live=False).checked(name, value)
