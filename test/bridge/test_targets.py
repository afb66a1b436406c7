"""Streams of targets behind the bridge, whose filter must have no reason to stop them."""

import numpy as np
import pytest
from target_streams import moved, play, steady, unsteady, wandering

from panda_control.safety.torque_stop import Phase

FAST = {"max_linear_speed": 1, "max_angular_speed": 2, "max_force": 30, "max_moment": 5}
STIFF = FAST | {"linear_stiffness": 2000, "angular_stiffness": 50, "joint_stiffness": [200] * 7}
BENT = [0, -0.1, 0, -2.2, 0, 2.1, 0.785]


def under_torque(rehearse, robot, gains):
    cell = rehearse(mock={"robot": robot}, robot=robot, with_controller=True)
    arm = cell.client()
    arm.move_to_joints(BENT, speed=0.5)
    arm.enable_torque()
    arm.set_gains(**gains)
    return cell, arm


def assert_never_stopped(cell):
    assert cell.phase is Phase.ENABLED and not cell.log.stops and not cell.robot.errors


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_stream_at_15_hz_lags_by_under_30_mm(rehearse, robot):
    cell, arm = under_torque(rehearse, robot, STIFF | {"damping_ratio": 1})
    start, twist = arm.pose, 0.3 * np.eye(6)[1]
    time, _, y = play(
        arm,
        steady(15, 1),
        lambda time: arm.set_target(moved(start, time * twist)),
        lambda: arm.pose[1, 3] - start[1, 3],
    )
    lag = (0.3 * time - y)[(time > 0.45) & (time < 1)].max()
    print(f"{lag * 1e3:.1f} mm behind, {(y.max() - 0.3) * 1e3:.1f} mm past")
    assert lag < 0.03 and y.max() < 0.306
    assert_never_stopped(cell)


@pytest.mark.parametrize("seed", range(8))
def test_the_filter_lets_an_unsteady_stream_of_either_kind_pass(rehearse, seed):
    random, gains = np.random.default_rng(seed), [{}, STIFF][seed // 2 % 2]
    cell, arm = under_torque(rehearse, ["panda", "fr3"][seed % 2], gains)
    pace, schedule = 1 if gains else 0.3, unsteady([15, 30, 200][seed % 3], 1.5, random)
    if seed // 4 % 2:
        start, path = arm.q, wandering(random, 7, 0.4 * pace)
        read, goal, near = (lambda: arm.q), start + path(schedule[-1, 0]), 0.01 if gains else 0.1

        def send(time):
            arm.set_joint_target(start + path(time) + random.normal(0, 0.001, 7))
    else:
        start, path = arm.pose, wandering(random, 6, pace * np.repeat([0.15, 0.4], 3))
        goal, near = moved(start, path(schedule[-1, 0]))[:3, 3], 0.003 if gains else 0.015

        def read():
            return arm.pose[:3, 3]

        def send(time):
            arm.set_target(moved(start, path(time) + random.normal(0, 0.0003, 6)))

    play(arm, schedule, send, lambda: 0)
    assert_never_stopped(cell)
    np.testing.assert_allclose(read(), goal, atol=near)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_fast_stream_into_the_joints_limits_ends_short_of_them(rehearse, robot):
    cell, arm = under_torque(rehearse, robot, STIFF)
    start, velocity = arm.q, np.array([3, 0, 0, 0, 0, 1.5, 3])
    lower, upper = arm.robot.joint_range

    def send(time):
        arm.set_joint_target((start + time * velocity).clip(lower, upper))

    play(arm, steady(15, 2), send, lambda: 0, then=2.5)
    assert_never_stopped(cell)
    np.testing.assert_allclose(arm.q[[0, 6]], upper[[0, 6]] - 0.05, atol=0.01)
    arm.stop()
    cell.assert_stays()
