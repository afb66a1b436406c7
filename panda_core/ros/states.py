"""Publishes an arm's states, for the simulator and the bridge alike.

Messages are reused, and those that cost work are filled only while someone listens.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from panda_core import topics
from panda_core.gripper import Gripper
from panda_core.ros.messages import NANOSECONDS, to_pose, to_wrench

DEPTH = 100


class Tcp(Protocol):
    """Of the present state, in `frame`."""

    frame: str

    def tcp_pose(self) -> tuple[np.ndarray, np.ndarray]: ...

    def external_wrench(self) -> np.ndarray: ...


class StateTopics:
    """Write to `rows`, the positions, velocities and efforts, and then call `publish`.

    `names` are one arm's joints. `arm` is a namespace under the node's, and `header` has the
    stamp of all messages.
    """

    def __init__(
        self,
        node: Node,
        names: Sequence[str],
        tcp: Tcp | None,
        arm: str = "",
        grippers: Iterable[Gripper | None] = (),
    ) -> None:
        def publisher(kind: type, topic: str, depth: int = DEPTH) -> Publisher:
            return node.create_publisher(kind, topics.of_arm(arm, topic), depth)

        self.header, self._tcp, self._last_ns = Header(), tcp, 0
        self._joints = JointState(header=Header(stamp=self.header.stamp))
        self._slow_joints = JointState(header=self.header)
        self.rename(names, grippers)
        self._joint_topic = publisher(JointState, topics.STATES)
        self._slow_joint_topic = publisher(JointState, topics.SLOW_STATES, 10)
        if tcp:
            header = Header(stamp=self.header.stamp, frame_id=tcp.frame)
            self._pose, self._wrench = PoseStamped(header=header), WrenchStamped(header=header)
            self._pose_topic = publisher(PoseStamped, topics.TCP_POSE)
            self._wrench_topic = publisher(WrenchStamped, topics.EXTERNAL_WRENCH)

    def rename(self, names: Sequence[str], grippers: Iterable[Gripper | None]) -> None:
        """A joint of `grippers` that presses into its stop is published as standing at it.

        MoveIt refuses to plan from a finger that is even a micrometre out of its range.
        """
        joints, zeros = self._joints, [0.0] * len(names)
        joints.name = self._slow_joints.name = list(names)
        joints.position, joints.velocity, joints.effort = zeros, zeros, zeros
        self.rows = [np.asarray(row) for row in (joints.position, joints.velocity, joints.effort)]
        self._stops = [
            (names.index(name), *bounds)
            for gripper in filter(None, grippers)
            for name, *bounds in zip(gripper.joints, *gripper.stops, strict=True)
            if name in names
        ]

    def mark_reset(self, count: int) -> None:
        """From now on, each joint state tells the controller that there were `count` resets."""
        self._joints.header.frame_id = f"reset_{count}"

    def publish(self, time_ns: int) -> None:
        stamp = self.header.stamp
        stamp.sec, stamp.nanosec = divmod(time_ns, NANOSECONDS)
        joints = self._joints
        for at, lowest, highest, give in self._stops:
            if lowest - give < (position := joints.position[at]) < highest + give:
                joints.position[at] = min(max(position, lowest), highest)
        # First, so that the controller can work while the rest goes out.
        self._joint_topic.publish(joints)
        if self._tcp and self._wrench_topic.get_subscription_count():
            self._wrench.wrench = to_wrench(self._tcp.external_wrench())
            self._wrench_topic.publish(self._wrench)
        if self._tcp and self._pose_topic.get_subscription_count():
            self._pose.pose = to_pose(*self._tcp.tcp_pose())
            self._pose_topic.publish(self._pose)
        if topics.is_due(time_ns, self._last_ns, topics.SLOW_PERIOD_NS):
            slow = self._slow_joints
            slow.position, slow.velocity = joints.position, joints.velocity
            slow.effort = joints.effort
            self._slow_joint_topic.publish(slow)
        self._last_ns = time_ns
