"""Our action server, as rclpy's own client meets it."""

import gc
import threading
import weakref

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from arm_probe import Goal, point, trajectory
from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_action_status_default
from trajectory_msgs.msg import JointTrajectory

from panda_control.node import goal_server as goals
from panda_control.node.goal_server import Ending, GoalServer
from panda_control.node.trajectory_server import TrajectoryServer
from panda_core.ros.diagnostics import OK, Diagnostics, Status
from panda_core.topics import TRAJECTORY_TOPIC


class Job:
    """It runs until it is cancelled, unless it has a position, which it gives back."""

    def __init__(self, goal, result=None):
        self.position, self.cancelled = goal.command.position, False
        self._result = result or GripperCommand.Result(position=self.position)

    def ending(self):
        if self.position or self.cancelled:
            return Ending(not self.cancelled, self._result)
        return None

    def feedback(self):
        return None

    def cancel(self):
        self.cancelled = True


@pytest.fixture
def send(graph):
    def begin(goal):
        send.jobs.add(job := Job(goal))
        return job

    def send(position=0.0):
        goal = GripperCommand.Goal()
        goal.command.position = position
        return Goal(graph, client, goal)

    send.jobs = weakref.WeakSet()
    diagnostics = Diagnostics(graph.node, lambda: Status(OK, ""))
    GoalServer(graph.node, GripperCommand, "grip", begin, diagnostics)
    client = ActionClient(graph.node, GripperCommand, "grip")
    return send


def test_finished_goals_leave_only_their_results_and_only_the_newest(graph, send, monkeypatch):
    monkeypatch.setattr(goals, "KEPT_RESULTS", 4)
    states = graph.listen(GoalStatusArray, "grip/_action/status", qos_profile_action_status_default)
    running, finished = send(), [send(position + 1.0) for position in range(12)]
    assert [goal.end()[1].position for goal in finished[-4:]] == [9, 10, 11, 12]
    assert finished[0].end()[0] == GoalStatus.STATUS_UNKNOWN
    gc.collect()
    assert len(send.jobs) == 1 and max(len(each.status_list) for each in states) < 8
    running.handle.cancel_goal_async()
    assert running.end()[0] == GoalStatus.STATUS_CANCELED


def test_a_cancel_names_one_goal_those_up_to_a_time_or_all(graph, send):
    def cancel(**fields):
        request = CancelGoal.Request()
        for name, value in fields.items():
            setattr(request.goal_info, name, value)
        reply = graph.call(CancelGoal, "grip/_action/cancel_goal", request)
        return reply.return_code, [info.goal_id for info in reply.goals_canceling]

    sent = [send() for _ in range(5)]
    ids = [goal.handle.goal_id for goal in sent]
    for fields, cancelled in [
        ({"goal_id": ids[2]}, [2]),
        ({"stamp": sent[1].handle.stamp}, [0, 1]),
        ({}, [3, 4]),
    ]:
        assert cancel(**fields) == (0, [ids[index] for index in cancelled])
        assert {sent[index].end()[0] for index in cancelled} == {GoalStatus.STATUS_CANCELED}
    assert cancel(goal_id=ids[0]) == (CancelGoal.Response.ERROR_GOAL_TERMINATED, [])


class Checks:
    """An intake whose checks last until the test lets them go."""

    def __init__(self, graph):
        self.begun, self.stops, self.checked = [], [], []
        self.may_end = threading.Event()
        self._graph, action = graph, FollowJointTrajectory
        diagnostics = Diagnostics(graph.node, lambda: Status(OK, ""))
        steps = self._prepare, self._begin, self.stops.append, lambda message: False
        TrajectoryServer(graph.node, "follow", *steps, diagnostics)
        self._client = ActionClient(graph.node, action, "follow")
        self.topic = graph.publisher(JointTrajectory, TRAJECTORY_TOPIC)

    def _prepare(self, goal):
        self.checked.append(name := goal.trajectory.joint_names[0])
        if name == "slow":
            self.may_end.wait()
        return 1 / 0 if name == "faulty" else name

    def _begin(self, name):
        self.begun.append(name)
        return Job(GripperCommand.Goal(), FollowJointTrajectory.Result())

    def send(self, name, wait=True):
        goal = FollowJointTrajectory.Goal(trajectory=named(name))
        return Goal(self._graph, self._client, goal, wait)


def named(name):
    return trajectory(point(1, [0] * 7), names=[name])


@pytest.fixture
def checks(graph):
    checks = Checks(graph)
    yield checks
    checks.may_end.set()


def test_a_cancel_and_a_stop_overtake_a_check_and_void_what_came_before(graph, checks):
    running, slow = checks.send("running"), checks.send("slow", wait=False)
    graph.wait_for(lambda: "slow" in checks.checked)
    running.handle.cancel_goal_async()
    assert running.end()[0] == GoalStatus.STATUS_CANCELED
    for message in named("before"), JointTrajectory(), named("after"):
        checks.topic.publish(message)
    graph.wait_for(lambda: checks.stops)
    checks.may_end.set()
    assert not slow.accepted
    graph.wait_for(lambda: "after" in checks.begun)
    assert checks.begun == ["running", "after"]


def test_a_goal_after_a_stop_or_after_a_fault_in_a_check_is_taken(graph, checks):
    checks.topic.publish(JointTrajectory())
    graph.wait_for(lambda: checks.stops)
    assert checks.send("next").accepted
    assert not checks.send("faulty").accepted and checks.send("last").accepted


def test_a_cancel_of_one_goal_spares_others_of_the_time_zero(graph, send):
    graph.node.set_parameters([Parameter("use_sim_time", value=True)])
    named, other = send(), send()
    assert other.handle.stamp == Time()
    named.handle.cancel_goal_async()
    assert named.end()[0] == GoalStatus.STATUS_CANCELED
    assert sum(not job.cancelled for job in send.jobs) == 1
