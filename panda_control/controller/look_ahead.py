"""Looks along the way that a velocity or a target takes, for the arm's own body."""

import math

import numpy as np

from panda_core.collision import CollisionChecker
from panda_core.dynamics import Dynamics

RENEWAL = 0.02 - 1e-6  # Seconds between two looks.
HORIZON = 0.4  # Seconds. The arm never heads faster for an end than would reach it in this time.
_STEP = 0.03  # Radians.
_SINGULAR = 0.05  # The Jacobian's smallest singular value, below which no twist leads.


class LookAhead:
    """`arm` and `itself` are for this class and its users alone."""

    def __init__(self, arm: Dynamics, itself: CollisionChecker) -> None:
        self.arm, self._itself = arm, itself

    def room(
        self,
        q: np.ndarray,
        fingers: np.ndarray,
        way: np.ndarray,
        needed: float,
        avoids_singularity: bool = False,
    ) -> float:
        """Radians along `way`, whose largest entry is 1. Infinite if there are `needed` or more."""
        is_free = not self._itself.collision(np.r_[q, fingers])
        least = min(_SINGULAR, self._leverage(q) - 1e-5) if avoids_singularity else -1
        for steps in range(1, math.ceil(needed / _STEP) + 3):
            there = q + steps * _STEP * way
            touches = is_free and self._itself.collision(np.r_[there, fingers])
            if touches or (least > 0 and self._leverage(there) < least):
                return max(steps - 2, 0) * _STEP
        return math.inf

    def _leverage(self, q: np.ndarray) -> float:
        return float(np.linalg.svd(self.arm.update(q).jacobian(), compute_uv=False)[-1])
