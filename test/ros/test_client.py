"""`Panda` and the examples, against real nodes."""

import signal
import threading

import numpy as np
import pytest
from arm_probe import JOINT1, ArmProbe, swinging

from panda_control import (
    ExecutionError,
    GraspError,
    NotConnectedError,
    Panda,
    PandaTimeoutError,
    PlanningError,
    pose_at,
)
from panda_core.errors import ParameterError
from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY
from panda_tools import placing

ENDLESS_MOTION = """
    def move(arm):
        while True:
            for turn in 2.5, -2.5:
                arm.move_to_joints([turn, *arm.q[1:]], speed=0.01)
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


@pytest.mark.parametrize(
    ("example", "output"),
    [
        ("joint_trajectory", "result code 0"),
        ("cartesian_impedance", "back at [ 0.30"),
        ("joint_impedance", "off by 0.00"),
        ("floating", "left at"),
    ],
)
def test_each_example_runs(probe, example, output):
    log = probe.graph.finish(probe.graph.start(EXAMPLES_DIR / f"{example}.py"))
    assert output in log.replace("[0.30", "[ 0.30") and "Traceback" not in log


def test_an_arc_ends_at_its_pose(arm):
    goal = pose_at(0.35, 0.1, 0.45, 0.3)
    arm.move_arc([0.36, 0.03, 0.47], goal)
    np.testing.assert_allclose(arm.pose, goal, atol=1e-3)


def test_errors_say_what_to_do(arm):
    with pytest.raises(PlanningError, match="table"):
        arm.move_linear(pose_at(0.5, 0, 0.1))
    with pytest.raises(ParameterError, match="speed must be"):
        arm.move_to_joints(READY, speed=30)
    with pytest.raises(ParameterError, match="from 0 to 3000"):
        arm.set_gains(linear_stiffness=1e5)
    with pytest.raises(ParameterError, match="use grasp"):
        arm.open(0.01)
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
        arm.move_to_joints(READY + 2.5 * JOINT1, speed=0.01, timeout=0.5)
    probe.wait_until_still(0.002)
    assert arm.q[0] < 2.4


def test_another_thread_can_stop_it(probe, arm):
    stopper = threading.Thread(target=lambda: (probe.wait_until_moving(0.005), arm.stop()))
    stopper.start()
    with pytest.raises(ExecutionError, match="stopped"):
        arm.move_to_joints(READY + 2.5 * JOINT1, speed=0.01)
    stopper.join()
    probe.wait_until_still(0.002)
    assert arm.q[0] < 2.4


@pytest.mark.parametrize(
    "program",
    [
        "move(Panda())",
        "rclpy.init(); move(Panda())",
        "rclpy.init(); Thread(target=move, args=[Panda()]).start(); rclpy.spin(rclpy.create_node('own'))",  # noqa: E501
    ],
    ids=["script", "beside rclpy", "in a thread beside rclpy"],
)
def test_ctrl_c_stops_the_arm(probe, program):
    imports = "import rclpy; from threading import Thread; from panda_control import Panda"
    script = probe.graph.script(f"    {imports}{ENDLESS_MOTION}    {program}")
    probe.wait_until_moving(0.005)
    assert script.stop() != 0
    probe.wait_until_still(0.002)
    assert probe.q[0] < 2.4


def test_a_killed_controller_leaves_the_arm_held_and_the_cube_in_hand(graph):
    probe = ArmProbe.simulated(graph, model=placing.SCENE)
    with Panda(graph.namespace, speed=1, timeout=120) as arm:
        arm.move_to_pose(pose_at(0.5, -0.15, 0.3))
        arm.move_linear(pose_at(0.5, -0.15, 0.22))
        assert arm.grasp(width=0.04) == pytest.approx(0.04, abs=1e-3)
        arm.move_linear(pose_at(0.5, -0.15, 0.4))
        probe.send(swinging(arm.q))
        probe.wait_until_moving()
        probe.controller.stop(signal.SIGKILL)
        # Lock-step stands still without a controller, so let a second pass by hand.
        probe.step_alone(1.0)
        assert graph.diagnostics("sim_com_node")["held"] == "True"
        assert np.abs(probe.state().velocity).max() < 1e-3
        assert np.linalg.norm(probe.cube() - arm.pose[:3, 3]) < 2e-3 and probe.cube()[2] > 0.39
        probe.start_controller()
        arm.move_linear(pose_at(0.5, -0.1, 0.45))
        assert np.linalg.norm(probe.cube() - [0.5, -0.1, 0.45]) < 3e-3
