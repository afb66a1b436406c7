"""Notices the robot's faults, and remembers them as the drivers do."""

import math

from panda_bridge.driver.interface import Driver
from panda_bridge.driver.profiles import Endpoint
from panda_bridge.settings import StopSettings
from panda_control.hardware.modes import LEFT_ITS_CONTROLLER, STOPPED_IN, Mode
from panda_control.safety.liveness import Liveness

_LONGEST_STEP = 0.1  # The share of the patience that one look may use, if this process was held up.


class Faults:
    """`cause` is empty until the first fault, and then stays until `clear`.

    Only a recovery clears a driver's error flag, and nothing shows that flag: with the user stop
    released, the robot is idle and its state is live. But a fault always ends the robot's control
    loop. So a robot that should be driven, and is not, has had one, however short it was.
    """

    def __init__(
        self, driver: Driver, feed: Endpoint, liveness: Liveness, settings: StopSettings
    ) -> None:
        self.cause = ""
        self._expects_modes = driver.knows(feed) and settings.detect_frozen
        self._driver, self._feed, self._liveness = driver, feed, liveness
        self._patience = settings.switch_timeout
        self._mode: int | None = None
        self._arrived_after = self._looked_at = -math.inf
        self._driven_from: float | None = None
        self._was_driven = False
        self._doubted_for = 0.0

    @property
    def reads_modes(self) -> bool:
        """Hardware that is faked has none."""
        return self._expects_modes or self._mode is not None

    def latch(self, cause: str) -> None:
        self.cause = self.cause or cause

    def clear(self) -> None:
        self.cause = ""

    def expect_driven(self, since: float | None) -> None:
        """A controller has had the arm since then. None while none has, or during a switch."""
        self._driven_from, self._was_driven, self._doubted_for = since, False, 0.0

    def mode(self, since: float) -> int | None:
        """The robot's mode, if it has told one after `since`."""
        return self._mode if self._arrived_after >= since else None

    def is_in(self, mode: Mode, since: float, now: float) -> bool:
        """Whether live states and the robot's own word, all newer than `since`, show `mode`."""
        live = self._liveness.changed_after(since) and not self._liveness.problem(now)
        return live and (not self.reads_modes or self.mode(since) == mode)

    def doubt(self, now: float, since: float) -> str:
        """What is wrong, when `is_in` has long been false."""
        if problem := self._liveness.problem(now):
            return problem
        if (mode := self.mode(since)) is None:
            return f"the robot's mode is not on {self._feed.name}"
        if mode == Mode.MOVE:
            return "the robot is still driven; another controller of the driver may have it"
        return STOPPED_IN.get(mode, f"the robot stays in mode {mode}; see Desk")

    def look(self, now: float) -> None:
        """To be called regularly."""
        before, self._looked_at = self._looked_at, now
        if (mode := self._driver.take_mode()) is not None:
            self._mode, self._arrived_after = mode, before
            if mode in STOPPED_IN:
                self.latch(STOPPED_IN[mode])
            elif self._was_driven and mode != Mode.MOVE:
                self.latch(LEFT_ITS_CONTROLLER)
        if self._driven_from is None:
            return
        if self.is_in(Mode.MOVE, max(before, self._driven_from), now):
            self._was_driven, self._doubted_for = True, 0.0
            return
        # A state that pauses is no proof: the other of bridge and guard may be switching.
        self._doubted_for += min(now - before, _LONGEST_STEP * self._patience)
        if self._doubted_for > self._patience:
            self.latch(self.doubt(now, now - self._patience))
