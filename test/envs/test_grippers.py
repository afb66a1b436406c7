"""The tasks with other grippers than the Franka hand."""

import pickle

import gymnasium
import numpy as np
import pytest

from panda_control import Panda, ParameterError
from panda_envs.deployment import run_policy

WIDTH = 20  # Its place in PickPlace's observation.


def make(task, tool, count=2, **options):
    envs = gymnasium.make_vec(f"PandaMujoco/{task}-v0", count, tool=tool, threads=1, **options)
    return envs, envs.reset(seed=0)[0]


@pytest.mark.parametrize("tool", ["robotiq_2f85", "suction"])
@pytest.mark.parametrize("task", ["PickPlace", "Stack"])
def test_the_experts_succeed(task, tool):
    envs, _ = make(task, tool, observation="goal", size_range=(0.9, 1.2))
    for _ in range(130):
        seen, reward, _, _, info = envs.step(envs.expert())
    assert info["is_success"].all()
    hindsight = envs.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
    assert hindsight.tolist() == reward.tolist() == [0, 0]


def test_the_observed_width_is_that_of_the_object_between_the_robotiqs_fingers():
    envs, seen = make("PickPlace", "robotiq_2f85", 1)
    assert seen[0, WIDTH] == pytest.approx(1)
    for _ in range(80):
        seen = envs.step(envs.expert())[0]
    assert 0.085 * seen[0, WIDTH] == pytest.approx(0.04, abs=0.0005)


def test_each_environment_has_its_own_seal_which_a_pickle_keeps_and_a_reset_ends():
    envs, start = make("PickPlace", "suction", mass_range=(0.99, 1.01))
    for _ in range(90):
        seen = envs.step(envs.expert())[0]
    assert seen[:, WIDTH] == pytest.approx(0.5, abs=0.01)
    twin, lift = pickle.loads(pickle.dumps(envs)), np.tile([0, 0, 1, 0, 0], (2, 1))
    for each in envs, twin:
        each.reset(seed=0, options={"reset_mask": np.array([True, False])})
    for _ in range(10):
        seen, copied = envs.step(lift)[0], twin.step(lift)[0]
    np.testing.assert_allclose(copied, seen, atol=1e-5)
    assert seen[:, WIDTH] == pytest.approx([1, 0.5], abs=0.01)
    heights = envs.task.state.objects["cube"].position[:, 2]
    assert heights[0] == pytest.approx(0.22, abs=0.001) and heights[1] > 0.28
    assert envs.step(np.tile([0, 0, 0, 0, -1], (2, 1)))[0][0, WIDTH] < 0.01
    assert start[:, WIDTH] == pytest.approx(1)


@pytest.mark.parametrize("tool", ["robotiq_2f85", "suction"])
def test_the_expert_succeeds_through_the_client(tool):
    with Panda.simulated("pick_and_place.xml", tool=tool) as arm:
        info = run_policy(arm, "PandaMujoco/PickPlace-v0", goal=(0.5, 0.2, 0.3), tool=tool)
        assert info["is_success"]


def test_a_policy_for_the_hand_is_refused_on_a_cup_of_the_same_length(write_model):
    cup = write_model("""<worldbody><body name="cup" pos="0 0 0.0934">
      <geom type="cylinder" size="0.01 0.01"/></body></worldbody>
      <actuator><adhesion body="cup" ctrlrange="0 1" gain="20"/></actuator>""")
    with (
        Panda.simulated("pick_and_place.xml", tool=cup) as arm,
        pytest.raises(ParameterError, match="another gripper"),
    ):
        run_policy(arm, "PandaMujoco/PickPlace-v0", goal=(0.5, 0.2, 0.3))
