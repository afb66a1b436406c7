import numpy as np
import pinocchio
import pytest

from panda_core.dynamics import Dynamics
from panda_core.paths import PANDA_URDF
from trac_ik_py import InputError, Reason, TracIK, path

READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


def line(case, start, end, count=100):
    return np.array([case.true_pose(q) for q in np.linspace(start, end, count)])


def assert_follows(case, result, poses, max_step=0.2):
    assert np.all((case.ik.lower <= result.q) & (result.q <= case.ik.upper))
    assert np.abs(np.diff(result.q, axis=0)).max() <= max_step
    for q, pose in zip(result.q, poses[: result.broke_at], strict=True):
        assert np.abs(case.true_error(q, pose)).max() <= 1e-5


@pytest.mark.parametrize("seeded", [True, False])
def test_a_path_is_followed_without_flips(case, seeded):
    middle = case.ik.chain.mid_range()
    start, end = middle + 0.3 * (case.configurations(2) - middle)
    poses = line(case, start, end, 150)
    result = case.ik.solve_path(poses, start if seeded else None)
    assert result
    assert (result.broke_at, result.reason) == (None, Reason.SOLVED)
    assert_follows(case, result, poses)


@pytest.mark.parametrize("case", ["ur5"], indirect=True)
def test_without_a_seed_a_joint_starts_wound_back_far_enough(case):
    poses = line(case, [0, -1, 1, -1, 1, -5.5], [0, -1, 1, -1, 1, 5.5])
    result = case.ik.solve_path(poses)
    assert result
    assert_follows(case, result, poses)


def test_spare_freedom_keeps_joints_from_their_limits(panda, monkeypatch):
    def followed():
        return sum(
            ik.solve_path(poses, start).success
            for poses, start in zip(paths, ends[:, 0], strict=True)
        )

    ik = TracIK(panda.ik.chain)  # Each break uses up its timeout, so that is short.
    ends = panda.configurations(120).reshape(60, 2, 7)
    paths = [line(panda, *pair) for pair in ends]
    steered = followed()
    monkeypatch.setattr(path, "LIMIT_MARGINS", (0.0,))
    assert steered >= max(followed() + 3, 58)


def test_many_laps_of_a_circle_do_not_drift_into_a_limit(panda):
    angles = np.linspace(0, 60 * np.pi, 3001)
    poses = np.tile(panda.true_pose(READY), (len(angles), 1, 1))
    poses[:, 0, 3] += 0.15 * (1 - np.cos(angles))
    poses[:, 1, 3] += 0.3 * np.sin(angles)
    poses[:, 2, 3] -= 0.15 * np.sin(angles) ** 2
    result = panda.ik.solve_path(poses, READY)
    assert result
    assert np.minimum(result.q - panda.ik.lower, panda.ik.upper - result.q).min() > 0.3


def test_a_robot_at_rest_stays_at_rest(panda):
    q = panda.ik.lower + 0.1
    assert np.array_equal(panda.ik.solve_path([panda.true_pose(q)] * 3, q).q, [q] * 3)


@pytest.mark.parametrize("reason", [Reason.STEP_TOO_LARGE, Reason.BEYOND_REACH])
def test_a_break_is_reported_with_the_rows_before_it(panda, reason):
    poses = line(panda, READY, READY + 0.3)
    if reason == Reason.BEYOND_REACH:
        poses[40, 0, 3] = 5
    else:
        poses[40:, :3, :3] = poses[40:, :3, :3] @ pinocchio.exp3(np.array([0, 0, 1.5]))
    result = TracIK(panda.ik.chain).solve_path(poses, READY, max_step=0.05)
    assert not result
    assert (result.broke_at, result.reason) == (40, reason)
    assert_follows(panda, result, poses, 0.05)


def test_a_path_does_not_begin_with_a_jump_from_the_seed(panda):
    result = panda.ik.solve_path(line(panda, READY + 0.9, READY + 1), READY)
    assert (result.broke_at, result.reason, result.q.shape) == (0, Reason.STEP_TOO_LARGE, (0, 7))


def test_a_path_stops_at_an_obstacle(panda):
    poses = line(panda, READY, READY + np.eye(7)[0])
    result = panda.ik.solve_path(poses, READY, is_valid=lambda q: panda.ik.fk(q)[1, 3] < 0.1)
    assert result.reason == Reason.IN_COLLISION
    assert result.broke_at == np.argmax(poses[:, 1, 3] >= 0.1)


def test_a_bad_pose_is_named_and_an_empty_path_is_followed(panda):
    poses = line(panda, READY, READY)
    poses[17, 0, 0] = 3
    with pytest.raises(InputError, match=r"row 17: .* no rotation"):
        panda.ik.solve_path(poses)
    assert panda.ik.solve_path([]).q.shape == (0, 7)


def test_limits_narrow_a_path_and_without_steering_a_still_pose_keeps_its_posture():
    solver, seed = TracIK.from_urdf(PANDA_URDF, "panda_link0", "panda_hand_tcp"), READY + 0.4
    turned = (seed + turn * np.eye(7)[0] for turn in np.linspace(0, 0.3, 30))
    poses = [Dynamics().update(q).tcp_pose() for q in turned]
    upper = np.r_[seed[0] + 0.05, solver.upper[1:]]
    result = solver.solve_path(poses, seed, limits=(solver.lower, upper), steer=False)
    assert result.success and upper[0] - 1e-3 < result.q[:, 0].max() <= upper[0]
    np.testing.assert_allclose(result.q[0], seed, atol=1e-9)
    np.testing.assert_allclose(Dynamics().update(result.q[-1]).tcp_pose(), poses[-1], atol=1e-4)
