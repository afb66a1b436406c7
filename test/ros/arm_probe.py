"""A test's hold on whatever serves the arm's names."""

import os
from contextlib import contextmanager

import numpy as np
import pytest
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState
from simulation_interfaces.msg import SimulationState
from simulation_interfaces.srv import (
    GetEntityState,
    ResetSimulation,
    SetSimulationState,
    StepSimulation,
)
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from panda_control import ReplacedError
from panda_core.robot import ARM_JOINTS, READY
from panda_core.ros.messages import from_vector, to_duration, to_seconds
from panda_core.topics import GRIPPER_ACTION, TRAJECTORY_ACTION, TRAJECTORY_TOPIC

EMULATED = "PANDA_MUJOCO_EMULATED" in os.environ
PERIOD = 0.01  # For the emulator's sake: the longest that the controller takes with full gains.
JOINT1 = np.eye(7)[0]


def point(seconds, q, velocities=(0.0,) * 7, **fields):
    return JointTrajectoryPoint(
        positions=[float(value) for value in q],
        velocities=velocities,
        time_from_start=to_duration(seconds),
        **fields,
    )


def trajectory(*points, names=ARM_JOINTS):
    return JointTrajectory(joint_names=list(names), points=list(points))


def swinging(q=READY):
    """It goes on for longer than any machine takes to interrupt it."""
    seconds = range(1, 61 if EMULATED else 301)
    return trajectory(*(point(n, q + 0.6 * (n % 2) * JOINT1) for n in seconds))


def turn_back(client):
    """A long, slow move that a second one takes over, to bring the arm back."""
    start = client.q
    outwards = client.move_to_joints(start + 2 * JOINT1, speed=0.1, wait=False)
    client.wait(0.2)
    client.move_to_joints(start, speed=0.6, replace=True)
    with pytest.raises(ReplacedError):
        outwards.wait()
    np.testing.assert_allclose(client.q, start, atol=0.02)


class Goal:
    def __init__(self, graph, client, goal, wait=True):
        self._graph, self.feedback = graph, []
        graph.wait_for(client.server_is_ready)
        self._sent = client.send_goal_async(goal, lambda news: self.feedback.append(news.feedback))
        if wait:
            graph.wait_for(self._sent.done)

    @property
    def handle(self):
        self._graph.wait_for(self._sent.done)
        return self._sent.result()

    @property
    def accepted(self):
        return self.handle.accepted

    def end(self):
        """Its status and result."""
        assert self.accepted
        ended = self.handle.get_result_async()
        self._graph.wait_for(ended.done)
        return ended.result().status, ended.result().result


class ArmProbe:
    def __init__(self, graph, states="joint_states"):
        self.graph, self._greetings = graph, 0
        self.states = graph.listen(JointState, states, 1)
        self._moves = ActionClient(graph.node, FollowJointTrajectory, TRAJECTORY_ACTION)
        self._grips = ActionClient(graph.node, GripperCommand, GRIPPER_ACTION)

    @classmethod
    def simulated(cls, graph, **parameters):
        arm = cls(graph)
        parameters = {"lockstep": True, "control_period": PERIOD} | parameters
        arm.simulator = graph.start("sim_com_node", **parameters)
        arm.start_controller()
        return arm

    def start_controller(self):
        self.controller = self.graph.start("panda_control.node")
        self.graph.diagnostics("controller_node", lambda r: r["states_per_second"] != "0")
        self.graph.diagnostics("sim_com_node", lambda report: report["held"] == "False")

    def state(self):
        """The next one."""
        count = len(self.states)
        self.graph.wait_for(lambda: len(self.states) > count + 1)
        return self.states[-1]

    @property
    def q(self):
        return np.array(self.state().position[:7])

    @property
    def time(self):
        return to_seconds(self.state().header.stamp)

    def wait(self, seconds):
        end = self.time + seconds
        self.graph.wait_for(lambda: self.time >= end)

    def wait_until_moving(self, speed=0.3):
        self.graph.wait_for(lambda: np.abs(self.state().velocity[:7]).max() > speed)

    def wait_until_still(self, speed=0.005):
        """For long enough to tell rest from a turning point."""

        def is_still():
            before = self.q
            self.wait(0.15)
            fastest = np.abs(self.states[-1].velocity[:7]).max()
            return fastest < speed and np.abs(self.q - before).max() < 0.15 * speed

        self.graph.wait_for(is_still)

    def send(self, message, wait=True, **fields):
        goal = FollowJointTrajectory.Goal(trajectory=message, **fields)
        return Goal(self.graph, self._moves, goal, wait)

    def trajectory_topic(self, server):
        """A publisher that `server` is known to hear, since its subscription is best effort."""
        topic = self.graph.publisher(JointTrajectory, TRAJECTORY_TOPIC)
        self._greetings += 1
        greeting = trajectory(point(1, READY), names=[name := f"greeting{self._greetings}"])
        timer = self.graph.node.create_timer(0.2, lambda: topic.publish(greeting))
        self.graph.diagnostics(server, lambda report: name in report.get("last_refusal", ""))
        self.graph.node.destroy_timer(timer)
        return topic

    def grip(self, position, force=0.0):
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, force
        return Goal(self.graph, self._grips, goal)

    def reset(self):
        self.graph.call(ResetSimulation, "sim_com_node/reset_simulation")
        self.graph.wait_for(lambda: np.abs(self.q - READY).max() < 1e-3)
        self.wait(0.02)

    @contextmanager
    def paused(self):
        def set_mode(mode):
            request = SetSimulationState.Request(state=SimulationState(state=mode))
            self.graph.call(SetSimulationState, "sim_com_node/set_simulation_state", request)

        set_mode(SimulationState.STATE_PAUSED)
        yield
        set_mode(SimulationState.STATE_PLAYING)

    def step_alone(self, seconds):
        with self.paused():
            request = StepSimulation.Request(steps=round(seconds / PERIOD))
            self.graph.call(StepSimulation, "sim_com_node/step_simulation", request)

    def cube(self):
        request = GetEntityState.Request(entity="cube")
        reply = self.graph.call(GetEntityState, "sim_com_node/get_entity_state", request)
        return from_vector(reply.state.pose.position)
