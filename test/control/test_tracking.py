import numpy as np
import pytest
from rig import Rig

from panda_control import pose_at
from panda_control.commands import Move, Tolerances
from panda_control.controller.controller import CheckAgain
from panda_control.motion.planner import Planner
from panda_control.outcomes import Code
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory, at_rest
from panda_core.robot import PANDA, READY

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
    rig = Rig(gravity_compensation=gravity_compensation)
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


def test_a_stop_brakes_without_coming_back():
    rig = Rig()
    execution = rig.start(rig.planner.to_joints(rig.q, FAR))
    rig.wait(0.5)
    rows = record(rig)
    rig.controller.stop()
    rig.wait(0.5)
    velocity = np.array(rows)[:, 1, 0]
    assert execution.outcome.code == Code.INTERRUPTED
    assert velocity[0] > 0.8 and velocity.min() > -0.02 and abs(velocity[-1]) < 1e-3


def test_tolerances():
    rig = Rig()
    rig.simulator.data.qfrc_applied[0] = 8
    tight = Tolerances(goal_time=0.2)
    tight.path[0], tight.goal[0] = np.inf, 1e-4
    outcome = rig.follow(rig.planner.to_joints(rig.q, READY + 0.1), tight).outcome
    assert outcome.code == Code.GOAL_TOLERANCE_VIOLATED and "panda_joint1" in outcome.reason
    rig.simulator.data.qfrc_applied[0] = 1
    rig.wait(2)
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


def test_a_blocked_arm_is_no_success_even_with_no_collision_threshold():
    for depth, code in (0.05, Code.GOAL_TOLERANCE_VIOLATED), (0.2, Code.PATH_TOLERANCE_VIOLATED):
        rig = Rig("pick_and_place.xml")
        rig.follow(rig.planner.to_pose(rig.q, pose_at(0.5, 0.1, 0.22)))
        through_the_table = Planner("panda.xml").line(rig.q, pose_at(0.5, 0.1, 0.21 - depth))
        numb = Tolerances(force=np.inf)
        assert rig.follow(through_the_table.stretched(3), numb).outcome.code == code


def test_catching_up_keeps_to_the_velocity_limit():
    rig, turn = Rig(), np.eye(7)[0]
    execution = rig.start(rig.planner.to_joints(rig.q, READY + 2.8 * turn))
    rig.wait(0.3)
    rows = record(rig)
    for _ in range(20):  # It is held back, in steps too small to be taken for a reset.
        rig.simulator.data.qpos[0] -= 0.004
        rig.simulator.refresh()
        rig.step()
    rig.wait(2)
    error, velocity, _ = np.abs(rows).max(axis=(0, 2))
    assert execution.outcome.code == Code.SUCCESSFUL
    assert error > 0.04 and velocity < PANDA.velocity[0]


def test_a_goal_that_the_arm_outran_starts_from_the_end_of_a_stop():
    rig, move = Rig(), Move(np.array([2.0]), at_rest(READY - 0.1)[None])

    def start_after_a_slow_check(checked):
        rig.wait(0.08)
        return rig.controller.start(checked)

    first = rig.start(rig.planner.to_joints(rig.q, FAR))
    rig.wait(0.01)
    rows = record(rig)
    with pytest.raises(CheckAgain) as outrun:
        start_after_a_slow_check(rig.controller.check(move))
    assert first.outcome is None
    second = start_after_a_slow_check(outrun.value.check())
    rig.wait(2.5)
    assert second.outcome.code == Code.SUCCESSFUL and np.abs(rows)[:, 0].max() < 2e-3
    np.testing.assert_allclose(rig.q[:7], READY - 0.1, atol=1e-4)


@pytest.mark.parametrize("speed", [10, 1e3, 1e6])
def test_one_wild_velocity_hardly_moves_the_arm(speed):
    rig = Rig()
    rig.wait(0.05)
    state = rig.simulator.state
    command = rig.controller.update(state.time, state.qpos, np.full(9, speed), state.effort)
    assert np.all(np.abs(command[:7]) <= PANDA.torque)
    rig.wait(1)
    np.testing.assert_allclose(rig.q[:7], READY, atol=0.005)
