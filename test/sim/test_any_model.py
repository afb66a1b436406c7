import mujoco
import numpy as np
import pytest

from panda_core.errors import ModelError
from panda_core.paths import PANDA_MJCF
from panda_core.robot import PANDA, READY
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.measurements import Measurements

PENDULUM = """<worldbody><body><joint name="swing" axis="0 1 0" {}/>
  <geom size="0.05" pos="0.3 0 0" mass="1"/></body></worldbody>"""


def load(path, **settings):
    return Simulator(SimulatorSettings(model=str(path), **settings))


@pytest.fixture
def servo_panda(tmp_path):
    """A Panda as Menagerie builds it: position servos, a `home` of targets, no `tcp`, 2 ms."""
    spec = mujoco.MjSpec.from_file(str(PANDA_MJCF))
    for actuator, force in zip(spec.actuators, [*PANDA.torque, 100], strict=True):
        actuator.set_to_position(kp=2000, kv=200)
        actuator.forcerange, actuator.ctrlrange = (-force, force), (-2.9, 2.9)
    spec.delete(spec.site("tcp"))
    key = spec.key("ready")
    key.name, key.ctrl = "home", [*READY, 2]
    spec.option.timestep = 0.002
    (tmp_path / "panda.xml").write_text(spec.to_xml())
    return tmp_path / "panda.xml"


def test_a_servo_panda_takes_torques(servo_panda):
    simulator = load(servo_panda)
    assert "servos into motors" in simulator.model_changes[0]
    assert simulator.model.opt.timestep == 0.001
    assert not simulator.step().effort.any()
    np.testing.assert_allclose(
        Measurements(simulator).tcp_pose()[0], [0.30689, 0, 0.48688], atol=1e-4
    )
    simulator.command([1000, 20, 3, 4, -1000, 6, 7, -1000])
    assert simulator.step().effort.tolist() == [87, 20, 3, 4, -12, 6, 7, -50, -50]


@pytest.mark.parametrize(
    "servo",
    [
        '<position kp="50" ctrlrange="-1 1"',
        '<position kp="50" dampratio="1" timeconst="0.1"',
        '<velocity kv="5"',
        '<intvelocity kp="50" actrange="-1 1"',
        '<pid kp="50" kv="1"',
    ],
)
def test_every_kind_of_servo_becomes_a_motor(write_model, servo):
    actuator = f'<actuator>{servo} joint="swing" forcerange="-5 5"/></actuator>'
    simulator = load(write_model(PENDULUM.format(""), actuator))
    for torque, expected in (3, 3), (9, 5):
        simulator.command([torque])
        assert simulator.step(5).effort[0] == expected


def test_a_servo_without_a_force_range_takes_its_joints(write_model):
    actuator = '<actuator><position joint="swing" kp="9" gear="2"/></actuator>'
    simulator = load(write_model(PENDULUM.format('actuatorfrcrange="-4 4"'), actuator))
    assert simulator.model.actuator_ctrlrange.tolist() == [[-2, 2]]


def test_a_motor_without_limits_is_held_and_survives_a_huge_command(write_model):
    motor = '<actuator><motor joint="swing"/></actuator>'
    simulator = load(write_model(PENDULUM.format(""), motor))
    assert abs(simulator.step(1000).qpos[0]) < 1e-6
    simulator.command([1e300])
    assert simulator.clamped_commands == 1


def test_sizes_follow_a_model_with_free_ball_and_unnamed_joints(write_model):
    body = """<worldbody><body><freejoint/><geom size="0.1"/>
      <body><joint name="hip" type="ball"/><geom size="0.1" pos="0.3 0 0"/>
        <body><joint/><geom size="0.1" pos="0.6 0 0"/></body></body></body></worldbody>
      <actuator><motor joint="hip" gear="0 0 1" ctrlrange="-2 2"/></actuator>"""
    simulator = load(write_model(body))
    assert simulator.joint_names == ["joint_2"]
    assert (simulator.joint_qpos.tolist(), simulator.joint_dofs.tolist()) == ([11], [9])
    simulator.command([1.0])
    assert simulator.step().effort[8] == 1


def test_a_model_without_actuators_just_falls(write_model):
    assert load(write_model(PENDULUM.format(""))).step(100).qpos[0] > 0.1


def test_a_body_before_the_robot_does_not_scramble_the_start(write_model):
    cube = '<worldbody><body pos="1 0 1"><freejoint/><geom size="0.02"/></body></worldbody>'
    state = load(write_model(cube, f'<include file="{PANDA_MJCF}"/>')).state
    np.testing.assert_allclose(state.qpos, [1, 0, 1, 1, 0, 0, 0, *READY, 0.04, 0.04])


@pytest.mark.parametrize("name", ["SCENE.XML", "scene.mjcf"])
def test_any_extension_will_do(tmp_path, name):
    (tmp_path / "part.xml").write_text(f"<mujoco>{PENDULUM.format('')}</mujoco>")
    (tmp_path / name).write_text('<mujoco><include file="part.xml"/></mujoco>')
    assert load(tmp_path / name).joint_names == ["swing"]


def test_a_bad_model_names_its_cause(write_model, tmp_path):
    with pytest.raises(ModelError, match=r"not a file.*scene\.xml"):
        load(tmp_path / "absent.xml")
    with pytest.raises(ModelError, match="wheel"):
        load(write_model("<wheel/>"))
    without_radians = tmp_path / "arm.xml"
    without_radians.write_text(PANDA_MJCF.read_text().replace('angle="radian"', ""))
    with pytest.raises(ModelError, match="degree"):
        load(without_radians)
    with pytest.raises(ModelError, match=r"'home'.*ready"):
        load("panda.xml", keyframe="home")


@pytest.mark.parametrize("name", ["lab.xml", "lab.mjcf"])
@pytest.mark.parametrize(("ours", "bodies"), [("panda.xml", 12), ("pick_and_place.xml", 14)])
def test_a_scene_anywhere_includes_our_files_by_name(tmp_path, name, ours, bodies):
    (tmp_path / name).write_text(f'<mujoco><include file="{ours}"/></mujoco>')
    assert load(tmp_path / name).model.nbody == bodies


def test_a_file_of_the_scenes_own_wins_over_ours(tmp_path):
    (tmp_path / "lab.xml").write_text('<mujoco><include file="scene.xml"/></mujoco>')
    (tmp_path / "scene.xml").write_text(f"<mujoco>{PENDULUM.format('')}</mujoco>")
    assert load(tmp_path / "lab.xml").joint_names == ["swing"]


@pytest.mark.parametrize("folder", ["robot", "../robot"])
def test_a_file_of_our_name_in_another_folder_is_not_taken_for_ours(tmp_path, folder):
    (lab := tmp_path / "lab").mkdir()
    (lab / folder).mkdir()
    (lab / "lab.xml").write_text(f'<mujoco><include file="{folder}/scene.xml"/></mujoco>')
    (lab / folder / "scene.xml").write_text('<mujoco><include file="panda.xml"/></mujoco>')
    (lab / folder / "panda.xml").write_text(f"<mujoco>{PENDULUM.format('')}</mujoco>")
    assert load(lab / "lab.xml").joint_names == ["swing"]
