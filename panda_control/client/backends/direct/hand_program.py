"""The processes that talk to the Franka hand.

While pylibfranka waits for the hand, nothing else of its process runs. So one child reports the
hand's states, another carries out commands, and their parent stays free to stop the fingers.
"""

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pylibfranka

from panda_control.client.backends.direct.channel import Channel
from panda_control.client.backends.direct.hand import DONE, LOST, STOP, WIDTH
from panda_control.client.backends.direct.library import words_of

_FAILURES = RuntimeError, pylibfranka.FrankaException
_RETRY_PAUSE = 0.1  # Seconds.
_RETRIES = 10  # The hand may take a moment to notice that its last client has gone.


def fork(work: Callable[[Channel], object], *others: Channel) -> tuple[int, Channel]:
    """The child closes the `others`, so that their far ends notice when this process goes."""
    ours, theirs = Channel.pair()
    if not (child := os.fork()):
        try:
            for channel in ours, *others:
                channel.close()
            theirs.is_patient = True  # The loop reads nothing while it starts.
            work(theirs)
        finally:
            os._exit(0)
    theirs.close()
    return child, ours


def serve(address: str, loop: Channel) -> None:
    """Until the loop is gone. Fingers that are moving then stop, and a grasp holds."""
    with suppress(EOFError, OSError):
        while True:
            try:
                _Connection(address, loop).relay()
            except _FAILURES as error:
                loop.send(LOST, words_of(error))
                while select.select([loop], [], [], _RETRY_PAUSE)[0]:
                    loop.receive()


class _Connection:
    def __init__(self, address: str, loop: Channel) -> None:
        self._address, self._loop, self._is_busy = address, loop, False
        self._hand = pylibfranka.Gripper(address)

    def relay(self) -> None:
        """A stop needs the connection that the command is waiting on, so it makes a new one."""
        while True:
            reporter, states = fork(partial(_report, self._hand), self._loop)
            commander, commands = fork(partial(_obey, self._hand), self._loop, states)
            try:
                self._pass_on(states, commands)
            finally:
                for child, channel in (reporter, states), (commander, commands):
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)
                    channel.close()
                if self._is_busy:
                    self._stop()
            self._loop.send(DONE, False, "")

    def _pass_on(self, states: Channel, commands: Channel) -> None:
        """Until a running command is to be stopped."""
        while True:
            # A command that has ended comes first, since stopping a grasp would let go.
            ready = select.select([commands, states, self._loop], [], [])[0][0]
            kind, *values = ready.receive()
            if kind == LOST:
                self._is_busy = False
                raise RuntimeError(*values)
            if ready is not self._loop:
                self._is_busy &= kind != DONE
                self._loop.send(kind, *values)
            elif kind != STOP:
                self._is_busy = True
                commands.send(kind, *values)
            elif self._is_busy:
                return

    def _stop(self) -> None:
        self._hand, self._is_busy = None, False
        for _ in range(_RETRIES):
            with suppress(pylibfranka.NetworkException):
                self._hand = pylibfranka.Gripper(self._address)
                break
            time.sleep(_RETRY_PAUSE)
        self._hand = self._hand or pylibfranka.Gripper(self._address)
        self._hand.stop()


def _report(hand: Any, parent: Channel) -> None:
    try:
        while True:
            parent.send(WIDTH, hand.read_once().width)
    except _FAILURES as error:
        parent.send(LOST, words_of(error))


def _obey(hand: Any, parent: Channel) -> None:
    while True:
        name, *values = parent.receive()
        try:
            parent.send(DONE, getattr(hand, name)(*values), "")
        except pylibfranka.CommandException as error:
            parent.send(DONE, False, words_of(error))
        except _FAILURES as error:
            parent.send(LOST, words_of(error))
