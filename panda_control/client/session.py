"""How one client's calls take turns, and how a stop overtakes them all."""

import atexit
import itertools
import math
import threading
import time
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from panda_control.client.backends.backend import Backend
from panda_control.client.control_law import ControlLaw, calling
from panda_control.client.turns import Turns
from panda_control.commands import ALL_CALLS, Cancel, Command, Stop, Withdrawal
from panda_control.errors import ExecutionError, NotConnectedError, PandaTimeoutError
from panda_control.outcomes import Ticket
from panda_core.errors import PandaError

STOPPED = "the motion was stopped"
NOT_IN_A_LAW = (
    "inside a control law, an arm offers only its state, fk, ik, stop, and grasp and open with "
    "wait=False; for anything else, start the law with wait=False"
)
LAST_WORDS = 1.5  # Seconds for which a program that is ending waits for the arm to confirm a stop.
NUMBERS_OF_A_CALL = 10  # For as many commands, all of which a later stop voids.
_FIRST_PAUSE, _LONGEST_PAUSE = 1e-4, 0.01  # Seconds.


class Call(NamedTuple):
    """One call of the program. A stop with a higher `number` voids it, if it `is_stoppable`."""

    number: int
    deadline: float
    is_stoppable: bool


class Session:
    """When the last reference to it goes, its commands end and the backend is closed.

    `law` is the control law that it last started. `parent` is the session that it was opened from.
    """

    def __init__(self, backend: Backend, parent: "Session | None" = None) -> None:
        self.backend, self.is_closed, self._parent = backend, False, parent
        self.owner, self._numbers = uuid.uuid4().hex, itertools.count(1, NUMBERS_OF_A_CALL)
        self._turns, self._world_turns = Turns(), Turns()
        # The newest few, since two threads could not raise one number without a lock.
        self._stops = deque([0], maxlen=8)
        self.law: Callable[[], ControlLaw | None] = lambda: None
        self._at_exit = partial(_close, weakref.ref(self))
        self._when_dropped = weakref.finalize(self, _drop, backend, self.owner, self._at_exit)
        self._when_dropped.atexit = False
        if backend.must_be_closed:
            atexit.register(self._at_exit)

    def call(self, is_stoppable: bool = False, timeout: float | None = None) -> Call:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        return Call(next(self._numbers), deadline, is_stoppable)

    def turn(
        self,
        is_stoppable: bool = False,
        timeout: float | None = None,
        suits_a_law: bool = False,
        is_urgent: bool = False,
    ) -> AbstractContextManager[Call]:
        """One call at a time. Ctrl-C during any call stops the arm, and then acts as usual.

        A control law cannot wait for its turn, so it may only make a call that `suits_a_law`.
        One that `is_urgent` goes ahead of a call that is in `await_lending`.
        """
        return self._take(self._turns, self.call(is_stoppable, timeout), suits_a_law, is_urgent)

    def turn_of(self, call: Call) -> AbstractContextManager[Call]:
        return self._take(self._turns, call)

    def world_turn(self) -> AbstractContextManager[Call]:
        """For a call about the objects. These wait only for each other, and not for a move."""
        return self._take(self._world_turns, self.call())

    @contextmanager
    def _take(
        self, turns: Turns, call: Call, suits_a_law: bool = False, is_urgent: bool = False
    ) -> Iterator[Call]:
        if law := calling.law:
            if not suits_a_law:
                raise PandaError(NOT_IN_A_LAW)
            self._require_open()
            if call.is_stoppable and law.is_over:
                raise ExecutionError(STOPPED)
            yield call
            return
        try:
            self._require_open()
            with self.backend.on_signals(self._on_signal) if call.is_stoppable else nullcontext():
                turns.take(partial(self.checkpoint, call), is_urgent)
                try:
                    self._require_open()
                    self.checkpoint(call)
                    self.backend.world.catch_up()
                    yield call
                finally:
                    turns.give_back()
        except (KeyboardInterrupt, SystemExit):
            if not self.is_stopped(call.number):
                self._on_signal()
            raise

    def is_stopped(self, number: int) -> bool:
        return number < max(self._stops)

    def checkpoint(self, call: Call) -> None:
        """Raise if the call has been stopped, or has run out of time."""
        if call.is_stoppable and (self.is_closed or self.is_stopped(call.number)):
            raise ExecutionError(STOPPED)
        if time.monotonic() > call.deadline:
            raise PandaTimeoutError(f"{STOPPED} at its timeout; allow longer")

    def wait_until(self, call: Call, condition: Callable[[], object], seconds: float) -> bool:
        """Let up to `seconds` pass on the arm's clock, and tell whether the condition came true."""

        def is_met() -> object:
            if not (met := condition()):
                self.checkpoint(call)
            return met

        if calling.law and not condition():
            raise PandaError(f"the hand's last motion is not done; {NOT_IN_A_LAW}")
        return bool(calling.law) or self.backend.wait_until(is_met, seconds)

    def await_lending(self, call: Call, condition: Callable[[], object], seconds: float) -> bool:
        """As `wait_until`, for a call that has nothing else to do, and so can lend its turn."""
        turns = self._turns
        while not condition():
            if not self.wait_until(call, lambda: condition() or turns.is_wanted, seconds):
                return False
            if not condition():
                turns.lend(condition, partial(self.checkpoint, call))
        return True

    def send(self, call: Call, kind: type[Command], *values: Any, **fields: Any) -> Ticket:
        """Give the ticket of the call's command, once the arm has accepted or refused that."""
        self.checkpoint(call)
        try:
            ticket = self.backend.send(
                kind(*values, **fields, owner=self.owner, number=call.number)
            )
            for _ in _pauses(math.inf):
                if ticket.is_accepted or ticket.outcome:
                    break
                self.checkpoint(call)
        except (ExecutionError, KeyboardInterrupt, SystemExit):
            self.cancel(call.number)
            raise
        return ticket

    def cancel(self, number: int) -> None:
        """End the command of one call. Any thread may do that at any time."""
        if not self.is_closed:
            _await_end(self.backend.send(Cancel(owner=self.owner, number=number)), LAST_WORDS)

    def withdraw(self, kind: type[Withdrawal], seconds: float = math.inf) -> Ticket:
        """Void every earlier call, with no lock, and wait up to `seconds` for the arm's word."""
        self._stops.append(number := next(self._numbers))
        if law := self.law():
            law.end()
        return _await_end(self.backend.send(kind(owner=self.owner, number=number)), seconds)

    def end(self) -> None:
        """Take no more calls, and end every command at once."""
        was_open, self.is_closed = not self.is_closed, True
        if was_open:
            self.withdraw(Withdrawal, LAST_WORDS)

    def release(self) -> None:
        """Close the backend, once another thread's call has ended."""
        with ExitStack() as taken:
            for turns in self._turns, self._world_turns:
                turns.take(lambda: None)
                taken.callback(turns.give_back)
            if self._when_dropped.detach():
                atexit.unregister(self._at_exit)
                self.backend.close()

    def _on_signal(self) -> None:
        if not self.is_closed:
            self.withdraw(Stop, LAST_WORDS)

    def _require_open(self) -> None:
        if self.is_closed:
            raise NotConnectedError("this Panda is closed; make a new one")


def _close(reference: "weakref.ref[Session]") -> None:
    if session := reference():
        session.end()
        session.release()


def _drop(backend: Backend, owner: str, at_exit: Callable[[], None]) -> None:
    def close() -> None:
        atexit.unregister(at_exit)
        with closing(backend):
            _await_end(backend.send(Withdrawal(owner=owner, number=ALL_CALLS)), LAST_WORDS)

    # The garbage collector may run in one of the backend's own threads, or inside a law.
    if threading.current_thread() is threading.main_thread() and not calling.law:
        close()
    else:
        threading.Thread(target=close, daemon=False).start()


def _await_end(ticket: Ticket, seconds: float) -> Ticket:
    for _ in _pauses(seconds):
        if ticket.outcome:
            break
    return ticket


def _pauses(seconds: float) -> Iterator[None]:
    """Polling needs no lock, which a signal handler could find taken."""
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
        pause = min(1.1 * pause, _LONGEST_PAUSE)
