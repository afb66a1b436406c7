"""When commands stop, fingers on linkages stop or hold, as those that slide do."""

import numpy as np
import pytest

from panda_core.model import start_of
from panda_core.paths import SCENE_MJCF
from panda_core.scene import Scene
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.world import SimulatedWorld

LINK = '<geom type="capsule" size="0.003" fromto="0 0 0 0 0.03 0.05" contype="0" conaffinity="0"/>'


def parallelogram(side, turn):
    """The crank reaches the pad only through a `connect`, and the rocker has a spring."""
    return f"""<frame quat="{turn}">
      <body name="{side}_crank" pos="0 0.035 0.04">
        <joint name="{side}" range="0 0.65"/>{LINK}</body>
      <body pos="0 0.015 0.04"><joint damping="0.3" stiffness="0.3" springref="-1"/>{LINK}
        <body name="{side}_pad" pos="0 0.03 0.05"><joint/>
          <geom type="box" size="0.01 0.003 0.02" pos="0 -0.005 0.025" mass="0.02"/>
        </body></body></frame>"""


LINKAGE = f"""<compiler angle="radian"/><default><joint axis="1 0 0"/></default>
  <worldbody><body><geom type="box" size="0.02 0.04 0.015" pos="0 0 0.015"/>
    {parallelogram("left", "1 0 0 0")}{parallelogram("right", "0 0 0 1")}</body></worldbody>
  <equality><joint joint1="right" joint2="left"/>
    <connect body1="left_crank" body2="left_pad" anchor="0 0.03 0.05"/>
    <connect body1="right_crank" body2="right_pad" anchor="0 0.03 0.05"/></equality>
  <actuator><motor joint="left" ctrlrange="-8 8"/></actuator>"""


@pytest.fixture(scope="module", params=["robotiq_2f85", "connected"])
def shared(request, write_model):
    """A simulator with a weightless cube of 4 cm between its open fingers."""
    tool = str(write_model(LINKAGE)) if request.param == "connected" else request.param
    scene = Scene(tool=tool)
    tcp = start_of(scene.model).site(scene.arm().tcp)
    position, axes = (
        " ".join(map(str, each)) for each in (tcp.xpos, tcp.xmat.reshape(3, 3).T.flat[:6])
    )
    path = write_model(
        f"""<include file="{SCENE_MJCF}"/>
        <worldbody><body name="cube" pos="{position}" xyaxes="{axes}" gravcomp="1">
          <joint type="slide" axis="0 1 0" damping="100"/><joint name="away" type="slide"/>
          <geom type="box" size="0.02 0.005 0.01" pos="0 -0.015 0" mass="0.1"/>
          <body gravcomp="1"><joint name="give" type="slide" axis="0 1 0" damping="3000"
            armature="10"/>
            <geom type="box" size="0.02 0.005 0.01" pos="0 0.015 0" mass="0.1"/>
          </body></body></worldbody>
        <equality><joint name="firm" joint1="give" solref="0.002 1" solimp="0.999 0.999"/>
        </equality>"""
    )
    return Simulator(SimulatorSettings(path, tool=tool, command_timeout=0.01))


@pytest.fixture
def simulator(shared):
    shared.reset()
    return shared


def drive(simulator, force, periods):
    """Command a force on each finger until it times out."""
    for _ in range(periods):
        simulator.command([0] * 7 + [2 * force], braked=True)
        simulator.step()
    simulator.step(10)


def width(simulator):
    arm = simulator.scene.arm()
    return arm.gripper.gap(simulator.state.qpos[arm.qpos[7:]])


def take_cube_away(simulator):
    SimulatedWorld(simulator).set_joints({"away": 0.1})


def assert_stops(simulator):
    silent = width(simulator)
    simulator.step(100)
    assert (stopped := width(simulator)) == pytest.approx(silent, abs=0.002)
    assert not simulator.step(500).effort.any()
    assert width(simulator) == pytest.approx(stopped, abs=1e-4)


@pytest.mark.parametrize("force", [-40, -12, 12, 40])
def test_free_fingers_stop(simulator, force):
    take_cube_away(simulator)
    drive(simulator, -40, 100)
    drive(simulator, 0, 50)
    before = width(simulator)
    drive(simulator, force, 40)
    assert (width(simulator) - before) * np.sign(force) > 0.002
    assert_stops(simulator)


def test_a_grasp_holds_until_its_object_is_taken_away(simulator):
    drive(simulator, -30, 400)
    assert simulator.step(500).effort.any()
    assert width(simulator) == pytest.approx(0.04, abs=0.001)
    take_cube_away(simulator)
    assert_stops(simulator)


def test_a_grasp_follows_an_object_that_gives_way(simulator):
    drive(simulator, -30, 400)
    simulator.data.eq_active[simulator.model.equality("firm").id] = False
    before = width(simulator)
    assert simulator.step(500).effort.any()
    gripper = simulator.scene.arm().gripper
    *_, leverage, bias = gripper.measure(gripper.posture(before).tolist(), [])
    force = (60 + bias) / leverage / 2
    assert before - width(simulator) == pytest.approx(0.5 * force / 3000, rel=0.1)


@pytest.mark.parametrize("aside", [-0.015, 0.015])
def test_one_finger_that_pushes_an_object_along_is_no_grasp(simulator, aside):
    simulator.data.qpos[-3] = aside
    simulator.refresh()
    while abs(simulator.state.qpos[-3]) > 0.013:
        simulator.command([0] * 7 + [-40], braked=True)
        simulator.step()
    simulator.step(10)
    assert_stops(simulator)
