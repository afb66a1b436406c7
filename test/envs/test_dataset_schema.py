"""Experts and bags give one schema, whose actions `Panda` replays. Older folders keep theirs."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from rosbags.rosbag2 import Writer

from benchmarks.bags import JOINT_STATE, joint_state
from panda_control import Panda
from panda_core.errors import ParameterError
from panda_core.robot import ARM_JOINTS, READY
from panda_core.spatial import rotation_from_vector
from panda_envs import Schema
from panda_envs.datasets import schema_of
from panda_envs.deployment import run_policy
from panda_tools.dataset.cli import main
from panda_tools.report.columns import TYPES

COUNTERS = {"timestamp", "frame_index", "episode_index", "index", "task_index"}
REACH = ["PandaMujoco/Reach-v0", "--cameras", "wrist", "--set", "image_size=16", "--workers", "1"]


def write(out, *words):
    assert main([*map(str, words), "--out", str(out)]) == 0
    return out


def info_of(folder):
    return json.loads((folder / "meta/info.json").read_text())


def rows_of(folder):
    table = pq.read_table(folder / "data")
    return [np.array(table[key].to_pylist()) for key in ("observation.state", "action")]


def replay(arm, folder, **options):
    """What a policy sees that repeats the folder's actions."""
    actions, seen = rows_of(Path(folder))[1], []

    def policy(observation):
        seen.append(observation)
        return actions[len(seen) - 1]

    run_policy(arm, folder, policy, steps=len(actions), **options)
    return np.array([observation["state"] for observation in seen])


def test_an_expert_gives_the_schema_and_nothing_privileged_unless_asked(tmp_path):
    words = ["PandaMujoco/Reach-v1", *REACH[1:], "--episodes", 1, "--set", "control_rate=15"]
    info, schema = info_of(out := write(tmp_path / "plain", *words)), schema_of(out)
    assert schema == Schema("pose", 15, ("wrist",), (16, 16), has_gripper=False, has_goal=True)
    names = {key: each["names"] for key, each in info["features"].items() if key not in COUNTERS}
    assert info["fps"] == 15 and names == {
        "observation.state": schema.state_names,
        "action": schema.action_names,
        "observation.images.wrist": ["height", "width", "channels"],
    }
    states = rows_of(out)[0]
    with Panda.simulated() as arm:
        arm.move_to_joints(states[0, :7])
        np.testing.assert_allclose(replay(arm, str(out), goal=states[0, -3:]), states, atol=3e-3)
    more = info_of(write(tmp_path / "more", *words, "--privileged"))["features"].keys()
    assert more - info["features"].keys() == {
        "observation.environment_state",
        "next.reward",
        "next.success",
    }


def test_a_quick_rate_has_as_much_time_and_version_0_keeps_its_columns(tmp_path):
    words = ["--cameras", "none", "--episodes", 1, "--set", "control_rate=100", "--action", "pose"]
    info = info_of(write(tmp_path, *REACH, *words))
    assert info["fps"] == 100 and info["total_frames"] > 100
    assert info["features"]["observation.state"]["names"] == list(ARM_JOINTS)
    with pytest.raises(ParameterError, match="name PandaMujoco/Reach-v0"):
        schema_of(tmp_path)


@pytest.fixture(scope="module")
def carried(tmp_path_factory):
    """A bag of planned moves that are faster than targets can be, and where the cube ended."""
    bag = tmp_path_factory.mktemp("carried") / "bag"
    with Panda.simulated("pick_and_place.xml", record=bag, speed=0.5) as arm:
        cube, up = arm.world.pose("cube")[:3, 3], np.array([0, 0, 0.08])
        arm.open(0.07, wait=False)  # That is no grasp.
        arm.move_to_pose(cube + up)
        arm.move_linear(cube)
        arm.grasp()
        arm.move_linear(cube + up)
        aside = arm.pose
        aside[:3, :3] = rotation_from_vector(np.array([0, 0, 0.5])) @ aside[:3, :3]
        aside[1, 3] += 0.1
        arm.move_to_pose(aside)
        arm.move_linear(aside[:3, 3] - 0.98 * up)
        arm.open()
        return bag, arm.world.pose("cube")


@pytest.mark.parametrize(("action", "most"), [("pose", 0.01), ("joint_position", 0.017)])
def test_a_bags_actions_retrace_it_with_its_grasp(carried, tmp_path, capsys, action, most):
    bag, cube = carried
    states, actions = rows_of(write(tmp_path, bag, *["--action", action] * (action != "pose")))
    assert schema_of(tmp_path) == Schema(action) and "longer than" in capsys.readouterr().err
    assert actions[np.flatnonzero(np.diff(actions[:, -1], prepend=0)), -1].tolist() == [1, -1, 1]
    with Panda.simulated("pick_and_place.xml") as arm:
        errors = np.linalg.norm((replay(arm, tmp_path) - states)[:, 8:11], axis=1)
        assert errors.max() < most and errors.mean() < most / 2
        np.testing.assert_allclose(arm.world.pose("cube")[:3, 3], cube[:3, 3], atol=0.004)
        np.testing.assert_allclose(arm.world.pose("cube")[:3, :3], cube[:3, :3], atol=0.03)


