"""Writes LeRobot's format v3.0, with files of their own for each episode.

`meta/info.json` changes last, so what it counts is whole however the writing ends.
"""

import fcntl
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from panda_core.files import OutputError, Outputs
from panda_envs.datasets.episode import Episode, Statistics, Video, combined, statistics_of

_CHUNK = 1000
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _META = f"data/{_FILE}.parquet", f"meta/episodes/{_FILE}.parquet"
_VIDEO = f"videos/{{video_key}}/{_FILE}.mp4"
_INFO, _RECIPE = "meta/info.json", "meta/panda_dataset.json"
# LeRobot reads the tasks with pandas, and wants their texts as the index.
_TASKS_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": stored,
            "metadata": None,
        }
        for name, kind, stored in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class Dataset:
    """A new folder, or one that was begun with the same `recipe`. `count` is of its episodes."""

    def __init__(self, folder: Path, recipe: Mapping[str, Any], task: str) -> None:
        self._folder, self._task = folder, task
        self._recipe = json.loads(json.dumps({**recipe, "task": task}))
        self.count = self._frames = 0
        self._features: dict[str, Any] = {}
        self._statistics: dict[str, Statistics] = {}

    def __enter__(self) -> "Dataset":
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(self._folder, os.O_RDONLY)
        except OSError as error:
            raise OutputError(f"cannot write {self._folder}: {error.strerror}") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._resume()
        except BaseException as error:
            os.close(self._lock)
            if isinstance(error, BlockingIOError):
                raise OutputError(f"another panda-dataset is writing {self._folder}") from None
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._lock)

    def add(self, episode: Episode) -> None:
        length, place = len(episode.columns["action"]), _place(self.count)
        frames = np.arange(length)
        columns: dict[str, np.ndarray] = {
            **episode.columns,
            "timestamp": (frames / episode.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, self.count),
            "index": self._frames + frames,
            "task_index": np.zeros(length, int),
        }
        videos = {f"observation.images.{name}": each for name, each in episode.videos.items()}
        features = {key: _feature(rows, episode.names.get(key)) for key, rows in columns.items()}
        features |= {key: _video_feature(each, episode.fps) for key, each in videos.items()}
        if self._features and (odd := _differences(features, self._features)):
            raise OutputError(f"episode {self.count} differs from those before it in {odd}")
        own = {key: statistics_of(rows) for key, rows in columns.items()}
        own |= {key: video.statistics for key, video in videos.items()}
        files = {
            _DATA.format(**place): _parquet(pa.table({k: _array(v) for k, v in columns.items()})),
            **{_VIDEO.format(video_key=key, **place): v.content for key, v in videos.items()},
            _META.format(**place): self._row(length, episode.fps, list(videos), own),
        }
        self._count_in(length, own)
        self._features = features
        self._write(files | self._summaries(episode))

    def _row(
        self, length: int, fps: int, videos: list[str], own: Mapping[str, Statistics]
    ) -> bytes:
        row = {"episode_index": self.count, "tasks": [self._task], "length": length}
        row |= {"dataset_from_index": self._frames, "dataset_to_index": self._frames + length}
        for part in "data", "meta/episodes", *(f"videos/{key}" for key in videos):
            row |= {f"{part}/{name}": value for name, value in _place(self.count).items()}
        for key in videos:
            row |= {f"videos/{key}/from_timestamp": 0.0, f"videos/{key}/to_timestamp": length / fps}
        for key, values in own.items():
            row |= {f"stats/{key}/{name}": value.tolist() for name, value in values.items()}
        return _parquet(pa.Table.from_pylist([row]))

    def _summaries(self, episode: Episode) -> dict[str, bytes]:
        tasks = pa.table({"task_index": [0], "task": [self._task]})
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_INDEX)})
        info = {
            "codebase_version": "v3.0",
            "robot_type": episode.robot,
            "total_episodes": self.count,
            "total_frames": self._frames,
            "total_tasks": 1,
            "chunks_size": _CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": episode.fps,
            "splits": {"train": f"0:{self.count}"},
            "data_path": _DATA,
            "video_path": _VIDEO if episode.videos else None,
            "features": self._features,
        }
        statistics = _json(self._statistics)
        return {
            "meta/tasks.parquet": _parquet(tasks),
            "meta/stats.json": statistics,
            _INFO: _json(info),
        }

    def _count_in(self, length: int, own: Mapping[str, Statistics]) -> None:
        self.count, self._frames, before = self.count + 1, self._frames + length, self._statistics
        self._statistics = {k: combined(before[k], v) if before else v for k, v in own.items()}

    def _resume(self) -> None:
        folder = self._folder
        files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".draft")
        if not (folder / _RECIPE).is_file() and any(files):
            raise OutputError(f"{folder} is not empty, and panda-dataset did not write it")
        if not (folder / _INFO).exists():  # With no episode yet, any recipe will do.
            self._write({_RECIPE: _json(self._recipe)})
        try:
            recipe = json.loads((folder / _RECIPE).read_bytes())
            info = json.loads((folder / _INFO).read_bytes()) if (folder / _INFO).exists() else {}
            if odd := _differences(recipe, self._recipe):
                raise OutputError(f"{folder} was begun with another {odd}; name a new folder")
            self._features = info.get("features", {})
            for index in range(info.get("total_episodes", 0)):
                (row,) = pq.read_table(folder / _META.format(**_place(index))).to_pylist()
                self._count_in(row["length"], {k: _stored(row, k) for k in self._features})
        except (OSError, ValueError, KeyError) as error:
            raise OutputError(f"{folder} is damaged, and cannot be continued: {error}") from None
        for path in itertools.chain(folder.rglob(".*.draft"), self._files_of(self.count)):
            path.unlink()
        if self.count:
            self._write({"meta/stats.json": _json(self._statistics)})

    def _files_of(self, index: int) -> Iterator[Path]:
        for pattern in _DATA, _META, _VIDEO:
            yield from self._folder.glob(pattern.format(video_key="*", **_place(index)))

    def _write(self, files: Mapping[str, bytes]) -> None:
        contents = {self._folder / name: content for name, content in files.items()}
        Outputs(dict.fromkeys(contents, lambda _: True), make_folders=True).write(contents)


def _place(index: int) -> dict[str, int]:
    return dict(zip(("chunk_index", "file_index"), divmod(index, _CHUNK), strict=True))


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    return ", ".join(key for key in {**first, **second} if first.get(key) != second.get(key))


def _stored(row: Mapping[str, Any], key: str) -> Statistics:
    start = f"stats/{key}/"
    return {k.removeprefix(start): np.array(v) for k, v in row.items() if k.startswith(start)}


def _feature(rows: np.ndarray, names: Any) -> dict[str, Any]:
    return {"dtype": rows.dtype.name, "shape": [rows[0].size], "names": names and list(names)}


def _video_feature(video: Video, fps: int) -> dict[str, Any]:
    height, width, channels = video.shape
    facts = {"height": height, "width": width, "channels": channels, "fps": fps}
    facts_of_codec = {"codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
    info = {f"video.{name}": value for name, value in (facts | facts_of_codec).items()}
    shape = {"shape": list(video.shape), "names": ["height", "width", "channels"]}
    return {"dtype": "video", **shape, "info": info | {"has_audio": False}}


def _array(rows: np.ndarray) -> pa.Array:
    if rows.ndim == 1:
        return pa.array(rows)
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def _parquet(table: pa.Table) -> bytes:
    pq.write_table(table, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=2, default=np.ndarray.tolist).encode()
