"""The planner's IK, judged by MuJoCo's kinematics."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from panda_control.errors import PlanningError
from panda_control.motion.postures import Postures
from panda_core.dynamics import Dynamics
from trac_ik_py import InputError

READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


@pytest.fixture(scope="module")
def arm():
    return Dynamics()


@pytest.fixture(scope="module")
def postures(arm):
    return Postures(arm)


def requests(arm, count):
    """Starts, goals with room from the limits, and the goals' poses."""
    lower, upper = arm.robot.usable_range
    pairs = np.random.default_rng(0).uniform(lower + 0.15, upper - 0.15, (count, 2, 7))
    return [(start, goal, arm.update(goal).tcp_pose()) for start, goal in pairs]


def line(arm, way):
    poses = np.tile(arm.update(READY).tcp_pose(), (100, 1, 1))
    poses[:, :3, 3] += np.linspace(0, way, 100)
    return poses


def test_all_postures_reach_the_pose_differ_and_come_best_first(arm, postures):
    lower, upper = arm.robot.usable_range
    is_as_good, is_covered = [], []
    for start, goal, pose in requests(arm, 100):
        found = np.array(postures.all(start, pose))
        assert all(np.abs(arm.update(q).tcp_pose() - pose).max() < 1e-8 for q in found)
        assert np.all((lower < found) & (found < upper))
        gaps = np.abs(found[:, None] - found).max(axis=2)
        assert np.all(gaps[np.triu_indices(len(found), 1)] > 0.05)
        costs = [postures.cost(start, q) for q in found]
        assert np.all(np.diff(costs) > -1e-12)
        is_as_good.append(costs[0] < postures.cost(start, goal) + 0.01)
        is_covered.append(np.abs(found - goal).max(axis=1).min() < 1.0)
    assert np.mean(is_as_good) >= 0.98
    assert np.mean(is_covered) >= 0.98


def test_the_nearest_posture_is_no_farther_than_a_known_one(arm, postures):
    for goal in READY + np.random.default_rng(0).uniform(-0.3, 0.3, (50, 7)):
        pose = arm.update(goal).tcp_pose()
        q = postures.nearest(READY, pose)
        assert np.abs(arm.update(q).tcp_pose() - pose).max() < 1e-8
        assert np.linalg.norm(q - READY) < np.linalg.norm(goal - READY) + 1e-4


def test_threads_and_earlier_calls_change_no_answer(arm, postures):
    starts, _, poses = zip(*requests(arm, 40), strict=True)
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(postures.all, starts, poses))
    for start, pose, found in reversed(list(zip(starts, poses, together, strict=True))):
        assert np.array_equal(postures.all(start, pose), found)


@pytest.mark.parametrize(("way", "is_whole"), [((0, 0.4, 0), True), ((0.8, 0, 0), False)])
def test_a_line_is_followed_in_small_steps_as_far_as_it_can_be(arm, postures, way, is_whole):
    poses = line(arm, way)
    rows = postures.along(READY, poses)
    assert len(rows) == 100 if is_whole else 40 < len(rows) < 100
    assert np.abs(np.diff(rows, axis=0)).max() <= 0.15
    for q, pose in zip(rows, poses, strict=False):
        assert np.abs(arm.update(q).tcp_pose() - pose).max() < 1e-8


@pytest.mark.parametrize("distance", [0.65, 3.0])
def test_a_pose_out_of_reach_is_refused(arm, postures, distance):
    pose = line(arm, (distance, 0, 0))[-1]
    assert postures.nearest(READY, pose) is None
    with pytest.raises(PlanningError, match="out of reach"):
        postures.all(READY, pose)


def test_a_malformed_pose_is_refused(postures):
    with pytest.raises(PlanningError, match="no rotation"):
        postures.require_pose(np.diag([2.0, 1, 1, 1]))
    with pytest.raises(InputError, match="NaN"):
        postures.nearest(READY, np.full((4, 4), np.nan))
