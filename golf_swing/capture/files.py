"""Reads C3D markers and VideoPose3D keypoints."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from golf_swing.capture.c3d_points import read_points
from golf_swing.capture.landmarks import CLUB, CLUB_HEAD, LANDMARKS, Landmark, roles
from golf_swing.errors import CaptureError
from golf_swing.model.anatomy import KEYPOINTS, SIDES

MAX_BYTES, MAX_FRAMES, RATES = 256 * 2**20, 200_000, (20, 5000)
_FEWEST_FRAMES = 20
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_LOOSE_KEYPOINTS = "pelvis", "spine", "thorax", "nose", "head"
_NEEDED = {
    "pelvis": (3, ["pelvis"]),
    "chest, back and shoulders": (3, ["thorax", "left_girdle", "right_girdle"]),
    **{f"{side} upper arm": (1, [f"{side}_upper_arm"]) for side in SIDES},
    **{f"{side} wrist": (1, [f"{side}_forearm", f"{side}_hand"]) for side in SIDES},
    **{f"{side} thigh or knee": (1, [f"{side}_thigh"]) for side in SIDES},
    **{f"{side} ankle and foot": (2, [f"{side}_shank", f"{side}_foot"]) for side in SIDES},
}


@dataclass(frozen=True)
class Capture:
    """`points` is (frames, markers, 3), with NaN where one was not seen.

    Markers on the club have the body `club` or `club_head`, and no known place. `units` are the
    lengths in metres that a unit may have, the declared one first.
    """

    rate: float
    points: np.ndarray
    landmarks: list[Landmark]
    is_keypoints: bool
    units: tuple[float, ...]
    start_time: float = 0.0
    notes: list[str] = field(default_factory=list)

    def on(self, *endings: str) -> np.ndarray:
        """Which markers are on bodies whose names end so."""
        return np.array([landmark.body.endswith(endings) for landmark in self.landmarks])

    def only(self, markers: np.ndarray) -> "Capture":
        landmarks = list(itertools.compress(self.landmarks, markers))
        return replace(self, points=self.points[:, markers], landmarks=landmarks)


def read_capture(path: Path, fps: float | None = None, mapping: Path | None = None) -> Capture:
    if path.stat().st_size > MAX_BYTES:
        raise CaptureError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB")
    if (suffix := path.suffix.lower()) not in (".c3d", ".npy"):
        raise CaptureError(f"{path} must be a .c3d marker file or VideoPose3D's .npy")
    capture = _read_c3d(path, fps, mapping) if suffix == ".c3d" else _read_keypoints(path, fps)
    if not RATES[0] <= capture.rate <= RATES[1]:
        raise CaptureError(
            f"the rate must be {RATES[0]} to {RATES[1]} frames a second, not {capture.rate:g}; "
            "give the true one with --fps"
        )
    return capture


def _check_length(path: Path, frames: int) -> None:
    if not _FEWEST_FRAMES <= frames <= MAX_FRAMES:
        raise CaptureError(
            f"{path} must have {_FEWEST_FRAMES} to {MAX_FRAMES} frames, not {frames}"
        )


def _read_keypoints(path: Path, fps: float | None) -> Capture:
    try:
        array = np.load(path, mmap_mode="r").squeeze()
    except (ValueError, EOFError, AttributeError) as error:
        raise CaptureError(f"{path} holds no single array of numbers: {error}") from None
    if array.ndim != 3 or array.shape[1:] != (len(KEYPOINTS), 3) or array.dtype.kind not in "fiu":
        raise CaptureError(
            f"{path} must hold numbers of the shape (frames, 17, 3), as run.py --viz-export "
            f"writes them, not {array.dtype} of {array.shape}"
        )
    _check_length(path, len(array))
    if fps is None:
        raise CaptureError(f"{path} does not hold its frame rate; give the video's with --fps")
    landmarks = [
        Landmark(body, place, 0.05 if name in _LOOSE_KEYPOINTS else 0.01)
        for name, body, place in KEYPOINTS
    ]
    points = np.where(np.isfinite(array), array, np.nan).astype(float)
    return Capture(fps, points, landmarks, is_keypoints=True, units=(1.0,))


def _read_c3d(path: Path, fps: float | None, mapping: Path | None) -> Capture:
    labels, points, rate, unit, is_cut_off = read_points(path, MAX_FRAMES + 1)
    _check_length(path, len(points))
    found = roles(labels, mapping)
    for role in sorted({role for role in found if found.count(role) > 1} & LANDMARKS.keys()):
        twins = [label for label, own in zip(labels, found, strict=True) if own == role]
        if len({label.rpartition(":")[0] for label in twins}) > 1:
            raise CaptureError(f"{' and '.join(twins)} seem to be two people's; export one alone")
    # Any other marker may turn out to be on the club, by how it moves.
    landmarks = [LANDMARKS.get(role) or Landmark(role, (0, 0, 0), 0.03) for role in found]
    units = (*([_METRES[unit]] if unit in _METRES else []), 1.0, 0.01, 0.001)
    capture = Capture(fps or rate, points, landmarks, False, units)
    if is_cut_off:
        capture.notes.append(f"The file is cut off after {len(points)} frames.")
    wanted = np.isin(found, [*LANDMARKS, CLUB, CLUB_HEAD, ""])
    capture = capture.only(wanted & (np.isfinite(points[..., 0]).mean(axis=0) > 0.1))
    lacking = [
        f"{region} ({fewest})"
        for region, (fewest, bodies) in _NEEDED.items()
        if capture.on(*bodies).sum() < fewest
    ]
    if lacking:
        unknown = [label for label, role in zip(labels, found, strict=True) if not role]
        raise CaptureError(
            f"too few known markers on the {', '.join(lacking)}. Name yours with --markers FILE; "
            f"unknown are: {', '.join(unknown[:40]) or 'none'}"
        )
    return capture
