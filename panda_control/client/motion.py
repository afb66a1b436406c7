"""`Motion`: a move, a grasp or a control law that has begun."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from panda_control.client.arguments import checked
from panda_control.client.control_law import ControlLaw, calling
from panda_control.client.session import STOPPED, Call, Session
from panda_control.commands import SETTLING_TIME
from panda_control.errors import ExecutionError, PandaTimeoutError, require_success
from panda_control.outcomes import Code, Outcome, Ticket
from panda_core.errors import PandaError

Judge = Callable[[Outcome], Any]  # Gives a call's answer for an outcome, or raises its error.
_AT_REST, _REST_TIME = 0.01, 0.03  # Rad/s, and seconds for which an arm must be slower.
_BEFORE_EXIT = 1.0  # Seconds of the wall clock that Ctrl-C waits for the arm to rest.


class Motion:
    """A running move, grasp or control law, as a call with `wait=False` returns it."""

    can_be_replaced = False  # If so, a call that waits for it lets another thread's takeover in.

    def __init__(
        self,
        session: Session,
        number: int,
        ticket: Ticket,
        duration: float,
        judge: Judge = require_success,
    ) -> None:
        self._session, self._number, self._ticket = session, number, ticket
        self._duration, self._judge = duration, judge
        self._verdict: tuple[Any, BaseException | None] | None = None
        self._is_cancelled = self._is_reported = False
        # Those of all arms in a shared move, of whose end the program needs to hear only once.
        self.partners = WeakSet[Motion]()

    def __repr__(self) -> str:
        outcome = self._ticket.outcome
        ended = f"ended: {outcome.reason}" if outcome and outcome.code else "done"
        return f"<Motion, {ended if outcome else 'stopped' if self._is_stopped() else 'running'}>"

    @property
    def done(self) -> bool:
        """Whether the motion has ended, by success or failure.

        In `Panda.simulated`, each reading lets one period pass.
        """
        if not (self.has_ended() or calling.law):
            with self._session.turn():
                self._session.backend.glance()
        return self.has_ended()

    @checked()
    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the motion, and return or raise as its call would have.

        The motion is cancelled after `timeout` seconds.
        """
        is_replaced = (outcome := self._ticket.outcome) and outcome.code is Code.REPLACED
        if self._verdict or is_replaced or (self._is_stopped() and not self._has_succeeded()):
            return self._report()
        try:
            is_over = self.has_ended()
            with self._session.turn(True, None if is_over else timeout, is_over) as call:
                return self.wait_in_turn(call)
        except PandaTimeoutError:  # Even one that passed while another thread had the turn.
            self.cancel()
            raise

    def cancel(self) -> None:
        """Brake smoothly. The gripper keeps its hold."""
        was_running, self._is_cancelled = not self.has_ended(), True
        if was_running:
            self._session.cancel(self._number)

    def wait_in_turn(self, call: Call) -> Any:
        try:
            self._await_end(call, lends=self.can_be_replaced and not calling.law)
        except Exception:
            self.cancel()
            raise
        return self._report()

    def finish(self, call: Call) -> None:
        # Before the next motion of the same part. If that call times out, this one goes on.
        self._await_end(call)
        self.settle()
        if not any(each._is_reported or each._is_stopped() for each in (self, *self.partners)):
            self._report()
        for each in self.partners:
            each._is_reported = True

    def has_ended(self) -> bool:
        return self._ticket.outcome is not None or self._is_stopped()

    def settle(self) -> None:
        if not self._verdict and self.has_ended():
            outcome = self._ticket.outcome
            try:
                if not outcome or (outcome.code is Code.INTERRUPTED and self._is_stopped()):
                    raise ExecutionError(STOPPED)
                self._verdict = self._judge(outcome), None
            except PandaError as error:
                self._verdict = None, error

    def _await_end(self, call: Call, lends: bool = False) -> None:
        wait = self._session.await_lending if lends else self._session.wait_until
        if not wait(call, self.has_ended, self._duration):
            self.cancel()
            raise PandaTimeoutError(
                f"the motion did not finish in {self._duration:.1f} s; check that the "
                "controller runs, and that nothing is in the way"
            )

    def _is_stopped(self) -> bool:
        return self._is_cancelled or self._session.is_stopped(self._number)

    def _has_succeeded(self) -> bool:
        return self._ticket.outcome is not None and not self._ticket.outcome.code

    def _report(self) -> Any:
        self.settle()
        assert self._verdict
        for each in (self, *self.partners):
            each._is_reported = True
        answer, failure = self._verdict
        if failure:
            raise failure
        return answer


