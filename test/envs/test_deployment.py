"""Policies through `Panda`, whose controller and gripper are not the environments'."""

import gymnasium
import numpy as np
import pytest

from panda_control import Panda, ParameterError
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_envs.deployment import run_policy


@pytest.mark.parametrize(
    ("task", "scene", "tool", "goal"),
    [
        ("Reach", "scene.xml", "", (0.5, 0.2, 0.3)),
        ("PickPlace", "pick_and_place.xml", "", (0.5, 0.2, 0.3)),
        ("Stack", "stack.xml", "", None),
        ("PegInsert", "peg_insert.xml", "peg.xml", None),
    ],
)
def test_each_expert_succeeds(task, scene, tool, goal):
    with Panda.simulated(scene, tool=tool) as arm:
        assert run_policy(arm, f"PandaMujoco/{task}-v0", goal=goal)["is_success"]
        if task == "Stack":
            assert arm.world.pose("cube")[2, 3] == pytest.approx(0.26, abs=0.001)


def test_a_policy_gets_the_environments_observations():
    def policy(seen):
        jacobian = Dynamics().update(seen[:7] + READY).jacobian()[:3]
        return 0.7 * np.linalg.pinv(jacobian) @ seen[14:]

    with Panda.simulated() as arm:
        run_policy(arm, "PandaMujoco/Reach-v0", policy, goal=(0.5, -0.2, 0.3))
        np.testing.assert_allclose(arm.pose[:3, 3], (0.5, -0.2, 0.3), atol=0.005)
        assert arm.time == pytest.approx(2.5, abs=0.1)


@pytest.mark.parametrize("kind", ["cartesian", "cartesian_target"])
def test_the_same_actions_move_the_arm_as_they_do_in_the_environment(kind):
    actions = [np.array([0.3, 0.6 * np.cos(step / 8), -0.2, 0.1]) for step in range(20)]
    env, seen = gymnasium.make("PandaMujoco/Reach-v0", action=kind), []
    trained = [env.reset(seed=0)[0]] + [env.step(action)[0] for action in actions[:-1]]
    with Panda.simulated() as arm:
        arm.set_gains(max_linear_speed=0.5, max_angular_speed=2)
        arm.move_to_joints(READY + trained[0][:7])
        policy = lambda each: seen.append(each) or actions[len(seen) - 1]  # noqa: E731
        run_policy(arm, "PandaMujoco/Reach-v0", policy, goal=(0.5, 0, 0.3), steps=20, action=kind)
    np.testing.assert_allclose(np.array(seen)[:, :7], np.array(trained)[:, :7], atol=0.04)


def test_poses_and_pictures_can_come_from_the_user():
    seen, pose = [], np.eye(4)
    with Panda.simulated("pick_and_place.xml") as arm:
        for options in {"object_poses": lambda: {"cube": pose}}, {"observation": "pixels"}:
            policy = lambda each: seen.append(each) or np.zeros(5)  # noqa: E731
            run_policy(
                arm, "PandaMujoco/PickPlace-v0", policy, goal=(0.5, 0, 0.3), steps=1, **options
            )
        np.testing.assert_allclose(seen[0][17:20], (5, 0, 3))
        assert seen[1]["overview"].shape == (128, 128, 3)


@pytest.mark.parametrize(
    ("task", "options", "complaint"),
    [
        ("Reach", {}, "needs a goal"),
        ("Raech", {}, "no known task"),
        ("Reach", {"goal": (0.5, 0, 0.3), "tool": "pen.xml"}, "another TCP"),
        ("Reach", {"goal": (0.5, 0, 0.3), "action": "torque"}, "no torques"),
        ("Reach", {"goal": (0.5, 0, 0.3), "policy": lambda _: np.full(7, np.nan)}, "7 numbers"),
    ],
)
def test_refusals_move_nothing(task, options, complaint):
    with Panda.simulated() as arm:
        with pytest.raises(ParameterError, match=complaint):
            run_policy(arm, f"PandaMujoco/{task}-v0", **options)
        arm.wait(0.2)
        np.testing.assert_allclose(arm.q, READY, atol=1e-5)
