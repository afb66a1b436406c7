"""`plan(goal, start=q)` checks a whole job before anything moves."""

import pickle
import weakref

import numpy as np
import pytest

from panda_control import Box, Panda, PlanningError, pose_at
from panda_core.robot import READY

LEFT, RIGHT = pose_at(0.45, 0.3, 0.4), pose_at(0.45, -0.3, 0.4)


@pytest.fixture
def arm():
    with Panda.simulated("pick_and_place.xml", speed=0.8) as arm:
        yield arm


def test_a_job_is_planned_with_no_time_passing_and_runs_only_in_its_order(arm):
    arm.world.add("wall", Box(0.3, 0.02, 0.3), pose_at(0.55, 0.1, 0.35), fixed=True)
    began, plans = arm.time, [arm.plan(LEFT)]
    plans.append(arm.plan(RIGHT, start=plans[-1].end))
    plans.append(arm.plan([[0.45, -0.3, 0.5], [0.35, -0.3, 0.5]], start=plans[-1].end, linear=True))
    assert arm.time == began
    assert plans[1].poses[:, 2, 3].max() > 0.45 or plans[1].poses[:, 0, 3].min() < 0.38
    assert np.abs(plans[2].poses[:, 1, 3] + 0.3).max() < 1e-4
    with pytest.raises(PlanningError, match="rad from its start"):
        arm.execute(plans[1])
    np.testing.assert_allclose(arm.q, READY, atol=1e-3)
    for plan in plans:
        np.testing.assert_allclose(arm.q, plan.start, atol=1e-3)
        arm.execute(plan)
    np.testing.assert_allclose(arm.pose[:3, 3], [0.35, -0.3, 0.5], atol=1e-3)


def test_a_plan_from_elsewhere_carries_what_the_hand_holds_now(arm):
    arm.world.add("pin", Box(0.01, 0.01, 0.1), pose_at(0.45, 0.2, 0.25), fixed=True)
    start, above_the_pin = arm.ik(LEFT), pose_at(0.45, 0.2, 0.315)
    arm.plan(above_the_pin, start=start)
    arm.move_to_pose(pose_at(*arm.world.pose("cube")[:3, 3]))
    arm.grasp()
    motion = arm.move_linear(arm.pose[:3, 3] + [0, 0, 0.2], wait=False)
    arm.wait(0.2)
    with pytest.raises(PlanningError, match="cube touches pin"):
        arm.plan(above_the_pin, start=start)
    assert not motion.done


@pytest.mark.parametrize(
    ("start", "words"),
    [(READY[:6], "seven"), (np.zeros(7), "joint4 must be"), (READY * np.nan, "finite")],
)
def test_a_start_that_the_arm_cannot_have_is_refused(arm, start, words):
    with pytest.raises(PlanningError, match=words):
        arm.plan(LEFT, start=start)


def test_a_start_inside_an_obstacle_is_refused(arm):
    start = arm.ik(LEFT)
    arm.world.add("crate", Box(0.2, 0.2, 0.3), pose_at(0.45, 0.3, 0.35), fixed=True)
    with pytest.raises(PlanningError, match=r"at the start, .* touches crate"):
        arm.plan(READY, start=start)


def test_a_plan_outlives_its_arm_and_can_be_saved():
    arm = Panda.simulated()
    plan, session = arm.plan(LEFT), weakref.ref(arm._session)
    del arm
    assert session() is None
    np.testing.assert_allclose(pickle.loads(pickle.dumps(plan)).poses[-1], LEFT, atol=1e-6)
