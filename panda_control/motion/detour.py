"""Finds a way round obstacles: one with room if there is one, and else a tight one."""

import math

import numpy as np

from panda_control.motion.kernels.clearance import mark_clear
from panda_control.motion.kernels.search import find_way
from panda_control.motion.space import Packer
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.sweep import TIGHT
from panda_control.motion.tilt import TiltLimit

ROOM = 0.01  # Metres.
_LIMIT_ROOM = 0.1  # Radians.
# How often each search may try to grow. Unlike a clock, this gives the same plan every time.
_ROOMY_TRIES, _UPRIGHT_TRIES, _LAST_TRIES = 1500, 6000, 60_000
_MOST_CORNERS = 500


class Detours:
    """In the situation that `around` has at each call."""

    def __init__(self, around: Surroundings) -> None:
        self._packer, self._range = Packer(around), around.arm.robot.usable_range

    def find(self, start: np.ndarray, goal: np.ndarray, tilt: TiltLimit) -> np.ndarray | None:
        """The corners of a way, (n, 7), or None if the search gives up."""
        space, path = self._packer.pack(start, tilt), np.empty((_MOST_CORNERS, 7))
        arm = space.arm[0]
        arm["ends"][1] = goal
        for room, limit_room, tries in (
            (ROOM, _LIMIT_ROOM, _ROOMY_TRIES),
            (TIGHT, 0, _UPRIGHT_TRIES if tilt.most < math.pi else _LAST_TRIES),
        ):
            lower, upper = self._range
            inwards = np.minimum(limit_room, (upper - lower) / 3)
            arm["room"], arm["range"] = room, (lower + inwards, upper - inwards)
            trees, parents = np.empty((2, tries + 1, 7)), np.empty((2, tries + 1), np.int64)
            if size := find_way(space, trees, parents, tries, path):
                return path[:size]
        return None

    def are_clear(self, start: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each posture of `rows`, (n, 7), whether nothing touches."""
        verdicts = np.empty(len(rows), bool)
        mark_clear(self._packer.pack(start), np.ascontiguousarray(rows, float), verdicts)
        return verdicts
