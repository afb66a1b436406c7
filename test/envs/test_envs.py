import pickle

import gymnasium
import numpy as np
import pytest

import panda_envs  # noqa: F401
from panda_control.laws.cartesian import CartesianImpedance
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.errors import ParameterError
from panda_core.many_dynamics import ManyDynamics
from panda_core.robot import PANDA, READY
from panda_core.spatial import rotation_from_vector
from panda_envs.deployment import ReachDriver
from sim_com_node import Simulator

REACH, PICK = "PandaMujoco/Reach-v0", "PandaMujoco/PickPlace-v0"
ACTIONS = "torque", "joint", "cartesian"
VARIED = {"mass_range": (0.8, 1.2), "friction_range": (0.5, 1.5), "delay_range": (0, 0.015)}


def roll(envs, steps, seed=0):
    random = np.random.default_rng(seed)
    actions = random.uniform(-1, 1, (steps, *envs.action_space.shape))
    return np.array([envs.step(action)[0] for action in actions])


@pytest.mark.parametrize("name", [REACH, PICK])
def test_it_draws_its_goal_and_its_motion(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    roll(env, 5)
    copy = pickle.loads(pickle.dumps(env))
    assert before.shape == (480, 640, 3) and (before != env.render()).any()
    assert np.abs(env.render().astype(int) - copy.render()).mean() < 0.01
    for each in env, copy:
        each.close()


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("name", [REACH, PICK])
def test_a_seed_repeats_exactly_at_any_thread_count_and_after_pickling(name, action):
    runs = []
    for threads in 1, 2, 5:
        envs = gymnasium.make_vec(
            name, 6, threads=threads, action=action, max_episode_steps=4, **VARIED
        )
        envs.reset(seed=3)
        start = roll(envs, 7)
        envs = pickle.loads(pickle.dumps(envs)) if threads == 5 else envs
        runs.append([start, roll(envs, 7, seed=1)])
    np.testing.assert_array_equal(runs[0], runs[1])
    np.testing.assert_array_equal(runs[0], runs[2])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_native_vector_is_gymnasiums_own_vector_of_singles(mode):
    options = {"max_episode_steps": 3, **VARIED}
    ours = gymnasium.make_vec(PICK, 3, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(PICK, 3, "sync", {"autoreset_mode": mode}, **options)
    assert not isinstance(ours, type(theirs))
    np.testing.assert_array_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
    for action in np.random.default_rng(0).uniform(-1, 1, (9, 3, 5)):
        *got, info = ours.step(action)
        *wanted, wanted_info = theirs.step(action)
        for mine, other in zip(got, wanted, strict=True):
            np.testing.assert_allclose(mine, other, atol=1e-5)
        np.testing.assert_allclose(info["distance"], wanted_info["distance"], atol=1e-6)
        if "final_obs" in wanted_info:
            np.testing.assert_allclose(
                info["final_obs"], np.stack(wanted_info["final_obs"]), atol=1e-5
            )


def test_some_environments_can_be_reset_alone():
    envs = gymnasium.make_vec(REACH, 3)
    envs.reset(seed=0)
    before = roll(envs, 3)[-1]
    after, _ = envs.reset(options={"reset_mask": np.array([False, True, False])})
    np.testing.assert_array_equal(after[[0, 2]], before[[0, 2]])
    assert before[1, 7:14].all() and not after[1, 7:14].any()


def test_torques_do_what_they_do_in_the_simulator():
    env = gymnasium.make(REACH, action="torque")
    env.reset(seed=1)
    simulator = Simulator()
    simulator.data.qpos[:] = env.unwrapped.task.simulations.qpos[0]
    for action in np.random.default_rng(0).uniform(-1.5, 1.5, (3, 7)):
        observation, *_ = env.step(action)
        simulator.command([*(action * PANDA.torque), 0])
        np.testing.assert_allclose(observation[:7], simulator.step(50).qpos[:7] - READY, atol=1e-6)


@pytest.mark.parametrize("option", VARIED)
def test_each_randomisation_changes_the_motion_but_not_the_task(option):
    plain, varied = (gymnasium.make_vec(REACH, 8, **o) for o in ({}, {option: VARIED[option]}))
    np.testing.assert_array_equal(plain.reset(seed=0)[0], varied.reset(seed=0)[0])
    differences = np.abs(roll(plain, 4) - roll(varied, 4)).max(axis=(0, 2))
    assert (differences > 1e-3).sum() >= 5


def test_the_cartesian_law_is_the_same_for_many_arms():
    random, gains = np.random.default_rng(0), ControllerSettings()
    q, dq = READY + random.normal(size=(6, 7)) * 0.6, random.normal(size=(6, 7))
    arms = ManyDynamics(6).update(q, dq)
    many = CartesianImpedance(arms, gains)
    turns = np.array(
        [rotation_from_vector(v) for v in [(0, 0, 0), (0, np.pi - 1e-9, 0), *q[2:, :3]]]
    )
    many.target = random.normal(size=(6, 3)), turns @ arms.tcp()[1]
    torques = [many.torque(arms, q, dq, None, 0.05) for _ in range(5)][-1]
    for row in range(6):
        one = CartesianImpedance(arm := Dynamics().update(q[row], dq[row]), gains)
        one.target = many.target[0][row], many.target[1][row]
        torque = [one.torque(arm, q[row], dq[row], None, 0.05) for _ in range(5)][-1]
        np.testing.assert_allclose(torques[row], torque, atol=1e-8)


def test_a_policy_moves_the_simulator_as_it_moves_the_environment():
    def policy(observation):
        jacobian = Dynamics().update(observation[:7] + READY).jacobian()[:3]
        return 0.7 * np.linalg.pinv(jacobian) @ observation[14:]

    env = gymnasium.make(REACH)
    observation, _ = env.reset(seed=2)
    task = env.unwrapped.task
    driver, simulator = ReachDriver(policy, task.goal[0]), Simulator()
    simulator.data.qpos[:] = task.simulations.qpos[0]
    state = simulator.refresh()
    for _ in range(30):
        observation, *_, info = env.step(policy(observation))
        for _ in range(50):
            simulator.command(driver.update(state.time, state.qpos[:7], state.qvel[:7]))
            state = simulator.step()
        np.testing.assert_allclose(state.qpos[:7], observation[:7] + READY, atol=0.03)
    assert info["is_success"] and driver.distance < 0.02


@pytest.mark.parametrize("name", [REACH, PICK])
def test_no_corner_of_the_torque_box_blows_up_an_environment(name):
    envs = gymnasium.make_vec(name, 32, action="torque", **VARIED)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).choice([-1.0, 1.0], envs.action_space.shape)
    actions[:8, :7] = -1, -1, 1, 1, -1, -1, 1  # The fingers hit the floor.
    for _ in range(16):
        observation, *_, info = envs.step(actions)
        assert not info["diverged"].any() and np.abs(observation[:, 7:14]).max() < 150
        assert np.abs(envs.task.simulations.qpos[:, 7:9] - 0.02).max() < 0.035


def test_bad_options_and_actions_are_named():
    with pytest.raises(ParameterError, match=r"one of pose, pose_delta, .*, torque"):
        gymnasium.make(REACH, action="velocity")
    with pytest.raises(ParameterError, match="lowest and then"):
        gymnasium.make(REACH, mass_range=(2, 1))
    envs = gymnasium.make_vec(REACH, 2)
    envs.reset()
    for actions, cause in (np.zeros(7), "shape"), (np.full((2, 7), np.nan), "finite"):
        with pytest.raises(ValueError, match=cause):
            envs.step(actions)
