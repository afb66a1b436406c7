"""The statistics of an episode and of a whole dataset, under LeRobot's names."""

from collections.abc import Mapping

import numpy as np

Statistics = dict[str, np.ndarray]
_QUANTILES = {f"q{percent:02}": percent / 100 for percent in (1, 10, 50, 90, 99)}
_LEVELS = np.arange(256) / 255
_PIXELS_ALONG_A_SIDE = 32
_LARGEST_SAMPLE = 2**17  # Frames.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Its multiples spread evenly over the 64-bit numbers.
_GROWTH = 1.01  # Of the frames, after which the quantiles are due again.


def statistics_of(rows: np.ndarray) -> Statistics:
    rows = rows.reshape(len(rows), -1).astype(float)
    values = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    return values | _quantiles_of(rows) | {"count": np.array([len(rows)])}


def histogram_of(rgb: np.ndarray) -> np.ndarray:
    """How often each level of red, green and blue occurs on a grid of the pixels, as (3, 256)."""
    stride = max(len(rgb) // _PIXELS_ALONG_A_SIDE, 1)
    channels = rgb[::stride, ::stride].reshape(-1, 3).T
    return np.array([np.bincount(each, minlength=len(_LEVELS)) for each in channels])


def statistics_of_video(histogram: np.ndarray, frames: int) -> Statistics:
    shares = histogram / histogram.sum(axis=1, keepdims=True)
    mean = (shares * _LEVELS).sum(axis=1).reshape(3, 1, 1)
    std = np.sqrt((shares * (_LEVELS - mean[:, 0]) ** 2).sum(axis=1)).reshape(3, 1, 1)
    ranks = _ranks_of(histogram)
    extremes = {name: ranks.pop(name) for name in ("min", "max")}
    # An episode's table must have its columns in the same order as the others'.
    return extremes | {"mean": mean, "std": std} | ranks | {"count": np.array([frames])}


class Totals:
    """The statistics of all episodes, in bounded memory. They follow from the frames alone.

    Quantiles cannot be combined from the episodes' own. Those of a video come from a histogram, and
    those of a column from all frames or, where they are too many, from an even sample of them.
    """

    def __init__(self) -> None:
        self.frames = 0
        self.histograms: dict[str, np.ndarray] = {}
        self._moments: dict[str, Statistics] = {}
        self._sample: list[dict[str, np.ndarray]] = []
        self._sampled, self._halvings = 0, 0
        self._quantiles: dict[str, Statistics] = {}
        self._frames_of_quantiles = 0

    def add(self, columns: Mapping[str, np.ndarray], own: Mapping[str, Statistics]) -> None:
        """One episode, with its own statistics."""
        before, self.frames = self._moments, self.frames + len(columns["index"])
        self._moments = {key: _combined(before.get(key), each) for key, each in own.items()}
        self._take_sample(columns)
        while self._sampled > _LARGEST_SAMPLE:
            whole = {key: self._sample_of(key) for key in columns}
            self._sample, self._sampled, self._halvings = [], 0, self._halvings + 1
            self._take_sample(whole)

    def add_histograms(self, histograms: Mapping[str, np.ndarray]) -> None:
        self.histograms = {key: self.histograms.get(key, 0) + v for key, v in histograms.items()}

    def statistics(self, may_lag: bool = False) -> dict[str, Statistics]:
        """With `may_lag`, the columns' quantiles may leave out the newest 1% of the frames."""
        if self.frames > self._frames_of_quantiles * (_GROWTH if may_lag else 1):
            self._quantiles = {key: _quantiles_of(self._sample_of(key)) for key in self._sample[0]}
            self._frames_of_quantiles = self.frames
        ranks = self._quantiles | {key: _ranks_of(each) for key, each in self.histograms.items()}
        return {key: moments | ranks[key] for key, moments in self._moments.items()}

    def _take_sample(self, columns: Mapping[str, np.ndarray]) -> None:
        lots = columns["index"].ravel().astype(np.uint64) * _GOLDEN
        kept = lots <= np.uint64((2**64 - 1) >> self._halvings)
        if kept.any():
            self._sample.append({key: v.reshape(len(v), -1)[kept] for key, v in columns.items()})
            self._sampled += int(kept.sum())

    def _sample_of(self, key: str) -> np.ndarray:
        return np.concatenate([part[key] for part in self._sample])


def _quantiles_of(rows: np.ndarray) -> Statistics:
    shares = list(_QUANTILES.values())
    quantiles = [np.quantile(column.astype(float), shares) for column in rows.T]
    return dict(zip(_QUANTILES, np.transpose(quantiles), strict=True))


def _ranks_of(histogram: np.ndarray) -> Statistics:
    """The extremes and the quantiles."""
    below = histogram.cumsum(axis=1)
    return {
        name: _LEVELS[(below > share * (below[:, -1:] - 1)).argmax(axis=1)].reshape(3, 1, 1)
        for name, share in {"min": 0, "max": 1, **_QUANTILES}.items()
    }


def _combined(first: Statistics | None, second: Statistics) -> Statistics:
    """All but the quantiles."""
    if first is None:
        return {name: second[name] for name in ("min", "max", "mean", "std", "count")}
    count = first["count"] + second["count"]
    share = second["count"] / count
    mean = first["mean"] + share * (second["mean"] - first["mean"])
    first_square, second_square = (
        part["std"] ** 2 + (part["mean"] - mean) ** 2 for part in (first, second)
    )
    return {
        "min": np.minimum(first["min"], second["min"]),
        "max": np.maximum(first["max"], second["max"]),
        "mean": mean,
        "std": np.sqrt(first_square + share * (second_square - first_square)),
        "count": count,
    }
