"""`Panda` and the examples, against real nodes."""

import re
import signal
import sys
import threading

import numpy as np
import pytest
from arm_probe import EMULATED, JOINT1, ArmProbe, swinging, turn_back
from contract import keeps_the_contract, runs_a_policy
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from panda_control import (
    ExecutionError,
    GraspError,
    NotConnectedError,
    Panda,
    PandaTimeoutError,
    PlanningError,
    pose_at,
)
from panda_core import topics
from panda_core.dynamics import Dynamics
from panda_core.errors import ParameterError
from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY
from panda_core.ros.messages import to_seconds
from panda_tools.demo import placing

CREEPING = 0.05 if EMULATED else 0.01  # A speed that outlasts any interruption.
ENDLESS_MOTION = f"""
    def move(arm):
        while True:
            for turn in 2.5, -2.5:
                arm.move_to_joints([turn, *arm.q[1:]], speed={CREEPING})
"""


@pytest.fixture(scope="module")
def running(module_graph):
    return ArmProbe.simulated(module_graph, model=placing.SCENE)


@pytest.fixture
def probe(running):
    running.reset()
    return running


@pytest.fixture(scope="module")
def connected(running):
    """Beside this process's own rclpy."""
    with Panda(running.graph.namespace, speed=1, timeout=120) as arm:
        yield arm


@pytest.fixture
def arm(probe, connected):
    return connected


def test_the_ten_lines_place_the_cube(probe):
    probe.graph.finish(probe.graph.start(EXAMPLES_DIR / "pick_and_place.py"))
    assert placing.miss(probe.cube()) < placing.TOLERANCE


def test_it_keeps_the_contract_of_every_backend(probe, arm):
    keeps_the_contract(arm)
    assert placing.miss(probe.cube()) < placing.TOLERANCE


def test_it_runs_a_policy(arm):
    runs_a_policy(arm)


def printed_numbers(probe, example, words):
    log = probe.graph.finish(probe.graph.start(EXAMPLES_DIR / f"{example}.py"))
    (line,) = (line for line in log.splitlines() if line.startswith(words))
    assert "Traceback" not in log
    return [float(number) for number in re.findall(r"-?\d[\d.]*(?:e-\d+)?", line)]


def test_the_trajectory_example_swings_out_and_back(probe):
    probe.states.clear()
    assert printed_numbers(probe, "joint_trajectory", "result code") == [0]
    assert max(state.position[0] for state in probe.states) > 0.35
    np.testing.assert_allclose(probe.q, READY, atol=1e-3)


def test_the_cartesian_example_draws_its_circle(probe):
    arm, home = Dynamics(), [0.307, 0, 0.487]
    probe.states.clear()
    assert printed_numbers(probe, "cartesian_impedance", "back at") == pytest.approx(home, abs=3e-3)
    tcp = np.array([arm.update(state.position[:7]).tcp_pose()[:3, 3] for state in probe.states])
    np.testing.assert_allclose(np.ptp(tcp, axis=0), [0, 0.08, 0.08], atol=0.02)


def test_the_joint_impedance_example_arrives(probe):
    (error,) = printed_numbers(probe, "joint_impedance", "off by")
    assert error == pytest.approx(np.abs(probe.q - READY - 0.3 * JOINT1).max(), abs=2e-3)
    assert error < 5e-3


def test_the_floating_example_floats_and_then_holds(probe):
    example = probe.graph.start(EXAMPLES_DIR / "floating.py")
    laws = probe.graph.listen(JointState, topics.DESIRED)
    left_at = re.findall(r"-?\d[\d.]*", probe.graph.finish(example).partition("left at")[2])
    np.testing.assert_allclose(np.array(left_at, float), READY, atol=2e-3)
    # A floating arm has no reference.
    probe.wait(0.05)
    assert np.diff([to_seconds(each.header.stamp) for each in laws]).max() > 1.9
    assert probe.graph.diagnostics("controller_node")["law"] == "tracking"


def test_an_arc_ends_at_its_pose(arm):
    goal = pose_at(0.35, 0.1, 0.45, 0.3)
    arm.move_arc([0.36, 0.03, 0.47], goal)
    np.testing.assert_allclose(arm.pose, goal, atol=1e-3)


def test_a_move_takes_over_while_the_simulation_runs_on(arm):
    turn_back(arm)


def test_errors_say_what_to_do(arm):
    with pytest.raises(PlanningError, match="table"):
        arm.move_linear(pose_at(0.5, 0, 0.1))
    with pytest.raises(ParameterError, match="speed must be"):
        arm.move_to_joints(READY, speed=30)
    with pytest.raises(ParameterError, match="from 0 to 3000"):
        arm.set_gains(linear_stiffness=1e5)
    with pytest.raises(ParameterError, match=r"from 0 to 0\.08"):
        arm.open(0.1)
    with pytest.raises(ParameterError, match="namespace"):
        Panda("panda-1")
    with pytest.raises(GraspError, match="nothing"):
        arm.grasp()
    arm.set_mode("floating")
    with pytest.raises(ExecutionError, match="set it to tracking"):
        arm.move_to_joints(READY + 0.1)
    arm.set_mode("tracking")
    np.testing.assert_allclose(arm.q, READY, atol=5e-3)
    with pytest.raises(NotConnectedError, match="ROS_DOMAIN_ID"):
        Panda("nobody_here", timeout=0.2)


