import numpy as np

from sim_com_node import Simulator, SimulatorSettings


def run(periods=400, **settings):
    """The true and the sensed states of a falling arm, each (periods, 3, joints)."""
    simulator, rows = Simulator(SimulatorSettings(model="panda.xml", **settings)), []
    for _ in range(periods):
        simulator.command(np.zeros(8))
        simulator.step()
        rows.append([simulator.state[1:], simulator.sensed[1:]])
    return np.swapaxes(rows, 0, 1)


def test_noise_has_its_size_and_its_seed_and_leaves_the_physics_alone():
    noise = {"position_noise": 1e-3, "velocity_noise": 0.02, "effort_noise": 0.3}
    true, sensed = run(**noise)
    np.testing.assert_allclose((sensed - true).std(axis=(0, 2)), [*noise.values()], rtol=0.05)
    np.testing.assert_array_equal(run(), [true, true])
    np.testing.assert_array_equal(run(**noise)[1], sensed)
    assert np.all(run(**noise, noise_seed=1)[1] != sensed)


def test_a_delay_gives_earlier_states():
    true, sensed = run(50, state_delay=0.007)
    np.testing.assert_array_equal(sensed[7:], true[:-7])
