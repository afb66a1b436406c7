"""Paths through waypoints and on straight lines. MuJoCo judges the torques, poses and contacts."""

import numpy as np
import pytest

from benchmarks.paths import CORNER, FIGURES, circle, distances
from benchmarks.planning import Judge
from panda_control import Box, Panda, PlanningError, pose_at
from panda_control.motion.checks import accept
from panda_control.motion.planner import Planner
from panda_control.motion.sampling import torques_and_twists
from panda_control.motion.timing import Timing
from panda_control.safety.envelope import Envelope
from panda_control.safety.settings import FilterSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.links import Links
from panda_core.robot import READY
from panda_core.scene import Scene
from panda_core.spatial import rotation_from_vector

START = np.r_[READY, 0.04, 0.04]


@pytest.fixture(scope="module")
def planner():
    return Planner("panda.xml")


@pytest.fixture(scope="module")
def at_corner(planner):
    return np.r_[planner.to_pose(START, CORNER).points[-1, 0], 0.04, 0.04]


def rows_of(trajectory, period=0.002):
    return trajectory.positions(np.linspace(0, trajectory.end, int(trajectory.end / period) + 2))


def points_of(rows, arm):
    return np.array([arm.update(q).tcp()[0].copy() for q in rows])


def require_limits(trajectory, arm):
    robot, start = arm.robot, at_rest(trajectory.points[0, 0])
    assert accept(trajectory.times, trajectory.points, start, arm).end == trajectory.end
    times = np.linspace(0, trajectory.end, int(trajectory.end / 0.003) + 2)
    samples = trajectory.samples(times)
    (q, dq, ddq), (torque, twist) = samples.transpose(1, 0, 2), torques_and_twists(arm, samples)
    twist = twist.reshape(-1, 2, 3)
    for values, limit in (
        (dq, robot.speed_limit(q, dq)),
        (ddq, robot.acceleration),
        (np.diff(ddq, axis=0) / times[1], 0.05 * robot.jerk),
        (torque, 0.87 * robot.torque),
        (np.diff(torque, axis=0) / times[1], 0.92 * robot.torque_rate),
        (np.linalg.norm(twist, axis=2), robot.tcp_velocity),
        (np.linalg.norm(np.diff(twist, axis=0), axis=2) / times[1], robot.tcp_acceleration),
    ):
        assert np.max(np.abs(values) / limit) < 1.005


@pytest.mark.parametrize(("robot", "tool"), [("panda", "robotiq_2f85"), ("fr3", "none")])
def test_torques_and_poses_are_mujocos_with_any_payload(robot, tool):
    arm = Dynamics(Scene("panda.xml", robot, tool))
    links, samples = Links(arm), np.random.default_rng(0).normal(0, 1.5, (13, 3, 7))
    for mass in 0, 2.5:
        arm.set_payload(mass, (0.05, -0.02, 0.1))
        torque, tcp = links.effort(samples.transpose(1, 2, 0))
        torques, twists = torques_and_twists(arm, samples)
        changes = [
            arm.update(q, dq).jacobian_rate() @ dq + arm.jacobian() @ a for q, dq, a in samples
        ]
        poses = [arm.update(q).tcp_pose() for q in samples[:, 0]]
        np.testing.assert_allclose(torque.T, torques, atol=1e-3)
        np.testing.assert_allclose(tcp.reshape(12, -1).T, np.c_[twists, changes], atol=1e-3)
        np.testing.assert_allclose(links.tcp_poses(samples[:, 0]), poses, atol=1e-12)


def test_a_line_of_many_waypoints_takes_as_long_as_one_move(planner):
    line = np.linspace(READY, READY + 0.8 * np.eye(7)[0], 1000)
    noise = np.random.default_rng(0).normal(0, 1e-4, line.shape)
    single = planner.to_joints(START, line[-1]).end
    for rows in line, line.round(3), line + noise, line[1::2].repeat(2, axis=0):
        assert planner.through(START, rows).end < 1.06 * single


@pytest.mark.parametrize(("linear", "tolerance"), [(False, 0.003), (True, 0.001)])
def test_a_finer_circle_is_no_slower(planner, at_corner, linear, tolerance):
    paths = [planner.through(at_corner, circle(n), linear=linear) for n in (20, 100, 400)]
    assert paths[2].end < 1.01 * paths[1].end < 1.02 * paths[0].end
    require_limits(paths[2], arm := Dynamics())
    Envelope(FilterSettings(), arm).check(paths[2])
    assert distances(circle(400), points_of(rows_of(paths[2]), arm)).max() < tolerance


@pytest.mark.parametrize(("robot", "payload"), [("panda", 0), ("panda", 2), ("fr3", 0)])
def test_random_waypoints_are_passed_within_the_limits(robot, payload):
    scene, random, planned = Scene("panda.xml", robot), np.random.default_rng(0), 0
    planner, arm = Planner(scene, payload), Dynamics(scene, payload)
    for _ in range(12):
        steps = random.normal(0, 1, (5, 7)) * 10 ** random.uniform(-4, -0.2, (5, 1))
        waypoints = (READY + steps.cumsum(axis=0)).clip(*arm.robot.usable_range)
        try:
            path = planner.through(START, waypoints)
        except PlanningError as error:
            assert "touches" in str(error)
            continue
        require_limits(path, arm)
        rows, planned = rows_of(path), planned + 1
        np.testing.assert_allclose(rows[[0, -1]], [READY, waypoints[-1]], atol=1e-9)
        assert distances(points_of(waypoints, arm), points_of(rows, arm)).max() < 0.01
        assert np.abs(rows - waypoints[:, None]).max(axis=2).min(axis=1).max() < 0.05
    assert planned >= 9


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_path_may_run_along_a_joint_limit(robot):
    planner, arm = Planner(scene := Scene("panda.xml", robot)), Dynamics(scene)
    waypoints = READY + np.outer([0, 0.3, 0.6, 0.9], np.eye(7)[0])
    waypoints[:3, 6] = arm.robot.usable_range[1, 6]
    require_limits(planner.through(START, waypoints), arm)


