"""The sparse reward, `is_success` and `compute_reward` say the same."""

import gymnasium
import numpy as np
import pytest

import panda_envs
from panda_core.errors import ParameterError
from panda_envs.tasks.reach import Reach

pytestmark = pytest.mark.filterwarnings("error:.*compute_reward")
STACK = "PandaMujoco/Stack-v0"


class Hover(Reach):
    """Easier than its tolerance, and it reads the goal itself."""

    def succeeded(self, state):
        return np.linalg.norm((state.tcp - state.goal)[:, :2], axis=1) < 0.06


class Rest(Reach):
    """Harder than its tolerance."""

    def succeeded(self, state):
        return super().succeeded(state) & (np.abs(state.dq).max(axis=1) < 0.02)


for task in Hover, Rest:
    panda_envs.register(f"Test/{task.__name__}-v0", task)


@pytest.fixture(scope="module")
def stacked():
    """The last step of two, of which the second holds on to its cube."""
    envs = gymnasium.make_vec(STACK, 2, observation="goal")
    envs.reset(seed=[0, 0])
    has_lifted = False
    for _ in range(150):
        actions = envs.expert()
        if has_lifted := has_lifted or envs.task.state.objects["cube"].position[1, 2] > 0.25:
            actions[1, -1] = -0.5
        seen, rewards, *_, info = envs.step(actions)
    return envs, seen["achieved_goal"], seen["desired_goal"], rewards, info


def test_a_cube_that_is_not_let_go_earns_nothing(stacked):
    envs, achieved, desired, rewards, info = stacked
    assert (info["distance"] < 0.005).all() and info["is_success"].tolist() == [True, False]
    assert rewards.tolist() == envs.compute_reward(achieved, desired, info).tolist() == [0, -1]


@pytest.mark.parametrize("batch", [list, np.array])
def test_goals_can_be_swapped_in_batches_with_an_info_each(stacked, batch):
    envs, achieved, _, _, info = stacked
    infos = [{key: rows[index] for key, rows in info.items()} for index in (0, 1)]
    assert envs.compute_reward(achieved, achieved + 0.001, batch(infos)).tolist() == [0, -1]
    assert envs.compute_reward(achieved, achieved + 0.1, batch(infos)).tolist() == [-1, -1]
    assert envs.compute_reward(achieved[:0], achieved[:0], batch([])).shape == (0,)
    with pytest.raises(ParameterError, match="shape"):
        envs.compute_reward(achieved, achieved, batch(2 * infos))


@pytest.mark.parametrize("nothing", [None, {}, [{}, {}]])
def test_with_no_info_the_distance_counts_and_the_user_is_told(stacked, nothing):
    envs, achieved, desired, *_ = stacked
    with pytest.warns(UserWarning, match="copy_info_dict"):
        rewards = envs.compute_reward(achieved, np.add(desired, [[1], [0]]), nothing)
    assert rewards.tolist() == [-1, 0]


@pytest.mark.parametrize("name", ["Test/Hover-v0", "Test/Rest-v0"])
def test_a_users_own_success_is_paid_for_its_goal_and_for_another(name):
    env, twin = (gymnasium.make(name, observation="goal") for _ in range(2))
    goal = env.reset(seed=0)[0]["desired_goal"]
    other = twin.reset(seed=0, options={"goal": np.add(goal, (0, 0.015, 0))})[0]["desired_goal"]
    verdicts, compute_reward = set(), env.unwrapped.compute_reward
    for _ in range(50):
        seen, reward, *_, info = env.step(action := env.unwrapped.expert())
        assert reward == info["is_success"] - 1 == compute_reward(seen["achieved_goal"], goal, info)
        assert compute_reward(seen["achieved_goal"], other, info) == twin.step(action)[1]
        verdicts.add((info["is_success"], info["distance"] < Reach.tolerance))
    assert len(verdicts) == 3  # The tolerance alone would have said otherwise at times.


def test_a_divergence_at_the_goal_is_no_success(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warning to a file.
    env = gymnasium.make("PandaMujoco/Reach-v0", observation="goal")
    here = env.reset(seed=0)[0]["achieved_goal"]
    assert env.reset(seed=0, options={"goal": here})[1]["is_success"]
    env.unwrapped.task.simulations.qvel[0] = 1e5
    seen, reward, *_, info = env.step(np.zeros(7))
    assert info["diverged"] and not info["is_success"]
    assert reward == env.unwrapped.compute_reward(seen["achieved_goal"], here, info) == -1
