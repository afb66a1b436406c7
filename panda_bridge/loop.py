"""The bridge's 1 kHz part: states, commands and heartbeats, around the safety filter."""

import math
import threading
from collections.abc import Callable, Sequence

import numpy as np

from panda_bridge.driver.controllers import Controllers
from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import Profile
from panda_bridge.settings import BridgeSettings
from panda_control.controller.wrench_estimate import WrenchSensor
from panda_control.hardware.requests import Clock
from panda_control.safety.filter import SafetyFilter


class Loop:
    """Other threads hold `lock` while they use any part of it.

    `beat` sends the bridge's heartbeat, and `on_estimate` is called when `sensor` has a new one.
    """

    def __init__(
        self,
        settings: BridgeSettings,
        profile: Profile,
        driver: Driver,
        beat: Callable[[], None],
        clock: Clock,
    ) -> None:
        self.lock = threading.RLock()
        self.driver, self.clock = driver, clock
        self.filter = SafetyFilter(settings)
        profile.require_robot(self.filter.robot.name)
        self.sensor = WrenchSensor(self.filter.loaded.new_dynamics(), link_side=True)
        self.on_estimate: Callable[[], object] = lambda: None
        self.controllers = Controllers(driver, profile, self.filter, settings)
        self.faults = self.controllers.faults
        self.unreadable = ""
        self._beat, self._timeout = beat, settings.heartbeat_timeout
        self._guard_ready_at = self._beat_at = -math.inf

    def guard_is_ready(self) -> bool:
        return self.clock() - self._guard_ready_at <= self._timeout

    def on_guard(self, ready: bool) -> None:
        self._guard_ready_at = self.clock() if ready else -math.inf

    def on_tick(self) -> None:
        with self.lock:
            self._check_heartbeats()
            self.controllers.on_tick(self.clock())
            if self.faults.cause:
                self.filter.interrupt(self.faults.cause)
            self._beat_at = self.clock()
            self._beat()

    def on_state(self, stamp: float, joints: np.ndarray, lateness: float = 0.0) -> None:
        with self.lock:
            self._check_heartbeats()
            self.controllers.on_state(self.clock(), stamp, joints, lateness)
            self.unreadable = ""
            if self.sensor.observe(stamp, *joints):
                self.on_estimate()

    def refuse_state(self, reason: str) -> None:
        with self.lock:
            self.unreadable = f"the robot is refused: {reason}. Check the parameter driver"
            self.filter.interrupt(reason)

    def on_command(
        self, values: Sequence[float], answered: float = math.inf, includes_gravity: bool = False
    ) -> None:
        with self.lock:
            self.filter.on_command(self.clock(), values, answered, includes_gravity)

    def _check_heartbeats(self) -> None:
        if self.clock() - self._beat_at > self._timeout:
            self.filter.interrupt(f"the bridge was held up for over {self._timeout:g} s")
        elif not self.guard_is_ready():
            self.filter.interrupt("the guard is gone, or has stopped the arm itself")
