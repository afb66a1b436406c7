"""The equation's terms against Pinocchio's, on our URDF."""

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from panda_core.dynamics import PAYLOAD_GYRATION, Dynamics
from panda_core.many_dynamics import ManyDynamics
from panda_core.paths import PANDA_URDF
from panda_core.robot import FLANGE_OFFSET, PANDA

TO_1E_9 = {"atol": 1e-9, "rtol": 0}
DAMPING, ARMATURE = 1.0, 0.1 * np.eye(7)  # Pinocchio's robot has neither.


def random_states(count):
    random = np.random.default_rng(3)
    q = random.uniform(PANDA.lower, PANDA.upper, (count, 7))
    return q, random.uniform(-2.5, 2.5, (count, 7)), random.uniform(-15, 15, (count, 7))


@pytest.mark.parametrize("payload", [0, 2])
def test_every_term(payload):
    center = np.array([0.02, -0.03, 0.15])
    whole = pin.buildModelFromUrdf(str(PANDA_URDF))
    model = pin.buildReducedModel(whole, [8, 9], np.r_[np.zeros(7), 0.04, 0.04])
    inertia = payload * PAYLOAD_GYRATION**2 * np.eye(3)
    model.inertias[7] += pin.Inertia(payload, np.add(center, (0, 0, FLANGE_OFFSET)), inertia)
    data, tcp, axes = model.createData(), model.getFrameId(PANDA.tcp_link), pin.LOCAL_WORLD_ALIGNED
    arm = Dynamics(payload_mass=payload, payload_center=center)
    for q, dq, ddq in zip(*random_states(50), strict=True):
        arm.update(q, dq)
        assert_allclose(arm.mass_matrix(), pin.crba(model, data, q) + ARMATURE, **TO_1E_9)
        assert_allclose(arm.gravity(), pin.computeGeneralizedGravity(model, data, q), **TO_1E_9)
        assert_allclose(
            arm.coriolis(), pin.computeCoriolisMatrix(model, data, q, dq) @ dq, **TO_1E_9
        )
        assert_allclose(
            arm.jacobian(), pin.computeFrameJacobian(model, data, q, tcp, axes), **TO_1E_9
        )
        torques = pin.rnea(model, data, q, dq, ddq) + DAMPING * dq + ARMATURE @ ddq
        assert_allclose(arm.inverse(ddq), torques, **TO_1E_9)
        assert_allclose(arm.forward(torques), ddq, **TO_1E_9)
        pin.forwardKinematics(model, data, q, dq, np.zeros(7))
        drift = pin.getFrameClassicalAcceleration(model, data, tcp, axes).vector
        assert_allclose(arm.jacobian_rate() @ dq, drift, **TO_1E_9)


def test_many_arms_are_each_the_one_arm():
    q, dq, ddq = random_states(10)
    many, one = ManyDynamics(10).update(q, dq), Dynamics()
    for row in range(10):
        one.update(q[row], dq[row])
        assert_allclose(many.inverse(ddq)[row], one.inverse(ddq[row]), **TO_1E_9)
        assert_allclose(many.jacobian()[row], one.jacobian(), **TO_1E_9)
        assert_allclose(many.tcp()[1][row], one.tcp()[1], **TO_1E_9)
