"""Finds address, top and impact in the raw points, whatever their units and axes."""

import contextlib
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from golf_swing.capture.files import Capture
from golf_swing.capture.landmarks import CLUB_HEAD
from golf_swing.errors import CaptureError

_SMOOTHING = 0.02  # Seconds.
_LEAST_JOLT = 0.08  # The share of its speed that the head loses to a ball.
_LEAST_RISE = 0.15  # Of the hands, as a share of the height from the feet to the shoulders.
_LONGEST_BACKSWING, _LONGEST_DOWNSWING = 3.0, 0.8


class Events(NamedTuple):
    """Frames. `impact` is the last before the ball is struck."""

    address: int
    top: int
    impact: int


def path_of(capture: Capture, markers: np.ndarray) -> np.ndarray:
    """(frames, 3): the middle of some markers, each carried straight across its gaps."""
    frames, paths = np.arange(len(capture.points)), []
    for points in capture.points[:, markers].swapaxes(0, 1):
        if (seen := np.isfinite(points[:, 0])).any():
            paths.append([np.interp(frames, frames[seen], axis) for axis in points[seen].T])
    if not paths:
        raise CaptureError("a part of the body is never seen")
    return np.mean(paths, axis=0).T


def hands_of(capture: Capture) -> np.ndarray:
    return path_of(
        capture, capture.on("hand") if capture.is_keypoints else capture.on("forearm", "hand")
    )


def find_events(capture: Capture) -> Events:
    rate = capture.rate
    feet = path_of(
        capture, capture.on("foot") if capture.is_keypoints else capture.on("shank", "foot")
    )
    upright = np.median(path_of(capture, capture.on("thorax", "girdle")) - feet, axis=0)
    hands = hands_of(capture) - (feet if capture.is_keypoints else feet.mean(axis=0))
    hands = gaussian_filter1d(hands, _SMOOTHING * rate, axis=0, mode="nearest") / max(
        np.linalg.norm(upright), 1e-9
    )
    height = hands @ upright / max(np.linalg.norm(upright), 1e-9)
    climb, speed = np.gradient(height), np.linalg.norm(np.gradient(hands, axis=0), axis=1)

    falling = int(climb.argmin())
    rising = np.flatnonzero(climb[:falling] >= 0)
    highest = int(rising[-1]) if len(rising) else 0
    first = max(highest - round(_LONGEST_BACKSWING * rate), 0)
    lowest = height[first : highest + 1].min()
    if (rise := height[highest] - lowest) < _LEAST_RISE:
        raise CaptureError(
            "no swing was found: the file must run from the address through the impact"
        )
    takeaway = first + int(np.flatnonzero(height[first:highest] < lowest + 0.15 * rise)[-1])
    # The last moment of stillness; or, in a noisy file or one that starts late, the stillest.
    low = np.flatnonzero(height[: takeaway + 1] < lowest + 0.15 * rise)
    low = low[low >= first]
    threshold = max(0.05 * speed[takeaway:highest].max(), speed[low].min())
    address = int(low[speed[low] <= threshold][-1])

    def by(path: np.ndarray, is_head: bool) -> Events:
        pace = np.linalg.norm(
            gaussian_filter1d(path, _SMOOTHING * rate, axis=0, order=1, mode="nearest"), axis=1
        )
        halfway = (takeaway + highest) // 2
        top = halfway + int(pace[halfway:falling].argmin())
        later = path[falling : falling + round(_LONGEST_DOWNSWING * rate / 2)] - path[address]
        nearest = int(np.linalg.norm(later, axis=1).argmin())
        if nearest in (0, len(later) - 1) or falling + nearest > len(path) - 3:
            raise CaptureError(
                "no impact was found: the file must go on until after it, at its true rate"
            )
        is_past = later[nearest] @ (later[nearest] - later[nearest - 1]) > 0
        return Events(address, top, falling + nearest - int(is_head and is_past))

    if not (heads := capture.on(CLUB_HEAD)).any():
        return by(hands, False)
    with contextlib.suppress(CaptureError):
        if np.isnan(capture.points[(events := by(hands, False)).impact, heads]).all():
            return events
    return by(path_of(capture, heads), True)


def find_jolt(capture: Capture, impact: int) -> float | None:
    """When, in frames and near `impact`, the head's markers show the ball's blow; if they do."""
    if not capture.on(CLUB_HEAD).any():
        return None
    first = max(impact - 3, 0)
    head = path_of(capture, capture.on(CLUB_HEAD))[first : impact + 6]
    steps = np.linalg.norm(np.diff(head, axis=0), axis=1)
    losses = steps[:-2] - steps[2:]
    index = int(losses.argmax())
    if losses[index] < _LEAST_JOLT * steps[index]:
        return None
    # The step between is partly at the old speed, and partly at the new.
    return (
        first
        + index
        + 1
        + float(np.clip((steps[index + 1] - steps[index + 2]) / losses[index], 0, 0.999))
    )
