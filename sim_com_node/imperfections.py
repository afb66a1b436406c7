"""Noise and delay on the joint states."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from sim_com_node.settings import SimulatorSettings

if TYPE_CHECKING:
    from sim_com_node.simulator import State


class Imperfections:
    """A delayed state keeps the present stamp, as a sensor's does that does not know its delay."""

    def __init__(self, settings: SimulatorSettings) -> None:
        self._seed, self._delay_ns = settings.noise_seed, round(settings.state_delay * 1e9)
        self._noise = settings.position_noise, settings.velocity_noise, settings.effort_noise
        self.are_present = bool(self._delay_ns or any(self._noise))
        self._past: deque[State] = deque()

    def forget(self) -> None:
        self._past.clear()

    def added_to(self, state: "State") -> "State":
        """The same instant always gets the same noise."""
        past = self._past
        if not past or past[-1] is not state:
            past.append(state)
        while len(past) > 1 and past[1].time_ns <= state.time_ns - self._delay_ns:
            past.popleft()
        random = np.random.default_rng([self._seed, state.time_ns])
        rows = zip(past[0][1:], self._noise, strict=True)
        return type(state)(state.time_ns, *(random.normal(row, size) for row, size in rows))
