"""From a file to everything that is known of its swing."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from golf_swing.analysis.mechanics import Mechanics, work_out
from golf_swing.analysis.motion import Kinematics, smooth
from golf_swing.capture import preparation
from golf_swing.capture.events import Events, find_jolt
from golf_swing.capture.files import Capture, read_capture
from golf_swing.capture.fitting import Fitter
from golf_swing.capture.landmarks import CLUB, CLUB_HEAD
from golf_swing.errors import CaptureError
from golf_swing.model import anatomy
from golf_swing.model.loads import LoadSolver
from golf_swing.model.skeleton import ROOT, Skeleton
from golf_swing.model.subject import CLUBS, Subject
from panda_core.errors import ParameterError

_USUAL_BMI = 24.0
_MARKER_CUTOFF, _KEYPOINT_CUTOFF = 20.0, 8.0
_ARM_JOINTS = "girdle", "shoulder", "elbow", "forearm", "wrist"
_WORST_FIT = 0.08  # Metres, RMS.
_HEIGHT_MISMATCH = 0.2
_CROWN = 0.02  # Metres by which markers on top of the head make a club seem short.
_BLOW, _AFTER_BLOW = 0.035, 0.01  # Seconds.
_OTHER_CUTOFFS, _LEAST_RATE = (0.6, 1.5), 100  # Times the usual one; and of thinned frames.


@dataclass(frozen=True)
class Options:
    """What is None is taken from the file."""

    fps: float | None = None
    markers: Path | None = None
    height: float | None = None
    mass: float | None = None
    left_handed: bool | None = None
    club: str | None = None
    cutoff: float | None = None


@dataclass
class Swing:
    """`capture` is in the model's world, and `errors` are its markers' distances from the fit."""

    capture: Capture
    events: Events
    skeleton: Skeleton
    motion: Kinematics
    mechanics: Mechanics
    errors: np.ndarray
    cutoff: float
    others: list["Swing"] = field(default_factory=list)
    """The same swing, smoothed and sampled in other ways."""

    @property
    def time(self) -> np.ndarray:
        """Seconds into the file."""
        return self.capture.start_time + np.arange(len(self.motion.q)) / self.capture.rate

    @property
    def downswing(self) -> slice:
        return slice(self.events.top, self.events.impact + 1)

    @property
    def near_impact(self) -> np.ndarray:
        """The frames into which the smoothing spreads the blow. Their loads are not known."""
        return (
            np.abs(np.arange(len(self.motion.q)) - self.events.impact) < _BLOW * self.capture.rate
        )

    @property
    def shows_impact(self) -> bool:
        """False if the club's head has markers, but is hidden around the impact."""
        return _sees_head(self.capture, self.events.impact)

    @property
    def head_speed(self) -> np.ndarray:
        """NaN wherever no marker on the club's head backs it."""
        seen = np.isfinite(preparation.bridged(self.capture)[:, self.capture.on(CLUB_HEAD), 0])
        speed = self.mechanics.head_speed
        is_known = seen.any(axis=1) & (self.shows_impact | ~self.near_impact)
        return np.where(is_known, np.nan if speed is None else speed, np.nan)

    @property
    def joints(self) -> dict[str, int]:
        """The joints that the input shows, each with its motor's number."""
        unseen = [] if self.skeleton.subject.club else ["wrist", "forearm"]
        unseen += ["ankle"] if self.capture.on("foot").sum() <= 2 else []
        unseen += (
            [] if self.capture.on("head").sum() > self.capture.on(CLUB_HEAD).sum() else ["neck"]
        )
        names = enumerate(self.skeleton.names[ROOT:])
        return {name: motor for motor, name in names if not any(part in name for part in unseen)}

    def away_from_impact(self, rows: np.ndarray) -> np.ndarray:
        """With NaN near it."""
        return np.where(self.near_impact, np.nan, rows.T).T

    @property
    def power(self) -> np.ndarray:
        """(frames, motors), in watts."""
        return self.mechanics.loads.torques * self.motion.dq[:, ROOT:]


def _sees_head(capture: Capture, impact: int) -> bool:
    rate, heads = capture.rate, capture.on(CLUB_HEAD)
    frames = slice(impact - math.ceil(_BLOW * rate), impact + math.ceil(_AFTER_BLOW * rate) + 1)
    return not heads.any() or bool(np.isfinite(capture.points[frames, heads, 0]).any(axis=1).all())


def body_rms(capture: Capture, errors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(errors[:, ~capture.on(CLUB, CLUB_HEAD)] ** 2)))


