"""The Franka Hand, with the habits that libfranka's manual and its users report."""

import enum
import math

from panda_bridge.virtual.body import PERIOD
from panda_control.commands import Grip
from panda_control.controller.grip_control import GripControl
from panda_control.hardware.requests import Coroutine, Request
from panda_core.gripper import Gripper

HOMED_WIDTH = 0.0797
_NO_FORCE = 1e-6  # `GripControl` would take zero for its default.
_CLOSED = 2e-4  # Metres.


class Verdict(enum.IntEnum):
    """In the order of the wire. libfranka raises an exception for FAILED and ABORTED."""

    SUCCESS = 0
    FAILED = 1
    UNSUCCESSFUL = 2
    ABORTED = 3


class BoxHand:
    """Widths and speeds are those of the whole gap."""

    def __init__(self, position: float, kind: Gripper, homed: bool) -> None:
        self.max_width = HOMED_WIDTH if homed else 0.0
        self.is_grasped = False
        self._gripper, self._kind = GripControl(kind, position, 0.0), kind
        self._work: tuple[Coroutine[bool], Request[Verdict]] | None = None

    @property
    def gap(self) -> float:
        return 2 * self._gripper.position

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    def move(self, width: float, speed: float) -> Request[Verdict]:
        """A width past the fingers' travel opens them all the way."""
        if not self._allows(width, speed):
            return Request(Verdict.FAILED)
        return self._begin(self._move(min(width, self._kind.widest), speed))

    def grasp(
        self, width: float, speed: float, force: float, inner: float, outer: float
    ) -> Request[Verdict]:
        """It closes until it meets something, and lets go unless that is about `width` wide."""
        if not (self._allows(width, speed) and 0 <= force < math.inf and inner >= 0 <= outer):
            return Request(Verdict.FAILED)
        if self.is_grasped:
            return Request(Verdict.UNSUCCESSFUL)
        return self._begin(self._grasp(speed, force, width - inner, width + outer))

    def home(self) -> Request[Verdict]:
        return self._begin(self._home())

    def stop(self) -> Request[Verdict]:
        """It ends the running command, and lets go."""
        if self._work:
            self._work[1].answer, self._work = Verdict.ABORTED, None
        self._let_go()
        return Request(Verdict.SUCCESS)

    def force(self, position: float, velocity: float) -> float:
        """The tendon's, for the next period."""
        if self._work:
            steps, request = self._work
            try:
                next(steps)
            except StopIteration as end:
                request.answer = Verdict.SUCCESS if end.value else Verdict.UNSUCCESSFUL
                self._work = None
        return self._gripper.force(position, velocity, PERIOD)

    def _allows(self, width: float, speed: float) -> bool:
        """Until it is homed, it only closes. It is the ROS driver that keeps to `max_width`."""
        is_possible = 0 <= width < math.inf if self.max_width else width == 0
        return is_possible and 0 < speed < math.inf

    def _begin(self, steps: Coroutine[bool]) -> Request[Verdict]:
        if self._work:
            return Request(Verdict.FAILED)
        self._work = steps, Request()
        return self._work[1]

    def _move(self, width: float, speed: float) -> Coroutine[bool]:
        """It keeps no force on what it meets."""
        self.is_grasped &= width <= self.gap
        if self.is_grasped:
            return False
        if width <= self.gap:
            self._let_go()
        return (yield from self._travel(width, 0.0, speed, holds=False))

    def _grasp(self, speed: float, force: float, least: float, most: float) -> Coroutine[bool]:
        yield from self._travel(0.0, max(force, _NO_FORCE), speed)
        if not least - _CLOSED <= self.gap <= most:
            self._let_go()
            return False
        self.is_grasped = self._gripper.is_gripping and force > 0
        return True

    def _home(self) -> Coroutine[bool]:
        self.is_grasped = False
        for width in 0.0, HOMED_WIDTH:
            yield from self._travel(width, 0.0, 2 * self._kind.speed)
        self.max_width = HOMED_WIDTH
        return True

    def _travel(
        self, width: float, force: float, speed: float, holds: bool = True
    ) -> Coroutine[bool]:
        ticket = self._gripper.start(Grip(width / 2, force, holds), speed / 2)
        while not ticket.outcome:
            yield
        return not ticket.outcome.code

    def _let_go(self) -> None:
        self.is_grasped = False
        self._gripper = GripControl(self._kind, self._gripper.position, 0.0)
