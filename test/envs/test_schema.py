"""One schema and one controller: the `-v1` environments beside `Panda`."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.spatial.transform import Rotation

from benchmarks.envs import wandering
from panda_control import Panda, ParameterError
from panda_core.robot import READY
from panda_envs import Aim, Schema, Start, columns_of, register
from panda_envs.deployment import ReachDriver, run_policy
from panda_envs.schema import ACTIONS
from panda_envs.starts import set_up
from panda_envs.tasks.drawer import Drawer
from panda_envs.tasks.reach import Reach

REACH, PICK, DRAWER = (f"PandaMujoco/{task}-v1" for task in ("Reach", "PickPlace", "Drawer"))
OF_PANDA = [kind for kind in ACTIONS if kind != "torque"]
NEW = "pose", "pose_delta", "joint_position", "droid"
REAL_FR3 = {"robot": "fr3", "joints": "identified"}
GOAL = 0.5, 0.1, 0.3


def replayed(arm, name, start, actions, **options):
    """The observed states, while `Panda` takes the actions from the posture `start`."""
    seen = []
    arm.move_to_joints(start, speed=1)
    arm.wait(0.3)
    policy = lambda each: seen.append(each["state"]) or actions[len(seen) - 1]  # noqa: E731
    info = run_policy(arm, name, policy, steps=len(actions), cameras="", **options)
    return np.array(seen), info


@pytest.mark.parametrize(
    ("kind", "rate", "arm_options"),
    [*((kind, 0, {}) for kind in OF_PANDA), ("pose_delta", 15, REAL_FR3), ("joint", 50, REAL_FR3)],
)
def test_the_same_actions_move_the_arm_alike_in_training_and_through_panda(kind, rate, arm_options):
    options = {"action": kind, "control_rate": rate, **arm_options}
    env = gymnasium.make(REACH, cameras="", **options)
    first = env.reset(seed=1, options={"goal": GOAL})[0]["state"]
    actions = wandering(kind, first, np.random.default_rng(1))
    trained = np.array([first, *(env.step(action)[0]["state"] for action in actions)])
    with Panda.simulated(**arm_options) as arm:
        seen, _ = replayed(arm, REACH, first[:7], actions, goal=GOAL, **options)
        way = np.vstack([seen[:, 7:10], arm.pose[:3, 3]])
    assert np.linalg.norm(way - trained[:, 7:10], axis=1).max() < 0.002
    np.testing.assert_allclose(seen, trained[:-1], atol=0.01)
    assert np.linalg.norm(np.diff(way, axis=0), axis=1).sum() > 0.15


@pytest.mark.parametrize(
    ("tool", "options", "tolerance"),
    [
        ("hand", {"action": "pose_delta"}, 0.002),
        ("robotiq_2f85", {"action": "pose", "control_rate": 15}, 0.002),
        # Its fingertips scrape the table, which magnifies any difference in timing.
        ("robotiq_2f85", {"action": "droid", "control_rate": 20, "control_period": 0.001}, 2e-4),
    ],
)
def test_the_same_actions_carry_the_cube_with_the_grippers_own_timing(tool, options, tolerance):
    env = gymnasium.make(PICK, cameras="", tool=tool, **options)
    trained, actions = [env.reset(seed=2, options={"goal": GOAL})[0]["state"]], []
    cube, pose = env.unwrapped.task.state.objects["cube"], np.eye(4)
    pose[:3, 3], pose[:3, :3] = (
        cube.position[0],
        Rotation.from_rotvec([0, 0, *cube.yaw]).as_matrix(),
    )
    for _ in range(120):
        actions.append(env.unwrapped.expert())
        trained.append(env.step(actions[-1])[0]["state"])
    with Panda.simulated("pick_and_place.xml", tool=tool) as arm:
        arm.world.place("cube", pose)
        seen, info = replayed(arm, PICK, trained[0][:7], actions, goal=GOAL, tool=tool, **options)
    assert info["is_success"]
    np.testing.assert_allclose(seen[:, 7:11], np.array(trained)[:-1, 7:11], atol=tolerance)
    assert np.abs(np.diff(seen[:, 7])).max() * env.metadata["render_fps"] < 0.16


@pytest.mark.parametrize("kind", NEW)
@pytest.mark.parametrize("task", ["Reach", "PickPlace", "Stack", "PegInsert", "Drawer"])
def test_each_expert_succeeds_under_each_action(task, kind):
    options = {"action": kind, "observation": "state", "control_rate": 15, "threads": 1}
    envs = gymnasium.make_vec(f"PandaMujoco/{task}-v1", 2, autoreset_mode="Disabled", **options)
    envs.reset(seed=0)
    steps = range(envs.spec.max_episode_steps)
    assert any(envs.step(envs.expert())[-1]["is_success"].all() for _ in steps)


def test_the_drawer_is_opened_from_the_side_through_panda():
    with Panda.simulated("drawer.xml") as arm:
        assert run_policy(arm, DRAWER, steps=100)["is_success"]
        assert arm.world.joint("drawer") == pytest.approx(0.12, abs=0.01)
        assert arm.pose[0, 2] > 0.99 and arm.width == pytest.approx(0.016, abs=0.002)


def test_an_action_that_cannot_tilt_is_refused_to_the_drawers_expert():
    env = gymnasium.make(DRAWER, action="cartesian", observation="state")
    env.reset(seed=0)
    with pytest.raises(ParameterError, match="tilts the tool"):
        env.unwrapped.expert()


@pytest.mark.parametrize("version", [0, 1])
def test_a_pose_is_the_position_and_the_turn_from_pointing_down(version):
    env = gymnasium.make(f"PandaMujoco/Reach-v{version}", action="pose", observation="goal")
    env.reset(seed=0)
    for _ in range(40):
        env.step(np.array([0.45, -0.1, 0.4, 0.3, -0.5, 0.2]))
    with Panda.simulated() as arm:
        pose = arm.fk(env.unwrapped.task.state.q[0])
    wanted = Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix() @ np.diag([1, -1, -1])
    np.testing.assert_allclose(pose[:3], np.c_[wanted, [0.45, -0.1, 0.4]], atol=0.003)


@pytest.mark.parametrize("rate", [2, 15, 30, 100])
def test_a_step_lasts_as_the_control_rate_says(rate):
    env = gymnasium.make("PandaMujoco/Reach-v0", control_rate=rate)
    env.reset(seed=0)
    before = env.unwrapped.task.simulations.time[0]
    env.step(np.zeros(7))
    assert env.unwrapped.task.simulations.time[0] - before == pytest.approx(1 / rate)
    assert env.metadata["render_fps"] == rate


def test_by_default_a_policy_gets_only_what_a_real_arm_can_know():
    env = gymnasium.make(PICK, image_size=32)
    seen, _ = env.reset(seed=0)
    names = {"observation.state", "observation.images.overview", "observation.images.wrist"}
    assert columns_of(seen).keys() == names
    assert len(seen["state"]) == len(env.unwrapped.task.schema.state_names)
    env.unwrapped.task.simulations.qpos[0, 9] += 0.05  # The cube.
    env.unwrapped.task.look(np.zeros(1, int))
    moved = env.unwrapped.task.observe()
    assert np.array_equal(moved["state"][0], seen["state"])
    assert not np.array_equal(moved["overview"][0], seen["overview"])
    privileged, _ = gymnasium.make(PICK, observation="state").reset(seed=0)
    assert privileged.keys() == {"state", "environment_state"}


@pytest.mark.parametrize(
    ("kind", "observation"), [("pose", "pixels"), ("droid", "goal"), ("joint_target", "state")]
)
def test_gymnasiums_checker_passes_the_drawer(kind, observation):
    with gymnasium.make(DRAWER, action=kind, observation=observation, image_size=32) as env:
        check_env(env.unwrapped, skip_render_check=True)


@pytest.mark.parametrize("kind", ["pose", "joint_position", "droid"])
def test_an_episode_owes_nothing_to_earlier_ones_or_to_its_neighbours_and_can_be_pickled(kind):
    options = {"action": kind, "observation": "state", **REAL_FR3}
    envs, single = gymnasium.make_vec(PICK, 3, **options), gymnasium.make(PICK, **options)
    envs.action_space.seed(0)
    envs.reset(seed=9)
    for _ in range(10):  # Far targets lead to the joints' ends.
        envs.step(envs.action_space.sample())
    envs.reset(seed=0)
    single.reset(seed=1)
    for step in range(12):
        seen = envs.step(actions := envs.action_space.sample())[0]
        single = pickle.loads(pickle.dumps(single)) if step == 5 else single
        np.testing.assert_allclose(single.step(actions[1])[0]["state"], seen["state"][1], atol=1e-6)


def test_a_users_task_keeps_its_schema_unless_it_asks_for_the_new_one():
    register("Lab/Old-v1", Reach)
    register("Lab/New-v0", Reach, schema=1, cameras="")
    assert gymnasium.make("Lab/Old-v1").reset(seed=0)[0].shape == (17,)
    assert gymnasium.make("Lab/New-v0").unwrapped.task.schema == Schema(
        has_gripper=False, has_goal=True
    )


def test_a_node_of_ones_own_shows_a_policy_the_same_state():
    env, seen = gymnasium.make(REACH, cameras=""), []
    first = env.reset(seed=0, options={"goal": GOAL})[0]["state"]
    policy = lambda each: seen.append(each["state"]) or first[7:13]  # noqa: E731
    driver = ReachDriver(policy, GOAL, schema=1, action="pose", cameras="")
    driver.update(0, first[:7].astype(float), np.zeros(7))
    np.testing.assert_allclose(seen[0], first, atol=1e-6)


@pytest.mark.parametrize(
    ("schema", "options", "complaint"),
    [
        (Schema(), {"policy": None}, "needs a policy"),
        (Schema(), {"action": "joint"}, "no task's options"),
        (Schema(has_goal=True), {}, "needs a goal"),
        (Schema(), {"policy": lambda _: np.zeros(6)}, "7 numbers"),
        (Schema(), {"policy": lambda _: [0.4, 0, np.inf, 0, 0, 0, 1]}, "7 numbers"),
        (Schema(), {"policy": lambda _: [500, 0, 400, 0, 0, 0, 1]}, "metres and radians"),
        (Schema(), {"policy": lambda _: [0.5, 0, 0.4, 0, 45, 0, 1]}, "metres and radians"),
        (Schema("joint_position"), {"policy": lambda _: [*np.degrees(READY), 1]}, "radians"),
        (None, {}, "an environment's id, a folder or a Schema"),
        (Schema(cameras="wrist"), {"images": dict}, "wrist must be uint8 .* missing"),
        (Schema(cameras="wrist"), {"images": lambda: {"wrist": np.zeros((128, 128, 3))}}, "uint8"),
    ],
)
def test_refusals_move_nothing(schema, options, complaint):
    with Panda.simulated() as arm:
        with pytest.raises(ParameterError, match=complaint):
            run_policy(arm, schema, **{"policy": lambda _: np.ones(7), "steps": 5} | options)
        arm.wait(0.2)
        np.testing.assert_allclose(arm.q, READY, atol=1e-5)


@pytest.mark.parametrize(
    "values", [{"control_rate": 1}, {"control_rate": 1000}, {"action": "fly"}, {"cameras": "state"}]
)
def test_a_bad_schema_is_refused(values):
    with pytest.raises(ParameterError):
        Schema(**values)


def test_the_default_cameras_are_those_that_the_scene_has():
    seen, _ = gymnasium.make(REACH, tool="pen.xml", image_size=16).reset(seed=0)
    assert seen.keys() == {"state", "overview"}


def test_an_episode_on_an_arm_lasts_as_long_at_any_rate():
    with Panda.simulated() as arm:
        assert run_policy(arm, REACH, goal=GOAL, control_rate=5)["is_success"]
        assert arm.time == pytest.approx(5, abs=0.01)
        run_policy(arm, REACH, goal=GOAL, max_episode_steps=2)
        assert arm.time == pytest.approx(5.1, abs=0.01)


def test_a_task_can_start_a_drawer_ajar():
    class Ajar(Drawer):
        def start(self, random):
            return Start(objects={"drawer": 0.05, "cabinet": (0.6, 0, 0.7, 0)})

    register("Lab/Ajar-v0", Ajar, schema=1, observation="state")
    assert gymnasium.make("Lab/Ajar-v0").reset()[1]["distance"] == pytest.approx(0.07)
    with Panda.simulated("drawer.xml") as arm:
        set_up(arm, Ajar(), None)
        assert arm.world.joint("drawer") == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"object_joints": "drawer"}, r"must be a list, as in \['drawer'\]"),
        ({"start": lambda *_: Start(objects={"cabinet": (0.6, 0, 0.7)})}, "and a yaw"),
        ({"start": lambda *_: Start(objects={"cabinet": (600, 0, 700, 0)})}, "in metres"),
        ({"start": lambda *_: Start(objects={"drawer": (0, 0, 0, 0)})}, "drawer one number"),
        ({"achieved": lambda _, state: state.object_joints["drawer"]}, "a point for each"),
        ({"expert": lambda _, state: Aim(state.tcp, tilt=(1, 0, 0, 0))}, "rotation vector"),
        ({"expert": lambda _, state: Aim(state.tcp, tilt=0.5)}, "rotation vector"),
    ],
)
def test_a_tasks_mistakes_are_named(members, complaint):
    mistaken = type("Mistaken", (Drawer,), members)
    with pytest.raises(ParameterError, match=complaint):
        env = gymnasium.make(DRAWER, rules=mistaken, observation="state")
        env.reset(seed=0)
        env.unwrapped.expert()
