"""Publishes a simulator's states. Messages are reused, and filled only while someone listens."""

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from panda_core.ros.messages import NANOSECONDS, to_pose
from sim_com_node.bodies import Tcp
from sim_com_node.simulator import Simulator, State

_SLOW_PERIOD_NS = 20_000_000
_DEPTH = 100


class StateTopics:
    def __init__(self, node: Node, simulator: Simulator) -> None:
        self._joint_qpos, self._joint_dofs = simulator.joint_qpos, simulator.joint_dofs
        zeros = [0.0] * len(simulator.joint_names)
        joints = self._joints = JointState(
            name=simulator.joint_names, position=zeros, velocity=zeros, effort=zeros
        )
        self._position, self._velocity, self._effort = (
            np.asarray(values) for values in (joints.position, joints.velocity, joints.effort)
        )
        # All messages share one stamp object, and so one instant.
        self._stamp = joints.header.stamp
        self._clock = Clock(clock=self._stamp)
        self._last_ns = 0

        self._joint_topic = node.create_publisher(JointState, "panda/joint_states", _DEPTH)
        self._slow_joint_topic = node.create_publisher(JointState, "joint_states", 10)
        self._clock_topic = node.create_publisher(Clock, "/clock", 10)
        self._tcp = Tcp(simulator) if Tcp.exists(simulator.model) else None
        if self._tcp:
            self._tcp_pose = PoseStamped()
            self._tcp_pose.header.stamp = self._stamp
            self._tcp_pose.header.frame_id = self._tcp.frame
            self._tcp_topic = node.create_publisher(PoseStamped, "panda/tcp_pose", _DEPTH)

    def publish(self, state: State) -> None:
        time_ns = state.time_ns
        self._stamp.sec, self._stamp.nanosec = divmod(time_ns, NANOSECONDS)
        self._position[:] = state.qpos[self._joint_qpos]
        self._velocity[:] = state.qvel[self._joint_dofs]
        self._effort[:] = state.effort[self._joint_dofs]
        # First, so that the controller can work while the rest goes out.
        self._joint_topic.publish(self._joints)

        if self._clock_topic.get_subscription_count():
            self._clock_topic.publish(self._clock)
        if self._tcp and self._tcp_topic.get_subscription_count():
            self._tcp_pose.pose = to_pose(*self._tcp.pose())
            self._tcp_topic.publish(self._tcp_pose)
        repeated_or_reset = time_ns <= self._last_ns
        if repeated_or_reset or time_ns // _SLOW_PERIOD_NS > self._last_ns // _SLOW_PERIOD_NS:
            self._slow_joint_topic.publish(self._joints)
        self._last_ns = time_ns
