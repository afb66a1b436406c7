"""`controller_node`: answers each joint state with one torque message."""

import threading
from typing import NamedTuple

from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from panda_control.controller.controller import Controller, Departure, OutrunError
from panda_control.controller.execution import Tolerances
from panda_control.controller.gripper import GripperGoal
from panda_control.motion import checks
from panda_control.node import trajectory_messages
from panda_control.node.goal_server import GoalServer
from panda_control.node.jobs import GripperJob, TrajectoryJob
from panda_control.node.target_topics import COLLISION_TOPIC, Streams
from panda_control.node.trajectory_messages import OWN_TRAJECTORY_ACTION
from panda_control.node.trajectory_server import CheckAgain, TrajectoryServer
from panda_control.node.wrench_server import WrenchServer
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core import topics
from panda_core.errors import CommandError, ModelError
from panda_core.ros.diagnostics import OK, WARN, Diagnostics, Status
from panda_core.ros.joint_states import JointReader
from panda_core.ros.loop import (
    WITH_OWN_CLOCK,
    WITHOUT_EVENTS,
    create_loop_node,
    set_clock,
    spin_with_loop,
)
from panda_core.ros.messages import any_publisher, latched, to_nanoseconds, to_seconds
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.scenes import SceneFollower
from panda_core.ros.torques import ENABLED_TOPIC, answer
from panda_core.scene import Scene
from panda_core.topics import GRIPPER_ACTIONS, TRAJECTORY_ACTION

_FEEDBACK_PERIOD = 0.02
_NOTABLE_SOFTNESS = 0.9


class _Checked(NamedTuple):
    goal: FollowJointTrajectory.Goal
    trajectory: Trajectory
    departure: Departure
    tolerances: Tolerances


