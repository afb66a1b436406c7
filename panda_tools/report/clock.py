"""A bag's clock: the stamps of its joint states, which may jump and have several publishers."""

from typing import Any

import numpy as np

from panda_tools.report.columns import Series

_AROUND = 4  # Messages on each side, by which one is judged.
_STRAY, _LEAP, _LONGEST_PAUSE = 0.5, 1.0, 60.0  # Seconds.


class Clock:
    """The states' stamps, joined up where a reset set them back."""

    def __init__(self, states: Series, notes: list[str]) -> None:
        stamps, self._has_stamps = stamps_of(states), bool(np.ptp(states.stamp))
        self.times = _joined(stamps, states.received, notes)
        self._received, self._shift = states.received, self.times - stamps

    def of_arrival(self, series: Series) -> np.ndarray:
        return arrival_times(series.received, self._received, self.times)

    def of_stamps(self, series: Series) -> np.ndarray:
        arrival = self.of_arrival(series)
        if not self._has_stamps:
            return arrival
        # Near a reset, a message belongs to the state before its arrival or to the one after.
        after = np.searchsorted(self._received, series.received).clip(0, len(self.times) - 1)
        first, second = (
            series.stamp + self._shift[index] for index in ((after - 1).clip(0), after)
        )
        return np.where(np.abs(first - arrival) < np.abs(second - arrival), first, second)


def stamps_of(states: Series) -> np.ndarray:
    """In seconds. States whose publisher did not stamp them are timed by their arrival."""
    return states.stamp if np.ptp(states.stamp) else (states.received - states.received[0]) / 1e9


def arrival_times(received: Any, states_received: np.ndarray, states_times: np.ndarray) -> Any:
    """What the states' clock showed when these messages arrived."""
    origin = states_received[0]  # Nanoseconds since 1970 have too many digits for a float.
    return np.interp(received - origin, states_received - origin, states_times)


def is_rising(times: np.ndarray) -> np.ndarray:
    """Which times are later than all before them."""
    return times > np.r_[-np.inf, np.maximum.accumulate(times)[:-1]]


def sampled(times: np.ndarray, stamps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows, which belong to `stamps`, interpolated at `times`."""
    return np.transpose([np.interp(times, stamps, column) for column in rows.T])


def of_one_publisher(states: Series, notes: list[str]) -> Series:
    """Without the few messages whose stamps do not fit in among the others."""
    stamps = states.stamp
    if len(stamps) <= 2 * _AROUND:
        return states
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(stamps, _AROUND, "reflect"), 2 * _AROUND + 1
    )
    usual = np.median(windows, axis=1)
    far = max(_STRAY, 2 * _AROUND * np.median(np.abs(np.diff(usual))))
    kept = np.flatnonzero(np.abs(stamps - usual) <= far)
    # After a reset, the stamps stay behind. After a late message, they go on where they were.
    stamps = stamps[kept]
    backs = np.flatnonzero(np.diff(stamps) < 0) + 1
    resets = [at for at in backs.tolist() if stamps[at : at + _AROUND].max() < stamps[at - 1]]
    newest = np.concatenate([np.maximum.accumulate(part) for part in np.split(stamps, resets)])
    kept = kept[stamps == newest]
    if not (dropped := len(states.stamp) - len(kept)):
        return states
    notes.append(
        f"{dropped} joint states were left out, since their stamps do not fit those around them. "
        "They may be a second publisher's."
    )
    return Series(*(column[kept] for column in states))


def _joined(stamps: np.ndarray, received: np.ndarray, notes: list[str]) -> np.ndarray:
    """Times from zero that run on where the clock was reset or jumped."""
    steps, waits = np.diff(stamps, prepend=stamps[0]), np.diff(received, prepend=received[0]) / 1e9
    usual = np.median(np.abs(steps))
    leaps = (steps > waits + max(_LEAP, 100 * usual)) | (steps > max(_LONGEST_PAUSE, 100 * usual))
    for words, where in ("was reset", steps < 0), ("jumped ahead", leaps):
        if count := int(where.sum()):
            notes.append(f"The clock {words} {count} times; the parts are shown one after another.")
    return np.cumsum(np.where((steps < 0) | leaps, usual, steps))
