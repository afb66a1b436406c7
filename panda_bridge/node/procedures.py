"""The steps that hand the arm from one controller to another: start, enable, disable, recover."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from panda_bridge.node.loop import Loop
from panda_bridge.profiles import EFFORT_CONTROLLER, HOLDING_CONTROLLER, Endpoint, Profile
from panda_bridge.settings import BridgeSettings
from panda_bridge.stopper import Phase
from panda_core.dynamics import PAYLOAD_GYRATION
from panda_core.errors import CommandError, ParameterError
from panda_core.ros.messages import filled
from panda_core.ros.waits import Waits

_RECOVERY_TIMEOUTS = 5  # A recovery may take this many times as long as a switch.


class Procedures:
    """Coroutines that raise a CommandError with the cause. Run one at a time.

    `ready` tells whether the driver's controllers have been set up. `fault` gives the robot's own
    fault, if it is known to have one.
    """

    def __init__(
        self,
        node: Node,
        loop: Loop,
        settings: BridgeSettings,
        profile: Profile,
        waits: Waits,
        fault: Callable[[], str],
    ) -> None:
        self.ready = False
        self._loop, self._filter, self._driver = loop, loop.filter, loop.driver
        self._settings, self._profile, self._waits, self._fault = settings, profile, waits, fault
        if settings.payload_mass and not profile.set_load.interface():
            raise ParameterError(f"payload_mass needs {profile.set_load.type}; install the driver")
        self._clients = {
            step.name: (
                ActionClient(node, kind, step.name)
                if "/action/" in step.type
                else node.create_client(kind, step.name)
            )
            for step in (profile.set_load, *profile.recovery)
            if (kind := step.interface())
        }

    async def start(self) -> None:
        await self._waits.until(self._driver.is_there, float("inf"))
        if self._settings.payload_mass:
            await self._release()  # The robot takes a load only while no controller has it.
            await self._set_load()
        await self._hold()

    async def enable(self) -> None:
        if self._filter.phase is Phase.ENABLED:
            return
        with self._loop.lock:
            if not self._loop.guard_is_ready():
                raise CommandError("the guard is not ready; start bridge_guard beside the bridge")
            self._filter.prepare(time.monotonic())
            self._loop.on_tick()  # The guard must know first.
            switched = self._driver.switch([EFFORT_CONTROLLER], [HOLDING_CONTROLLER], strict=True)
        try:
            await self._confirm(switched, f"start {EFFORT_CONTROLLER}")
            # The forks publish no state during a switch, and so the sender has had none to answer.
            await self._waits.until(self._try_to_enable, 4 * self._settings.state_timeout)
            if self._filter.phase is not Phase.ENABLED:
                with self._loop.lock:
                    self._filter.enable(time.monotonic())
        except CommandError as error:
            with self._loop.lock:
                self._filter.interrupt(str(error))
            raise

    async def disable(self, cause: str) -> None:
        with self._loop.lock:
            self._filter.interrupt(cause)
        seconds = 2 * self._settings.switch_timeout
        if not await self._waits.until(lambda: self._filter.phase is Phase.HOLDING, seconds):
            raise CommandError(f"the torque is off, but {HOLDING_CONTROLLER} has not started")

    async def recover(self) -> None:
        for step in self._profile.recovery:
            if step.name not in self._clients:
                raise CommandError(f"recovery needs {step.type}, which is not installed")
        await self.disable("a recovery was asked for")
        # A recovery resumes whichever controller is active, with its old torque or its old goal.
        await self._release()
        replies = [await self._call(step, _RECOVERY_TIMEOUTS) for step in self._profile.recovery]
        # The replies do not decide, since the forks report a failure if there was no fault.
        if not await self._waits.until(lambda: not self._trouble(), self._settings.switch_timeout):
            said = "; ".join(filter(None, map(_complaint, replies))) or "nothing"
            raise CommandError(f"{self._trouble()}. The driver said: {said}")
        if self._settings.payload_mass:
            await self._set_load()
        await self._hold()

    def _trouble(self) -> str:
        return self._fault() or self._filter.liveness.problem(time.monotonic())

    def _try_to_enable(self) -> bool:
        with self._loop.lock:
            try:
                self._filter.enable(time.monotonic())
            except CommandError:
                return self._filter.phase is not Phase.SWITCHING
        return True

    async def _release(self) -> None:
        self.ready = False
        with self._loop.lock:
            self._driver.send(np.zeros(7))
            released = self._driver.switch([], [EFFORT_CONTROLLER, HOLDING_CONTROLLER])
        await self._confirm(released, "stop its controllers")

    async def _hold(self) -> None:
        with self._loop.lock:
            self._driver.send(np.zeros(7))
            held = self._driver.hold()
        await self._confirm(held, f"start {HOLDING_CONTROLLER}")
        await self._waits.until(lambda: not self._trouble(), self._settings.switch_timeout)
        self.ready = True

    async def _set_load(self) -> None:
        mass = self._settings.payload_mass
        reply = await self._call(
            self._profile.set_load,
            mass=mass,
            center_of_mass=self._settings.payload_center,
            load_inertia=(mass * PAYLOAD_GYRATION**2 * np.eye(3)).ravel(),
        )
        if not reply.success:
            raise CommandError(f"the robot refused the payload: {_complaint(reply)}")

    async def _confirm(self, switched: Future, what: str) -> None:
        answered = await self._waits.until(switched.done, self._settings.switch_timeout)
        if not answered or not switched.result().ok:
            raise CommandError(f"the driver did not {what}; see its log, then call panda/recover")

    async def _call(self, step: Endpoint, timeouts: int = 1, **fields: object) -> Any:
        client, kind = self._clients[step.name], step.interface()

        async def wait_for(condition: Callable[[], object]) -> None:
            if not await self._waits.until(condition, timeouts * self._settings.switch_timeout):
                raise CommandError(f"{step.name} does not answer; check that the driver runs")

        if isinstance(client, ActionClient):
            await wait_for(client.server_is_ready)
            reply = client.send_goal_async(filled(kind.Goal(), step.request))
            await wait_for(reply.done)
            reply = reply.result().get_result_async()
        else:
            await wait_for(client.service_is_ready)
            reply = client.call_async(filled(kind.Request(), step.request | fields))
        await wait_for(reply.done)
        return reply.result()


def _complaint(reply: Any) -> str:
    return getattr(reply, "error", "") or getattr(reply, "message", "")
