"""Messages between our own processes, which cost their reader little however large they are."""

import mmap
import os
import pickle
import socket
import tempfile
from collections import deque
from itertools import accumulate, pairwise
from typing import IO, Any

_LARGEST = (
    16384  # Bytes of a message in the socket. A larger one goes in a file that the reader maps.
)
_SMALL_ARRAY = 1024
_ALIGNMENT = 64


class Channel:
    """One end of a connection. Any thread, or a signal handler, may send.

    Only this process and its own children have the ends, so the messages can be pickles.
    Unless it `is_patient`, sending never waits for the other end to make room.
    """

    is_patient = False

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        # Whoever closes a file last has to free it, and a control loop has no time for that.
        self._sent = deque[IO[bytes]]()

    @classmethod
    def pair(cls) -> tuple["Channel", "Channel"]:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        return cls(ours), cls(theirs)

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, *message: Any) -> None:
        """An OSError means that the other end is gone, or no longer reads."""
        arrays: list[memoryview] = []

        def is_small(array: pickle.PickleBuffer) -> bool:
            if is_large := array.raw().nbytes > _SMALL_ARRAY:
                arrays.append(array.raw())
            return not is_large

        data = pickle.dumps(message, 5, buffer_callback=is_small)
        flags = socket.MSG_NOSIGNAL | (0 if self.is_patient else socket.MSG_DONTWAIT)
        if not arrays and len(data) <= _LARGEST:
            self._socket.send(data, flags)
            return
        parts = [memoryview(data), *arrays]
        sizes = [part.nbytes for part in parts]
        self._sent.append(file := tempfile.TemporaryFile())  # noqa: SIM115
        for part, (start, _) in zip(parts, _places(sizes), strict=True):
            file.seek(start)
            file.write(part)
        file.flush()
        socket.send_fds(self._socket, [pickle.dumps(sizes)], [file.fileno()], flags)
        if len(self._sent) > 4:
            self._sent.popleft().close()

    def receive(self) -> tuple[Any, ...]:
        """Wait for the next message. It raises EOFError when the other end has closed."""
        try:
            data, files, _, _ = socket.recv_fds(self._socket, _LARGEST, 1)
        except ConnectionResetError:
            data = b""
        if not data:
            raise EOFError
        if not files:
            return pickle.loads(data)
        memory = memoryview(mmap.mmap(files[0], 0))
        os.close(files[0])
        first, *arrays = (memory[start:end] for start, end in _places(pickle.loads(data)))
        return pickle.loads(first, buffers=arrays)

    def hang_up(self) -> None:
        """The other end sees this even if a fork of this process still has the socket."""
        self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._socket.close()
        while self._sent:
            self._sent.pop().close()


def _places(sizes: list[int]) -> list[tuple[int, int]]:
    starts = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
    return [(start, start + size) for (start, _), size in zip(pairwise(starts), sizes, strict=True)]
