"""Turns the stream of gripper forces into the few goals that the real hand can take."""

import math

from panda_control.controller.gripper import DEFAULT_FORCE
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL

_THRESHOLD = 2.0  # Newtons. Between ± this, nothing changes.
_RELEASE_TIME = 0.5  # Seconds of exactly zero, after which the same sign is a new wish.


class HandSwitch:
    def __init__(self) -> None:
        self._sign = 0.0
        self._pushed_at = -math.inf

    def goal(self, time: float, force: float) -> tuple[float, float] | None:
        """One finger's position and force, if the tendon's `force` has changed sign."""
        if force:
            self._pushed_at = time
        elif time - self._pushed_at > _RELEASE_TIME:
            self._sign = 0.0
        if abs(force) <= _THRESHOLD or force * self._sign > 0:
            return None
        self._sign = math.copysign(1, force)
        if force > 0:
            return FINGER_TRAVEL, 0.0
        return 0.0, min(max(-force / 2, DEFAULT_FORCE), FINGER_FORCE)
