"""Publishes the driver's states under the names that the simulator serves."""

from collections.abc import Callable

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import JointState

from panda_bridge.driver.profiles import FINGER_TOPIC
from panda_core.dynamics import Dynamics, wrench_from_torques
from panda_core.ros.messages import any_publisher, to_nanoseconds
from panda_core.ros.states import StateTopics
from panda_core.spatial import quaternion_of


class BridgeTopics:
    """Nothing is published while it `awaits_hand`, to hear where the fingers are.

    `on_gap` gets the distance between them each time that it does. `arm` is for this class alone.
    """

    def __init__(self, node: Node, arm: Dynamics, on_gap: Callable[[float], None]) -> None:
        self._arm, self._on_gap = arm, on_gap
        self.frame, self.awaits_hand = arm.robot.base_link, bool(arm.arm.gripper)
        self._states = StateTopics(node, arm.arm.joint_names, self, grippers=[arm.arm.gripper])
        self._joints = np.zeros((3, 7))
        self.rows = self._states.rows
        if self.awaits_hand:
            node.create_subscription(JointState, FINGER_TOPIC, self._on_fingers, any_publisher())

    def _on_fingers(self, state: JointState) -> None:
        for name, position in zip(state.name, state.position, strict=False):
            if name.endswith("finger_joint1") and np.isfinite(position):
                self.rows[0][7:], self.awaits_hand = position, False
                self._on_gap(2 * position)

    def publish(self, stamp: Time, joints: np.ndarray) -> None:
        if not self.awaits_hand:
            position, velocity, effort = self.rows
            position[:7], velocity[:7], effort[:7] = self._joints = joints
            self._states.publish(to_nanoseconds(stamp))

    def tcp_pose(self) -> tuple[np.ndarray, np.ndarray]:
        point, rotation = self._arm.update(self._joints[0]).tcp()
        return point, quaternion_of(rotation)

    def external_wrench(self) -> np.ndarray:
        arm = self._arm.update(*self._joints[:2])
        return wrench_from_torques(arm.jacobian(), arm.bias() - self._joints[2])
