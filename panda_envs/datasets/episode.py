"""One episode, ready to be stored: its columns, its videos and their statistics."""

import functools
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import av
import numpy as np

from panda_core.cameras import ros_name
from panda_envs.datasets.statistics import Statistics, histogram_of, statistics_of_video
from panda_envs.schema import PRIVILEGED, STATE, Schema, column_of

# Frequent key frames let a loader seek, and one thread gives the same bytes on any machine.
_ENCODING = {"crf": "18", "g": "2", "threads": "1"}


class Video(NamedTuple):
    """`statistics` are of the pictures that went in, and `histogram` of those that come out."""

    content: bytes
    shape: tuple[int, int, int]
    statistics: Statistics
    histogram: np.ndarray


class Episode(NamedTuple):
    """Each column has a row for each frame. `names` has those of a column's values, if known."""

    columns: Mapping[str, np.ndarray]
    names: Mapping[str, Sequence[str]]
    videos: Mapping[str, Video]
    robot: str
    fps: int


class Film:
    """Encodes frames as they come. An odd side loses its last pixels."""

    def __init__(self, fps: int) -> None:
        self._content = io.BytesIO()
        self._file = av.open(self._content, "w", format="mp4")
        self._stream = self._file.add_stream("h264", rate=fps, options=_ENCODING)
        self._frames, self._histogram = 0, np.zeros((3, 256), int)

    def add(self, rgb: np.ndarray) -> None:
        rgb = _even(rgb)
        if not self._frames:
            self._stream.height, self._stream.width = rgb.shape[:2]
        self._frames, self._histogram = self._frames + 1, self._histogram + histogram_of(rgb)
        self._file.mux(self._stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))

    def finish(self) -> Video:
        shape = self._stream.height, self._stream.width, 3
        self._file.mux(self._stream.encode())
        self._file.close()
        content = self._content.getvalue()
        statistics = statistics_of_video(self._histogram, self._frames)
        return Video(content, shape, statistics, histogram_of_video(content))


class Frames:
    """Gathers one episode under a schema's columns and names."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._fps = schema, round(schema.control_rate)
        self._films = {name: Film(self._fps) for name in schema.cameras}
        self._rows: list[dict[str, Any]] = []

    def add(self, observation: Mapping[str, Any], action: np.ndarray) -> None:
        for name, film in self._films.items():
            film.add(observation[name])
        row = {column_of(k): observation[k] for k in (STATE, PRIVILEGED) if k in observation}
        self._rows.append(row | {"action": action})

    def finish(self, robot: str) -> Episode:
        columns = {k: np.array([row[k] for row in self._rows], np.float32) for k in self._rows[0]}
        videos = {ros_name(name): film.finish() for name, film in self._films.items()}
        return Episode(columns, names_of(self._schema), videos, robot, self._fps)


def names_of(schema: Schema) -> dict[str, list[str]]:
    return {column_of(STATE): schema.state_names, "action": schema.action_names}


def mean_colour(pictures: Iterable[np.ndarray]) -> np.ndarray:
    """What a `Film` of them would have as its mean."""
    histogram = functools.reduce(np.add, (histogram_of(_even(rgb)) for rgb in pictures))
    return statistics_of_video(histogram, 0)["mean"]


def histogram_of_video(content: bytes) -> np.ndarray:
    with av.open(io.BytesIO(content), "r") as file:
        pictures = (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))
        return functools.reduce(np.add, map(histogram_of, pictures))


def _even(rgb: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2])
