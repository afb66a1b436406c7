"""A model's `gravcomp`, `gravity_compensation` and a command never carry one weight twice."""

import mujoco
import numpy as np
import pytest

from panda_core.dynamics import Dynamics
from panda_core.paths import SCENE_MJCF
from panda_core.robot import READY
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.measurements import Measurements

either_setting = pytest.mark.parametrize("gravity_compensation", [False, True])
either_route = pytest.mark.parametrize("through_actuators", [False, True])
TWO_LINKS = """<worldbody><body gravcomp="1"><joint name="driven" axis="0 1 0"/>
    <geom size="0.05" pos="0.3 0 0" mass="1"/>
    <body pos="0.3 0 0" gravcomp="1"><joint axis="0 1 0"/>
      <geom size="0.05" pos="0.3 0 0" mass="1"/></body></body></worldbody>
  <actuator><motor joint="driven" ctrlrange="-1 1"/></actuator>"""


@pytest.fixture
def scene(tmp_path):
    """Writes the Panda with `gravcomp` on its bodies, beside a balloon that floats."""

    def write(gravcomp, through_actuators=False):
        spec = mujoco.MjSpec.from_file(str(SCENE_MJCF))
        for body, share in zip(spec.bodies[1:], np.broadcast_to(gravcomp, 11), strict=True):
            body.gravcomp = share
        for joint in spec.joints:
            joint.actgravcomp = through_actuators
        balloon = spec.worldbody.add_body(name="balloon", pos=(2, 0, 1), gravcomp=1)
        balloon.add_freejoint()
        balloon.add_geom(size=[0.1] * 3)
        spec.compile()
        (tmp_path / "scene.xml").write_text(spec.to_xml())
        return str(tmp_path / "scene.xml")

    return write


def assert_all_stays(simulator):
    start = simulator.state.qpos
    np.testing.assert_allclose(simulator.step(300).qpos, start, atol=1e-4)
    instant = Measurements(simulator)
    assert instant.external_wrench() == pytest.approx(0, abs=1e-9)
    terms = instant.terms()
    np.testing.assert_allclose(
        (terms["actuator"] + terms["passive"])[:7], terms["bias"][:7], atol=1e-3
    )
    assert terms["applied"] == pytest.approx(0, abs=1e-9)


@either_route
@either_setting
def test_it_floats_under_zero_and_holds_under_whole_torques(
    scene, gravity_compensation, through_actuators
):
    path = scene(1, through_actuators)
    simulator = Simulator(SimulatorSettings(path, gravity_compensation=gravity_compensation))
    holding = [*Dynamics(path).update(READY).gravity(), 0]
    for _ in range(2):
        simulator.command(np.zeros(8))
        assert_all_stays(simulator)
        simulator.command(holding, includes_gravity=True)
        assert_all_stays(simulator)
        assert simulator.state.effort[:7].tolist() == holding[:7]
        simulator.reset()


@either_route
@pytest.mark.parametrize("gravcomp", [0.4, 1.5, [0, 0, 1, 0, 0.5, 1, 0, 0, 1, 0, 0]])
def test_a_part_of_the_weight_is_made_up_to_the_whole(scene, gravcomp, through_actuators):
    path = scene(gravcomp, through_actuators)
    simulator = Simulator(SimulatorSettings(path, gravity_compensation=True))
    simulator.command([*Dynamics(path).update(READY).gravity(), 0], includes_gravity=True)
    assert_all_stays(simulator)
    simulator.command(np.zeros(8))
    assert_all_stays(simulator)


def test_a_plain_command_gets_what_the_file_says(scene):
    simulator = Simulator(SimulatorSettings(path := scene(0.4)))
    model = mujoco.MjModel.from_xml_path(path)
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), 0)
    mujoco.mj_step(model, data, 200)
    simulator.command(np.zeros(8))
    np.testing.assert_allclose(simulator.step(200).qpos, data.qpos, atol=1e-5)


@either_setting
def test_another_robot_floats_though_its_motors_could_not_hold_it(
    write_model, gravity_compensation
):
    settings = SimulatorSettings(write_model(TWO_LINKS), gravity_compensation=gravity_compensation)
    simulator = Simulator(settings)
    simulator.command([0])
    assert simulator.step(300).qpos == pytest.approx(0, abs=1e-9)
    simulator.command([0], includes_gravity=True)
    assert simulator.step(300).qpos[0] > 0.5


def test_the_change_is_named(scene):
    (change,) = Simulator(SimulatorSettings(scene(1))).model_changes
    assert "gravcomp on link1, " in change and "balloon" not in change
    assert not Simulator(SimulatorSettings(scene(0))).model_changes
