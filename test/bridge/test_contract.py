"""The contract of every backend, behind the bridge on the mock."""

import pytest
from contract import keeps_the_contract

from panda_control import ExecutionError
from panda_tools.demo import placing


def test_it_keeps_the_contract_and_the_cube_is_on_its_mark(rehearse):
    arm = rehearse(
        mock={"model": placing.SCENE}, model=placing.SCENE, with_controller=True
    ).client()
    keeps_the_contract(arm, tolerance=0.005)  # The driver has no feed-forward.
    assert placing.miss(arm.world.pose(placing.CUBE)[:3, 3]) < placing.TOLERANCE


def test_the_filter_stops_no_move_that_was_accepted_under_torque(rehearse):
    arm = rehearse(mock={"robot": "fr3"}, robot="fr3", with_controller=True).client(speed=1)
    arm.enable_torque()
    for joint, angle in (6, -2.9), (5, 4.4), (0, 2.6):
        goal = arm.q
        goal[joint] = angle
        arm.move_to_joints(goal)
    goal[0] = arm.robot.upper[0] - 0.01
    with pytest.raises(ExecutionError, match="disable torque for this move"):
        arm.move_to_joints(goal)
