"""`TracIK.step`, against SciPy's bounded least squares and Pinocchio's kinematics."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from trac_ik_py import InputError


def test_no_velocities_within_the_limits_come_nearer(case):
    ik, random = case.ik, np.random.default_rng(0)
    for q in case.configurations(20):
        q = np.where(random.random(len(q)) < 0.3, np.maximum(ik.lower, -7), q)
        twist, jacobian = random.normal(size=6), ik.jacobian(q)
        dq = ik.step(q, twist, 0.1, max_velocity=1.5)
        box = np.maximum((ik.lower - q) / 0.1, -1.5), np.minimum((ik.upper - q) / 0.1, 1.5)
        assert np.all((box[0] <= dq) & (dq <= box[1]))
        best = lsq_linear(jacobian, twist, box, method="bvls").x
        assert (
            np.linalg.norm(jacobian @ dq - twist) < np.linalg.norm(jacobian @ best - twist) + 0.02
        )


def test_the_other_joints_make_up_for_one_at_its_limit(panda):
    q = np.array([panda.ik.upper[0], -0.6, 0.3, -2.2, 0, 1.6, 0.8])
    twist = 0.3 * panda.ik.jacobian(q)[:, 0]
    assert panda.ik.step(q - 0.01, twist, 0.01)[0] > 0.02
    dq = panda.ik.step(q, twist, 0.01)
    moved = (panda.true_pose(q + 1e-6 * dq) - panda.true_pose(q)) / 1e-6
    spin = moved[:3, :3] @ panda.true_pose(q)[:3, :3].T
    assert dq[0] == 0 and spin[1, 0] == pytest.approx(0.3, abs=0.01)
    np.testing.assert_allclose(moved[:3, 3], twist[:3], atol=3e-3)


@pytest.mark.parametrize(
    ("twist", "dt", "fastest"),
    [
        ([np.nan] * 6, 1, 1),
        ([0] * 3, 1, 1),
        ([0] * 6, 0, 1),
        ([0] * 6, 1, -1),
        ([0] * 6, 1, [1, 1]),
    ],
)
def test_a_bad_argument_is_refused(panda, twist, dt, fastest):
    with pytest.raises(InputError):
        panda.ik.step(panda.ik.chain.mid_range(), twist, dt, fastest)
