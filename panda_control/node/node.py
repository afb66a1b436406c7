"""`controller_node`: answers each joint state with one torque message."""

import threading
from functools import partial

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from panda_control.controller import Controller
from panda_control.execution import Execution, Tolerances
from panda_control.laws.gripper import GripperGoal
from panda_control.poses import checked_target
from panda_control.ros import trajectories
from panda_control.ros.goals import GoalServer
from panda_control.ros.jobs import GripperJob, TrajectoryJob
from panda_control.ros.trajectories import (
    GRIPPER_ACTION,
    OWN_TRAJECTORY_ACTION,
    TRAJECTORY_ACTION,
    TRAJECTORY_TOPIC,
)
from panda_control.settings import ControllerSettings
from panda_core.errors import CommandError
from panda_core.robot import ARM_JOINTS, BASE_LINK, FINGER_JOINTS
from panda_core.ros.diagnostics import OK, WARN, Diagnostics, Status
from panda_core.ros.joint_states import JointReader
from panda_core.ros.loop import (
    WITHOUT_CLOCK_TOPIC,
    WITHOUT_EVENTS,
    create_loop_node,
    spin_with_loop,
)
from panda_core.ros.messages import any_publisher, from_pose, latched, to_nanoseconds, to_seconds
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.torques import ENABLED_TOPIC, TORQUE_TOPIC, answer

_FEEDBACK_PERIOD = 0.02


class ControllerNode(Node):
    def __init__(self) -> None:
        super().__init__("controller_node", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._lock = threading.Lock()
        settings = declare_parameters(self, ControllerSettings, self._configure)
        self._controller = Controller(settings)
        self._diagnostics = Diagnostics(
            self, self._status, ["rejected_goals", "refused_targets", "refused_states"]
        )
        self._read = JointReader(ARM_JOINTS + FINGER_JOINTS)
        self._torques: Publisher | None = None
        self._configure(settings)
        self._desired = self.create_publisher(JointState, trajectories.DESIRED_TOPIC, 100)
        self._states = self._states_at_last_report = 0
        self._feedback_time = 0.0

        self.create_subscription(PoseStamped, "panda/target_pose", self._on_target, any_publisher())
        self._servers = self._serve_actions(settings.on_hardware)
        self.loop = create_loop_node(self)
        self.loop.create_subscription(
            JointState,
            "panda/joint_states",
            self._on_state,
            any_publisher(),
            event_callbacks=WITHOUT_EVENTS,
        )
        self.get_logger().info(f"mode {settings.mode}; waiting for panda/joint_states")

    def _serve_actions(self, on_hardware: bool) -> list[GoalServer]:
        serve = partial(GoalServer, self, diagnostics=self._diagnostics)
        if on_hardware:
            self.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
            return [serve(FollowJointTrajectory, OWN_TRAJECTORY_ACTION, self._begin_trajectory)]
        self.create_subscription(
            JointTrajectory, TRAJECTORY_TOPIC, self._on_trajectory, any_publisher()
        )
        return [
            serve(FollowJointTrajectory, TRAJECTORY_ACTION, self._begin_trajectory),
            serve(GripperCommand, GRIPPER_ACTION, self._begin_grip),
        ]

    def _on_enabled(self, message: Bool) -> None:
        with self._lock:
            self._controller.enabled = message.data

    def _on_state(self, state: JointState) -> None:
        try:
            joints = self._read(state)
        except CommandError as error:
            self._diagnostics.complain("refused_states", str(error))
            return
        self._states += 1
        time = to_seconds(state.header.stamp)
        with self._lock:
            if not self._torques:
                return
            command = self._controller.update(time, *joints)
            self._torques.publish(answer(command, state.header.stamp))
            desired = self._controller.reference
        if desired is not None and self._desired.get_subscription_count():
            self._desired.publish(
                trajectories.to_desired(state.header.stamp, *desired[:2].tolist())
            )
        if not 0 < time - self._feedback_time < _FEEDBACK_PERIOD:
            self._feedback_time = time
            self._wake_servers()

    def _wake_servers(self) -> None:
        for server in self._servers:
            server.wake()

    def _follow(self, message: JointTrajectory, tolerances: Tolerances) -> Execution:
        controller = self._controller
        with self._lock:
            now, current = controller.time, controller.starting_point()
        trajectory = trajectories.accept(message, now, current)  # Too slow to hold the lock for.
        can_wait = not to_nanoseconds(message.header.stamp) and np.abs(current[1]).max() < 1e-2
        with self._lock:
            return controller.follow(trajectory, controller.time if can_wait else now, tolerances)

    def _begin_trajectory(self, goal: FollowJointTrajectory.Goal) -> TrajectoryJob:
        execution = self._follow(goal.trajectory, trajectories.tolerances_of(goal))
        return TrajectoryJob(self._controller, self._lock, execution)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        try:
            if message.points:
                self._follow(message, Tolerances())
            else:
                with self._lock:
                    self._controller.stop("an empty trajectory stopped it")
        except CommandError as error:
            self._diagnostics.refuse("rejected_goals", f"trajectory rejected: {error}")
        self._wake_servers()

    def _begin_grip(self, goal: GripperCommand.Goal) -> GripperJob:
        try:
            with self._lock:
                grip = self._controller.grip(goal.command.position, goal.command.max_effort)
        except CommandError as error:
            # The real driver accepts every goal, and then aborts a bad one.
            self._diagnostics.refuse("rejected_goals", f"gripper goal aborted: {error}")
            grip = GripperGoal(0.0, 0.0, done=True, failure=str(error))
        return GripperJob(self._controller.gripper, self._lock, grip)

    def _on_target(self, message: PoseStamped) -> None:
        try:
            if (frame := message.header.frame_id) not in ("", BASE_LINK):
                raise CommandError(f"its frame must be {BASE_LINK}, not '{frame[:80]}'")
            target = checked_target(*from_pose(message.pose))
            with self._lock:
                self._controller.set_target(*target)
        except CommandError as error:
            self._diagnostics.complain("refused_targets", f"target refused: {error}")

    def _configure(self, settings: ControllerSettings) -> None:
        with self._lock:
            self._controller.configure(settings)
            # With no publisher left, the node that takes over is alone on the topic.
            if settings.mode != "released":
                self._torques = self._torques or self.create_publisher(
                    Float64MultiArray, TORQUE_TOPIC, 1
                )
            elif self._torques:
                self.destroy_publisher(self._torques)
                self._torques = None

    def _status(self) -> Status:
        self._wake_servers()  # For goals that ended while no states came.
        states = self._states - self._states_at_last_report
        self._states_at_last_report += states
        values = {
            "law": self._controller.law,
            "states_per_second": states,
            "enabled": self._controller.enabled,
        }
        if not states:
            return Status(WARN, "no joint states", values)
        return Status(OK, self._controller.law, values)


def main() -> None:
    run_node(ControllerNode, lambda node: spin_with_loop(node, node.loop))
