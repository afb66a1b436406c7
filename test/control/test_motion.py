"""Moves and grasps under `wait=False`."""

import numpy as np
import pytest

from panda_control import (
    CollisionError,
    ExecutionError,
    GraspError,
    Panda,
    PandaTimeoutError,
    ParameterError,
    PlanningError,
    pose_at,
)
from panda_core.robot import READY

FAR = READY + 2 * np.eye(7)[0]


@pytest.fixture
def arm():
    with Panda.simulated("pick_and_place.xml") as arm:
        yield arm


def test_the_arm_and_the_hand_move_at_once(arm):
    move, grasp = arm.move_to_joints(FAR, wait=False), arm.grasp(allow_empty=True, wait=False)
    arm.wait(0.5)
    assert not (move.done or grasp.done) and arm.q[0] > 0.02 and arm.width < 0.05
    assert grasp.wait() < 0.001 and not move.done
    while not move.done:
        pass
    assert move.wait() is None and grasp.wait() < 0.001
    np.testing.assert_allclose(arm.q, FAR, atol=1e-3)


def test_the_next_move_waits_for_the_last(arm):
    first = arm.move_linear([0.4, 0, 0.4], wait=False)
    second = arm.move_until_contact([0, 0.02, 0], wait=False)
    assert first.done and second.wait() is False
    np.testing.assert_allclose(arm.pose[:3, 3], [0.4, 0.02, 0.4], atol=1e-3)


@pytest.mark.parametrize("end", ["cancel", "stop", "timeout"])
def test_a_motion_that_is_ended_brakes_and_bars_nothing(arm, end):
    motion = arm.move_to_joints(FAR, wait=False)
    arm.wait(0.5)
    if end == "timeout":
        with pytest.raises(PandaTimeoutError):
            motion.wait(timeout=0)
    else:
        motion.cancel() if end == "cancel" else arm.stop()
    arm.wait(0.5)
    assert (
        motion.done and 0.02 < arm.q[0] < 0.5 and np.abs(arm.simulator.data.qvel[:7]).max() < 0.01
    )
    with pytest.raises(ExecutionError, match="stopped"):
        motion.wait()
    arm.move_to_joints(READY)


def test_a_failure_that_nobody_waited_for_is_raised_once_by_the_next_call(arm):
    arm.grasp(wait=False)
    arm.move_to_pose(pose_at(0.5, -0.15, 0.3))
    crash = arm.move_linear([0.5, -0.15, 0.22], touch="cube", wait=False)
    arm.wait(3)
    assert crash.done
    with pytest.raises(CollisionError):
        arm.move_linear([0.5, -0.15, 0.3])
    with pytest.raises(GraspError, match="allow_empty"):
        arm.open()
    arm.move_linear([0.5, -0.15, 0.3])
    arm.open()


def test_what_is_wrong_from_the_start_raises_at_once(arm):
    with pytest.raises(PlanningError):
        arm.move_to_pose([2, 0, 0], wait=False)
    with pytest.raises(ParameterError, match="wait"):
        arm.move_to_joints(FAR, wait=False, timeout=1)
    with pytest.raises(ParameterError, match="wait"):
        arm.move_to_joints(FAR, wait="no")
