"""Whether a given way is clear, by MuJoCo, in steps that no link can cross a gap in."""

import math
from typing import NamedTuple

import numpy as np

from panda_control.motion.sampling import travelled
from panda_control.motion.surroundings import SIGHT, Gap, Surroundings

TIGHT = 0.0005  # Metres of room that every way keeps, unless its ends have less.
WAY_OUT = 0.05  # Radians for which a contact that exists at the start may last.
_DEEPER = 0.0005  # Metres by which such a contact may deepen meanwhile.
_SETTING_DOWN = (
    0.003  # Metres by which a held object may sink into what it is put on or taken from.
)
_FINEST = 1e-4  # Metres.
_NO_GAP = Gap(math.inf, (0, 0), 0, 0)


class Obstacle(NamedTuple):
    """Which two bodies touch, and the last corner before they do."""

    words: str
    row: int


def obstacle_at_goal(around: Surroundings, q: np.ndarray) -> str | None:
    """Which two bodies touch at `q`, in words. What is held may just have been set down."""
    return _first_in_touch(around, around.gaps(q))


def _first_in_touch(around: Surroundings, gaps: dict[tuple[int, int], Gap]) -> str | None:
    for gap in gaps.values():
        if gap.distance < -_SETTING_DOWN * _is_cargo(around, gap):
            return around.describe(gap)
    return None


def is_in_touch(around: Surroundings, q: np.ndarray) -> bool:
    return any(gap.distance < TIGHT for gap in around.gaps(q).values())


def obstacle_on(around: Surroundings, corners: np.ndarray, room: float = TIGHT) -> str | None:
    """The first on straight lines through `corners`, (n, 7), in words."""
    last = around.gaps(corners[-1])
    if words := _first_in_touch(around, last):
        return words
    found = _sweep(around, corners, room, last)
    return found.words if found else None


def first_obstacle(around: Surroundings, corners: np.ndarray, room: float) -> Obstacle | None:
    """As `obstacle_on`, and where. It sweeps the way even if the goal is in touch."""
    last = around.gaps(corners[-1])
    words = _first_in_touch(around, last)
    at_goal = Obstacle(words, len(corners) - 1) if words else None
    return _sweep(around, corners, room, last) or at_goal


def _sweep(
    around: Surroundings, corners: np.ndarray, room: float, last: dict[tuple[int, int], Gap]
) -> Obstacle | None:
    first, row = around.gaps(corners[0]), 0
    ways = travelled(corners)
    slopes = np.abs(np.diff(corners, axis=0)) / np.diff(ways).clip(1e-12)[:, None]
    # Of each link against each lower one, in metres for a radian of the way.
    speeds = (slopes.max(axis=0)[:, None] * around.levers)[::-1].cumsum(axis=0)[::-1] + 1e-9
    longest_step, way, gaps = SIGHT / speeds.max(), 0.0, first
    while True:
        step = longest_step
        for key, gap in gaps.items():
            at_start, at_goal = first.get(key, _NO_GAP).distance, last.get(key, _NO_GAP).distance
            least = max(min(room, at_start / 2, at_goal / 2), 0)
            if at_start < TIGHT and way <= WAY_OUT:
                least = min(at_start, 0) - _DEEPER if at_start < 0 else least
                least = min(least, -_SETTING_DOWN) if _is_cargo(around, gap) else least
            if at_goal < TIGHT and ways[-1] - way <= WAY_OUT and _is_cargo(around, gap):
                least = min(least, -_SETTING_DOWN)
            if gap.distance < least:
                return Obstacle(around.describe(gap), row)
            step = min(step, max(0.9 * (gap.distance - min(least, 0)), _FINEST) / speeds[gap.links])
        if (way := way + step) >= ways[-1]:
            return None
        row = int(ways.searchsorted(way, "right")) - 1
        share = (way - ways[row]) / (ways[row + 1] - ways[row])
        gaps = around.gaps(corners[row] + share * (corners[row + 1] - corners[row]))


def _is_cargo(around: Surroundings, gap: Gap) -> bool:
    return bool(around.is_held[gap.geom]) and gap.links[0] == 0