class ControlMotion(Motion):
    """The run of a control law. However that ends, waiting for it leaves the arm at rest."""

    def __init__(self, session: Session, ticket: Ticket, law: ControlLaw) -> None:
        super().__init__(session, law.key[1], ticket, math.inf, _require_law_finished)
        self._law, self._has_rested = law, False

    def __repr__(self) -> str:
        error = self._law.error
        return f"<Motion, ended: the law raised {error!r:.80}>" if error else super().__repr__()

    @checked()
    def wait(self, timeout: float | None = None) -> Any:
        if self._is_stopped() and not (self._has_rested or self._session.is_closed):
            with self._session.turn():
                self._await_rest(math.inf)
        return super().wait(timeout)

    def cancel(self) -> None:
        self._law.end()
        super().cancel()

    def wait_in_turn(self, call: Call) -> Any:
        law, ticket = self._law, self._ticket
        try:
            # A stop ends the law too. Its ticket may take a moment longer, over ROS.
            self._session.wait_until(call, lambda: law.is_over or ticket.outcome, math.inf)
            law.end()
            self._await_rest(math.inf)
            self._await_end(call)
        except BaseException as error:
            self.cancel()
            self._await_rest(math.inf if isinstance(error, Exception) else _BEFORE_EXIT)
            raise
        return self._report()

    @property
    def is_endless(self) -> bool:
        return self._law.duration == math.inf and not (self._law.is_over or self.has_ended())

    def finish(self, call: Call) -> None:
        super().finish(call)
        self.raise_the_laws_error()

    def raise_if_failed(self) -> None:
        """Once, so that a program that only waits still hears of it."""
        if self.has_ended() and not (self._is_reported or self._is_stopped()):
            self._report()
        self.raise_the_laws_error()

    def raise_the_laws_error(self) -> None:
        """Once. A stop that came after it is no reason to keep quiet."""
        if isinstance(self._law.error, Exception) and not self._is_reported:
            self._report()

    def settle(self) -> None:
        outcome, law = self._ticket.outcome, self._law
        if law.error:
            self._verdict = None, law.error
        elif not self._verdict and outcome and not (outcome.code or law.has_finished):
            self._verdict = None, ExecutionError(STOPPED)
        super().settle()

    def _await_rest(self, seconds: float) -> None:
        """A stop does not cut this short. `seconds` are of the wall clock."""
        session, moved_at, slow_since = self._session, -math.inf, math.inf

        def has_rested() -> bool:
            nonlocal moved_at, slow_since
            _, velocity, now = session.backend.joints()
            if abs(velocity[:7]).max() > _AT_REST or not 0 <= now - moved_at < math.inf:
                moved_at, slow_since = now, math.inf
            else:
                slow_since = min(slow_since, now)
            # A busy client misses states, and in the one that it sees the arm may be turning round.
            is_sure = now - moved_at >= _REST_TIME and now - slow_since >= _REST_TIME / 2
            return is_sure or session.is_closed

        if not self._has_rested:
            with suppress(PandaError):  # The cause of the end says more.
                call = Call(self._number, time.monotonic() + seconds, is_stoppable=False)
                session.wait_until(call, has_rested, SETTLING_TIME)
            self._has_rested = True


def _require_law_finished(outcome: Outcome) -> None:
    if outcome.code:
        error = ExecutionError(f"the control law ended early: {outcome.reason}")
        error.needs_recovery = outcome.needs_recovery
        raise error
