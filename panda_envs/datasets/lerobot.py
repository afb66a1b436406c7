"""Writes LeRobot's format v3.0, with files of their own for each episode.

`meta/info.json` changes after the episode's files, so what it counts is whole however the writing
ends. A whole episode's file is never replaced or deleted.
"""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from panda_core.files import OutputError
from panda_envs.datasets.episode import Episode, Video, histogram_of_video, mean_colour
from panda_envs.datasets.folder import Folder
from panda_envs.datasets.recipe import RECIPE, recipe_in
from panda_envs.datasets.statistics import Statistics, Totals, statistics_of

_CHUNK = 1000
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _META = f"data/{_FILE}.parquet", f"meta/episodes/{_FILE}.parquet"
_VIDEO = f"videos/{{video_key}}/{_FILE}.mp4"
_INFO, _STATISTICS, _TASKS = "meta/info.json", "meta/stats.json", "meta/tasks.parquet"
# Ours alone. The histograms save decoding every video again whenever the dataset is continued.
_HISTOGRAMS = "meta/panda_dataset_histograms.json"
_CAMERA = "observation.images."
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
    """A new folder, or one that was begun with the same `recipe`. `count` is of its episodes.

    The episodes of one that `is_live` cannot be made again, and each run may have its own `task`.
    """

    def __init__(
        self, folder: Path, recipe: Mapping[str, Any], task: str, is_live: bool = False
    ) -> None:
        self._path, self._task, self._is_live = folder, task, is_live
        self._recipe = json.loads(json.dumps({**recipe, "task": None if is_live else task}))
        self._tasks: list[str] = []
        self.count, self._totals = 0, Totals()
        self._info: dict[str, Any] = {}

    def __enter__(self) -> "Dataset":
        replaceable = {
            RECIPE: lambda _: bool(recipe_in(self._path)),
            _INFO: lambda path: _load(path)["features"] == self._info["features"],
            _STATISTICS: lambda path: {"count", "q01"} <= _load(path)["frame_index"].keys(),
            _TASKS: self._is_our_list_of_tasks,
            _HISTOGRAMS: lambda path: _load(path).keys() == {"episodes", "histograms"},
        }
        self._folder = Folder(self._path, replaceable)
        try:
            with self._reading():
                self._check_recipe()
                self._read_episodes()
            for name in replaceable:
                self._folder.check(name)
            self._folder.remove_drafts()
            self._folder.write(self._summaries() if self.count else {RECIPE: _json(self._recipe)})
        except BaseException:
            self._folder.close()
            raise
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        with contextlib.closing(self._folder):
            if self.count and not error:
                self._folder.write(self._summaries())

    def holds(
        self,
        index: int,
        columns: Mapping[str, np.ndarray],
        pictures: Mapping[str, Iterable[np.ndarray]],
    ) -> bool:
        """Whether that episode was made of these numbers, and of these cameras' pictures."""
        with self._reading():
            row, stored = self._row_of(index), self._columns_of(index)
        if self._video_keys != {_CAMERA + name for name in pictures}:
            return False
        return all(_is_same(stored[key], rows) for key, rows in columns.items()) and all(
            _is_same(_stored(row, _CAMERA + name)["mean"], mean_colour(each))
            for name, each in pictures.items()
        )

    def add(self, episode: Episode) -> None:
        length, place = len(episode.columns["action"]), _place(self.count)
        frames, tasks = np.arange(length), list(dict.fromkeys([*self._tasks, self._task]))
        columns: dict[str, np.ndarray] = {
            **episode.columns,
            "timestamp": (frames / episode.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, self.count),
            "index": self._totals.frames + frames,
            "task_index": np.full(length, tasks.index(self._task)),
        }
        videos = {_CAMERA + name: each for name, each in episode.videos.items()}
        features = {key: _feature(rows, episode.names.get(key)) for key, rows in columns.items()}
        features |= {key: _video_feature(each, episode.fps) for key, each in videos.items()}
        if self._info and (odd := _differences(features, self._info["features"])):
            raise OutputError(f"episode {self.count} differs from those before it in {odd}")
        own = {key: statistics_of(rows) for key, rows in columns.items()}
        own |= {key: video.statistics for key, video in videos.items()}
        files = {
            _DATA.format(**place): _parquet(pa.table({k: _array(v) for k, v in columns.items()})),
            **{_VIDEO.format(video_key=key, **place): v.content for key, v in videos.items()},
            _META.format(**place): self._row(length, episode.fps, list(videos), own),
        }
        if not self._info:
            self._info = _first_info(episode, features)
            if self._is_live:  # Without it, a first episode could not be salvaged.
                self._folder.write({_INFO: _json(self._info)})
        self.count, self._tasks = self.count + 1, tasks
        self._totals.add(columns, own)
        self._totals.add_histograms({key: video.histogram for key, video in videos.items()})
        self._folder.write(files | self._summaries(may_lag=True))

    @property
    def _video_keys(self) -> set[str]:
        return {key for key in self._info.get("features", ()) if key.startswith(_CAMERA)}

    def _row(
        self, length: int, fps: int, videos: list[str], own: Mapping[str, Statistics]
    ) -> bytes:
        row = {"episode_index": self.count, "tasks": [self._task], "length": length}
        first = self._totals.frames
        row |= {"dataset_from_index": first, "dataset_to_index": first + length}
        for part in "data", "meta/episodes", *(f"videos/{key}" for key in videos):
            row |= {f"{part}/{name}": value for name, value in _place(self.count).items()}
        for key in videos:
            row |= {f"videos/{key}/from_timestamp": 0.0, f"videos/{key}/to_timestamp": length / fps}
        for key, values in own.items():
            row |= {f"stats/{key}/{name}": value.tolist() for name, value in values.items()}
        return _parquet(pa.Table.from_pylist([row]))

    def _summaries(self, may_lag: bool = False) -> dict[str, bytes]:
        tasks = pa.table({"task_index": range(len(self._tasks)), "task": self._tasks})
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_INDEX)})
        is_listed = (self._path / _TASKS).exists() and _tasks_in(self._path / _TASKS) == self._tasks
        files = {} if is_listed else {_TASKS: _parquet(tasks)}
        files[_STATISTICS] = _json(self._totals.statistics(may_lag))
        if self.count != self._info["total_episodes"]:
            self._info |= {"total_episodes": self.count, "total_frames": self._totals.frames}
            self._info["total_tasks"] = len(self._tasks)
            files[_INFO] = _json(self._info | {"splits": {"train": f"0:{self.count}"}})
        if histograms := dict(sorted(self._totals.histograms.items())):
            files[_HISTOGRAMS] = _json({"episodes": self.count, "histograms": histograms}, None)
        return files

    def _is_our_list_of_tasks(self, path: Path) -> bool:
        """A killed run can leave the task of one more episode in it."""
        listed = _tasks_in(path)
        return self._tasks in (listed, listed[:-1]) or listed == self._tasks[:-1]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, TypeError, av.FFmpegError) as error:
            message = f"{self._path} is damaged, and cannot be continued: {error}"
            raise OutputError(message) from None

    def _check_recipe(self) -> None:
        folder = self._path
        if not (recipe := recipe_in(folder)):
            if any(self._folder.files("**/*")):
                raise OutputError(f"{folder} is not empty, and panda-dataset did not write it")
            return
        is_begun = (folder / _INFO).exists() or self._has_files_of(0)  # Else any recipe will do.
        if is_begun and (odd := _differences(recipe, self._recipe)):
            raise OutputError(f"{folder} was begun with another {odd}; name a new folder")

    def _read_episodes(self) -> None:
        folder, count = self._path, 0
        if (folder / _INFO).exists():
            self._info = _load(folder / _INFO)
            count = self._info["total_episodes"]
        # A killed run can leave the files of one more episode, which will be made again.
        if self._has_files_of(count + 1):
            raise OutputError(
                f"{folder} has episodes that no {_INFO} counts; restore that, or name a new folder"
            )
        if self._is_live and self._has_files_of(count):
            count += self._salvage(count)
        for index in range(count):
            row = self._row_of(index)
            self._tasks += [task for task in row["tasks"] if task not in self._tasks]
            own = {key: _stored(row, key) for key in self._info["features"]}
            self._totals.add(self._columns_of(index), own)
        self.count = count
        self._read_histograms()

    def _salvage(self, index: int) -> bool:
        """Whether the episode that a kill left uncounted can be counted. If not, its files go."""
        data, row, videos = _files_of(index)
        if not self._info:
            raise OutputError(f"{self._path} has no {_INFO}; restore that, or name a new folder")
        if (self._path / row).exists():  # The row is an episode's last file.
            return True
        self._folder.remove(videos, lambda path: histogram_of_video(path.read_bytes()).size > 0)
        self._folder.remove(data, lambda path: _table(path)["episode_index"][0].as_py() == index)
        return False

    def _read_histograms(self) -> None:
        """Videos that the saved ones do not cover are decoded."""
        path, covered = self._path / _HISTOGRAMS, 0
        if path.exists() and (saved := _load(path))["episodes"] <= self.count:
            covered = saved["episodes"]
            self._totals.add_histograms({k: np.array(v) for k, v in saved["histograms"].items()})
        for index in range(covered, self.count):
            files = {k: _VIDEO.format(video_key=k, **_place(index)) for k in self._video_keys}
            self._totals.add_histograms(
                {key: histogram_of_video((self._path / f).read_bytes()) for key, f in files.items()}
            )

    def _row_of(self, index: int) -> dict[str, Any]:
        (row,) = _table(self._path / _META.format(**_place(index))).to_pylist()
        return row

    def _columns_of(self, index: int) -> dict[str, np.ndarray]:
        table = _table(self._path / _DATA.format(**_place(index)))
        return {key: _rows(table[key].combine_chunks()) for key in table.column_names}

    def _has_files_of(self, index: int) -> bool:
        return any(any(self._folder.files(name)) for name in _files_of(index))


def _first_info(episode: Episode, features: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "codebase_version": "v3.0",
        "robot_type": episode.robot,
        "total_episodes": 0,
        "total_frames": 0,
        "total_tasks": 1,
        "chunks_size": _CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": episode.fps,
        "splits": {},
        "data_path": _DATA,
        "video_path": _VIDEO if episode.videos else None,
        "features": features,
    }


def _files_of(index: int) -> list[str]:
    """The patterns of an episode's columns, its row and its videos."""
    return [name.format(video_key="*", **_place(index)) for name in (_DATA, _META, _VIDEO)]


def _tasks_in(path: Path) -> list[str]:
    return _table(path)["task"].to_pylist()


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-6)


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


def _rows(array: pa.Array) -> np.ndarray:
    values = array.flatten() if pa.types.is_fixed_size_list(array.type) else array
    return values.to_numpy(zero_copy_only=False).reshape(len(array), -1)


def _table(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)  # For such small files, threads only cost time.


def _parquet(table: pa.Table) -> bytes:
    pq.write_table(table, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def _json(value: Any, indent: int | None = 2) -> bytes:
    return json.dumps(value, indent=indent, default=np.ndarray.tolist).encode()


def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())
