"""Gives the real hand's goals the meanings that they have in simulation."""

from collections.abc import Callable
from typing import NamedTuple

from panda_bridge.driver import coroutines
from panda_bridge.driver.coroutines import Coroutine
from panda_bridge.driver.interface import Clock, Driver, GripResult
from panda_bridge.driver.profiles import Endpoint
from panda_control.commands import Grip
from panda_control.controller.grip_control import NO_GRIPPER
from panda_control.controller.hand_switch import HandSwitch
from panda_control.outcomes import Code, Outcome, Ticket
from panda_core.errors import CommandError
from panda_core.gripper import DEFAULT_FORCE, FRANKA_HAND

HOMING_SERVICE = "panda/home_hand"
# Of the gap, in metres.
_SAME_GAP = 1e-4  # As the driver has it.
_PLAY = 0.001
_OVERRUN = 0.005  # What is this much narrower than a goal is still held, as in simulation.
_NARROWING = 0.00025
_LEAST_MAX_WIDTH = FRANKA_HAND.widest - 0.002  # Of a hand that is homed.
_GOAL_TIMEOUTS, _HOMING_TIMEOUTS = 2, 10  # In switch timeouts.


class _Goal(Ticket):
    """`gap` is the whole one, and `force` a finger's."""

    def __init__(self, grip: Grip) -> None:
        super().__init__()
        self.gap, self.force = (
            2 * min(grip.position, FRANKA_HAND.widest / 2),
            min(grip.force, FRANKA_HAND.force),
        )


class _Hold(NamedTuple):
    """The grasp in force. Fingers that stopped just where they were sent may have met nothing."""

    gap: float
    force: float
    met_something: bool


