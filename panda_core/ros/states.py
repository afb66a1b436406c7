"""Publishes an arm's states, for the simulator and the bridge alike.

Messages are reused, and those that cost work are filled only while someone listens.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from panda_core import topics
from panda_core.robot import FINGER_TRAVEL
from panda_core.ros.messages import NANOSECONDS, to_pose, to_wrench

DEPTH = 100
_GIVE_OF_STOPS = 0.001  # Metres.


class Tcp(Protocol):
    """Of the present state, in `frame`."""

    frame: str

    def tcp_pose(self) -> tuple[np.ndarray, np.ndarray]: ...

    def external_wrench(self) -> np.ndarray: ...


class StateTopics:
    """Write to `rows`, the positions, velocities and efforts, and then call `publish`.

    `arm` is a namespace under the node's, and `header` has the stamp of all messages.
    """

    def __init__(self, node: Node, names: Sequence[str], tcp: Tcp | None, arm: str = "") -> None:
        def publisher(kind: type, topic: str, depth: int = DEPTH) -> Publisher:
            return node.create_publisher(kind, topics.of_arm(arm, topic), depth)

        self.header, self._tcp, self._last_ns = Header(), tcp, 0
        self._joints = JointState(header=Header(stamp=self.header.stamp))
        self._slow_joints = JointState(header=self.header)
        self.rename(names)
        self._joint_topic = publisher(JointState, topics.STATES)
        self._slow_joint_topic = publisher(JointState, topics.SLOW_STATES, 10)
        if tcp:
            header = Header(stamp=self.header.stamp, frame_id=tcp.frame)
            self._pose, self._wrench = PoseStamped(header=header), WrenchStamped(header=header)
            self._pose_topic = publisher(PoseStamped, topics.TCP_POSE)
            self._wrench_topic = publisher(WrenchStamped, topics.EXTERNAL_WRENCH)

    def rename(self, names: Sequence[str]) -> None:
        joints, zeros = self._joints, [0.0] * len(names)
        joints.name = self._slow_joints.name = list(names)
        joints.position, joints.velocity, joints.effort = zeros, zeros, zeros
        self.rows = [np.asarray(row) for row in (joints.position, joints.velocity, joints.effort)]
        self._fingers = [at for at, name in enumerate(names) if name[:-1].endswith("finger_joint")]

    def mark_reset(self, count: int) -> None:
        """From now on, each joint state tells the controller that there were `count` resets."""
        self._joints.header.frame_id = f"reset_{count}"

    def publish(self, time_ns: int) -> None:
        stamp = self.header.stamp
        stamp.sec, stamp.nanosec = divmod(time_ns, NANOSECONDS)
        # First, so that the controller can work while the rest goes out.
        self._joint_topic.publish(self._joints)
        if self._tcp and self._wrench_topic.get_subscription_count():
            self._wrench.wrench = to_wrench(self._tcp.external_wrench())
            self._wrench_topic.publish(self._wrench)
        if self._tcp and self._pose_topic.get_subscription_count():
            self._pose.pose = to_pose(*self._tcp.tcp_pose())
            self._pose_topic.publish(self._pose)
        if topics.is_due(time_ns, self._last_ns, topics.SLOW_PERIOD_NS):
            self._publish_slow_copy()
        self._last_ns = time_ns

    def _publish_slow_copy(self) -> None:
        """MoveIt refuses to plan from fingers that are even a micrometre past their stops."""
        joints, slow = self._joints, self._slow_joints
        position = joints.position[:]
        for at in self._fingers:
            within = min(max(position[at], 0.0), FINGER_TRAVEL)
            if abs(position[at] - within) < _GIVE_OF_STOPS:
                position[at] = within
        slow.position, slow.velocity, slow.effort = position, joints.velocity, joints.effort
        self._slow_joint_topic.publish(slow)
