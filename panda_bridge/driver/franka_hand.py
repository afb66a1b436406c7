"""Gives the real hand's goals the meanings that they have in simulation."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from panda_bridge.driver import coroutines
from panda_bridge.driver.coroutines import Coroutine
from panda_bridge.driver.hand_switch import HandSwitch
from panda_bridge.driver.interface import Clock, Driver, Grip
from panda_bridge.driver.profiles import Endpoint
from panda_control.controller.gripper import DEFAULT_FORCE, NO_HAND
from panda_core.errors import CommandError
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL

HOMING_SERVICE = "panda/home_hand"
# Of the gap, in metres.
_SAME_GAP = 1e-4  # As the driver has it.
_PLAY = 0.001
_OVERRUN = 0.005  # What is this much narrower than a goal is still held, as in simulation.
_NARROWING = 0.00025
_LEAST_MAX_WIDTH = 2 * FINGER_TRAVEL - 0.002  # Of a hand that is homed.
_GOAL_TIMEOUTS, _HOMING_TIMEOUTS = 2, 10  # In switch timeouts.


@dataclass(eq=False)
class HandGoal:
    """`gap` is the whole one, and `force` a finger's. `failure` is empty after a success."""

    gap: float
    force: float
    done: bool = False
    failure: str = ""

    def end(self, failure: str = "") -> None:
        if not self.done:
            self.done, self.failure = True, failure


class _Hold(NamedTuple):
    """The grasp in force. Fingers that stopped just where they were sent may have met nothing."""

    gap: float
    force: float
    met_something: bool


class Hand:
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
        self._switch = HandSwitch()
        self._wish: HandGoal | None = None
        self._streamed: HandGoal | None = None
        self._work: Coroutine[None] | None = None
        self._is_homing = False
        self._held: _Hold | None = None
        self._asked_to_open = False

    def on_gap(self, gap: float) -> None:
        self.gap = gap

    def command(self, position: float, force: float) -> HandGoal:
        """Start a goal in place of the last. A `force` of zero takes the default."""
        goal = HandGoal(2 * min(position, FINGER_TRAVEL), min(force, FINGER_FORCE))
        if not self._is_fitted:
            self._fail(goal, NO_HAND)
        elif not 0 <= position <= FINGER_TRAVEL + 1e-9:
            self._fail(
                goal,
                f"position is one finger's, half the gap: 0 to {FINGER_TRAVEL} m, not {position:g}",
            )
        elif not 0 <= force < math.inf:
            self._fail(goal, f"max_effort must be 0 or more, not {force:g}")
        elif self._is_homing:
            self._fail(goal, "the hand is homing; wait for that")
        else:
            self.stop("a newer goal took its place")
            self._wish = goal
        return goal

    def stop(self, reason: str) -> None:
        """End the goal. What is held stays held."""
        if self._wish:
            self._wish.end(reason)

    def follow(self, force: float | None) -> None:
        """To be called regularly with the eighth value, or None while commands do not count."""
        if force is not None:
            if wish := self._switch.goal(self._clock(), force):
                self._streamed = self.command(*wish)
        elif self._streamed:
            self._streamed.end("commands stopped")
            self._streamed, self._switch = None, HandSwitch()

    def poll(self) -> None:
        if not self._work and self._wish and not self._wish.done:
            self._work = self._carry_out(self._wish)
        if self._work and next(self._work, self) is self:
            self._work = None

    def home(self) -> Coroutine[None]:
        """Have the hand measure its travel, for which it closes and opens all the way."""
        if not self._is_fitted:
            raise CommandError(NO_HAND)
        if self._work or (self._wish and not self._wish.done):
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

    def _carry_out(self, goal: HandGoal) -> Coroutine[None]:
        try:
            yield from coroutines.until(
                lambda: goal.done or (self.gap is not None and self._driver.takes_grips()),
                self._timeout,
                self._clock,
            )
            if goal.done:
                return
            if self.gap is None or not self._driver.takes_grips():
                raise CommandError("the hand's driver does not answer; check that it runs")
            if goal.gap > self.gap + _SAME_GAP:
                yield from self._open(goal, self.gap)
            elif goal.gap < self.gap - _SAME_GAP:
                yield from self._grasp(goal, self.gap)
            goal.end()
        except CommandError as error:
            self._fail(goal, str(error))

    def _open(self, goal: HandGoal, start: float) -> Coroutine[None]:
        """The driver refuses a gap above the hand's max_width, and does not tell what that is."""
        self._asked_to_open = True
        gap = goal.gap
        while gap >= min(goal.gap, _LEAST_MAX_WIDTH) and not goal.done:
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

    def _grasp(self, goal: HandGoal, start: float) -> Coroutine[None]:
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

    def _send(self, goal: HandGoal, gap: float, force: float, opens: bool) -> Coroutine[Grip]:
        request = self._driver.grip(gap / 2, force)
        deadline, is_cancelled = self._clock() + _GOAL_TIMEOUTS * self._timeout, False
        while not request.answer:
            if self._clock() > deadline:  # It is not cancelled, since that lets go.
                raise CommandError("the hand does not end its goal; see the log of the driver")
            newer = self._wish if self._wish and not self._wish.done else None
            # A newer grasp waits for this one, which may have caught hold by now.
            grasps_on = not opens and newer is not None and newer.gap <= (self.gap or 0.0)
            if goal.done and not is_cancelled and not grasps_on:
                is_cancelled = True
                request.cancel()
            yield
        if request.answer.reached:
            self.gap = request.answer.gap  # The next goal must not go by an older state.
        return request.answer

    def _fail(self, goal: HandGoal, reason: str) -> None:
        if not goal.done:
            goal.end(reason)
            self._report(reason)
