"""The simulator or the real arm on the ROS graph."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import Point, WrenchStamped
from rclpy.publisher import Publisher
from std_msgs.msg import Bool, ColorRGBA
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import Marker, MarkerArray

from panda_control.client.backends.backend import (
    GRIP_TIME,
    Backend,
    Goal,
    Joints,
    Target,
    grip_failure,
    move_failure,
)
from panda_control.client.backends.ros.cameras import take_frame
from panda_control.client.backends.ros.connection import Connection
from panda_control.client.backends.ros.goals import Goals
from panda_control.client.backends.ros.interrupts import deferred_signals
from panda_control.client.backends.ros.servers import Server
from panda_control.client.backends.ros.stepping import Stepping
from panda_control.client.backends.ros.targets import Targets
from panda_control.client.backends.ros.world import Scenery
from panda_control.controller.collision_monitor import Collision
from panda_control.controller.execution import SETTLING_TIME, Tolerances
from panda_control.errors import ExecutionError
from panda_control.motion.surroundings import SceneState
from panda_control.node.trajectory_messages import to_goal
from panda_control.node.wrench_server import TARE_SERVICE
from panda_control.trajectory import Trajectory
from panda_core import topics
from panda_core.arms import Arm
from panda_core.cameras import Frame
from panda_core.errors import PandaError
from panda_core.ros.arms import BRIDGE, PAYLOAD_SERVICE, RECOVERY_SERVICE
from panda_core.ros.messages import any_publisher, from_wrench, latched
from panda_core.ros.sampler import Sampler
from panda_core.ros.torques import ENABLE_SERVICE, ENABLED_TOPIC
from panda_core.scene import Scene
from panda_core.topics import GRIPPER_ACTION, TRAJECTORY_ACTION

_AFTER_RESET = 0.02  # Seconds of the arm's clock, after which the controller has the new state.
_CONTROLLER = "controller_node"


class RosBackend(Backend):
    """`patience` is how many seconds a node may take to appear or answer."""

    def __init__(
        self, namespace: str, patience: float, arm: str = "", stepped: bool = False
    ) -> None:
        super().__init__()
        self._connection = connection = Connection(namespace, patience, arm)
        self._targets = Targets(connection, lambda: self.arm.robot)
        self._wrenches: Sampler | None = None
        self._plans: Publisher | None = None
        self._enabled_torque = self._takes_torque = False
        connection.node.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
        self._moves = Goals(connection, FollowJointTrajectory, TRAJECTORY_ACTION, self.interrupted)
        self._grips = Goals(connection, GripperCommand, GRIPPER_ACTION, self.interrupted)
        try:
            self._server = Server(connection)
            self.is_real = self._server.name == BRIDGE
            self._scenery = Scenery(connection, self.is_real)
            connection.joints()
            self._stepping = (
                Stepping(connection, self._scenery.owner, self.is_real) if stepped else None
            )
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

    def time(self) -> float:
        self.joints()
        return self._connection.clock()

    def situation(self) -> SceneState:
        return self._scenery.situation()

    def show(self, points: np.ndarray) -> None:
        line = Marker(ns="plan", type=Marker.LINE_STRIP, color=ColorRGBA(r=1.0, g=0.6, a=1.0))
        line.header.frame_id, line.scale.x = self.arm.robot.base_link, 0.004
        line.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
        self._plans = self._plans or self._connection.node.create_publisher(
            MarkerArray, topics.PLAN, latched()
        )
        self._plans.publish(MarkerArray(markers=[line]))

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        if self._stepping:
            return self._stepping.wait_until(condition, seconds)
        return self._connection.follow_clock(condition, seconds)

    def glance(self) -> None:
        self._connection.catch_up()

    def follow(self, trajectory: Trajectory, collision_force: float | None) -> Goal:
        def read(status: int, result: FollowJointTrajectory.Result) -> None:
            if status != GoalStatus.STATUS_SUCCEEDED:
                raise move_failure(result.error_string or "it was cancelled")

        self._server.require_alone()
        message = to_goal(trajectory, Tolerances(force=collision_force), self.arm.robot.joints)
        goal = self._moves.send(message, trajectory.end + 2 * SETTLING_TIME, read)
        self._targets.forget()
        return goal

    def grip(self, position: float, force: float) -> Goal:
        self._server.require_alone()
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, force
        return self._grips.send(goal, GRIP_TIME, self._gap_of)

    def _gap_of(self, status: int, result: GripperCommand.Result) -> float:
        if status == GoalStatus.STATUS_SUCCEEDED:
            return result.position
        if self.is_real:
            raise grip_failure(result.position, self._connection.last_refusal())
        if self._connection.parameters(_CONTROLLER, "mode") == ["released"]:
            raise ExecutionError("the mode is released; set it to tracking first")
        raise grip_failure(result.position, "check what is in the way, and the controller's log")

    def set_target(self, target: Target) -> None:
        self._require_torque()
        self._targets.set(target)

    def jog(self, values: np.ndarray) -> Collision | None:
        self._require_torque()
        return self._targets.jog(values)

    def _require_torque(self) -> None:
        self._server.require_alone()
        self._connection.catch_up()
        if self.is_real and not self._takes_torque:
            raise ExecutionError("torque is disabled or was stopped; call enable_torque")

    def withdraw_target(self) -> None:
        self._targets.withdraw()

    def wrench(self) -> np.ndarray:
        connection, topic = self._connection, topics.WRENCH
        self._wrenches = self._wrenches or connection.sampler(
            WrenchStamped, topic, any_publisher(), "wrenches"
        )
        return from_wrench(connection.next_of(self._wrenches, topic).wrench)

    def tare(self) -> None:
        self.wrench()  # After a new payload, there is none for a moment.
        self._trigger(TARE_SERVICE)
        self.wrench()  # It may have been on its way before the tare.

    def set_gains(self, gains: Mapping[str, Any]) -> None:
        self._connection.set_parameters(_CONTROLLER, gains)
        self._targets.forget_gains()

    def set_contact_settings(self, values: Mapping[str, Any]) -> None:
        if not self.is_real:
            self.set_gains(values)
            return
        # The robot takes a payload only while no controller has it.
        pauses = self._enabled_torque and self._takes_torque and set(values) != {"collision_force"}
        if pauses:
            self.enable_torque(False)
        self._connection.set_parameters(BRIDGE, values)
        if self._connection.has_node(_CONTROLLER):
            self.set_gains(values)
        self._trigger(PAYLOAD_SERVICE)
        if pauses:
            self.enable_torque(True)

    def recover(self) -> None:
        if self.is_real:
            self._trigger(RECOVERY_SERVICE)
            self._enabled_torque = False

    def _trigger(self, service: str) -> None:
        if not (reply := self._connection.call(Trigger, service)).success:
            raise ExecutionError(reply.message)

    def enable_torque(self, enabled: bool) -> None:
        if not self.is_real:
            return
        if enabled:
            self._server.require_alone()
        self._connection.catch_up()
        is_another_clients = self._takes_torque and not self._enabled_torque
        reply = self._connection.call(SetBool, ENABLE_SERVICE, data=enabled)
        if not reply.success:
            raise ExecutionError(reply.message)
        self._enabled_torque = enabled and not is_another_clients
        self._targets.forget()
        self._connection.require(lambda: self._takes_torque == enabled, ENABLED_TOPIC)

    def of_arm(self, name: str) -> "RosBackend":
        namespace = self._connection.node.get_namespace().rpartition("/")[0] or "/"
        return RosBackend(namespace, self._connection.patience, name, bool(self._stepping))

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
        if self._stepping:
            self._stepping.find_time()
        self.wait_until(lambda: False, _AFTER_RESET)

    def set_joint(self, name: str, position: float) -> None:
        self._require_simulator(f"setting {name}")
        self._scenery.set_joint(name, position)

    def camera(self, name: str, width: int, height: int) -> Frame:
        self._require_simulator("a picture")
        return take_frame(self._connection, self._scenery.owner, name, (width, height))

    def close(self) -> None:
        if self._enabled_torque and self._connection.context.ok():
            with suppress(PandaError):  # The bridge's own stops remain.
                self.enable_torque(False)
        if self._stepping:
            self._stepping.close()
        self._connection.close()

    def _on_enabled(self, message: Bool) -> None:
        self._takes_torque = message.data
