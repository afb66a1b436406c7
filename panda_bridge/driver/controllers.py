"""Every switch of the driver's controllers, for the bridge and the guard alike."""

import math

import numpy as np

from panda_bridge.driver.faults import Faults
from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import EFFORT_CONTROLLER, Profile
from panda_bridge.driver.standstill import Standstill
from panda_bridge.settings import StopSettings
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.hardware.modes import Mode
from panda_control.hardware.requests import Request
from panda_control.safety.torque_stop import Phase, TorqueStop

NO_CONTROLLER = ""
_LOOK_PERIOD = 0.02
_RETRY_PERIOD = 0.2
_LONGEST_DOUBT = 10  # In state timeouts. The arm floats meanwhile.
_OURS = EFFORT_CONTROLLER, HOLDING_CONTROLLER


class Controllers:
    """Sends a `TorqueStop`'s torques, and ends each stop by handing the arm over.

    It goes to the holding controller only if the robot is seen to be driven just then. During a
    fault, starting any controller would bring back the torque from before it, so all are
    deactivated, and the robot holds itself.

    Another controller of the driver may have the arm. So a stop also asks the driver what is
    active, and asks again after its switch. It never waits for the answer: if that names another
    controller, the arm is handed over once more. `claimants` is the answer to the last question.
    """

    def __init__(
        self, driver: Driver, profile: Profile, torque_stop: TorqueStop, settings: StopSettings
    ) -> None:
        if profile.silent_after_faults:
            torque_stop.liveness.meaning_of_silence = ", as after a user stop or a reflex"
        self.faults = Faults(driver, profile.robot_mode, torque_stop.liveness, settings)
        self.active: str | None = None  # None while it is not known.
        self.claimants: list[str] | None = None
        self.standstill = Standstill(torque_stop, settings)
        self._driver, self._stop, self._settings = driver, torque_stop, settings
        self._profile = profile
        self._question: Request[dict[str, list[str]]] | None = None
        self._others: list[str] = []
        self._deactivated: list[str] = []
        self._switch: Request[bool] | None = None
        self._wanted = NO_CONTROLLER
        self._ends_stop = self._ends_others = self._was_stopping = False
        self._asked_at = self._switched_at = self._failed_at = self._looked_at = -math.inf
        self._releasing_since = math.inf

    @property
    def switching(self) -> bool:
        return self._switch is not None

    def is_asking(self, now: float) -> bool:
        """Whether an answer is still worth waiting for. A stop heeds a later one too."""
        patience = _LONGEST_DOUBT * self._settings.state_timeout
        return self._question is not None and now - self._asked_at < patience

    def ask(self, now: float) -> None:
        """Have the driver say which controllers claim the arm."""
        if not self.is_asking(now) and not self._switch:
            self._drop_question()  # It may have got lost.
            self._question, self._asked_at = self._driver.list_controllers(), now
            self.claimants = None
            self._ends_others &= self._question is not None

    def ensure_stop(self, now: float) -> None:
        """For each stop: end any other controller that has the arm, and watch for rest."""
        self.standstill.expect(now)
        self._ends_others = True
        self.ask(now)

    def leave_others(self) -> None:
        """Someone else sees to the controllers from here on."""
        self._ends_others = False
        self._drop_question()

    def on_state(self, now: float, stamp: float, joints: np.ndarray, lateness: float) -> None:
        self._send(self._stop.on_state(now, stamp, joints, lateness))
        self.standstill.observe(now)

    def on_tick(self, now: float) -> None:
        self._send(self._stop.on_tick(now))
        self.take_answer(now)
        phase = self._stop.phase
        releasing = phase is Phase.RELEASING
        stopping = releasing or phase is Phase.BRAKING
        if stopping and not self._was_stopping:
            self.ensure_stop(now)
        self._was_stopping = stopping
        self._releasing_since = min(self._releasing_since, now) if releasing else math.inf
        if releasing or now - self._looked_at >= _LOOK_PERIOD:
            self._looked_at = now
            self.faults.look(now)
        if self._switch:
            self._await_switch(self._switch, now)
        elif now - self._failed_at < _RETRY_PERIOD:
            pass
        elif releasing:
            self._hand_over(now)
        elif self.faults.cause and phase is Phase.HOLDING and self.active != NO_CONTROLLER:
            self.switch(now, NO_CONTROLLER)
            self.ensure_stop(now)

    def take_answer(self, now: float) -> None:
        """The part of `on_tick` that looks for the answer to `ask`."""
        if not self._question:
            return
        if (claims := self._question.answer) is None:
            if now - self._asked_at > self._settings.switch_timeout:
                self.leave_others()
            return
        self._question, self.claimants = None, self._profile.claimants(claims)
        self._others = [name for name in self.claimants if name not in _OURS]
        expected = [HOLDING_CONTROLLER] if self._stop.phase is Phase.HOLDING else _OURS
        unexpected = [name for name in self.claimants if name not in expected]
        if self._ends_others and unexpected:
            self._stop.release(f"{' and '.join(unexpected)} had the arm")
            if set(unexpected) <= set(self._deactivated):  # The driver said yes, and did nothing.
                self._failed_at = self._switched_at
        self._ends_others = False

    def switch(self, now: float, controller: str, strict: bool = False) -> None:
        """When `switching` has become false, `active` tells whether it worked."""
        # A strict switch fails if it names a controller that is not active.
        names = (self.claimants or _OURS) if strict else (*_OURS, *self._others)
        self._deactivated = ended = [name for name in names if name != controller]
        self._driver.send(np.zeros(7))
        self._switch = self._driver.switch([controller] if controller else [], ended, strict)
        self._drop_question()  # Its answer might be from before the switch.
        self._wanted, self._switched_at, self.active = controller, now, None
        self._ends_stop = self._stop.phase is Phase.RELEASING
        self.faults.expect_driven(None)

    def _send(self, torques: np.ndarray | None) -> None:
        if torques is not None:
            self._driver.send(torques)

    def _drop_question(self) -> None:
        if self._question:
            self._question.cancel()
            self._question = None

    def _await_switch(self, switch: Request[bool], now: float) -> None:
        if switch.answer is None and now - self._switched_at < self._settings.switch_timeout:
            return
        self._switch, self._releasing_since = None, math.inf
        if self._ends_stop or self._ends_others:
            self.ensure_stop(now)  # A best-effort switch skips what it cannot deactivate.
        if not switch.answer:
            switch.cancel()
            self._failed_at = now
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
