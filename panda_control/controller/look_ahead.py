"""Looks along the way that a velocity or a target takes, for the arm's own body."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from panda_control.motion.surroundings import Surroundings
from panda_core.dynamics import Dynamics
from panda_core.scene import Scene

RENEWAL = 0.02 - 1e-6  # Seconds between two looks.
HORIZON = 0.4  # Seconds. The arm never heads faster for an end than would reach it in this time.
_STEP, _NUDGE = 0.03, 0.002  # Radians.
_NUDGES = _NUDGE * np.eye(8, 7, -1)
_SIGHT = 0.02  # Metres.
_SINGULAR = 0.05  # The Jacobian's smallest singular value, below which no twist leads.


class LookAhead:
    """`arm` is for this class and its users alone.

    A loop that must answer its robot first sets `postpones`, and calls `catch_up` afterwards.
    """

    postpones = False

    def __init__(self, scene: Scene, arm: Dynamics) -> None:
        self.arm, self._around = arm, Surroundings(scene, scene.arm(arm.arm.name))
        self._around.ignore_the_world()
        self._postponed = deque[Callable[[], object]]()
        self._fingers: list[float] | None = None

    def soon(self, look: Callable[[], object]) -> None:
        if self.postpones:
            self._postponed.append(look)
        else:
            look()

    def catch_up(self) -> None:
        """Do one look that was postponed, so that no cycle has two."""
        if self._postponed:
            self._postponed.popleft()()

    def room(
        self,
        q: np.ndarray,
        fingers: np.ndarray,
        way: np.ndarray,
        needed: float,
        avoids_singularity: bool = False,
    ) -> float:
        """Radians along `way`, whose largest entry is 1. Infinite if there are `needed` or more."""
        rows = q + np.outer(_STEP * np.arange(math.ceil(needed / _STEP) + 3), way)
        self._set_fingers(fingers)
        touches = self._around.checker.spares(rows) < 0
        least = min(_SINGULAR, self._leverage(q) - 1e-5) if avoids_singularity else -1
        for steps in range(1, len(rows)):
            if touches[steps] > touches[0] or (least > 0 and self._leverage(rows[steps]) < least):
                return max(steps - 2, 0) * _STEP
        return math.inf

    def gaps(
        self, q: np.ndarray, fingers: np.ndarray
    ) -> tuple[dict[tuple[int, int], float], np.ndarray]:
        """The metres between each two bodies of the arm that are near each other.

        Also gives by how much each gap grows for a radian of each joint, (n, 7).
        """
        self._set_fingers(fingers)
        found = self._around.checker.gaps(q + _NUDGES, _SIGHT + _NUDGE)
        near = {pair: gaps for pair, gaps in found.items() if gaps[0] < _SIGHT}
        slopes = np.array([(gaps[1:] - gaps[0]) / _NUDGE for gaps in near.values()])
        return {pair: float(gaps[0]) for pair, gaps in near.items()}, slopes

    def _set_fingers(self, fingers: np.ndarray) -> None:
        if (rounded := [round(each, 4) for each in fingers.tolist()]) != self._fingers:
            self._fingers = rounded
            self._around.set_fingers(np.array(rounded))

    def _leverage(self, q: np.ndarray) -> float:
        return float(np.linalg.svd(self.arm.update(q).jacobian(), compute_uv=False)[-1])
