"""One TCP port of the robot, and the one client that it serves."""

import abc
import contextlib
import logging
import socket
import struct
import time
from collections.abc import Container, Sequence

from panda_bridge.virtual.fci.wire import Call, Protocol, ProtocolError
from panda_core.errors import ParameterError

_log = logging.getLogger("panda-fci")
_MOST_STRANGERS, _STRANGERS_TIME = 8, 5.0  # Connections that have not yet named their version.
_CHUNK, _MOST_DATAGRAMS = 4096, 64  # What is read at once, so that a flood holds nothing up.
_SEND_BUFFER = 2**18


class Port(abc.ABC):
    """A client that breaks the protocol, or does not read its answers, loses its connection.

    `protocols` are those that a client may ask for, oldest first, and `protocol` is the client's.
    """

    def __init__(self, name: str, address: str, number: int, protocols: Sequence[Protocol]) -> None:
        self._name, self.protocol = name, protocols[-1]
        self.protocols = {protocol.version: protocol for protocol in protocols}
        try:
            self._listener = socket.create_server((address, number))
        except OSError as error:
            raise ParameterError(
                f"cannot listen on {address}:{number}: {error.strerror}. If another panda-fci "
                "runs, end it or give this one --address 127.0.0.2"
            ) from None
        self._listener.setblocking(False)
        self._received: dict[socket.socket, bytearray] = {}
        self._strangers: dict[socket.socket, float] = {}
        self._client: socket.socket | None = None
        self._datagrams: socket.socket | None = None
        self._last_state = b""

    @abc.abstractmethod
    def on_arrival(self) -> None:
        """There is a new client."""

    @abc.abstractmethod
    def on_call(self, call: Call) -> None: ...

    @abc.abstractmethod
    def on_datagram(self, datagram: bytes) -> None: ...

    @abc.abstractmethod
    def on_loss(self) -> None:
        """The client is gone."""

    @property
    def has_client(self) -> bool:
        return self._client is not None

    @property
    def versions(self) -> str:
        """In words."""
        first, last = min(self.protocols), max(self.protocols)
        return f"protocol {last}" if first == last else f"protocols {first} to {last}"

    def sockets(self) -> list[socket.socket]:
        return [self._listener, *self._received, *filter(None, [self._datagrams])]

    def serve(self, ready: Container[socket.socket]) -> None:
        """The client comes first, since its successor may already be waiting."""
        if self._datagrams in ready:
            self._read_datagrams()
        for connection in self._client, *self._strangers:
            if connection and connection in ready and connection in self._received:
                self._read(connection)
        for stranger, since in list(self._strangers.items()):
            if time.monotonic() - since > _STRANGERS_TIME:
                self._drop(stranger, "it named no version")
        if self._listener in ready:
            self._accept()

    def answer(self, call: Call, status: str, extra: bytes = b"") -> None:
        if self._client:
            self._send(self._client, self.protocol.answer(call, status, extra))

    def send_state(self, state: bytes) -> None:
        if self._datagrams:
            self._last_state = state
            with contextlib.suppress(OSError):  # That a client is gone shows on its connection.
                self._datagrams.send(state)

    def repeat_state(self) -> None:
        """libfranka skips a state that it knows, but then waits anew for the next."""
        if self._last_state:
            self.send_state(self._last_state)

    def close(self) -> None:
        for each in self.sockets():
            each.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            connection, _ = self._listener.accept()
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
            self._received[connection], self._strangers[connection] = bytearray(), time.monotonic()
        if len(self._strangers) > _MOST_STRANGERS:
            self._drop(next(iter(self._strangers)), "too many are waiting")

    def _read(self, connection: socket.socket) -> None:
        try:
            if not (chunk := connection.recv(_CHUNK)):
                self._drop(connection)
                return
            received = self._received[connection]
            received += chunk
            while connection in self._received and (call := self.protocol.take_call(received)):
                if (call.name == "connect") == (connection is self._client):
                    raise ProtocolError("it must name its version first, and only once")
                self.on_call(call) if connection is self._client else self._greet(connection, call)
        except (OSError, ProtocolError) as error:
            self._drop(connection, str(error))

    def _read_datagrams(self) -> None:
        with contextlib.suppress(OSError):
            for _ in range(_MOST_DATAGRAMS):
                if self._datagrams:
                    self.on_datagram(self._datagrams.recv(_CHUNK))

    def _greet(self, connection: socket.socket, call: Call) -> None:
        theirs, udp_port = call.fields.item()
        if self._client:
            raise ProtocolError("another client is connected")
        ours = theirs if theirs in self.protocols else max(self.protocols)
        status = "success" if theirs == ours else "wrong_version"
        self._send(connection, self.protocol.answer(call, status, struct.pack("<H", ours)))
        if theirs != ours:
            raise ProtocolError(f"it speaks protocol {theirs}, and this robot {self.versions}")
        with contextlib.ExitStack() as unless_connected:
            datagrams = unless_connected.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            datagrams.bind((connection.getsockname()[0], 0))
            datagrams.connect((connection.getpeername()[0], udp_port))  # Nobody else is heard.
            datagrams.setblocking(False)
            unless_connected.pop_all()
        del self._strangers[connection]
        self._client, self._datagrams, self.protocol = connection, datagrams, self.protocols[ours]
        _log.info("%s has a client, in protocol %d", self._name, ours)
        self.on_arrival()

    def _send(self, connection: socket.socket, message: bytes) -> None:
        try:
            connection.sendall(message)
        except OSError:
            self._drop(connection, "it does not take its answers")

    def _drop(self, connection: socket.socket, cause: str = "") -> None:
        if self._received.pop(connection, None) is None:
            return
        self._strangers.pop(connection, None)
        connection.close()
        if cause:
            _log.warning("%s closed a connection: %s", self._name, cause)
        if connection is self._client and self._datagrams:
            self._datagrams.close()
            self._client, self._datagrams, self._last_state = None, None, b""
            _log.info("%s has no client", self._name)
            self.on_loss()
