"""`panda-dataset`, read back with pyarrow and av."""

import json
import shutil
import subprocess
import sys
import time

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from rosbags.rosbag2 import Writer

from benchmarks import bags
from panda_control import Panda
from panda_core.robot import ARM_JOINTS, READY
from panda_tools.dataset.cli import main
from panda_tools.report.columns import TYPES

EXPERT = ["PandaMujoco/Reach-v0", "--episodes", "5", "--set", "image_size=64x48", "--seed", "3"]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def column(folder, name, episode=None):
    files = sorted(
        folder.glob(f"data/*/file-{'*' if episode is None else f'{episode:03}'}.parquet")
    )
    return np.concatenate([pq.read_table(file)[name].to_pylist() for file in files])


def frames(folder, camera, episode=0):
    path = folder / f"videos/observation.images.{camera}/chunk-000/file-{episode:03}.mp4"
    with av.open(path) as video:
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    assert main([*EXPERT, "--workers", "1", "--out", str(folder)]) == 0
    return folder


def test_the_counts_and_statistics_are_those_of_the_rows(written):
    info, stats = (json.loads((written / f"meta/{n}.json").read_text()) for n in ("info", "stats"))
    np.testing.assert_array_equal(column(written, "index"), range(info["total_frames"]))
    states = column(written, "observation.state")
    for name in "min", "max", "mean", "std":
        expected = getattr(states, name)(axis=0)
        np.testing.assert_allclose(stats["observation.state"][name], expected, atol=1e-6)
    assert column(written, "next.success", 4)[-1] and info["total_episodes"] == 5
    assert frames(written, "wrist", 4).shape == (len(column(written, "index", 4)), 48, 64, 3)


def test_a_killed_run_with_other_workers_goes_on_to_the_same_bytes(written, tmp_path):
    words = [*EXPERT, "--workers", "2", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "panda_tools.dataset", *words]) as process:
        while not (tmp_path / "meta/info.json").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    count = json.loads((tmp_path / "meta/info.json").read_text())["total_episodes"]
    if count < 5:  # As if the kill had come between two files of an episode.
        shutil.copy(written / (name := f"data/chunk-000/file-{count:03}.parquet"), tmp_path / name)
    assert main(words) == 0
    assert contents(tmp_path) == contents(written)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--seed", "4"], "begun with another seed"),
        (["--set", "mass=2"], "choose from"),
        (["--cameras", "head"], "overview"),
        (["--set", "action=torque"], "no torques"),
        (["--fps", "30"], "not for a task"),
        (["--episodes", "-1"], "--episodes must be"),
    ],
)
def test_a_refusal_changes_nothing(written, tmp_path, capsys, words, complaint):
    shutil.copytree(written, tmp_path, dirs_exist_ok=True)
    assert main([*EXPERT, *words, "--out", str(tmp_path)]) == 1
    assert complaint in capsys.readouterr().err and contents(tmp_path) == contents(written)


def test_a_strangers_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "thesis.tex").write_text("mine")
    assert main([*EXPERT, "--out", str(tmp_path)]) == 1
    assert "did not write it" in capsys.readouterr().err and len(contents(tmp_path)) == 1


def test_a_simulated_recording_is_cut_at_its_reset(tmp_path):
    with Panda.simulated(record=tmp_path / "bag") as arm:
        for turn in 0.3, -0.4:
            arm.move_to_joints(READY + turn * np.eye(7)[0])
            arm.wait(0.6)
            arm.world.reset()
    words = ["--action", "next_state", "--out", str(tmp_path / "out")]
    assert main([str(tmp_path / "bag"), *words]) == 0
    out = tmp_path / "out"
    for episode, turn in enumerate([0.3, -0.4]):
        states, actions = (column(out, name, episode) for name in ("observation.state", "action"))
        np.testing.assert_allclose(states[[0, -1]][:, [0, 7]], [[0, 0.08], [turn, 0.08]], atol=1e-3)
        np.testing.assert_allclose(actions[:-1], states[1:], atol=1e-3)


def test_a_real_drivers_bag_with_a_camera_on_its_own_clock(tmp_path):
    start, kinds = 1_700_000_000, TYPES.types
    with Writer(tmp_path / "bag", version=8) as bag:
        arm, hand, camera = (
            bag.add_connection(topic, f"sensor_msgs/msg/{kind}", typestore=TYPES)
            for topic, kind in [
                ("/franka/joint_states", "JointState"),
                ("/fr3_gripper/joint_states", "JointState"),
                ("/side/color/image_raw", "Image"),
            ]
        )
        for tick in range(201):
            now, arrival = start + tick / 100, start * 10**9 + tick * 10**7
            q = READY + tick / 1000
            bag.write(arm, arrival, bags.joint_state(now, q[::-1], names=ARM_JOINTS[::-1]))
            if not tick % 10:
                fingers, names = np.full(2, tick / 1e4), ["fr3_finger_joint1", "fr3_finger_joint2"]
                bag.write(hand, arrival, bags.joint_state(now, fingers, names=names))
                stamp = kinds["builtin_interfaces/msg/Time"](77 + tick // 100, tick % 100 * 10**7)
                pixels = np.full((33, 47, 3), (200, 0, tick), np.uint8).ravel()
                header = kinds["std_msgs/msg/Header"](stamp, "")
                image = kinds[camera.msgtype](header, 33, 47, "bgr8", 0, 3 * 47, pixels)
                bag.write(camera, arrival, TYPES.serialize_cdr(image, camera.msgtype))
    assert main([str(tmp_path / "bag"), "--fps", "10", "--out", str(tmp_path / "out")]) == 0
    out = tmp_path / "out"
    ticks = np.arange(0, 200, 10)
    expected = np.c_[READY + ticks[:, None] / 1000, ticks / 5000]
    np.testing.assert_allclose(column(out, "observation.state")[:, :8], expected, atol=1e-5)
    np.testing.assert_allclose(
        frames(out, "side")[:, 9, 9], np.c_[ticks, 0 * ticks, 0 * ticks + 200], atol=4
    )
