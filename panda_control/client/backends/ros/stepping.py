"""Keeps a simulation in lock-step paused, and lets its time pass only while a call waits."""

import math
from collections.abc import Callable
from contextlib import suppress

from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState

from panda_control.client.backends.ros.connection import Connection
from panda_control.errors import ExecutionError
from panda_core.errors import PandaError, ParameterError

_LONGEST_STRIDE = 0.02  # Seconds between two looks at a condition.


class Stepping:
    def __init__(self, connection: Connection, simulator: str) -> None:
        self._connection, self._simulator = connection, simulator
        if connection.parameters(simulator, "lockstep") != [True]:
            raise ParameterError("stepped needs a simulator that was started with lockstep:=true")
        (self._period,) = connection.parameters(simulator, "control_period")
        self._was_playing = self._set_state(SimulationState.STATE_PAUSED)
        self._time: float | None = None

    @property
    def time(self) -> float | None:
        """Another arm's client may have stepped it further."""
        return None if self._time is None else max(self._time, self._connection.clock())

    def find_time(self) -> None:
        """After the pause or a reset. A paused simulator repeats its state."""
        connection, last = self._connection, math.nan
        self._time = None
        while connection.joints() and (now := connection.clock()) != last:
            last = now
        self._time = last

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        connection, left = self._connection, seconds / self._period
        service = f"{self._simulator}/step_simulation"
        while not condition():
            if (steps := round(min(left, max(_LONGEST_STRIDE / self._period, 1)))) < 1:
                return False
            before = self.time or 0.0
            result = connection.call(srv.StepSimulation, service, steps=steps).result
            if result.result != Result.RESULT_OK:
                raise ExecutionError(f"the simulation cannot be stepped: {result.error_message}")
            self._time = before + steps * self._period
            connection.catch_up()
            left -= steps
        return True

    def close(self) -> None:
        if self._was_playing and self._connection.context.ok():
            with suppress(PandaError):
                self._set_state(SimulationState.STATE_PLAYING)

    def _set_state(self, state: int) -> bool:
        """Whether that was a change."""
        service, wanted = f"{self._simulator}/set_simulation_state", SimulationState(state=state)
        reply = self._connection.call(srv.SetSimulationState, service, state=wanted)
        return reply.result.result == Result.RESULT_OK
