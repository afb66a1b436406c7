"""`Panda.connect`, with its real processes, against `panda-fci` in lock-step."""

import importlib.util
import os
import signal
import threading
import time

import contract
import numpy as np
import pytest
from direct_cases import (
    JOINT1,
    connect,
    kill_the_loop_in_a_move,
    kill_the_program_in_a_move,
    loop_of,
    robots_state,
    served,
    start_turning,
    until,
)
from fci_client import new_address

from panda_control import (
    Box,
    ExecutionError,
    NotConnectedError,
    ObstacleError,
    Panda,
    PandaError,
    ParameterError,
    PlanningError,
    ReplacedError,
    pose_at,
)
from panda_control.hardware.modes import Mode
from panda_core.robot import READY
from panda_envs.droid.control import joint_targets, send_joint_target


@pytest.fixture(scope="module")
def robot(library):
    with served() as (server, address), connect(address, speed=1) as arm:
        yield server, address, arm


@pytest.fixture
def arm(robot):
    arm = robot[2]
    arm.recover()
    arm.move_to_joints(READY)
    return arm


def test_connecting_leaves_the_arm_to_the_robot_and_then_it_keeps_the_contract(robot):
    arm = robot[2]
    with arm.log() as log:
        arm.wait(0.1)
    assert arm.is_real and arm.robot.name == "fr3" and np.ptp(log.q, axis=0).max() < 1e-4
    np.testing.assert_allclose(np.diff(log.time).min(), 0.001)
    contract.keeps_the_contract(arm)


def test_full_droid_actions_are_slowed_and_the_client_says_so_once(arm, caplog):
    arm.enable_torque()
    for _ in range(5):
        send_joint_target(arm, joint_targets(JOINT1, arm.q))
        arm.wait(1 / 15)
    until(lambda: arm.wait(0.01) or caplog.messages)
    assert len(caplog.messages) == 1 and "the controller's max_" in caplog.messages[0]
    assert arm.q[0] > 0.02 and np.abs(arm.dq).max() < 0.5


def test_only_checked_moves_run_without_torque(arm):
    for call in (
        lambda: arm.set_target(arm.pose),
        lambda: arm.set_joint_velocity(0.1 * JOINT1),
        lambda: arm.control(lambda state: np.zeros(7)),
    ):
        with pytest.raises(ExecutionError, match="call enable_torque"):
            call()
    with pytest.raises(ParameterError, match="released"):
        arm.set_mode("released")
    with pytest.raises(ExecutionError, match="outside its box"):
        arm.move_to_pose(pose_at(-0.2, 0.4, 0.004), touch=["floor"])
    with pytest.raises(PlanningError, match="multiply the times"):
        arm.follow([0, 0.05], [arm.q, READY + 0.3])
    arm.set_mode("floating")  # It counts only under torque.
    times = np.linspace(0, 0.6, 301)
    rows = arm.q + 0.05 * (1 - np.cos(np.pi * times / 0.6))[:, None]
    arm.follow(times, rows)
    np.testing.assert_allclose(arm.q, rows[-1], atol=0.012)
    arm.enable_torque()
    with pytest.raises(ExecutionError, match="floating"):
        arm.move_to_joints(READY)
    arm.stop()
    arm.move_to_joints(READY + 0.08)
    for call in arm.world.reset, lambda: arm.world.pose("cube"):
        with pytest.raises(PandaError, match="needs a simulator"):
            call()


def test_targets_velocities_and_the_payload(arm):
    arm.enable_torque()
    arm.enable_torque()
    arm.tare()
    arm.set_payload(0.3)  # The robot now lifts a weight that is not there.
    assert arm.wrench[2] == pytest.approx(0.3 * 9.81, abs=1)
    arm.set_payload(0)
    goal = arm.pose[:3, 3] + [0, 0.03, 0]
    arm.set_target(goal)
    arm.wait(0.7)
    np.testing.assert_allclose(arm.pose[:3, 3], goal, atol=0.012)
    start = arm.q
    arm.set_joint_velocity(0.3 * JOINT1)
    arm.wait(0.6)
    assert arm.q[0] - start[0] == pytest.approx(0.06, abs=0.015) and abs(arm.dq[0]) < 0.02
    arm.enable_torque(False)
    with pytest.raises(ExecutionError, match="disabled"):
        arm.set_target(goal)


def test_a_touch_finds_the_table_with_no_reflex(arm):
    arm.move_to_pose(pose_at(0.4, 0, 0.22))
    assert arm.move_until_contact([0, 0, -0.03])
    assert arm.pose[2, 3] == pytest.approx(0.2088, abs=0.001)
    arm.move_linear([0.4, 0, 0.23], touch="table")


def test_a_move_gives_way_to_a_stop_a_newer_move_and_a_new_obstacle(arm):
    motion = start_turning(arm)
    (thread := threading.Thread(target=arm.stop)).start()
    with pytest.raises(ExecutionError, match="stopped"):
        motion.wait()
    thread.join()
    motion = start_turning(arm)
    with pytest.raises(ExecutionError, match="trajectory is running"):
        arm.enable_torque()
    arm.move_to_joints(READY, replace=True)
    with pytest.raises(ReplacedError):
        motion.wait()
    np.testing.assert_allclose(arm.q, READY, atol=0.012)
    motion = start_turning(arm)
    arm.world.add("post", Box(0.1, 0.1, 0.1), [-0.1, 0.29, 0.5], fixed=True)
    with pytest.raises(ObstacleError, match="post"):
        motion.wait()
    arm.world.remove("post")


