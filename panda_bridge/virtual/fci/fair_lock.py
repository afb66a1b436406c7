"""A lock that a busy loop cannot keep to itself."""

import threading


class FairLock:
    """A re-entrant lock for two threads. The one that waits is always next.

    With a plain lock, a loop that lets go only for an instant would win it back each time.
    """

    def __init__(self) -> None:
        self._queue, self._lock = threading.Lock(), threading.Lock()
        self._owner, self._depth = 0, 0

    def acquire(self) -> None:
        if self._owner != (me := threading.get_ident()):
            with self._queue:
                self._lock.acquire()
            self._owner = me
        self._depth += 1

    def release(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._owner = 0
            self._lock.release()

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self.release()
