"""Planned moves, with Pinocchio as the judge of poses and torques."""

import numpy as np
import pinocchio
import pytest

from panda_control import PlanningError, pose_at
from panda_control.motion.checks import accept
from panda_control.motion.planner import Planner
from panda_control.trajectory import at_rest
from panda_core import robot
from panda_core.dynamics import Dynamics
from panda_core.paths import PANDA_URDF

START = np.r_[robot.READY, 0.04, 0.04]
MODEL = pinocchio.buildModelFromUrdf(str(PANDA_URDF))
DATA, ARM = MODEL.createData(), Dynamics()


@pytest.fixture(scope="module")
def planner():
    return Planner()


def tcp(q):
    pinocchio.framesForwardKinematics(MODEL, DATA, np.r_[q, 0, 0])
    return DATA.oMf[MODEL.getFrameId(robot.PANDA.tcp_link)].homogeneous


def checked_poses(trajectory):
    """The TCP's pose each millisecond, once every limit is seen to hold."""
    accept(trajectory.times, trajectory.points, at_rest(robot.READY), ARM)
    samples = trajectory.samples(np.r_[np.arange(0, trajectory.end, 0.001), trajectory.end])
    padded = np.pad(samples, [(0, 0), (0, 0), (0, 2)])
    torque = np.array([pinocchio.rnea(MODEL, DATA, *sample)[:7] for sample in padded])
    torque += 0.1 * samples[:, 2] + samples[:, 1]
    poses = np.array([tcp(q) for q in samples[:, 0]])
    speed = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1) * 1000
    assert np.all(np.abs(samples[:, 1]) <= robot.PANDA.velocity)
    assert np.all(np.abs(samples[:, 2]) <= robot.PANDA.acceleration)
    assert np.all(np.abs(torque) <= robot.PANDA.torque)
    assert np.abs(np.diff(torque, axis=0)).max() <= 1
    assert speed.max() <= robot.PANDA.tcp_velocity[0]
    return poses


def test_random_joint_moves_keep_every_limit(planner):
    goals = np.random.default_rng(0).uniform(robot.PANDA.lower, robot.PANDA.upper, (15, 7))
    planned = 0
    for goal in goals:
        try:
            trajectory = planner.to_joints(START, goal)
        except PlanningError as error:
            assert "touches" in str(error)
            continue
        np.testing.assert_allclose(checked_poses(trajectory)[-1], tcp(goal), atol=1e-9)
        planned += 1
    assert planned >= 8


def test_a_move_takes_little_more_than_the_limits_demand(planner):
    goal = robot.READY + np.eye(7)[0] * 2
    assert planner.to_joints(START, goal).end < 1.12 * (2 / 2.175 + 2.175 / 15)
    assert planner.to_joints(START, robot.READY).end < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_lines_are_straight(planner, seed):
    rng = np.random.default_rng(seed)
    goal = pose_at(*rng.uniform([0.3, -0.4, 0.1], [0.6, 0.4, 0.6]), yaw=rng.uniform(-1, 1))
    poses = checked_poses(planner.line(START, goal))
    np.testing.assert_allclose(poses[-1], goal, atol=1e-8)
    way = poses[:, :3, 3] - poses[0, :3, 3]
    assert np.linalg.norm(np.cross(way, way[-1]), axis=1).max() / np.linalg.norm(way[-1]) < 1e-5


def test_an_arc_stays_on_its_circle_and_passes_its_point(planner):
    centre = np.add(tcp(robot.READY)[:3, 3], [0.1, 0, 0])
    via, end = np.add(centre, [[0.1, 0, 0], [0, -0.1, 0]])
    points = checked_poses(planner.arc(START, via, end))[:, :3, 3]
    np.testing.assert_allclose(np.linalg.norm(points - centre, axis=1), 0.1, atol=2e-5)
    assert points[:, 1].max() > 0.099 and np.linalg.norm(points - via, axis=1).min() < 1e-3


