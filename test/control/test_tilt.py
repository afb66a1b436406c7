"""The hand's tilt against gravity, judged by the poses of plans and by what a cup keeps in it."""

import math

import numpy as np
import pytest

from benchmarks.planning import FINGERS, Judge, rows_of, seeded_problems
from panda_control import Box, Panda, PlanningError, Sphere, pose_at
from panda_control.motion.planner import Planner
from panda_core.errors import ParameterError
from panda_core.robot import READY
from panda_core.scene import Scene
from panda_core.spatial import rotation_from_vector

USUAL = math.radians(20)
CUP = """<mujoco><worldbody><body name="cup"><freejoint/>
  <geom type="box" size="0.025 0.025 0.002" pos="0 0 0.002" mass="0.02"/>
  <geom type="box" size="0.002 0.025 0.04" pos="0.023 0 0.04" mass="0.02"/>
  <geom type="box" size="0.002 0.025 0.04" pos="-0.023 0 0.04" mass="0.02"/>
  <geom type="box" size="0.025 0.002 0.04" pos="0 0.023 0.04" mass="0.02"/>
  <geom type="box" size="0.025 0.002 0.04" pos="0 -0.023 0.04" mass="0.02"/>
</body></worldbody></mujoco>"""


def sideways(x, y, z):
    pose = pose_at(x, y, z)
    pose[:3, :3] = [[0, 0, 1], [0, -1, 0], [1, 0, 0]]
    return pose


def turned(pose, vector):
    pose = pose.copy()
    pose[:3, :3] = rotation_from_vector(np.array(vector, float)) @ pose[:3, :3]
    return pose


def tilt_of(poses, up=(0, 0, 1)):
    verticals = np.asarray(up) @ np.asarray(poses)[:, :3, :3]
    return np.arccos((verticals @ verticals[0]).clip(-1, 1)).max()


def pinch(arm):
    """A block that fills the open hand."""
    arm.world.add("block", Box(0.03, 0.079, 0.03, mass=0.01), arm.pose)
    arm.grasp()


def test_a_cup_that_is_held_from_the_side_keeps_its_ball_on_the_way_round_a_wall(tmp_path):
    (cup := tmp_path / "cup.xml").write_text(CUP)
    arm = Panda.simulated("pick_and_place.xml", speed=0.6)
    arm.world.remove("cube")
    arm.world.add("wall", Box(0.3, 0.02, 0.3), [0.65, 0, 0.35], fixed=True)
    arm.move_to_pose(sideways(0.6, -0.3, 0.35), speed=1)
    arm.world.add("stand", Box(0.03, 0.03, 0.1), [0.612, -0.3, 0.25], fixed=True)
    arm.world.add("cup", cup, [0.612, -0.3, 0.3])
    arm.world.add("ball", Sphere(0.012), [0.612, -0.3, 0.32])
    arm.grasp()
    arm.world.remove("stand")
    plan = arm.plan(sideways(0.6, 0.3, 0.35), touch=["ball"])
    assert tilt_of(plan.poses) < USUAL
    assert np.linalg.norm(np.diff(plan.q, axis=0), axis=1).sum() < 8
    arm.execute(plan)
    assert math.dist(arm.world.pose("ball")[:3, 3], arm.world.pose("cup")[:3, 3]) < 0.04


@pytest.mark.parametrize("max_tilt", [None, 0.03, 0.1, 1.0])
def test_seeded_carries_keep_their_bound_and_may_turn_about_the_vertical(max_tilt):
    random, count = np.random.default_rng(1), 0
    for scene, start, other, _ in seeded_problems(8):
        planner, start = Planner(scene), np.r_[start, FINGERS]
        goal = turned(planner.tcp_pose(start), [0, 0, random.uniform(-2, 2)])
        goal[:3, 3] = planner.tcp_pose(other)[:3, 3]
        try:
            planner.to_pose(start, goal)
        except PlanningError:
            continue
        planner.has_payload, count = True, count + 1
        rows = rows_of(planner.to_pose(start, goal, max_tilt=max_tilt))
        assert tilt_of([planner.tcp_pose(q) for q in rows[::4]]) < (max_tilt or USUAL)
        assert not Judge(scene).touches_on(rows)
    assert count >= 4


