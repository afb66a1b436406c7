"""The tasks, their experts and their observations, with options that are not the defaults."""

import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import panda_envs
from panda_control import Panda
from panda_core.errors import ParameterError
from panda_core.paths import SHARE_DIR
from panda_envs.deployment import run_policy

NAMES = REACH, PICK, STACK, PEG = [
    f"PandaMujoco/{task}-v0" for task in ("Reach", "PickPlace", "Stack", "PegInsert")
]
VARIED = {"mass_range": (0.9, 1.1), "size_range": (0.8, 1.2), "delay_range": (0, 0.01)}
NOISY = {"color_noise": 0.2, "light_noise": 0.3, "sensor_noise": 0.001}


def run_expert(name, count=8, **options):
    envs = gymnasium.make_vec(name, count, autoreset_mode="Disabled", **options)
    envs.reset(seed=0)
    for _ in range(envs.spec.max_episode_steps):
        *_, info = envs.step(envs.expert())
    return envs, info


@pytest.mark.parametrize("observation", ["state", "goal", "pixels"])
@pytest.mark.parametrize("name", NAMES)
def test_gymnasiums_checker_has_no_complaint(name, observation, recwarn):
    options = {"cameras": ["overview", "wrist"], "image_size": (48, 40), **VARIED, **NOISY}
    with gymnasium.make(name, observation=observation, **options) as env:
        check_env(env.unwrapped, skip_render_check=True)
        assert env.reset()[1].keys() == env.step(env.action_space.sample())[-1].keys()
    complaints = [str(w.message) for w in recwarn if "gymnasium" in w.filename]
    assert [each for each in complaints if "upgrading to version `v1`" not in each] == []


@pytest.mark.parametrize("options", [{}, {"robot": "fr3", "joints": "identified", **VARIED}])
@pytest.mark.parametrize("name", NAMES)
def test_the_expert_succeeds(name, options):
    held = {"action": "cartesian_target"} if options else {}
    envs, info = run_expert(name, **options, **held)
    assert info["is_success"].sum() >= 7
    if name == STACK:  # By MuJoCo's own state: the cubes rest on each other, at their drawn sizes.
        simulations = envs.task.simulations
        halves = simulations.expand("geom_size")[:, -2:, 2]
        heights = simulations.qpos[:, 11] - 0.2 - halves @ (1, 2)
        assert np.abs(heights[info["is_success"]]).max() < 0.001
        assert bool(np.ptp(halves) > 0.004) == bool(options)


