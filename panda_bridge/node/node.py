"""`bridge_node`: a real arm behind the names that the simulator serves."""

import math
import time
from typing import Any

import rclpy
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from panda_bridge.bridge import Bridge
from panda_bridge.driver.profiles import STATE_TOPIC, load_profile
from panda_bridge.driver.ros.driver import BRIDGE_HEARTBEAT, GUARD_HEARTBEAT, RosDriver
from panda_bridge.loop import Loop
from panda_bridge.node.topics import BridgeTopics
from panda_bridge.node.world import ToldWorld
from panda_bridge.settings import TICK_PERIOD, BridgeSettings
from panda_control.hardware.requests import Request
from panda_control.motion.checks import AT_REST
from panda_control.node import command_client
from panda_control.node.command_server import CommandServer
from panda_control.node.trajectory_messages import is_streamed, to_desired
from panda_control.node.wrench_server import WrenchServer
from panda_control.safety.torque_stop import Phase
from panda_core import topics
from panda_core.errors import CommandError
from panda_core.ros.arms import (
    BRIDGE,
    CONTROLLER,
    PAYLOAD_SERVICE,
    RECOVERY_SERVICE,
    answer_whether_alone,
)
from panda_core.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from panda_core.ros.faults import SturdyNode, stopping
from panda_core.ros.loop import (
    WITHOUT_CLOCK_TOPIC,
    WITHOUT_EVENTS,
    create_loop_node,
    spin_with_loop,
)
from panda_core.ros.messages import any_publisher, latched
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.scenes import ScenePublisher
from panda_core.ros.torques import (
    ENABLE_SERVICE,
    ENABLED_TOPIC,
    Senders,
    answered_ns,
    includes_gravity,
)
from panda_core.ros.waits import Waits
from panda_core.topics import HOMING_SERVICE
from sim_com_node.entities import EntityServices

_POLL_PERIOD = 0.02
_COUNTERS = "stops", "refused_commands", "refused_states", "rejected_goals", "hand_failures"


class _Log:
    def __init__(self, node: Node, diagnostics: Diagnostics) -> None:
        self._logger, self._diagnostics = node.get_logger(), diagnostics

    def stopped(self, cause: str) -> None:
        self._diagnostics.count("stops")
        self._logger.error(f"stopping the arm: {cause}")

    def failed(self, reason: str) -> None:
        self._logger.error(reason)

    def hand_failed(self, reason: str) -> None:
        self._diagnostics.refuse("hand_failures", f"gripper goal aborted: {reason}")

    def ready(self) -> None:
        self._logger.info("the arm is held and takes trajectories; torque is disabled")


