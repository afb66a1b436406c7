"""Publishes the driver's states under the names that the simulator serves."""

from collections.abc import Callable

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from panda_bridge.profiles import FINGER_TOPIC
from panda_bridge.settings import BridgeSettings
from panda_core import topics
from panda_core.dynamics import Dynamics, wrench_from_torques
from panda_core.robot import ARM_JOINTS, BASE_LINK, FINGER_JOINTS
from panda_core.ros.messages import any_publisher, to_pose, to_seconds, to_wrench
from panda_core.spatial import quaternion_of

_SLOW_PERIOD = 0.02
_DEPTH = 100


class StateTopics:
    """Nothing is published until the hand has said where its fingers are.

    `on_gap` gets the distance between them each time that it does.
    """

    def __init__(
        self, node: Node, settings: BridgeSettings, on_gap: Callable[[float], None]
    ) -> None:
        self._on_gap = on_gap
        self.finger: float | None = None
        self._arm = Dynamics(settings.model, settings.payload_mass, settings.payload_center)
        zeros = [0.0] * 9
        self._joints = joints = JointState(
            name=[*ARM_JOINTS, *FINGER_JOINTS], position=zeros, velocity=zeros, effort=zeros
        )
        self._rows = [np.asarray(row) for row in (joints.position, joints.velocity, joints.effort)]
        self._slow_time = 0.0
        self._joint_topic = node.create_publisher(JointState, topics.STATES, _DEPTH)
        self._slow_joint_topic = node.create_publisher(JointState, topics.SLOW_STATES, 10)
        self._tcp_topic = node.create_publisher(PoseStamped, topics.TCP_POSE, _DEPTH)
        self._wrench_topic = node.create_publisher(WrenchStamped, topics.WRENCH, _DEPTH)
        node.create_subscription(JointState, FINGER_TOPIC, self._on_fingers, any_publisher())

    def _on_fingers(self, state: JointState) -> None:
        for name, position in zip(state.name, state.position, strict=False):
            if name.endswith("finger_joint1") and np.isfinite(position):
                self.finger = position
                self._on_gap(2 * position)

    def publish(self, stamp: Time, joints: np.ndarray) -> None:
        if self.finger is None:
            return
        position, velocity, effort = self._rows
        position[:7], velocity[:7], effort[:7] = joints
        position[7:] = self.finger
        self._joints.header.stamp = stamp
        self._joint_topic.publish(self._joints)
        if not 0 <= (time := to_seconds(stamp)) - self._slow_time < _SLOW_PERIOD:
            self._slow_time = time
            self._slow_joint_topic.publish(self._joints)

        if self._tcp_topic.get_subscription_count():
            point, rotation = self._arm.update(joints[0]).tcp()
            pose = to_pose(point, quaternion_of(rotation))
            self._tcp_topic.publish(PoseStamped(header=_header(stamp), pose=pose))
        if self._wrench_topic.get_subscription_count():
            arm = self._arm.update(*joints[:2])
            wrench = to_wrench(wrench_from_torques(arm.jacobian(), arm.bias() - joints[2]))
            self._wrench_topic.publish(WrenchStamped(header=_header(stamp), wrench=wrench))


def _header(stamp: Time) -> Header:
    return Header(stamp=stamp, frame_id=BASE_LINK)
