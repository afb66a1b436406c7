"""`controller_node` against the simulator, by the rules of ros2_control's trajectory controller."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from arm_probe import JOINT1, ArmProbe, point, swinging, trajectory
from bad_goals import assert_all_rejected
from control_msgs.msg import JointTolerance
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from panda_core.robot import ARM_JOINTS, READY
from panda_core.ros.messages import from_vector, to_duration, to_pose, to_seconds, to_stamp

DOWN = 0, 1, 0, 0


@pytest.fixture(scope="module")
def running(module_graph):
    return ArmProbe.simulated(module_graph, model="pick_and_place.xml")


@pytest.fixture
def arm(running):
    running.reset()
    return running


def test_a_goal_in_any_joint_order_succeeds_with_feedback(arm):
    goal = READY + np.linspace(0.05, 0.15, 7)
    sent = arm.send(trajectory(point(0.5, goal[::-1]), names=ARM_JOINTS[::-1]))
    status, result = sent.end()
    assert (status, result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
    np.testing.assert_allclose(arm.q, goal, atol=1e-3)
    assert sent.feedback
    for update in sent.feedback:
        error = np.subtract(update.desired.positions, update.actual.positions)
        np.testing.assert_allclose(update.error.positions, error, atol=1e-12)


def test_a_stamp_sets_the_start(arm):
    message = trajectory(point(0, READY), point(0.3, READY + 0.05 * JOINT1))
    with arm.paused():
        start = arm.time + 0.2
        message.header.stamp = to_stamp(round(start * 1e9))
        sent = arm.send(message)
        arm.states.clear()
    assert sent.end()[0] == GoalStatus.STATUS_SUCCEEDED
    arm.state()
    moved = [to_seconds(s.header.stamp) for s in arm.states if abs(s.position[0]) > 1e-3]
    assert min(moved) > start


def test_a_cancel_stops_the_arm(arm):
    sent = arm.send(swinging())
    arm.wait_until_moving()
    sent.handle.cancel_goal_async()
    assert sent.end()[0] == GoalStatus.STATUS_CANCELED
    arm.wait_until_still()


def test_a_new_goal_preempts_the_old(arm):
    first = arm.send(swinging())
    arm.wait_until_moving()
    second = arm.send(trajectory(point(1, READY - 0.1 * JOINT1)))
    status, result = first.end()
    assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, result.INVALID_GOAL)
    assert second.end()[0] == GoalStatus.STATUS_SUCCEEDED
    np.testing.assert_allclose(arm.q, READY - 0.1 * JOINT1, atol=1e-3)


@pytest.mark.parametrize(("field", "code"), [("path_tolerance", -4), ("goal_tolerance", -5)])
def test_a_broken_tolerance_aborts(arm, field, code):
    tight = {field: [JointTolerance(name="panda_joint1", position=1e-12)]}
    message = trajectory(point(0.4, READY + 0.05 * JOINT1))
    status, result = arm.send(message, goal_time_tolerance=to_duration(0.02), **tight).end()
    assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, code)
    assert "panda_joint1" in result.error_string


def test_each_bad_goal_is_rejected_with_its_cause_and_nothing_moves(arm):
    assert_all_rejected(arm, "controller_node")
    np.testing.assert_allclose(arm.q, READY, atol=1e-4)


def test_the_topic_starts_a_trajectory_and_an_empty_one_stops_it_whatever_follows(arm):
    topic = arm.trajectory_topic("controller_node")
    topic.publish(swinging())
    arm.wait_until_moving()
    for message in JointTrajectory(), *[trajectory(point(1, READY[:6]))] * 20:
        topic.publish(message)
    arm.wait_until_still()


def test_an_absurd_state_is_refused_and_the_controller_goes_on(arm):
    states, state = arm.graph.publisher(JointState, "panda/joint_states"), arm.state()
    state.velocity[0] = 1e6
    timer = arm.graph.node.create_timer(0.1, lambda: states.publish(state))  # Best effort.
    arm.graph.diagnostics("controller_node", lambda report: report["refused_states"] != "0")
    # The log is throttled, and may still be full of the last test's refusals.
    arm.graph.wait_for(lambda: "velocity is given as 1e+06" in arm.controller.log)
    arm.graph.node.destroy_timer(timer)
    arm.graph.node.destroy_publisher(states)
    assert arm.send(trajectory(point(0.2, READY + 0.01))).end()[1].error_code == 0


def test_a_reset_in_mid_motion_causes_no_lunge(arm):
    sent = arm.send(swinging())
    arm.wait_until_moving(0.6)
    arm.reset()
    assert "reset" in sent.end()[1].error_string
    arm.states.clear()
    arm.wait(0.3)
    assert max(np.abs(state.position[:7] - READY).max() for state in arm.states) < 1e-3


def test_the_gripper_has_frankas_meanings(arm):
    status, result = arm.grip(0.03).end()
    assert status == GoalStatus.STATUS_SUCCEEDED and result.reached_goal and not result.stalled
    assert result.position == pytest.approx(0.06, abs=5e-4)
    assert arm.grip(0.08).end()[0] == GoalStatus.STATUS_ABORTED


def test_a_target_under_the_table_presses_on_it_with_the_largest_force(arm):
    graph = arm.graph
    targets = graph.publisher(PoseStamped, "panda/target_pose")
    target = PoseStamped(pose=to_pose((0.45, 0, 0.05), DOWN))
    target.header.frame_id = "camera"
    graph.wait_for(lambda: targets.publish(target) or "frame must be" in arm.controller.log)
    target.header.frame_id = "panda_link0"
    targets.publish(target)
    arm.wait_until_moving(0.1)
    arm.wait_until_still(0.02)
    arm.wait(1)  # The fingers creep, and their force swings, for half a second more.
    wrenches = []
    listener = graph.node.create_subscription(
        WrenchStamped, "panda/external_wrench", wrenches.append, 1
    )
    wrench = graph.wait_for(lambda: wrenches)[-1]
    graph.node.destroy_subscription(listener)
    force = from_vector(wrench.wrench.force)
    assert wrench.header.frame_id == "panda_link0"
    assert np.linalg.norm(force) == pytest.approx(30, rel=0.02) and force[2] > 25


def test_the_scene_is_published_as_markers(arm):
    arrays = []
    listener = arm.graph.node.create_subscription(MarkerArray, "panda/scene", arrays.append, 50)
    (whole, *_) = arm.graph.wait_for(lambda: [each for each in arrays if len(each.markers) > 1])
    arm.graph.node.destroy_subscription(listener)
    assert {marker.ns for marker in whole.markers} == {"world", "table", "cube"}
    (cube,) = (marker for marker in whole.markers if marker.ns == "cube")
    assert (cube.type, cube.header.frame_id) == (Marker.CUBE, "panda_link0")
    np.testing.assert_allclose(from_vector(cube.scale), 0.04)
    np.testing.assert_allclose(from_vector(cube.pose.position), arm.cube(), atol=1e-3)


def test_two_senders_are_named_and_a_released_controller_steps_back(arm):
    graph = arm.graph
    ours = graph.publisher(Float64MultiArray, "panda/joint_torques")
    report = graph.diagnostics("sim_com_node", lambda r: r["level"] == DiagnosticStatus.ERROR)
    for name in "controller_node", "probe":
        assert f"{graph.namespace}/{name}" in report["message"]
    assert report["message"] in arm.simulator.log

    assert graph.set_parameter("controller_node", "mode", "released").successful
    graph.diagnostics("sim_com_node", lambda r: r["level"] != DiagnosticStatus.ERROR)
    assert not arm.send(swinging()).accepted
    graph.node.destroy_publisher(ours)
    assert not graph.set_parameter("controller_node", "mode", "dancing").successful
    assert graph.set_parameter("controller_node", "mode", "tracking").successful
    arm.wait(0.05)


def test_a_second_arm_is_on_its_own_with_its_own_gravity_and_a_coarse_period(arm, other_graph):
    other = ArmProbe.simulated(other_graph, gravity_compensation=True, control_period=0.05)
    report = other_graph.diagnostics("controller_node", lambda r: float(r["softness"]) < 0.9)
    assert report["level"] == DiagnosticStatus.WARN and "25 ms late" in report["message"]
    goals = [
        arm.send(trajectory(point(0.4, READY + 0.1))),
        other.send(trajectory(point(2, READY - 0.1))),
    ]
    assert [goal.end()[0] for goal in goals] == [GoalStatus.STATUS_SUCCEEDED] * 2
    other.wait(1)
    np.testing.assert_allclose([arm.q, other.q], [READY + 0.1, READY - 0.1], atol=1e-3)
    assert other.controller.stop() == 0 and "Traceback" not in other.controller.log