class BridgeNode(SturdyNode):
    def __init__(self) -> None:
        super().__init__(BRIDGE, parameter_overrides=WITHOUT_CLOCK_TOPIC)
        settings = declare_parameters(self, BridgeSettings, self._configure)
        profile = load_profile(settings.driver)
        self._diagnostics = diagnostics = self.report_status(self._status, _COUNTERS)
        self.loop = create_loop_node(self)
        self._driver = driver = RosDriver(
            self, self.loop, profile, settings.switch_timeout, self._on_feedback
        )
        driver.connect_services(settings.gripper_action)
        self._loop = Loop(settings, profile, driver, self._beat, time.monotonic)
        self._filter = self._loop.filter
        sender = command_client.CommandClient(
            self, CONTROLLER, 4 * settings.switch_timeout, self._poll
        )
        self.create_timer(command_client.TICK_PERIOD, sender.tick)
        self._bridge = Bridge(self._loop, sender, settings, profile, _Log(self, diagnostics))

        arm = self._filter.loaded.new_dynamics()
        self._topics = BridgeTopics(self, arm, self._bridge.hand)
        self._wrench = WrenchServer(self, BRIDGE, lambda: self._loop)
        self._last_change = Request("")
        self._desired = self.create_publisher(JointState, topics.DESIRED, 10)
        self._heartbeat = self.create_publisher(Bool, BRIDGE_HEARTBEAT, 1)
        self._enabled_topic = self.create_publisher(Bool, ENABLED_TOPIC, latched())
        self._announced: bool | None = None
        self._senders, self._waits = Senders(self), Waits(self)
        self._server = CommandServer(
            self, BRIDGE, lambda: self._bridge, self._is_for_sender, diagnostics
        )
        self.objects = self._serve_objects()
        self._serve_requests()
        self._start_loop(settings)

    def end(self) -> None:
        self._bridge.end()

    def _serve_requests(self) -> None:
        arm, hand = MutuallyExclusiveCallbackGroup(), MutuallyExclusiveCallbackGroup()
        self.create_service(SetBool, ENABLE_SERVICE, self._on_enable, callback_group=arm)
        self.create_service(Trigger, RECOVERY_SERVICE, self._on_recover, callback_group=arm)
        self.create_service(Trigger, HOMING_SERVICE, self._on_home, callback_group=hand)
        self.create_service(Trigger, PAYLOAD_SERVICE, self._on_await_payload, callback_group=arm)
        answer_whether_alone(self, BRIDGE)

    def _serve_objects(self) -> Node:
        """On a node of their own, so that no stop waits while MuJoCo compiles."""
        node, world = create_loop_node(self, "objects", SturdyNode), ToldWorld(self._filter.scene)
        node.complaints = self.complaints
        arm = self._filter.arm.name if world.scene.namespaces else ""
        scenes = ScenePublisher(self, world.scene, {"": arm}, is_real=True)
        EntityServices(node, BRIDGE, world, lambda: scenes.publish(world.scene), self._diagnostics)
        return node

    def _start_loop(self, settings: BridgeSettings) -> None:
        for kind, topic, callback in (
            (JointState, STATE_TOPIC, self._on_state),
            (Float64MultiArray, topics.TORQUES, self._on_torques),
            (Bool, GUARD_HEARTBEAT, lambda ready: self._loop.on_guard(ready.data)),
        ):
            self.loop.create_subscription(
                kind, topic, callback, any_publisher(), event_callbacks=WITHOUT_EVENTS
            )
        steady, timeout = Clock(clock_type=ClockType.STEADY_TIME), settings.state_timeout
        tick_period = max(TICK_PERIOD, min(settings.heartbeat_timeout, timeout) / 20)
        self.loop.create_timer(tick_period, self._loop.on_tick, clock=steady)
        self.create_timer(max(_POLL_PERIOD, timeout / 20), self._poll, clock=steady)

    def _beat(self) -> None:
        self._heartbeat.publish(Bool(data=self._filter.phase is not Phase.HOLDING))
        if (enabled := self._filter.phase is Phase.ENABLED) is not self._announced:
            self._announced = enabled
            self._enabled_topic.publish(Bool(data=enabled))

    def _on_state(self, state: JointState) -> None:
        try:
            stamp, joints, lateness = self._driver.read(state)
            self._loop.on_state(stamp, joints, lateness)
        except CommandError as error:
            self._loop.refuse_state(str(error))
            self._diagnostics.complain("refused_states", self._loop.unreadable)
            return
        self._topics.publish(state.header.stamp, joints)
        if not self._bridge.hand.is_awaited:
            self._wrench.publish(state.header.stamp, self._topics.rows)

    def _on_torques(self, message: Float64MultiArray) -> None:
        answered = math.inf if (stamp := answered_ns(message)) is None else stamp / 1e9
        try:
            self._loop.on_command(message.data, answered, includes_gravity(message))
        except CommandError as error:
            self._diagnostics.complain("refused_commands", f"command refused: {error}")

    def _is_for_sender(self, message: JointTrajectory) -> bool:
        """Under torque, `controller_node` takes a stream from the topic itself."""
        if self._bridge.forwarder.is_under_torque:
            return is_streamed(message)
        if any(abs(value) > AT_REST for value in message.points[-1].velocities):
            raise CommandError("a stream needs torque; enable it through panda/enable_torque")
        return False

    def _on_feedback(self, feedback: Any) -> None:
        """The driver's. While torque is enabled, controller_node says what it desires itself."""
        stamp, point, joints = feedback.header.stamp, feedback.desired, self._filter.robot.joints
        self._desired.publish(to_desired(stamp, joints, point.positions, point.velocities))

    def _poll(self) -> None:
        self._bridge.poll()
        self._waits.poll()
        self._server.wake()
        if self._bridge.has_ended:
            rclpy.try_shutdown()

    async def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> Any:
        if not request.data:
            with stopping():
                disabling = self._bridge.disable()
            return await self._answer(disabling, response, "torque is disabled")
        self._bridge.on_senders(self._senders.conflict())
        return await self._answer(self._bridge.enable(), response, "torque is enabled")

    async def _on_recover(self, request: Trigger.Request, response: Trigger.Response) -> Any:
        success = "the arm is held, and torque is disabled"
        return await self._answer(self._bridge.recover(), response, success)

    def _configure(self, settings: BridgeSettings) -> None:
        self._last_change = self._bridge.configure(settings)

    async def _on_await_payload(self, request: Trigger.Request, response: Trigger.Response) -> Any:
        return await self._answer(self._last_change, response, "the robot has the payload")

    async def _on_home(self, request: Trigger.Request, response: Trigger.Response) -> Any:
        return await self._answer(self._bridge.home_hand(), response, "the hand is homed")

    async def _answer(self, request: Request[str], response: Any, success: str) -> Any:
        if request.answer is None:
            await self._waits.until(lambda: request.answer is not None, math.inf)
        response.success, response.message = not request.answer, request.answer or success
        return response

    def _status(self) -> Status:
        bridge = self._bridge
        bridge.on_senders(self._senders.conflict())
        phase = self._filter.phase
        values = {
            "phase": phase.name.lower(),
            "stop_cause": bridge.stop_cause,
            "needs_recovery": bridge.needs_recovery,
            "guard_ready": self._loop.guard_is_ready(),
        }
        if error := bridge.error():
            return Status(ERROR, error, values)
        if obstacle := bridge.obstacle() or self._filter.liveness.problem(time.monotonic()):
            return Status(WARN, obstacle, values)
        if warning := bridge.hand.warning:
            return Status(WARN, warning, values)
        return Status(OK, f"torque {'enabled' if phase is Phase.ENABLED else 'disabled'}", values)


def main() -> None:
    run_node(
        BridgeNode,
        lambda node: spin_with_loop(node, node.loop, node.objects),
        on_signal=BridgeNode.end,
    )
