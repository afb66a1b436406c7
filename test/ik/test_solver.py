import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pinocchio
import pytest

from trac_ik_py import Chain, InputError, Joint, Reason, TracIK, Tree

INF = math.inf
# Inside the sphere that the links' lengths span, but higher than the arm can stretch.
TOO_HIGH = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 1.25], [0, 0, 0, 1]])


def assert_honest(case, result, target):
    error = case.true_error(result.q, target)
    assert np.all((case.ik.lower <= result.q) & (result.q <= case.ik.upper))
    assert result.position_error == pytest.approx(np.linalg.norm(error[:3]), abs=1e-7)
    assert result.rotation_error == pytest.approx(np.linalg.norm(error[3:]), abs=1e-7)
    return error


def assert_solves(case, result, target):
    assert result
    assert result.reason == "solved"
    error = assert_honest(case, result, target)
    assert max(np.linalg.norm(error[:3]), np.linalg.norm(error[3:])) <= 1e-5


def test_reachable_poses_are_solved(case):
    for q in case.configurations(200):
        target = case.true_pose(q)
        assert_solves(case, case.ik.solve(target), target)


def test_the_panda_needs_few_iterations(panda):
    results = [panda.ik.solve(panda.true_pose(q)) for q in panda.configurations(2000)]
    assert all(results)
    assert np.mean([result.iterations for result in results]) < 13


def test_a_seed_that_solves_is_returned_as_it_is(case):
    q = case.configurations(1)[0]
    result = case.ik.solve(case.true_pose(q), q)
    assert result.iterations == 1
    assert np.array_equal(result.q, q)
    assert result.q is not q


def test_a_near_seed_gives_a_near_solution(panda):
    for q in panda.configurations(300):
        assert np.abs(panda.ik.solve(panda.true_pose(q), q + 0.02).q - q).max() < 0.3


@pytest.mark.parametrize("case", ["ur5"], indirect=True)
def test_a_near_seed_rarely_leaps_near_a_singularity(case):
    solutions = case.configurations(5000)
    seeds = solutions + np.random.default_rng(1).uniform(-0.02, 0.02, solutions.shape)
    seeds = seeds.clip(case.ik.lower, case.ik.upper)
    found = [case.ik.solve(case.ik.fk(q), seed).q for q, seed in zip(solutions, seeds, strict=True)]
    assert np.mean(np.abs(found - seeds).max(axis=1) > 1) < 0.001


def test_a_continuous_joint_stays_within_half_a_turn_of_its_seed():
    tree = Tree(("a", "b"), (Joint("wheel", "continuous", "a", "b", axis=(0, 1, 1)),))
    ik = TracIK(Chain(tree, "a", "b"))
    for angle in np.linspace(-3.1, 3.1, 21):
        assert ik.solve(ik.fk([100 + angle]), [100]).q == pytest.approx([100 + angle], abs=1e-4)


def test_the_same_request_gives_the_same_answer_on_any_thread(panda):
    targets = [panda.true_pose(q) for q in panda.configurations(1000)]
    alone = [panda.ik.solve(target).q for target in reversed(targets)][::-1]
    with ThreadPoolExecutor(4) as pool:
        together = [result.q for result in pool.map(panda.ik.solve, targets)]
    assert np.array_equal(alone, together)


@pytest.mark.parametrize("seed", [np.zeros(7), [100] * 7, np.arange(14, dtype="f4")[::2]])
def test_a_seed_may_be_outside_the_limits(panda, seed):
    for q in panda.configurations(30):
        target = panda.true_pose(q)
        assert_solves(panda, panda.ik.solve(target, seed), target)


@pytest.mark.parametrize("spoil", [np.float32, np.asfortranarray, lambda x: x.round(3).tolist()])
def test_a_rounded_pose_counts_as_the_nearest_one(panda, spoil):
    for change in np.random.default_rng(0).uniform(-0.5, 0.5, (30, 7)):
        given = spoil(panda.true_pose(panda.ik.chain.mid_range() + change))
        target = np.array(given, float)
        left, _, right = np.linalg.svd(target[:3, :3])
        target[:3, :3] = left @ right
        assert_solves(panda, panda.ik.solve(given), target)


@pytest.mark.parametrize("axis", np.eye(3))
def test_half_a_turn_is_not_mistaken_for_none(panda, axis):
    q = panda.ik.chain.mid_range()
    target = panda.true_pose(q)
    target[:3, :3] = target[:3, :3] @ pinocchio.exp3(math.pi * axis)
    result = panda.ik.solve(target, q)
    assert result.iterations > 1
    assert_honest(panda, result, target)


