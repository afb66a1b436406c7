"""The 1 kHz loop: one cycle of the arm, and then a little of whatever else there is to do."""

import os
import select
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from panda_control.client.backends.direct.arm import DirectArm
from panda_control.client.backends.direct.channel import Channel
from panda_control.client.backends.direct.hand import DirectHand
from panda_control.client.backends.direct.messages import CALL, NEWS, REPLY
from panda_control.commands import Inquiry, Withdrawal
from panda_control.controller.dispatcher import Dispatcher, Key, refusal
from panda_control.errors import NotConnectedError
from panda_control.hardware.requests import Coroutine
from panda_control.outcomes import Ticket
from panda_core.errors import PandaError

_CHORE_PERIOD = 10  # Cycles.
_ENDED = "its program has ended"


class Loop:
    """It serves a client until that hangs up or dies, and then brakes the arm.

    `client` is a descriptor of that process's /proc/self/statm.
    """

    def __init__(self, arm: DirectArm, channel: Channel, client: int) -> None:
        self._arm, self._channel, self._client = arm, channel, client
        self._dispatcher, self._cycles = Dispatcher(lambda: arm), 0
        self._procedures: dict[str, tuple[str, Callable[..., Coroutine[None]]]] = {
            "enable": ("enabling torque", arm.enable),
            "disable": ("disabling torque", arm.disable),
            "configure": ("taking new settings", arm.configure),
            "recover": ("recovering", arm.recover),
            "tare": ("taring", arm.tare),
            "home_hand": ("homing its hand", arm.hand.home),
        }
        self._work = deque[tuple[int, str, Coroutine[None]]]()
        self._inputs, self._readers = select.poll(), {channel.fileno(): self._hear_client}
        if isinstance(arm.hand, DirectHand):
            self._readers[arm.hand.channel.fileno()] = self._hear_hand
        for file in self._readers:
            self._inputs.register(file, select.POLLIN)
        self._is_ending = self._has_begun_to_end = False

    def run(self) -> None:
        while self._work or not self._has_begun_to_end:
            self.step()

    def end(self) -> None:
        """Also for a signal handler."""
        self._is_ending = True

    def step(self) -> None:
        self._arm.cycle()
        for file, _ in self._inputs.poll(0):
            if not self._readers[file]():
                self._inputs.unregister(file)
        self._cycles += 1
        if not self._cycles % _CHORE_PERIOD:
            self._do_chores()
        if self._work:
            self._resume_work()
        if not self._dispatcher.is_idle:
            self._report(self._dispatcher.take_news())

    def _do_chores(self) -> None:
        self._arm.hand.poll()
        self._dispatcher.end_orphans()
        if not self._has_begun_to_end and (self._is_ending or self._has_client_died()):
            self._has_begun_to_end = True
            self._arm.hand.stop(_ENDED)
            self._work = deque([(0, "being closed", self._arm.let_go(_ENDED))])

    def _has_client_died(self) -> bool:
        """Its socket closes only after its memory is freed, and never if it has left a fork."""
        try:
            return os.pread(self._client, 2, 0) == b"0 "
        except ProcessLookupError:
            return True

    def _hear_client(self) -> bool:
        try:
            kind, *values = self._channel.receive()
        except EOFError:
            self.end()
            return False
        if kind == CALL:
            self._call(*values)
            return True
        ticket = self._dispatcher.receive(command := values[0])
        if isinstance(command, Withdrawal) and isinstance(self._arm.hand, DirectHand):
            self._arm.hand.stop_homing()
        if ticket and not isinstance(command, Inquiry):
            self._report({command.key: ticket} | self._dispatcher.take_news())
        return True

    def _hear_hand(self) -> bool:
        hand = self._arm.hand
        assert isinstance(hand, DirectHand)
        is_there = hand.receive()
        self._arm.note_fingers()
        return is_there

    def _call(self, number: int, name: str, *arguments: Any) -> None:
        if name in self._procedures:
            occupation, procedure = self._procedures[name]
            self._work.append((number, occupation, procedure(*arguments)))
            return
        try:
            self._send(REPLY, number, self._arm.departure())
        except PandaError as error:
            self._send(REPLY, number, refusal(error, self._arm.needs_recovery))

    def _resume_work(self) -> None:
        arm, (number, occupation, work) = self._arm, self._work[0]
        try:
            next(work)
            arm.occupation = occupation
            return
        except StopIteration:
            answer: Any = arm.settings
        except NotConnectedError:
            raise
        except PandaError as error:
            answer = refusal(error, arm.needs_recovery)
        arm.occupation = ""
        self._work.popleft()
        self._report(self._dispatcher.take_news())
        self._send(REPLY, number, answer)

    def _report(self, tickets: dict[Key, Ticket]) -> None:
        for key, each in tickets.items():
            self._send(NEWS, key, *each.news)

    def _send(self, *message: Any) -> None:
        with suppress(OSError):  # The client's end then shows that it has gone.
            self._channel.send(*message)
