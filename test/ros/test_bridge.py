"""One pass through each of the simulator's interfaces, through the bridge and on the mock."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from arm_probe import EMULATED, JOINT1, point, trajectory, turn_back
from bad_goals import assert_all_rejected
from bridge_probe import BridgeProbe
from control_msgs.msg import JointTolerance
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.action import get_action_server_names_and_types_by_node
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from panda_bridge.driver.profiles import STATE_TOPIC, load_profile
from panda_control import ExecutionError, GraspError, Panda
from panda_core import topics
from panda_core.gripper import FINGER_JOINTS
from panda_core.paths import CONFIG_DIR, EXAMPLES_DIR
from panda_core.robot import ARM_JOINTS, READY
from panda_core.ros.messages import from_vector


@pytest.fixture(scope="module")
def running(module_graph, tmp_path_factory):
    """With the official driver's joints, which the bridge must translate, and the real homing."""
    homing, profile = load_profile("lcas").homing, tmp_path_factory.mktemp("profile") / "fer.yaml"
    action = f"homing: {{name: {homing.name}, type: {homing.type}}}" if homing.interface() else ""
    profile.write_text(f"like: mock\njoint_prefix: fer_\n{action}")
    return BridgeProbe(module_graph, profile, hand_homed=False, box_upper=[0.9, 0.9, 0.8])


@pytest.fixture
def arm(running):
    running.wait_until_ready()
    return running


def count(arm, what):
    return int(arm.graph.diagnostics("mock_driver")[what])


def test_a_robot_with_other_joints_is_refused(graph):
    """It and the next come first, while the module's own nodes do not run yet."""
    graph.start("panda_bridge.node", driver="mock")
    states = graph.publisher(JointState, STATE_TOPIC)
    other = JointState(name=[f"fr3_joint{n}" for n in range(1, 8)])
    graph.node.create_timer(0.2, lambda: states.publish(other))
    graph.diagnostics("bridge_node", lambda report: "it has fr3_joint1" in report["message"])


def test_a_new_client_recovers_an_arm_that_sends_no_states(graph, tmp_path):
    """The driver tells no mode, for which a recovery would first wait a whole switch_timeout."""
    profile = tmp_path / "modeless.yaml"
    profile.write_text("like: mock\nrobot_mode: {name: mode, type: absent_msgs/msg/Mode}")
    arm = BridgeProbe(graph, profile)
    arm.wait_until_ready()
    arm.cause_fault("silent")
    arm.report(lambda report: "no state" in report["message"])
    with Panda(graph.namespace, timeout=120) as client:
        client.recover()
        np.testing.assert_allclose(client.q, arm.q, atol=2e-3)
    arm.wait_until_ready()


def test_states_have_our_names_and_order_and_the_fingers(arm):
    state = arm.public_state()
    assert tuple(state.name) == ARM_JOINTS + FINGER_JOINTS
    np.testing.assert_allclose(state.position, [*READY, 0.04, 0.04], atol=1e-3)
    tcp = arm.next_message(PoseStamped, "panda/tcp_pose").pose.position
    np.testing.assert_allclose(from_vector(tcp), [0.307, 0, 0.487], atol=1e-3)
    force = arm.next_message(WrenchStamped, "panda/external_wrench").wrench.force
    assert 1 < np.linalg.norm(from_vector(force)) < 15  # The mock's masses are not our model's.


def test_what_the_simulator_rejects_never_reaches_the_arm(arm):
    assert_all_rejected(arm, "bridge_node")
    assert not arm.send(trajectory(point(3, [0, 0, 0, -0.5, 0, 2, 0]))).accepted
    arm.report(lambda report: "outside its box" in report["last_refusal"])
    assert count(arm, "trajectories") == 0


def test_a_tolerance_counts_and_feedback_has_our_names(arm):
    tight = [JointTolerance(name="panda_joint1", position=1e-4)]
    sent = arm.send(trajectory(point(1, arm.q + 0.5 * JOINT1)), path_tolerance=tight)
    assert sent.end()[1].error_code == -4

    first = arm.start_turning()
    assert tuple(arm.graph.wait_for(lambda: first.feedback)[0].joint_names) == ARM_JOINTS
    desired = arm.next_message(JointState, topics.DESIRED)
    assert abs(desired.velocity[0]) > 0.3
    assert abs(desired.header.stamp.sec - arm.state().header.stamp.sec) < 600  # On one clock.
    second = arm.send(trajectory(point(0.7, READY)))
    assert first.end()[0] == GoalStatus.STATUS_ABORTED
    assert second.end()[0] == GoalStatus.STATUS_SUCCEEDED
    np.testing.assert_allclose(arm.q, READY, atol=5e-3)