@pytest.mark.parametrize(
    "bounds",
    [
        [0, 0, 0, INF, INF, INF],
        [0, 0, 0, 0, 0, INF],
        [INF, 0, 0, 0, 0, 0],
        [0, 0.05, 0, 0.3, 0, 0],
        [0.01, 0.01, 0.01, 0.1, 0.1, 0.1],
    ],
)
def test_bounds_hold_in_the_targets_frame(case, bounds):
    """Each target is moved within its bounds, which takes it out of a short chain's exact reach."""
    rng = np.random.default_rng(1)
    for q in case.configurations(20):
        offset = rng.uniform(-1, 1, 6) * np.minimum(bounds, 1.5) * 0.95
        error = pinocchio.SE3(pinocchio.exp3(offset[3:]), offset[:3])
        target = case.true_pose(q) @ error.inverse().homogeneous
        result = case.ik.solve(target, bounds=bounds)
        assert result.success
        assert np.all(np.abs(assert_honest(case, result, target)) <= np.maximum(bounds, 1e-5))


def test_epsilon_sets_the_tolerance(panda):
    ik = TracIK(panda.ik.chain, timeout=0.1, epsilon=1e-10)
    for q in panda.configurations(50):
        target = panda.true_pose(q)
        assert np.abs(panda.true_pose(ik.solve(target).q) - target).max() <= 1e-10


@pytest.mark.parametrize(("height", "reason"), [(1.25, Reason.OUT_OF_TIME), (3, "beyond reach")])
def test_a_failure_says_why_and_carries_the_closest_configuration(panda, height, reason):
    target = TOO_HIGH.copy()
    target[2, 3] = height
    result = panda.ik.solve(target, timeout=0.002)
    assert not result
    assert result.reason == reason
    assert_honest(panda, result, target)
    assert panda.true_pose(result.q)[2, 3] > 0.9


def changed(row, column, value):
    pose = np.eye(4)
    pose[row, column] = value
    return pose


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pose": changed(0, 3, np.nan)}, "NaN"),
        ({"pose": changed(1, 1, INF)}, "infinity"),
        ({"pose": changed(0, 3, 1e200)}, "within"),
        ({"pose": changed(0, 1, 0.1)}, "not orthonormal"),
        ({"pose": changed(2, 2, -1)}, "reflection"),
        ({"pose": changed(3, 0, 0.5)}, "transposed"),
        ({"pose": np.eye(3)}, r"shape \(4, 4\)"),
        ({"pose": "up"}, "must be numbers"),
        ({"seed": np.zeros(9)}, r"seed must have shape \(7,\)"),
        ({"seed": [0] * 6 + [np.nan]}, "seed must be finite"),
        ({"bounds": [0] * 3}, "bounds must have shape"),
        ({"bounds": [0] * 5 + [-1]}, "bounds must be zero, positive"),
        ({"bounds": [np.nan] * 6}, "bounds must be zero, positive"),
        ({"timeout": INF}, "timeout"),
        ({"limits": np.zeros(7)}, r"limits must have shape \(2, 7\)"),
        ({"limits": ([0] * 7, [1] * 7)}, "limits leave 'panda_joint4' no position"),
        ({"limits": ([np.nan] * 7, [1] * 7)}, "limits leave 'panda_joint1' no position"),
        ({"max_step": -1}, "none negative"),
        ({"max_step": np.nan}, "max_step"),
        ({"max_step": [1, 2]}, "one number or 7"),
        ({"max_step": 0.01, "seed": np.zeros(7)}, "leaves 'panda_joint4' no position"),
        ({"posture": [np.nan] * 7}, "posture must be finite"),
        ({"is_valid": True}, "is_valid must be a function"),
    ],
)
def test_a_malformed_request_is_refused_with_its_cause(panda, arguments, cause):
    with pytest.raises(InputError, match=cause):
        panda.ik.solve(**{"pose": np.eye(4)} | arguments)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"solve_type": "fast"}, "allowed: speed, distance, manip1, manip2"),
        ({"solver": "kdl"}, "allowed: both, newton, optimiser"),
        ({"objective": None}, "allowed: sum_sq"),
        ({"epsilon": 0}, "epsilon"),
        ({"timeout": "1"}, "timeout"),
    ],
)
def test_a_bad_setting_is_refused(panda, setting, cause):
    with pytest.raises(InputError, match=cause):
        TracIK(panda.ik.chain, **setting)
