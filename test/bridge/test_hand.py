"""The hand's goals mean on the mock what they mean in simulation, or fail with their cause."""

import numpy as np
import pytest

from panda_control.commands import Grip
from panda_control.controller.hand_switch import HandSwitch
from panda_control.hardware.requests import Request
from panda_core.gripper import FRANKA_HAND
from panda_core.paths import PANDA_MJCF

BLOCK = 0.04


@pytest.fixture(scope="module")
def block_between_the_fingers(write_model):
    return write_model(
        f'<include file="{PANDA_MJCF}"/>',
        f"""<worldbody>
          <geom type="box" size="0.01 {BLOCK / 2} 0.01" pos="0.30689 0 0.48688"/>
        </worldbody>""",
    )


@pytest.fixture
def near_a_block(rehearse, block_between_the_fingers):
    return lambda **mock: rehearse(mock={"model": block_between_the_fingers} | mock)


def grip(arm, position, force=0.0):
    """Why it failed, or nothing."""
    goal = arm.bridge.hand.start(Grip(position, force))
    arm.until(lambda: goal.outcome)
    return goal.outcome.reason


def home(arm):
    return arm.answer(arm.bridge.home_hand())


def assert_holds(arm, force):
    arm.run(0.1)
    assert arm.robot.hand.gap == pytest.approx(BLOCK, abs=1e-3)
    assert arm.robot.true_state()[2, 7] == pytest.approx(-force, abs=1)


@pytest.mark.parametrize(("asked", "force"), [(0, 30), (45, 45), (500, 70)])
def test_a_grasp_holds_with_the_force_that_it_has_in_simulation(near_a_block, asked, force):
    arm = near_a_block()
    assert grip(arm, 0, asked) == ""
    assert arm.bridge.hand.gap == pytest.approx(BLOCK, abs=1e-3)
    assert_holds(arm, force)


def test_the_hand_opens_fully_though_its_max_width_is_a_little_less(near_a_block):
    arm = near_a_block()
    assert grip(arm, 0) == grip(arm, 0.04) == ""
    assert arm.robot.hand.gap > 0.079
    arm.run(0.05)
    assert grip(arm, 0.04) == ""  # A narrower goal, which the driver would take, is a grasp.
    assert arm.robot.hand.gap > 0.079 and not arm.robot.hand.is_grasped
    assert not arm.log.hand_failures


def test_a_second_grasp_keeps_hold(near_a_block):
    arm = near_a_block()
    assert grip(arm, 0, 40) == grip(arm, 0, 40) == grip(arm, 0.01) == ""
    assert "goes on holding with 40 N" in grip(arm, 0, 60)
    assert_holds(arm, 40)
    assert len(arm.grips) == len(arm.log.hand_failures) == 1
    assert grip(arm, 0.03) == grip(arm, 0, 60) == ""
    assert_holds(arm, 60)


def test_a_grasp_at_the_objects_own_width_can_be_repeated(near_a_block):
    arm = near_a_block()
    assert grip(arm, BLOCK / 2 - 3e-4, 40) == grip(arm, BLOCK / 2 - 3e-4, 40) == ""
    assert_holds(arm, 40)


def test_an_empty_hand_narrows_step_by_step(arm):
    for position in 0.035, 0.03:
        assert grip(arm, position) == ""
        assert arm.robot.hand.gap == pytest.approx(2 * position, abs=5e-4)


def test_a_second_grasp_does_not_cancel_a_first_that_is_under_way(near_a_block):
    arm = near_a_block()
    first = arm.bridge.hand.start(Grip(0, 40))
    arm.run(0.3)
    assert grip(arm, 0, 40) == "" and "newer goal" in first.outcome.reason
    assert_holds(arm, 40)
    assert len(arm.grips) == 1


def test_a_restarted_bridge_keeps_hold_and_says_that_it_cannot_grasp_again(near_a_block):
    arm = near_a_block()
    grip(arm, 0, 40)
    arm.start_bridge()
    assert "open it first" in grip(arm, 0, 40)
    assert "would drop" in home(arm)
    assert_holds(arm, 40)


def test_an_empty_hand_closes_twice_and_opens_again(arm):
    assert grip(arm, 0, 40) == grip(arm, 0, 60) == ""
    assert arm.robot.hand.gap < 0.001
    assert grip(arm, 0.02) == ""
    assert arm.robot.hand.gap == pytest.approx(0.04, abs=5e-4)


