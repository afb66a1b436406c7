"""Whatever a scene sets, its arm is the robot, or the user is told how it differs."""

import re

import gymnasium
import mujoco
import numpy as np
import pinocchio as pin
import pytest
from own_arms import changed

import panda_envs  # noqa: F401  (registers the environments)
from panda_control import Panda, Sphere
from panda_core.dynamics import Dynamics
from panda_core.model import start_of
from panda_core.paths import PANDA_MJCF, PANDA_URDF
from panda_core.robot import PANDA, READY
from panda_core.scene import Scene
from panda_core.scene.objects import object_mjcf

ARM = '<include file="panda.xml"/>'
BLOCK = """<worldbody><body name="block" pos="1 0 1"><freejoint/>
  <inertial pos="0 0 0" mass="0.1" diaginertia="1e-3 1e-3 1e-3"/><geom size="0.1"/>
</body></worldbody>"""
LINK6, JOINT6 = 'name="link6" quat="1 1 0 0"', 'name="joint6" range="-0.0175 3.7525"'
LINK7 = 'name="link7" pos="0.088 0 0" quat="1 1 0 0"'
TURNED6 = f'name="link6" euler="{np.pi / 2} 0 1.5"'
Q = np.array([0.2, -0.5, 0.1, -2.0, 0.1, 1.2, 0.5])


def scene_of(folder, text, **settings):
    (path := folder / "arm.xml").write_text(text)
    return Scene(path, **settings)


def tcp_at_q(scene):
    (dynamics := Dynamics(scene)).update(Q)
    return dynamics.tcp_pose()


@pytest.fixture(scope="module")
def true_tcp():
    urdf = pin.buildModelFromUrdf(str(PANDA_URDF))
    pin.framesForwardKinematics(urdf, state := urdf.createData(), np.r_[Q, 0, 0])
    return state.oMf[urdf.getFrameId(PANDA.tcp_link)].homogeneous


@pytest.mark.filterwarnings("ignore:.*settotalmass")
@pytest.mark.parametrize("settings", [{}, {"robot": "fr3", "tool": "pen.xml"}], ids=str)
@pytest.mark.parametrize(
    "setting", ['inertiafromgeom="true"', 'settotalmass="5"', 'boundmass="1"', 'boundinertia="0.1"']
)
def test_a_scenes_compiler_weighs_the_scenes_bodies_and_no_others(write_model, setting, settings):
    rest = f"<compiler {setting}/>{BLOCK}"
    scene, plain = Scene(write_model(ARM, rest), **settings), Scene("panda.xml", **settings)
    assert setting.partition("=")[0] in "".join(scene.notes)
    model = scene.with_object("ball", object_mjcf(Sphere(0.01, mass=0.02), False), np.eye(4)).model
    as_written = mujoco.MjModel.from_xml_path(write_model(f'<include file="{PANDA_MJCF}"/>', rest))
    for field in "mass", "inertia", "ipos":
        own, stock = (getattr(each, f"body_{field}") for each in (model, plain.model))
        np.testing.assert_allclose(own[scene.arm().bodies], stock[plain.arm().bodies])
        np.testing.assert_allclose(*(getattr(m.body("block"), field) for m in (model, as_written)))
    assert model.body("ball").mass == pytest.approx(0.02)


@pytest.mark.parametrize(
    "part",
    [
        '<compiler angle="degree"/>',
        '<compiler fusestatic="true" autolimits="false"/>',
        '<default><joint frictionloss="3" stiffness="9" ref="0.3" pos="0 0.1 0"/></default>',
        '<default><joint limited="false" actuatorfrcrange="-1 1" springdamper="1 1"/></default>',
        '<default><joint damping="1 5 5"/><motor damping="2" armature="3"/></default>',
        '<default><geom pos="0 0 1"/></default>',
        '<default><geom contype="0" conaffinity="0"/></default>',
        '<default><position kp="50" gear="20" forcerange="-1 1"/></default>',
        '<default><tendon stiffness="90" range="0 0.01"/><equality active="false"/></default>',
        '<default><site euler="1 0 0"/><geom euler="1 0 0"/></default>',
    ],
)
def test_a_scenes_settings_leave_the_included_arm_as_it_is(write_model, part):
    plain = Scene("panda.xml").model
    kinds = "body_", "jnt_", "dof_", "geom_", "site_", "tendon_", "actuator_", "eq_", "qpos"
    for parts in (part, ARM), (ARM, part):
        model = Scene(write_model(*parts)).model
        for field in (field for field in dir(plain) if field.startswith(kinds)):
            ours, stock = getattr(model, field), getattr(plain, field)
            np.testing.assert_allclose(ours, stock, atol=1e-12, err_msg=field)


