"""Runs a control law on ROS."""

import threading
from functools import partial

import numpy as np
from std_msgs.msg import Float64MultiArray

from panda_control import wire
from panda_control.client.backends.law_thread import answer_states, start_promptly
from panda_control.client.backends.ros.connection import Connection
from panda_control.client.backends.ros.sample_feed import NewestSample
from panda_control.client.control_law import ControlLaw
from panda_control.node.law_messages import to_answer
from panda_control.outcomes import Ticket
from panda_core.ros.arms import CONTROLLER
from panda_core.ros.process import until_shutdown


class LawLink:
    """The states come from the node `server`, and the answers go to the controller."""

    def __init__(self, connection: Connection, server: str) -> None:
        self._connection, self._samples = connection, NewestSample(connection, server, "law")
        self._topic = f"{CONTROLLER}/{wire.ANSWERS}"
        self._answers = connection.node.create_publisher(Float64MultiArray, self._topic, 10)
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, law: ControlLaw, ticket: Ticket) -> None:
        self._connection.require(self._answers.get_subscription_count, self._topic)
        self._connection.is_held_by_a_law = lambda: law.is_thinking and not law.is_over
        start_promptly(partial(self._work, law, ticket))

    def close(self) -> None:
        """A law that hangs is left behind, and touches nothing of ROS afterwards."""
        with self._lock:
            self._is_closed = True

    def _work(self, law: ControlLaw, ticket: Ticket) -> None:
        take, send = self._samples.take, partial(self._send, law.key)
        answer = partial(answer_states, law, ticket, take, send, lambda: self._is_closed)
        until_shutdown(answer, self._connection.context)
        self._connection.wake()

    def _send(self, key: tuple[str, int], answered: float, torque: np.ndarray | None) -> None:
        with self._lock:
            if not self._is_closed:
                self._answers.publish(to_answer(key, answered, torque))
