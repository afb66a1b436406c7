"""The driver on ROS: `panda_bridge.driver.interface.Driver` says what each method does."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from controller_manager_msgs.srv import ListControllers, SwitchController
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_bridge.driver.profiles import (
    DRIVER_GRIPPER_ACTION,
    DRIVER_TRAJECTORY_ACTION,
    EFFORT_CONTROLLER,
    LIST_SERVICE,
    SWITCH_SERVICE,
    Endpoint,
    Profile,
)
from panda_bridge.driver.ros import requests
from panda_bridge.driver.ros.gripper_client import GripperClient
from panda_bridge.driver.ros.requests import TrajectoryClient
from panda_control.commands import Tolerances
from panda_control.hardware.requests import GripResult, Reply, Request
from panda_control.node.trajectory_messages import to_goal
from panda_control.trajectory import Trajectory
from panda_core.ros.joint_states import JointReader
from panda_core.ros.messages import to_duration, to_seconds
from panda_core.ros.sampler import Sampler

BRIDGE_HEARTBEAT = "panda/bridge_heartbeat"  # True while the effort controller may be active.
GUARD_HEARTBEAT = "panda/guard_heartbeat"  # True while the guard stands ready.


class RosDriver(TrajectoryClient):
    """What a stop under torque needs is on `loop`, and all else on `node`."""

    def __init__(
        self,
        node: Node,
        loop: Node,
        profile: Profile,
        switch_timeout: float,
        report: Callable[[Any], None] = lambda feedback: None,
    ) -> None:
        super().__init__(node, DRIVER_TRAJECTORY_ACTION, report)
        self._node, self._profile, self._switch_timeout = node, profile, switch_timeout
        self._read = JointReader(profile.joints)
        self._efforts = loop.create_publisher(Float64MultiArray, f"{EFFORT_CONTROLLER}/commands", 1)
        self._message = Float64MultiArray(data=[0.0] * 7)
        self._torques = np.asarray(self._message.data)
        self._switch = loop.create_client(SwitchController, SWITCH_SERVICE)
        self._list = loop.create_client(ListControllers, LIST_SERVICE)
        cancel_service = f"{DRIVER_TRAJECTORY_ACTION}/_action/cancel_goal"
        self._cancel = node.create_client(CancelGoal, cancel_service)
        self._clients: dict[str, Any] = {}
        feed = profile.robot_mode
        self._modes = Sampler(node, feed.interface(), feed.name) if self.knows(feed) else None
        if not self._modes:
            node.get_logger().warning(f"{feed.type} is not installed, so a user stop is not seen")

    def connect_services(self, gripper_action: str) -> None:
        """What only the bridge uses. An answer can get lost while a client is still new."""
        profile = self._profile
        self._gripper = GripperClient(
            self._node, gripper_action or DRIVER_GRIPPER_ACTION, is_plain=not gripper_action
        )
        of_hand = profile.homing, profile.hand_move
        used = profile.set_load, profile.set_thresholds, *profile.recovery, *of_hand
        for each in filter(self.knows, filter(None, used)):
            each.message()  # A slip in the profile ends the start, and not a later recovery.
            self._clients[each.name] = (
                self._node.create_client(each.interface(), each.name)
                if each.is_service
                else ActionClient(self._node, each.interface(), each.name)
            )

    def read(self, state: JointState) -> tuple[float, np.ndarray, float]:
        """Its stamp, joints and lateness. Raises a CommandError if it cannot be read."""
        stamp = to_seconds(state.header.stamp)
        return stamp, self._read(state), time.time() - stamp

    def is_there(self) -> bool:
        return self._switch.service_is_ready() and self._efforts.get_subscription_count() > 0

    def knows(self, endpoint: Endpoint) -> bool:
        return endpoint.interface() is not None

    def serves(self, endpoint: Endpoint) -> bool:
        client = self._clients[endpoint.name]
        return client.service_is_ready() if endpoint.is_service else client.server_is_ready()

    def take_mode(self) -> int | None:
        message = self._modes.take() if self._modes else None
        return None if message is None else getattr(message, self._profile.robot_mode.field)

    def send(self, torques: np.ndarray) -> None:
        self._torques[:] = torques
        self._efforts.publish(self._message)

    def switch(self, activate: list[str], deactivate: list[str], strict: bool) -> Request[bool]:
        message = SwitchController.Request(
            activate_controllers=activate,
            deactivate_controllers=deactivate,
            activate_asap=True,
            timeout=to_duration(self._switch_timeout),
        )
        message.strictness = message.STRICT if strict else message.BEST_EFFORT
        return requests.call(self._switch, message, lambda response: response.ok)

    def list_controllers(self) -> Request[dict[str, list[str]]] | None:
        if not self._list.service_is_ready():
            return None
        return requests.call(self._list, ListControllers.Request(), _claims)

    def call(self, endpoint: Endpoint, **fields: object) -> Request[Reply]:
        client, message = self._clients[endpoint.name], endpoint.message(**fields)
        if endpoint.is_service:
            return requests.call(client, message, lambda response: _reply(True, response))
        return requests.send_goal(client, message, _reply, Reply(False, "it was rejected"))

    def pack(
        self, trajectory: Trajectory, tolerances: Tolerances, origin: float | None
    ) -> FollowJointTrajectory.Goal:
        return to_goal(trajectory, tolerances, self._profile.joints, origin)

    def cancel_trajectories(self) -> None:
        if self._cancel.service_is_ready():
            self._cancel.call_async(CancelGoal.Request())

    def takes_grips(self) -> bool:
        return self._gripper.is_ready()

    def grip(self, position: float, force: float) -> Request[GripResult]:
        return self._gripper.send(float(position), float(force))


def _claims(response: ListControllers.Response) -> dict[str, list[str]]:
    """It reads only fields that Humble and Jazzy both have."""
    active = (each for each in response.controller if each.state == "active")
    return {each.name: list(each.claimed_interfaces) for each in active}


def _reply(succeeded: bool, result: Any) -> Reply:
    success = succeeded and getattr(result, "success", getattr(result, "ok", True))
    complaint = getattr(result, "error", "") or getattr(result, "message", "")
    return Reply(success, complaint or ("" if succeeded else "it was aborted"))
