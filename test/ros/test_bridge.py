"""The same programs as in simulation, through the bridge and on the stand-in."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from arm_probe import JOINT1, point, swinging, trajectory
from bad_goals import assert_all_rejected
from bridge_probe import BridgeProbe, cube_in_scene
from control_msgs.msg import JointTolerance
from rclpy.action import get_action_server_names_and_types_by_node
from sensor_msgs.msg import JointState

from panda_bridge.profiles import STATE_TOPIC, load_profile
from panda_control import ExecutionError, Panda
from panda_core.paths import CONFIG_DIR, EXAMPLES_DIR
from panda_core.robot import ARM_JOINTS, FINGER_JOINTS, READY
from panda_tools import placing


@pytest.fixture(scope="module")
def running(module_graph, tmp_path_factory):
    """With the official driver's names, which the bridge must translate."""
    profile = tmp_path_factory.mktemp("profile") / "fer.yaml"
    profile.write_text("like: mock\njoint_prefix: fer_")
    return BridgeProbe(module_graph, profile, placing.SCENE, box_upper=[0.9, 0.9, 0.8])


@pytest.fixture
def arm(running):
    running.wait_until_ready()
    if (way := np.abs(running.q - READY).max()) > 1e-3:
        running.send(trajectory(point(0.4 + way, READY))).end()
        running.wait_until_still()
    return running


def count(arm, what):
    return int(arm.graph.diagnostics("mock_driver")[what])


def test_states_have_our_names_and_order_and_the_fingers(arm):
    state = arm.public_state()
    assert tuple(state.name) == ARM_JOINTS + FINGER_JOINTS
    np.testing.assert_allclose(state.position, [*READY, 0.04, 0.04], atol=1e-3)


def test_what_the_simulator_rejects_never_reaches_the_arm(arm):
    before = count(arm, "trajectories")
    assert_all_rejected(arm, "bridge_node")
    assert not arm.send(trajectory(point(3, [0, 0, 0, -0.5, 0, 2, 0]))).accepted
    arm.report(lambda report: "outside its box" in report["last_refusal"])
    assert count(arm, "trajectories") == before


def test_a_cancel_brakes_and_a_tolerance_counts(arm):
    sent = arm.send(swinging())
    arm.wait_until_moving()
    assert "trajectory is running" in arm.enable().message
    arm.graph.wait_for(lambda: sent.feedback)
    assert tuple(sent.feedback[0].joint_names) == ARM_JOINTS
    sent.handle.cancel_goal_async()
    assert sent.end()[0] == GoalStatus.STATUS_CANCELED
    arm.assert_held_at_rest()

    tight = [JointTolerance(name="panda_joint1", position=1e-4)]
    sent = arm.send(trajectory(point(1, arm.q + 0.5 * JOINT1)), path_tolerance=tight)
    assert sent.end()[1].error_code == -4


def test_a_new_goal_preempts_the_old(arm):
    first = arm.send(swinging())
    arm.wait_until_moving()
    second = arm.send(trajectory(point(0.8, READY - 0.1 * JOINT1)))
    assert first.end()[0] == GoalStatus.STATUS_ABORTED
    assert second.end()[0] == GoalStatus.STATUS_SUCCEEDED
    np.testing.assert_allclose(arm.q, READY - 0.1 * JOINT1, atol=3e-3)


def test_the_unchanged_ten_lines_place_the_cube(arm):
    arm.graph.finish(arm.graph.start(EXAMPLES_DIR / "pick_and_place.py"))
    assert placing.miss(cube_in_scene(arm.graph)) < placing.TOLERANCE


def test_enabling_needs_the_right_gravity_and_the_eighth_value_works_the_hand(arm):
    assert "start the sender" in arm.enable().message
    arm.ensure("sender")
    arm.script(gravity=0.0, grip=-80.0)
    arm.graph.wait_for(lambda: "leaves gravity out" in arm.enable().message)
    before = count(arm, "gripper_goals")
    arm.script(gravity=1.0)
    arm.wait(0.05)
    assert arm.enable().success
    assert not arm.send(swinging()).accepted
    arm.graph.wait_for(lambda: arm.state().position[7] < 0.03)
    arm.script(grip=20.0)
    arm.graph.wait_for(lambda: arm.state().position[7] < 0.005)
    arm.graph.wait_for(lambda: arm.state().position[7] > 0.039)
    assert count(arm, "gripper_goals") == before + 2
    assert arm.enable(False).success
    arm.processes["sender"].stop()


def test_impedance_works_through_the_bridge_under_names_of_its_own(arm):
    graph, gentle = arm.graph, CONFIG_DIR / "controller_on_hardware.yaml"
    controller = graph.start("panda_control.node", "--params-file", gentle)
    graph.diagnostics("controller_node", lambda report: report["states_per_second"] != "0")
    served = get_action_server_names_and_types_by_node(
        graph.node, "controller_node", graph.namespace
    )
    assert [name for name, _ in served] == [
        f"{graph.namespace}/controller_node/follow_joint_trajectory"
    ]

    with Panda(graph.namespace, timeout=120) as client:
        with pytest.raises(ExecutionError, match="enable_torque"):
            client.set_target([0.3, 0, 0.45])
        client.move_to_joints(READY + 0.05 * JOINT1)  # The controller must not pull it back.
        arm.wait_until_still()
        client.enable_torque()
        client.move_to_joints(READY + 0.1 * JOINT1)
        client.set_target([0.33, 0, 0.45])
        graph.wait_for(lambda: np.abs(client.pose[:3, 3] - [0.33, 0, 0.45]).max() < 0.005)
        assert arm.report()["phase"] == "enabled"
    arm.assert_held_at_rest()
    controller.stop()


def test_the_unchanged_torque_example_reaches_its_poses(graph):
    arm = BridgeProbe(graph)
    graph.start("trac_ik_py.node")
    arm.wait_until_ready()
    assert graph.finish(graph.start(EXAMPLES_DIR / "reach_poses.py")).count("reached") == 3
    arm.assert_held_at_rest()
    assert arm.report()["stops"] == "0"


def test_a_payload_reaches_the_robot(graph):
    if not load_profile("mock").set_load.interface():
        pytest.skip("this ROS 2 has no franka_msgs")
    arm = BridgeProbe(graph, payload_mass=2.0)
    arm.wait_until_ready()
    arm.assert_held_at_rest()
    np.testing.assert_allclose(arm.q, READY, atol=1e-3)  # Unknown, it would sag by 15 mrad.


def test_a_robot_with_other_joints_is_refused(graph):
    graph.start("panda_bridge.node", driver="mock")
    states = graph.publisher(JointState, STATE_TOPIC)
    other = JointState(name=[f"fr3_joint{n}" for n in range(1, 8)])
    graph.node.create_timer(0.2, lambda: states.publish(other))
    graph.diagnostics("bridge_node", lambda report: "it has fr3_joint1" in report["message"])
