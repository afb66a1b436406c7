"""The simulator or the real arm on the ROS graph."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from panda_control.client.backend import (
    GRIP_TIME,
    Backend,
    CutShort,
    Joints,
    grip_failure,
    move_failure,
)
from panda_control.client.ros.connection import Connection
from panda_control.client.ros.goals import Goals
from panda_control.client.ros.interrupts import deferred_signals
from panda_control.client.ros.scenery import Scenery
from panda_control.client.ros.servers import Server
from panda_control.errors import ExecutionError
from panda_control.execution import SETTLING_TIME, Tolerances
from panda_control.ros.trajectories import (
    GRIPPER_ACTION,
    TARGET_TOPIC,
    TRAJECTORY_ACTION,
    WITHDRAWAL_TOPIC,
    to_goal,
)
from panda_control.trajectory import Trajectory
from panda_core.arms import Arm
from panda_core.errors import PandaError, ParameterError
from panda_core.ros.arms import BRIDGE
from panda_core.ros.messages import latched, to_pose, to_stamp
from panda_core.ros.torques import ENABLE_SERVICE, ENABLED_TOPIC
from panda_core.scene import Scene
from panda_core.spatial import quaternion_of

_WITHDRAWAL_PATIENCE = Duration(seconds=1.5)
_AFTER_RESET = 0.02  # Seconds of the arm's clock, after which the controller has the new state.


class RosBackend(Backend):
    """`patience` is how many seconds a node may take to appear or answer."""

    def __init__(self, namespace: str, patience: float, arm: str = "") -> None:
        super().__init__()
        self._connection = connection = Connection(namespace, patience, arm)
        self._targets = connection.node.create_publisher(PoseStamped, TARGET_TOPIC, 1)
        self._withdrawals = connection.node.create_publisher(Time, WITHDRAWAL_TOPIC, 1)
        self._target_stamp: Time | None = None  # All targets up to a withdrawal share it.
        self._enabled_torque = self._takes_torque = False
        connection.node.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
        self._moves = Goals(connection, FollowJointTrajectory, TRAJECTORY_ACTION)
        self._grips = Goals(connection, GripperCommand, GRIPPER_ACTION)
        try:
            self._server = Server(connection)
            self._scenery = Scenery(connection)
            connection.joints()
        except BaseException:
            connection.close()
            raise

    @property
    def scene(self) -> Scene:
        return self._scenery.scene

    @property
    def arm(self) -> Arm:
        return self._scenery.arm

    def catch_up(self) -> None:
        self._scenery.catch_up()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A signal may end the program without `close`, so the target goes first."""
        with deferred_signals(self.interrupted):
            try:
                yield
            finally:
                if self.interrupted.is_set():
                    self.withdraw_target()

    def joints(self) -> Joints:
        return self._connection.joints()

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        return self._connection.follow_clock(condition, seconds)

    def follow(self, trajectory: Trajectory, cut_short: CutShort) -> None:
        self._server.require_alone()
        goal = to_goal(trajectory, Tolerances(), self.arm.robot.joints)
        status, result = self._moves.run(goal, trajectory.end + 2 * SETTLING_TIME, cut_short)
        self._target_stamp = None  # The move took its place.
        if status != GoalStatus.STATUS_SUCCEEDED:
            raise move_failure(result.error_string)

    def grip(self, position: float, force: float, cut_short: CutShort) -> float:
        self._server.require_alone()
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, force
        status, result = self._grips.run(goal, GRIP_TIME, cut_short)
        if status == GoalStatus.STATUS_SUCCEEDED:
            return result.position
        if self._server.name == BRIDGE:
            raise grip_failure(result.position, self._connection.last_refusal())
        self._require_mode_other_than("released")
        raise grip_failure(result.position, "check what is in the way, and the controller's log")

    def set_target(self, pose: np.ndarray) -> None:
        self._server.require_alone()
        self._connection.catch_up()
        if self._server.name == BRIDGE and not self._takes_torque:
            raise ExecutionError("torque is disabled or was stopped; call enable_torque")
        if self._target_stamp is None:
            self._require_mode_other_than("floating", "released")
            for topic in self._targets, self._withdrawals:
                self._connection.require(topic.get_subscription_count, "controller_node")
            self._target_stamp = to_stamp(time.time_ns())
        message = PoseStamped(pose=to_pose(pose[:3, 3], quaternion_of(pose[:3, :3])))
        message.header.frame_id, message.header.stamp = self.arm.robot.base_link, self._target_stamp
        self._targets.publish(message)

    def withdraw_target(self) -> None:
        """Only the controller knows whether the arm still follows it, or by now someone else."""
        stamp, self._target_stamp = self._target_stamp, None
        if stamp is not None and self._connection.context.ok():
            self._withdrawals.publish(stamp)
            self._withdrawals.wait_for_all_acked(_WITHDRAWAL_PATIENCE)

    def set_gains(self, gains: Mapping[str, Any]) -> None:
        changes = [Parameter(name, value=value).to_parameter_msg() for name, value in gains.items()]
        service = "controller_node/set_parameters_atomically"
        result = self._connection.call(SetParametersAtomically, service, parameters=changes).result
        if not result.successful:
            raise ParameterError(result.reason)

    def enable_torque(self, enabled: bool) -> None:
        if self._server.name != BRIDGE:
            return
        if enabled:
            self._server.require_alone()
        self._connection.catch_up()
        is_another_clients = self._takes_torque and not self._enabled_torque
        reply = self._connection.call(SetBool, ENABLE_SERVICE, data=enabled)
        if not reply.success:
            raise ExecutionError(reply.message)
        self._enabled_torque, self._target_stamp = enabled and not is_another_clients, None
        self._connection.require(lambda: self._takes_torque == enabled, ENABLED_TOPIC)

    def of_arm(self, name: str) -> "RosBackend":
        namespace = self._connection.node.get_namespace().rpartition("/")[0] or "/"
        return RosBackend(namespace, self._connection.patience, name)

    def add_object(self, name: str, mjcf: str, pose: np.ndarray) -> None:
        self._scenery.add(name, mjcf, pose)

    def place_object(self, name: str, pose: np.ndarray) -> None:
        self._scenery.place(name, pose)

    def remove_object(self, name: str) -> None:
        self._scenery.remove(name)

    def object_pose(self, name: str) -> np.ndarray:
        self._require_simulator(f"the pose of {name}, which can move,")
        return self._scenery.pose(name)

    def reset(self) -> None:
        self._require_simulator("a reset")
        self._scenery.reset()
        self.wait_until(lambda: False, _AFTER_RESET)

    def _require_simulator(self, wish: str) -> None:
        if self._server.name == BRIDGE:
            raise PandaError(f"{wish} needs a simulator, and this is a real arm or its mock")

    def close(self) -> None:
        if self._enabled_torque and self._connection.context.ok():
            with suppress(PandaError):  # The bridge's own stops remain.
                self.enable_torque(False)
        self._connection.close()

    def _on_enabled(self, message: Bool) -> None:
        self._takes_torque = message.data

    def _parameter(self, node: str, name: str) -> str:
        reply = self._connection.call(GetParameters, f"{node}/get_parameters", names=[name])
        return reply.values[0].string_value

    def _require_mode_other_than(self, *modes: str) -> None:
        if (mode := self._parameter("controller_node", "mode")) in modes:
            raise ExecutionError(f"the mode is {mode}; set it to tracking first")
