"""Looks along the way that a velocity or a target takes, for the arm's own body."""

import math

import numpy as np

from panda_control.motion.surroundings import Surroundings
from panda_core.dynamics import Dynamics
from panda_core.scene import Scene

RENEWAL = 0.02 - 1e-6  # Seconds between two looks.
HORIZON = 0.4  # Seconds. The arm never heads faster for an end than would reach it in this time.
_STEP, _NUDGE = 0.03, 0.002  # Radians.
_SINGULAR = 0.05  # The Jacobian's smallest singular value, below which no twist leads.


class LookAhead:
    """`arm` is for this class and its users alone."""

    def __init__(self, scene: Scene, arm: Dynamics) -> None:
        self.arm, self._around = arm, Surroundings(scene, scene.arm(arm.arm.name))
        self._around.ignore_the_world()

    def room(
        self,
        q: np.ndarray,
        fingers: np.ndarray,
        way: np.ndarray,
        needed: float,
        avoids_singularity: bool = False,
    ) -> float:
        """Radians along `way`, whose largest entry is 1. Infinite if there are `needed` or more."""
        is_free = not self._touches(q, fingers)
        least = min(_SINGULAR, self._leverage(q) - 1e-5) if avoids_singularity else -1
        for steps in range(1, math.ceil(needed / _STEP) + 3):
            there = q + steps * _STEP * way
            touches = is_free and self._touches(there, fingers)
            if touches or (least > 0 and self._leverage(there) < least):
                return max(steps - 2, 0) * _STEP
        return math.inf

    def gaps(self, q: np.ndarray, fingers: np.ndarray) -> dict[tuple[int, int], float]:
        """The metres between each two bodies of the arm that are near each other."""
        self._around.data.qpos[self._around.arm.qpos[7:]] = fingers
        return {pair: gap.distance for pair, gap in self._around.gaps(q).items()}

    def slopes(
        self, q: np.ndarray, fingers: np.ndarray, gaps: dict[tuple[int, int], float]
    ) -> np.ndarray:
        """(len(gaps), 7): by how many metres each of these grows for a radian of each joint."""
        nudged = [self.gaps(q + step, fingers) for step in _NUDGE * np.eye(7)]
        growth = [[each.get(pair, gap) - gap for each in nudged] for pair, gap in gaps.items()]
        return np.array(growth) / _NUDGE

    def _touches(self, q: np.ndarray, fingers: np.ndarray) -> bool:
        return any(gap < 0 for gap in self.gaps(q, fingers).values())

    def _leverage(self, q: np.ndarray) -> float:
        return float(np.linalg.svd(self.arm.update(q).jacobian(), compute_uv=False)[-1])