def test_a_user_stop_needs_its_release_and_a_recovery(robot, arm):
    motion = start_turning(arm)
    robot[0].send_signal(signal.SIGUSR1)
    with pytest.raises(ExecutionError, match="user stop") as caught:
        motion.wait()
    assert caught.value.needs_recovery
    with pytest.raises(ExecutionError, match="user stop is pressed; release it"):
        arm.recover()
    robot[0].send_signal(signal.SIGUSR1)
    arm.open(0.05)
    for call in arm.enable_torque, lambda: arm.move_to_joints(READY), lambda: arm.set_payload(1):
        with pytest.raises(ExecutionError, match=r"call recover\(\)"):
            call()


def test_the_fingers_stop_in_mid_travel_and_the_hand_goes_on(arm):
    arm.open()
    arm.open(0.0, wait=False)
    until(lambda: arm.width < 0.079)
    arm.stop()
    arm.open()
    assert arm.width == pytest.approx(0.08, abs=1e-3)


def test_signals_do_not_hang_a_wait_and_a_second_connection_is_refused_at_once(robot, arm):
    usual = signal.signal(signal.SIGUSR1, lambda *_: time.sleep(0.02))
    try:
        for delay in 0.005, 0.01, 0.02:
            threading.Timer(
                delay, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]
            ).start()
            arm.wait(0.1)
            time.sleep(delay)
    finally:
        until(lambda: not any(isinstance(each, threading.Timer) for each in threading.enumerate()))
        signal.signal(signal.SIGUSR1, usual)
    with pytest.raises(NotConnectedError, match=r"call close\(\) on that Panda"):
        connect(robot[1])


def test_a_stalled_program_ends_its_law_and_its_force_but_not_its_move(arm):
    link = arm._backend.link
    link._renew_leases = lambda: None  # As if no thread of this process ran.
    try:
        arm.enable_torque()
        arm.set_target(arm.pose, [300, 300, 0, 10, 10, 10], [0, 0, 3, 0, 0, 0])
        with pytest.raises(ExecutionError, match="fallen silent"):
            until(lambda: arm.wait(0.05))
        arm.move_to_joints(READY + 0.3, speed=0.3)
    finally:
        del link._renew_leases
    release, calls = threading.Event(), []
    with pytest.raises(ExecutionError, match="no fresh command"):
        arm.control(lambda state: [release.wait() if calls else calls.append(1) or 0.0] * 7)
    release.set()


def test_the_arm_stops_when_either_process_is_killed_and_keeps_its_payload(robot, arm):
    _, address, arm = robot
    arm.set_payload(0.1, [0, 0.01, 0.1])
    kill_the_loop_in_a_move(arm, address)
    assert arm._backend.sample().payload == (0.1, 0, 0.01, 0.1)
    start_turning(arm)
    loop = loop_of(arm)
    arm.close()
    assert loop.poll() == 0 and robots_state(address)["robot_mode"] == Mode.IDLE
    kill_the_program_in_a_move(address)


def test_an_unknown_load_an_unhomed_hand_a_stalled_loop_and_a_lost_robot():
    with served("--hand-homed", "false", "--payload-mass", 1) as (server, address):
        arm = connect(address)
        arm.enable_torque()
        start_turning(arm, 0.15)
        height = arm.pose[2, 3]
        arm.enable_torque(False)  # It must not drop the load, of which nobody has told it.
        assert height - arm.pose[2, 3] < 0.01
        arm.grasp(allow_empty=True)
        with pytest.raises(ExecutionError, match=r"call arm\.home_hand\(\)"):
            arm.open()
        arm.home_hand()
        assert arm.width > 0.079
        arm._backend.link._patience = 0.1
        os.kill(loop_of(arm).pid, signal.SIGSTOP)
        with pytest.raises(NotConnectedError, match="stalled"):
            arm.wait(1)
        arm.recover()
        server.kill()
        with pytest.raises(NotConnectedError, match=f"{address} is lost"):
            arm.wait(1000)
        arm.close()


def test_each_refusal_names_its_remedy(monkeypatch):
    locked = pytest.raises(NotConnectedError, match="unlock its joints in Desk")
    with served("--locked", "--tool", "none") as (_, address), locked:
        connect(address, tool="none")
    with served("--tool", "none") as (server, address):
        with pytest.raises(NotConnectedError, match='tool="none"'):
            connect(address)
        server.send_signal(signal.SIGUSR1)
        with pytest.raises(NotConnectedError, match="user stop is pressed; release it"):
            connect(address, tool="none")
    with pytest.raises(NotConnectedError, match="FCI is activated in Desk"):
        connect(new_address(), tool="none")
    for address in "", " ", None, 0, "0", "172.16.0", "http://127.0.0.1":
        with pytest.raises(ParameterError, match="IPv4 address or host name"):
            Panda.connect(address)
    with pytest.raises(TypeError):
        Panda.connect()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(NotConnectedError, match=r"x86-64 .* pip install"):
        Panda.connect("127.0.0.1")
