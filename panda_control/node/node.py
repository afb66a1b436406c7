"""`controller_node`: answers each joint state with one torque message."""

from typing import Any

from builtin_interfaces.msg import Time
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from panda_control import wire
from panda_control.controller.controller import Controller
from panda_control.node.command_server import CommandServer
from panda_control.node.law_messages import from_answer
from panda_control.node.target_topics import COLLISION_TOPIC, TargetTopics
from panda_control.node.trajectory_messages import is_streamed, to_desired, to_stream_part
from panda_control.node.wrench_server import WrenchServer
from panda_control.settings import ControllerSettings
from panda_core import topics
from panda_core.errors import CommandError, ModelError
from panda_core.ros.arms import CONTROLLER
from panda_core.ros.diagnostics import OK, WARN, Status
from panda_core.ros.faults import SturdyNode
from panda_core.ros.joint_states import JointReader
from panda_core.ros.loop import (
    WITH_OWN_CLOCK,
    WITHOUT_EVENTS,
    DirectExecutor,
    create_loop_node,
    set_clock,
    spin_with_loop,
)
from panda_core.ros.messages import any_publisher, latched, to_seconds, to_stamp
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.scenes import SceneFollower
from panda_core.ros.torques import ENABLED_TOPIC, answer
from panda_core.scene import Scene

_FEEDBACK_PERIOD = 0.02
_NOTABLE_SOFTNESS = 0.9


