"""Wrenches, collisions and payloads behind the bridge, where the robot has a reflex of its own."""

import contextlib
import dataclasses

import numpy as np
import pytest

from panda_control import CollisionError, ExecutionError, PlanningError, pose_at
from panda_core.errors import CommandError, ParameterError

SCENE = "pick_and_place.xml"
ON_THE_CUBE = 0.2488


def above_the_cube(rehearse, **settings):
    arm = rehearse(mock={"model": SCENE}, model=SCENE, **settings)
    client = arm.client()
    client.grasp(allow_empty=True)
    client.move_to_pose(pose_at(0.5, -0.15, 0.265), speed=0.6)
    return arm, client


def push(arm, force):
    data = arm.robot.simulator.data
    lever = data.site("tcp").xpos - data.body("hand").xipos
    data.body("hand").xfrc_applied = np.r_[force, np.cross(lever, force)]


def test_after_a_tare_the_wrench_is_the_push(arm):
    client = arm.client()
    arm.run(0.1)
    client.tare()
    push(arm, force := [4, -8, 6])
    arm.run(1.5)
    np.testing.assert_allclose(client.wrench[:3], force, atol=1.5)


@pytest.mark.parametrize("has_torque", [False, True])
def test_a_guarded_touch_needs_no_recovery(rehearse, has_torque):
    arm, client = above_the_cube(rehearse, with_controller=has_torque)
    if has_torque:
        client.enable_torque()
    assert client.move_until_contact([0, 0, -0.05])
    assert client.pose[2, 3] == pytest.approx(ON_THE_CUBE, abs=0.001) and not arm.robot.fault


def test_a_crash_sets_off_the_reflex_as_on_a_real_arm(rehearse):
    _, client = above_the_cube(rehearse)
    with pytest.raises(CollisionError, match="reflex") as raised:
        client.move_linear([0.5, -0.15, 0.22], touch="cube")
    assert raised.value.needs_recovery and raised.value.force[2] > 10
    with pytest.raises(ExecutionError, match="panda/recover") as refused:
        client.move_linear([0.5, -0.15, 0.3])
    assert refused.value.needs_recovery
    client.recover()
    client.move_linear([0.5, -0.15, 0.3])


def test_under_higher_thresholds_of_the_robot_the_bridge_gives_way_itself(rehearse):
    arm, client = above_the_cube(rehearse, reflex_wrench=(100,) * 6, reflex_torques=(80,) * 7)
    client.tare()
    with pytest.raises(CollisionError) as raised:
        client.move_linear([0.5, -0.15, 0.215], speed=0.1, touch="cube")
    assert not (raised.value.needs_recovery or arm.robot.fault) and raised.value.force[2] > 15
    assert np.linalg.norm(client.wrench[:3]) < 5
    client.move_linear([0.5, -0.15, 0.3])


@pytest.mark.parametrize(
    ("threshold", "force", "fault"), [(20, 17, ""), (20, 23, "reflex"), (8, 10, "reflex")]
)
def test_the_robot_takes_the_bridges_thresholds(rehearse, threshold, force, fault):
    arm = rehearse(reflex_wrench=(threshold,) * 3 + (25,) * 3)
    push(arm, [0, 0, -force])
    arm.run(0.3)
    assert arm.robot.fault == fault


def test_thresholds_of_ones_own_need_the_service(rehearse):
    assert not rehearse(not_installed=["set_thresholds"]).bridge.obstacle()
    with pytest.raises(ParameterError, match="set_thresholds"):
        rehearse(not_installed=["set_thresholds"], reflex_wrench=(10,) * 6)


def test_a_load_sags_until_it_is_declared(arm):
    client = arm.client()
    height = client.pose[2, 3]
    for mass in 1.5, 0:
        arm.robot.carry(mass, (0, 0, 0.1034))
        arm.run(1)
        assert abs(client.pose[2, 3] - height) > 0.003
        client.set_payload(mass)
        client.move_linear([0.35, 0, height])
        assert client.pose[2, 3] == pytest.approx(height, abs=0.003)
        assert abs(client.wrench[2]) < 4


@pytest.mark.parametrize("occupation", ["move", "enable"])
def test_the_payload_changes_only_at_rest_without_torque(arm, occupation):
    arm.move(0.1) if occupation == "move" else arm.enable()
    with pytest.raises(CommandError, match="only at rest"):
        arm.bridge.configure(dataclasses.replace(arm.settings, payload_mass=1))
    assert arm.loop.filter.loaded.mass == 0


def test_the_errors_in_our_masses_are_no_collision_on_long_fast_moves(rehearse):
    client = rehearse(model="panda.xml", box_lower=(-2,) * 3).client(collision_force=15)
    random, moves = np.random.default_rng(0), 0
    while moves < 8:
        with contextlib.suppress(PlanningError):
            client.move_to_joints(random.uniform(*0.85 * client.robot.joint_range) - 0.1, speed=1)
            moves += 1
    assert np.abs(client.wrench[:3]).max() > 1


def test_behind_the_bridge_the_planner_follows_what_the_hand_has_moved(rehearse):
    client = rehearse(mock={"model": SCENE}, model=SCENE).client(speed=0.5)
    client.move_to_pose(pose_at(0.5, -0.15, 0.3))
    client.move_linear([0.5, -0.15, 0.22], speed=0.3)
    client.grasp()
    client.move_linear([0.5, 0.1, 0.3])
    with pytest.raises(PlanningError, match="cube touches table"):
        client.move_linear([0.5, 0.1, 0.212])
    client.move_linear([0.5, 0.1, 0.22], speed=0.1)
    client.open()
    client.move_linear([0.5, 0.1, 0.3])
    client.plan(pose_at(0.5, -0.11, 0.22))
    with pytest.raises(PlanningError, match="touches cube"):
        client.plan(pose_at(0.5, 0.14, 0.22))
