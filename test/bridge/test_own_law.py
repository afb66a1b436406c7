"""`arm.control` behind the bridge, with a real controller between the law and the filter."""

import re

import numpy as np
import pytest

from panda_control import ExecutionError, Panda
from panda_control.safety.torque_stop import Phase
from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY

TURN = np.array([4.0, 0, 0, 0, 0, 0, 0])


@pytest.fixture
def cell(rehearse):
    cell = rehearse(with_controller=True)
    cell.law_delay = 0.003
    return cell


@pytest.fixture
def client(cell):
    (client := cell.client()).enable_torque()
    return client


def cause_of_stop(arm, torque):
    with pytest.raises(ExecutionError, match="the arm was stopped") as raised:
        arm.control(lambda state: torque - 8 * state.mass_matrix @ state.dq)
    return re.sub(r"-?\d+\.\d+", "", str(raised.value))


@pytest.mark.parametrize(("delay", "most"), [(None, 2), (0.003, 6), (0.015, 6)])
def test_the_example_draws_its_circle(rehearse, capsys, delay, most):
    text, cell = (EXAMPLES_DIR / "own_controller.py").read_text(), rehearse(with_controller=True)
    cell.law_delay, arm = delay, Panda.simulated() if delay is None else cell.client()
    exec(text.replace("else Panda()", "else given"), names := {"given": arm})
    points = np.array([state.pose[:3, 3] for state in names["states"]])
    radii = np.linalg.norm(points - points[0] - [0.05, 0, 0], axis=1)
    assert np.abs(radii - 0.05).max() < most / 1000 and np.ptp(points[:, 1]) > 0.09
    assert float(capsys.readouterr().out.split()[2]) < most and len(text.splitlines()) < 40


def test_a_law_needs_torque_and_then_alternates_with_moves_and_grasps(cell):
    arm, calls = cell.client(), []
    with pytest.raises(ExecutionError, match="call enable_torque"):
        arm.control(calls.append)
    arm.enable_torque()
    for _ in range(2):
        arm.control(lambda state: TURN, duration=0.1)
        assert cell.speed < 0.01 < cell.q[0] and cell.phase is Phase.ENABLED
        cell.assert_stays()
        arm.move_to_joints(READY, speed=0.5)
    motion = arm.control(lambda state: -5 * state.mass_matrix @ state.dq, wait=False)
    assert arm.grasp(allow_empty=True) < 0.002 and not motion.done
    assert not calls


@pytest.mark.parametrize(
    "torque", [[80, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 2.0], [0, 9, 0, 0, 0, 0, 0]]
)
def test_a_law_is_stopped_for_the_same_cause_as_in_simulation(cell, client, torque):
    simulated = Panda.simulated("panda.xml", joints="identified")
    assert cause_of_stop(client, torque) == cause_of_stop(simulated, torque)
    assert cell.phase is Phase.HOLDING and cell.speed < 0.01 and not cell.robot.errors
    client.move_to_joints(READY, speed=1)


@pytest.mark.parametrize("failure", ["late", "killed"])
def test_a_law_that_is_late_or_gone_is_stopped_by_the_bridge(cell, client, failure):
    motion = client.control(lambda state: TURN, wait=False)
    cell.until(lambda: cell.speed > 0.3)
    if failure == "late":
        cell.law_delay = 0.03
    else:
        cell.law = None
    with pytest.raises(ExecutionError, match="no fresh command"):
        motion.wait()
    client.move_to_joints(READY, speed=1)
    cell.assert_held_at_rest()


def test_a_first_call_may_be_slow(cell, client):
    def law(state):
        cell.law_delay = 0.003 if state.time > started + 0.2 else 0.2
        if cell.law_delay < 0.2 and len(cell._answers) > 4:  # A law gets only the newest state.
            first = cell._answers.popleft()
            cell._answers.clear()
            cell._answers.append(first)
        return TURN / 2

    started = client.time
    client.control(law, duration=0.4)
    assert cell.phase is Phase.ENABLED and cell.q[0] > 0.01


@pytest.mark.parametrize("seed", range(4))
def test_an_exception_at_speed_leaves_the_arm_held_with_no_reflex(cell, client, seed):
    push = np.random.default_rng(seed).normal(size=7) * [6, 6, 6, 6, 1, 1, 1]

    def law(state):
        if np.abs(state.dq).max() > 0.4 + 0.25 * seed:
            raise LookupError
        return push

    with pytest.raises(LookupError):
        client.control(law)
    assert cell.speed < 0.015 and not cell.robot.errors and cell.phase is Phase.ENABLED
    cell.assert_stays()
    client.move_to_joints(READY, speed=0.5)


def test_a_fault_ends_a_law_and_asks_for_a_recovery(cell, client):
    motion = client.control(lambda state: np.zeros(7), wait=False)
    cell.run(0.05)
    cell.robot.fault = "user_stop"
    with pytest.raises(ExecutionError) as raised:
        motion.wait()
    assert raised.value.needs_recovery


def test_a_move_under_torque_arrives_in_spite_of_friction(cell, client):
    for turn in np.random.default_rng(0).uniform(-0.4, 0.4, (3, 7)):
        client.move_to_joints(READY + turn, speed=0.6)
        np.testing.assert_allclose(cell.q, READY + turn, atol=0.035)
