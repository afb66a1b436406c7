"""The client's end of one run of the loop's process."""

import itertools
import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from panda_control.client.backends.direct import messages
from panda_control.client.backends.direct.channel import Channel
from panda_control.client.backends.direct.settings import Setup
from panda_control.client.backends.direct.shared import Shared
from panda_control.commands import Command, Inquiry, Withdrawal
from panda_control.errors import NotConnectedError
from panda_control.outcomes import Code, Outcome, Ticket
from panda_control.settings import ControllerSettings
from panda_core.blas import one_thread

_PROGRAM = "panda_control.client.backends.direct.loop_program"
_TICK = 0.05  # Seconds.
_LEAST_SILENCE = 2.0
_DIED = "the process of the control loop has ended, so the robot has stopped itself"
_STALLED = "the process of the control loop has stalled, so the robot has stopped itself"


class LoopLink:
    """Any thread, or a signal handler, may `send`. `loss` is empty while the process serves.

    `patience` is how many seconds the robot may take to answer. `on_news` is called after each
    message. `settings` are the controller's, as it has last told them.
    """

    settings: ControllerSettings

    def __init__(
        self,
        address: str,
        realtime: bool,
        setup: Setup,
        shared: Shared,
        patience: float,
        on_news: Callable[[], object],
    ) -> None:
        self._shared, self._patience, self._on_news = shared, patience, on_news
        self._open: dict[tuple[str, int], tuple[Command, Ticket]] = {}
        self._calls: dict[int, list[Any]] = {}
        self._numbers, self.loss = itertools.count(1), ""
        self._channel, far_end = Channel.pair()
        with open("/proc/self/statm", "rb") as memory_use:
            files = [memory_use.fileno(), far_end.fileno(), *shared.files]
            self.process = subprocess.Popen(
                [sys.executable, "-m", _PROGRAM, *map(str, files)],
                pass_fds=files,
                env=os.environ | one_thread() | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C must not end it while it brakes the arm.
            )
        far_end.close()
        try:
            self._channel.send(address, realtime, setup)
            self._expect()
            if not select.select([self._channel], [], [], patience)[0]:
                raise NotConnectedError(
                    f"the robot at {address} has not answered in {patience:g} s; check the "
                    "address, that FCI is activated in Desk, and that no other program is connected"
                )
            self._expect()
            (self.settings,) = self._expect()
        except BaseException:
            os.killpg(self.process.pid, signal.SIGKILL)  # The hand's may still be connecting.
            self.process.wait()
            self._channel.close()
            raise
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def send(self, command: Command) -> Ticket:
        """A `Cancel` gives the ticket of the command that it ends."""
        _, ticket = self._open.setdefault(command.key, (command, Ticket(is_accepted=False)))
        self._post(messages.COMMAND, command)
        if self.loss:
            self._give_up_on(command, ticket)
        return ticket

    def call(self, name: str, *arguments: Any) -> list[Any]:
        """The answer appears in the list, unless the process is lost first."""
        answer = self._calls[number := next(self._numbers)] = list[Any]()
        self._post(messages.CALL, number, name, *arguments)
        return answer

    def close(self) -> None:
        """The loop brakes the arm, and leaves it to the robot."""
        with suppress(OSError):
            self._channel.hang_up()
        try:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(max(self._patience, _LEAST_SILENCE))
            self._kill()
            self._thread.join()
        finally:
            self.loss = "this Panda is closed"
        self._channel.close()

    def _expect(self) -> list[Any]:
        try:
            kind, *values = self._channel.receive()
        except EOFError:
            raise NotConnectedError("the process of the control loop failed to start") from None
        if kind == messages.FAILED:
            raise NotConnectedError(*values)
        return values

    def _post(self, *message: Any) -> None:
        if not self.loss:
            try:
                self._channel.send(*message)
            except BlockingIOError:
                self.process.kill()  # It has long stopped reading, and a stop must not be lost.
            except ConnectionError:
                pass  # The thread that listens finds out why.

    def _listen(self) -> None:
        """Ticks count, and not seconds, so that a stall of this process is not blamed on that."""
        waiting, due, silence, count = select.poll(), 0.0, 0, 0
        waiting.register(self._channel, select.POLLIN)
        loss = ""
        while not loss:
            if waiting.poll(1e3 * max(due - time.monotonic(), 0)):
                loss = self._receive()
            if time.monotonic() >= due:
                due, last, count = time.monotonic() + _TICK, count, self._shared.samples.count
                silence = silence + 1 if count == last else 0
                # The robot sends the loop no states while it recovers.
                allowed = max(self._patience / (1 if self._calls else 4), _LEAST_SILENCE)
                loss = loss or (_STALLED if silence * _TICK > allowed else "")
                self._renew_leases()
        self._kill()
        self._end_all(loss)
        self.loss = loss
        self._end_all(loss)  # Any that were sent in between.
        self._on_news()

    def _receive(self) -> str:
        try:
            kind, *values = self._channel.receive()
        except EOFError:
            return _DIED
        if kind == messages.FAILED:
            return values[0]
        if kind == messages.REPLY:
            number, answer = values
            self.settings = answer if isinstance(answer, ControllerSettings) else self.settings
            self._calls.pop(number, []).append(answer)
        elif sent := self._open.get(values[0]):
            sent[1].learn(*values[1:])
            if sent[1].outcome:
                del self._open[values[0]]
        self._on_news()
        return ""

    def _renew_leases(self) -> None:
        for (owner, number), (command, ticket) in self._open.copy().items():
            if ticket.is_accepted and command.lease < math.inf:
                self._post(messages.COMMAND, Inquiry(owner=owner, number=number))

    def _end_all(self, loss: str) -> None:
        for command, ticket in self._open.copy().values():
            self._give_up_on(command, ticket, loss)

    def _give_up_on(self, command: Command, ticket: Ticket, loss: str = "") -> None:
        lost = Outcome(Code.INTERRUPTED, advice(loss or self.loss), needs_recovery=True)
        ticket.end(Outcome() if isinstance(command, Withdrawal) else lost)
        self._open.pop(command.key, None)

    def _kill(self) -> None:
        self.process.kill()
        self.process.wait()


def advice(loss: str) -> str:
    return f"{loss}; call recover() to connect again"
