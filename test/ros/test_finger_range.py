"""Every topic gives the fingers within their range, as MoveIt requires."""

import time

import numpy as np
import pytest
from arm_probe import Goal
from bridge_probe import STOP_SETTINGS
from control_msgs.action import GripperCommand
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState
from simulator_probe import SimulatorProbe

from panda_bridge.driver.franka_hand import BridgedHand
from panda_bridge.driver.profiles import DRIVER_GRIPPER_ACTION, FINGER_TOPIC, load_profile
from panda_bridge.node.topics import BridgeTopics
from panda_core import topics
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.ros.messages import to_stamp
from panda_core.scene import Scene


def test_the_simulators_fingers_pressed_against_each_stop(graph):
    sim = SimulatorProbe(graph, lockstep=True, control_period=0.02, command_timeout=10.0)
    slow = graph.listen(JointState, topics.SLOW_STATES)
    graph.wait_for(lambda: slow)
    for step, force in enumerate([20] * 5 + [-20] * 30, 1):
        sim.send([0] * 7 + [force])
        sim.state_at(20 * step)
    graph.wait_for(lambda: slow[-1].header.stamp == sim.states[-1].header.stamp)
    for states in sim.states, slow:
        fingers = np.array([state.position[7:9] for state in states])
        assert fingers.min() == 0 and fingers.max() == 0.04


def test_the_mocks_closed_fingers(graph):
    graph.start("panda_bridge.virtual.mock", state_period=0.02)
    states = graph.listen(JointState, FINGER_TOPIC)
    goal = GripperCommand.Goal()
    goal.command.max_effort = 40.0
    Goal(graph, ActionClient(graph.node, GripperCommand, DRIVER_GRIPPER_ACTION), goal).end()
    count = len(states)
    graph.wait_for(lambda: len(states) > count + 5)
    assert min(min(state.position) for state in states) == 0


def test_a_robotiq_behind_the_bridge_takes_half_the_gap_or_moveits_angle(graph):
    shared = {"driver": "mock", "model": "panda.xml", "tool": "robotiq_2f85"}
    shared["gripper_action"] = "robotiq/gripper_controller/gripper_cmd"
    graph.start("panda_bridge.virtual.mock", state_period=0.02, switch_delay=0.02, **shared)
    graph.start("panda_bridge.node", **STOP_SETTINGS, **shared)
    states = graph.listen(JointState, topics.STATES)
    graph.wait_for(lambda: states)
    for action, position, result in zip(
        topics.GRIPPER_ACTIONS, (0.035, 0.05), (0.07, 0.05), strict=True
    ):
        goal = GripperCommand.Goal()
        goal.command.position = position
        _, end = Goal(graph, ActionClient(graph.node, GripperCommand, action), goal).end()
        assert end.reached_goal and end.position == pytest.approx(result, abs=0.003)
    graph.wait_for(lambda: np.allclose(states[-1].position[7:], [0.05] * 6, atol=0.005))


@pytest.mark.parametrize(("gap", "shown"), [(-4e-6, 0), (0.05, 0.025), (0.082, 0.04), (0.1, 0.05)])
def test_a_real_hand_behind_the_bridge(graph, gap, shown):
    stamps = map(to_stamp, range(0, 10**12, 10**8))
    arm = Dynamics(Scene("panda.xml"))
    fingers = BridgedHand(
        arm.arm.gripper, pytest.fail, None, load_profile("mock"), 1, time.monotonic
    )
    bridge = BridgeTopics(graph.node, arm, fingers)
    heard = [graph.listen(JointState, topic) for topic in (topics.STATES, topics.SLOW_STATES)]
    hand = JointState(name=["panda_finger_joint1"], position=[gap / 2])
    graph.publisher(JointState, FINGER_TOPIC).publish(hand)
    graph.wait_for(lambda: not fingers.is_awaited)
    for _ in range(2):
        bridge.publish(next(stamps), np.array([READY, np.zeros(7), np.zeros(7)]))
    graph.wait_for(lambda: all(heard))
    assert fingers.gap == gap
    assert [list(states[0].position[7:]) for states in heard] == [[shown] * 2] * 2