class FrankaHand:
    """One goal at a time, since the driver would run a second beside the first.

    `gap` is the measured one, in metres. `report` gets each failure.
    """

    def __init__(
        self,
        driver: Driver,
        homing: Endpoint,
        switch_timeout: float,
        report: Callable[[str], None],
        clock: Clock,
        is_fitted: bool,
    ) -> None:
        self._is_fitted = is_fitted
        self.gap: float | None = None
        self._driver, self._homing, self._timeout = driver, homing, switch_timeout
        self._report, self._clock = report, clock
        self._switch = HandSwitch(FRANKA_HAND)
        self._wish: _Goal | None = None
        self._streamed: Ticket | None = None
        self._work: Coroutine[None] | None = None
        self._is_homing = False
        self._held: _Hold | None = None
        self._asked_to_open = False

    def on_gap(self, gap: float) -> None:
        self.gap = gap

    def start(self, grip: Grip) -> Ticket:
        """In place of the last."""
        goal = _Goal(grip)
        try:
            grip.require_valid(FRANKA_HAND)
            if not self._is_fitted or self._is_homing:
                raise CommandError(
                    "the hand is homing; wait for that" if self._is_fitted else NO_GRIPPER
                )
        except CommandError as error:
            goal.is_accepted = False
            self._fail(goal, str(error))
        else:
            self.stop("a newer goal took its place")
            self._wish = goal
        return goal

    def stop(self, reason: str) -> None:
        """End the goal. What is held stays held."""
        if self._wish:
            self._wish.interrupt(reason)

    def follow(self, force: float | None) -> None:
        """To be called regularly with the eighth value, or None while commands do not count."""
        if force is not None:
            if grip := self._switch.grip(self._clock(), force):
                self._streamed = self.start(grip)
        elif self._streamed:
            self._streamed.interrupt("commands stopped")
            self._streamed, self._switch = None, HandSwitch(FRANKA_HAND)

    def poll(self) -> None:
        if not self._work and self._wish and not self._wish.outcome:
            self._work = self._carry_out(self._wish)
        if self._work and next(self._work, self) is self:
            self._work = None

    def home(self) -> Coroutine[None]:
        """Have the hand measure its travel, for which it closes and opens all the way."""
        if not self._is_fitted:
            raise CommandError(NO_GRIPPER)
        if self._work or (self._wish and not self._wish.outcome):
            raise CommandError("the hand is moving; wait for it, or cancel its goal")
        is_at_an_end = self.gap is not None and not _PLAY < self.gap < _LEAST_MAX_WIDTH
        if not self._asked_to_open and (self._holds_something() or not is_at_an_end):
            raise CommandError(
                "the fingers may hold something, which homing would drop; ask them to open first"
            )
        self._is_homing = True
        try:
            seconds = _HOMING_TIMEOUTS * self._timeout
            reply = yield from coroutines.call(self._driver, self._homing, seconds, self._clock)
        finally:
            self._is_homing = False
        if not reply.success:
            raise CommandError(f"homing failed: {reply.complaint or 'see the log of the driver'}")
        self._held = None

    def _holds_something(self) -> bool:
        """Not if it has slipped out, or if someone opened the fingers behind the bridge's back."""
        held, gap = self._held, self.gap
        return held is not None and gap is not None and _PLAY < gap < held.gap + _PLAY

    def _carry_out(self, goal: _Goal) -> Coroutine[None]:
        try:
            yield from coroutines.until(
                lambda: goal.outcome or (self.gap is not None and self._driver.takes_grips()),
                self._timeout,
                self._clock,
            )
            if goal.outcome:
                return
            if self.gap is None or not self._driver.takes_grips():
                raise CommandError("the hand's driver does not answer; check that it runs")
            if goal.gap > self.gap + _SAME_GAP:
                yield from self._open(goal, self.gap)
            elif goal.gap < self.gap - _SAME_GAP:
                yield from self._grasp(goal, self.gap)
            goal.end(Outcome(gap=self.gap))
        except CommandError as error:
            self._fail(goal, str(error))

    def _open(self, goal: _Goal, start: float) -> Coroutine[None]:
        """The driver refuses a gap above the hand's max_width, and does not tell what that is."""
        self._asked_to_open = True
        gap = goal.gap
        while gap >= min(goal.gap, _LEAST_MAX_WIDTH) and not goal.outcome:
            if gap <= start + _SAME_GAP:  # A narrower goal would be a grasp.
                if not self._holds_something():
                    return
                break
            reached, found = yield from self._send(goal, gap, 0.0, opens=True)
            if reached or found:  # A refusal gives no gap.
                self._held = None
                if not reached:
                    raise CommandError(f"the fingers did not open past {found:.3f} m")
                return
            gap -= _NARROWING
        raise CommandError(
            f"the hand refuses to open to {goal.gap:.3f} m, as it does until it is homed; "
            f"call {HOMING_SERVICE}"
        )

    def _grasp(self, goal: _Goal, start: float) -> Coroutine[None]:
        """A second grasp would fail or hang, so none is sent."""
        held, is_there = self._held, goal.gap > start - _PLAY
        if held and self._holds_something() and (held.met_something or is_there):
            if goal.force not in (0, held.force):
                raise CommandError(
                    f"the hand goes on holding with {held.force:g} N, and cannot change that "
                    "without letting go; open it first"
                )
            return
        if held and start < _PLAY:
            return
        force, self._asked_to_open = goal.force or DEFAULT_FORCE, False
        reached, found = yield from self._send(goal, goal.gap, force, opens=False)
        if not reached:
            raise CommandError(
                "the hand did not grasp; if it held something already, open it first"
            )
        self._held = _Hold(found, force, found > goal.gap + _PLAY)
        if found < goal.gap - _OVERRUN:  # The hand's grasp stops for no width.
            yield from self._open(goal, found)

    def _send(self, goal: _Goal, gap: float, force: float, opens: bool) -> Coroutine[GripResult]:
        request = self._driver.grip(gap / 2, force)
        deadline, is_cancelled = self._clock() + _GOAL_TIMEOUTS * self._timeout, False
        while not request.answer:
            if self._clock() > deadline:  # It is not cancelled, since that lets go.
                raise CommandError("the hand does not end its goal; see the log of the driver")
            newer = self._wish if self._wish and not self._wish.outcome else None
            # A newer grasp waits for this one, which may have caught hold by now.
            grasps_on = not opens and newer is not None and newer.gap <= (self.gap or 0.0)
            if goal.outcome and not is_cancelled and not grasps_on:
                is_cancelled = True
                request.cancel()
            yield
        if request.answer.reached:
            self.gap = request.answer.gap  # The next goal must not go by an older state.
        return request.answer

    def _fail(self, goal: _Goal, reason: str) -> None:
        if not goal.outcome:
            goal.end(Outcome(Code.REFUSED, reason, gap=self.gap or 0.0))
            self._report(reason)
