"""Brings a capture into the model's world: metres, z up, facing x, and just the swing."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from golf_swing.capture.events import Events, find_events, hands_of, path_of
from golf_swing.capture.files import Capture
from golf_swing.capture.landmarks import CLUB, CLUB_HEAD, Landmark
from golf_swing.errors import CaptureError
from golf_swing.model import anatomy
from golf_swing.model.postures import address_pose
from golf_swing.model.skeleton import Skeleton
from golf_swing.model.subject import HEIGHTS, Subject

LONGEST_GAP = 0.12  # Seconds.
_BEFORE_ADDRESS, _AFTER_IMPACT = 0.25, 0.8
_FEWEST_AFTER = 6  # Frames.
_HIGHEST_RATE = 500
_STILL_PELVIS = 0.002
_HEAD_SPREAD = 0.15  # As a share of the farthest marker's distance from the hands.
_WORST_MATCH = 0.11  # RMS distance from the model's address, as a share of the height.


def sort_out_club(capture: Capture) -> Capture:
    """An unknown marker is on the club if it keeps its distance from the hands and outruns them."""
    hands, landmarks = hands_of(capture), list(capture.landmarks)
    size = np.median(
        np.linalg.norm(
            path_of(capture, capture.on("thorax", "girdle"))
            - path_of(capture, capture.on("shank", "foot")),
            axis=1,
        )
    )
    reach = {}
    for index, landmark in enumerate(landmarks):
        if not landmark.body:
            points = capture.points[:, index]
            distance = np.linalg.norm(points - hands, axis=1)
            low, middle, high = np.nanpercentile(distance, [5, 50, 95])
            travel, of_hands = (
                np.nanpercentile(np.linalg.norm(np.diff(p, axis=0), axis=1), 98)
                for p in (points, hands)
            )
            if (
                high - low < 0.12 * size
                and 0.12 * size < middle < 1.4 * size
                and travel > 1.15 * of_hands
            ):
                reach[index] = middle
    farthest = max(reach.values(), default=0)
    for index, distance in reach.items():
        is_head = not capture.on(CLUB_HEAD).any() and distance > max(
            (1 - _HEAD_SPREAD) * farthest, 0.55 * size
        )
        landmarks[index] = landmarks[index]._replace(body=CLUB_HEAD if is_head else CLUB)
    capture = replace(capture, landmarks=landmarks)
    return capture.only(np.array([bool(landmark.body) for landmark in landmarks]))


def cut_to_swing(capture: Capture) -> tuple[Capture, Events]:
    events = find_events(capture)
    every = int(np.ceil(capture.rate / _HIGHEST_RATE))
    first = max(events.address - round(_BEFORE_ADDRESS * capture.rate), 0)
    first += (events.impact - first) % every
    end = events.impact + round(_AFTER_IMPACT * capture.rate)
    if (on_club := capture.on(CLUB, CLUB_HEAD)).any():
        # Where the club is lost for long, its torques would be made up.
        lost = np.isnan(bridged(capture.only(on_club))[events.impact : end, :, 0]).all(axis=1)
        end = events.impact + max(int(lost.argmax()), _FEWEST_AFTER * every) if lost.any() else end
    points = capture.points[first:end:every]
    cut = replace(
        capture, points=points, rate=capture.rate / every, start_time=first / capture.rate
    )
    return cut, Events(*(max(frame - first, 0) // every for frame in events))


def places_of(subject: Subject, landmarks: list[Landmark]) -> np.ndarray:
    return np.array(
        [landmark.place * anatomy.scale_of(subject, landmark.body) for landmark in landmarks]
    )


def into_world(capture: Capture, events: Events) -> tuple[Capture, float, bool]:
    """With the golfer's height as the markers suggest it, and whether the swing is left-handed."""
    body = capture.only(~capture.on(CLUB, CLUB_HEAD))
    seen = np.array(
        [
            path_of(body, marker)[events.address]
            for marker in np.eye(len(body.landmarks), dtype=bool)
        ]
    )
    skeleton = Skeleton(subject := Subject())
    address_pose(skeleton)
    bodies = np.array([skeleton.body(landmark.body) for landmark in body.landmarks])
    model = skeleton.points(bodies, places_of(subject, body.landmarks))

    seen_out, model_out = seen - seen.mean(axis=0), model - model.mean(axis=0)
    size = float(np.linalg.norm(seen_out) / np.linalg.norm(model_out))
    unit = _unit(capture, size * subject.height)
    turn, mismatch = Rotation.align_vectors(model_out, seen_out / size)
    if mismatch / np.sqrt(len(seen)) > _WORST_MATCH * subject.height:
        raise CaptureError(
            "the points do not look like a golfer at address; check their names, or their order"
        )
    rough = turn.as_matrix()
    axes = _level(capture, rough, seen) if capture.is_keypoints else _upright(rough)
    moved = (capture.points - seen.mean(axis=0)) @ axes.T * unit + model.mean(axis=0)
    hands = hands_of(replace(capture, points=moved))
    left_handed = bool(
        hands[(events.address + events.top) // 2 : events.top + 1, 1].mean()
        > hands[events.address, 1]
    )
    if capture.is_keypoints and np.nanstd(capture.points[:, 0], axis=0).max() < _STILL_PELVIS:
        (ankle,) = moved[:, capture.on("right_foot" if left_handed else "left_foot")].swapaxes(0, 1)
        moved += (np.nanmedian(ankle[: events.top], axis=0) - ankle)[:, None]
        capture.notes.append(
            "The keypoints move with the pelvis, so the lead ankle is taken to stand still."
        )
    return replace(capture, points=moved, units=(1.0,)), size * unit * subject.height, left_handed


def _unit(capture: Capture, height: float) -> float:
    for unit in capture.units:
        if HEIGHTS[0] <= height * unit <= HEIGHTS[1]:
            if unit != capture.units[0] or len(capture.units) == 3:
                capture.notes.append(
                    f"By the golfer's size, the file's unit is {unit * 1000:g} mm."
                )
            return unit
    raise CaptureError(
        f"the scale is implausible: the golfer would be {height * capture.units[0]:.3g} m tall, "
        f"and must be {HEIGHTS[0]:g} to {HEIGHTS[1]:g} m. Convert the points to metres"
    )


def _axes(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    up = up / np.linalg.norm(up)
    ahead = np.cross(left, up) / np.linalg.norm(np.cross(left, up))
    return np.array([ahead, np.cross(up, ahead), up])


def _upright(rough: np.ndarray) -> np.ndarray:
    """A laboratory has one of its axes straight up."""
    axis = np.abs(rough[2]).argmax()
    return _axes(rough[1], np.eye(3)[axis] * np.sign(rough[2, axis]))


def _level(capture: Capture, rough: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A camera's tilt is not exported, so the ankles are taken to be level, under the body."""
    (left,), (right,) = seen[capture.on("left_foot")], seen[capture.on("right_foot")]
    capture.notes.append("Which way is up was estimated from the address pose.")
    across = (left - right) / np.linalg.norm(left - right)
    return _axes(across, rough[2] - across * (rough[2] @ across))


def bridged(capture: Capture) -> np.ndarray:
    """The points, with gaps of up to `LONGEST_GAP` filled by a cubic spline."""
    points, frames = capture.points.copy(), np.arange(len(capture.points))
    for marker in points.swapaxes(0, 1):
        if len(seen := np.flatnonzero(np.isfinite(marker[:, 0]))) > 3:
            after = np.searchsorted(seen, frames).clip(1, len(seen) - 1)
            short = seen[after] - seen[after - 1] - 1 <= LONGEST_GAP * capture.rate
            gaps = np.isnan(marker[:, 0]) & short & (frames > seen[0]) & (frames < seen[-1])
            marker[gaps] = CubicSpline(seen, marker[seen])(frames[gaps])
    return points