# On such small matrices BLAS's threads gain nothing, and on a busy machine cost twenty times.
@threadpool_limits.wrap(limits=1, user_api="blas")
def analyse(path: Path, options: Options | None = None) -> Swing:
    options = options or Options()
    capture = read_capture(path, options.fps, options.markers)
    if not capture.is_keypoints:
        capture = preparation.sort_out_club(capture)
    try:
        capture, events = preparation.cut_to_swing(capture)
    except CaptureError as error:
        raise CaptureError(" ".join([f"{error}.", *capture.notes])) from None
    capture = capture.only(np.isfinite(capture.points[..., 0]).any(axis=0))
    capture, height, left_handed = preparation.into_world(capture, events)
    if options.height and abs(height / Subject(options.height).height - 1) > _HEIGHT_MISMATCH:
        raise CaptureError(
            f"--height is {options.height:g} m, but the points are those of {height:.2f} m"
        )
    subject = Subject(
        options.height or height,
        options.mass or Subject.mass,
        left_handed if options.left_handed is None else options.left_handed,
        CLUBS[options.club or "driver"] if capture.on(CLUB, CLUB_HEAD).any() else None,
    )
    usual = min(_KEYPOINT_CUTOFF if capture.is_keypoints else _MARKER_CUTOFF, capture.rate / 5)
    cutoff = options.cutoff or usual
    if not 1 <= cutoff < capture.rate / 2:
        raise ParameterError(f"--cutoff must be from 1 to under {capture.rate / 2:g} Hz")

    jolt = find_jolt(capture, events.impact) if _sees_head(capture, events.impact) else None
    events = events._replace(impact=int(jolt or events.impact))
    fitter = Fitter(capture, events, subject)
    is_arm, poses = fitter.skeleton.vector(dict.fromkeys(_ARM_JOINTS, 1)) > 0, fitter.poses()
    cutoffs = dict.fromkeys([cutoff, usual, *(usual * factor for factor in _OTHER_CUTOFFS)])
    fits = {
        each: _with_arms_refitted(fitter, poses, is_arm, capture.rate, each) for each in cutoffs
    }
    motion = _smoothed(fits[cutoff], is_arm, capture.rate, cutoff, jolt)
    errors = fitter.errors(motion.q)
    if (rms := body_rms(capture, errors)) > _WORST_FIT:
        raise CaptureError(
            f"the body stays {rms * 1000:.0f} mm from the points; check for swapped or wrong names"
        )
    subject = fitter.fitted_subject()
    if not options.club:
        subject = _with_likely_club(subject, capture)
    if not options.mass:
        subject = replace(subject, mass=_USUAL_BMI * anatomy.stature(subject) ** 2)
        capture.notes.append(
            f"Forces and energies assume a mass of {subject.mass:.0f} kg; give yours with --mass."
        )
    if not subject.club:
        capture.notes.append(
            "The input shows no club, so it has no head speed or wrist angles, and the arms' "
            "torques and energy leave the club's pull out."
        )

    skeleton = Skeleton(subject)
    soles = LoadSolver(skeleton.pose(motion.q[events.address])).corners()[:, 2].mean()
    capture.points[..., 2] -= soles

    def seen_with(cutoff: float, first: int = 0, every: int = 1) -> Swing:
        rate, rows = capture.rate / every, slice(first, None, every)
        motion = _smoothed(
            fits[cutoff][rows], is_arm, rate, cutoff, jolt and (jolt - first) / every
        )
        motion.q[:, 2] -= soles
        thinned = replace(capture, points=capture.points[rows], rate=rate)
        frames = Events(*(max(frame - first, 0) // every for frame in events))
        return Swing(thinned, frames, skeleton, motion, work_out(skeleton, motion), errors, cutoff)

    swing, every = seen_with(cutoff), min(int(capture.rate / _LEAST_RATE), 3)
    swing.others = [seen_with(each) for each in cutoffs if each != cutoff]
    swing.others += [seen_with(usual, first, every) for first in range(every) if every > 1]
    if not swing.shows_impact:
        capture.notes.append(
            "The club's head is hidden around the impact, so neither its speed nor the "
            "downswing's other figures are measured."
        )
    return swing


def _with_arms_refitted(
    fitter: Fitter, poses: np.ndarray, is_arm: np.ndarray, rate: float, cutoff: float
) -> np.ndarray:
    """To the smoothed trunk, or they would keep the negative of its noise."""
    trunk = smooth(poses, rate, cutoff / 2).q
    return np.where(is_arm, fitter.refit(np.where(is_arm, poses, trunk), is_arm), poses)


def _smoothed(
    poses: np.ndarray, is_arm: np.ndarray, rate: float, cutoff: float, jolt: float | None
) -> Kinematics:
    """The trunk and legs are slower, their noise weighs most, and the ball barely jolts them."""
    return Kinematics(
        *np.where(is_arm, smooth(poses, rate, cutoff, jolt), smooth(poses, rate, cutoff / 2))
    )


def _with_likely_club(subject: Subject, capture: Capture) -> Subject:
    """The kind whose length is nearest to the fitted one gives the masses."""
    if not (club := subject.club):
        return subject
    name = min(CLUBS, key=lambda name: abs(CLUBS[name].length - _CROWN - club.length))
    is_fitted = capture.on(CLUB_HEAD).any()
    why = f"By its length of {club.length:.2f} m" if is_fitted else "With no marker on its head"
    capture.notes.append(f"{why}, the club is taken for a {name}; give another with --club.")
    return replace(subject, club=CLUBS[name]._replace(length=club.length))
