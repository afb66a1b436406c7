"""Fits the joints' values to the torques that the rigid links leave unexplained.

The motors' values are those with which our model moves most like the arm, so the armature also
takes up what our links' inertia is off by. The weight of a load and a constant torque are fitted
too, and for the sensors the errors of all our masses. None of those goes into the result.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from panda_core.friction import felt_share
from panda_core.joints import JointParameters
from panda_tools.identify.torques import Torques, commands, efforts
from panda_tools.report.bag import BagError
from panda_tools.report.regression import rigid_bodies, robust_fit
from panda_tools.report.run import Run
from panda_tools.report.windows import FEWEST, Windows

MOTORS, SENSORS = "motors", "sensors"
LEAST_TRAVEL = 0.2  # Radians, in each direction.
_SLIDING = 0.01  # Rad/s. A slower joint may stick, and its friction is then any torque.
_CLOCK_TOLERANCE = 0.05
_BLOCKS, _LEFT_OUT = 16, 4  # Every fourth block of the motion is left out of the fit.
# How far each unknown could be from its default.
_PRIORS = {
    "dry_friction": 1.0,
    "damping": 1.0,
    "armature": 0.2,
    "sensor_offset": 1.0,
    "sensor_friction": 0.5,
}
_CONSTANT_PRIOR, _LAG_PRIOR = 1.0, np.array([0.003])
_LINK_PRIOR = np.r_[0.5, [0.05] * 3, [0.01] * 6]  # Mass, moment and inertia.
_WRIST = np.array([1, 1, 1, 1, 1, 0.3, 0.3])[:, None]  # Its links are smaller.
_TOOL_PRIOR = np.r_[3, [0.3] * 3, [0.01] * 6]
_LOAD_PRIOR = _TOOL_PRIOR[:4]
_LEAST_ROTOR = 0.02  # kg·m². A motor's torque shows more than this, and a sensor's less.


class Comparison(NamedTuple):
    """What the links and loads leave unexplained of one kind of torque, and what we expect there.

    The arrays have a row for each window, and NaN where a joint does not count. `usual` is with the
    defaults, `explained` with the fitted values, and `whole` also with what the file does not hold.
    """

    kind: str
    source: str
    time: np.ndarray
    is_left_out: np.ndarray
    measured: np.ndarray
    usual: np.ndarray
    explained: np.ndarray
    whole: np.ndarray

    def error(self, expected: np.ndarray, axis: int | None = None) -> np.ndarray:
        """In N·m RMS, on the part that the fit has not seen."""
        squares = np.ma.masked_invalid((self.measured - expected)[self.is_left_out] ** 2)
        return np.sqrt(np.ma.filled(squares.mean(axis), np.nan))


class Result(NamedTuple):
    """`uncertainty` has 95% bounds by name, and NaN for each value that has kept its default."""

    joints: JointParameters
    uncertainty: dict[str, np.ndarray]
    comparisons: list[Comparison]
    notes: list[str]


class _Unknowns(NamedTuple):
    """What each adds to the torques, (n, 7, p), and how large each could be."""

    regressor: np.ndarray
    prior: np.ndarray


class _Fit(NamedTuple):
    values: dict[str, np.ndarray]
    uncertainty: dict[str, np.ndarray]
    comparison: Comparison


def identify(run: Run, kind: str = "") -> Result:
    """`kind` says whether the efforts are of `MOTORS` or `SENSORS`. By default the bag tells."""
    problem, fits = _Problem(run), []
    notes, effort = problem.notes, efforts(run, problem.windows, problem.gravity)
    if effort and not kind:
        kind = {True: SENSORS, False: MOTORS, None: ""}[run.is_real] or problem.kind_of(effort)
    if effort and kind == MOTORS:
        fits.append(problem.of_motors(effort))
    elif not (sent := commands(run, problem.windows, problem.gravity)):
        notes.append(
            "The dry friction, damping and armature keep their defaults, since a link-side sensor "
            "does not feel them. Record panda/desired_joint_states and panda/joint_torques too."
        )
    elif problem.has_driven(sent):
        fits.append(problem.of_motors(sent, tells_offsets=not effort))
    else:
        notes.append(
            f"The dry friction, damping and armature keep their defaults, since {sent.source} do "
            "not explain the motion. Something else may have moved the arm."
        )
    if effort and kind == SENSORS:
        fits.append(problem.of_sensors(effort))
    else:
        what = "sensors keep their defaults" if effort else "sensor friction keeps its default"
        notes.append(f"The {what}, since the bag has no torques of sensors.")

    uncertainty = {name: np.full(7, np.nan) for name in JointParameters.rules()}
    uncertainty |= {name: each for fit in fits for name, each in fit.uncertainty.items()}
    if all(np.isnan(each).all() for each in uncertainty.values()):
        raise BagError(" ".join(["the bag has no torques from which a value can be told.", *notes]))
    for name in (name for fit in fits for name in fit.values):
        if (unsure := np.isnan(uncertainty[name]) & problem.has_moved).any():
            notes.append(
                f"The {name.replace('_', ' ')} of {_named(unsure)} keeps its default, since the "
                "motion does not show it. Record longer, at several speeds and in several postures."
            )
    joints = JointParameters(
        **{name: tuple(each) for fit in fits for name, each in fit.values.items()}
    )
    return Result(joints, uncertainty, [fit.comparison for fit in fits], notes)


class _Problem:
    """All that the fits of one recording have in common."""

    def __init__(self, run: Run) -> None:
        if not run.position:
            raise BagError("the bag has no joint states")
        self.windows = windows = Windows(run.arm.arm, run.position, run.velocity)
        self._time, (_, self._dq, self._ddq) = windows.times.mean(axis=1), windows.motion
        self._direction = windows.mean(np.clip(windows.speeds / _SLIDING, -1, 1))
        self._slides = windows.mean(np.abs(windows.speeds) > _SLIDING) > 0.9
        self.notes = []
        self._drop_mistimed(windows.mean(windows.rate(windows.sampled(run.position))))
        travel = [(way * self._dq).clip(0).sum(axis=0) * windows.stride for way in (1, -1)]
        self.has_moved = np.min(travel, axis=0) >= LEAST_TRAVEL
        self._slides &= self.has_moved
        if self._slides.any(axis=1).sum() < 2 * FEWEST:
            raise BagError(
                f"the arm hardly moves in this bag. A joint must turn by {LEAST_TRAVEL} rad in "
                "each direction, over some seconds; `panda-identify --collect` does that"
            )
        if not self.has_moved.all():
            self.notes.append(
                f"The defaults stay for {_named(~self.has_moved)}, which did not turn by "
                f"{LEAST_TRAVEL} rad in both directions."
            )

        bodies = rigid_bodies(run.arm, windows.motion)
        self.gravity, self._rigid = bodies.gravity, bodies.torques - bodies.gravity
        loads = list(windows.by_load(run.arm.arm.gripper).values())
        self._slides &= np.any(loads, axis=0)[:, None]
        # Motion and weight stand apart, since a real robot makes up for the loads that it knows.
        weights, motions = (
            [_Unknowns(each[:, :, 7, :4] * rows[:, None, None], _LOAD_PRIOR) for rows in loads]
            for each in (bodies.by_weight, bodies.by_motion)
        )
        self._loads = weights + motions[1:]  # The first are the windows with an empty gripper.
        slopes, prior = (
            bodies.by_motion + bodies.by_weight,
            np.r_[_WRIST * _LINK_PRIOR, [_TOOL_PRIOR]],
        )
        self._masses = _Unknowns(slopes.reshape(-1, 7, prior.size), prior.ravel())
        self._constant = _of_each_joint(np.ones_like(self._dq), _CONSTANT_PRIOR)

    def _drop_mistimed(self, rates: np.ndarray) -> None:
        """Where the angles' `rates` are not the velocities, the stamps are not the robot's time."""
        off, speed = np.linalg.norm([rates - self._dq, self._dq], axis=2)
        is_mistimed = off > _SLIDING + _CLOCK_TOLERANCE * speed
        if is_mistimed.sum() > 0.5 * self._slides.any(axis=1).sum():
            raise BagError(
                "the states' stamps do not fit their velocities, as when a simulated robot is "
                "slower than the clock of its driver; record again on a machine with less load"
            )
        self._slides[is_mistimed] = False

    def of_motors(self, torques: Torques, tells_offsets: bool = False) -> _Fit:
        """A robot controls what its sensors read, so commands must make up for their offsets."""
        columns = {"dry_friction": self._direction, "damping": self._dq, "armature": self._ddq}
        others = list(self._loads)
        if torques.rates is not None:  # A simulator's efforts are those of the period before.
            others.append(_Unknowns(np.nan_to_num(torques.rates)[..., None], _LAG_PRIOR))
        if tells_offsets:
            return self._fit(
                MOTORS, torques, columns | {"sensor_offset": np.ones_like(self._dq)}, [], others
            )
        return self._fit(MOTORS, torques, columns, [], [self._constant, *others])

    def of_sensors(self, torques: Torques) -> _Fit:
        felt = self.windows.mean(felt_share(self.windows.speeds))
        columns = {"sensor_offset": np.ones_like(felt), "sensor_friction": felt}
        return self._fit(SENSORS, torques, columns, [self._masses], self._loads[1:])

    def kind_of(self, torques: Torques) -> str:
        """Only a motor's torque has to turn the rotor."""
        rotor = _Unknowns(self._ddq[..., None], np.array([_PRIORS["armature"]]))
        friction = (_of_each_joint(each, _CONSTANT_PRIOR) for each in (self._direction, self._dq))
        regressor, prior = _joined(
            [rotor, *friction, self._constant, self._masses, *self._loads[1:]]
        )
        target, counts = torques.values - self._rigid, self._slides & np.isfinite(torques.values)
        unknowns, covariance = robust_fit(regressor, np.nan_to_num(target), prior, counts)
        if abs(unknowns[0] - _LEAST_ROTOR) < 2 * np.sqrt(covariance[0, 0]):
            raise BagError(
                "the bag does not show whether its efforts are a real arm's or the simulator's; "
                f"add --torques {SENSORS} for a real arm, or --torques {MOTORS}"
            )
        return MOTORS if unknowns[0] > _LEAST_ROTOR else SENSORS

    def has_driven(self, torques: Torques) -> bool:
        """Whether they have much to do with what a usual arm needs for this motion."""
        usual = JointParameters()
        needed = self._rigid + self._direction * usual.dry_friction + self._ddq * usual.armature
        counts = self._slides & np.isfinite(torques.values)
        if counts.any(axis=1).sum() < 2 * FEWEST:
            return False
        given, needed = np.ma.array([torques.values, needed], mask=[~counts] * 2)
        pair = [(each - each.mean(axis=0))[counts].data for each in (given, needed)]
        return bool(np.corrcoef(pair)[0, 1] > 0.5)

    def _split(self, is_usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The windows to fit and those to score. None of the first overlaps one of the second."""
        blocks = (is_usable.cumsum() - 1) * _BLOCKS // max(is_usable.sum(), 1)
        is_left_out = is_usable & (blocks % _LEFT_OUT == _LEFT_OUT - 1)
        is_near = self.windows.are_near(self._time[is_left_out], 0.49 * self.windows.width)
        return is_usable & ~is_near, is_left_out

    def _fit(
        self,
        kind: str,
        torques: Torques,
        columns: Mapping[str, np.ndarray],
        of_the_arm: Sequence[_Unknowns],
        of_the_run: Sequence[_Unknowns],
    ) -> _Fit:
        """`columns` are of the values that are wanted, and the rest is fitted with them."""
        counts = self._slides & np.isfinite(torques.values)
        is_fitted, is_left_out = self._split(counts.any(axis=1))
        wanted = [_of_each_joint(each, _PRIORS[name]) for name, each in columns.items()]
        regressor, prior = _joined([*wanted, *of_the_arm, *of_the_run])
        rules, size = [JointParameters.rules()[name] for name in columns], 7 * len(columns)
        defaults = np.ravel([rule.default for rule in rules])
        bounds = np.outer([-np.inf, np.inf], prior)
        bounds[:, :size] = np.repeat([rule.limits for rule in rules], 7, axis=0).T - defaults
        measured, usual = torques.values - self._rigid, regressor[..., :size] @ defaults
        target, used = np.nan_to_num(measured - usual), counts & is_fitted[:, None]

        changes, covariance = robust_fit(regressor, target, prior, used, tuple(bounds))
        deviations = np.sqrt(np.diag(covariance))[:size]
        # A value is taken if the recording has narrowed it down well. The others must then fit it.
        if (is_unknown := deviations > prior[:size] / 3).any():
            regressor[..., :size] *= ~is_unknown
            changes = robust_fit(regressor, target, prior, used, tuple(bounds))[0]
        values = (defaults + changes[:size] * ~is_unknown).round(4).reshape(-1, 7)
        uncertainty = np.where(is_unknown, np.nan, 1.96 * deviations).reshape(-1, 7)
        ends = size, size + sum(len(each.prior) for each in of_the_arm)
        own, unkept, loads = (each.sum(axis=2) for each in np.split(regressor * changes, ends, 2))
        curves = measured - loads, usual, usual + own, usual + own + unkept
        return _Fit(
            dict(zip(columns, values, strict=True)),
            dict(zip(columns, uncertainty, strict=True)),
            Comparison(
                kind, torques.source, self._time, is_left_out, *np.where(counts, curves, np.nan)
            ),
        )


def _of_each_joint(column: np.ndarray, prior: float) -> _Unknowns:
    return _Unknowns(np.eye(7) * column[:, None], np.full(7, prior))


def _joined(parts: Sequence[_Unknowns]) -> _Unknowns:
    return _Unknowns(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def _named(joints: np.ndarray) -> str:
    *first, last = (str(number) for number in np.flatnonzero(joints) + 1)
    return f"joints {', '.join(first)} and {last}" if first else f"joint {last}"
