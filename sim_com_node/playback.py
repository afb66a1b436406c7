"""Decides when a simulator advances: playing or paused, by the wall clock or in lock-step."""

import enum
import math
from collections import deque
from collections.abc import Callable

from numpy.typing import ArrayLike

from panda_core.errors import CommandError
from sim_com_node.simulator import DivergedError, Simulator, State

_STATES_REMEMBERED = 1000  # More than the queues to and from a controller hold.
_LONGEST_HICCUP = 0.025  # Wall seconds. A longer delay is a stall, and is not made up.
_MOST_AT_ONCE = 2


class Mode(enum.IntEnum):
    """With the values of simulation_interfaces. Stopped is paused and reset."""

    STOPPED = 0
    PLAYING = 1
    PAUSED = 2


class Playback:
    """Calls `publish` with each new state, and `alarm` with a sentence on a divergence.

    `on_reset` is called between a reset of the state and the publication of the new one.
    In lock-step, `granted` is how many more periods a paused simulation may run as it is answered.
    `repeated_answers` counts those to the state before, by which a sender asks for more time.
    """

    def __init__(
        self,
        simulator: Simulator,
        lockstep: bool,
        publish: Callable[[State], None],
        alarm: Callable[[str], None],
        on_reset: Callable[[], None] = lambda: None,
    ) -> None:
        self.simulator = simulator
        self.lockstep = lockstep
        self.periods_run = 0
        self.awaited: set[str] = set()
        self._answered: set[str] = set()
        self._mode = Mode.PLAYING
        self._publish, self._alarm, self._on_reset = publish, alarm, on_reset
        self._reset_ns = 0
        self.granted = self.repeated_answers = 0
        self.is_answered_by_stamp = False
        self._published_ns: deque[int] = deque(maxlen=_STATES_REMEMBERED)

    @property
    def mode(self) -> Mode:
        return Mode.PAUSED if self.simulator.diverged else self._mode

    def command(
        self,
        torques: ArrayLike,
        answered_ns: int | None = None,
        includes_gravity: bool = False,
        arm: str = "",
    ) -> bool:
        """Take a command, unless the state that it answers is gone.

        Lock-step then advances, once each of the arms that are `awaited` has answered.
        """
        if arm:  # Even a dropped answer counts, or a latecomer would never catch up.
            self.awaited.add(arm)
        if answered_ns is not None:
            now_ns = self.simulator.state.time_ns
            oldest_ns = now_ns if self.lockstep else self._reset_ns
            if not oldest_ns <= answered_ns <= now_ns:
                self.repeated_answers += answered_ns == now_ns - self.simulator.period_ns
                return False
        self.simulator.command(torques, False, includes_gravity, answered_ns, arm)
        if self.lockstep:
            self._answered.add(arm)
            self.is_answered_by_stamp = answered_ns is not None
            self._tick_if_answered()
        return True

    def _tick_if_answered(self) -> None:
        if "" in self._answered or (self._answered and self._answered >= self.awaited):
            self.tick()

    def stop_awaiting(self, arm: str) -> None:
        """Its controller has gone, so lock-step goes on with the others."""
        if arm in self.awaited:
            self.awaited.remove(arm)
            self._tick_if_answered()

    def never_happened(self, time_ns: int) -> bool:
        """Whether a time lies ahead, and is not that of a state from just before a reset."""
        return time_ns > self.simulator.state.time_ns and time_ns not in self._published_ns

    def tick(self) -> None:
        """One period, if playing or if one is granted."""
        if (self._mode is Mode.PLAYING or self.granted) and not self.simulator.diverged:
            self._advance(1)
            self.granted = max(self.granted - 1, 0)

    def step(self, periods: int) -> None:
        """Advance a paused simulation, under the last command."""
        self._require_paused()
        self._advance(periods)
        self._refuse_if_diverged()

    def grant(self, periods: int) -> None:
        """Let a paused simulation in lock-step run on, as far as each state is answered."""
        self._require_paused()
        self.granted = periods
        self._tick_if_answered()

    def _require_paused(self) -> None:
        self._refuse_if_diverged()
        if self._mode is Mode.PLAYING:
            raise CommandError("only a paused simulation can be stepped; pause it first")
        self._mode = Mode.PAUSED

    def set_mode(self, mode: Mode) -> None:
        if mode is not Mode.STOPPED:
            self._refuse_if_diverged()
        self._mode = mode
        if mode is Mode.STOPPED:
            self.reset()
        else:
            self.repeat()

    def reset(self, time: bool = True, state: bool = True) -> None:
        """A simulation that a divergence paused goes on as it did before."""
        simulator = self.simulator
        if state:
            # The new state needs a stamp of its own, or an answer to the old one would fit it.
            simulator.reset(0 if time else simulator.state.time_ns + simulator.period_ns)
            self._on_reset()
        elif time:
            simulator.reset_time()
        else:
            return
        self._reset_ns = simulator.state.time_ns
        self._answered.clear()
        self.repeat()

    def repeat(self) -> None:
        """Publish the current state."""
        state = self.simulator.state
        self._published_ns.append(state.time_ns)
        self._publish(state)

    def _advance(self, periods: int) -> None:
        self._answered.clear()
        try:
            self.simulator.step(periods)
            self.periods_run += periods
        except DivergedError as error:
            self._alarm(str(error))
        self.repeat()

    def _refuse_if_diverged(self) -> None:
        if self.simulator.diverged:
            raise DivergedError("the simulation has diverged; reset it")


class Pacer:
    """Counts periods from one origin, so that small delays do not add up to drift."""

    def __init__(self, period: float, now: float) -> None:
        """`period` and `now` are wall seconds."""
        self.period = period
        self._longest_backlog = max(_MOST_AT_ONCE, _LONGEST_HICCUP / period)
        self._origin, self._done = now, 0

    def due(self, now: float) -> int:
        """How many periods to run now, for a caller who asks once a period."""
        backlog = math.floor((now - self._origin) / self.period) - self._done
        if backlog > self._longest_backlog:
            self._done += backlog
            return 1
        count = max(0, min(backlog, _MOST_AT_ONCE))
        self._done += count
        return count