def test_a_timeout_stops_the_arm(probe, arm):
    with pytest.raises(PandaTimeoutError):
        arm.move_to_joints(READY + 2.5 * JOINT1, speed=CREEPING, timeout=0.5)
    probe.wait_until_still(0.002)
    assert arm.q[0] < 2.4


def test_another_thread_can_stop_it(probe, arm):
    stopper = threading.Thread(target=lambda: (probe.wait_until_moving(0.005), arm.stop()))
    stopper.start()
    with pytest.raises(ExecutionError, match="stopped"):
        arm.move_to_joints(READY + 2.5 * JOINT1, speed=CREEPING)
    stopper.join()
    probe.wait_until_still(0.002)
    assert arm.q[0] < 2.4


def test_a_signal_at_any_line_of_rclpys_context_can_ask_whether_ros_is_up(connected):
    """Its handler does, to stop the arm. A thread stands for it, so that a deadlock fails."""
    context, answers = connected._backend._connection.context, []

    def interrupt(frame, event, argument):
        handler = threading.Thread(target=lambda: answers.append(context.ok()), daemon=True)
        handler.start()
        handler.join(60)
        assert not handler.is_alive()
        return interrupt

    usual = sys.gettrace()
    sys.settrace(interrupt)
    try:
        context.ok()
    finally:
        sys.settrace(usual)
    assert len(answers) > 3 and all(answers)


IN_A_THREAD = "Thread(target=move, args=[Panda()]).start(); rclpy.spin(rclpy.create_node('own'))"


@pytest.mark.parametrize(
    ("program", "how"),
    [
        ("move(Panda())", signal.SIGINT),
        ("move(Panda())", signal.SIGHUP),
        ("arm = Panda(); arm.set_target([0.3, 5, 0.5]); arm.wait(1e6)", signal.SIGHUP),
        ("rclpy.init(); move(Panda())", signal.SIGINT),
        (f"rclpy.init(); {IN_A_THREAD}", signal.SIGINT),
    ],
    ids=["Ctrl-C", "hang-up", "hang-up under a target", "beside rclpy", "in a thread beside rclpy"],
)
def test_a_signal_stops_the_arm(probe, arm, program, how):
    arm.set_gains(max_linear_speed=0.01)
    imports = "import rclpy; from threading import Thread; from panda_control import Panda"
    script = probe.graph.script(f"    {imports}{ENDLESS_MOTION}    {program}")
    probe.wait_until_moving(0.005)
    assert script.stop(how) != 0
    probe.wait_until_still(0.002)
    assert probe.q[0] < 2.4 and arm.pose[1, 3] < 0.5
    arm.set_gains(max_linear_speed=0.25)


def test_closing_withdraws_a_target_but_leaves_another_clients_motion(probe, arm):
    def with_a_target():
        client = Panda(probe.graph.namespace, timeout=120)
        client.set_target([0.3, 5, 0.5])
        probe.graph.diagnostics("controller_node", lambda r: r["law"] == "cartesian_impedance")
        return client

    arm.set_gains(max_linear_speed=0.01)
    with with_a_target():
        probe.wait_until_moving(0.005)
    probe.wait_until_still(0.002)
    assert arm.pose[1, 3] < 0.5

    with with_a_target():
        moving = probe.send(swinging(probe.q))
        probe.wait_until_moving()
    assert probe.graph.diagnostics("controller_node")["law"] == "tracking"
    moving.handle.cancel_goal_async()
    assert moving.end()[1].error_string == "it was cancelled"
    arm.set_gains(max_linear_speed=0.25)


def test_a_simulator_and_a_real_arm_under_one_name_are_refused(probe, arm):
    def are_alone(*nodes):
        return [probe.graph.call(Trigger, f"{node}/is_alone").success for node in nodes]

    assert are_alone("sim_com_node") == [True]
    bridge = probe.graph.start("panda_bridge.node", driver="mock", robot="fr3")
    try:
        probe.graph.wait_for(lambda: not any(are_alone("sim_com_node", "bridge_node")))
        for _ in range(3):  # Each discovers the two in its own order.
            with pytest.raises(NotConnectedError, match="both a simulator and a real arm"):
                Panda(probe.graph.namespace, timeout=120)
        with pytest.raises(NotConnectedError, match="both a simulator and a real arm"):
            arm.move_to_joints(READY + 0.1)
        np.testing.assert_allclose(probe.q, READY, atol=1e-4)
    finally:
        bridge.stop()


def test_a_killed_controller_leaves_the_arm_held_and_the_cube_in_hand(probe, arm):
    arm.move_to_pose(pose_at(0.5, -0.15, 0.3))
    arm.move_linear(pose_at(0.5, -0.15, 0.22))
    assert arm.grasp(width=0.04) == pytest.approx(0.04, abs=1e-3)
    arm.move_linear(pose_at(0.5, -0.15, 0.4))
    probe.send(swinging(arm.q))
    probe.wait_until_moving()
    probe.controller.stop(signal.SIGKILL)
    # Lock-step stands still without a controller, so let a second pass by hand.
    probe.step_alone(1.0)
    assert probe.graph.diagnostics("sim_com_node")["held"] == "True"
    assert np.abs(probe.state().velocity).max() < 1e-3
    assert np.linalg.norm(probe.cube() - arm.pose[:3, 3]) < 2e-3 and probe.cube()[2] > 0.39
    probe.start_controller()
    arm.move_linear(pose_at(0.5, -0.1, 0.45))
    assert np.linalg.norm(probe.cube() - [0.5, -0.1, 0.45]) < 3e-3
