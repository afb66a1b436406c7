"""What all real grippers share: one goal at a time, from a client or from the eighth control."""

from collections.abc import Callable, Sequence

import numpy as np

from panda_control.commands import Grip
from panda_control.controller.grip_control import NO_GRIPPER
from panda_control.controller.hand_switch import HandSwitch
from panda_control.hardware.requests import Clock, Coroutine, until
from panda_control.outcomes import Code, Outcome, Ticket
from panda_core.errors import CommandError
from panda_core.gripper import Gripper

OVERRUN = 0.005  # Metres. What is this much narrower than a goal is still held, as in simulation.
GOAL_TIMEOUTS = 2  # In switch timeouts.


class Goal(Ticket):
    """`gap` is the whole one, and `force` a finger's."""

    def __init__(self, grip: Grip, gripper: Gripper) -> None:
        super().__init__()
        self.gap = min(max(2 * grip.position, gripper.narrowest), gripper.widest)
        self.force, self.holds = min(grip.force, gripper.force), grip.holds


class Hand:
    """By itself, it stands for no gripper, or for one with no driver, and refuses every goal."""

    states_topic = ""
    """Where the driver publishes the joint that `on_state` reads."""

    def __init__(
        self, gripper: Gripper | None, report: Callable[[str], None], no_driver: str = ""
    ) -> None:
        """`report` gets each failure. `no_driver` is the refusal for a gripper without one."""
        self.gripper, self._report, self._no_driver = gripper, report, no_driver
        self.gap: float | None = None
        """The measured one, in metres."""
        self._switch = HandSwitch(gripper) if gripper else None
        self._streamed: Ticket | None = None

    @property
    def is_awaited(self) -> bool:
        """Whether the arm's states must wait, to hear first where the fingers are."""
        return False

    @property
    def warning(self) -> str:
        return ""

    def on_state(self, names: Sequence[str], positions: Sequence[float]) -> np.ndarray | None:
        """The positions of all the gripper's joints, if the driver's message tells them."""
        return None

    def start(self, grip: Grip) -> Ticket:
        """In place of the last."""
        return self._refuse(self._no_driver if self.gripper else NO_GRIPPER)

    def stop(self, reason: str) -> None:
        """End the goal. What is held stays held."""

    def poll(self) -> None:
        """To be called every few hundredths of a second."""

    def follow(self, now: float, force: float | None) -> None:
        """To be called regularly with the eighth value, or None while commands do not count."""
        if force is not None:
            if self._switch and (grip := self._switch.grip(now, force)):
                self._streamed = self.start(grip)
        elif self._streamed and self.gripper:
            self._streamed.interrupt("commands stopped")
            self._streamed, self._switch = None, HandSwitch(self.gripper)

    def home(self) -> Coroutine[None]:
        yield from ()
        raise CommandError(
            "this gripper is homed by its own driver" if self.gripper else NO_GRIPPER
        )

    def _refuse(self, reason: str) -> Ticket:
        ticket = Ticket()
        ticket.is_accepted = False
        self._fail(ticket, reason)
        return ticket

    def _fail(self, goal: Ticket, reason: str, code: Code = Code.REFUSED) -> None:
        if not goal.outcome:
            unmeasured = self.gripper.widest if self.gripper else 0.0
            goal.end(Outcome(code, reason, gap=unmeasured if self.gap is None else self.gap))
            self._report(reason)


class DrivenHand(Hand):
    """A gripper with a driver. Each kind says how it gets to a goal, and what it holds."""

    gripper: Gripper

    def __init__(
        self, gripper: Gripper, report: Callable[[str], None], switch_timeout: float, clock: Clock
    ) -> None:
        super().__init__(gripper, report)
        self._timeout, self._clock = switch_timeout, clock
        self._wish: Goal | None = None
        self._work: Coroutine[None] | None = None

    def start(self, grip: Grip) -> Ticket:
        goal = Goal(grip, self.gripper)
        try:
            grip.require_valid(self.gripper)
            self._require_possible(goal)
        except CommandError as error:
            return self._refuse(str(error))
        self.stop("a newer goal took its place")
        self._wish = goal
        return goal

    def stop(self, reason: str) -> None:
        if self._wish:
            self._wish.interrupt(reason)

    def poll(self) -> None:
        if not self._work and (goal := self._waiting_goal):
            self._work = self._carry_out(goal)
        if self._work and next(self._work, self) is self:
            self._work = None

    @property
    def _waiting_goal(self) -> Goal | None:
        return self._wish if self._wish and not self._wish.outcome else None

    def _require_possible(self, goal: Goal) -> None:
        if not goal.holds and self._holds_something() and goal.gap < (self.gap or 0.0) - 1e-4:
            raise CommandError(f"the gripper holds something {self.gap:.3f} m wide")

    def _carry_out(self, goal: Goal) -> Coroutine[None]:
        try:
            yield from until(
                lambda: goal.outcome or not self._absence(), self._timeout, self._clock
            )
            if goal.outcome:
                return
            if absence := self._absence():
                raise CommandError(absence)
            self._require_possible(goal)  # The goal before it may have caught hold since.
            yield from self._reach(goal, self.gap or 0.0)
            goal.end(Outcome(gap=self.gap or 0.0))
        except CommandError as error:
            self._fail(goal, str(error))

    def _fail_at_obstacle(self, goal: Goal, way: str) -> None:
        self._fail(goal, f"something keeps the fingers from {way}", Code.PATH_TOLERANCE_VIOLATED)

    def _absence(self) -> str:
        """Why the driver cannot be given a goal yet."""
        raise NotImplementedError

    def _holds_something(self) -> bool:
        raise NotImplementedError

    def _reach(self, goal: Goal, start: float) -> Coroutine[None]:
        raise NotImplementedError