class ControllerNode(Node):
    def __init__(self) -> None:
        super().__init__("controller_node", cli_args=WITH_OWN_CLOCK)
        self._lock = threading.Lock()
        settings = declare_parameters(self, ControllerSettings, self._configure)
        self._diagnostics = Diagnostics(
            self, self._status, ["rejected_goals", "refused_targets", "refused_states"]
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
        self._feedback_time = 0.0

        self._collisions = self.create_publisher(String, COLLISION_TOPIC, 10)
        Streams(self, self._lock, lambda: self._controller, self._diagnostics)
        self._wrench = None  # On a real arm, the bridge serves it.
        if not settings.on_hardware:
            self._wrench = WrenchServer(self, self._lock, lambda: self._controller.sensor)
        self._servers = self._serve_actions(settings.on_hardware)
        self.loop = create_loop_node(self)
        self.loop.create_subscription(
            JointState,
            topics.STATES,
            self._on_state,
            any_publisher(),
            event_callbacks=WITHOUT_EVENTS,
        )
        self.get_logger().info(f"mode {settings.mode}; waiting for panda/joint_states")

    def _drive(self, controller: Controller) -> None:
        checked_arm = controller.new_dynamics()
        controller.on_collision = lambda hit: self._collisions.publish(String(data=str(hit)))
        with self._lock:
            self._controller, self._checked_arm = controller, checked_arm
            self._read, self._robot = JointReader(controller.arm.joint_names), controller.arm.robot

    def _on_scene(self, scene: Scene, arm: str) -> None:
        if scene.namespaces and not arm:
            names = ", ".join(scene.namespaces)
            raise ModelError(
                f"the scene has several arms; start a controller in each namespace: {names}"
            )
        old, new = self._controller, Controller(self._controller.settings, scene, arm)
        new.enabled = old.enabled
        self._drive(new)
        old.stop(reason := "the simulator or the bridge was started again")
        old.gripper.stop(reason)

    def _serve_actions(self, on_hardware: bool) -> list[GoalServer]:
        action = OWN_TRAJECTORY_ACTION if on_hardware else TRAJECTORY_ACTION
        steps = self._check_trajectory, self._begin_trajectory, self._stop
        intake = TrajectoryServer(self, action, *steps, self._take_stream, self._diagnostics)
        if on_hardware:
            self.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
            return [intake]
        grip = self._begin_grip, self._diagnostics
        return [
            intake,
            *(GoalServer(self, GripperCommand, name, *grip) for name in GRIPPER_ACTIONS),
        ]

    def _take_stream(self, message: JointTrajectory) -> bool:
        """On a real arm, the bridge takes all else that comes on the topic."""
        controller = self._controller
        if is_ours := controller.enabled and trajectory_messages.is_streamed(message):
            times, points = trajectory_messages.read(message, self._robot.joints)
            with self._lock:
                controller.stream(
                    times + trajectory_messages.delay_of(message, controller.time), points
                )
        return is_ours or controller.settings.on_hardware

    def _on_enabled(self, message: Bool) -> None:
        with self._lock:
            self._controller.enabled = message.data

    def _on_state(self, state: JointState) -> None:
        if self._follower and self._follower.problem:
            return
        time = to_seconds(state.header.stamp)
        with self._lock:
            try:
                joints = self._read(state)
            except CommandError as error:
                self._diagnostics.complain("refused_states", str(error))
                return
            self._states += 1
            if self._torques:
                command = self._controller.update(time, *joints)
                self._torques.publish(answer(command, state.header.stamp, with_gravity=True))
            else:
                self._controller.sensor.observe(time, *joints[:, :7])
            desired = self._controller.reference
        if self._wrench:
            self._wrench.publish(state.header.stamp)
        if desired is not None and self._desired.get_subscription_count():
            self._desired.publish(
                trajectory_messages.to_desired(
                    state.header.stamp, self._robot.joints, *desired[:2].tolist()
                )
            )
        if not 0 < time - self._feedback_time < _FEEDBACK_PERIOD:
            self._feedback_time = time
            set_clock(self, state.header.stamp)
            self._wake_servers()

    def _wake_servers(self) -> None:
        for server in self._servers:
            server.wake()

    def _check_trajectory(
        self, goal: FollowJointTrajectory.Goal, braking: bool = False
    ) -> _Checked:
        controller, joints = self._controller, self._robot.joints
        tolerances = trajectory_messages.tolerances_of(goal, joints)
        times, points = trajectory_messages.read(goal.trajectory, joints)
        with self._lock:
            departure = controller.brake_for_departure() if braking else controller.departure()
        times += trajectory_messages.delay_of(goal.trajectory, departure.time)
        arm, allowed = self._checked_arm, tolerances.path[0]
        trajectory = checks.accept(times, points, departure.sample, arm, allowed)
        return _Checked(goal, trajectory, departure, tolerances)

    def _begin_trajectory(self, checked: _Checked) -> TrajectoryJob:
        goal, trajectory, departure, tolerances = checked
        can_wait = not to_nanoseconds(goal.trajectory.header.stamp)
        try:
            with self._lock:
                execution = self._controller.follow(trajectory, departure, tolerances, can_wait)
        except OutrunError as error:
            if can_wait and to_nanoseconds(goal.trajectory.points[0].time_from_start) > 0:
                # It may start anywhere, and so it does from the end of a stop.
                raise CheckAgain(str(error), lambda: self._check_trajectory(goal, True)) from None
            raise
        return TrajectoryJob(self._controller, self._lock, execution)

    def _stop(self, reason: str) -> None:
        with self._lock:
            self._controller.stop(reason)

    def _begin_grip(self, goal: GripperCommand.Goal) -> GripperJob:
        try:
            with self._lock:
                grip = self._controller.grip(goal.command.position, goal.command.max_effort)
        except CommandError as error:
            # The real driver accepts every goal, and then aborts a bad one.
            self._diagnostics.refuse("rejected_goals", f"gripper goal aborted: {error}")
            grip = GripperGoal(0.0, 0.0, done=True, failure=str(error))
        return GripperJob(self._controller.gripper, self._lock, grip)

    def _configure(self, settings: ControllerSettings) -> None:
        with self._lock:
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
        self._wake_servers()  # For goals that ended while no states came.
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
    run_node(ControllerNode, lambda node: spin_with_loop(node, node.loop))
