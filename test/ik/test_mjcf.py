"""Chains from an MJCF, against MuJoCo's own kinematics."""

import mujoco
import numpy as np
import pytest

from trac_ik_py import Chain, ChainError, TracIK, UrdfError
from trac_ik_py.mjcf import read_mjcf


def random_model(seed):
    """Bodies with up to three joints each, off their origins, and with reference positions."""
    random, spec = np.random.default_rng(seed), mujoco.MjSpec()
    spec.compiler.degree, body = False, spec.worldbody
    for number in range(4):
        body = body.add_body(pos=random.normal(0, 0.2, 3), quat=random.normal(size=4))
        body.add_geom(size=[0.02] * 3)
        for _ in range(random.integers(4) if number else 2):
            joint = body.add_joint(pos=random.normal(0, 0.1, 3), axis=random.normal(size=3))
            joint.type = mujoco.mjtJoint(random.integers(2, 4))
            joint.ref, joint.range = (
                random.normal(0, 0.3),
                (-1, 1) if random.random() < 0.7 else (0, 0),
            )
    body.add_site(name="tip", pos=random.normal(0, 0.1, 3), quat=random.normal(size=4))
    return spec.compile()


def true_pose(model, qpos, site):
    data, pose = mujoco.MjData(model), np.eye(4)
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    pose[:3, 3], pose[:3, :3] = data.site(site).xpos, data.site(site).xmat.reshape(3, 3)
    return pose


@pytest.mark.parametrize("seed", range(12))
def test_any_model_has_mujocos_poses_and_is_solved(seed):
    ik = TracIK(Chain(read_mjcf(model := random_model(seed)), "world", "tip"), timeout=0.1)
    for q in np.random.default_rng(seed).uniform(-1, 1, (5, model.nq)):
        np.testing.assert_allclose(ik.fk(q), pose := true_pose(model, q, "tip"), atol=1e-9)
        np.testing.assert_allclose(true_pose(model, ik.solve(pose).q, "tip"), pose, atol=1e-4)


def test_a_scene_gives_limits_and_coupled_joints_but_no_chain_to_a_loose_body():
    tree = read_mjcf("pick_and_place.xml")
    chain = Chain(tree, "link0", "left_finger")
    assert chain.joint_names == (*(f"joint{n}" for n in range(1, 8)), "finger_joint2")
    assert (chain.lower[3], chain.upper[7]) == (-3.0718, 0.04)
    with pytest.raises(ChainError, match="floating"):
        Chain(tree, "link0", "cube")
    with pytest.raises(UrdfError, match="not a file"):
        read_mjcf("absent.xml")