def test_a_newer_goal_turns_the_fingers_round_and_a_cancel_stops_them(arm):
    arm.bridge.hand.start(Grip(0, 0))
    arm.until(lambda: arm.robot.hand.gap < 0.06)
    assert grip(arm, 0.035) == ""
    assert min(state[0, 7] for state in arm.path) > 0.025

    goal = arm.bridge.hand.start(Grip(0, 0))
    arm.until(lambda: arm.robot.hand.gap < 0.06)
    goal.end("it was cancelled")
    arm.run(1)
    assert arm.robot.hand.gap > 0.05 and not arm.log.hand_failures


def test_a_hand_that_is_not_homed_says_so_and_homes_only_when_asked(near_a_block):
    arm = near_a_block(hand_homed=False)
    assert grip(arm, 0, 40) == ""
    assert "would drop" in home(arm)
    assert "call panda/home_hand" in grip(arm, 0.04)
    assert "call panda/home_hand" in arm.log.hand_failures[0]
    assert_holds(arm, 40)

    homing = arm.bridge.home_hand()
    arm.run(0.05)
    assert "is homing" in grip(arm, 0)
    assert arm.answer(homing) == ""
    assert grip(arm, 0) == grip(arm, 0.04) == ""


def test_homing_waits_for_no_moving_hand_and_needs_its_type(rehearse):
    arm = rehearse(not_installed=["homing"])
    assert "not installed" in home(arm)
    arm.bridge.hand.start(Grip(0, 0))
    assert "is moving" in home(arm)


@pytest.mark.parametrize(
    ("goal", "cause"),
    [((0.08, 0), "half the gap"), ((np.nan, 0), "half the gap"), ((0, -1), "0 or more")],
)
def test_a_bad_goal_never_reaches_the_hand(arm, goal, cause):
    assert cause in grip(arm, *goal) and cause in arm.log.hand_failures[0]
    assert not arm.grips


def test_a_driver_that_hangs_or_is_gone_is_reported(rehearse, monkeypatch):
    arm = rehearse(switch_timeout=0.3)
    monkeypatch.setattr(arm.driver, "grip", lambda *goal: Request(cancel=pytest.fail))
    assert "does not end its goal" in grip(arm, 0)
    monkeypatch.setattr(arm.driver, "takes_grips", lambda: False)
    assert "does not answer" in grip(arm, 0)


def test_the_eighth_value_works_the_hand_only_while_torque_is_enabled(near_a_block):
    arm = near_a_block()
    arm.running.add("sender")
    arm.grip = -80.0
    arm.run(0.2)
    assert not arm.grips and arm.enable() == ""
    arm.until(lambda: arm.robot.hand.is_grasped)
    arm.grip = 0.0
    arm.run(0.6)
    arm.grip = -80.0  # A second grasp.
    assert_holds(arm, 40)
    arm.grip = 20.0
    arm.until(lambda: arm.robot.hand.gap > 0.079)
    assert not arm.log.hand_failures


def test_the_eighth_value_reports_a_hand_that_is_not_homed(near_a_block):
    arm = near_a_block(hand_homed=False)
    grip(arm, 0)
    arm.grip = 20.0
    assert arm.enable() == ""
    arm.until(lambda: arm.log.hand_failures)
    assert "call panda/home_hand" in arm.log.hand_failures[0]


@pytest.mark.parametrize("has_caught", [False, True])
def test_when_commands_stop_moving_fingers_stop_and_a_grasp_holds(near_a_block, has_caught):
    arm = near_a_block()
    arm.grip = -80.0
    assert arm.enable() == ""
    arm.run(1.0 if has_caught else 0.1)
    arm.running.remove("sender")
    arm.run(0.8)
    if has_caught:
        assert_holds(arm, 40)
    else:
        assert arm.robot.hand.gap > 0.055


def test_the_gripper_gets_one_goal_for_each_change_of_sign():
    hand = HandSwitch(FRANKA_HAND)
    forces = [0, -80, -80, 1, -1, -90, 0, -80, 10, 1.5, -1.5, 30, -6]
    goals = [hand.grip(0.01 * index, force) for index, force in enumerate(forces)]
    assert [(each.position, each.force) for each in goals if each] == [(0, 40), (0.04, 0), (0, 30)]
    assert hand.grip(5, 0) is None and hand.grip(6, -500).force == 70


@pytest.mark.parametrize("model", ["with a block", "empty"])
def test_a_closing_goal_that_meets_nothing_ends_at_its_width(rehearse, near_a_block, model):
    """The hand's own grasp goes on until it meets something."""
    arm = rehearse() if model == "empty" else near_a_block()
    assert grip(arm, 0.03, 30) == ""
    arm.run(0.1)
    assert arm.robot.hand.gap == pytest.approx(0.06, abs=5e-4) and not arm.robot.hand.is_grasped
