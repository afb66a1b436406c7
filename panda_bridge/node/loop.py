"""The bridge's 1 kHz part: states, commands and heartbeats, around the safety filter."""

import math
import threading
import time

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray

from panda_bridge.driver import BRIDGE_HEARTBEAT, GUARD_HEARTBEAT, TICK_PERIOD, Driver
from panda_bridge.node.topics import StateTopics
from panda_bridge.profiles import STATE_TOPIC, Profile
from panda_bridge.safety import SafetyFilter
from panda_bridge.settings import BridgeSettings
from panda_bridge.stopper import Phase
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.loop import WITHOUT_EVENTS, create_loop_node
from panda_core.ros.messages import any_publisher, latched
from panda_core.ros.torques import ENABLED_TOPIC, TORQUE_TOPIC, answered_ns


class Loop:
    """Other threads hold `lock` while they use `filter` or `driver`."""

    def __init__(
        self, owner: Node, settings: BridgeSettings, profile: Profile, diagnostics: Diagnostics
    ) -> None:
        self.node = node = create_loop_node(owner)
        self.lock = threading.RLock()
        self.filter = SafetyFilter(settings)
        self.driver = Driver(node, profile, self.filter, settings.switch_timeout)
        self.topics = StateTopics(owner, settings)
        self.unreadable = ""
        self._timeout, self._diagnostics = settings.heartbeat_timeout, diagnostics
        self._guard_ready_at = self._beat_at = -math.inf
        self._heartbeat = owner.create_publisher(Bool, BRIDGE_HEARTBEAT, 1)
        self._enabled_topic = owner.create_publisher(Bool, ENABLED_TOPIC, latched())
        self._announced: bool | None = None
        for kind, topic, callback in (
            (JointState, STATE_TOPIC, self._on_state),
            (Float64MultiArray, TORQUE_TOPIC, self._on_torques),
            (Bool, GUARD_HEARTBEAT, self._on_guard),
        ):
            node.create_subscription(
                kind, topic, callback, any_publisher(), event_callbacks=WITHOUT_EVENTS
            )
        period = max(TICK_PERIOD, min(self._timeout, settings.state_timeout) / 10)
        node.create_timer(period, self.on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def guard_is_ready(self) -> bool:
        return time.monotonic() - self._guard_ready_at <= self._timeout

    def on_tick(self) -> None:
        with self.lock:
            self._check_heartbeats()
            self.driver.on_tick()
            self._beat_at = time.monotonic()
            self._heartbeat.publish(Bool(data=self.filter.phase is not Phase.HOLDING))
            if (enabled := self.filter.phase is Phase.ENABLED) is not self._announced:
                self._announced = enabled
                self._enabled_topic.publish(Bool(data=enabled))

    def _check_heartbeats(self) -> None:
        if time.monotonic() - self._beat_at > self._timeout:
            self.filter.interrupt(f"the bridge was held up for over {self._timeout:g} s")
        elif not self.guard_is_ready():
            self.filter.interrupt("the guard is gone, or has stopped the arm itself")

    def _on_state(self, state: JointState) -> None:
        with self.lock:
            self._check_heartbeats()
            try:
                self.driver.on_state(state)
            except CommandError as error:
                self.unreadable = f"the robot is refused: {error}. Check the parameter driver"
                self._diagnostics.complain("refused_states", self.unreadable)
                self.filter.interrupt(str(error))
                return
            self.unreadable, joints = "", self.filter.joints
        self.topics.publish(state.header.stamp, joints)

    def _on_torques(self, message: Float64MultiArray) -> None:
        answered = math.inf if (stamp := answered_ns(message)) is None else stamp / 1e9
        try:
            with self.lock:
                self.filter.on_command(time.monotonic(), message.data, answered)
        except CommandError as error:
            self._diagnostics.complain("refused_commands", f"command refused: {error}")

    def _on_guard(self, message: Bool) -> None:
        self._guard_ready_at = time.monotonic() if message.data else -math.inf