def test_the_torque_example_reaches_a_pose(arm):
    ik, stops = arm.graph.start("trac_ik_py.node"), arm.report()["stops"]
    example = arm.graph.script(f"""
        import runpy, sys
        example = runpy.run_path({str(EXAMPLES_DIR / "reach_poses.py")!r})
        del example["TARGETS"][:-1]  # The last is the nearest.
        sys.exit(example["main"]())
    """)
    assert "reached" in arm.graph.finish(example)
    ik.stop()
    arm.assert_held_at_rest()
    assert arm.report()["stops"] == stops


def test_an_empty_trajectory_stops_the_arm_whatever_follows_it(arm):
    topic, start = arm.trajectory_topic("bridge_node"), arm.q
    topic.publish(trajectory(point(5, start + 2.5 * JOINT1, velocities=())))
    arm.wait_until_moving()
    for message in trajectory(), trajectory(point(1, READY[:6])):
        topic.publish(message)
    arm.assert_held_at_rest()
    assert 0 < (arm.q - start)[0] < 1


def test_a_cancel_does_not_wait_for_the_check_of_another_goal(arm):
    topic, q = arm.trajectory_topic("bridge_node"), arm.q
    # The box is checked every few milliradians, so it is a long way that takes long.
    turns = range(1, 61 if EMULATED else 301)
    far = trajectory(*(point(3 * n, q + (-1) ** n * JOINT1) for n in turns))
    first = arm.start_turning()
    second = arm.send(far, wait=False)
    arm.wait(0.04)
    first.handle.cancel_goal_async()
    assert first.end()[0] == GoalStatus.STATUS_CANCELED
    topic.publish(trajectory())
    assert not second.accepted
    assert "a stop came while it was being checked" in arm.report()["last_refusal"]
    arm.assert_held_at_rest()


def test_the_client_grasps_and_opens_once_the_hand_is_homed(arm):
    with Panda(arm.graph.namespace, timeout=120) as client:
        with pytest.raises(GraspError, match="closed on nothing"):
            client.grasp()
        with pytest.raises(ExecutionError):
            client.open()
        report = arm.report(lambda report: report["hand_failures"] == "1")
        assert "call panda/home_hand" in report["last_refusal"]
        reply = arm.graph.call(Trigger, "panda/home_hand")
        assert reply.success, reply.message
        client.open()
        assert client.width > 0.079


def test_the_eighth_value_works_the_hand_until_commands_stop(arm):
    assert "start the sender" in arm.enable().message
    arm.ensure("sender")
    arm.script(grip=-80.0)
    arm.wait_for_commands()
    reply = arm.enable()
    assert reply.success, reply.message
    arm.graph.wait_for(lambda: arm.state().position[7] < 0.038)
    assert arm.enable(False).success
    arm.processes["sender"].stop()
    arm.graph.wait_for(lambda: abs(arm.state().velocity[7]) < 0.002)
    before = arm.state().position[7]
    arm.wait(0.1)
    assert arm.state().position[7] == pytest.approx(before, abs=5e-4) and before > 0.005


def test_impedance_works_through_the_bridge_under_names_of_its_own(arm):
    graph, gentle = arm.graph, CONFIG_DIR / "controller_on_hardware.yaml"
    controller = graph.start("panda_control.node", "--params-file", gentle)
    graph.diagnostics("controller_node", lambda report: report["states_per_second"] != "0")
    served = get_action_server_names_and_types_by_node(
        graph.node, "controller_node", graph.namespace
    )
    assert not served

    with Panda(graph.namespace, speed=0.6, timeout=120) as client:
        with pytest.raises(ExecutionError, match="enable_torque"):
            client.set_target([0.3, 0, 0.45])
        goal = client.q + 0.03 * JOINT1
        client.move_to_joints(goal)  # The controller must not pull it back.
        turn_back(client)
        client.enable_torque()
        client.move_to_joints(goal + 0.03 * JOINT1)
        np.testing.assert_allclose(arm.q, goal + 0.03 * JOINT1, atol=0.01)
        target = client.pose[:3, 3] - [0, 0, 0.02]
        client.set_target(target)
        graph.wait_for(lambda: np.abs(client.pose[:3, 3] - target).max() < 0.01)
        graph.wait_for(
            lambda: client.set_twist([0, 0.1, 0, 0, 0, 0]) or client.pose[1, 3] > target[1] + 0.015
        )
        client.stop()
        before = client.wrench[2]
        client.set_payload(0.2)  # Torque pauses for that.
        assert arm.report()["phase"] == "enabled"
        graph.wait_for(lambda: client.wrench[2] > before + 1)
        client.set_payload(0)
        client.tare()
        assert np.abs(client.wrench).max() < 3
    arm.assert_held_at_rest()
    controller.stop()
