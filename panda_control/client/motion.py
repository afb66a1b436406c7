"""`Motion`: a move or a grasp that has begun."""

from collections.abc import Callable
from typing import Any

from panda_control.client.arguments import checked
from panda_control.client.session import STOPPED, Call, Session
from panda_control.errors import ExecutionError, PandaTimeoutError, require_success
from panda_control.outcomes import Code, Outcome, Ticket
from panda_core.errors import PandaError

Judge = Callable[[Outcome], Any]  # Gives a call's answer for an outcome, or raises its error.


class Motion:
    """What a move or a grasp returns under `wait=False`."""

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
        self._verdict: tuple[Any, PandaError | None] | None = None
        self._is_cancelled = self._is_reported = False

    @property
    def done(self) -> bool:
        """Whether it has ended, well or badly. In this process, asking lets one period pass."""
        if not self._has_ended():
            with self._session.turn():
                self._session.backend.glance()
        return self._has_ended()

    @checked()
    def wait(self, timeout: float | None = None) -> Any:
        """Return or raise as the call would have. A `timeout`, in seconds, cancels the motion."""
        if self._verdict or (self._is_stopped() and not self._has_succeeded()):
            return self._report()
        try:
            with self._session.turn(True, None if self._has_ended() else timeout) as call:
                return self.wait_in_turn(call)
        except PandaTimeoutError:  # Even one that passed while another thread had the turn.
            self.cancel()
            raise

    def cancel(self) -> None:
        """Brake smoothly. What the hand holds stays held."""
        was_running, self._is_cancelled = not self._has_ended(), True
        if was_running:
            self._session.cancel(self._number)

    def wait_in_turn(self, call: Call) -> Any:
        try:
            self._await_end(call)
        except Exception:
            self.cancel()
            raise
        return self._report()

    def finish(self, call: Call) -> None:
        # Before the next motion of the same part. If that call times out, this one goes on.
        self._await_end(call)
        self.settle()
        if not (self._is_reported or self._is_stopped()):
            self._report()

    def settle(self) -> None:
        if not self._verdict and self._has_ended():
            outcome = self._ticket.outcome
            try:
                if not outcome or (outcome.code is Code.INTERRUPTED and self._is_stopped()):
                    raise ExecutionError(STOPPED)
                self._verdict = self._judge(outcome), None
            except PandaError as error:
                self._verdict = None, error

    def _await_end(self, call: Call) -> None:
        if not self._session.wait_until(call, self._has_ended, self._duration):
            self.cancel()
            raise PandaTimeoutError(
                f"the motion did not finish in {self._duration:.1f} s; check that the "
                "controller runs, and that nothing is in the way"
            )

    def _is_stopped(self) -> bool:
        return self._is_cancelled or self._session.is_stopped(self._number)

    def _has_ended(self) -> bool:
        return self._ticket.outcome is not None or self._is_stopped()

    def _has_succeeded(self) -> bool:
        return self._ticket.outcome is not None and not self._ticket.outcome.code

    def _report(self) -> Any:
        self.settle()
        assert self._verdict
        self._is_reported, (answer, failure) = True, self._verdict
        if failure:
            raise failure
        return answer
