"""Whether the states show a stop. A driver's answer to a switch is no proof of one."""

import math

from panda_bridge.settings import StopSettings
from panda_control.safety.torque_stop import REST_SPEED, Phase, TorqueStop

STILL_MOVING = (
    "the arm has not stopped, and another controller of the driver may have it; press the user stop"
)
UNSEEN = "no live state shows that the arm has stopped"
_REST_TIME = 0.1  # Seconds, so that an arm that only turns round does not count as stopped.
_LONGEST_STOP = 1.5  # Seconds to brake, to switch and to stop swaying.
_LONGEST_GAPS = 10  # In state timeouts, for a slow machine.


class Standstill:
    """A stop is pending from `expect` until live states show the arm handed over and at rest.

    Set `is_excused` while the arm follows a later trajectory of ours.
    """

    def __init__(self, states: TorqueStop, settings: StopSettings) -> None:
        self.is_excused = False
        self._states = states
        self.patience = _LONGEST_STOP + _LONGEST_GAPS * settings.state_timeout
        self._expected_at: float | None = None
        self._moved_stamp = -math.inf
        self._rest_stamp = math.inf

    @property
    def is_pending(self) -> bool:
        if self._states.phase is not Phase.HOLDING:
            return self._states.phase in (Phase.BRAKING, Phase.RELEASING)
        return self._expected_at is not None and not self.is_excused

    def expect(self, now: float) -> None:
        if self._expected_at is None:
            self._expected_at, self._rest_stamp = now, math.inf

    def forget(self) -> None:
        self._expected_at = None

    def observe(self, now: float) -> None:
        """To be called after each state."""
        if self._expected_at is None:
            return
        states = self._states
        if self.is_excused:
            self._expected_at = now
        if is_moving := abs(states.joints[1]).max() > REST_SPEED:
            self._moved_stamp = states.stamp
        if is_moving or states.phase is not Phase.HOLDING or states.liveness.problem(now):
            self._rest_stamp = math.inf
        else:
            self._rest_stamp = min(self._rest_stamp, states.stamp)
        if states.phase is Phase.ENABLED or states.stamp - self._rest_stamp >= _REST_TIME:
            self.forget()

    def failure(self, now: float) -> str:
        """Empty unless the stop is overdue, and the states show motion or nothing."""
        if self._expected_at is None or now - self._expected_at <= self.patience:
            return ""
        if self._states.liveness.problem(now):
            return UNSEEN
        return STILL_MOVING if self._states.stamp - self._moved_stamp < _REST_TIME else ""

    def describe(self, cause: str) -> str:
        return f"{'stopping' if self.is_pending else 'stopped'}: {cause}"
