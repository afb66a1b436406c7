"""What a client has set going, and what its next command must therefore wait for or end."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from panda_control.client.backends.backend import Joints
from panda_control.client.motion import ControlMotion, Judge, Motion
from panda_control.client.planning import Planning
from panda_control.client.session import Call, Session
from panda_control.commands import SETTLING_TIME, JointTarget, Target, Velocity
from panda_control.errors import ExecutionError, require_success
from panda_control.outcomes import Limit, Outcome, Ticket

ARM, HAND = "arm", "hand"
_AT_REST = 0.02  # Rad/s.
_AFTER_VELOCITY = 0.02  # Seconds, in which a velocity that was only just sent shows.
_LIMITS = {
    Limit.LINEAR_SPEED: "the controller's max_linear_speed",
    Limit.ANGULAR_SPEED: "the controller's max_angular_speed",
    Limit.FORCE: "the controller's max_force",
    Limit.MOMENT: "the controller's max_moment",
    Limit.ROOM: "a joint's velocity limit, or the way that is left to the arm's own body",
    Limit.TORQUE: "the safety filter's torque_limit",
}
_logger = logging.getLogger(__name__)

T = TypeVar("T")


class Activity:
    """The last motion of the `ARM` and of the `HAND`, and any target or velocity of one client."""

    def __init__(self, session: Session, planning: Planning) -> None:
        self._session, self._backend, self._planning = session, session.backend, planning
        self.motions: dict[str, Motion] = {}
        self._steering: tuple[type, int, Ticket] | None = None  # The last target or velocity.
        self._has_told_of_binding = False

    @property
    def last_law(self) -> ControlMotion | None:
        motion = self.motions.get(ARM)
        return motion if isinstance(motion, ControlMotion) else None

    def require_no_endless_law(self, reason: str) -> None:
        if (law := self.last_law) and law.is_endless:
            raise ExecutionError(f"{reason}, and a control law is running; cancel its motion first")

    def at_rest(self, call: Call, prepare: Callable[[np.ndarray], T], will_move: bool = True) -> T:
        """Prepare from where the arm rests, once its last motion or our steering has ended."""
        self.finish(ARM, call)
        kind = self._steering[0] if self._steering and not self._steering[2].outcome else None
        start = None if kind is Velocity else self._resting_positions(call, will_move or bool(kind))
        if start is None and kind:
            prepare(self._backend.joints().position)  # A refusal must leave the steering in force.
            self.end_steering()
            self._session.wait_until(call, lambda: False, _AFTER_VELOCITY)
            start = self._resting_positions(call)
        if start is None:
            raise ExecutionError("the arm is still moving; wait for it, or stop what moves it")
        return prepare(start)

    def finish(self, part: str, call: Call) -> None:
        """Wait for that part's last motion, and raise a failure that the program has missed."""
        if motion := self.motions.get(part):
            motion.finish(call)
        self.note_grasp()

    def note_grasp(self) -> None:
        """Before the arm moves on, since a real arm's planner goes by where the hand took hold."""
        if motion := self.motions.get(HAND):
            motion.settle()
        self._planning.tell_of_grips()

    def begin(
        self, part: str, call: Call, ticket: Ticket, duration: float, judge: Judge, wait: bool
    ) -> Any:
        require_accepted(ticket)
        motion = Motion(self._session, call.number, ticket, duration, judge)
        self.note_motion(part, motion)
        return motion.wait_in_turn(call) if wait else motion

    def note_motion(self, part: str, motion: Motion) -> None:
        self.motions[part] = motion
        self._steering = self._steering if part == HAND else None

    def steer(self, call: Call, kind: type[Target | JointTarget | Velocity], *values: Any) -> None:
        self.note_grasp()
        if law := self.last_law:
            law.raise_the_laws_error()
        if kind is Velocity:
            self.report_steering(lambda outcome: outcome.collision is not None)
        self._tell_of_binding()
        if not self._steering or self._session.is_stopped(self._steering[1]):
            self._has_told_of_binding = False  # A new stream begins.
        require_accepted(ticket := self._session.send(call, kind, *values))
        if motion := self.motions.get(ARM):
            motion.cancel()
        if not ticket.outcome or ticket.outcome.code:  # A zero velocity may have started nothing.
            self._steering = kind, call.number, ticket

    def report_steering(self, matters: Callable[[Outcome], bool]) -> None:
        """Raise, once, if the last target or velocity has ended in such a way."""
        self._tell_of_binding()
        if self._steering and (outcome := self._steering[2].outcome) and matters(outcome):
            number, self._steering = self._steering[1], None
            if not self._session.is_stopped(number):
                require_success(outcome)

    def end_steering(self) -> None:
        if self._steering and not self._steering[2].outcome:
            self._session.cancel(self._steering[1])
        self._steering = None

    def _tell_of_binding(self) -> None:
        """Once for a stream of targets."""
        binding = self._steering[2].binding if self._steering else Limit.NONE
        if binding and not self._has_told_of_binding:
            self._has_told_of_binding = True
            names = " and ".join(name for limit, name in _LIMITS.items() if limit in binding)
            _logger.warning(
                "The arm falls behind its targets, since %s holds it back. "
                "It may therefore move otherwise than in simulation.",
                names,
            )

    def _resting_positions(self, call: Call, must_be_sure: bool = True) -> np.ndarray | None:
        """In one state an arm may only be turning round, so it takes two to be sure."""
        needed, last = 1 + must_be_sure, list[Joints]()

        def at_rest() -> bool:
            nonlocal needed
            last[:] = [self._backend.joints()]
            needed = needed - 1 if max(map(abs, last[0].velocity[:7].tolist())) < _AT_REST else 2
            return needed <= 0

        return last[0].position if self._session.wait_until(call, at_rest, SETTLING_TIME) else None


def require_accepted(ticket: Ticket) -> None:
    if not ticket.is_accepted:
        assert ticket.outcome
        require_success(ticket.outcome, has_begun=False)