def test_a_scenes_angles_and_surfaces_mean_what_they_do_in_mujoco(write_model):
    door = '<worldbody><body name="door" euler="0 0 3"><geom size="0.01"/></body></worldbody>'
    degrees = '<compiler angle="degree"/>'
    after, before = (Scene(write_model(*each, door)) for each in [(ARM, degrees), (degrees, ARM)])
    assert after.start_pose("door")[1, 0] == pytest.approx(np.sin(np.radians(3)))
    assert before.start_pose("door")[1, 0] == pytest.approx(np.sin(3))
    assert "put that setting after the include" in before.notes[0]
    defaults = '<default><geom friction="2"/><joint frictionloss="1"/></default>'
    scene = Scene(write_model(defaults, ARM))
    assert (scene.model.geom_friction[:, 0] == 2).all()
    assert scene.notes == ["kept the scene's default joint frictionloss off the arm"]


@pytest.mark.parametrize(
    "text",
    [
        changed(LINK6, TURNED6).replace(JOINT6, 'name="joint6" range="-1.5175 2.2525"'),
        changed(LINK6, TURNED6),
        changed(JOINT6, 'name="joint6" ref="-1.5" range="-1.5175 2.2525"'),
    ],
    ids=["turned", "turned, with the robot's range", "ref"],
)
def test_other_joint_zeros_become_the_robots(tmp_path, true_tcp, text):
    scene = scene_of(tmp_path, text.replace(f" {np.pi / 2} ", f" {np.pi / 2 - 1.5} "))
    np.testing.assert_allclose(tcp_at_q(scene), true_tcp, atol=1e-9)
    np.testing.assert_allclose(scene.arm().robot.joint_range, PANDA.joint_range)
    np.testing.assert_allclose(start_of(scene.model).qpos[:7], READY, atol=1e-12)
    assert len(scene.notes) == 1 and "joint6 by +1.500" in scene.notes[0]


def test_a_turned_frame_that_the_hand_turns_back_is_no_other_zero(tmp_path, true_tcp):
    text = changed(LINK7, f'name="link7" pos="0.088 0 0" euler="{np.pi / 2} 0 {-np.pi / 4}"')
    scene = scene_of(tmp_path, re.sub('quat="0.92387[^"]*"', "", text))
    np.testing.assert_allclose(tcp_at_q(scene), true_tcp, atol=1e-9)


def test_what_cannot_be_corrected_is_told(tmp_path):
    (note,) = scene_of(tmp_path, changed('pos="0 0 0.333"', 'pos="0 0 0.383"')).notes
    assert "not built like the robot" in note and "50 mm" in note
    heavy = changed('mass="3.228604"', 'mass="5.228604"')
    (note,) = scene_of(tmp_path, heavy).notes
    assert "17.33 kg" in note and "15.33 kg" in note and "robot=panda" in note
    mended = scene_of(tmp_path, heavy, robot="panda")
    assert mended.model.body("link3").mass == 3.228604 and not mended.notes


def test_a_hand_whose_origin_is_not_the_flange_gets_its_tcp_between_the_fingers(tmp_path, true_tcp):
    text = re.sub('<site name="tcp"[^>]*>', "", changed('"hand" pos="0 0 0.107"', '"hand"'))
    scene = scene_of(tmp_path, text.replace("0 0 0.0584", "0 0 0.1654"))
    np.testing.assert_allclose(tcp_at_q(scene), true_tcp, atol=1e-9)


@pytest.mark.parametrize(
    "start", [Panda.simulated, lambda model: gymnasium.make("PandaMujoco/Reach-v0", model=model)]
)
def test_a_program_without_ros_is_told_of_each_change_once(write_model, caplog, start):
    model = write_model(ARM, '<compiler inertiafromgeom="true"/><option timestep="0.002"/>')
    for file in "panda.xml", model, model:
        start(file).close()
    told = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert len(told) == 2 and "inertiafromgeom" in told[0] and "time step" in told[1]
