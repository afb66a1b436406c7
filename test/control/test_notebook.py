"""What a notebook needs: states, logs, kinematics, reprs, and arms that can be dropped."""

import copy
import gc
import pickle
import threading
import weakref

import mujoco
import numpy as np
import pytest

from panda_control import Box, Panda, PlanningError, pose_at
from panda_core.robot import READY

TERMS = "q dq tau tau_external pose twist wrench jacobian mass_matrix coriolis gravity"


@pytest.fixture
def arm():
    with Panda.simulated("panda.xml") as arm:
        yield arm


def test_the_dynamics_are_those_of_the_whole_scene_with_its_tool():
    with Panda.simulated("panda.xml", robot="fr3", tool="pen.xml") as arm:
        arm.move_to_joints(READY + 0.5, speed=1, wait=False)
        arm.wait(0.25)
        state, model, data = arm.state, arm.simulator.model, copy.copy(arm.simulator.data)
    mujoco.mj_forward(model, data)
    mass, velocity = np.zeros((7, 7)), np.zeros(6)
    mujoco.mj_fullM(model, data, mass)
    site = arm._backend.world.arm.tcp
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, site, velocity, 0)
    assert np.abs(state.coriolis).max() > 0.1
    np.testing.assert_allclose(state.mass_matrix, mass, atol=1e-6)
    np.testing.assert_allclose(state.coriolis + state.gravity, data.qfrc_bias, atol=1e-6)
    np.testing.assert_allclose(state.twist, np.roll(velocity, 3), atol=1e-6)
    np.testing.assert_allclose(state.pose[:3, 3], data.site_xpos[site], atol=1e-6)


def test_a_payload_counts_from_its_declaration_and_a_kept_state_never_changes(arm):
    bare = arm.state
    before = {name: getattr(bare, name).copy() for name in TERMS.split()}
    arm.set_payload(2.0)
    loaded = arm.state
    lever = loaded.jacobian[:3]
    np.testing.assert_allclose(loaded.gravity - bare.gravity, 2 * 9.81 * lever[2], atol=0.02)
    np.testing.assert_allclose(
        loaded.mass_matrix - bare.mass_matrix, 2 * lever.T @ lever, atol=0.01
    )
    arm.set_payload(0)
    arm.move_to_joints(READY + 0.2)
    arm.close()
    for name in before:
        getattr(bare, name)[...] = np.nan
    for each in bare, copy.deepcopy(bare), pickle.loads(pickle.dumps(bare)):
        for name, value in before.items():
            np.testing.assert_array_equal(getattr(each, name), value)


def test_states_can_be_read_from_two_threads_at_once(arm):
    states = []
    arm.control(lambda state: states.append(state) or np.full(7, 0.3), duration=0.2)
    expected, results = [state.jacobian for state in states], []

    def read():
        results.append([state.jacobian for state in states * 20])

    threads = [threading.Thread(target=read) for _ in range(2)]
    for action in threading.Thread.start, threading.Thread.join:
        list(map(action, threads))
    np.testing.assert_array_equal(results, [expected * 20] * 2)


def test_a_push_shows_in_the_state_and_in_the_log_until_a_tare(arm):
    arm.simulator.data.body("hand").xfrc_applied[:3] = 0, 6, 0
    with arm.log() as log:
        arm.wait(0.6)
    state = arm.state
    for wrench in state.wrench, log.wrench[-1]:
        np.testing.assert_allclose(wrench[:3], [0, 6, 0], atol=0.1)
    np.testing.assert_allclose(state.tau_external, state.wrench @ state.jacobian, atol=0.05)
    arm.tare()
    assert np.abs(np.r_[arm.state.wrench, arm.state.tau_external]).max() < 0.05 < state.wrench[1]