def test_a_small_wiggle_is_not_smoothed_away(planner, at_corner):
    wiggle = CORNER + np.outer([1, -1] * 4, [0, 0.008, 0])
    sideways = planner.tcp_poses(rows_of(planner.through(at_corner, wiggle)))[:, 1, 3] - CORNER[1]
    assert np.count_nonzero(np.diff(np.abs(sideways) > 0.0035)) == 15


@pytest.mark.parametrize("name", ["square", "zig-zag"])
def test_lines_are_straight_and_their_corners_flow(planner, at_corner, name):
    path, arm = planner.through(at_corner, FIGURES[name], linear=True), Dynamics()
    require_limits(path, arm)
    corners, points = np.vstack([CORNER, FIGURES[name]]), points_of(rows_of(path), arm)
    assert max(distances(points, corners).max(), distances(corners, points).max()) < 1e-3
    is_on_side = np.linalg.norm(points[:, None] - corners, axis=2).min(axis=1) > 0.025
    assert distances(points[is_on_side], corners).max() < 2e-4
    assert np.linalg.norm(np.diff(points, axis=0), axis=1)[25:-25].min() / 0.002 > 0.005


def test_the_simulated_arm_draws_a_square_and_turns_its_hand():
    arm, square = Panda.simulated(speed=0.5), FIGURES["square"]
    arm.move_to_pose(CORNER)
    with arm.log() as log:
        arm.move_through([square[0], pose_at(*square[1], yaw=0.5), *square[2:]], linear=True)
    assert distances(log.pose[:, :3, 3], np.vstack([CORNER, square])).max() < 1.2e-3
    np.testing.assert_allclose(arm.pose, pose_at(*CORNER, yaw=0.5), atol=1e-3)


@pytest.fixture(scope="module")
def walled():
    arm = Panda.simulated("panda.xml")
    arm.world.add("wall", Box(0.2, 0.01, 0.3), [0.5, 0.1, 0.15], fixed=True)
    return arm.simulator.scene


def test_near_waypoints_go_round_an_obstacle_and_lines_do_not(walled, at_corner):
    planner, points = Planner(walled), np.linspace(CORNER, np.add(CORNER, [0, 0.4, 0]), 200)
    with pytest.raises(PlanningError, match=r"at the goal, .* touches wall"):
        planner.through(at_corner, points)
    points = points[np.abs(points[:, 1] - 0.1) > 0.13]
    assert not Judge(walled).touches_on(rows_of(planner.through(at_corner, points)))
    with pytest.raises(PlanningError, match=r"on the way, .* touches wall"):
        planner.through(at_corner, points, linear=True)


@pytest.mark.parametrize(("room", "stops"), [(0.1, False), (0.01, False), (0, True)])
def test_a_corner_is_rounded_as_far_as_is_allowed_or_else_the_arm_stops(room, stops):
    rows, arm = READY + np.array([[0, 0], [0.8, 0], [0.8, 0.6]]) @ np.eye(7)[[0, 3]], Dynamics()
    timing = Timing([Links(arm)], lambda: None)
    path = timing.through(rows, lambda corner, rounded: distances(rounded, rows).max() < room)
    require_limits(path, arm)
    assert room / 8 <= distances(taken := rows_of(path), rows).max() < room + 3e-4
    assert (np.linalg.norm(np.diff(taken, axis=0), axis=1)[25:-25].min() < 1e-5) == stops


def test_lines_keep_max_tilt(planner, at_corner):
    tilted = planner.tcp_pose(at_corner)
    tilted[:3, :3] = rotation_from_vector([0.3, 0, 0]) @ tilted[:3, :3]
    poses = [FIGURES["square"][0], tilted, np.add(CORNER, [0, 0.1, 0])]
    path = planner.through(at_corner, poses, max_tilt=0.35, linear=True)
    assert 0.28 < np.arccos(-planner.tcp_poses(rows_of(path))[:, 2, 2].clip(-1, 1)).max() < 0.301
    with pytest.raises(PlanningError, match="max_tilt"):
        planner.through(at_corner, poses, max_tilt=0.25, linear=True)


@pytest.mark.parametrize(
    ("waypoints", "cause"),
    [
        ([CORNER, READY], "no joint angles"),
        ([CORNER, [1.5, 0, 0.3]], "% of its length"),
        ([CORNER, [400, 0, 300]], "metres"),
        ([CORNER, np.ones((4, 4))], "pose"),
    ],
)
def test_impossible_lines_say_why(planner, waypoints, cause):
    with pytest.raises(PlanningError, match=cause):
        planner.through(START, waypoints, linear=True)


@pytest.mark.parametrize("linear", [False, True])
def test_waypoints_that_go_nowhere_take_no_time(planner, at_corner, linear):
    assert planner.through(at_corner, [planner.tcp_pose(at_corner)] * 3, linear=linear).end < 0.05
