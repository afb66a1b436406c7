"""Keeps account of the clients' commands, so that each starts once, and none after its stop."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

from panda_control.commands import (
    Cancel,
    Command,
    Inquiry,
    Move,
    RefusalError,
    Runner,
    Torques,
    Withdrawal,
)
from panda_control.outcomes import Code, Limit, Outcome, Ticket
from panda_core.errors import PandaError

Key = tuple[str, int]
_MEMORY = 1000  # Commands that have ended, and clients that have stopped.
_STOPPED = "a stop came before it began"
_UNKNOWN = Outcome(Code.LOST, "the controller or the bridge was started again")
_ORPHANED = Outcome(Code.LOST, "its client had fallen silent")


@dataclasses.dataclass
class _Entry:
    command: Command
    ticket: Ticket
    heard_at: tuple[float, float] = 0.0, 0.0  # On the wall clock and on the arm's.
    is_known_accepted: bool = False
    is_known_failing: bool = False
    known_binding: Limit = Limit.NONE


class Dispatcher:
    """Stands between the clients and the present `runner`. An instance is for one thread at a time.

    With `check_later`, moves are handed to it, and it answers through `start` or `refuse`.
    `complain` hears of each refusal, and of each command that outlived its client.
    """

    def __init__(
        self,
        runner: Callable[[], Runner],
        check_later: Callable[[Move], None] | None = None,
        complain: Callable[[Command, str], None] = lambda command, reason: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._runner, self._check_later = runner, check_later
        self._complain, self._clock = complain, clock
        self._open: dict[Key, _Entry] = {}
        self._ended: dict[Key, _Entry] = {}
        self._withdrawn_below: dict[str, int] = {}

    @property
    def is_idle(self) -> bool:
        return not self._open

    def receive(self, command: Command) -> Ticket | None:
        """Give the command's ticket; a repeated one does nothing more. None means: ask again."""
        entry = self._open.get(command.key) or self._ended.get(command.key) or self._admit(command)
        if not entry:
            return None
        entry.heard_at = self._clock(), self._runner().time
        if isinstance(command, Cancel):
            entry.ticket.cancel()
        return entry.ticket

    def start(self, key: Key, prepare: Callable[[], Any]) -> None:
        """Start what `prepare` gives, unless the command has ended meanwhile."""
        if (entry := self._open.get(key)) and not entry.ticket.outcome:
            try:
                entry.ticket = self._runner().start(prepare())
            except PandaError as error:
                self.refuse(key, error)

    def refuse(self, key: Key, error: Exception) -> None:
        if (entry := self._open.get(key)) and not entry.ticket.outcome:
            entry.ticket = Ticket(refusal(error, self._runner().needs_recovery), is_accepted=False)
            self._complain(entry.command, str(error))

    def cancel_moves(self) -> None:
        for entry in self._open.values():
            if isinstance(entry.command, Move):
                entry.ticket.cancel()

    def end_orphans(self) -> None:
        """Both clocks must have run, since a slow or paused simulation does no harm meanwhile.

        But a simulation in lock-step waits for a law, so there the wall clock alone counts.
        """
        now, arms_time = self._clock(), self._runner().time
        for entry in self._open.values():
            silence = now - entry.heard_at[0]
            if not isinstance(entry.command, Torques):
                silence = min(silence, abs(arms_time - entry.heard_at[1]))
            if silence > entry.command.lease and not entry.ticket.outcome:
                entry.ticket.cancel()
                entry.ticket = Ticket(_ORPHANED)
                self._complain(entry.command, _ORPHANED.reason)

    def take_news(self) -> dict[Key, Ticket]:
        """The tickets that were accepted, held back, began to fail or ended since the last call."""
        news = {}
        for key, entry in list(self._open.items()):
            if entry.ticket.outcome:
                news[key] = entry.ticket
                # Without its arrays, which may be large.
                plain = Ticket(entry.ticket.outcome, is_accepted=entry.ticket.is_accepted)
                _remember(self._ended, key, _Entry(Command(), plain))
                del self._open[key]
            elif entry.ticket.is_accepted and not entry.is_known_accepted:
                news[key], entry.is_known_accepted = entry.ticket, True
            elif entry.ticket.is_failing and not entry.is_known_failing:
                news[key], entry.is_known_failing = entry.ticket, True
            elif entry.ticket.binding != entry.known_binding:
                news[key], entry.known_binding = entry.ticket, entry.ticket.binding
        return news

    def _admit(self, command: Command) -> _Entry | None:
        runner, entry = self._runner(), _Entry(command, Ticket(is_accepted=False))
        if isinstance(command, Withdrawal):
            self._withdraw(*command.key)
        elif isinstance(command, Inquiry):
            entry.ticket.end(_UNKNOWN)
        elif isinstance(command, Cancel) or self._is_withdrawn(*command.key):
            entry.ticket.interrupt(_STOPPED)
        elif not runner.is_ready:
            return None
        self._open[command.key] = entry
        if not isinstance(command, Move):
            self.start(command.key, lambda: command)
        elif not self._check_later:
            self.start(command.key, lambda: runner.check(command))
        elif not entry.ticket.outcome:
            self._check_later(command)
        return entry

    def _is_withdrawn(self, owner: str, number: int) -> bool:
        return number < self._withdrawn_below.get(owner, 0)

    def _withdraw(self, owner: str, below: int) -> None:
        _remember(self._withdrawn_below, owner, max(below, self._withdrawn_below.pop(owner, 0)))
        for key, entry in self._open.items():
            if self._is_withdrawn(*key) and not isinstance(entry.command, Withdrawal):
                entry.ticket.cancel()


def refusal(error: Exception, needs_recovery: bool = False) -> Outcome:
    code = error.code if isinstance(error, RefusalError) else Code.REFUSED
    return Outcome(code, str(error), None, needs_recovery)


def _remember(memory: dict[Any, Any], key: object, value: object) -> None:
    memory[key] = value
    if len(memory) > _MEMORY:
        del memory[next(iter(memory))]
