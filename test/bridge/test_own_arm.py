"""The bridge, its guard and the mock, on an arm that is not the stock Panda."""

import numpy as np
import pytest
from own_arms import settings_of

from panda_control.commands import Grip
from panda_control.hardware.gains import holding_gains
from panda_control.outcomes import Code
from panda_control.safety.torque_stop import Phase
from panda_core.errors import CommandError, ParameterError
from panda_core.joints import JointParameters
from panda_core.robot import FR3

SET_UPS = "FR3", "no hand", "an FR3 with a tool on a wall", "a prefix", "the second of two"


def rehearsal_of(rehearse, folder, set_up, **settings):
    scene = settings_of(set_up, folder)
    return rehearse(mock=scene, **scene, **settings)


@pytest.mark.parametrize("set_up", SET_UPS)
def test_it_moves_floats_under_torque_and_is_stopped_by_the_guard(rehearse, tmp_path, set_up):
    arm = rehearsal_of(rehearse, tmp_path, set_up)
    goal = arm.q + 0.1
    assert arm.outcome(arm.move(0.1)).code is Code.SUCCESSFUL
    assert (
        np.abs(arm.q - goal) < 1.1 * np.array(JointParameters().dry_friction) / holding_gains()[0]
    ).all()
    assert arm.enable() == ""
    arm.assert_stays()
    arm.set_moving()
    arm.running.remove("bridge")
    arm.assert_held_at_rest()


def test_without_a_hand_a_command_has_seven_values_and_grips_are_refused(rehearse, tmp_path):
    arm = rehearsal_of(rehearse, tmp_path, "no hand")
    with pytest.raises(CommandError, match="7 finite values, but one had 8"):
        arm.loop.on_command([0.0] * 8)
    assert "no gripper" in arm.bridge.hand.start(Grip(0, 40)).outcome.reason
    assert "no gripper" in arm.answer(arm.bridge.home_hand()) and not arm.grips


@pytest.mark.parametrize(("joint", "speed"), [(0, 1.9), (2, 1.9), (2, -1.2), (5, 2.5), (6, 3.5)])
def test_an_fr3_is_stopped_before_its_falling_velocity_limit(rehearse, tmp_path, joint, speed):
    arm = rehearsal_of(rehearse, tmp_path, "FR3", box_lower=(-2,) * 3, box_upper=(2,) * 3)
    arm.set_moving(joint, speed)
    arm.until(lambda: arm.phase is not Phase.ENABLED)
    arm.assert_held_at_rest()
    q, dq, _ = np.array(arm.path)[:, :, :7].transpose(1, 0, 2)
    assert (
        np.abs(dq[:, joint]).max() > 0.9 * abs(speed)
        and f"fr3_joint{joint + 1}" in arm.bridge.error()
    )
    assert (np.abs(dq) < FR3.speed_limit(q, dq)).all()


def test_the_mock_of_an_fr3_has_a_reflex_at_that_limit(rehearse, tmp_path):
    robot = rehearsal_of(rehearse, tmp_path, "FR3").robot
    for position, fault in (1.0, ""), (2.6, "reflex"):
        robot.simulator.data.qpos[0], robot.simulator.data.qvel[0] = position, 1.5
        robot.simulator.refresh()
        for _ in range(5):
            robot.step()
        assert robot.fault == fault


def test_a_driver_is_refused_for_the_other_robot(rehearse):
    with pytest.raises(ParameterError, match="give robot:=fr3"):
        rehearse(mock={"driver": "franka_ros2"})
