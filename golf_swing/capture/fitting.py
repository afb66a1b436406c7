"""Fits the golfer's lengths, the markers' places and then each frame's joint angles."""

from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from golf_swing.capture.events import Events
from golf_swing.capture.files import Capture
from golf_swing.capture.landmarks import CLUB, CLUB_HEAD
from golf_swing.capture.preparation import bridged, places_of
from golf_swing.model import anatomy, mjcf
from golf_swing.model.anatomy import LENGTHS, SEGMENTS, SIDES
from golf_swing.model.postures import address_pose
from golf_swing.model.skeleton import Rows, Skeleton, stacked
from golf_swing.model.subject import CLUB_LENGTHS, Subject
from panda_core.spatial import rotation_from_vector

_SKIN, _ON_CLUB, _KEYPOINT, _BRIDGED = 0.012, 0.008, 0.025, 3  # Errors in metres, and a factor.
# How far, in radians, each joint strays from the address before the markers must show it.
_GIVE = {"pelvis": 100, "lumbar": 0.35, "thoracic": 0.35, "girdle": 0.3, "ankle_rotation": 0.3}
_UNSEEN_GIVE = {"wrist": 0.1, "forearm": 0.1}
_LENGTH_DOUBT = 0.06
_HELD = 1e-5
_SIZING_RATE, _SIZING_ROUNDS = 30, 7
_FRAMES_OF_EVIDENCE = 6  # A swing's frames tell about as much as this many independent poses.


