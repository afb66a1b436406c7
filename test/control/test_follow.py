"""`follow`: a user's rows run in their own time, or are refused with the slowing that would do."""

import re

import numpy as np
import pytest
from rig import Rig
from scipy.interpolate import CubicHermiteSpline

from panda_control import Box, PlanningError, pose_at
from panda_control.commands import LimitError, Move
from panda_control.motion import checks
from panda_control.motion.planner import Planner
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.scene import Scene

WAY = np.array([0.8, 0.4, -0.5, 0.5, 0.6, 0.4, -0.9])
START = np.r_[READY, 0.04, 0.04]
PLANNER = Planner()


def least_jerk(times, way=WAY, start=READY):
    s = (times / times[-1])[:, None]
    return start + way * s**3 * (10 - 15 * s + 6 * s**2)


def noisy(q, size=2e-4):
    return q + size * np.random.default_rng(0).normal(size=q.shape)


def recorded(rig, act):
    """Times from the start of `act`, and angles, for each step."""
    rows = []
    rig.watch = lambda state: rows.append(rig.q[:7].copy())
    act()
    rig.watch = lambda state: None
    return np.arange(1, len(rows) + 1) * 1e-3, np.array(rows)


def factor_in(refusal):
    return float(re.search(r"multiply the times by ([\d.]+),", str(refusal.value))[1])


@pytest.mark.parametrize(
    ("robot", "speed", "seconds"), [("panda", 0.3, 4), ("panda", 1, 1), ("fr3", 1, 1)]
)
def test_a_noisy_log_replays_in_its_own_time(robot, speed, seconds):
    first = (rig := Rig(robot=robot)).client(speed=speed)
    times, q = recorded(rig, lambda: [first.move_to_joints(READY + s * WAY) for s in (1, -0.2)])
    assert times[-1] > seconds
    arm = (rig := Rig(robot=robot)).client()
    motion = arm.follow(1.7e9 + times, noisy(q), wait=False)
    _, replayed = recorded(rig, motion.wait)
    assert abs(len(replayed) - len(q)) < 30
    count = min(len(replayed), len(q) - 1)
    assert np.abs(replayed[:count] - q[1 : count + 1]).max() < 0.002


@pytest.mark.parametrize("count", [2, 5, 21, 201, 2001])
def test_a_clean_trajectory_is_followed_as_given_however_it_is_sampled(count):
    times, fine = np.linspace(0, 2, count), np.linspace(0, 2, 999)
    trajectory = PLANNER.timed(START, times.tolist(), least_jerk(times).tolist())
    assert trajectory.end == 2
    np.testing.assert_allclose(trajectory.positions(fine), least_jerk(fine), atol=1e-4)


def test_sparse_rows_are_passed_at_their_own_velocities():
    times, q = np.array([0, 0.7, 2.5, 3.0]), READY + np.outer([0, 0.2, 0.5, 0.55], WAY)
    dq = np.outer([0, 0.5, -0.1, 0], WAY)
    samples = PLANNER.timed(START, times, q, dq).samples(times)
    np.testing.assert_allclose(samples[:, 0], q, atol=1e-4)
    np.testing.assert_allclose(samples[:, 1], dq, atol=1e-3)


def test_a_repeated_waypoint_is_a_pause():
    q = READY + np.outer([0, 0.5, 0.5, 0], WAY)
    paused = PLANNER.timed(START, [0, 1, 6, 7], q).positions(np.linspace(1, 6, 50))
    assert np.abs(paused - q[1]).max() < 1e-4


