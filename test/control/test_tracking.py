import numpy as np
import pytest

from panda_control.execution import Code, Tolerances
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory, at_rest
from panda_core.robot import READY, TORQUE_LIMIT
from panda_tools.rig import Rig

FAR = np.array([1.8, 0.6, -0.9, -1.0, 1.5, 2.8, -1.5])


def record(rig):
    """A list of (position error, velocity, torque), one for each period."""
    rows = []
    controller = rig.controller
    rig.watch = lambda state: rows.append(
        (controller.desired[0] - controller.actual[0], state.qvel[:7], state.effort[:7])
    )
    return rows


def test_it_starts_by_holding_the_pose():
    rig = Rig()
    rig.wait(1)
    np.testing.assert_allclose(rig.q, [*READY, 0.04, 0.04], atol=1e-5)


@pytest.mark.parametrize("gravity_compensation", [False, True])
def test_full_speed_is_tracked_within_a_milliradian(gravity_compensation):
    rig = Rig(settings=ControllerSettings(gravity_compensation=gravity_compensation))
    rows = record(rig)
    for goal in FAR, READY:
        assert rig.follow(rig.planner.to_joints(rig.q, goal)).outcome.code == Code.SUCCESSFUL
    error, velocity, _ = np.abs(rows).max(axis=(0, 2))
    assert error < 1e-3 and velocity > 1.5


@pytest.mark.parametrize("scale", [0.9, 1.1])
def test_delay_and_wrong_masses_cause_no_oscillation(scale):
    rig = Rig(delay=5)
    rig.simulator.model.body_mass[:] *= scale
    rig.simulator.model.body_inertia[:] *= scale
    rig.wait(0.3)
    rows = record(rig)
    rig.follow(rig.planner.to_joints(rig.q, FAR))
    rig.wait(1)
    error, velocity, torque = np.transpose(rows, (1, 0, 2))
    assert np.abs(error).max() < 0.02
    assert np.abs(velocity[-500:]).max() < 1e-3 and np.ptp(torque[-500:], axis=0).max() < 0.01


@pytest.mark.parametrize("delay", [0, 5])
def test_linear_corners_keep_to_the_torque_limits_and_settle(delay):
    rig = Rig(delay=delay)
    points = np.full((3, 3, 7), np.nan)
    points[:, 0] = READY, READY + 0.7, READY
    rows = record(rig)
    assert rig.follow(Trajectory(np.array([0, 0.4, 0.8]), points)).outcome.code == Code.SUCCESSFUL
    rig.wait(0.5)
    torque = np.array(rows)[:, 2]
    assert np.all(np.abs(torque) <= TORQUE_LIMIT) and np.abs(np.diff(torque, axis=0)).max() <= 1
    np.testing.assert_allclose(rig.q[:7], READY, atol=1e-4)


def test_a_stop_brakes_without_coming_back():
    rig = Rig()
    execution = rig.start(rig.planner.to_joints(rig.q, FAR))
    rig.wait(0.5)
    rows = record(rig)
    rig.controller.stop()
    rig.wait(0.5)
    velocity = np.array(rows)[:, 1, 0]
    assert execution.outcome.code == Code.INVALID_GOAL
    assert velocity[0] > 0.8 and velocity.min() > -0.02 and abs(velocity[-1]) < 1e-3


def test_tolerances():
    rig = Rig()
    rig.simulator.data.qfrc_applied[0] = 8
    tight = Tolerances(goal_time=0.2)
    tight.goal[0] = 1e-4
    outcome = rig.follow(rig.planner.to_joints(rig.q, READY + 0.1), tight).outcome
    assert outcome.code == Code.GOAL_TOLERANCE_VIOLATED and "panda_joint1" in outcome.reason
    tight.path[0] = 1e-4
    outcome = rig.follow(rig.planner.to_joints(rig.q, READY), tight).outcome
    assert outcome.code == Code.PATH_TOLERANCE_VIOLATED


@pytest.mark.parametrize("keep_time", [False, True])
@pytest.mark.parametrize("after", [0.06, 0.6])
def test_a_reset_in_mid_motion_causes_no_lunge(keep_time, after):
    rig = Rig()
    execution = rig.start(rig.planner.to_joints(rig.q, FAR))
    rig.wait(after)
    rig.simulator.reset(rig.simulator.state.time_ns + 10**6 if keep_time else 0)
    rig.wait(0.5)
    assert "reset" in execution.outcome.reason
    np.testing.assert_allclose(rig.q[:7], READY, atol=1e-5)


def test_modes_and_gains_change_without_a_jump():
    rig = Rig()
    rig.simulator.data.qfrc_applied[:7] = 0.5
    rig.wait(0.5)
    rows = record(rig)
    for change in (
        {"mode": "joint_impedance"},
        {"mode": "joint_impedance", "joint_stiffness": [400] * 4 + [50] * 3},
        {"mode": "floating"},
        {"mode": "tracking"},
    ):
        rig.controller.configure(ControllerSettings(**change))
        before = len(rows)
        rig.wait(0.3)
        torque = np.array(rows)[max(before - 1, 0) : before + 1, 2]
        assert np.ptp(torque, axis=0).max() < 0.3


def test_a_repeated_state_gets_the_same_answer():
    rig = Rig()
    rig.start(Trajectory(np.array([1.0]), at_rest(READY + 0.3)[None]))
    rig.wait(0.2)
    state = rig.simulator.state
    first, second = (rig.controller.update(state.time, *state[1:]).copy() for _ in range(2))
    np.testing.assert_array_equal(first, second)