def test_the_tilt_is_against_gravity_wherever_that_points(write_model):
    gravity = np.array([0, -9.81, 0])
    scene = write_model('<include file="panda.xml"/>', '<option gravity="0 -9.81 0"/>')
    planner, start = Planner(Scene(scene)), np.r_[READY, FINGERS]
    first = planner.tcp_pose(READY)
    rows = rows_of(planner.to_pose(start, turned(first, [0, -0.8, 0]), max_tilt=0.05))
    assert tilt_of([planner.tcp_pose(q) for q in rows], -gravity / 9.81) < 0.05
    with pytest.raises(PlanningError, match=r"tilts the hand by 0\.80 rad"):
        planner.to_pose(start, turned(first, [0, 0, 0.8]), max_tilt=0.05)


@pytest.mark.parametrize("load", [pinch, lambda arm: arm.set_payload(0.1)])
def test_a_clear_straight_way_is_left_only_for_a_load(load):
    arm = Panda.simulated("scene.xml", speed=1)
    arm.move_to_joints([1.36, -1.41, -1.65, -2.28, -0.22, 3.66, -0.45])
    goal = [1.8, 0.8, -1.4, -2.1, -2.3, 2.7, -2.4]
    empty_handed = arm.plan(goal)
    assert tilt_of(empty_handed.poses[[0, -1]]) < 0.17 and tilt_of(empty_handed.poses) > 2
    load(arm)
    assert tilt_of(arm.plan(goal).poses) < USUAL
    assert tilt_of(arm.plan([goal, arm.q]).poses) < USUAL + 0.17
    assert tilt_of(arm.plan(goal, max_tilt=math.pi).poses) > 2
    with pytest.raises(PlanningError, match="out of date: it tilts what the hand now holds"):
        arm.execute(empty_handed)


def test_with_no_upright_way_a_load_is_refused_until_the_user_allows_more(tmp_path):
    # Only the two joints about the level forearm can turn, and the goal is a whole turn away.
    start = np.array([0, 0, 0, -math.pi / 2, -0.3, math.pi, -2.84])
    spec = Scene("panda.xml").spec.copy()
    for index in 0, 1, 2, 3, 5:
        spec.joint(f"joint{index + 1}").range = start[index] + np.array([-0.01, 0.01])
    spec.joint("joint5").range = -0.4, 0.4
    spec.keys[0].qpos = np.r_[start, 0.04, 0.04]
    (scene := tmp_path / "locked.xml").write_text(spec.to_xml())
    arm, goal = Panda.simulated(scene, speed=1), start * [1, 1, 1, 1, -1, 1, -1]
    assert tilt_of(arm.plan(goal).poses[[0, -1]]) < 0.01
    pinch(arm)
    with pytest.raises(PlanningError, match=r"0\.35 rad \(20°\); allow more with `max_tilt`"):
        arm.move_to_joints(goal)
    np.testing.assert_allclose(arm.q, start, atol=2e-3)
    arm.move_to_joints(goal, max_tilt=math.pi)
    np.testing.assert_allclose(arm.q, goal, atol=2e-3)


def test_a_goal_that_pours_is_reached_with_little_more_tilt_than_it_asks_for():
    arm = Panda.simulated("pick_and_place.xml", speed=1)
    arm.move_to_pose(pose_at(0.5, -0.2, 0.3))
    arm.world.add("wall", Box(0.4, 0.02, 0.3), [0.55, 0, 0.35], fixed=True)
    pinch(arm)
    assert tilt_of(arm.plan(turned(pose_at(0.5, 0.2, 0.3), [0.4, 0, 0])).poses) < 0.4 + USUAL


def test_every_move_refuses_a_goal_beyond_its_max_tilt_and_an_angle_in_degrees():
    arm = Panda.simulated("scene.xml", speed=1)
    goal = turned(pose_at(0.4, 0.1, 0.4), [0.3, 0, 0])
    for move, goals in (
        (arm.move_to_pose, [goal]),
        (arm.move_linear, [goal]),
        (arm.move_arc, [[0.4, 0, 0.5], goal]),
        (arm.move_through, [[turned(goal, [-0.15, 0, 0]), goal]]),
        (arm.move_to_joints, [READY + 0.3 * np.eye(7)[5]]),
    ):
        with pytest.raises(PlanningError, match=r"by 0\.30 rad \(17°\), .* `max_tilt`"):
            move(*goals, max_tilt=0.2)
        with pytest.raises(ParameterError, match="max_tilt, in radians"):
            move(*goals, max_tilt=20)
    np.testing.assert_allclose(arm.q, READY, atol=1e-4)
    arm.move_linear(goal, max_tilt=0.31)
