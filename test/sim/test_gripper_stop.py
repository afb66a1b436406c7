"""When commands stop, fingers stop where they are and a grasp holds."""

import numpy as np
import pytest

from panda_core.paths import SCENE_MJCF
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.world import SimulatedWorld

TIMEOUT = 0.01
TCP = 0.30689, 0, 0.48688


@pytest.fixture(scope="module")
def around_cube(write_model):
    """Gives a simulator with a weightless cube of 4 cm between its open fingers."""

    def make(aside=0.0, **settings):
        path = write_model(
            f"""<include file="{SCENE_MJCF}"/>
            <worldbody><body name="cube" pos="{TCP[0]} {aside} {TCP[2]}" gravcomp="1">
              <freejoint/><geom type="box" size="0.02 0.02 0.02" mass="0.2"/>
            </body></worldbody>"""
        )
        return make_simulator(path, **settings)

    return make


def make_simulator(model="", **settings):
    return Simulator(
        SimulatorSettings(model, command_timeout=TIMEOUT, gravity_compensation=True, **settings)
    )


def drive(simulator, force, periods, braked=False):
    """Command a force on each finger, and return the state at which it times out."""
    for _ in range(periods):
        simulator.command([0] * 7 + [2 * force], braked)
        simulator.step()
    simulator.command([0] * 7 + [2 * force], braked)
    return simulator.step(max(1, round(TIMEOUT * 1e9 / simulator.period_ns)))


def assert_stopped(simulator, near, within=0.0007):
    stopped = simulator.step(50)
    assert np.abs(stopped.qpos[7:9] - near).max() < within
    assert not stopped.effort.any()
    np.testing.assert_allclose(simulator.step(500).qpos[7:9], stopped.qpos[7:9], atol=1e-6)


@pytest.mark.parametrize("braked", [False, True])
@pytest.mark.parametrize("force", [-70, -1, 1, 70])
def test_moving_fingers_stop_and_the_next_command_frees_them(force, braked):
    simulator = make_simulator()
    simulator.data.qpos[7:9] = 0.02
    silent = drive(simulator, force, 40, braked)
    assert abs(silent.qvel[7]) > 0.03
    assert_stopped(simulator, silent.qpos[7])
    assert drive(simulator, -force, 40, braked).qvel[7] == pytest.approx(-silent.qvel[7], rel=0.01)


def test_coasting_fingers_stop():
    simulator = make_simulator()
    drive(simulator, -70, 40)
    silent = drive(simulator, 0, 0)
    assert silent.qvel[7] < -0.05
    assert_stopped(simulator, silent.qpos[7])


def test_they_stop_within_a_long_control_period():
    simulator = make_simulator(control_period=0.1)
    silent = drive(simulator, -5, 0)
    assert abs(simulator.step(5).qpos[7] - silent.qpos[7]) < 0.0007


@pytest.mark.parametrize("force", [3, 70])
def test_a_grasp_holds_until_its_object_is_taken_away(around_cube, force):
    simulator = around_cube()
    drive(simulator, -force, 400)
    simulator.model.body_gravcomp[:] = 0
    assert simulator.step(2000).effort[7:9].tolist() == [-force, -force] and simulator.held
    cube = SimulatedWorld(simulator).state_of("cube")
    np.testing.assert_allclose(cube.position, TCP, atol=0.001)
    SimulatedWorld(simulator).set_state("cube", cube._replace(position=np.array([1, 0, 0.02])))
    assert_stopped(simulator, 0.02)


def test_a_stop_around_the_first_touch_either_grasps_or_stops_short(around_cube):
    simulator, grasps = around_cube(), []
    for periods in range(80, 92):
        simulator.reset()
        silent = drive(simulator, -70, periods)
        state = simulator.step(200)
        assert abs(state.qpos[7] - silent.qpos[7]) < 0.0007 and abs(state.qvel[7]) < 1e-4
        assert state.effort[7] in (0, -70)
        grasps.append(state.effort[7] == -70)
        assert grasps[-1] or silent.qpos[7] > 0.02
    assert grasps == sorted(grasps) and not grasps[0] and grasps[-1]


def test_one_finger_that_pushes_an_object_along_is_no_grasp(around_cube):
    simulator = around_cube(aside=0.018)
    simulator.model.dof_damping[9:] = 100  # So that the cube resists.
    silent = drive(simulator, -10, 80)
    assert simulator.data.ncon and silent.qvel[7] < -0.05
    assert_stopped(simulator, silent.qpos[7])


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_grasp_from_outside_or_inside_follows_an_object_that_gives_way(write_model, sign):
    jaws = "".join(
        f"""<body pos="{TCP[0]} {side * (0.024 + sign * 0.012)} {TCP[2]}">
          <joint type="slide" axis="0 1 0" damping="2000"/>
          <geom type="box" size="0.005 0.005 0.005" mass="1"/></body>"""
        for side in (-1, 1)
    )
    simulator = make_simulator(
        write_model(f'<include file="{SCENE_MJCF}"/><worldbody>{jaws}</worldbody>')
    )
    simulator.data.qpos[7:9] = 0.017 if sign < 0 else 0.016
    silent = drive(simulator, sign * 20, 100)
    state = simulator.step(400)
    assert state.effort[7] == sign * 20
    assert state.qpos[7] - silent.qpos[7] == pytest.approx(sign * 0.004, rel=0.05)


def test_another_robots_hinged_finger_stops(write_model):
    simulator = make_simulator(
        write_model("""<worldbody><body><joint name="finger" damping="0.1"/>
          <geom size="0.02" pos="0.05 0 0" mass="0.1"/></body></worldbody>
          <actuator><motor joint="finger" ctrlrange="-1 1"/></actuator>""")
    )
    simulator.command([0.1])
    silent = simulator.step(10)
    assert silent.qvel[0] > 0.9
    assert simulator.step(1000).qpos[0] - silent.qpos[0] < 0.01
