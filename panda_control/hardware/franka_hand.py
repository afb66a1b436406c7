"""Gives the real hand's goals the meanings that they have in simulation."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from panda_control.hardware.hand import GOAL_TIMEOUTS, OVERRUN, DrivenHand, Goal
from panda_control.hardware.requests import Clock, Coroutine, GripResult, Reply, Request
from panda_core.errors import CommandError
from panda_core.gripper import DEFAULT_FORCE, FRANKA_HAND, Gripper

T = TypeVar("T")
# Of the gap, in metres.
_SAME_GAP = 1e-4  # As the driver has it.
_PLAY = 0.001
_NARROWING = 0.00025
_LEAST_MAX_WIDTH = FRANKA_HAND.widest - 0.002  # Of a hand that is homed.
_HOMING_TIMEOUTS = 10  # In switch timeouts.


class _Hold(NamedTuple):
    """The grasp in force. Fingers that stopped just where they were sent may have met nothing."""

    gap: float
    force: float
    met_something: bool


class FrankaHand(DrivenHand):
    """It lets one goal end before it sends the next, which the driver would run beside it.

    Each way to reach the hand says how it asks for a grip, a move and a homing.
    """

    homing_call: str
    """What a user calls to home the hand."""

    def __init__(
        self, gripper: Gripper, report: Callable[[str], None], switch_timeout: float, clock: Clock
    ) -> None:
        super().__init__(gripper, report, switch_timeout, clock)
        self._is_homing = self._asked_to_open = False
        self._held: _Hold | None = None

    def home(self) -> Coroutine[None]:
        """Have the hand measure its travel, for which it closes and opens all the way."""
        if self._work or self._waiting_goal:
            raise CommandError("the hand is moving; wait for it, or cancel its goal")
        gap = self.gap
        is_at_an_end = gap is not None and (gap >= _LEAST_MAX_WIDTH or not self.gripper.holds(gap))
        if not self._asked_to_open and (self._holds_something() or not is_at_an_end):
            raise CommandError(
                "the fingers may hold something, which homing would drop; ask them to open first"
            )
        self._is_homing = True
        try:
            reply = yield from self._ask_homing(_HOMING_TIMEOUTS * self._timeout)
        finally:
            self._is_homing = False
        if not reply.success:
            raise CommandError(f"homing failed: {reply.complaint or 'see the log of the driver'}")
        self._held = None

    def _require_possible(self, goal: Goal) -> None:
        if self._is_homing:
            raise CommandError("the hand is homing; wait for that")
        super()._require_possible(goal)

    def _holds_something(self) -> bool:
        """Not if it has slipped out, or if someone opened the fingers behind the bridge's back."""
        held, gap = self._held, self.gap or 0.0
        return held is not None and self.gripper.holds(gap) and gap < held.gap + _PLAY

    def _reach(self, goal: Goal, start: float) -> Coroutine[None]:
        if goal.gap > start + _SAME_GAP:
            yield from self._open(goal, start)
        elif goal.gap < start - _SAME_GAP and goal.holds:
            yield from self._grasp(goal, start)
        elif goal.gap < min(start - _SAME_GAP, self.gripper.widest):  # It may open past its model.
            yield from self._narrow(goal, start)

    def _narrow(self, goal: Goal, start: float) -> Coroutine[None]:
        """The gripper action would take a narrower goal for a grasp."""
        if not (request := (yield from self._ask_move(goal))):
            return
        reply = yield from self._await(goal, request, may_catch=False)
        if reply.success:
            self._held, self.gap = None, goal.gap
        elif (self.gap or 0.0) > start - _PLAY:
            raise CommandError(
                "the fingers did not close; if nothing is between them, the hand may not be "
                f"homed, so call {self.homing_call}"
            )
        else:
            self._fail_at_obstacle(goal, "closing")

    def _open(self, goal: Goal, start: float) -> Coroutine[None]:
        """The driver refuses a gap above the hand's max_width, and does not tell what that is."""
        self._asked_to_open = True
        gap = goal.gap
        while gap >= min(goal.gap, _LEAST_MAX_WIDTH) and not goal.outcome:
            if gap <= start + _SAME_GAP:  # A narrower goal would be a grasp.
                if not self._holds_something():
                    return
                break
            reached, found, _ = yield from self._send(goal, gap, 0.0, opens=True)
            if reached or found:  # A refusal gives no gap.
                self._held = None
                if not reached:
                    raise CommandError(f"the fingers did not open past {found:.3f} m")
                return
            gap -= _NARROWING
        raise CommandError(
            f"the hand refuses to open to {goal.gap:.3f} m, as it does until it is homed; "
            f"call {self.homing_call}"
        )

    def _grasp(self, goal: Goal, start: float) -> Coroutine[None]:
        """A second grasp would fail or hang, so none is sent."""
        held, is_there = self._held, goal.gap > start - _PLAY
        if held and self._holds_something() and (held.met_something or is_there):
            if goal.force not in (0, held.force):
                raise CommandError(
                    f"the hand goes on holding with {held.force:g} N, and cannot change that "
                    "without letting go; open it first"
                )
            return
        if held and not self.gripper.holds(start):
            return
        force, self._asked_to_open = goal.force or DEFAULT_FORCE, False
        reached, found, _ = yield from self._send(goal, goal.gap, force, opens=False)
        if not reached:
            raise CommandError(
                "the hand did not grasp; if it held something already, open it first"
            )
        self._held = _Hold(found, force, found > goal.gap + _PLAY)
        if found < goal.gap - OVERRUN:  # The hand's grasp stops for no width.
            yield from self._open(goal, found)

    def _send(self, goal: Goal, gap: float, force: float, opens: bool) -> Coroutine[GripResult]:
        result = yield from self._await(goal, self._ask_grip(gap, force), not opens)
        if result.reached:
            self.gap = result.gap  # The next goal must not go by an older state.
        return result

    def _await(self, goal: Goal, request: Request[T], may_catch: bool) -> Coroutine[T]:
        deadline, is_cancelled = self._clock() + GOAL_TIMEOUTS * self._timeout, False
        while not request.answer:
            if self._clock() > deadline:  # It is not cancelled, since that lets go.
                raise CommandError("the hand does not end its goal; see the log of the driver")
            newer = self._waiting_goal
            # A newer grasp waits for this one, which may have caught hold by now.
            grasps_on = may_catch and newer and newer.holds and newer.gap <= (self.gap or 0.0)
            if goal.outcome and not is_cancelled and not grasps_on:
                is_cancelled = True
                request.cancel()
            yield
        return request.answer

    def _ask_grip(self, gap: float, force: float) -> Request[GripResult]:
        """With a force, grasp. Without one, open to the gap."""
        raise NotImplementedError

    def _ask_move(self, goal: Goal) -> Coroutine[Request[Reply] | None]:
        """Go to the goal's gap without grasping, unless the goal ends first."""
        raise NotImplementedError

    def _ask_homing(self, seconds: float) -> Coroutine[Reply]:
        raise NotImplementedError
