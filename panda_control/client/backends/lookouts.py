"""Lets running moves look around when something has happened, whatever the program is doing."""

import threading
import weakref
from collections.abc import Callable

_Look = Callable[[], bool]
_LOOK_PERIOD = 0.05  # Seconds.


class Lookouts:
    """It holds methods weakly, so that an arm that is dropped is still freed."""

    def __init__(self) -> None:
        self._looks: list[weakref.WeakMethod[_Look]] = []
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._looks)

    def add(self, look: _Look) -> None:
        """Call this method at each `look`, until it returns false. It must suit any thread."""
        with self._lock:
            self._looks = [*self._looks, weakref.WeakMethod(look)]

    def look(self) -> None:
        for reference in self._looks:
            if not ((look := reference()) and look()):
                with self._lock:
                    self._looks = [each for each in self._looks if each is not reference]


class ThreadedLookouts(Lookouts):
    """They look in a thread of their own after each `ring`, which waits for nothing, and now
    and then besides.

    `run` is called there with the thread's work.
    """

    def __init__(self, run: Callable[[Callable[[], None]], object]) -> None:
        super().__init__()
        self._bell, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=run, args=[self._work], daemon=True)
        self._thread.start()

    def add(self, look: _Look) -> None:
        super().add(look)
        self.ring()

    def ring(self) -> None:
        if self:
            self._bell.set()

    def close(self, seconds: float) -> None:
        """A look that waits for a node which is gone gets only `seconds` to end."""
        self._is_closed = True
        self._bell.set()
        self._thread.join(seconds)

    def _work(self) -> None:
        while not self._is_closed:
            self._bell.wait(_LOOK_PERIOD if self else None)
            self._bell.clear()
            self.look()
