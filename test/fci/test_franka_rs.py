"""Another's client, in both versions of the protocol."""

import os
import signal
import time

import franka
import numpy as np
import pytest
from numpy.testing import assert_allclose

from panda_core.robot import READY

ABOVE_THE_CUBE, AT_THE_CUBE = (0.5, -0.15, 0.32), (0.5, -0.15, 0.22)


@pytest.fixture
def box(command, robot):
    process, address = command("--robot", robot, "--model", "pick_and_place.xml", "--lockstep")
    client = franka.Robot(address, realtime="ignore")
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))  # Under root, it took real time.
    assert client.fci_version == {"panda": 5, "fr3": 10}[robot]
    return process, client


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def go(client, point, sag=0.0, **options):
    end = np.subtract(point, (0, 0, sag))
    with client.cartesian_targets(backend="robot", max_deviation=1, **options) as arm:
        arm.move_to(point)
        until(lambda: not arm.running or np.allclose(arm.state().O_T_EE[:3, 3], end, atol=3e-4))


def test_a_motion_and_a_torque_loop(box):
    _, client = box
    for backend, goal, tolerance in ("robot", READY + 0.2, 1e-3), ("impedance", READY, 0.03):
        with client.joint_targets(backend=backend) as arm:
            arm.move_to(goal)
            until(lambda: np.allclose(arm.state().q, goal, atol=tolerance))  # noqa: B023
            assert arm.state().control_command_success_rate == 1
    until(lambda: client.read_once().robot_mode == "idle")


def test_its_own_model_explains_the_state(box):
    _, client = box
    state, model = client.read_once(), client.model()
    assert_allclose(model.pose("ee", state.q, state.F_T_EE), state.O_T_EE, atol=1e-6)
    gravity = model.gravity(state.q, state.m_total, state.F_x_Ctotal)
    # For a Panda it has masses of its own, and for an FR3 it takes ours.
    assert_allclose(gravity, state.tau_J, atol=0.1 if client.fci_version == 10 else 1.5)


def test_a_grasp_lifts_the_cube_whose_weight_is_then_felt(box):
    _, client = box
    hand = client.gripper()
    assert hand.homing() and not hand.grasp(0.04, 0.1, 40) and hand.move(0.09, 0.1)
    go(client, ABOVE_THE_CUBE)
    go(client, AT_THE_CUBE, controller_mode="joint_impedance")
    assert hand.grasp(0.04, 0.1, 40)
    go(client, ABOVE_THE_CUBE, sag=0.1 * 9.81 / 3000)  # Its weight, on the default stiffness.
    assert hand.read_once().is_grasped and hand.read_once().width == pytest.approx(0.04, abs=1e-3)
    until(lambda: client.read_once().robot_mode == "idle")
    assert 0.3 < client.read_once().O_F_ext_hat_K[2] < 2


def test_a_collision_is_a_reflex_until_the_recovery(box):
    _, client = box
    go(client, (0.5, 0, 0.25))
    with pytest.raises(franka.ControlException) as caught:
        go(client, (0.5, 0, 0.1), max_velocity=0.05)
    assert "cartesian_reflex" in caught.value.errors
    state = client.read_once()
    assert state.robot_mode == "reflex" and state.cartesian_collision[2] == 1
    with pytest.raises(franka.FrankaError, match="Reflex"):
        go(client, (0.5, 0, 0.3))
    client.automatic_error_recovery()
    go(client, (0.5, 0, 0.3))


def test_signals_press_the_user_stop_and_cause_a_reflex(box):
    process, client = box
    with pytest.raises(franka.ControlException, match="User Stop"), client.joint_targets() as arm:
        process.send_signal(signal.SIGUSR1)
        until(lambda: not arm.running)
    with pytest.raises(franka.FrankaError, match="User stopped"):
        client.automatic_error_recovery()
    for number, mode in (signal.SIGUSR1, "idle"), (signal.SIGUSR2, "reflex"):
        process.send_signal(number)
        until(lambda: client.read_once().robot_mode == mode)  # noqa: B023
    client.automatic_error_recovery()
    go(client, ABOVE_THE_CUBE)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0 and "Traceback" not in process.stderr.read()
