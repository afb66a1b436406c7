"""Finds a way round obstacles: one with room if there is one, and else a tight one."""

import math
from collections.abc import Sequence

import numpy as np

from panda_control.motion.kernels.search import BLOCK, Work, connect, shorten
from panda_control.motion.surroundings import Surroundings
from panda_control.motion.tilt import TiltLimit
from panda_core.collision.kernels.room import TIGHT
from panda_core.kernels.formula import WIDTH
from panda_core.kernels.jit import compiled

ROOM = 0.01  # Metres.
_LIMIT_ROOM = 0.1  # Radians.
_OPENING = 0.03  # Metres of room that it asks for with each radian from a tight start or goal.
_TILT_SLACK = 0.03  # Radians.
# How often each search may try to grow. Unlike a clock, this gives the same plan every time.
_ROOMY_TRIES, _UPRIGHT_TRIES, _LAST_TRIES = 1500, 6000, 30_000
_MOST_CORNERS = 500
# A draft looks at postures so many metres apart, and only its result is proven. The first leaves
# the robot's own bodies to that proof, since short ways seldom touch them. The last proves it all.
_DRAFTS = (0.2, True), (0.1, False), (0.05, False), (None, False)
_KEPT_ROOM = 0.2  # The share of the room that the proof asks for.


class Detours:
    """In the situation that `around` has at each call."""

    def __init__(self, around: Surroundings) -> None:
        self._around, checker = around, around.checker
        lower, upper = np.hstack([arm.robot.usable_range for arm in around.arms])
        inwards = np.minimum(_LIMIT_ROOM, (upper - lower) / 3)
        self._ranges = np.c_[lower + inwards, upper - inwards], np.c_[lower, upper]
        joints, nodes = len(lower), WIDTH * (max(_LAST_TRIES, _UPRIGHT_TRIES) // WIDTH + 1)
        self._work = Work(
            np.empty((2, nodes, joints)),
            np.empty((2, nodes // WIDTH, joints), BLOCK),
            np.empty((2, nodes), np.int64),
            np.empty((_MOST_CORNERS, joints)),
            *np.empty((2, 2, joints)),
        )
        links = checker.space.links
        self._range, self._tools = links["range"][1:], links[7::7]
        self._chords, self._verticals = self._tools["most_chord"], self._tools["vertical"]
        self._tool_axes = self._tools["in_world"][:, :3]
        checker.query["up"][0] = around.up
        self._connect = compiled(connect, checker.space, self._work, 0)
        self._shorten = compiled(shorten, checker.space, self._work, 0)

    def find(
        self, start: np.ndarray, goal: np.ndarray, tilts: Sequence[TiltLimit], share: float = 1.0
    ) -> np.ndarray | None:
        """The corners of a way, or None if the search gives up. Each arm has one of `tilts`.

        `share` is this search's part of the effort for a tight way, if there are other goals.
        """
        checker, ends = self._around.checker, np.array([start, goal])
        checker.set_ends(ends, ROOM)
        self._work.nodes[:, 0] = ends
        try:
            last_tries = int(share * (_UPRIGHT_TRIES if self._bound(tilts) else _LAST_TRIES))
            for room, tries, joint_range in zip(
                (ROOM, TIGHT), (_ROOMY_TRIES, last_tries), self._ranges, strict=True
            ):
                self._range[:], checker.query["random_state"][0] = joint_range, 0
                if (corners := self._search(room, tries)) is not None:
                    return corners
        finally:
            self._chords[:] = math.inf
        return None

    def _search(self, room: float, tries: int) -> np.ndarray | None:
        checker, work = self._around.checker, self._work
        for spacing, skips_own in _DRAFTS:
            checker.checkpoint()
            checker.ask(room, _OPENING, spacing, skips_own)
            if not (size := self._connect(checker.space, work, tries)):
                break
            corners = work.path[: self._shorten(checker.space, work, size)].copy()
            checker.ask(_KEPT_ROOM * room, _KEPT_ROOM * _OPENING)
            if spacing is None or checker.blocked_at(corners) is None:
                return corners
        return None

    def _bound(self, tilts: Sequence[TiltLimit]) -> bool:
        """Give the kernels the limits that bind, and tell whether any does."""
        around, least = self._around, min(tilt.most for tilt in tilts)
        around.checker.query["tilt_slack"][0] = slack = min(_TILT_SLACK, least / 10)
        for number, (arm, tilt) in enumerate(zip(around.arms, tilts, strict=True)):
            if tilt.most < math.pi:
                vertical = around.data.site_xmat[arm.tcp].reshape(3, 3) @ tilt.vertical
                self._verticals[number] = self._tool_axes[number] @ vertical
                # The second slack is for rounded corners and the tracking error.
                self._chords[number] = 2 * math.sin(tilt.most / 2 - slack)
        return least < math.pi