def test_a_log_has_each_state_once_and_may_be_read_while_it_grows(arm):
    first, outer = arm.state, arm.log()
    with arm.log() as log:
        arm.wait(0.05)
        assert len(log.pose) == len(log.q) == len(log)
        arm.move_to_joints(READY + 0.1, speed=1)
    last, count = arm.state, len(log)
    arm.wait(0.05)
    log.close()
    arm.close()
    outer.close()
    assert len(log) == count == len(outer) - 50
    np.testing.assert_allclose(np.diff(log.time), 0.001)
    for name in "time", "q", "dq", "tau", "pose", "wrench":
        ends = getattr(log, name)[[0, -1]]
        np.testing.assert_array_equal(ends, [getattr(first, name), getattr(last, name)])
    np.testing.assert_allclose(np.diff(log.q, axis=0) / 0.001, log.dq[1:], atol=1e-3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(log)).pose, arm.fk(log.q))


def test_a_noisy_log_of_a_law_replays_in_its_own_time(arm):
    def law(state):
        goal = READY + 0.15 * (1 - np.cos(np.arange(1, 8) * np.pi / 4 * state.time)) * [
            1,
            1,
            -1,
            1,
            1,
            1,
            -1,
        ]
        return state.mass_matrix @ (100 * (goal - state.q) - 20 * state.dq)

    with arm.log() as log:
        arm.control(law, duration=4)
    arm.move_to_joints(log.q[0])
    motion = arm.follow(log.time, np.random.default_rng(0).normal(log.q, 2e-4), wait=False)
    with arm.log() as replay:
        motion.wait()
    assert abs(len(replay) - len(log)) < 10
    count = min(len(replay), len(log))
    assert np.abs(replay.q[:count] - log.q[:count]).max() < 0.005


def test_ik_undoes_fk_and_stays_near(arm):
    random, (lower, upper) = np.random.default_rng(0), arm.robot.usable_range
    np.testing.assert_array_equal(arm.fk(arm.q), arm.pose)
    for q in random.uniform(lower + 0.2, upper - 0.2, (20, 7)):
        pose = arm.fk(q)
        np.testing.assert_allclose(arm.ik(pose, near=q), q, atol=1e-6)
        found = arm.ik(pose)
        np.testing.assert_allclose(arm.fk(found), pose, atol=1e-6)
        assert np.all((lower <= found) & (found <= upper))
    np.testing.assert_allclose(arm.fk(arm.ik([0.4, 0.1, 0.3]))[:3, :3], arm.pose[:3, :3], atol=1e-6)
    for wrong, cause in (pose_at(2, 0, 0), "out of reach"), (np.ones((4, 4)), "pose"):
        with pytest.raises(PlanningError, match=cause):
            arm.ik(wrong)
    with pytest.raises(PlanningError, match="seven joint angles"):
        arm.fk(np.zeros((7, 3)))


def test_reprs_tell_what_matters_in_one_line():
    with Panda.simulated("pick_and_place.xml") as arm, arm.log() as log:
        arm.wait(0.1)
        shown = arm, arm.state, arm.plan([0.4, 0, 0.4]), arm.world.camera(width=32, height=24), log
        parts = "(0.307, 0.000, 0.487) m", "-2.356", "to (0.400, 0.000, 0.400)", "32x24", "states"
        for each, part in zip(shown, parts, strict=True):
            assert part in repr(each) and "\n" not in repr(each) and len(repr(each)) < 160
    assert repr(arm) == "<Panda: panda, closed>"


def test_a_dropped_arm_is_freed_at_once_and_finishes_its_bag(tmp_path):
    gc.disable()
    try:
        arm = Panda.simulated("two_arms.xml", arm="left", record=tmp_path / "bag")
        arm.world.add("box", Box(0.03, 0.03, 0.03), [0.5, 0, 0.5])
        right, simulator = arm.world.arm("right"), weakref.ref(arm.simulator)
        arm.grasp(allow_empty=True)
        motion, state = arm.move_to_joints(READY + 0.1, wait=False), arm.state
        del arm
        motion.wait()  # A motion, a world or another arm is enough to keep it.
        del motion
        world = right.world
        del right
        assert "box" in world.objects
        del world
        assert simulator() is None and state.q.shape == (7,)
    finally:
        gc.enable()
    assert (tmp_path / "bag" / "metadata.yaml").exists()