@pytest.mark.parametrize("flaw", ["jitter", "gap", "repeats", "float32", "held", "dq"])
def test_a_log_as_people_really_save_it_gives_the_same_motion(flaw):
    true, random = np.arange(2001) * 1e-3, np.random.default_rng(1)
    clean = least_jerk(true)
    times, q, dq = true.copy(), noisy(clean), None
    if flaw == "jitter":
        times[1:-1] = np.sort(times[1:-1] + random.uniform(-9e-4, 9e-4, 1999))
    elif flaw == "gap":
        times, q = (np.delete(each, slice(700, 900), axis=0) for each in (times, q))
    elif flaw == "repeats":
        times[100:1900:50] = times[99:1899:50]
    elif flaw == "float32":
        times, q = (500 + times[:, None]).astype("f4"), q.astype("f4")
    elif flaw == "held":  # States at 200 Hz, polled at 1 kHz.
        q = clean[(np.arange(2001) + 2) // 5 * 5]
    else:
        dq = noisy(np.gradient(clean, true, axis=0), 0.05)
    trajectory = PLANNER.timed(START, times, q, dq)
    assert trajectory.end == pytest.approx(2)
    assert np.abs(trajectory.positions(true) - clean).max() < 0.001
    assert np.abs(trajectory.samples(true)[:, 2]).max() < 2  # Without noise, it is 1.3.


def test_corners_are_smoothed_by_no_more_than_the_stated_bound():
    times = np.arange(2001) * 1e-3
    q = READY + np.outer(np.interp(times, [0, 0.3, 1, 1.7, 2], [0, 0, 0.1, 0, 0]), WAY)
    trajectory = PLANNER.timed(START, times, q)
    assert trajectory.end == 2 and np.abs(trajectory.positions(times) - q).max() < 0.003
    with pytest.raises(PlanningError, match="multiply the times"):
        PLANNER.timed(START, times / 8, q)


def test_a_small_speed_or_offset_at_the_start_costs_no_time():
    times = np.arange(2001) * 1e-3
    q = READY + 0.04 * np.sin(2 * times)[:, None]
    trajectory = PLANNER.timed(START + 8e-4, times, noisy(q))
    assert trajectory.end == 2 and np.abs(trajectory.positions(times) - q).max() < 0.003
    np.testing.assert_array_equal(trajectory.points[0], at_rest(READY + 8e-4))


def test_rows_cut_from_a_motion_get_a_run_up_and_end_at_the_last_row():
    times = np.arange(1001) * 1e-3
    q = READY + np.outer(0.4 * np.sin(2.5 * times), WAY)
    arm = (rig := Rig()).client()
    _, path = recorded(rig, lambda: arm.follow(times, q))
    misses = [np.abs(path[late : late + len(q)] - q).max() for late in range(len(path) - len(q))]
    assert min(misses) < 0.002 and len(path) < 2200
    np.testing.assert_allclose(arm.q, q[-1], atol=1e-3)


def random_rows(seed):
    """Too fast, dense or sparse, clean or noisy, with velocities or without."""
    random = np.random.default_rng(seed)
    corners = READY + np.vstack([0 * WAY, random.uniform(-0.35, 0.35, (3, 7))])
    spline = CubicHermiteSpline(np.linspace(0, random.uniform(0.4, 0.9), 4), corners, 0 * corners)
    times = np.linspace(0, spline.x[-1], [4, 10, 40, 600][seed % 4])
    q = noisy(spline(times), 2e-4 * (seed % 3 == 0))
    return times, q, spline(times, 1) if seed % 5 < 2 else None


@pytest.mark.parametrize("seed", range(12))
def test_the_named_factor_is_accepted_and_a_smaller_one_is_not(seed):
    scene, payload = Scene(robot=["panda", "fr3"][seed // 4 % 2]), 2.5 * (seed > 7)
    planner, arm = Planner(scene, payload), Dynamics(scene, payload)
    times, q, dq = random_rows(seed)

    def slowed(factor):
        return planner.timed(START, times * factor, q, None if dq is None else dq / factor)

    with pytest.raises(PlanningError, match=r"_joint\d would .* after 0\.\d+ s") as refusal:
        slowed(1)
    trajectory = slowed(factor := factor_in(refusal))
    with pytest.raises(PlanningError):
        slowed(factor / 1.08)
    given = trajectory.times, trajectory.points, at_rest(READY), arm
    assert checks.accept(*given, keeps_time=True).end == trajectory.end
    # By differences of the angles, which is how a robot judges them.
    path = trajectory.positions(np.arange(-0.01, trajectory.end + 0.01, 1e-3))
    assert np.all(np.abs(np.diff(path, axis=0)) / 1e-3 < arm.robot.velocity)
    assert np.all(np.abs(np.diff(path, 2, axis=0)) / 1e-6 < 1.001 * arm.robot.acceleration)


def test_a_payload_asks_for_slowing_and_one_that_is_too_heavy_for_another_path():
    start = np.r_[0, 0.9, 0, -1.0, 0, 1.9, 0.8, 0.04, 0.04]
    times = np.linspace(0, 0.7, 8)
    q = least_jerk(times, [0, -0.5, 0, 0, 0, 0, 0], start[:7])
    assert PLANNER.timed(start, times, q).end == 0.7
    with pytest.raises(PlanningError, match=r"panda_joint2 would need .* N·m after") as refusal:
        Planner(payload_mass=3).timed(start, times, q)
    assert Planner(payload_mass=3).timed(start, times * factor_in(refusal), q)
    with pytest.raises(PlanningError, match="no slowing mends that"):
        Planner(payload_mass=9).timed(start, times, q)


def test_the_controller_refuses_what_it_would_otherwise_slow():
    controller = Rig().controller
    points = np.array([at_rest(READY), at_rest(READY + 2 * np.eye(7)[0])])
    times = np.array([0, 1.73])  # At 99.7% of the velocity limit.
    assert controller.check(Move(times, points)).trajectory.end > 1.74
    with pytest.raises(LimitError, match=r"panda_joint1 .* after 0\.865 s") as refusal:
        controller.check(Move(times, points, keeps_time=True))
    slower = times * factor_in(refusal)
    assert controller.check(Move(slower, points, keeps_time=True)).trajectory.end == slower[-1]


def test_an_obstacle_is_named_with_its_time_and_nothing_moves():
    arm, times = Rig().client(), np.linspace(0, 2, 21)
    q = least_jerk(times, 1.2 * np.eye(7)[0])
    arm.world.add("post", Box(0.02, 0.02, 0.1), [0.25, 0.18, 0.5], fixed=True)
    with pytest.raises(PlanningError, match=r"after 0\.[5-9]\d s, .* touches post"):
        arm.follow(times, q)
    np.testing.assert_allclose(arm.q, READY, atol=1e-4)
    arm.follow(times, q, touch=["post"], wait=False).cancel()
    with pytest.raises(PlanningError, match=r"after .* s, .* touches link"):
        PLANNER.timed(START, [0, 3], [READY, [0, -0.8, 0, -3.05, 0, 0.3, 0.8]])


def test_what_the_hand_holds_is_checked_too():
    arm = Rig("pick_and_place.xml").client(speed=1)
    name = "cube"
    arm.move_to_pose(pose_at(*arm.world.pose(name)[:3, 3]))
    arm.grasp()
    down = arm.q
    arm.move_linear(arm.pose[:3, 3] + [0, 0, 0.1])
    with pytest.raises(PlanningError, match=f"{name} touches table"):
        arm.follow([0, 2], [arm.q, down + 0.08 * (down - arm.q)])
    arm.follow([0, 1], [arm.q, down])


def test_a_run_out_that_would_collide_is_refused_with_a_slowing():
    times, arm = np.linspace(0, 0.5, 501), Rig().client()
    q = READY + np.outer(times**3 * 2.5, np.eye(7)[0])  # It ends at 1.9 rad/s.
    arm.world.add("post", Box(0.02, 0.02, 0.1), [0.24, 0.235, 0.55], fixed=True)
    with pytest.raises(PlanningError, match=r"run-out past the last row, .* touches post") as why:
        arm.follow(times, q)
    arm.follow(times * factor_in(why), q)
    np.testing.assert_allclose(arm.q, q[-1], atol=1e-3)


TIMES = np.arange(2001) * 1e-3
Q = least_jerk(TIMES)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ((TIMES, Q.T), "transpose"),
        ((TIMES, np.c_[Q, Q[:, :2]]), "leave the fingers out"),
        ((TIMES, Q[1:]), r"must be \(2001, 7\)"),
        ((TIMES, Q, Q[:, :6]), "dq must be"),
        ((Q, TIMES), "the order is times, q"),
        ((TIMES, np.where(TIMES[:, None] == 1, np.nan, Q)), "row 1000 of q has NaN"),
        ((TIMES, np.degrees(Q)), "not in degrees"),
        ((TIMES[::-1], Q), "must not fall"),
        ((TIMES * 1e3, noisy(Q)), "milliseconds"),
        ((np.arange(2001) * 10**6 + 17 * 10**17, Q), "nanoseconds"),
        (((TIMES + 1.7e9).astype("f4"), Q), "float64"),
        ((0 * TIMES, Q), "the same time"),
        (([0], [READY]), "two rows or more"),
        (([0, 1], [READY, READY[:6]]), "differ in length"),
        ((None, Q), "numbers"),
        ((np.broadcast_to(0.0, 10**8), Q), "the limit is 10,000,000"),
        ((TIMES, Q + 0.03), r"move_to_joints\(q\[0\]\)"),
        ((TIMES, least_jerk(TIMES, 3 * np.eye(7)[0])), r"joint1 would reach .* within 1\.6"),
    ],
)
def test_bad_rows_are_refused_with_their_cause(rows, words):
    with pytest.raises(PlanningError, match=words):
        PLANNER.timed(START, *rows)


def test_a_log_with_more_rows_than_a_move_has_points_fits():
    times = np.arange(checks.MAX_POINTS + 20_001) * 1e-3
    q = READY + np.outer(0.05 * (1 - np.cos(times * np.pi / 6)), WAY)
    trajectory = PLANNER.timed(START, times, noisy(q))
    assert len(trajectory.times) < 5000 and np.abs(trajectory.positions(times) - q).max() < 0.001
