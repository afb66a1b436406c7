"""Notices a force that a motion did not expect, and knows the way back to where it began."""

import math
import re
from collections import deque
from typing import NamedTuple

import numpy as np

from panda_control.controller import wrench_estimate
from panda_control.controller.wrench_estimate import WrenchSensor

_ELBOW_LEVER = 0.25  # Metres. A push there shows only in torques that no wrench at the TCP gives.
_NOTABLE = 10.0  # Newtons.
_DRIFT = 15.0  # N for each radian, by which a real arm's wrench may wander as its posture changes.
_LASTING = 0.014  # Seconds. Setting something down gives a shorter tap.
_HARD = 1.5  # Times the threshold, which counts at once.
_MEMORY = 1000  # Estimates, which is five seconds.
_LATENCY = wrench_estimate.PERIOD + wrench_estimate.SMOOTHING
_EXTRA_RETREAT = 1.2  # Times the way over which the force grew from half the threshold.
_CLEAR = 0.0002, 0.03  # Metres of the TCP, or radians of a move that only turns it.
_LONGEST_RETREAT = 0.15  # Radians.
_NUMBER = r"(-?[\d.]+)"
_TRIPLE = rf"\({_NUMBER}, {_NUMBER}, {_NUMBER}\)"
_SENTENCE = re.compile(rf"a collision of {_NUMBER} N: .*?{_TRIPLE} N, with the TCP at {_TRIPLE} m")


class Collision(NamedTuple):
    """`size` is in N, and counts a push on the links too. The others are in the base's frame."""

    size: float
    force: np.ndarray
    position: np.ndarray

    def __str__(self) -> str:
        """An action's result has only a text for this, and `read` takes it back."""
        force = ", ".join(f"{value:.2f}" for value in self.force)
        position = ", ".join(f"{value:.5f}" for value in self.position)
        size = f"a collision of {self.size:.2f} N"
        return f"{size}: the force was ({force}) N, with the TCP at ({position}) m"

    @classmethod
    def read(cls, text: str) -> "Collision | None":
        if not (found := _SENTENCE.search(text)):
            return None
        size, *numbers = map(float, found.groups())
        return cls(size, np.array(numbers[:3]), np.array(numbers[3:]))


class _Moment(NamedTuple):
    time: float
    force: float
    q: np.ndarray
    tcp: list[float]


class CollisionMonitor:
    """For one motion. It expects the force that there is at the start, and any share of that.

    So neither a load nor an error of the model counts, and nor does leaving a contact.
    `hardest` is the largest notable force so far, even below the threshold.
    """

    def __init__(self, sensor: WrenchSensor, threshold: float) -> None:
        self._sensor, self._threshold = sensor, threshold
        self._force, self._sideways = np.zeros(3), 0.0  # What is expected.
        self._exceeded_since = math.inf
        self._history: deque[_Moment] = deque(maxlen=_MEMORY)
        self._negligible = (wrench_estimate.SMALLEST_LEVER * min(threshold / 2, _NOTABLE)) ** 2
        self.hardest: Collision | None = None

    def judge(self, time: float, q: np.ndarray) -> Collision | None:
        """To be called after each new estimate, with the arm's angles, (7,)."""
        sensor = self._sensor
        assert sensor.torques is not None
        is_calm = sensor.torques @ sensor.torques < self._negligible
        collision = None if is_calm and self._history else self._measure(q)
        size = collision.size if collision else 0.0
        self._history.append(_Moment(time, size, q, sensor.arm.tcp()[0].tolist()))
        if size > (self.hardest.size if self.hardest else _NOTABLE):
            self.hardest = collision
        if size <= self._threshold:
            self._exceeded_since = math.inf
            return None
        self._exceeded_since = min(self._exceeded_since, time)
        counts = size > _HARD * self._threshold or time - self._exceeded_since > _LASTING
        return collision if counts else None

    def _measure(self, q: np.ndarray) -> Collision:
        """What is unexpected now, however little."""
        wrench, rest = self._sensor.split()
        force, sideways = wrench[:3], math.hypot(*rest) / _ELBOW_LEVER
        if not self._history:
            self._force, self._sideways = force, sideways
        elif self._sensor.link_side:
            # Errors in our masses grow with the way, and far more slowly than a contact's force.
            most = _DRIFT * np.abs(q - self._history[-1].q).max()
            self._force = self._force + (force - self._force).clip(-most, most)
            self._sideways += min(max(sideways - self._sideways, -most), most)
        usual = self._force
        force = force - usual * min(max(force @ usual / (usual @ usual + 1e-9), 0), 1)
        size = math.hypot(*force, max(sideways - self._sideways, 0))
        return Collision(size, force, self._sensor.arm.tcp()[0].copy())

    def before_contact(self) -> np.ndarray:
        """The angles from just before the force began. They lie on the way that the arm came."""
        history = list(self._history)[::-1]
        last = retreat = history[0]
        half = next((each for each in history if each.force < self._threshold / 2), history[-1])
        # What gave way while the force doubled has given way as far before that.
        depth = _EXTRA_RETREAT * math.dist(last.tcp, half.tcp) + _CLEAR[0]
        for moment in history:
            if np.abs(moment.q - last.q).max() > _LONGEST_RETREAT:
                break
            retreat, turn = moment, np.abs(moment.q - half.q).max()
            is_clear = (
                math.dist(moment.tcp, half.tcp) > depth or turn > _CLEAR[1] + depth / _ELBOW_LEVER
            )
            if is_clear and moment.time <= half.time - _LATENCY:
                break
        return retreat.q
