"""Runs a control law in a thread of its own, for an arm that another process drives."""

import contextvars
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from panda_control.client.control_law import ControlLaw
from panda_control.outcomes import Ticket
from panda_control.samples import Sample
from panda_core.threads import THREAD_TURN

_POLL_PERIOD = 0.02
_NEVER = 2**30


class _Promptness:
    """While any law runs, no other thread and no full garbage collection may hold it up."""

    def __init__(self) -> None:
        self._lock, self._laws = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._laws:
                self._usual = sys.getswitchinterval(), gc.get_threshold()
                sys.setswitchinterval(THREAD_TURN)
                gc.set_threshold(*gc.get_threshold()[:2], _NEVER)
            self._laws += 1
        try:
            yield
        finally:
            with self._lock:
                self._laws -= 1
                if not self._laws:
                    sys.setswitchinterval(self._usual[0])
                    gc.set_threshold(*self._usual[1])


_promptly = _Promptness()


def start_promptly(work: Callable[[], object]) -> None:
    context = contextvars.copy_context()  # It has NumPy's settings, such as its error state.
    threading.Thread(target=context.run, args=[_promptly()(work)], daemon=True).start()


def answer_states(
    law: ControlLaw,
    ticket: Ticket,
    take: Callable[[float], Sample | None],
    send: Callable[[float, np.ndarray | None], object],
    is_closed: Callable[[], bool] = lambda: False,
) -> None:
    """`take` waits up to some seconds for the newest state, so a slow law leaves some out.

    `send` gets a state's time with its torques, and at the end with None.
    """
    answered, torque = law.after, None
    try:
        while not (law.is_over or ticket.outcome or is_closed()):
            if not (sample := take(_POLL_PERIOD)):
                continue
            if sample.time > answered:
                answered, torque = sample.time, None
                with suppress(BaseException):  # The law keeps it for the thread that waits.
                    torque = law.answer(sample)
            # A repeated state may mean that a simulator in lock-step has missed the answer.
            if torque is not None and not law.is_over:
                send(answered, torque)
        send(answered, None)
    finally:
        law.end()
