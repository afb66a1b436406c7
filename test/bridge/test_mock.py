"""The mock has the habits that the drivers' source shows, the bad ones above all."""

import numpy as np
import pytest

from panda_bridge.driver.profiles import EFFORT_CONTROLLER
from panda_bridge.virtual.mock.robot import DriverAbortedError, MockRobot
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.commands import Tolerances
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.hardware.modes import Mode
from panda_control.hardware.requests import GripResult, Reply
from panda_control.outcomes import Code
from panda_control.trajectory import Trajectory, at_rest
from panda_core.dynamics import Dynamics
from panda_core.gripper import HAND_TCP
from panda_core.paths import PANDA_MJCF
from panda_core.robot import READY

JOINT1 = np.eye(7)[0]


def run(robot, seconds):
    for _ in range(round(seconds * 1000)):
        robot.step()


def answer(robot, request):
    for _ in range(5000):
        if request.answer is not None:
            break
        robot.step()
    return request.answer


@pytest.fixture
def robot():
    return MockRobot(MockSettings(model="panda.xml"))


@pytest.fixture
def stopped(robot):
    """By a user stop under 3 N·m, which has been released again."""
    robot.activate(EFFORT_CONTROLLER)
    robot.command = 3 * JOINT1
    run(robot, 0.02)
    robot.fault = "user_stop"
    run(robot, 0.05)
    assert robot.mode is Mode.USER_STOPPED
    robot.fault = ""
    run(robot, 0.01)
    return robot


def test_it_adds_gravity_limits_the_rate_and_has_a_reflex():
    robot = MockRobot(MockSettings(payload_mass=1))
    robot.believe_load(1, (0, 0, HAND_TCP))
    robot.activate(EFFORT_CONTROLLER)
    run(robot, 0.2)
    np.testing.assert_allclose(robot.true_state()[0, :7], READY, atol=1e-4)
    assert abs(robot.reported[2, 3] - Dynamics(payload_mass=1).update(READY).gravity()[3]) > 1

    robot.command = 10 * JOINT1
    robot.step()
    assert robot.applied[0] < 1
    run(robot, 1)
    robot.fault = ""
    assert robot.fault == "reflex" and robot.mode is Mode.REFLEX and robot.has_error


def test_a_scene_that_compensates_gravity_itself_is_not_compensated_twice(tmp_path):
    text = PANDA_MJCF.read_text().replace("<body name", '<body gravcomp="1" name')
    (path := tmp_path / "arm.xml").write_text(text)
    robot = MockRobot(MockSettings(model=str(path)))
    assert robot.simulator.model.ngravcomp
    robot.activate(EFFORT_CONTROLLER)
    run(robot, 0.3)
    np.testing.assert_allclose(robot.true_state()[0, :7], READY, atol=1e-3)


def test_after_a_user_stop_the_state_is_live_and_every_torque_is_dropped(stopped):
    assert stopped.mode is Mode.IDLE and stopped.has_error
    before, stopped.command = stopped.reported.copy(), -5 * JOINT1
    run(stopped, 0.1)
    assert not np.array_equal(stopped.reported, before)
    np.testing.assert_allclose(stopped.reported[0], before[0], atol=1e-4)


@pytest.mark.parametrize("controller", [EFFORT_CONTROLLER, HOLDING_CONTROLLER])
def test_starting_a_controller_brings_back_the_torque_from_before_the_fault(stopped, controller):
    assert answer(stopped, stopped.switch([], [EFFORT_CONTROLLER], strict=True))
    assert answer(stopped, stopped.switch([controller], [], strict=True))
    run(stopped, 0.1)
    np.testing.assert_allclose(stopped.applied, 3 * JOINT1)
    assert stopped.mode is Mode.MOVE and stopped.has_error


def test_its_controller_finds_a_move_successful_with_the_arm_at_rest(robot):
    robot.activate(HOLDING_CONTROLLER)
    robot.fault = "user_stop"
    points = np.array([at_rest(READY), at_rest(READY + 0.03 * JOINT1)])
    execution = robot.follow(Trajectory(np.array([0, 0.2]), points), robot.time, Tolerances())
    run(robot, 0.3)
    assert execution.outcome.code is Code.SUCCESSFUL and abs(robot.reported[0, 0]) < 1e-4


def test_a_recovery_resumes_the_active_controller_and_fails_without_an_error(stopped):
    assert stopped.recover() == Reply(True)
    run(stopped, 0.01)
    np.testing.assert_allclose(stopped.applied, 3 * JOINT1)
    assert stopped.recover() == Reply(False, "No errors")


@pytest.mark.parametrize("fault", ["user_stop", "guiding"])
def test_a_recovery_that_the_robot_refuses_aborts_the_driver(stopped, fault):
    stopped.fault = fault
    with pytest.raises(DriverAbortedError):
        stopped.recover()


def test_a_switch_gives_no_state_at_first_and_then_the_same_one(robot):
    robot.activate(HOLDING_CONTROLLER)
    run(robot, 0.01)
    assert answer(robot, robot.switch([EFFORT_CONTROLLER], [], strict=False)) is False
    before = robot.reported
    switch = robot.switch([EFFORT_CONTROLLER], [HOLDING_CONTROLLER], strict=True)
    robot.step()
    assert robot.is_silent and answer(robot, switch)
    run(robot, 0.04)
    assert not robot.is_silent and robot.reported is before
    run(robot, 0.02)
    assert robot.reported is not before


def test_the_hand_refuses_its_whole_width_and_any_at_all_until_it_is_homed():
    robot = MockRobot(MockSettings(model="panda.xml", hand_homed=False))
    assert robot.gripper.grip(0.02, 0).answer == GripResult(False, 0.0)
    homing, gaps = robot.gripper.home(), []
    while not homing.answer:
        robot.step()
        gaps.append(robot.hand.gap)
    assert min(gaps) < 0.001 and gaps[-1] > 0.079
    assert robot.gripper.grip(0.04, 0).answer == GripResult(False, 0.0)
    assert answer(robot, robot.gripper.grip(0, 30)).reached


def test_the_hand_takes_zero_effort_at_its_word_and_fails_a_second_grasp(robot):
    assert not answer(robot, robot.gripper.grip(0, 0)).reached and robot.hand.gap > 0.079
    model = robot.simulator.model
    for finger in "finger_joint1", "finger_joint2":
        model.joint(finger).range[0] = 0.03  # As an object would stop them.
    assert answer(robot, robot.gripper.grip(0.029, 30)).reached
    assert not answer(robot, robot.gripper.grip(0.028, 30)).reached
