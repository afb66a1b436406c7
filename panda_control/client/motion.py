"""`Motion`: a move or a grasp that has begun."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from panda_control.client.arguments import number
from panda_control.client.backends.backend import Goal
from panda_control.errors import ExecutionError, PandaTimeoutError

if TYPE_CHECKING:
    from panda_control.client.session import Session

Judge = Callable[[Callable[[], Any]], Any]  # Makes a call's answer of its goal's `result`.


def deadline_in(timeout: float | None) -> float:
    return time.monotonic() + (math.inf if timeout is None else number("timeout", timeout, 0, 1e9))


class Motion:
    """What a move or a grasp returns under `wait=False`."""

    def __init__(self, session: "Session", goal: Goal, judge: Judge) -> None:
        self._session, self._goal, self._judge = session, goal, judge
        self._answer: Any = None
        self._failure: Exception | None = None
        self._is_over = False
        self.is_reported = False  # Whether the program has heard of the end, or has caused it.

    @property
    def done(self) -> bool:
        """Whether it has ended, well or badly. In this process, asking lets one period pass."""
        if not self._is_over:
            with self._session.turn() as backend:
                if not self._goal.is_done():
                    backend.glance()
                self.settle()
        return self._is_over

    def wait(self, timeout: float | None = None) -> Any:
        """Return or raise as the call would have. A `timeout`, in seconds, cancels the motion."""
        deadline = deadline_in(timeout)
        if self._is_over:
            return self._report()
        with self._session.turn(), self._session.interruptible():
            return self.wait_in_turn(deadline)

    def cancel(self) -> None:
        """Brake smoothly. What the hand holds stays held."""
        with self._session.busy:
            self.is_reported = True
            if not (self._is_over or self._goal.is_done()):
                self._is_over, self._failure = True, ExecutionError("the motion was stopped")
                self._goal.cancel()

    def settle(self) -> None:
        """Judge a goal that has ended, while the arm is still as it left it."""
        if not self._is_over and self._goal.is_done():
            self._is_over = True
            try:
                self._answer = self._judge(self._goal.result)
            except ExecutionError as error:
                self._failure = error

    def wait_in_turn(self, deadline: float) -> Any:
        backend, goal = self._session.backend, self._goal

        def is_over() -> object:
            if backend.interrupted.is_set():
                raise ExecutionError("the motion was stopped")
            if time.monotonic() > deadline:
                raise PandaTimeoutError("the motion was stopped at its timeout; allow longer")
            return goal.is_done()

        try:
            if not (self._is_over or backend.wait_until(is_over, goal.duration)):
                raise PandaTimeoutError(
                    f"the motion did not finish in {goal.duration:.1f} s; check that the "
                    "controller runs, and that nothing is in the way"
                )
        except BaseException:
            self.cancel()
            raise
        self.settle()
        return self._report()

    def _report(self) -> Any:
        self.is_reported = True
        if self._failure:
            raise self._failure
        return self._answer
