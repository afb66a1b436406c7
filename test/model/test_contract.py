"""The names and limits that users rely on, equal in robot.py, the MJCF and the URDF."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from panda_core import robot
from panda_core.gripper import FINGER_JOINTS, FRANKA_HAND
from panda_core.paths import PANDA_MJCF, PANDA_URDF

JOINTS = robot.ARM_JOINTS + FINGER_JOINTS
LOWER = [*robot.PANDA.lower, 0, 0]
UPPER = [*robot.PANDA.upper, FRANKA_HAND.widest / 2, FRANKA_HAND.widest / 2]


def test_names(model):
    assert tuple(robot.PANDA.prefix + model.joint(i).name for i in range(model.njnt)) == JOINTS
    bodies = [model.body(i).name for i in range(1, model.nbody)]
    assert bodies == [*(f"link{i}" for i in range(8)), "hand", "left_finger", "right_finger"]
    assert [model.actuator(i).name for i in range(model.nu)] == [
        f"actuator{i}" for i in range(1, 9)
    ]
    assert model.camera("overview").id == 0
    assert model.nlight == 1


def test_integration_and_joints(model):
    assert model.opt.timestep == 0.001
    assert model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    hinge, slide = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
    assert_array_equal(model.jnt_type, [hinge] * 7 + [slide] * 2)
    assert_array_equal(model.dof_armature[:7], 0.1)
    assert_array_equal(model.dof_damping, 1)


def test_mjcf_limits(model):
    assert model.jnt_limited.all()
    assert_array_equal(model.jnt_range.T, [LOWER, UPPER])
    limit = np.append(robot.PANDA.torque, 2 * FRANKA_HAND.force)
    assert_array_equal(model.actuator_ctrlrange.T, [-limit, limit])


def test_urdf_limits():
    urdf = ElementTree.parse(PANDA_URDF)
    limits = [urdf.find(f"joint[@name='{name}']/limit") for name in JOINTS]
    for key, expected in {
        "lower": LOWER,
        "upper": UPPER,
        "velocity": [*robot.PANDA.velocity, *[FRANKA_HAND.speed] * 2],
        "effort": [*robot.PANDA.torque, *[FRANKA_HAND.force] * 2],
    }.items():
        assert [float(limit.get(key)) for limit in limits] == expected
    assert urdf.find(f"joint[@name='{JOINTS[8]}']/mimic").get("joint") == JOINTS[7]
    links = {link.get("name") for link in urdf.findall("link")}
    assert links - {child.get("link") for child in urdf.findall("joint/child")} == {robot.BASE_LINK}


def test_ready_has_the_pose_and_holding_torque_derived_from_the_data_sheet(data):
    assert_allclose(data.qpos, [*robot.READY, 0.04, 0.04], atol=1e-15)
    assert_allclose(data.site("tcp").xpos, [0.30689, 0, 0.48688], atol=5e-6)
    assert_allclose(data.site("tcp").xmat.reshape(3, 3), np.diag([1, -1, -1]), atol=1e-12)
    assert_allclose(data.body("hand").xpos, [0.30689, 0, 0.59028], atol=5e-6)
    assert_allclose(data.qfrc_bias[:7], [0, -3.99, -0.64, 22.02, 0.63, 2.28, 0], atol=0.005)


def test_controls_are_forces_in_any_state(model, data):
    rng = np.random.default_rng(0)
    data.qvel = rng.normal(size=9)
    data.ctrl = rng.uniform(-12, 12, size=8)
    mujoco.mj_forward(model, data)
    assert_allclose(data.qfrc_actuator, [*data.ctrl[:7], *[data.ctrl[7] / 2] * 2])


@pytest.mark.parametrize("sign", [1, -1])
def test_controls_clamp_at_the_torque_limits_and_70_newtons_a_finger(model, data, sign):
    data.ctrl = sign * 1000
    mujoco.mj_forward(model, data)
    assert_allclose(data.qfrc_actuator, sign * np.array([87, 87, 87, 87, 12, 12, 12, 70, 70]))


def test_a_users_scene_keeps_its_own_defaults_and_start_poses(tmp_path):
    scene = tmp_path / "mine.xml"
    scene.write_text(f"""
        <mujoco>
          <include file="{PANDA_MJCF}"/>
          <worldbody>
            <body pos="0.5 0.1 0.02"><freejoint/><geom type="box" size="0.02 0.02 0.02"/></body>
            <body pos="0.5 -0.1 0.03"><freejoint/><geom size="0.03"/></body>
          </worldbody>
        </mujoco>""")
    model = mujoco.MjModel.from_xml_path(str(scene))
    free_poses = [0.5, 0.1, 0.02, 1, 0, 0, 0, 0.5, -0.1, 0.03, 1, 0, 0, 0]
    assert_allclose(model.key("ready").qpos, [*robot.READY, 0.04, 0.04, *free_poses])
    assert not model.dof_damping[9:].any()
    assert not model.dof_armature[9:].any()
    assert model.geom_type[-1] == mujoco.mjtGeom.mjGEOM_SPHERE


def test_limits_cannot_be_overwritten():
    limits = "ready", "lower", "upper", "velocity", "acceleration", "jerk", "torque", "torque_rate"
    arrays = [getattr(each, name) for each in robot.ROBOTS.values() for name in limits]
    assert all(array.shape == (7,) and not array.flags.writeable for array in arrays)
