"""Publishes a simulator's states. Messages are reused, and filled only while someone listens."""

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from panda_core import topics
from panda_core.ros.messages import NANOSECONDS, to_pose, to_wrench
from sim_com_node.measurements import Measurements
from sim_com_node.scene import SceneTopic
from sim_com_node.simulator import Simulator, State

_SLOW_PERIOD_NS = 20_000_000
_SCENE_PERIOD_NS = 40_000_000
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

        self._joint_topic = node.create_publisher(JointState, topics.STATES, _DEPTH)
        self._slow_joint_topic = node.create_publisher(JointState, topics.SLOW_STATES, 10)
        self._clock_topic = node.create_publisher(Clock, "/clock", 10)
        self._term = JointState(header=joints.header, name=simulator.joint_names, effort=zeros)
        self._term_topics = {
            term: node.create_publisher(JointState, topic, _DEPTH)
            for term, topic in topics.TERMS.items()
        }
        self._measured = measured = Measurements(simulator)
        self._scene = SceneTopic(node, simulator.model, measured, self._stamp)
        if measured.has_tcp:
            header = Header(stamp=self._stamp, frame_id=measured.frame)
            self._tcp_pose, self._wrench = PoseStamped(header=header), WrenchStamped(header=header)
            self._tcp_topic = node.create_publisher(PoseStamped, topics.TCP_POSE, _DEPTH)
            self._wrench_topic = node.create_publisher(WrenchStamped, topics.WRENCH, _DEPTH)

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
        measured = self._measured
        terms = None
        for term, topic in self._term_topics.items():
            if topic.get_subscription_count():
                terms = terms or measured.terms()
                self._term.effort = terms[term][self._joint_dofs].tolist()
                topic.publish(self._term)
        if measured.has_tcp and self._wrench_topic.get_subscription_count():
            self._wrench.wrench = to_wrench(measured.external_wrench())
            self._wrench_topic.publish(self._wrench)
        if measured.has_tcp and self._tcp_topic.get_subscription_count():
            self._tcp_pose.pose = to_pose(*measured.tcp_pose())
            self._tcp_topic.publish(self._tcp_pose)
        repeated_or_reset = time_ns <= self._last_ns
        if repeated_or_reset or time_ns // _SLOW_PERIOD_NS > self._last_ns // _SLOW_PERIOD_NS:
            self._slow_joint_topic.publish(self._joints)
        if repeated_or_reset or time_ns // _SCENE_PERIOD_NS > self._last_ns // _SCENE_PERIOD_NS:
            self._scene.publish(repeated_or_reset)
        self._last_ns = time_ns
