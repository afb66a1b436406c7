"""A stop reaches a controller that is not ours, and is reported only if the states show it."""

import numpy as np
import pytest

from panda_bridge.driver.profiles import EFFORT_CONTROLLER, load_profile
from panda_bridge.driver.standstill import STILL_MOVING, UNSEEN
from panda_bridge.virtual.mock import robot as mock
from panda_bridge.virtual.mock.robot import OTHER_CONTROLLER
from panda_control.controller.execution import Code
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.hardware.requests import Request
from panda_control.safety.torque_stop import Phase

JOINT1 = np.eye(7)[0]


def take_arm(arm):
    arm.robot.activate(OTHER_CONTROLLER)
    arm.until(lambda: arm.speed > 0.2)


def answer_lists_with(arm, monkeypatch, answer):
    monkeypatch.setattr(type(arm.driver), "list_controllers", lambda driver: answer())


@pytest.fixture(params=[lambda: None, Request], ids=["unserved", "unanswered"])
def unlisted(request, arm, monkeypatch):
    """Its driver does not say which controllers are active."""
    answer_lists_with(arm, monkeypatch, request.param)
    return arm


def empty_trajectory(arm):
    arm.bridge.forwarder.stop("stop")


def dead_bridge(arm):
    arm.running.remove("bridge")
    arm.until(lambda: arm.guard.tripped)


def disable(arm):
    assert arm.answer(arm.bridge.disable()) == ""
    assert arm.speed < 0.02


def recover(arm):
    assert arm.recover() == ""
    assert arm.speed < 0.02


def restart(arm):
    arm.start_bridge()
    assert not arm.log.failures and arm.speed < 0.02


def shutdown(arm):
    arm.running.remove("guard")
    arm.bridge.end()
    arm.until(lambda: arm.bridge.has_ended)
    arm.running.remove("bridge")


@pytest.mark.parametrize("under_torque", [False, True])
@pytest.mark.parametrize(
    "stop", [empty_trajectory, dead_bridge, disable, recover, restart, shutdown]
)
def test_each_stop_ends_another_controller(arm, stop, under_torque):
    if under_torque:
        assert arm.enable() == ""
    take_arm(arm)
    stop(arm)
    arm.until(lambda: arm.robot.active != OTHER_CONTROLLER, 0.15)
    arm.assert_held_at_rest()
    assert not arm.bridge.fault() and not arm.log.failures


def test_the_stop_names_the_controller_and_is_reported_once_the_arm_rests(arm):
    take_arm(arm)
    arm.run(0.5)
    assert arm.robot.active == OTHER_CONTROLLER  # Nobody has asked for a stop.
    empty_trajectory(arm)
    arm.until(arm.bridge.error)
    assert arm.bridge.error() == "stopping: other_controller had the arm"
    arm.until(lambda: arm.bridge.error() == "stopped: other_controller had the arm")
    assert arm.speed < 0.02 and arm.log.stops == ["other_controller had the arm"]
    assert arm.outcome(arm.move(0.05 * JOINT1)).code is Code.SUCCESSFUL


def test_the_guard_reports_its_stop_only_at_rest_and_is_then_ready_again(arm):
    take_arm(arm)
    dead_bridge(arm)
    assert arm.guard.report.startswith("stopping: ")
    arm.until(lambda: arm.guard.report.startswith("stopped: "))
    assert arm.speed < 0.02 and arm.robot.active == HOLDING_CONTROLLER
    arm.start_bridge()
    assert arm.enable() == ""


def test_enabling_takes_a_resting_arm_from_another_controller(arm, monkeypatch):
    monkeypatch.setattr(mock, "_SWING", 0.0)
    arm.robot.activate(OTHER_CONTROLLER)
    arm.set_moving()
    assert arm.robot.active == EFFORT_CONTROLLER


def test_our_effort_controller_is_ended_too_if_someone_else_started_it(arm):
    arm.robot.activate(EFFORT_CONTROLLER)
    empty_trajectory(arm)
    arm.assert_held_at_rest()


@pytest.mark.parametrize("is_seen", [False, True])
def test_a_recovery_does_not_resume_another_controller(arm, is_seen):
    arm.robot.fault = "user_stop"
    if is_seen:
        arm.until(lambda: not arm.robot.active)
        arm.run(0.2)
    arm.robot.activate(OTHER_CONTROLLER)
    arm.robot.fault, before = "", arm.q
    assert arm.recover() == ""
    arm.assert_held_at_rest()
    np.testing.assert_allclose(arm.q, before, atol=2e-3)


def test_a_fault_ends_another_controller(arm):
    take_arm(arm)
    arm.robot.fault = "reflex"
    arm.until(lambda: not arm.robot.active, 0.5)


@pytest.mark.parametrize("stop", [empty_trajectory, dead_bridge])
def test_a_late_answer_still_counts(arm, monkeypatch, stop):
    question = Request()
    take_arm(arm)
    with monkeypatch.context() as patch:
        answer_lists_with(arm, patch, lambda: question)
        stop(arm)
        arm.run(1.5)
    question.answer = arm.robot.list_controllers()
    arm.assert_held_at_rest()


def test_the_next_stop_asks_again_if_a_question_got_lost(arm, monkeypatch):
    take_arm(arm)
    with monkeypatch.context() as patch:
        answer_lists_with(arm, patch, Request)
        empty_trajectory(arm)
        arm.run(0.6)
    empty_trajectory(arm)
    arm.until(lambda: arm.robot.active == HOLDING_CONTROLLER, 0.15)


