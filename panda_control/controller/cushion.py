"""Keeps the parts of a soft arm apart, since it strays from the way that was looked along."""

import math

import numpy as np

from panda_control.controller.look_ahead import LookAhead

_THICKNESS, _STIFFNESS, _DAMPING = 0.01, 10_000.0, 150.0  # m, N/m and N·s/m.


class Cushion:
    """For two parts that start nearer than its thickness, it is only as thick as their gap."""

    def __init__(self, look: LookAhead) -> None:
        self._look, self._thickness = look, dict[tuple[int, int], float]()
        self.is_near, self._usual = False, -math.inf

    def measure(self, q: np.ndarray, fingers: np.ndarray) -> None:
        gaps, self._slopes = self._look.gaps(q, fingers)
        self._thickness = {
            pair: min(max(gap, self._thickness.get(pair, self._usual)), _THICKNESS)
            for pair, gap in gaps.items()
        }
        self.is_near, self._usual = bool(gaps), _THICKNESS
        if gaps:
            depth = [self._thickness[pair] - gap for pair, gap in gaps.items()]
            self._depth_at_zero = depth + self._slopes @ q

    def __call__(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """The torques, while two parts were near at the last measurement."""
        depth = np.maximum(self._depth_at_zero - self._slopes @ q, 0)
        damping = _DAMPING * np.minimum(4 * depth / _THICKNESS, 1)  # It sets in with no step.
        return np.maximum(_STIFFNESS * depth - damping * (self._slopes @ dq), 0) @ self._slopes
