"""Publishes the driver's states under the names that the simulator serves."""

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import JointState

from panda_control.hardware.hand import Hand
from panda_core.dynamics import Dynamics, wrench_from_torques
from panda_core.ros.messages import any_publisher, to_nanoseconds
from panda_core.ros.states import StateTopics
from panda_core.spatial import quaternion_of


class BridgeTopics:
    """Nothing is published while `hand` is awaited. `arm` is for this class alone.

    A gripper of which nothing is heard is shown wide open, where it needs the most room.
    """

    def __init__(self, node: Node, arm: Dynamics, hand: Hand) -> None:
        self._arm, self._hand, self.frame = arm, hand, arm.robot.base_link
        self._states = StateTopics(node, arm.arm.joint_names, self, grippers=[hand.gripper])
        self._joints = np.zeros((3, 7))
        self.rows = self._states.rows
        if hand.gripper:
            self.rows[0][7:] = hand.gripper.opened
        if hand.states_topic:
            node.create_subscription(JointState, hand.states_topic, self._on_hand, any_publisher())

    def _on_hand(self, state: JointState) -> None:
        if (posture := self._hand.on_state(state.name, state.position)) is not None:
            self.rows[0][7:] = posture

    def publish(self, stamp: Time, joints: np.ndarray) -> None:
        if not self._hand.is_awaited:
            position, velocity, effort = self.rows
            position[:7], velocity[:7], effort[:7] = self._joints = joints
            self._states.publish(to_nanoseconds(stamp))

    def tcp_pose(self) -> tuple[np.ndarray, np.ndarray]:
        point, rotation = self._arm.update(self._joints[0]).tcp()
        return point, quaternion_of(rotation)

    def external_wrench(self) -> np.ndarray:
        arm = self._arm.update(*self._joints[:2])
        expected = arm.bias() + arm.arm.sensors.offset
        return wrench_from_torques(arm.jacobian(), expected - self._joints[2])
