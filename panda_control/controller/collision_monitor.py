"""Notices a force that a motion did not expect, and knows the way back to where it began."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from panda_control.controller import wrench_estimate
from panda_control.controller.wrench_estimate import WrenchSensor
from panda_control.motion import jerk_limited
from panda_control.outcomes import Collision
from panda_control.trajectory import Trajectory, at_rest

_ELBOW_LEVER = 0.25  # Metres. A push there shows only in torques that no wrench at the TCP gives.
_NOTABLE = 10.0  # Newtons.
_DRIFT = 15.0  # N for each radian, by which a real arm's wrench may wander as its posture changes.
_LONGEST_TAP = 0.014  # Seconds. Setting something down gives a shorter one.
_HARD = 1.5  # Times the threshold, which counts at once.
_STEEP = 0.8  # Newtons from one estimate to the next, which friction does not give.
_NEWEST_SHARE = 1 - math.exp(-wrench_estimate.PERIOD / wrench_estimate.SMOOTHING)
_SETTLING = 5.0  # Newtons. A larger change between two motions has another cause than the first.
# A load's force grows by less than these newtons while the TCP goes these metres against it.
_LOAD_GROWTH, _LOAD_WAY = 2.0, 0.01
_MEMORY = 1000  # Estimates, which is five seconds.
_LATENCY = wrench_estimate.PERIOD + wrench_estimate.SMOOTHING
_EXTRA_RETREAT = 1.2  # Times the way over which the force grew from half the threshold.
_CLEAR = 0.0003, 0.03  # Metres of the TCP, or radians of a move that only turns it.
_LONGEST_RETREAT = 0.15  # Radians.
_SLOW = 0.1  # Rad/s, from which a joint may stop at once.


class _Moment(NamedTuple):
    time: float
    force: float
    q: np.ndarray
    tcp: list[float]


@dataclass
class _Push:
    """A force (3,) on the TCP, and the size of one on the links, in N."""

    force: np.ndarray
    sideways: float

    @property
    def size(self) -> float:
        return math.hypot(*self.force, self.sideways)

    def beyond(self, usual: "_Push") -> "_Push":
        """What no share of `usual` explains."""
        share = min(max(self.force @ usual.force / (usual.force @ usual.force + 1e-9), 0), 1)
        return _Push(self.force - share * usual.force, max(self.sideways - usual.sideways, 0))

    def __sub__(self, other: "_Push") -> "_Push":
        return _Push(self.force - other.force, self.sideways - other.sideways)

    def drift_towards(self, other: "_Push", most: float) -> None:
        self.force = self.force + (other.force - self.force).clip(-most, most)
        self.sideways += min(max(other.sideways - self.sideways, -most), most)


class CollisionMonitor:
    """Watches an arm's motions, one after the other.

    Each motion expects the force that there is at its start, and any share of that. So neither a
    load nor an error of the model counts, and nor does leaving a contact. But the force that
    earlier motions have built up against something counts for one that presses on.

    `hardest` is the largest notable force of this motion so far, even below the threshold.
    """

    def __init__(self, sensor: WrenchSensor) -> None:
        self._sensor, self._history = sensor, deque[_Moment](maxlen=_MEMORY)
        self._before_contact: _Push | None = None
        self._last = self._at_start = _Push(np.zeros(3), 0.0)
        self._peak, self._tcp_at_peak = 0.0, np.zeros(3)
        self.begin(math.inf, np.zeros(7))

    def begin(self, threshold: float, start: np.ndarray) -> None:
        """A new motion leaves from the desired angles `start`."""
        self._start, self._exceeded_since = start, math.inf
        self.set_threshold(threshold)
        self._history.clear()
        self.hardest: Collision | None = None

    def set_threshold(self, threshold: float) -> None:
        """The motion goes on. A new one would take a force that is building up for the usual."""
        self._threshold = threshold
        self._negligible = (wrench_estimate.SMALLEST_LEVER * min(threshold / 2, _NOTABLE)) ** 2

    def judge(self, time: float, q: np.ndarray, desired: np.ndarray) -> Collision | None:
        """To be called after each new estimate, with the arm's angles and the desired ones."""
        sensor = self._sensor
        assert sensor.torques is not None
        is_calm = sensor.torques @ sensor.torques < self._negligible
        collision = None if is_calm and self._history else self._measure(q, desired - self._start)
        size = collision.size if collision else 0.0
        before = self._history[-1].force if self._history else size
        self._history.append(_Moment(time, size, q, sensor.arm.tcp()[0].tolist()))
        if size > (self.hardest.size if self.hardest else _NOTABLE):
            self.hardest = collision
        if collision and self._threshold < _NOTABLE and size > before + _STEEP:
            # A light touch on something hard cannot wait for the low-pass.
            unfiltered = before + (size - before) / _NEWEST_SHARE
            if unfiltered > self._threshold and sensor.has_jumped():
                force = unfiltered / size * collision.force
                return Collision(unfiltered, force, collision.position)
        if size <= self._threshold:
            self._exceeded_since = math.inf
            return None
        self._exceeded_since = min(self._exceeded_since, time)
        counts = size > _HARD * self._threshold or time - self._exceeded_since > _LONGEST_TAP
        return collision if counts else None

    def retreat(self, current: np.ndarray, sag: np.ndarray | float = 0.0) -> Trajectory:
        """From `current`, (3, 7), back along the arm's way to just before the force began.

        `sag` is how far a load keeps the arm's angles from the desired ones.
        """
        history = list(self._history)[::-1]
        last = goal = history[0]
        half = next((each for each in history if each.force < self._threshold / 2), history[-1])
        # What gave way while the force doubled has given way as far before that.
        depth = _EXTRA_RETREAT * math.dist(last.tcp, half.tcp) + _CLEAR[0]
        for moment in history:
            if np.abs(moment.q - last.q).max() > _LONGEST_RETREAT:
                break
            goal, turn = moment, np.abs(moment.q - half.q).max()
            is_clear = (
                math.dist(moment.tcp, half.tcp) > depth or turn > _CLEAR[1] + depth / _ELBOW_LEVER
            )
            if is_clear and moment.time <= half.time - _LATENCY:
                break
        if np.abs(current[1]).max() < _SLOW:
            # The contact stops a slow arm sooner than a smooth stop would, which then pushes it on.
            current = at_rest(current[0])
        return jerk_limited.retreat(current, goal.q + sag, self._sensor.arm.robot)

    def _measure(self, q: np.ndarray, way: np.ndarray) -> Collision:
        """What is unexpected now, however little. `way` is what the motion has asked for so far."""
        arm, (wrench, rest) = self._sensor.arm, self._sensor.split()
        push, tcp = _Push(wrench[:3], math.hypot(*rest) / _ELBOW_LEVER), arm.tcp()[0].copy()
        if not self._history:
            self._expect(push, tcp)
        assert self._before_contact
        if self._history and self._sensor.link_side:
            # Errors in our masses grow with the way, and far more slowly than a contact's force.
            for usual in self._at_start, self._before_contact:
                usual.drift_towards(push, _DRIFT * np.abs(q - self._history[-1].q).max())
        self._last, new, built_up = (
            push,
            push.beyond(self._at_start),
            push.beyond(self._before_contact),
        )
        if built_up.size > self._peak + _LOAD_GROWTH:
            self._peak, self._tcp_at_peak = built_up.size, tcp
        if built_up.size > max(new.size, _NOTABLE):
            torques = built_up.force @ arm.jacobian()[:3] + rest * built_up.sideways / max(
                push.sideways, 1e-9
            )
            new = built_up if torques @ way < 0 else new
        return Collision(new.size, new.force, tcp)

    def _expect(self, push: _Push, tcp: np.ndarray) -> None:
        """At a motion's start, tell what is left of a contact from all that is usual now."""
        usual, change = self._before_contact or push, push - self._last
        if self._before_contact and change.size > _SETTLING:
            usual = _Push(usual.force + change.force, max(usual.sideways + change.sideways, 0))
        contact = push.beyond(usual)
        if (self._tcp_at_peak - tcp) @ contact.force > _LOAD_WAY * contact.size:
            contact = _Push(np.zeros(3), 0.0)
        self._at_start, self._before_contact = _Push(push.force, push.sideways), push - contact
        self._peak = min(self._peak, contact.size)
