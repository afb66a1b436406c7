"""`Turns`: a lock that a call which only waits can lend to a more urgent one."""

import threading
from collections.abc import Callable

_PAUSE = 0.01  # Seconds between two looks at anything but the turn.


class Turns:
    """One thread has the turn, and may take it again. It `is_wanted` while an urgent call waits."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.RLock())
        self._holders: list[int] = []  # Threads. The last has the turn, or offers it if negative.
        self._urgent: set[int] = set()

    @property
    def is_wanted(self) -> bool:
        return bool(self._urgent)

    def take(self, checkpoint: Callable[[], None], is_urgent: bool = False) -> None:
        """`checkpoint` may raise to end the wait."""
        thread, holders = threading.get_ident(), self._holders
        with self._changed:
            try:
                while holders and holders[-1] != thread and not (is_urgent and holders[-1] < 0):
                    if is_urgent:
                        self._urgent.add(thread)
                    self._changed.wait(_PAUSE)
                    checkpoint()
                holders.append(thread)
            finally:
                self._urgent.discard(thread)

    def give_back(self) -> None:
        self._remove(threading.get_ident())

    def lend(self, is_done: Callable[[], object], checkpoint: Callable[[], None]) -> None:
        """Until the turn is back, or `is_done`. After that, the lender must only end its call."""
        offer = -threading.get_ident()
        with self._changed:
            self._holders.append(offer)
            try:
                self._changed.notify_all()
                while (self._urgent or self._holders[-1] != offer) and not is_done():
                    checkpoint()
                    self._changed.wait(_PAUSE)
            finally:
                self._remove(offer)

    def _remove(self, holder: int) -> None:
        with self._changed:
            holders = self._holders
            del holders[len(holders) - 1 - holders[::-1].index(holder)]
            self._changed.notify_all()
