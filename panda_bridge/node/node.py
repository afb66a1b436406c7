"""`bridge_node`: a real arm behind the names that the simulator serves."""

import gc
import math
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import rclpy
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from panda_bridge.driver import LONGEST_SHUTDOWN
from panda_bridge.node.forwarding import Forwarder
from panda_bridge.node.gripper import GripperLink
from panda_bridge.node.loop import Loop
from panda_bridge.node.procedures import Procedures
from panda_bridge.node.robot_mode import RobotMode
from panda_bridge.profiles import FINGER_TOPIC, load_profile
from panda_bridge.settings import BridgeSettings
from panda_bridge.stopper import Phase
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC, spin_with_loop
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.torques import ENABLE_SERVICE, Senders
from panda_core.ros.waits import Waits

_DISABLED = "torque was disabled"
_POLL_PERIOD = 0.02
_LAST_WORDS = 0.2  # Seconds for a braking trajectory to leave before the process ends.
_THREAD_TURN = 0.0002  # Python's default lets another thread keep the loop waiting for 5 ms.


class BridgeNode(Node):
    def __init__(self) -> None:
        super().__init__("bridge_node", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        settings = declare_parameters(self, BridgeSettings)
        profile = load_profile(settings.driver)
        counters = ["stops", "refused_commands", "refused_states", "rejected_goals"]
        self._diagnostics = diagnostics = Diagnostics(self, self._status, counters)
        self.loop = loop = Loop(self, settings, profile, diagnostics)
        self._filter = loop.filter
        self._mode = RobotMode(self, profile.robot_mode, 10 * settings.state_timeout)
        self._waits = Waits(self)
        self._procedures = Procedures(self, loop, settings, profile, self._waits, self._mode.fault)
        self._forwarder = Forwarder(self, loop, profile, diagnostics, self._obstacle)
        self._gripper = GripperLink(self)
        self._senders = Senders(self)
        self._occupation = "waiting for the driver and its controllers"
        self._started = False
        self._failure = self._logged_cause = ""
        self._ending_since = math.inf

        one_at_a_time = MutuallyExclusiveCallbackGroup()
        self.create_service(SetBool, ENABLE_SERVICE, self._on_enable, callback_group=one_at_a_time)
        self.create_service(
            Trigger, "panda/recover", self._on_recover, callback_group=one_at_a_time
        )
        period = max(_POLL_PERIOD, settings.state_timeout / 10)
        self.create_timer(period, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def end(self) -> None:
        self._ending_since = min(self._ending_since, time.monotonic())

    def _obstacle(self) -> str:
        """Why no motion may start."""
        if self._ending_since < math.inf:
            return "the bridge is shutting down"
        unready = "" if self._procedures.ready else self._failure
        return self.loop.unreadable or self._occupation or unready or self._mode.fault()

    def _poll(self) -> None:
        if not self._started and self.executor:
            self._started = True
            self.executor.create_task(self._start)
        self._mode.poll()
        ending_for = time.monotonic() - self._ending_since
        with self.loop.lock:
            if cause := "the bridge is shutting down" if ending_for >= 0 else self._mode.fault():
                self._filter.interrupt(cause)
            phase, cause = self._filter.phase, self._filter.cause
        if cause != self._logged_cause:
            self._logged_cause = cause
            if cause not in ("", _DISABLED):
                self._diagnostics.count("stops")
                self.get_logger().error(f"stopping the arm: {cause}")
        self._waits.poll()
        self._forwarder.watch(self._mode.fault())
        self._gripper.follow(self._filter.gripper_force if phase is Phase.ENABLED else None)
        if ending_for >= 0:
            self._forwarder.stop("the bridge is shutting down")
            if ending_for > (_LAST_WORDS if phase is Phase.HOLDING else LONGEST_SHUTDOWN):
                rclpy.try_shutdown()

    async def _start(self) -> None:
        if not await self._attempt(self._occupation, self._procedures.start):
            self.get_logger().info("the arm is held and takes trajectories; torque is disabled")

    async def _attempt(self, occupation: str, procedure: Callable[[], Awaitable[None]]) -> str:
        """Why it failed; empty if it did not."""
        self._occupation, self._failure = occupation, ""
        try:
            await procedure()
        except CommandError as error:
            self._failure = str(error)
            self.get_logger().error(f"{occupation}: {error}")
        self._occupation = ""
        return self._failure

    async def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> Any:
        if not request.data:
            failure = self._occupation or await self._attempt(
                "disabling torque", lambda: self._procedures.disable(_DISABLED)
            )
        elif failure := self._obstacle() or self._senders.conflict():
            pass
        elif self._forwarder.busy and self._filter.phase is not Phase.ENABLED:
            failure = "a trajectory is running; wait for it, or cancel it"
        else:
            failure = await self._attempt("enabling torque", self._procedures.enable)
        response.success = not failure
        response.message = failure or f"torque is {'enabled' if request.data else 'disabled'}"
        return response

    async def _on_recover(self, request: Trigger.Request, response: Trigger.Response) -> Any:
        self._forwarder.stop("a recovery was asked for")
        failure = self._occupation or await self._attempt("recovering", self._procedures.recover)
        response.success = not failure
        response.message = failure or "the arm is held, and torque is disabled"
        return response

    def _status(self) -> Status:
        phase, cause = self._filter.phase, self._filter.cause
        values = {
            "phase": phase.name.lower(),
            "stop_cause": cause,
            "guard_ready": self.loop.guard_is_ready(),
        }
        if conflict := self._senders.conflict():
            with self.loop.lock:
                self._filter.interrupt(conflict)
        if error := self.loop.unreadable or conflict or self._mode.fault():
            return Status(ERROR, error, values)
        if cause not in ("", _DISABLED):
            return Status(ERROR, f"stopped: {cause}", values)
        if obstacle := self._obstacle() or self._filter.liveness.problem(time.monotonic()):
            return Status(WARN, obstacle, values)
        if self.loop.topics.finger is None:
            return Status(WARN, f"waiting for the hand on {FINGER_TOPIC}", values)
        return Status(OK, f"torque {'enabled' if phase is Phase.ENABLED else 'disabled'}", values)


def _spin(node: BridgeNode) -> None:
    sys.setswitchinterval(_THREAD_TURN)
    gc.freeze()  # A full collection would outlast command_timeout.
    spin_with_loop(node, node.loop.node)


def main() -> None:
    run_node(BridgeNode, _spin, on_signal=BridgeNode.end)
