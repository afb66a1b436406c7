"""How a command is going, and how it ended."""

import enum
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Code(enum.IntEnum):
    SUCCESSFUL = 0
    INVALID = enum.auto()  # A value is past its limit. Nothing has changed.
    REFUSED = enum.auto()  # The arm cannot take it now. Nothing has changed.
    LATE = enum.auto()  # The arm has passed where it leaves the running move. Nothing has changed.
    REPLACED = enum.auto()  # Its client's next move has taken over from it.
    INTERRUPTED = enum.auto()  # By a stop, a newer command, a new mode, a reset or a fault.
    PATH_TOLERANCE_VIOLATED = enum.auto()
    GOAL_TOLERANCE_VIOLATED = enum.auto()
    LOST = enum.auto()  # The client and the arm's node no longer hear each other.
    OBSTRUCTED = enum.auto()  # Its client has stopped it before something that came into its way.


class Limit(enum.IntFlag):
    """What can hold a real arm back from a target."""

    NONE = 0
    LINEAR_SPEED = enum.auto()
    ANGULAR_SPEED = enum.auto()
    FORCE = enum.auto()
    MOMENT = enum.auto()
    ROOM = enum.auto()  # A joint's velocity limit, or the way that is left to the arm's own body.
    TORQUE = enum.auto()  # The safety filter's.


class Collision(NamedTuple):
    """`size` is in N, and counts a push on the links too. The others are in the base's frame."""

    size: float
    force: np.ndarray
    position: np.ndarray

    def __str__(self) -> str:
        force = ", ".join(f"{value:.2f}" for value in self.force)
        position = ", ".join(f"{value:.5f}" for value in self.position)
        size = f"a collision of {self.size:.2f} N"
        return f"{size}: the force was ({force}) N, with the TCP at ({position}) m"


class Outcome(NamedTuple):
    """`reason` is for people alone. `gap` is the one between the fingers after a grip."""

    code: Code = Code.SUCCESSFUL
    reason: str = ""
    collision: Collision | None = None
    needs_recovery: bool = False
    gap: float = 0.0

    @classmethod
    def of(cls, collision: Collision) -> "Outcome":
        return cls(Code.PATH_TOLERANCE_VIOLATED, str(collision), collision)

    @classmethod
    def stopped(cls, cause: str, needs_recovery: bool = False) -> "Outcome":
        """By the safety filter."""
        return cls(Code.INTERRUPTED, f"the arm was stopped: {cause}", None, needs_recovery)


CANCELLED = "it was cancelled"
REPLACED = Outcome(Code.REPLACED, "a newer move took over from it")


def _nothing() -> None:
    pass


class Ticket:
    """The progress of one command. `outcome` is None until it ends, and never changes after that.

    `halt` stops the work of a command that is cancelled. Once a move is accepted, `span` has the
    times of its first and last point on the arm's clock, with any slowing. A move `is_failing`
    while the arm backs off from a collision, before its outcome. `binding` has the limits that have
    held a target back, or one before it in its stream.
    """

    span: tuple[float, float] | None = None
    is_failing = False
    binding = Limit.NONE

    def __init__(
        self,
        outcome: Outcome | None = None,
        halt: Callable[[], object] = _nothing,
        is_accepted: bool = True,
    ) -> None:
        self.outcome, self._halt, self.is_accepted = outcome, halt, is_accepted

    def end(self, outcome: Outcome) -> None:
        self.outcome = self.outcome or outcome
        self._halt = _nothing  # It refers to the ticket's holder, which could not be freed.

    @property
    def news(self) -> tuple[tuple[float, float] | None, bool, bool, int, Outcome | None]:
        """For another process's ticket to `learn`."""
        return self.span, self.is_accepted, self.is_failing, int(self.binding), self.outcome

    def learn(
        self,
        span: tuple[float, float] | None,
        is_accepted: bool,
        is_failing: bool,
        binding: int,
        outcome: Outcome | None,
    ) -> None:
        """Take in what the process that carries out the command has told of it."""
        self.binding |= binding
        self.span = self.span or span
        self.is_accepted |= is_accepted
        self.is_failing |= is_failing
        if outcome:
            self.end(outcome)

    def interrupt(self, reason: str) -> None:
        self.end(Outcome(Code.INTERRUPTED, reason))

    def cancel(self) -> None:
        if not self.outcome:
            self._halt()
            self.interrupt(CANCELLED)
