"""Runs a control law on ROS, in a thread of its own."""

import contextvars
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from std_msgs.msg import Float64MultiArray

from panda_control import wire
from panda_control.client.backends.ros.connection import Connection
from panda_control.client.backends.ros.sample_feed import NewestSample
from panda_control.client.control_law import ControlLaw
from panda_control.node.law_messages import to_answer
from panda_control.outcomes import Ticket
from panda_core.ros.arms import CONTROLLER
from panda_core.ros.loop import THREAD_TURN
from panda_core.ros.process import until_shutdown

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


class LawLink:
    """The states come from the node `server`, and the answers go to the controller.

    A law gets the newest state, so one that is slower than the arm leaves some out.
    """

    def __init__(self, connection: Connection, server: str) -> None:
        self._connection, self._samples = connection, NewestSample(connection, server, "law")
        self._topic = f"{CONTROLLER}/{wire.ANSWERS}"
        self._answers = connection.node.create_publisher(Float64MultiArray, self._topic, 10)
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, law: ControlLaw, ticket: Ticket) -> None:
        self._connection.require(self._answers.get_subscription_count, self._topic)
        self._connection.is_held_by_a_law = lambda: law.is_thinking and not law.is_over
        context = contextvars.copy_context()  # It has NumPy's settings, such as its error state.
        threading.Thread(target=context.run, args=[self._work, law, ticket], daemon=True).start()

    def close(self) -> None:
        """A law that hangs is left behind, and touches nothing of ROS afterwards."""
        with self._lock:
            self._is_closed = True

    def _work(self, law: ControlLaw, ticket: Ticket) -> None:
        with _promptly():
            until_shutdown(lambda: self._answer_states(law, ticket), self._connection.context)
        law.end()
        self._connection.wake()

    def _answer_states(self, law: ControlLaw, ticket: Ticket) -> None:
        answered, answer = law.after, None
        while not (law.is_over or ticket.outcome or self._is_closed):
            if not (sample := self._samples.take(_POLL_PERIOD)):
                continue
            if sample.time > answered:
                answered, torque = sample.time, None
                with suppress(BaseException):  # The law keeps it for the thread that waits.
                    torque = law.answer(sample)
                answer = None if torque is None else to_answer(law.key, answered, torque)
            # A repeated state may mean that a simulator in lock-step has missed the answer.
            if answer and not law.is_over:
                self._send(answer)
        self._send(to_answer(law.key, answered, None))

    def _send(self, answer: Float64MultiArray) -> None:
        with self._lock:
            if not self._is_closed:
                self._answers.publish(answer)
