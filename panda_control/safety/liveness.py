"""Whether the robot's states can be believed."""

import math

import numpy as np

from panda_control.safety.settings import TorqueStopSettings


class Liveness:
    """A fresh stamp proves nothing: a driver that hears nothing repeats its last state under one.

    `now` is in seconds of a steady clock.
    """

    def __init__(self, settings: TorqueStopSettings) -> None:
        self._timeout, self._settings = settings.state_timeout, settings
        self._arrived_at = self._changed_at = -math.inf
        self.meaning_of_silence = ""
        self._values, self._lateness = b"", 0.0

    def observe(self, now: float, joints: np.ndarray, lateness: float) -> None:
        """`lateness` is how far the state's stamp lies behind this machine's clock."""
        values = joints.tobytes()
        if values != self._values or not self._settings.detect_frozen:
            self._values, self._changed_at = values, now
        self._arrived_at = now
        self._lateness = lateness if self._settings.clocks_agree else 0.0

    def changed_after(self, time: float) -> bool:
        return self._changed_at > time

    def problem(self, now: float) -> str:
        """Empty while the states are live."""
        if now - self._arrived_at > self._timeout:
            return f"no state from the driver for {self._timeout:g} s{self.meaning_of_silence}"
        if abs(self._lateness) > self._timeout:
            return (
                f"the driver's state is {self._lateness:.3f} s old; if it runs on another "
                "machine, synchronise the clocks"
            )
        if now - self._changed_at > self._timeout:
            return "the driver's state is frozen under fresh stamps"
        return ""