@pytest.mark.parametrize("action", ["joint_target", "cartesian_target"])
def test_a_held_target_does_not_drift_and_a_full_action_goes_its_way(action):
    envs = gymnasium.make_vec(REACH, 8, action=action, mass_range=(0.9, 1.1), max_episode_steps=999)
    envs.reset(seed=0)
    still = np.zeros(envs.action_space.shape)

    def settled(steps):
        for _ in range(steps):
            envs.step(still)
        return envs.task.state.tcp if "cartesian" in action else envs.task.state.q

    before = settled(30)
    np.testing.assert_allclose(settled(100), before, atol=0.001)
    envs.step(still + np.eye(len(still.T))[0])
    way = 0.02 if "cartesian" in action else 0.05
    np.testing.assert_allclose((settled(30) - before)[:, 0], way, rtol=0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("speed", [1e5, 1e12, np.nan])
@pytest.mark.parametrize("reward", ["dense", "sparse"])
@pytest.mark.parametrize("name", [REACH, PICK])
def test_a_divergence_never_pays_and_never_shows(name, reward, speed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warning to a file.
    envs = gymnasium.make_vec(name, 2, reward=reward, autoreset_mode="Disabled")
    envs.reset(seed=[0, 0])
    envs.task.simulations.qvel[1] = speed
    returns, lives = np.zeros(2), np.ones(2, bool)
    for _ in range(30):
        seen, rewards, ended, _, info = envs.step(np.zeros(envs.action_space.shape))
        assert info["diverged"].tolist() == [False, True] and np.abs(seen).max() < 20
        returns, lives = returns + rewards * lives, lives & ~ended
    assert returns[1] <= returns[0]


def test_a_dropped_cube_is_no_way_out_of_a_sparse_reward():
    env = gymnasium.make(PICK, observation="goal")
    env.reset(seed=0)
    env.unwrapped.task.simulations.qpos[0, 9:12] = 0.5, 0.8, 0.02
    assert env.step(np.zeros(5))[1:3] == (-1, False)


def test_a_goal_can_be_given_and_shows_in_nothing_but_desired_goal():
    env = gymnasium.make(PICK, observation="goal")
    drawn, given = (env.reset(seed=0, options=o)[0] for o in (None, {"goal": [0.5, 0.1, 0.3]}))
    np.testing.assert_allclose(given["desired_goal"], [0.5, 0.1, 0.3])
    np.testing.assert_array_equal(given["observation"], drawn["observation"])
    envs = gymnasium.make_vec(REACH, 2, observation="goal")
    seen, _ = envs.reset(options={"goal": (goals := [[0.4, 0, 0.3], [0.5, 0, 0.2]])})
    np.testing.assert_allclose(seen["desired_goal"], goals)
    for name, options in (PICK, {"gaol": 1}), (STACK, {"goal": goals[0]}), (PICK, {"goal": [1, 2]}):
        with pytest.raises((ValueError, ParameterError), match="goal"):
            gymnasium.make(name).reset(options=options)


def test_compute_reward_gives_the_rewards_of_the_steps():
    env, rows = gymnasium.make(REACH, observation="goal"), []
    env.reset(seed=0)
    for _ in range(40):
        seen, reward, *_ = env.step(env.unwrapped.expert())
        rows.append((seen["achieved_goal"], seen["desired_goal"], reward))
    achieved, desired, rewards = map(np.array, zip(*rows, strict=True))
    assert set(rewards) == {-1, 0}
    np.testing.assert_array_equal(env.unwrapped.compute_reward(achieved, desired, {}), rewards)


def picture(seed=0, **options):
    with gymnasium.make(PICK, observation="pixels", image_size=160, **options) as env:
        return env.reset(seed=seed)[0]["overview"].astype(int)


@pytest.mark.parametrize(
    "option", [{"color_noise": 0.3}, {"light_noise": 0.5}, {"size_range": (2, 2)}]
)
def test_looks_vary_with_the_seed_alone(option):
    assert (np.abs(picture(**option) - picture()) > 10).sum() > 30
    np.testing.assert_array_equal(picture(**option), picture(**option))


def test_the_demos_green_mark_is_not_drawn():
    red, green, blue = picture().T
    assert not ((green > 1.5 * red) & (green > 1.5 * blue)).any()


def test_sensor_noise_has_its_size_and_leaves_the_task_alone():
    plain, noisy = (gymnasium.make_vec(PICK, 64, sensor_noise=size) for size in (0, 0.002))
    errors = noisy.reset(seed=0)[0] - plain.reset(seed=0)[0]
    assert errors[:, :7].std() == pytest.approx(0.002, rel=0.1)
    np.testing.assert_array_equal(plain.task.simulations.state, noisy.task.simulations.state)


FORKING = """
import multiprocessing, gymnasium.utils.env_checker, panda_envs
options = {"threads": 2, "observation": "pixels", "image_size": 32, "mass_range": (0.9, 1.1)}
envs = gymnasium.make_vec("PandaMujoco/PickPlace-v0", 4, **options)
envs.reset(seed=0)
envs.step(actions := envs.expert())
context = multiprocessing.get_context("fork")
here, there = context.Pipe()
context.Process(target=lambda: there.send(envs.step(actions)[0]), daemon=True).start()
assert here.poll(120)
assert gymnasium.utils.env_checker.data_equivalence(here.recv(), envs.step(actions)[0])
"""


def test_a_forked_child_goes_on_as_its_parent_does():
    """In a new process, since other tests draw with threads."""
    subprocess.run([sys.executable, "-c", FORKING], check=True)


def test_the_how_to_works_on_its_own_scene(tmp_path, monkeypatch):
    page = (SHARE_DIR / "docs" / "own-task.md").read_text()
    (tmp_path / "puck.xml").write_text(re.search("(?s)```xml\n(.*?)```", page)[1])
    (tmp_path / "push.py").write_text(re.search("(?s)```python\n(.*?)```", page)[1])
    monkeypatch.syspath_prepend(tmp_path)
    assert run_expert("push:Lab/Push-v0", observation="state")[1]["is_success"].sum() >= 7
    with Panda.simulated(tmp_path / "puck.xml", tool="pen.xml") as arm:
        arm.world.place("puck", (0.5, -0.12, 0.215))
        assert run_policy(arm, "push:Lab/Push-v0", goal=(0.5, 0.08, 0.215))["is_success"]
    assert "overview" in gymnasium.make("push:Lab/Push-v0").reset()[0]
    as_released = {"schema": 0, "action": "cartesian_target"}
    assert run_expert("push:Lab/Push-v0", **as_released)[1]["is_success"].sum() >= 7


def test_a_task_that_does_not_declare_its_costs_is_told():
    class Costly(panda_envs.ArmTask):
        def start(self, random):
            return panda_envs.Start()

        def reward(self, state):
            return -state.tcp[:, 2]

    panda_envs.register("Test/Costly-v0", Costly)
    (env := gymnasium.make("Test/Costly-v0")).reset()
    with pytest.raises(ParameterError, match="set its lowest_reward"):
        env.step(np.zeros(4))
