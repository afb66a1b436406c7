"""Takes a steady motion from the steps between one client's successive targets."""

import math

import numpy as np

_LONGEST_PAUSE = 0.3  # Seconds. A target that comes later starts afresh.
_MEMORY = 0.5  # Seconds over which the interval between targets is averaged.
_LEAST_DELAY = 0.04  # Seconds, which averages the noise of a fast stream.
_LEAST_LANDING, _LONGEST_LANDING, _SMOOTHING = 0.015, 0.5, 0.004  # Seconds.
_SETTLING = 0.6  # Seconds after the last step in which the arm is still coming to rest.
_GROWTH = 2.0  # A step may exceed a small one by this many of the recent ones.
_BRISK_START, _FAR = 2.5, 8.0  # In small steps: the largest first one, and the largest of all.
_ARRIVED = 1e-7


class TargetMotion:
    """Spreads each step of a stream over the time until the next target is due.

    What moves so is `backlog` behind the newest target. It is never ahead of that target, so it
    cannot run on when the stream ends. A step is a jump, and is not spread, if it follows a pause
    or is much larger than the steps before it. On each axis, a step of up to `small` is no jump.
    """

    def __init__(self, small: np.ndarray) -> None:
        self._small, self._recent = small, 0.0
        self._stepped_at, self._interval, self._age = -math.inf, 0.0, 0.0
        self._landing = np.full(len(small), _LEAST_DELAY)
        self.rest()

    def rest(self) -> None:
        self.backlog, self.velocity = np.zeros((2, len(self._small)))
        self.is_moving = False

    def take(self, step: np.ndarray, time: float, landing_time: np.ndarray) -> None:
        """After the last step, each axis comes to rest with the time constant `landing_time`."""
        if (size := float(np.abs(step / self._small).max())) < _ARRIVED:
            return  # A slow source may be repeated at a higher rate.
        pause, self._stepped_at = time - self._stepped_at, time
        if pause > _LONGEST_PAUSE:
            self._interval = self._age = 0.0
            self._recent = size / _GROWTH if size <= _BRISK_START else 0.0
            return
        if pause:
            # Each pause counts by its length, so that those within a burst hardly do.
            self._age = min(self._age + pause, _MEMORY)
            self._interval += (pause - self._interval) * pause / self._age
        if size <= min(1 + _GROWTH * self._recent, _FAR):
            self.backlog, self.is_moving = self.backlog + step, True
        self._recent = max(size if size <= _FAR else 0, self._recent / 2)
        least = max(_LEAST_LANDING, _LEAST_DELAY - self._interval)
        self._landing = landing_time.clip(least, _LONGEST_LANDING)

    def advance(self, time: float, dt: float) -> np.ndarray:
        """The way that it goes in this period."""
        until_due = max(self._stepped_at + self._interval - time, 0)
        wanted = self.backlog / (self._landing + (until_due + dt))
        self.velocity = self.velocity + (wanted - self.velocity) * min(dt / _SMOOTHING, 1)
        self.backlog = self.backlog - (stride := self.velocity * dt)
        if time > self._stepped_at + _SETTLING and np.abs(self.backlog).max() < _ARRIVED:
            self.rest()
        return stride