@pytest.mark.parametrize("action", ["pose", "joint_position"])
def test_a_target_that_presses_on_something_is_the_action(tmp_path, action):
    kinds, pose_kind, pressed = TYPES.types, "geometry_msgs/msg/PoseStamped", READY + 0.02
    header = kinds["std_msgs/msg/Header"](kinds["builtin_interfaces/msg/Time"](0, 0), "")
    point = kinds["geometry_msgs/msg/Point"](0.307, 0, 0.45)
    down = kinds["geometry_msgs/msg/Quaternion"](1.0, 0, 0, 0)
    pose = kinds[pose_kind](header, kinds["geometry_msgs/msg/Pose"](point, down))
    topic, kind, target, expected = {
        "pose": (
            "pose",
            pose_kind,
            TYPES.serialize_cdr(pose, pose_kind),
            [0.307, 0, 0.45, 0, 0, 0],
        ),
        "joint_position": (
            "joints",
            JOINT_STATE,
            joint_state(0, pressed, names=ARM_JOINTS),
            pressed,
        ),
    }[action]
    with Writer(tmp_path / "bag", version=8) as bag:
        arm = bag.add_connection("/panda/joint_states", JOINT_STATE, typestore=TYPES)
        targets = bag.add_connection(f"/panda/target_{topic}", kind, typestore=TYPES)
        for tick in range(201):
            bag.write(arm, tick * 10**7, joint_state(5 + tick / 100, READY, names=ARM_JOINTS))
        bag.write(targets, 10**9, target)
    states, actions = rows_of(write(tmp_path / "out", tmp_path / "bag", "--action", action))
    own = states[:, 7:] if action == "pose" else states[:, :7]
    np.testing.assert_allclose(actions[:20], own[:20], atol=1e-6)
    np.testing.assert_allclose(actions[20:], np.tile(expected, (20, 1)), atol=1e-3)


def test_a_cup_that_seals_late_has_not_let_go(tmp_path):
    with Panda.simulated("pick_and_place.xml", tool="suction", record=tmp_path / "bag") as arm:
        top = arm.world.pose("cube")[:3, 3] + [0, 0, 0.019]
        arm.move_to_pose(top + np.array([0, 0, 0.02]), speed=1)
        arm.grasp(allow_empty=True)
        arm.move_linear(top, touch=["cube"])
        arm.wait(0.2)
        assert arm.width > 0.3 * arm.gripper.widest
    grips = rows_of(write(tmp_path / "out", tmp_path / "bag"))[1][:, -1]
    assert grips[np.flatnonzero(np.diff(grips, prepend=0))].tolist() == [1, -1]


@pytest.fixture
def earlier(tmp_path):
    archive = Path(__file__).parents[1] / "earlier_output/datasets.tar.xz"
    subprocess.run(["tar", "xf", archive, "-C", tmp_path], check=True)
    recipe = tmp_path / "from_bag/meta/panda_dataset.json"
    recipe.write_text(recipe.read_text().replace("BAG", str((tmp_path / "bag").resolve())))
    return tmp_path


def episodes_in(folder):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in folder.rglob("file-*")}


def test_an_earlier_experts_folder_goes_on_with_its_columns(earlier):
    out = earlier / "from_expert"
    before, features, rows = episodes_in(out), info_of(out)["features"], rows_of(out)
    assert info_of(write(out, *REACH, "--episodes", 2))["features"] == features
    assert before.items() < episodes_in(out).items()
    for new, old in zip(
        rows_of(write(earlier / "new", *REACH, "--episodes", 1)), rows, strict=True
    ):
        np.testing.assert_allclose(new, old, atol=1e-4)


def test_an_earlier_bags_folder_keeps_its_columns_which_a_new_one_can_have_too(earlier, capsys):
    out, bag = earlier / "from_bag", earlier / "bag"
    before, info, rows = episodes_in(out), info_of(out), rows_of(out)
    assert info_of(write(out, bag)) == info and episodes_in(out) == before
    assert main([str(bag), "--out", str(out), "--action", "pose"]) == 1
    assert "begun with another" in capsys.readouterr().err and episodes_in(out) == before
    for path in out.rglob("file-001.*"):  # As if that run had been interrupted.
        path.unlink()
    (out / "meta/info.json").write_text(json.dumps(info | {"total_episodes": 1}))
    for folder in write(out, bag), write(earlier / "new", bag, "--action", "next_state"):
        assert info_of(folder) == info
        np.testing.assert_array_equal(rows_of(folder), rows)
