from pathlib import Path

import mujoco
import numpy as np
import pytest

from panda_core.errors import CommandError
from panda_core.gripper import FINGER_JOINTS
from panda_core.paths import SCENE_MJCF
from panda_core.robot import ARM_JOINTS, PANDA, READY
from sim_com_node import DivergedError, Simulator, SimulatorSettings
from sim_com_node.measurements import Measurements
from sim_com_node.world import BodyState, SimulatedWorld

HOLDING = np.array([0, -3.99, -0.64, 22.02, 0.63, 2.28, 0, 0])


def make(**settings):
    return Simulator(SimulatorSettings(**settings))


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_it_moves_as_plain_mujoco_does():
    simulator = make()
    model = mujoco.MjModel.from_xml_path(str(SCENE_MJCF))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("ready").id)
    for torques in HOLDING + np.random.default_rng(0).normal(0, 8, (300, 8)):
        simulator.command(torques)
        state = simulator.step()
        data.ctrl = torques
        mujoco.mj_step(model, data)
    assert simulator.joint_names == [*ARM_JOINTS, *FINGER_JOINTS]
    assert state.time_ns == 300_000_000
    np.testing.assert_allclose(state.qpos, data.qpos, atol=1e-12)


def test_effort_is_the_clamped_command_for_any_finite_input():
    simulator = make()
    limit = np.r_[PANDA.torque, 140]
    rng = np.random.default_rng(1)
    commands = rng.normal(size=(200, 8)) * 10.0 ** rng.choice([0, 2, 12, 300], (200, 1))
    for torques in commands:
        simulator.reset()
        simulator.command(torques)
        clamped = np.clip(torques, -limit, limit)
        assert simulator.step().effort.tolist() == [*clamped[:7], clamped[7] / 2, clamped[7] / 2]
    assert simulator.clamped_commands == np.any(np.abs(commands) > limit, axis=1).sum()


@pytest.mark.parametrize(
    ("torques", "cause"),
    [
        ([1.0] * 7, "needs 8 values.*has 7"),
        ([1.0] * 9, "has 9"),
        ([], "has 0"),
        ([1, 1, np.nan, 1, 1, 1, 1, 1], r"data\[2\] is nan"),
        ([1e3, 1, 1, 1, 1, 1, 1, -np.inf], r"data\[7\] is -inf"),
        (np.ones((8, 1)), "flat list"),
        (3.0, "flat list"),
    ],
)
def test_a_bad_command_changes_nothing(torques, cause):
    simulator, untouched = make(command_timeout=0.1), make(command_timeout=0.1)
    for each in simulator, untouched:
        each.command(HOLDING)
        each.step(50)
    with pytest.raises(CommandError, match=cause):
        simulator.command(torques)
    assert same(simulator.step(200), untouched.step(200))


def test_the_arm_is_held_until_the_first_command():
    simulator = make()
    assert np.abs(simulator.step(10_000).qpos[:7] - READY).max() < 1e-6
    simulator.command(np.zeros(8))
    assert np.abs(simulator.step(100).qpos[:7] - READY).max() > 0.01


def test_silence_brakes_the_arm():
    reports = []
    simulator = Simulator(SimulatorSettings(command_timeout=0.1), reports.append)
    simulator.command(HOLDING + np.array([10, 0, 0, 0, 0, 0, 0, 0]))
    assert simulator.step(100).qvel[0] > 1
    assert not simulator.held
    stopped = simulator.step(100)
    assert "no command for 0.1 s" in reports[-1]
    later = simulator.step(20_000)
    assert np.abs(later.qpos - stopped.qpos)[:7].max() < 1e-6
    assert not later.effort.any()


def test_the_brakes_are_no_stronger_than_the_motors():
    simulator = make(command_timeout=0.1)
    simulator.command(HOLDING + np.array([10, 0, 0, 0, 0, 0, 0, 0]))
    simulator.step(100)
    simulator.step()
    assert simulator.data.qfrc_constraint[0] == pytest.approx(-87)


def test_the_snippet_in_the_docs_keeps_its_command_for_the_whole_second():
    page = (Path(__file__).parents[2] / "docs/simulator.md").read_text()
    snippet = page.split("## Without ROS")[1].split("```")[1].removeprefix("python")
    exec(snippet, names := {})
    assert names["state"].time == 1
    assert names["state"].qpos[0] == pytest.approx(0.575, abs=0.001)


def test_an_answer_is_as_old_as_its_state():
    simulator = make(command_timeout=0.1)
    simulator.step(500)
    simulator.command(HOLDING, answered_ns=440_000_000)
    assert simulator.command_age == 0.06
    assert simulator.step(40).effort[3] == HOLDING[3]
    assert not simulator.step().effort.any() and simulator.held
    with pytest.raises(CommandError, match=r"state at 0\.6 s, as the time is 0\.541 s"):
        simulator.command(HOLDING, answered_ns=600_000_000)


@pytest.mark.parametrize("open_at_first", [False, True])
def test_late_answers_neither_open_the_brakes_nor_keep_them_open(open_at_first):
    late, silent = make(command_timeout=0.1), make(command_timeout=0.1)
    for each in late, silent:
        each.step(200)
        if open_at_first:
            each.command(HOLDING)
    for _ in range(300):
        late.command(HOLDING + 5, answered_ns=late.state.time_ns - 100_000_000)
        assert late.held == silent.held and same(late.step(), silent.step())
    assert late.held and late.late_answers == 300


def test_a_late_answer_can_still_close_the_brakes():
    simulator = make(command_timeout=0.1)
    simulator.step(200)
    simulator.command(HOLDING)
    simulator.command(HOLDING, braked=True, answered_ns=0)
    assert simulator.held