def test_a_driver_without_the_list_can_be_started_enabled_and_recovered(unlisted):
    restart(unlisted)
    unlisted.set_moving()
    disable(unlisted)
    recover(unlisted)
    unlisted.assert_held_at_rest()


@pytest.mark.parametrize("stop", [lambda arm: arm.bridge.disable(), dead_bridge])
def test_an_unanswered_question_delays_no_stop(rehearse, monkeypatch, stop):
    def path_of_stop():
        arm = rehearse()
        arm.set_moving()
        with monkeypatch.context() as patch:
            if paths:
                answer_lists_with(arm, patch, Request)
            stop(arm)
            arm.until(lambda: arm.robot.active == HOLDING_CONTROLLER)
        return arm.path

    paths = []
    for _ in range(2):
        paths.append(path_of_stop())
    np.testing.assert_array_equal(*paths)


@pytest.mark.parametrize("under_torque", [False, True])
def test_without_the_list_the_guard_says_that_the_arm_has_not_stopped(unlisted, under_torque):
    arm = unlisted
    if under_torque:
        assert arm.enable() == ""
    take_arm(arm)
    dead_bridge(arm)
    for _ in range(300):  # It turns round twice meanwhile.
        arm.run(0.01)
        assert "stopped: " not in arm.guard.report
    assert arm.guard.report.startswith(STILL_MOVING)
    arm.robot.activate("")
    arm.until(lambda: arm.guard.report.startswith("stopped: "))
    take_arm(arm)
    assert "stopped: " not in arm.guard.report


def test_without_the_list_the_bridge_says_that_the_arm_has_not_stopped(unlisted):
    arm = unlisted
    take_arm(arm)
    empty_trajectory(arm)
    arm.until(lambda: arm.bridge.error() == STILL_MOVING, 2.1)
    arm.run(1.5)
    assert arm.log.failures == [STILL_MOVING]
    assert STILL_MOVING in arm.answer(arm.bridge.disable())
    assert "the arm did not stop" in arm.recover()
    arm.start_bridge()
    arm.until(arm.bridge.fault)
    assert STILL_MOVING in arm.bridge.error()
    arm.robot.activate("")
    recover(arm)
    assert arm.bridge.error() == ""


def test_a_controller_that_the_driver_does_not_end_is_asked_for_again(arm, monkeypatch):
    asked = []
    take_arm(arm)
    with monkeypatch.context() as patch:
        patch.setattr(arm.robot, "switch", lambda *names: asked.append(names) or Request(True))
        assert STILL_MOVING in arm.answer(arm.bridge.disable())
    assert 10 < len(asked) < 35  # Five times a second, for twice the switch_timeout.
    arm.assert_held_at_rest()


def test_without_states_no_stop_is_reported(arm):
    arm.set_moving()
    arm.robot.fault = "silent"
    assert UNSEEN in arm.answer(arm.bridge.disable())
    dead_bridge(arm)
    arm.until(lambda: arm.guard.report.startswith(UNSEEN))


def test_a_later_trajectory_is_no_failed_stop(arm):
    empty_trajectory(arm)
    motion = arm.move(JOINT1, seconds=3)
    arm.run(1)
    assert arm.answer(arm.bridge.disable()) == "" and not motion.outcome
    assert arm.outcome(motion).code is Code.SUCCESSFUL
    arm.run(0.3)
    assert not arm.log.failures and not arm.bridge.error()


@pytest.mark.parametrize(
    ("driver", "interface", "is_ended"),
    [
        ("lcas", "panda_joint7/velocity", True),
        ("lcas", "panda_finger_joint1/position", False),
        ("multipanda", "panda_ee_cartesian_velocity/tx", True),
        ("multipanda", "panda_2_joint1/effort", False),
        ("multipanda", "left_panda_joint1/effort", False),
        ("multipanda", "panda_2_ee_cartesian_velocity/tx", False),
        ("franka_ros2", "fr3_joint1/position", True),
        ("franka_ros2", "vx/cartesian_velocity", True),
        ("franka_ros2", "15/cartesian_pose_command", True),
        ("franka_ros2", "panda_joint1/effort", False),
    ],
)
def test_only_what_commands_this_arm_is_ended(driver, interface, is_ended):
    claims = {"outer": ["inner/reference"], "inner": [interface], "broadcaster": []}
    assert load_profile(driver).claimants(claims) == ["inner", "outer"] * is_ended


def test_broadcasters_and_another_arms_controllers_stay(arm, monkeypatch):
    own, switch, ended = arm.robot.list_controllers, arm.robot.switch, set()
    monkeypatch.setattr(arm.robot, "list_controllers", lambda: own() | {"b": ["b_joint1/effort"]})
    monkeypatch.setattr(
        arm.robot, "switch", lambda *asked: ended.update(asked[1]) or switch(*asked)
    )
    take_arm(arm)
    recover(arm)
    assert ended == {OTHER_CONTROLLER, EFFORT_CONTROLLER, HOLDING_CONTROLLER}


@pytest.mark.parametrize("fault", ["user_stop", "reflex"])
def test_a_bridge_that_starts_after_the_driver_fell_silent_is_recovered(rehearse, tmp_path, fault):
    (profile := tmp_path / "silent.yaml").write_text("like: mock\nsilent_after_faults: true")
    arm = rehearse(mock={"driver": str(profile)}, switch_timeout=0.5)
    arm.robot.fault = fault
    arm.robot.fault = ""
    arm.start_bridge()
    assert "after a user stop or a reflex" in arm.bridge.fault()
    recover(arm)
    arm.assert_held_at_rest()
    assert arm.enable() == "" and arm.phase is Phase.ENABLED
