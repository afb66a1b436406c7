"""The guard without ROS: stops the arm when the bridge's heartbeat does."""

import math

import numpy as np

from panda_bridge.driver.brake import Brake
from panda_bridge.driver.controllers import Controllers
from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import Profile
from panda_bridge.settings import StopSettings
from panda_control.hardware.requests import Clock
from panda_control.safety.torque_stop import Phase, TorqueStop
from panda_core.dynamics import Dynamics

CAUSE = "the bridge's heartbeat stopped"
# In heartbeat timeouts. A trajectory was checked, so a bridge that is only late does no harm to it.
_PATIENCE = 5


class Guard:
    """When it `is_due`, call `trip`.

    It needs every state while it `is_stopping`, and then a sample of them while it is `tripped`.
    """

    def __init__(
        self, settings: StopSettings, profile: Profile, driver: Driver, clock: Clock
    ) -> None:
        self.torque_stop = TorqueStop(settings, Dynamics())
        self.under_torque = self.tripped = False
        self._settings, self._driver, self._clock = settings, driver, clock
        self._controllers = Controllers(driver, profile, self.torque_stop, settings)
        self._standstill = self._controllers.standstill
        self._brake = Brake(driver, self.torque_stop)
        self._heard_at = -math.inf
        self._watching = False
        self._tripped_at: float | None = None  # Until the first state after that.

    @property
    def is_ready(self) -> bool:
        is_heard = self._clock() - self._heard_at <= self._settings.heartbeat_timeout
        return is_heard and not self.tripped and self._driver.is_there()

    @property
    def is_due(self) -> bool:
        timeout = self._settings.heartbeat_timeout * (1 if self.under_torque else _PATIENCE)
        return self._watching and self._clock() - self._heard_at > timeout

    @property
    def is_stopping(self) -> bool:
        is_held = self._tripped_at is None and self.torque_stop.phase is Phase.HOLDING
        return not is_held or self.is_asking

    @property
    def is_asking(self) -> bool:
        """Whether it expects the driver to say which controllers are active."""
        return self._controllers.is_asking(self._clock())

    @property
    def failure(self) -> str:
        """Empty unless the states should show the arm at rest by now, and do not."""
        return self._standstill.failure(self._clock())

    @property
    def report(self) -> str:
        """What came of its stop."""
        return "; ".join(filter(None, (self.failure, self._standstill.describe(CAUSE))))

    def on_heartbeat(self, under_torque: bool) -> None:
        self._heard_at, self._watching = self._clock(), True
        self.under_torque = under_torque
        # A bridge that was only late must learn of the stop, so readiness waits for its word.
        if not under_torque and not self.is_stopping:
            self.tripped = False
            self._controllers.leave_others()
            self._standstill.forget()

    def trip(self) -> None:
        if self.under_torque:
            self._driver.send(np.zeros(7))  # Before anything else.
            self.torque_stop.stop(CAUSE)
        # What the robot did before does not count: a recovery may have come since.
        self._controllers.faults.clear()
        self._controllers.faults.expect_driven(None)
        self._driver.take_mode()
        self._controllers.ensure_stop(self._clock())
        self.tripped, self._tripped_at = True, self._clock()
        self._watching = self.under_torque = False

    def on_state(self, stamp: float, joints: np.ndarray, lateness: float = 0.0) -> None:
        self._controllers.on_state(self._clock(), stamp, joints, lateness)
        self._stop_trajectory()
        if self.tripped and self.torque_stop.current()[1].any():
            self._standstill.expect(self._clock())  # It may only have paused.

    def on_tick(self) -> None:
        now = self._clock()
        if self._tripped_at is not None:
            if now - self._tripped_at <= self._settings.state_timeout:
                return
            self._stop_trajectory()
        if self.torque_stop.phase is Phase.HOLDING:
            self._controllers.take_answer(now)  # Faults are the bridge's affair then.
        else:
            self._controllers.on_tick(now)
        self._brake.poll()

    def _stop_trajectory(self) -> None:
        if self._tripped_at is not None and self.torque_stop.phase is Phase.HOLDING:
            self._brake.apply(self._clock())
        self._tripped_at = None