@pytest.mark.parametrize("timeout", [0.05, 0.1])
def test_prompt_answers_do_at_the_longest_control_period(timeout):
    simulator = make(control_period=0.1, command_timeout=timeout)
    for _ in range(5):
        simulator.command(HOLDING, answered_ns=simulator.state.time_ns)
        assert simulator.step().effort[3] == HOLDING[3] and not simulator.held


@pytest.mark.parametrize("gravity_compensation", [False, True])
def test_nothing_is_added_to_a_command_that_includes_gravity(gravity_compensation):
    simulator = make(gravity_compensation=gravity_compensation)
    for torques in HOLDING + np.random.default_rng(3).normal(0, 2, (10, 8)):
        simulator.command(np.zeros(8))
        simulator.step(2)
        simulator.command(torques, includes_gravity=True)
        assert simulator.step(3).effort[:7].tolist() == torques[:7].tolist()


@pytest.mark.parametrize("gravity_compensation", [False, True])
def test_states_do_not_depend_on_how_steps_are_grouped(gravity_compensation):
    rng = np.random.default_rng(2)
    grouped, single = (
        make(gravity_compensation=gravity_compensation, command_timeout=0.1) for _ in range(2)
    )
    for periods in rng.integers(1, 400, 12):
        torques = rng.normal(0, 4, 8)
        grouped.command(torques)
        single.command(torques)
        assert same(grouped.step(periods), [single.step() for _ in range(periods)][-1])


def test_a_reset_repeats_the_run_exactly():
    simulator = make(command_timeout=0.1)
    runs = []
    for _ in range(2):
        simulator.reset()
        simulator.step(10)
        simulator.command(HOLDING + 5)
        runs.append(simulator.step(400))
    assert same(*runs)


def test_with_gravity_compensation_zero_torque_floats():
    simulator = make(gravity_compensation=True)
    simulator.command(np.zeros(8))
    state = simulator.step(1000)
    np.testing.assert_allclose(state.qpos[:7], READY, atol=1e-6)
    np.testing.assert_allclose(state.effort[:7], HOLDING[:7], atol=0.01)


def test_a_longer_control_period_keeps_the_time_step():
    coarse, fine = make(control_period=0.004), make()
    for each in coarse, fine:
        each.command(np.zeros(8))
    assert same(coarse.step(10), fine.step(40))


@pytest.mark.parametrize("periods", [1, 5000])
def test_a_divergence_stops_at_the_last_good_state(unstable_model, periods):
    simulator = make(model=unstable_model)
    simulator.command([1.0])
    with pytest.raises(DivergedError, match="diverged after"):
        for _ in range(5000):
            simulator.step(periods)

    model = mujoco.MjModel.from_xml_path(unstable_model)
    data = mujoco.MjData(model)
    data.ctrl = 1
    mujoco.mj_step(model, data, simulator.state.time_ns // 1_000_000)
    assert simulator.state.qpos == data.qpos == simulator.data.qpos
    assert abs(data.qvel[0]) > 1000
    with pytest.raises(DivergedError):
        simulator.step()
    simulator.reset()
    assert simulator.step(10).time_ns == 10_000_000


def test_a_snapshot_is_not_changed_by_later_steps():
    simulator = make()
    simulator.command(np.ones(8))
    state = simulator.step()
    kept = [np.copy(field) for field in state]
    simulator.step(20)
    assert same(state, kept)


def test_the_tcp_belongs_to_the_same_instant_as_the_joints():
    simulator = make()
    simulator.command(np.zeros(8))
    state = simulator.step(100)
    position, _ = Measurements(simulator).tcp_pose()
    data = mujoco.MjData(simulator.model)
    data.qpos = state.qpos
    mujoco.mj_forward(simulator.model, data)
    np.testing.assert_allclose(position, data.site("tcp").xpos, atol=1e-12)


def test_a_free_body_is_set_and_read_in_world_axes(panda_with_ball):
    simulator = make(model=panda_with_ball)
    quarter_turn_about_x = np.array([1, 1, 0, 0]) / 2**0.5
    SimulatedWorld(simulator).set_state(
        "ball", BodyState([1, 1, 5], quarter_turn_about_x, [1, 0, 0], [0, 0, np.pi])
    )
    simulator.step(500)
    ball = SimulatedWorld(simulator).state_of("ball")
    np.testing.assert_allclose(ball.position, [1.5, 1, 5 - 9.81 / 8], atol=0.003)
    np.testing.assert_allclose(ball.quaternion, [0.5] * 4, atol=1e-6)
    np.testing.assert_allclose(ball.angular_velocity, [0, 0, np.pi], atol=1e-6)


def test_a_jump_is_counted_for_the_arm_that_was_put_somewhere():
    simulator = make(model="two_arms.xml")
    simulator.step(5)
    simulator.refresh()
    assert not simulator.jumps
    simulator.data.qpos[simulator.scene.arm("left").qpos[0]] += 0.01
    simulator.data.qpos[simulator.scene.arm("right").qpos[0]] += 0.004
    simulator.refresh()
    assert simulator.jumps == {"left": 1}
    simulator.data.qvel[simulator.scene.arm("right").dofs[-1]] = 0.01
    simulator.refresh()
    assert simulator.jumps == {"left": 1}
    simulator.reset()
    simulator.reset()
    assert simulator.jumps == {"left": 3, "right": 2}


def test_objects_and_the_clock_make_no_arm_jump():
    simulator = make(model="pick_and_place.xml")
    world = SimulatedWorld(simulator)
    simulator.command(np.zeros(8))
    simulator.step(20)
    world.set_state("cube", BodyState(np.array([0.5, 0.2, 0.3]), np.array([1.0, 0, 0, 0])))
    world.change(simulator.scene.without("cube"))
    world.restore_objects()
    simulator.reset_time()
    assert not simulator.jumps
