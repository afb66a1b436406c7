"""Passes on the torques of a client's control law, in place of the controller's own."""

import numpy as np

from panda_control.outcomes import Outcome
from panda_control.safety.filter import SafetyFilter
from panda_control.safety.torque_stop import Phase
from panda_core.dynamics import Dynamics


class Relay:
    """Behind the bridge, which filters them, each answer of the law goes on as it comes.

    Until the law `is_driving`, the controller holds the arm, so a first call may take its time.
    `answered` is the time of the state that the newest torques count as answering. `outcome` is
    None unless a filter of the relay's own has stopped the arm, and that stop is over.
    """

    is_stopping = False
    outcome: Outcome | None = None

    def __init__(self, arm: Dynamics, time: float) -> None:
        self._arm, self._torque = arm, np.zeros(7)
        self.is_driving, self.answered, self._newest = False, time, time

    def take(self, answered: float, torque: np.ndarray, now: float) -> bool:
        """Take torques on top of gravity, and tell whether they are news."""
        if answered <= self._newest:
            return False
        self.answered = max(self.answered, answered if self.is_driving else now, answered)
        self._torque, self._newest, self.is_driving = torque, answered, True
        return True

    def awaits(self, time: float, previous: float) -> bool:
        """Whether the state at `time`, which follows one at `previous`, waits for the law."""
        return self.is_driving

    def torque(self, time: float, joints: np.ndarray) -> np.ndarray:
        """The whole motor torque for a state, (3, 7)."""
        return self._torque + self._arm.update(joints[0]).bias()


class FilteredRelay(Relay):
    """In simulation, the torques pass the bridge's filter here.

    A state waits for its answer, and so does a simulator in lock-step. Once the law has missed a
    state, the clock evidently runs without it, and the filter judges how late it is.
    """

    def __init__(self, arm: Dynamics, time: float, safety: SafetyFilter) -> None:
        super().__init__(arm, time)
        self._filter = safety

    @property
    def is_stopping(self) -> bool:  # type: ignore[override]
        return self._filter.phase is not Phase.ENABLED

    def awaits(self, time: float, previous: float) -> bool:
        return previous <= self.answered < time and not self.is_stopping

    def torque(self, time: float, joints: np.ndarray) -> np.ndarray:
        safety = self._filter
        whole = safety.filtered(time, joints, self._torque, self.answered)
        if safety.phase is Phase.RELEASING:
            self.outcome = Outcome.stopped(safety.cause)
        return whole
