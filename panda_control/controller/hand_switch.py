"""Turns the stream of gripper forces into the few goals that a real gripper can take."""

import math

from panda_control.commands import Grip
from panda_core.gripper import DEFAULT_FORCE, Gripper


class HandSwitch:
    """Forces within ± `dead_band` newtons change nothing, and a grasp has `least_force` or more.

    After `release_time` seconds of exactly zero, the same sign is a new wish.
    """

    def __init__(
        self,
        gripper: Gripper,
        dead_band: float = 2.0,
        least_force: float = DEFAULT_FORCE,
        release_time: float = 0.5,
    ) -> None:
        self._dead_band, self._least_force, self._release_time = (
            dead_band,
            least_force,
            release_time,
        )
        self._gripper = gripper
        self._sign, self._pushed_at = 0.0, -math.inf

    def grip(self, time: float, force: float) -> Grip | None:
        """The new goal, if the gripper's control, `force`, has changed sign."""
        if force:
            self._pushed_at = time
        elif time - self._pushed_at > self._release_time:
            self._sign = 0.0
        if abs(force) <= self._dead_band or force * self._sign > 0:
            return None
        self._sign = math.copysign(1, force)
        if force > 0:
            return Grip(self._gripper.widest / 2)
        return Grip(0.0, min(max(-force / 2, self._least_force), self._gripper.force))
