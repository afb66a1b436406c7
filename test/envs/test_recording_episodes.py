"""`Recording`, read back with pyarrow and av."""

import itertools
import json
import pathlib
import threading

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from panda_core.errors import PandaError
from panda_envs import Schema
from panda_envs.datasets import schema_of
from panda_envs.datasets.episode import Film
from panda_envs.datasets.recording import Recording

SCHEMA = Schema("droid", cameras=("wrist",), image_size=(32, 16))
SEEN = {"state": np.zeros(14), "wrist": np.zeros((16, 32, 3), np.uint8)}


def record(recording, value, frames=3):
    """It uses its arrays again, as a camera's driver may."""
    seen, action = {key: each.copy() for key, each in SEEN.items()}, np.zeros(8)
    recording.start()
    for frame in range(frames):
        seen["state"][:], seen["wrist"][:], action[:] = value, 50 * frame, frame
        recording.add(seen, action)


def stored(folder):
    """The first value and the task of each episode."""
    info = json.loads((folder / "meta/info.json").read_text())
    tasks = pq.read_table(folder / "meta/tasks.parquet")["task"].to_pylist()
    rows = pq.read_table(folder / "data").to_pylist()
    assert [row["index"] for row in rows] == list(range(info["total_frames"]))
    firsts = [row for row in rows if not row["frame_index"]]
    assert (len(firsts), len(tasks)) == (info["total_episodes"], info["total_tasks"])
    return [(row["observation.state"][0], tasks[row["task_index"]]) for row in firsts]


def test_kept_episodes_are_stored_and_a_folder_is_continued(tmp_path):
    for task, values in ("Wipe", (1, 2)), ("Pour", (3, 4)), ("Wipe", (5, 6)):
        with Recording(tmp_path, SCHEMA, task) as recording:
            record(recording, -1)
            recording.discard()
            record(recording, values[0])
            assert recording.keep() and not recording.keep()
            record(recording, values[1])
    assert stored(tmp_path) == [(1, "Wipe"), (3, "Pour"), (5, "Wipe")]
    info = json.loads((tmp_path / "meta/info.json").read_text())
    assert info["fps"] == 15 and info["features"]["action"]["names"] == SCHEMA.action_names
    assert schema_of(tmp_path) == SCHEMA
    with av.open(max(tmp_path.rglob("*.mp4"))) as video:
        shades = [frame.to_ndarray(format="rgb24").mean() for frame in video.decode(video=0)]
    np.testing.assert_allclose(shades, [0, 50, 100], atol=3)


@pytest.mark.parametrize("before", [0, 1])
def test_a_kill_between_any_two_files_loses_at_most_that_episode(tmp_path, monkeypatch, before):
    class KilledError(BaseException):
        pass

    replace = pathlib.Path.replace
    for renames in itertools.count():
        folder, left = tmp_path / str(renames), iter(range(renames))

        def rename_until_killed(*paths, left=left):
            if next(left, None) is None:
                raise KilledError
            return replace(*paths)

        try:
            with Recording(folder, SCHEMA, "Wipe") as recording:
                record(recording, 1, before)
                recording.keep()
            with Recording(folder, SCHEMA, "Pour") as recording, monkeypatch.context() as patch:
                record(recording, 2)
                patch.setattr(pathlib.Path, "replace", rename_until_killed)
                recording.keep()
            break
        except KilledError:
            with Recording(folder, SCHEMA, "Stir") as recording:
                record(recording, 3)
                recording.keep()
        is_whole = renames >= 4 - before  # Its columns, its video and its row.
        assert stored(folder) == [(1, "Wipe")] * before + [(2, "Pour")] * is_whole + [(3, "Stir")]
    assert renames > 5


def test_a_slow_encoder_holds_up_no_step(tmp_path, monkeypatch):
    may_encode, add = threading.Event(), Film.add
    monkeypatch.setattr(Film, "add", lambda *both: may_encode.wait(20) and add(*both))
    with Recording(tmp_path, SCHEMA, "Wipe") as recording:
        record(recording, 1, 5)
        may_encode.set()
        recording.keep()
    stats = json.loads((tmp_path / "meta/stats.json").read_text())
    assert stats["observation.images.wrist"]["count"] == [5]


def test_misuse_is_refused_and_changes_nothing(tmp_path):
    with pytest.raises(PandaError, match="with"):
        Recording(tmp_path, SCHEMA, "Wipe").start()
    with Recording(tmp_path, SCHEMA, "Wipe") as recording:
        with pytest.raises(PandaError, match="start one"):
            recording.add(SEEN, np.zeros(8))
        record(recording, 1)
        for call, complaint in (
            (recording.start, "is open"),
            (lambda: recording.add(SEEN, np.zeros(7)), "8 numbers"),
            (lambda: recording.add(SEEN, np.full(8, np.nan)), "8 numbers"),
            (lambda: recording.add({"state": SEEN["state"]}, np.zeros(8)), "picture of wrist"),
            (Recording(tmp_path, SCHEMA, "Wipe").__enter__, "another program"),
            (lambda: Recording(tmp_path, Schema(control_rate=12.5), ""), "whole number"),
        ):
            with pytest.raises(PandaError, match=complaint):
                call()
        assert recording.length == 3 and recording.keep()
    with pytest.raises(PandaError, match="another action"):
        Recording(tmp_path, Schema(), "Wipe").__enter__()
    assert stored(tmp_path) == [(1, "Wipe")]
