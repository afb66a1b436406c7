"""The connection to an openpi policy server."""

import re
import socket
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.frames import CloseCode
from websockets.sync.client import connect

from panda_tools.policy.messages import PolicyError, read_actions, read_map, write_observation

LARGEST_ANSWER = 2**24  # Bytes.
_PORT = 8000
_CONNECTING, _LOOK_PERIOD, _LAST_WORDS = 20.0, 0.01, 0.3  # Seconds.


def url_of(address: str) -> str:
    """`HOST`, `HOST:PORT`, or a whole URL."""
    if "://" in (address := address.strip()):
        return address
    return f"ws://{address}" if re.search(r":\d+$", address) else f"ws://{address}:{_PORT}"


class PolicyServer:
    """Connects at once. Each answer may take `timeout` seconds."""

    def __init__(self, address: str, timeout: float) -> None:
        self._url, self._timeout = url_of(address), timeout
        with ExitStack() as unless_ready:
            try:
                # A server that is compiling its policy answers no ping.
                self._socket = unless_ready.enter_context(
                    connect(
                        self._url,
                        compression=None,
                        proxy=None,
                        open_timeout=_CONNECTING,
                        ping_interval=None,
                        close_timeout=_LAST_WORDS,
                        max_size=LARGEST_ANSWER,
                    )
                )
            except (OSError, ValueError, WebSocketException) as error:
                cause = getattr(error, "strerror", None) or error
                raise PolicyError(f"cannot connect to {self._url}: {cause}") from None
            read_map(self._await(self._socket.recv, lambda: None, _CONNECTING))
            self._opened = unless_ready.pop_all()

    def close(self) -> None:
        self._opened.close()

    def infer(self, observation: Mapping[str, Any], meanwhile: Callable[[], object]) -> np.ndarray:
        """The chunk of actions, (n, 8). `meanwhile` is called 100 times a second until it comes."""
        question = write_observation(observation)

        def ask() -> str | bytes:
            with suppress(ConnectionClosed):  # Its last frame may say why it hung up.
                self._socket.send(question)
            return self._socket.recv()

        return read_actions(self._await(ask, meanwhile, self._timeout))

    def _await(
        self, work: Callable[[], Any], meanwhile: Callable[[], object], seconds: float
    ) -> str | bytes:
        """In a thread, since even sending blocks while the server reads nothing."""
        frame: Future[str | bytes] = Future()

        def run() -> None:
            try:
                frame.set_result(work())
            except Exception as error:
                frame.set_exception(error)

        deadline = time.monotonic() + seconds
        threading.Thread(target=run, daemon=True).start()
        try:
            while not wait([frame], _LOOK_PERIOD).done:
                meanwhile()
                if time.monotonic() > deadline:
                    raise PolicyError(f"{self._url} gave no answer in {seconds:g} s")
            return frame.result()
        except ConnectionClosed as error:
            if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
                size = f"{LARGEST_ANSWER >> 20} MiB"
                raise PolicyError(f"the server's answer is over the limit of {size}") from None
            raise PolicyError(f"the connection to {self._url} was lost") from None
        finally:
            if not frame.done():
                with suppress(OSError):
                    self._socket.socket.shutdown(socket.SHUT_RDWR)
