"""Keeps simulated time in step with the wall clock."""

import math

_LONGEST_HICCUP = 0.025  # Wall seconds. A longer delay is a stall, and is not made up.
_MOST_AT_ONCE = 2


class Pacer:
    """Counts periods from one origin, so that small delays do not add up to drift."""

    def __init__(self, period: float, now: float) -> None:
        """`period` and `now` are wall seconds."""
        self.period = period
        self._longest_backlog = max(_MOST_AT_ONCE, _LONGEST_HICCUP / period)
        self.restart(now)

    def restart(self, now: float) -> None:
        self._origin = now
        self._done = 0

    def due(self, now: float) -> int:
        """How many periods to run now, for a caller who asks once a period."""
        backlog = math.floor((now - self._origin) / self.period) - self._done
        if backlog > self._longest_backlog:
            self._done += backlog
            return 1
        count = max(0, min(backlog, _MOST_AT_ONCE))
        self._done += count
        return count
