"""`bridge_guard`: stops the arm if the bridge cannot, since the driver holds a torque for ever."""

import math
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from panda_bridge.driver.profiles import STATE_TOPIC, load_profile
from panda_bridge.driver.ros.driver import BRIDGE_HEARTBEAT, GUARD_HEARTBEAT, RosDriver
from panda_bridge.guard.guard import CAUSE, Guard
from panda_bridge.settings import LONGEST_SHUTDOWN, TICK_PERIOD, StopSettings
from panda_control.safety.torque_stop import Phase
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import ERROR, OK, WARN, Status
from panda_core.ros.faults import SturdyNode
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC, LeanExecutor, create_loop_node
from panda_core.ros.messages import any_publisher
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.sampler import Sampler
from panda_core.ros.scenes import SceneFollower
from panda_core.scene import Scene


class BridgeGuard(SturdyNode):
    def __init__(self) -> None:
        super().__init__("bridge_guard", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._settings = settings = declare_parameters(self, StopSettings)
        self._diagnostics = self.report_status(self._status, ["stops"])
        loop = create_loop_node(self)
        profile = load_profile(settings.driver)
        self._driver = RosDriver(self, loop, profile, settings.switch_timeout)
        self._guard = guard = Guard(settings, profile, self._driver, time.monotonic)
        self._follower = SceneFollower(self, self._on_scene, arms_only=True, is_real=True)
        self._states = Sampler(self, JointState, STATE_TOPIC)
        self._heartbeat = loop.create_publisher(Bool, GUARD_HEARTBEAT, 1)
        loop.create_subscription(
            Bool, BRIDGE_HEARTBEAT, lambda beat: guard.on_heartbeat(beat.data), any_publisher()
        )
        self._duties = SingleThreadedExecutor()
        self._duties.add_node(loop)
        self._end_by, self._beat_at = math.inf, -math.inf
        self._logged_failure = ""

    def end(self) -> None:
        self._end_by = min(self._end_by, time.monotonic() + LONGEST_SHUTDOWN)

    def watch(self) -> None:
        """One thread, which attends to parameters and diagnostics only between its own duties."""
        duties, chores = self._duties, LeanExecutor()
        chores.add_node(self)
        guard, period = self._guard, max(TICK_PERIOD, self._settings.heartbeat_timeout / 10)
        while rclpy.ok() and time.monotonic() < self._end_by:
            duties.spin_once(0 if guard.is_stopping else period)
            if guard.is_stopping:
                self._go_on_stopping()
            elif guard.is_due:
                duties.spin_once(0)  # It may be this process that was held up.
                if guard.is_due:
                    self._trip()
            elif self._end_by < math.inf and not guard.under_torque:
                return
            if time.monotonic() - self._beat_at >= period:
                self._beat_at = time.monotonic()
                self._heartbeat.publish(Bool(data=self._is_ready()))
                if guard.tripped:
                    self._take_state(0)
                    self._log_failure()
                chores.spin_once(0)
                guard.on_tick()

    def _on_scene(self, scene: Scene, arm: str) -> None:
        self._guard.torque_stop.set_arm(Dynamics(scene, arm=arm))

    def _is_ready(self) -> bool:
        return self._guard.is_ready and not self._follower.problem and self._end_by == math.inf

    def _trip(self) -> None:
        self._guard.trip()
        self._states.take()  # Of unknown age.
        self._go_on_stopping()
        self._diagnostics.complain("stops", f"stopping the arm: {CAUSE}")

    def _go_on_stopping(self) -> None:
        """While it damps, it attends to nothing but the driver's list of controllers."""
        while True:
            self._take_state(TICK_PERIOD)
            if self._guard.is_asking:
                self._duties.spin_once(0)
            self._guard.on_tick()
            if (
                self._guard.torque_stop.phase is not Phase.BRAKING
                or time.monotonic() > self._end_by
            ):
                return

    def _take_state(self, seconds: float) -> None:
        if (state := self._states.take(seconds)) is not None:
            try:
                self._guard.on_state(*self._driver.read(state))
            except CommandError as error:
                self._diagnostics.complain("refused_states", str(error))

    def _log_failure(self) -> None:
        logged, self._logged_failure = self._logged_failure, self._guard.failure
        if self._logged_failure not in ("", logged):
            self.get_logger().error(self._logged_failure)

    def _status(self) -> Status:
        values = {"phase": self._guard.torque_stop.phase.name.lower()}
        if self._guard.tripped:
            return Status(ERROR, self._guard.report, values)
        if not self._is_ready():
            return Status(WARN, "waiting for the bridge and the driver", values)
        return Status(OK, "ready", values)


def main() -> None:
    run_node(BridgeGuard, BridgeGuard.watch, on_signal=BridgeGuard.end)
