import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from golf_swing.learning.playing import NAME, play


def swinging(pace):
    def policy(observations):
        actions = np.zeros((len(observations), 10))
        actions[:, 0] = np.where(observations[:, 0] < 0.41, -0.15, pace)
        return actions

    return policy


@pytest.mark.parametrize("action", ["torque", "posture"])
def test_it_passes_the_checker_draws_and_pickles(action):
    env = gymnasium.make(NAME, action=action, render_mode="rgb_array")
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(seed=0)
    copy, push = pickle.loads(pickle.dumps(env)), np.full(env.action_space.shape, 0.1)
    np.testing.assert_array_equal(env.step(push)[0], copy.step(push)[0])
    assert env.render().std() > 10
    env.close()


def test_actions_are_shares_of_the_motors_limits_and_a_limp_golfer_falls():
    env = gymnasium.make(NAME)
    env.reset(seed=0)
    env.step(np.full(41, 0.1))
    simulations = env.unwrapped.task.simulations
    assert sorted(set(simulations.ctrl[0].round(6))) == [5, 6, 8, 10, 15]
    ended = False
    while not ended:
        _, reward, ended, _, info = env.step(np.zeros(41))
    assert info["fallen"] and reward < -1 and simulations.time[0] < 1.5


@pytest.mark.parametrize("left_handed", [False, True])
def test_a_timed_swing_strikes_the_ball_and_no_swing_does_not(left_handed):
    results = play(swinging(0.6), 2, action="posture", left_handed=left_handed).results
    assert results["is_success"].all() and (results["head_speed"] > 25).all()
    np.testing.assert_allclose(results["ball_speed"] / results["head_speed"], 1.48, atol=0.08)
    results = play(
        lambda seen: np.zeros((2, 10)), 2, action="posture", left_handed=left_handed
    ).results
    assert not results["hit"].any() and not results["fallen"].any()


def test_each_weight_scales_its_part_of_the_reward():
    def total(speed, accuracy, balance):
        weights = {"speed_weight": speed, "accuracy_weight": accuracy, "balance_weight": balance}
        env = gymnasium.make(NAME, action="posture", **weights)
        (seen, _), rewards, ended = env.reset(seed=0), 0, False
        while not ended:
            seen, reward, ended, *_ = env.step(swinging(0.6)(seen[None])[0])
            rewards += reward
        return rewards

    parts = [total(*weights) for weights in np.eye(3).tolist()]
    assert min(parts) > 0.2 and total(2, 3, 4) == pytest.approx(np.dot(parts, (2, 3, 4)))


def test_full_torques_at_random_do_not_diverge():
    envs = gymnasium.make_vec(NAME, 8)
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).choice([-1.0, 1.0], (30, 8, 41)):
        for _ in range(2):
            assert not envs.step(actions)[-1]["diverged"].any()
