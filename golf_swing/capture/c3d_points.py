"""Reads a C3D file's points with the library `c3d`, past the fields that it would stumble over."""

import contextlib
import itertools
import struct
import warnings
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import c3d
import numpy as np

from golf_swing.errors import CaptureError

_KEY = 0x50  # The second byte of every C3D file.


class Points(NamedTuple):
    """`places` is (frames, markers, 3), with NaN where one was not seen."""

    labels: list[str]
    places: np.ndarray
    rate: float
    unit: str
    is_cut_off: bool


class _Group(c3d.Group):
    def add_param(self, name: str, **fields: Any) -> None:
        """Vicon Nexus writes some twice. The first counts."""
        if self.get(name) is None:
            super().add_param(name, **fields)


class _Groups(dict):
    def setdefault(self, key: Any, group: Any = None) -> Any:
        (group := super().setdefault(key, group)).__class__ = _Group
        return group


class _Reader(c3d.Reader):
    """It takes all of a frame's analog values for one channel."""

    analog_used, analog_per_frame = 1, 0

    def __init__(self, file: BinaryIO) -> None:
        # Some writers leave rubbish after their parameters. Those before it may be enough.
        with contextlib.suppress(ValueError, struct.error):
            super().__init__(file)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _Groups(value) if name == "_groups" else value)

    def _check_metadata(self) -> None:
        pass

    def get_analog_transform(self) -> tuple[float, float]:
        return 1.0, 0.0

    def count_analog_values(self, file_size: int) -> None:
        """Where the header and the parameters disagree, the size of the file decides."""
        counts = [int(self.header.analog_count)]
        with contextlib.suppress(AttributeError, ArithmeticError, ValueError):
            ratio = round(float(self.analog_rate) / float(self.point_rate))
            counts.append(int(self.get_uint16("ANALOG:USED")) * ratio)
        frames, word = (
            int(self.last_frame) - int(self.first_frame) + 1,
            4 if self.point_scale < 0 else 2,
        )
        room = (file_size - 512 * (int(self.header.data_block) - 1)) / max(frames, 1) / word
        self.analog_per_frame = min(counts, key=lambda n: abs(4 * int(self.point_used) + n - room))

    def text(self, name: str) -> list[str]:
        """The words of a parameter, and of those that continue it past its 255th."""
        numbered = (self.get(f"{name}{n if n > 1 else ''}") for n in itertools.count(1))
        parts = itertools.takewhile(lambda part: part is not None, numbered)
        return [str(word).strip(" \0") for part in parts for word in np.ravel(part.string_array)]


def read_points(path: Path, most_frames: int) -> Points:
    with path.open("rb") as file, warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        if file.read(2)[1:] != bytes([_KEY]):
            raise CaptureError(f"{path} cannot be read as C3D: it is another kind of file")
        try:
            reader = _Reader(file)
            reader.count_analog_values(path.stat().st_size)
            labels, unit = (
                reader.text("POINT:LABELS")[: reader.point_used],
                reader.text("POINT:UNITS"),
            )
            frames = itertools.islice(reader.read_frames(), most_frames if labels else 0)
            rows = np.array([points[: len(labels), :4] for _, points, _ in frames], float)
            rate = float(reader.point_rate)
        except Exception:  # The library has no error of its own.
            raise CaptureError(
                f"{path} cannot be read as C3D: its header is damaged or cut off; export it again"
            ) from None
    if not labels:
        raise CaptureError(
            f"{path} has no labelled points, or is damaged; export it with its markers"
        )
    rows = rows.reshape(-1, len(labels), 4)
    places = rows[..., :3]
    places[(rows[..., 3] < 0) | ~places.any(axis=2) | ~np.isfinite(places).all(axis=2)] = np.nan
    is_cut_off = any("end of file" in str(complaint.message) for complaint in complaints)
    return Points(labels, places, rate, "".join(unit[:1]).lower(), is_cut_off)
