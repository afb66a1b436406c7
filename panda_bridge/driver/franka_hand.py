"""The Franka hand behind its ROS driver."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from panda_bridge.driver import calls
from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import FINGER_TOPIC, Profile
from panda_control.hardware.franka_hand import FrankaHand
from panda_control.hardware.hand import Goal
from panda_control.hardware.requests import Clock, Coroutine, GripResult, Reply, Request
from panda_core.gripper import FRANKA_HAND, Gripper
from panda_core.topics import HOMING_SERVICE


class BridgedHand(FrankaHand):
    states_topic, homing_call = FINGER_TOPIC, HOMING_SERVICE

    def __init__(
        self,
        gripper: Gripper,
        report: Callable[[str], None],
        driver: Driver,
        profile: Profile,
        switch_timeout: float,
        clock: Clock,
    ) -> None:
        super().__init__(gripper, report, switch_timeout, clock)
        self._driver, self._profile = driver, profile

    @property
    def is_awaited(self) -> bool:
        return self.gap is None

    @property
    def warning(self) -> str:
        return f"waiting for the hand on {FINGER_TOPIC}" if self.gap is None else ""

    def on_state(self, names: Sequence[str], positions: Sequence[float]) -> np.ndarray | None:
        for name, position in zip(names, positions, strict=False):
            if name.endswith(FRANKA_HAND.joints[0]) and math.isfinite(position):
                self.gap = 2 * position
                return np.full(2, position)
        return None

    def _absence(self) -> str:
        is_there = self.gap is not None and self._driver.takes_grips()
        return "" if is_there else "the hand's driver does not answer; check that it runs"

    def _ask_grip(self, gap: float, force: float) -> Request[GripResult]:
        return self._driver.grip(gap / 2, force)

    def _ask_move(self, goal: Goal) -> Coroutine[Request[Reply] | None]:
        move = self._profile.hand_move
        yield from calls.reach(self._driver, move, self._timeout, self._clock)
        return None if goal.outcome else self._driver.call(move, **move.with_value(goal.gap))

    def _ask_homing(self, seconds: float) -> Coroutine[Reply]:
        return calls.call(self._driver, self._profile.homing, seconds, self._clock)
