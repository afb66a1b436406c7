"""What `panda-dataset` does to a folder that exists, and the statistics that it leaves there."""

import json
import shutil
import subprocess
import sys

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from rosbags.rosbag2 import Writer

from benchmarks.bags import JOINT_STATE, joint_state
from panda_core.robot import ARM_JOINTS, READY
from panda_envs.datasets.episode import Episode
from panda_envs.datasets.lerobot import Dataset
from panda_tools.dataset.cli import main
from panda_tools.report.columns import TYPES

SHARES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
CAMERA = "observation.images.side"


def record(path, turns=(0.0, 0.5, 1.0), shade=20):
    """An episode for each turn, in which the arm moves a little and the picture gets brighter."""
    shutil.rmtree(path, ignore_errors=True)
    kinds = TYPES.types
    with Writer(path, version=8) as bag:
        arm = bag.add_connection("/joint_states", JOINT_STATE, typestore=TYPES)
        camera = bag.add_connection("/side/image_raw", "sensor_msgs/msg/Image", typestore=TYPES)
        for episode, tick in np.ndindex(len(turns), 21):
            ns = (100 + 5 * episode) * 10**9 + tick * 5 * 10**7
            q = READY + turns[episode] + tick / 200
            bag.write(arm, ns, joint_state(ns / 1e9, q, names=ARM_JOINTS))
            stamp = kinds["builtin_interfaces/msg/Time"](*divmod(ns, 10**9))
            pixels = np.full(16 * 16 * 3, shade + 70 * episode + 2 * tick, np.uint8)
            header = kinds["std_msgs/msg/Header"](stamp, "")
            image = kinds[camera.msgtype](header, 16, 16, "rgb8", 0, 48, pixels)
            bag.write(camera, ns, TYPES.serialize_cdr(image, camera.msgtype))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def run(out, bag="bag"):
    return main([str(out.parent / bag), "--out", str(out)])


@pytest.fixture
def out(tmp_path):
    record(tmp_path / "bag")
    assert run(tmp_path / "out") == 0
    return tmp_path / "out"


@pytest.fixture
def refused(capsys):
    def check(complaint, out, bag="bag"):
        before = contents(out)
        assert run(out, bag) == 1
        assert complaint in capsys.readouterr().err and contents(out) == before

    return check


def take_back_the_last_episode(out):
    info = json.loads((out / "meta/info.json").read_text())
    (out / "meta/info.json").write_text(json.dumps(info | {"total_episodes": 2}))
    for path in out.rglob("file-002.*"):
        path.unlink()


def test_a_folder_of_a_strangers_drafts_is_not_empty(tmp_path, refused):
    record(tmp_path / "bag")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.notes.draft").write_text("mine")
    refused("did not write it", tmp_path / "out")


KILLED = """
import os, pathlib, sys
from panda_core.files import Outputs
os.fsync = lambda _: os._exit(0)
Outputs({}).write({pathlib.Path(sys.argv[1]): b"half an episode"})
"""


def test_only_its_own_drafts_are_cleared_away(out):
    for name in ".notes.draft", "meta/.0123456789abcdef.draft", "data/notes.txt":
        (out / name).write_text("mine")
    before = contents(out)
    subprocess.run([sys.executable, "-c", KILLED, out / "data/chunk-000/next"], check=True)
    assert len(contents(out)) == len(before) + 1
    assert run(out) == 0 and contents(out) == before


@pytest.mark.parametrize("turns", [[0.0], [0.0, 0.5]])
def test_episodes_outlive_their_info(tmp_path, refused, turns):
    record(tmp_path / "bag", turns)
    record(tmp_path / "other", [0.2])
    out = tmp_path / "out"
    assert run(out) == 0
    whole = contents(out)
    (out / "meta/info.json").unlink()
    refused("another source", out, "other")
    if len(turns) > 1:
        refused("restore", out)
    else:  # So a kill may leave it.
        assert run(out) == 0 and contents(out) == whole
        (out / "meta/info.json").unlink()
        record(tmp_path / "bag", [0.2])
        refused("in the way", out)


@pytest.mark.parametrize(
    "name", ["data/chunk-000/file-002.parquet", "meta/stats.json", "meta/tasks.parquet"]
)
def test_a_strangers_file_under_one_of_its_names_stays(out, capsys, name):
    take_back_the_last_episode(out)
    (out / name).write_text("mine")
    assert run(out) == 1
    assert f"{name} is in the way" in capsys.readouterr().err and (out / name).read_text() == "mine"


@pytest.mark.parametrize(
    "change", [{"turns": (0.0, 0.6, 1.0)}, {"turns": (0.0, 0.5)}, {"shade": 21}], ids=str
)
def test_a_bag_that_was_recorded_again_is_refused(out, refused, change):
    record(out.parent / "bag", **change)
    refused("recorded again", out)


def test_it_goes_on_to_the_same_bytes(out):
    whole = contents(out)
    take_back_the_last_episode(out)
    assert run(out) == 0 and contents(out) == whole


def test_the_quantiles_are_those_of_all_frames(out):
    stats = json.loads((out / "meta/stats.json").read_text())
    table, pictures = pq.read_table(out / "data"), []
    for path in out.rglob("*.mp4"):
        with av.open(path) as video:
            pictures += [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    for name, share in SHARES.items():
        for key in table.column_names:
            expected = np.quantile(table[key].to_pylist(), share, axis=0)
            np.testing.assert_allclose(stats[key][name], expected, atol=1e-9)
        expected = np.quantile(pictures, share, axis=(0, 1, 2), method="lower") / 255
        np.testing.assert_allclose(np.ravel(stats[CAMERA][name]), expected)


def test_a_run_with_nothing_to_add_mends_the_quantiles_and_touches_no_episode(out):
    whole, stats = contents(out), json.loads((out / "meta/stats.json").read_text())
    for each in stats.values():
        each["q01"] = each["q99"] = each["mean"]
    (out / "meta/stats.json").write_text(json.dumps(stats))
    (out / "meta/panda_dataset_histograms.json").unlink()
    inodes = {path: path.stat().st_ino for path in out.rglob("file-*")}
    assert run(out) == 0 and contents(out) == whole
    assert inodes == {path: path.stat().st_ino for path in inodes}


def test_a_large_dataset_has_close_quantiles_however_it_was_divided(tmp_path):
    rows = np.random.default_rng(0).normal(size=(6, 50_000, 2)).cumsum(axis=1).astype(np.float32)
    for name, ends in ("at once", [6]), ("in parts", [1, 4, 6]):
        for end in ends:
            with Dataset(tmp_path / name, {"source": "a random walk"}, "Walk") as dataset:
                for each in rows[dataset.count : end]:
                    dataset.add(Episode({"action": each}, {}, {}, "panda", 20))
    assert contents(tmp_path / "at once") == contents(tmp_path / "in parts")
    stats = json.loads((tmp_path / "at once/meta/stats.json").read_text())["action"]
    for name, share in SHARES.items():
        np.testing.assert_allclose((rows < stats[name]).mean(axis=(0, 1)), share, atol=0.002)
