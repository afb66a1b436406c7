"""Takeovers and chained plans on the mock, which moves on while a move is on its way."""

import numpy as np
import pytest

from panda_control import ExecutionError, PlanningError, ReplacedError, pose_at
from panda_control.commands import Move
from panda_core.robot import READY


@pytest.fixture(params=[False, True], ids=["under the driver", "under torque"])
def mock(request, rehearse):
    rehearsal = rehearse(with_controller=request.param, box_upper=(0.6, 0.9, 1.3))
    arm = rehearsal.client(speed=0.5)
    if request.param:
        arm.enable_torque()
        arm.set_mode("tracking")
    send = arm._backend.send

    def late(command):
        rehearsal.run(0.04 * isinstance(command, Move))
        return send(command)

    arm._backend.send = late
    return rehearsal, arm


def record_references(rehearsal):
    source, rows = rehearsal.controller or rehearsal.robot, []
    rehearsal.watch = lambda: rows.append(source.desired)
    return rows


def test_new_goals_at_ten_hertz_give_one_smooth_motion(mock):
    (rehearsal, arm), motions = mock, []
    for step in range(10):
        goal = pose_at(0.4, 0.02 * step, 0.4)
        motions.append(arm.move_to_pose(goal, replace=True, wait=False))
        if not step:
            references = record_references(rehearsal)
        arm.wait(0.06)
    with pytest.raises(ExecutionError, match="outside its box"):
        arm.move_to_pose(pose_at(0.7, 0, 0.4), replace=True)
    motions[-1].wait()
    with pytest.raises(ReplacedError):
        motions[-2].wait()
    rates = np.abs(np.diff(references[1:], axis=0)).max(axis=0) / 1e-3
    assert np.all(rates[1] < 0.26 * arm.robot.acceleration)
    assert np.all(rates[2] < 0.01 * arm.robot.jerk)
    assert np.linalg.norm(arm.pose[:3, 3] - goal[:3, 3]) < 0.01 and not rehearsal.robot.has_error


def test_a_takeover_at_full_speed_is_slowed_as_far_as_the_bridge_needs(mock):
    rehearsal, arm = mock
    arm.move_to_joints(np.r_[2.0, READY[1:]], speed=1.0, wait=False)
    references = record_references(rehearsal)
    arm.wait(0.4)
    arm.move_to_joints(goal := np.r_[-1.0, READY[1:]], speed=1.0, replace=True)
    angles, velocities, _ = np.array(references)[:, :, 0].T
    assert angles.max() < 1.4 and np.abs(np.diff(velocities)).max() < 0.015
    assert np.abs(arm.q - goal).max() < 0.02 and not rehearsal.robot.has_error


def test_chained_plans_run_from_where_friction_leaves_the_arm(rehearse):
    arm = rehearse(with_controller=True).client(speed=0.6)
    arm.enable_torque()
    first = arm.plan(pose_at(0.4, 0.2, 0.4))
    second = arm.plan(READY, start=first.end)
    arm.execute(first)
    assert np.abs(arm.q - second.start).max() > 0.005
    arm.execute(second)
    with pytest.raises(PlanningError, match="from its start"):
        arm.execute(second)
