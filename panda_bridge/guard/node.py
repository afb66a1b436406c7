"""`bridge_guard`: stops the arm if the bridge cannot, since the driver holds a torque for ever."""

import math
import time

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from panda_bridge.driver import (
    BRIDGE_HEARTBEAT,
    GUARD_HEARTBEAT,
    LONGEST_SHUTDOWN,
    TICK_PERIOD,
    Driver,
)
from panda_bridge.profiles import STATE_TOPIC, load_profile
from panda_bridge.settings import StopSettings
from panda_bridge.stopper import Phase, Stopper
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC, create_loop_node
from panda_core.ros.messages import any_publisher
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.sampler import Sampler


class BridgeGuard(Node):
    def __init__(self) -> None:
        super().__init__("bridge_guard", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._settings = settings = declare_parameters(self, StopSettings)
        self._stopper = Stopper(settings, Dynamics())
        self._diagnostics = Diagnostics(self, self._status, ["stops"])
        self._loop = loop = create_loop_node(self)
        profile = load_profile(settings.driver)
        self._driver = Driver(loop, profile, self._stopper, settings.switch_timeout)
        self._states = Sampler(self, JointState, STATE_TOPIC)
        self._heartbeat = loop.create_publisher(Bool, GUARD_HEARTBEAT, 1)
        loop.create_subscription(Bool, BRIDGE_HEARTBEAT, self._on_heartbeat, any_publisher())
        self._heard_at, self._end_by, self._beat_at = -math.inf, math.inf, -math.inf
        self._under_torque = self._tripped = False

    def end(self) -> None:
        self._end_by = min(self._end_by, time.monotonic() + LONGEST_SHUTDOWN)

    def watch(self) -> None:
        """One thread, which attends to parameters and diagnostics only between its own duties."""
        duties, chores = SingleThreadedExecutor(), SingleThreadedExecutor()
        duties.add_node(self._loop)
        chores.add_node(self)
        period = max(TICK_PERIOD, self._settings.heartbeat_timeout / 10)
        while rclpy.ok() and time.monotonic() < self._end_by:
            duties.spin_once(period)
            if self._stopper.phase is not Phase.HOLDING:
                self._go_on_stopping()
            elif self._under_torque and self._bridge_is_silent():
                duties.spin_once(0)  # It may be this process that was held up.
                if self._bridge_is_silent():
                    self._begin_stopping()
            elif self._end_by < math.inf and not self._under_torque:
                return
            if time.monotonic() - self._beat_at >= period:
                self._beat_at = time.monotonic()
                self._heartbeat.publish(Bool(data=self._is_ready()))
                chores.spin_once(0)

    def _on_heartbeat(self, message: Bool) -> None:
        self._heard_at, self._under_torque = time.monotonic(), message.data
        # A bridge that was only late must learn of the stop, so readiness waits for its word.
        if not message.data and self._stopper.phase is Phase.HOLDING:
            self._tripped = False

    def _bridge_is_silent(self) -> bool:
        return time.monotonic() - self._heard_at > self._settings.heartbeat_timeout

    def _is_ready(self) -> bool:
        unfit = self._tripped or self._end_by < math.inf or self._bridge_is_silent()
        return not unfit and self._driver.is_there()

    def _begin_stopping(self) -> None:
        self._tripped, self._under_torque = True, False
        self._driver.send(np.zeros(7))  # Before anything else.
        self._stopper.stop("the bridge's heartbeat stopped")
        self._diagnostics.complain("stops", f"stopping the arm: {self._stopper.cause}")
        self._states.take()  # Of unknown age.
        self._take_state(self._settings.state_timeout)

    def _go_on_stopping(self) -> None:
        while self._stopper.phase is Phase.BRAKING and time.monotonic() < self._end_by:
            self._take_state(TICK_PERIOD)
            self._driver.on_tick()
        self._driver.on_tick()

    def _take_state(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (state := self._states.take(TICK_PERIOD)) is None:
            if time.monotonic() >= deadline:
                return
        try:
            self._driver.on_state(state)
        except CommandError as error:
            self._diagnostics.complain("refused_states", str(error))

    def _status(self) -> Status:
        values = {"phase": self._stopper.phase.name.lower()}
        if self._tripped:
            return Status(ERROR, f"stopped: {self._stopper.cause}", values)
        if not self._is_ready():
            return Status(WARN, "waiting for the bridge and the driver", values)
        return Status(OK, "ready", values)


def main() -> None:
    run_node(BridgeGuard, BridgeGuard.watch, on_signal=BridgeGuard.end)
