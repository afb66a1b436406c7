"""The samples that the controller or the bridge publishes: the newest, or every one."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from rclpy.qos import QoSProfile
from std_msgs.msg import Float64MultiArray

from panda_control import wire
from panda_control.client.backends.ros.connection import Connection
from panda_control.samples import Sample
from panda_core.errors import PandaError
from panda_core.ros.messages import any_publisher
from panda_core.ros.process import until_shutdown
from panda_core.ros.sampler import Sampler

_BACKLOG = 20_000  # States, for a program whose other threads leave this one no time.
_PAUSE = 0.02  # Seconds.
_SAME_TIME = 1e-5


def _read(message: Float64MultiArray | None) -> Sample | None:
    return message and Sample.from_row(np.array(message.data))


class NewestSample:
    """Any thread may use it. `last` is the last that was taken."""

    def __init__(self, connection: Connection, server: str, role: str) -> None:
        self._connection, self._topic = connection, f"{server}/{wire.SAMPLES}"
        self._sampler = connection.sampler(Float64MultiArray, self._topic, any_publisher(), role)
        self.last: Sample | None = None

    def take(self, seconds: float = 0.0) -> Sample | None:
        """One that was not taken before, or None if none comes in time."""
        if sample := _read(self._sampler.take(seconds)):
            self.last = sample
        return sample

    def next(self) -> Sample:
        """One that arrives after this call, or that of the time to which the client has stepped."""
        stepping, stale = self._connection.stepping, self.take() or self.last
        if stepping and stepping.time is not None:
            due = stepping.time
            return self._await(lambda sample: abs(sample.time - due) < _SAME_TIME)
        return self._await(lambda sample: sample is not stale)

    def newest(self) -> Sample:
        return self.take() or self._await(lambda sample: True)

    def forget(self) -> None:
        """The node has taken a change that a sample of the same time would not show."""
        self.take()
        self.last = None

    def _await(self, is_wanted: Callable[[Sample], bool]) -> Sample:
        self._connection.require(lambda: self.last and is_wanted(self.last), self._topic, self.take)
        assert self.last
        return self.last


class EverySample:
    """Hands each to `take`, in a thread of its own. `newest` tells where the present is."""

    def __init__(
        self,
        connection: Connection,
        server: str,
        take: Callable[[Sample], None],
        newest: NewestSample,
    ) -> None:
        self._connection, self._take, self._newest = connection, take, newest
        self._topic, self._time = f"{server}/{wire.SAMPLES}", math.nan
        self._sampler = Sampler(
            connection.node, Float64MultiArray, self._topic, QoSProfile(depth=_BACKLOG), "log"
        )
        self._has_stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        try:
            connection.require(lambda: not math.isnan(self._time), self._topic, self._pass_on)
        except BaseException:
            self._sampler.close()
            raise
        self._thread.start()

    def stop(self, is_complete: bool) -> None:
        if is_complete and self._thread.is_alive():
            with suppress(PandaError):  # What has been recorded matters most when the arm is gone.
                due = self._newest.next().time
                self._connection.spin_until(lambda: self._time >= due, 1, self._has_stopped.wait)
        self._has_stopped.set()
        if is_complete:
            self._thread.join()

    def close(self) -> None:
        self._has_stopped.set()
        self._thread.join()

    def _work(self) -> None:
        def listen() -> None:
            # In batches, since waking for each state would get in the way of a control law.
            while not self._has_stopped.wait(_PAUSE):
                self._pass_on(0)
            self._pass_on(0)

        until_shutdown(listen, self._connection.context)
        self._sampler.close()

    def _pass_on(self, seconds: float) -> None:
        while sample := _read(self._sampler.take(seconds)):
            self._take(sample)
            self._time, seconds = sample.time, 0
