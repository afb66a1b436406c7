"""Finds the actions with which the controller's laws retrace a recorded motion."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from panda_control.laws import many_arms
from panda_control.settings import ControllerSettings
from panda_core.gripper import Gripper

# Seconds by which the arm trails a steadily moving target under the default gains. That is
# D / K, where D includes the joints' own drag.
_LAGS = {
    "pose": np.repeat([0.21, 0.14], 3),
    "joint_position": np.array([0.26, 0.31, 0.26, 0.24, 0.17, 0.23, 0.3]),
}
_SPEED_SHARE = 0.8  # The spring's largest pull lets the arm get no nearer to the limits.
_DELAYS = np.linspace(1, 0, 21)  # Shares of a lag. Of two that fit alike, the longer counts.
_STIR, _STILL = 0.025, 0.002  # Shares of the gripper's stroke: a motion, and noise.
_SQUEEZE = 5.0  # Newtons on a finger.

Path = Callable[[np.ndarray], np.ndarray]
"""The arm's part of an action, for each of some times."""


class Grip(NamedTuple):
    """`sign` is 1 for an opening and -1 for a closing. `start` and `end` count samples."""

    sign: int
    start: int
    end: int


def slowness(
    q: np.ndarray, poses: np.ndarray, rate: float, action: str, gains: ControllerSettings
) -> np.ndarray:
    """The steps that the law needs from each of these postures to the next. It is 1 or more."""
    rotations = poses[:, :3, :3]
    shifts = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)
    turns = many_arms.rotation_vector(rotations[1:] @ rotations[:-1].swapaxes(1, 2))
    angles = np.linalg.norm(turns, axis=1)
    if action == "joint_position":
        angles = np.maximum(angles, np.abs(np.diff(q, axis=0)).max(axis=1))
    seconds = np.maximum(shifts / gains.max_linear_speed, angles / gains.max_angular_speed)
    return np.maximum(seconds * rate / _SPEED_SHARE, 1)


def leading(wanted: Path, actual: Path, times: np.ndarray, action: str) -> np.ndarray:
    """The targets for the steps between `times`, which are as far ahead as the arm will trail.

    Where `wanted` was itself a target, the arm has trailed it already, and that counts as lead.
    """
    lags, middles = _LAGS[action], (times[:-1] + times[1:]) / 2
    delays, done = _DELAYS * lags.max(), actual(middles)
    trailed = min(delays, key=lambda delay: np.abs(wanted(middles - delay) - done).sum())
    led = {lag: wanted(middles + max(lag - trailed, 0)) for lag in set(lags.tolist())}
    return np.column_stack([led[lag][:, index] for index, lag in enumerate(lags.tolist())])


def grips(
    times: np.ndarray, stamps: np.ndarray, gaps: np.ndarray, forces: np.ndarray, gripper: Gripper
) -> np.ndarray:
    """The grip for each step between `times`, from the gaps and a finger's forces at `stamps`.

    It changes in the step in which the fingers set off. Fingers that start partly closed get 0,
    which leaves them as they are.
    """
    stroke = gripper.widest - gripper.narrowest
    if gripper.cup:  # Its gauge rises half-way when it seals, which is no opening.
        gaps = np.maximum(gaps, 0.7 * gripper.widest)
    result = np.full(len(times) - 1, float(gaps[0] > gripper.widest - _STIR * stroke))
    knows_forces = gripper.is_franka and (forces < -_SQUEEZE).any()
    motions = _motions(gaps.tolist(), _STIR * stroke, _STILL * stroke)
    for motion, until in zip(motions, [*(each.start for each in motions[1:]), None], strict=False):
        start = motion.start
        if (
            motion.sign < 0
            and knows_forces
            and gaps[motion.end] > gripper.narrowest + _STIR * stroke
        ):
            # Fingers may narrow long before a grasp, which is the last stretch before they squeeze.
            if not (squeezes := np.flatnonzero(forces[start:until] < -_SQUEEZE)).size:
                continue
            start += _last_departure(stamps[start:], gaps[start:], squeezes[0], _STILL * stroke)
        result[times[1:] > stamps[start] + 1e-6] = motion.sign
    return result


def _motions(gaps: list[float], stir: float, still: float) -> list[Grip]:
    """Openings and closings in turn. One ends where the gap is farthest from its start."""
    motions, lowest, highest = list[Grip](), 0, 0
    for index, gap in enumerate(gaps):
        sign = motions[-1].sign if motions else 0
        lowest = index if gap < gaps[lowest] else lowest
        highest = index if gap > gaps[highest] else highest
        for way, rest, far in (1, lowest, highest), (-1, highest, lowest):
            if sign == way:
                motions[-1] = motions[-1]._replace(end=far)
            elif way * (gap - gaps[rest]) > stir:
                start = next(
                    i for i in range(index, -1, -1) if way * (gaps[i] - gaps[rest]) < still
                )
                motions.append(Grip(way, start, index))
                lowest = highest = index
                break
    return motions


def _last_departure(stamps: np.ndarray, gaps: np.ndarray, squeeze: int, still: float) -> int:
    """The last sample, well before `squeeze`, at which the fingers had been resting."""
    earlier = np.interp(stamps[:squeeze] - 0.1, stamps, gaps)
    rests = (np.abs(earlier - gaps[:squeeze]) < still) & (gaps[:squeeze] > gaps[squeeze] + still)
    return int(np.flatnonzero(rests).max(initial=0))
