"""One episode, ready to be stored: its columns, its videos and their statistics."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import av
import numpy as np

QUANTILES = {f"q{percent:02}": percent / 100 for percent in (1, 10, 50, 90, 99)}
Statistics = dict[str, np.ndarray]
# Frequent key frames let a loader seek, and one thread gives the same bytes on any machine.
_ENCODING = {"crf": "18", "g": "2", "threads": "1"}
_SAMPLES_ALONG_A_SIDE = 32


class Video(NamedTuple):
    content: bytes
    shape: tuple[int, int, int]
    statistics: Statistics


class Episode(NamedTuple):
    """Each column has a row for each frame. `names` has those of a column's values, if known."""

    columns: Mapping[str, np.ndarray]
    names: Mapping[str, Sequence[str]]
    videos: Mapping[str, Video]
    robot: str
    fps: int


def statistics_of(rows: np.ndarray) -> Statistics:
    rows = rows.reshape(len(rows), -1).astype(float)
    values = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    quantiles = np.quantile(rows, [*QUANTILES.values()], axis=0)
    return values | dict(zip(QUANTILES, quantiles, strict=True)) | {"count": np.array([len(rows)])}


def combined(first: Statistics, second: Statistics) -> Statistics:
    """Quantiles are averaged, as LeRobot does it."""
    count = first["count"] + second["count"]
    share = second["count"] / count
    whole = {name: first[name] + share * (second[name] - first[name]) for name in first}
    first_square, second_square = (
        part["std"] ** 2 + (part["mean"] - whole["mean"]) ** 2 for part in (first, second)
    )
    return whole | {
        "min": np.minimum(first["min"], second["min"]),
        "max": np.maximum(first["max"], second["max"]),
        "std": np.sqrt(first_square + share * (second_square - first_square)),
        "count": count,
    }


class Film:
    """Encodes frames as they come. An odd side loses its last pixels."""

    def __init__(self, fps: int) -> None:
        self._content = io.BytesIO()
        self._file = av.open(self._content, "w", format="mp4")
        self._stream = self._file.add_stream("h264", rate=fps, options=_ENCODING)
        self._statistics: Statistics = {}

    def add(self, rgb: np.ndarray) -> None:
        rgb = np.ascontiguousarray(rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2])
        stride = max(len(rgb) // _SAMPLES_ALONG_A_SIDE, 1)
        own = statistics_of(rgb[::stride, ::stride].reshape(-1, 3) / 255)
        own = {name: values.reshape(-1, 1, 1) for name, values in own.items()}
        own["count"] = np.ones(1, int)
        if not self._statistics:
            self._stream.height, self._stream.width = rgb.shape[:2]
        self._statistics = combined(self._statistics, own) if self._statistics else own
        self._file.mux(self._stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))

    def finish(self) -> Video:
        shape = self._stream.height, self._stream.width, 3
        self._file.mux(self._stream.encode())
        self._file.close()
        return Video(self._content.getvalue(), shape, self._statistics)
