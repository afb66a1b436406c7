"""Every switch of the driver's controllers, for the bridge and the guard alike."""

import math

import numpy as np

from panda_bridge.driver.faults import Faults
from panda_bridge.driver.interface import Driver, Mode, Request
from panda_bridge.driver.profiles import EFFORT_CONTROLLER, HOLDING_CONTROLLER, Profile
from panda_bridge.settings import StopSettings
from panda_control.safety.torque_stop import Phase, TorqueStop

NO_CONTROLLER = ""
_LOOK_PERIOD = 0.02
_RETRY_PERIOD = 0.2
_LONGEST_DOUBT = 10  # In state timeouts. The arm floats meanwhile.


class Controllers:
    """Sends a `TorqueStop`'s torques, and ends each stop by handing the arm over.

    It goes to the holding controller only if the robot is seen to be driven just then. During a
    fault, starting any controller would bring back the torque from before it, so both are
    deactivated, and the robot holds itself.
    """

    def __init__(
        self, driver: Driver, profile: Profile, torque_stop: TorqueStop, settings: StopSettings
    ) -> None:
        if profile.silent_after_faults:
            torque_stop.liveness.meaning_of_silence = ", as after a user stop or a reflex"
        self.faults = Faults(driver, profile.robot_mode, torque_stop.liveness, settings)
        self.active: str | None = None  # None while it is not known.
        self._driver, self._stop, self._settings = driver, torque_stop, settings
        self._switch: Request[bool] | None = None
        self._wanted = NO_CONTROLLER
        self._ends_stop = False
        self._asked_at = self._failed_at = self._looked_at = -math.inf
        self._releasing_since = math.inf

    @property
    def switching(self) -> bool:
        return self._switch is not None

    def on_state(self, now: float, stamp: float, joints: np.ndarray, lateness: float) -> None:
        self._send(self._stop.on_state(now, stamp, joints, lateness))

    def on_tick(self, now: float) -> None:
        self._send(self._stop.on_tick(now))
        phase = self._stop.phase
        releasing = phase is Phase.RELEASING
        self._releasing_since = min(self._releasing_since, now) if releasing else math.inf
        if releasing or now - self._looked_at >= _LOOK_PERIOD:
            self._looked_at = now
            self.faults.look(now)
        if self._switch:
            self._await_answer(self._switch, now)
        elif now - self._failed_at < _RETRY_PERIOD:
            pass
        elif releasing:
            self._hand_over(now)
        elif self.faults.cause and phase is Phase.HOLDING and self.active != NO_CONTROLLER:
            self.switch(now, NO_CONTROLLER)

    def switch(self, now: float, controller: str, strict: bool = False) -> None:
        """When `switching` has become false, `active` tells whether it worked."""
        others = [name for name in (EFFORT_CONTROLLER, HOLDING_CONTROLLER) if name != controller]
        self._driver.send(np.zeros(7))
        self._switch = self._driver.switch([controller] if controller else [], others, strict)
        self._wanted, self._asked_at, self.active = controller, now, None
        self._ends_stop = self._stop.phase is Phase.RELEASING
        self.faults.expect_driven(None)

    def _send(self, torques: np.ndarray | None) -> None:
        if torques is not None:
            self._driver.send(torques)

    def _await_answer(self, switch: Request[bool], now: float) -> None:
        if switch.answer is None and now - self._asked_at < self._settings.switch_timeout:
            return
        self._switch = None
        if not switch.answer:
            switch.cancel()
            self._failed_at, self._releasing_since = now, math.inf
            return
        self.active = self._wanted
        self.faults.expect_driven(now if self.active else None)
        if self._ends_stop:
            self._stop.held()

    def _hand_over(self, now: float) -> None:
        faults, since = self.faults, self._releasing_since
        is_driven = faults.is_in(Mode.MOVE, since, now)
        if not is_driven and now - since > _LONGEST_DOUBT * self._settings.state_timeout:
            faults.latch(faults.doubt(now, since))
        if faults.cause:
            self.switch(now, NO_CONTROLLER)
        elif is_driven:
            self.switch(now, HOLDING_CONTROLLER)
