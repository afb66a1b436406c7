"""Sorts out the stamps of joint states, which may have several publishers and clocks that jump."""

import numpy as np

from panda_tools.report.columns import Series

_AROUND = 4  # Messages on each side, by which one is judged.
_STRAY, _LEAP, _LONGEST_PAUSE = 0.5, 1.0, 60.0  # Seconds.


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


def joined(stamps: np.ndarray, received: np.ndarray, notes: list[str]) -> np.ndarray:
    """Times from zero that run on where the clock was reset or jumped."""
    steps, waits = np.diff(stamps, prepend=stamps[0]), np.diff(received, prepend=received[0]) / 1e9
    usual = np.median(np.abs(steps))
    leaps = (steps > waits + max(_LEAP, 100 * usual)) | (steps > max(_LONGEST_PAUSE, 100 * usual))
    for words, where in ("was reset", steps < 0), ("jumped ahead", leaps):
        if count := int(where.sum()):
            notes.append(f"The clock {words} {count} times; the parts are shown one after another.")
    return np.cumsum(np.where((steps < 0) | leaps, usual, steps))
