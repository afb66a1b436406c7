"""The bridge never slows a user's rows: it refuses them, with a factor that works."""

import re

import numpy as np
import pytest

from panda_control import PlanningError
from panda_core.robot import READY


def least_jerk(seconds, way):
    s = np.linspace(0, 1, 301)
    return seconds * s, READY + np.outer(s**3 * (10 - 15 * s + 6 * s**2), way)


def client_of(rehearse, robot, under_torque):
    rehearsal = rehearse(mock={"robot": robot}, robot=robot, with_controller=under_torque)
    arm = rehearsal.client()
    if under_torque:
        arm.enable_torque()
        arm.set_mode("tracking")
    return rehearsal, arm


@pytest.mark.parametrize("share", [0.98, 1.5], ids=["for the bridge alone", "for any arm"])
@pytest.mark.parametrize("under_torque", [False, True])
@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_rows_that_are_too_fast_run_at_the_first_factor_that_is_named(
    rehearse, robot, under_torque, share
):
    rehearsal, arm = client_of(rehearse, robot, under_torque)
    times, q = least_jerk(1.875 * 1.5 / (share * arm.robot.velocity[0]), 1.5 * np.eye(7)[0])
    with pytest.raises(PlanningError, match=rf"{robot}_joint1 would .* after 0\.\d+ s") as refusal:
        arm.follow(times, q)
    rehearsal.assert_stays(0.05)
    times *= float(re.search(r"multiply the times by ([\d.]+),", str(refusal.value))[1])
    with pytest.raises(PlanningError):
        arm.follow(times / 1.08, q)

    motion, first = arm.follow(times, q, wait=False), len(rehearsal.path)
    motion.wait()
    angles = np.array(rehearsal.path[first:])[:, 0, 0]
    halfway = np.argmax(angles > 0.75) * 1e-3
    assert halfway == pytest.approx(times[-1] / 2, abs=0.02) and not rehearsal.robot.has_error


def test_an_overshoot_past_a_joints_limit_is_refused_with_a_factor(rehearse):
    rehearsal, arm = client_of(rehearse, "panda", False)
    arm.move_to_joints(np.r_[2.4, READY[1:]], speed=0.8)
    times, q = least_jerk(0.6, (arm.robot.upper[0] - 0.002 - arm.q[0]) * np.eye(7)[0])
    q += arm.q - READY
    with pytest.raises(PlanningError, match="driver's gains, panda_joint1 would reach") as refusal:
        arm.follow(times, q)
    arm.follow(times * float(re.search(r"by ([\d.]+),", str(refusal.value))[1]), q)
    assert not rehearsal.robot.has_error


def test_the_mocks_own_noisy_recording_replays_from_where_friction_leaves_the_arm(rehearse):
    rehearsal, arm = client_of(rehearse, "panda", False)
    first = len(rehearsal.path)
    arm.move_to_joints(READY + 0.3, speed=0.6)
    q = np.array(rehearsal.path[first:])[:, 0, :7]
    arm.move_to_joints(q[0], speed=0.6)
    assert np.abs(arm.q - q[0]).max() > 0.005
    noise = 2e-4 * np.random.default_rng(0).normal(size=q.shape)
    motion = arm.follow(np.arange(len(q)) * 1e-3, q + noise, wait=False)
    first = len(rehearsal.path)
    motion.wait()
    replayed = np.array(rehearsal.path[first : first + len(q)])[:, 0, :7]
    assert np.abs(replayed - q[: len(replayed)]).max() < 0.03
