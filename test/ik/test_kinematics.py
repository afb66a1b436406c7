import numpy as np
import pinocchio
import pytest

from trac_ik_py import InputError, pose_from_wxyz, wxyz_from_pose


def test_fk_equals_pinocchio(case):
    for q in case.configurations(20):
        np.testing.assert_allclose(case.ik.fk(q), case.true_pose(q), atol=1e-12)


def test_jacobian_equals_finite_differences(case):
    step = 1e-6
    for q in case.configurations(3):
        for column, change in zip(case.ik.jacobian(q).T, step * np.eye(len(q)), strict=True):
            after, before = case.true_pose(q + change), case.true_pose(q - change)
            turn = pinocchio.log3(after[:3, :3] @ before[:3, :3].T)
            motion = np.concatenate([after[:3, 3] - before[:3, 3], turn])
            np.testing.assert_allclose(column, motion / (2 * step), atol=1e-7)


def test_the_tip_stays_within_reach(case):
    centre, radius = case.ik.chain.reach()
    for q in case.configurations(100):
        assert np.linalg.norm(case.true_pose(q)[:3, 3] - centre) <= radius + 1e-12


@pytest.mark.parametrize(("q", "cause"), [([0] * 6, "shape"), ([0] * 6 + [np.nan], "finite")])
def test_a_bad_configuration_is_refused(panda, q, cause):
    for function in panda.ik.fk, panda.ik.jacobian:
        with pytest.raises(InputError, match=cause):
            function(q)


def test_quaternions_agree_with_pinocchio():
    for wxyz in [*np.eye(4), *np.random.default_rng(0).normal(size=(50, 4))]:
        unit = wxyz / np.linalg.norm(wxyz)
        pose = pose_from_wxyz([1, 2, 3], wxyz)
        expected = pinocchio.XYZQUATToSE3([1, 2, 3, *unit[1:], unit[0]]).homogeneous
        np.testing.assert_allclose(pose, expected, atol=1e-14)
        np.testing.assert_allclose(wxyz_from_pose(pose), -unit if unit[0] < 0 else unit, atol=1e-14)