class Fitter:
    """Making one sizes the golfer up."""

    def __init__(self, capture: Capture, events: Events, subject: Subject) -> None:
        self._capture, self._events, self.subject = capture, events, subject
        self._targets, self._on_club = bridged(capture), capture.on(CLUB, CLUB_HEAD)
        self._on_body = [
            m for m, club in zip(capture.landmarks, self._on_club, strict=True) if not club
        ]
        self.skeleton = skeleton = Skeleton(subject)
        self.bodies = np.array(
            [skeleton.body(CLUB if m.body == CLUB_HEAD else m.body) for m in capture.landmarks]
        )
        self.shifts = np.zeros((len(self.bodies), 3))
        self._club_places = np.zeros((self._on_club.sum(), 3))
        self.places = self._nominal(subject)
        own = np.where(self._on_club, _ON_CLUB, _KEYPOINT if capture.is_keypoints else _SKIN)
        self._error = own * np.where(np.isnan(capture.points[..., 0]), _BRIDGED, 1)
        self._rest = address_pose(Skeleton(replace(subject, club=subject.club or Subject().club)))
        self._give = skeleton.vector(_GIVE | ({} if subject.club else _UNSEEN_GIVE), 1.0)
        self._has_toes = capture.on("foot").sum() > 2
        self._address = self._size_up(self._find_club())

    def poses(self) -> np.ndarray:
        """(frames, coordinates)."""
        return self._track(np.arange(len(self._targets)), self._address, 12)

    def refit(self, poses: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The same poses with just the `free` coordinates fitted again."""
        held = np.where(free, np.inf, _HELD)

        def wishes(frame: int) -> list[Rows]:
            return [*self._wishes(frame, poses[frame]), self.skeleton.stay_near(poses[frame], held)]

        return np.array(
            [self.skeleton.solve(q, partial(wishes, i), 6) for i, q in enumerate(poses)]
        )

    def errors(self, poses: np.ndarray) -> np.ndarray:
        """(frames, markers): each marker's distance from its place; NaN where it was not seen."""
        fitted = [self.skeleton.pose(q).points(self.bodies, self.places) for q in poses]
        return np.linalg.norm(fitted - self._capture.points, axis=2)

    def _nominal(self, subject: Subject) -> np.ndarray:
        places = np.empty((len(self.bodies), 3))
        places[~self._on_club], places[self._on_club] = (
            places_of(subject, self._on_body),
            self._club_places,
        )
        return places + self.shifts

    def _resize(self, subject: Subject) -> None:
        """In the present skeleton, which is enough for its kinematics."""
        for name in SEGMENTS:
            self.skeleton.model.body(name).pos = anatomy.origin_of(subject, name)
        self.places = self._nominal(subject)

    def _wishes(self, frame: int, previous: np.ndarray, sizing: bool = False) -> list[Rows]:
        """The markers' rows come first."""
        skeleton, targets = self.skeleton, self._targets[frame]
        seen = np.isfinite(targets[:, 0])
        error = np.where(seen, self._error[frame], np.inf)[:, None]
        rows = [
            skeleton.reach(self.bodies, self.places, np.nan_to_num(targets), error),
            skeleton.stay_near(self._rest, self._give),
            skeleton.keep_limits(),
        ]
        if self.subject.club:
            rows.append(skeleton.hold_club(0.004, 0.15))
        if not seen.all():  # What cannot be seen stays about as it was.
            rows.append(skeleton.stay_near(previous, self._give.clip(max=1) / 2))
        if not self._has_toes or (sizing and frame <= self._events.address):
            for side, sign in SIDES.items():
                flat, doubt = (
                    rotation_from_vector((0, 0, 0.2 * sign)),
                    np.inf if self._has_toes else 0.1,
                )
                if self._has_toes:
                    toes = skeleton.rotation(skeleton.body(f"{side}_foot"))[:, 0]
                    flat = rotation_from_vector((0, 0, np.arctan2(toes[1], toes[0])))
                rows.append(skeleton.face(f"{side}_foot", flat, (0.01, 0.01, doubt)))
        return rows

    def _solve(
        self, frame: int, start: np.ndarray, previous: np.ndarray, rounds: int, sizing: bool
    ) -> np.ndarray:
        return self.skeleton.solve(start, lambda: self._wishes(frame, previous, sizing), rounds)

    def _find_club(self) -> np.ndarray:
        """Pose the body at address, with the head among its markers, and note where they sit."""
        frame, skeleton, error = self._events.address, self.skeleton, self._error.copy()
        if not self.subject.club:
            return self._solve(frame, self._rest, self._rest, 60, True)
        whole = np.flatnonzero(np.isfinite(self._targets[:, self._on_club]).all(axis=(1, 2)))
        frame = int(whole[np.abs(whole - frame).argmin()]) if len(whole) else frame
        points, club = self._targets[frame, self._on_club], np.array([skeleton.body(CLUB)])
        is_head = self._capture.on(CLUB_HEAD)[self._on_club]
        middle = np.nanmean(points[is_head] if is_head.any() else points, axis=0)
        self._error[:, self._on_club], q = np.inf, self._rest
        for _ in range(3):
            skeleton.pose(q)
            place = mjcf.head_place(float(np.linalg.norm(middle - skeleton.data.xpos[club[0]])))[
                None
            ] * (
                is_head.any(),
                1,
                1,
            )
            q = skeleton.solve(
                q,
                lambda place=place: [
                    *self._wishes(frame, self._rest, True),
                    skeleton.reach(club, place, middle[None], 0.02),
                ],  # type: ignore[misc]
            )
        self._error = error
        self._club_places = np.nan_to_num(
            (points - skeleton.data.xpos[club[0]]) @ skeleton.rotation(club[0])
        )
        self.places = self._nominal(self.subject)
        return q

    def _track(
        self, frames: np.ndarray, start: np.ndarray, rounds: int, sizing: bool = False
    ) -> np.ndarray:
        """From the address outwards, each frame starting from the last."""
        poses = np.tile(start, (len(frames), 1))
        middle = int(np.abs(frames - self._events.address).argmin())
        order = [*range(middle, len(frames)), *range(middle - 1, -1, -1)]
        for index in tqdm(order, "fitting", unit=" frames", disable=sizing or None):
            previous = poses[
                index - 1 if index > middle else middle if index == middle else index + 1
            ]
            poses[index] = self._solve(int(frames[index]), previous, previous, rounds, sizing)
        return poses

    def _size_up(self, start: np.ndarray) -> np.ndarray:
        """Refine lengths and places together with the poses, by Gauss and Newton's method."""
        count, events = len(self._targets), self._events
        every = max(round(self._capture.rate / _SIZING_RATE / 4), 1)
        dense = np.arange(events.address % every, count, every)
        poses = self._track(dense, start, 5, sizing=True)
        kept = np.arange(len(dense)) % (4 if every > 1 else 2) == np.searchsorted(
            dense, events.address
        ) % (4 if every > 1 else 2)
        frames, poses = dense[kept].tolist(), poses[kept]
        doubts = np.r_[
            np.repeat([m.doubt for m in self._capture.landmarks], 3), [_LENGTH_DOUBT] * len(LENGTHS)
        ]
        prior = len(frames) / _FRAMES_OF_EVIDENCE / doubts**2
        for _ in range(_SIZING_ROUNDS):
            stretch = np.array([self.subject.proportions.get(name, 1) - 1 for name in LENGTHS])
            normal, gradient = np.diag(prior), -prior * np.r_[self.shifts.ravel(), stretch]
            for frame, q, by_length in zip(frames, poses, self._by_length(poses), strict=True):
                slopes, error = self._beyond_pose(frame, q, by_length)
                normal += slopes.T @ slopes
                gradient += slopes.T @ error
            step = np.linalg.solve(normal, gradient)
            self.shifts += step[: -len(LENGTHS)].reshape(-1, 3)
            lengths = np.clip(1 + stretch + step[-len(LENGTHS) :], 0.7, 1.35)
            self.subject = replace(
                self.subject, proportions=dict(zip(LENGTHS, lengths.tolist(), strict=True))
            )
            self._resize(self.subject)
            poses = np.array(
                [self._solve(f, q, q, 4, True) for f, q in zip(frames, poses, strict=True)]
            )
        return poses[frames.index(events.address)]

    def _by_length(self, poses: np.ndarray) -> np.ndarray:
        """(poses, markers, 3, lengths): how each marker moves with each proportion."""

        def markers(subject: Subject) -> np.ndarray:
            self._resize(subject)
            return np.array([self.skeleton.pose(q).points(self.bodies, self.places) for q in poses])

        now = self.subject.proportions
        longer = [
            markers(replace(self.subject, proportions={**now, n: now.get(n, 1) + 1}))
            for n in LENGTHS
        ]
        return np.stack(longer, axis=-1) - markers(self.subject)[..., None]

    def _beyond_pose(
        self, frame: int, q: np.ndarray, by_length: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The slopes by places and lengths, and the errors, that no change of pose could mimic."""
        rows, count = (
            stacked(self._wishes(frame, self.skeleton.pose(q).data.qpos.copy(), True)),
            len(self.bodies),
        )
        by_place = np.einsum("mn,mij->minj", np.eye(count), self.skeleton.rotation(self.bodies))
        weight = np.isfinite(self._targets[frame, :, 0]) / self._error[frame]
        slopes = np.zeros((len(rows.error), 3 * count + len(LENGTHS)))
        by_all = np.concatenate([by_place.reshape(count, 3, -1), by_length], axis=2)
        slopes[: 3 * count] = (weight[:, None, None] * by_all).reshape(3 * count, -1)
        basis, _ = np.linalg.qr(rows.jacobian)
        return slopes - basis @ (basis.T @ slopes), rows.error - basis @ (basis.T @ rows.error)

    def fitted_subject(self) -> Subject:
        """With the club that puts the model's head among the head's markers, if it has any."""
        if not (heads := self._capture.on(CLUB_HEAD)).any():
            return self.subject
        length = mjcf.head_place(0)[2] - self.places[heads, 2].mean()
        return self.subject.with_club_length(float(np.clip(length, *CLUB_LENGTHS)))