class ControllerNode(SturdyNode):
    def __init__(self) -> None:
        super().__init__(CONTROLLER, cli_args=WITH_OWN_CLOCK)
        self._first_settings = settings = declare_parameters(
            self, ControllerSettings, self._configure
        )
        self._diagnostics = self.report_status(
            self._status, ["rejected_goals", "refused_targets", "refused_states"]
        )
        self._torques: Publisher | None = None
        # Without a model of its own, this first controller gets no state: it only keeps settings.
        self._drive(Controller(settings, arm=self.get_namespace().rpartition("/")[2]))
        self._follower = (
            None
            if settings.model
            else SceneFollower(self, self._on_scene, True, settings.on_hardware)
        )
        self._configure(settings)
        self._desired = self.create_publisher(JointState, topics.DESIRED, 100)
        self._states = self._states_at_last_report = 0
        self._feedback_time, self._last_reset = 0.0, ""

        self._collisions = self.create_publisher(String, COLLISION_TOPIC, 10)
        TargetTopics(self, lambda: self._controller, self._diagnostics)
        # On a real arm, the bridge serves the actions and the wrench.
        self._wrench, is_public = None, not settings.on_hardware
        self._server = CommandServer(
            self,
            CONTROLLER,
            lambda: self._controller,
            self._take_stream,
            self._diagnostics,
            is_public,
        )
        if is_public:
            self._wrench = WrenchServer(self, CONTROLLER, lambda: self._controller)
        else:
            self.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
        self.loop = create_loop_node(self)
        self._stamp = Time()
        self._last_answer: Float64MultiArray | None = None
        for kind, topic, callback, qos in (
            (Float64MultiArray, f"{CONTROLLER}/{wire.ANSWERS}", self._on_answer, 10),
            (JointState, topics.STATES, self._on_state, any_publisher()),
        ):
            self.loop.create_subscription(
                kind, topic, callback, qos, event_callbacks=WITHOUT_EVENTS
            )
        self.get_logger().info(f"mode {settings.mode}; waiting for panda/joint_states")

    def _drive(self, controller: Controller) -> None:
        controller.on_collision = lambda hit: self._collisions.publish(String(data=str(hit)))
        controller.change = self._change  # type: ignore[method-assign]
        controller.first_settings = self._first_settings
        # As one value, since the loop's thread must not read a state for another controller.
        self._driven = controller, JointReader(controller.arm.joint_names)

    @property
    def _controller(self) -> Controller:
        return self._driven[0]

    def _change(self, **values: Any) -> None:
        self.set_parameters_atomically(
            [Parameter(name, value=each) for name, each in values.items()]
        )

    def _on_scene(self, scene: Scene, arm: str) -> None:
        if scene.namespaces and not arm:
            names = ", ".join(scene.namespaces)
            raise ModelError(
                f"the scene has several arms; start a controller in each namespace: {names}"
            )
        old, new = self._controller, Controller(self._controller.settings, scene, arm)
        new.enabled = old.enabled
        self._drive(new)
        old.forget_state("the simulator or the bridge was started again")

    def _take_stream(self, message: JointTrajectory) -> bool:
        """On a real arm, the bridge takes all else that comes on the topic."""
        controller = self._controller
        if is_ours := controller.enabled and is_streamed(message):
            controller.start(to_stream_part(message, controller.joints))
        return is_ours or controller.settings.on_hardware

    def _on_enabled(self, message: Bool) -> None:
        self._controller.enabled = message.data

    def _on_state(self, state: JointState) -> None:
        if self._follower and self._follower.problem:
            return
        (controller, read), stamp = self._driven, state.header.stamp
        try:
            time, joints = to_seconds(stamp), read(state)
        except CommandError as error:
            self._diagnostics.complain("refused_states", str(error))
            return
        self._states, self._stamp = self._states + 1, stamp
        with controller.lock:
            if state.header.frame_id != self._last_reset:
                self._last_reset = state.header.frame_id
                controller.forget_state()
            is_repeated = time == controller.time
            if (torques := controller.update(time, *joints)) is not None:
                self._send(answer(torques, stamp, with_gravity=True))
            elif is_repeated and self._last_answer:  # Lock-step must go on waiting for a law.
                self._send(self._last_answer)
            desired = controller.reference
        if self._wrench:
            self._wrench.publish(stamp, joints)
        if desired is not None and self._desired.get_subscription_count():
            self._desired.publish(to_desired(stamp, controller.joints, *desired[:2].tolist()))
        if not 0 < time - self._feedback_time < _FEEDBACK_PERIOD:
            self._feedback_time = time
            set_clock(self, stamp)
            self._server.wake()

    def _on_answer(self, message: Float64MultiArray) -> None:
        try:
            key, answered, torque = from_answer(message)
        except CommandError as error:
            self._diagnostics.complain("refused_targets", str(error))
            return
        with (controller := self._controller).lock:
            if (torques := controller.answer(key, answered, torque)) is not None:
                time = controller.answered_time
                stamp = self._stamp if time == controller.time else to_stamp(round(time * 1e9))
                self._send(answer(torques, stamp, with_gravity=True))
        if torque is None:
            self._server.wake()

    def _send(self, message: Float64MultiArray) -> None:
        self._last_answer = message
        if self._torques:
            self._torques.publish(message)

    def _configure(self, settings: ControllerSettings) -> None:
        with self._controller.lock:
            self._controller.configure(settings)
            # With no publisher left, the node that takes over is alone on the topic.
            if settings.mode != "released":
                self._torques = self._torques or self.create_publisher(
                    Float64MultiArray, topics.TORQUES, 1
                )
            elif self._torques:
                self.destroy_publisher(self._torques)
                self._torques = None

    def _status(self) -> Status:
        self._server.wake()  # For goals that ended while no states came.
        states = self._states - self._states_at_last_report
        self._states_at_last_report += states
        controller = self._controller
        late, softness = controller.lateness.seconds, controller.softness
        values = {
            "law": controller.law,
            "states_per_second": states,
            "enabled": controller.enabled,
            "lateness": f"{late:.4f}",
            "softness": f"{softness:.2f}",
        }
        if self._follower and self._follower.problem:
            return Status(WARN, self._follower.problem, values)
        if not states:
            return Status(WARN, "no joint states", values)
        if softness < _NOTABLE_SOFTNESS:
            sentence = (
                f"torques act {late * 1000:.0f} ms late, so the arm is softened to "
                f"{softness**2:.0%} of its stiffness; shorten control_period, or unload the machine"
            )
            self.get_logger().warning(sentence, throttle_duration_sec=30)
            return Status(WARN, sentence, values)
        return Status(OK, controller.law, values)


def main() -> None:
    run_node(
        ControllerNode, lambda node: spin_with_loop(node, node.loop, loop_executor=DirectExecutor)
    )
