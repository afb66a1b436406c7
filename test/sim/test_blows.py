"""No command within the limits blows up a bundled scene."""

import mujoco
import numpy as np
import pytest

from panda_core.paths import PANDA_MJCF, SHARE_DIR
from panda_core.scene import Scene
from panda_core.scene.refit import BUNDLED
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.settings import INTEGRATORS

FINGERS_INTO_THE_FLOOR = [-87, -87, 87, 87, -12, -12, 12, 0]
FILES = sorted((SHARE_DIR / "mjcf").glob("*.xml"))
SCENES = [path.name for path in FILES if Scene(path).model.nu > 1]  # A tool has one at most.


def assert_the_panda_is_whole(state):
    assert np.abs(state.qvel[:7]).max() < 150
    assert np.abs(state.qpos[7:9] - 0.02).max() < 0.035


@pytest.mark.parametrize("timestep", [0.001, 0.002])
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_the_fingers_survive_the_floor(integrator, timestep):
    options = {"integrator": integrator, "timestep": timestep, "control_period": 0.002}
    grouped, single = (Simulator(SimulatorSettings(**options)) for _ in range(2))
    for each in grouped, single:
        each.command(FINGERS_INTO_THE_FLOOR)
    narrowest = 1.0
    for _ in range(400):
        assert_the_panda_is_whole(state := single.step())
        narrowest = min(narrowest, state.qpos[7])
    assert narrowest < 0.039  # The blow came.
    np.testing.assert_array_equal(grouped.step(400).qpos, state.qpos)


def test_a_blow_that_follows_a_rest_is_survived_too():
    simulator = Simulator()
    simulator.step(100)
    simulator.command(FINGERS_INTO_THE_FLOOR)
    assert_the_panda_is_whole(simulator.step(1000))


def test_an_attached_arm_survives_it_too(tmp_path):
    (path := tmp_path / "attached.xml").write_text(f"""<mujoco>
      <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10"/>
      <asset><model name="panda" file="{PANDA_MJCF}"/></asset>
      <worldbody>
        <geom type="plane" size="0 0 1"/><attach model="panda" body="link0" prefix="left/"/>
      </worldbody></mujoco>""")
    simulator = Simulator(SimulatorSettings(str(path)))
    simulator.command(FINGERS_INTO_THE_FLOOR)
    assert_the_panda_is_whole(simulator.step(1000))


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize(
    ("scene", "tool"), [*((name, "") for name in SCENES), *(("", name) for name in BUNDLED)]
)
def test_random_commands_at_the_limits(scene, tool, integrator):
    simulator = Simulator(SimulatorSettings(scene, tool=tool, integrator=integrator))
    lower, upper = simulator.model.actuator_ctrlrange.T
    random = np.random.default_rng(0)
    for hold in 10, 100, 200, 400, 800:
        simulator.reset()
        for _ in range(800 // hold):
            simulator.command(np.where(random.random(len(lower)) < 0.5, lower, upper))
            state = simulator.step(hold)
            assert np.abs(state.qvel).max() < 2000
            if "panda_finger_joint1" in simulator.joint_names:
                assert_the_panda_is_whole(state)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize(("force", "speed"), [(1, 0.0513), (10, 0.1122), (70, 0.2152)])
def test_the_fingers_keep_the_speeds_of_their_drag(integrator, force, speed):
    simulator = Simulator(SimulatorSettings(integrator=integrator))
    simulator.command([0] * 7 + [-2 * force], braked=True)
    assert simulator.step(150).qvel[7] == pytest.approx(-speed, rel=0.005)


def test_a_drag_that_is_not_a_pandas_is_left_alone(write_model):
    path = write_model("""<worldbody><body><joint name="finger" type="slide" damping="0 0 1"/>
      <geom size="0.1" mass="1"/></body></worldbody>""")
    simulator = Simulator(SimulatorSettings(path, control_period=0.002))
    mujoco.mj_step(simulator.model, plain := mujoco.MjData(simulator.model), 500)
    assert simulator.step(500).qvel == plain.qvel < -2


def test_the_golfer_survives_being_shaken_at_full_strength():
    simulator = Simulator(SimulatorSettings("golfer.xml"))
    strength = simulator.model.actuator_ctrlrange[:, 1]
    random = np.random.default_rng(0)
    for hold in [20, 30, 50] * 3:
        simulator.reset()
        for _ in range(2000 // hold):
            simulator.command(strength * random.choice([-1, 1], len(strength)))
            assert np.abs(simulator.step(hold).qvel[:-3]).max() < 300  # A struck ball spins faster.
