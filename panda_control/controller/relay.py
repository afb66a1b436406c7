"""Passes on the torques of a client's control law, in place of the controller's own."""

import numpy as np

from panda_control.outcomes import Outcome
from panda_control.safety.filter import SafetyFilter
from panda_control.safety.limits import SafetyLimits
from panda_control.safety.settings import FilterSettings
from panda_control.safety.torque_stop import REST_SPEED, Phase
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics, LoadedArm
from panda_core.errors import CommandError

LONGEST_PERIOD = 0.01  # Seconds between states, up to which the filter's stop comes in time.


def filter_for(settings: ControllerSettings, loaded: LoadedArm, arm: Dynamics) -> SafetyFilter:
    """The bridge's filter for an arm that has its own clock, and may stand quite still."""
    values = {name: getattr(settings, name) for name in SafetyLimits.rules()}
    values["command_timeout"] = settings.law_timeout
    safety = SafetyFilter(FilterSettings(clocks_agree=False, detect_frozen=False, **values), loaded)
    safety.set_arm(arm)  # The controller's own, which has each state's kinematics already.
    safety.source = "from the control law"
    return safety


class Relay:
    """Behind the bridge, which filters them, each answer of the law goes on as it comes.

    Until the law `is_driving`, the controller holds the arm, so a first call may take its time.
    `torque` is the newest, on top of gravity, and counts as answering the state at `answered`.
    """

    def __init__(self, time: float, joints: np.ndarray) -> None:
        """A CommandError says why a law may not start from this state, (3, 7)."""
        if np.abs(joints[1]).max() > REST_SPEED:
            raise CommandError("the arm is moving; wait until it rests")
        self.torque, self.is_driving, self.is_stopping = np.zeros(7), False, False
        self.answered = self._newest = time

    def take(self, answered: float, torque: np.ndarray, now: float) -> bool:
        """Tell whether the answer is news."""
        if answered <= self._newest:
            return False
        self.answered = max(answered, self.answered if self.is_driving else now)
        self.torque, self._newest, self.is_driving = torque, answered, True
        return True

    def awaits(self, time: float, previous: float) -> bool:
        """Whether the state at `time`, which follows one at `previous`, waits for the law."""
        return self.is_driving


class FilteredRelay(Relay):
    """In simulation, the torques pass the bridge's filter here. `outcome` tells of its stop.

    A state waits for its answer, and so does a simulator in lock-step. Once the law has missed a
    state, the clock evidently runs without it, and the filter judges how late it is.
    """

    def __init__(
        self,
        safety: SafetyFilter,
        time: float,
        joints: np.ndarray,
        last_torque: np.ndarray,
        period: float,
    ) -> None:
        super().__init__(time, joints)
        if period > LONGEST_PERIOD + 1e-6:
            raise CommandError(
                f"a control law needs a control_period of at most {LONGEST_PERIOD:g} s, "
                f"not {period:.3g}"
            )
        safety.take_over(time, joints, last_torque)
        self._filter = safety
        self.outcome: Outcome | None = None

    def awaits(self, time: float, previous: float) -> bool:
        return previous <= self.answered < time and not self.is_stopping

    def filtered(self, time: float, joints: np.ndarray) -> np.ndarray:
        """The whole motor torque for a state, (3, 7). The filter's arm stands there, at rest."""
        whole = self._filter.filtered(time, joints, self.torque, self.answered)
        self.is_stopping = self._filter.phase is not Phase.ENABLED
        if self.is_stopping and self._filter.phase is Phase.RELEASING:
            self.outcome = Outcome.stopped(self._filter.cause)
        return whole