def test_a_pose_is_reached_by_a_near_solution(planner):
    goal = pose_at(0.5, 0.3, 0.2, 0.5)
    trajectory = planner.to_pose(START, goal)
    np.testing.assert_allclose(checked_poses(trajectory)[-1], goal, atol=1e-8)
    assert np.abs(trajectory.points[-1, 0] - robot.READY).max() < 1.5


@pytest.mark.parametrize(
    ("move", "goal", "cause"),
    [
        ("to_joints", [0] * 7, "panda_joint4 must be from"),
        ("to_joints", [0] * 6, "seven joint angles"),
        ("to_joints", [0, 0.6, 0, -3.05, 0, 1, 0], "touches"),
        ("to_pose", pose_at(2, 0, 0), "out of reach"),
        ("to_pose", pose_at(0.5, 0, 0.19), "touches table"),
        ("to_pose", np.ones((4, 4)), "pose"),
        ("to_pose", [0.4, np.nan, 0.3], "finite"),
        ("line", pose_at(0.5, 0, 0.05), "touches table"),
        ("line", pose_at(1.2, 0, 0.5), "% of its length"),
        ("line", [400, 0, 300], "metres"),
    ],
)
def test_an_impossible_move_says_why(move, goal, cause):
    with pytest.raises(PlanningError, match=cause):
        getattr(Planner("pick_and_place.xml"), move)(START, goal)


def test_a_hand_that_touches_the_floor_may_lift_but_not_press(planner):
    down = Planner("panda.xml").to_pose(START, pose_at(0.4, 0, 0.006)).points[-1, 0]
    touching = np.r_[down, 0.04, 0.04]
    assert planner.line(touching, [0.4, 0, 0.1]).end > 0.1
    with pytest.raises(PlanningError, match="floor"):
        planner.line(touching, [0.4, 0, 0.004])


def test_every_line_that_is_planned_is_accepted_as_it_is():
    random, planner, leaning = np.random.default_rng(0), Planner("panda.xml"), 0
    lower, upper = robot.PANDA.lower, robot.PANDA.upper
    for _ in range(60):
        start = np.r_[robot.READY + random.uniform(-0.6, 0.6, 7), 0.04, 0.04]
        joint = random.choice([0, 2, 4, 6])
        start[joint] = random.choice([lower[joint] + 0.05, upper[joint] - 0.05])
        try:
            line = planner.line(start, tcp(start[:7])[:3, 3] + random.uniform(-0.2, 0.2, 3))
        except PlanningError as error:
            assert "outside its range" not in str(error)
            continue
        assert accept(line.times, line.points, at_rest(start[:7]), ARM).end == line.end
        leaning += np.minimum(line.points[:, 0] - lower, upper - line.points[:, 0]).min() < 0.011
    assert leaning >= 10


@pytest.mark.parametrize("error", [1e-6, 1e-4, 2e-3])
def test_an_arc_whose_plane_would_come_from_the_arms_error_is_refused(planner, error):
    here, random = planner.tcp_pose(START)[:3, 3], np.random.default_rng(0)
    far, step = here + np.array([0.08, 0.08, 0]), np.array([0.01, 0, 0])
    for off in error * random.uniform(-1, 1, (10, 3)):
        for via, end in (
            (far, here + off),
            (here + off, far),
            (here + off + step, here + off - step),
        ):
            with pytest.raises(PlanningError, match=r"no plane|on one line|m long"):
                planner.arc(START, via, end)


@pytest.mark.parametrize(("radius", "degrees"), [(0.002, 180), (0.08, 350), (2.0, 2)])
def test_a_tiny_a_nearly_whole_and_a_nearly_straight_arc_are_planned(planner, radius, degrees):
    centre = planner.tcp_pose(START)[:3, 3] + [radius, 0, 0]
    via, end = (
        centre - radius * np.array([np.cos(angle), np.sin(angle), 0])
        for angle in np.radians([degrees / 2, degrees])
    )
    points = checked_poses(planner.arc(START, via, end))[:, :3, 3]
    np.testing.assert_allclose(np.linalg.norm(points - centre, axis=1), radius, atol=1e-4)
