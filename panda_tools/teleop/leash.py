"""Turns a person's twists into a pose target that stays near the arm."""

import numpy as np

from panda_core.spatial import rotation_from_vector, rotation_vector

# Each has metres and radians.
_LONGEST = np.array([0.04, 0.2])  # The target's lead.
_SLACK = np.array([0.004, 0.02])  # The lead that a release leaves, so that a tap beats friction.
_RETREAT = np.array([0.15, 0.6])  # Per second, and less than the controller's speed limits.
_BRAKING = 0.06  # Seconds of the arm's velocity that a release leaves, so that it does not rebound.


class LeashedTarget:
    """`pose` moves with the twists, so a load's sag does not add up as it would from the arm's."""

    def __init__(self, pose: np.ndarray) -> None:
        self.pose, self._arm, self._twist = pose.copy(), pose, np.zeros((2, 3))
        self._released = np.zeros((2, 3))  # The directions in which it still leads too far.

    def advance(self, twist: np.ndarray, arm: np.ndarray, dt: float) -> np.ndarray:
        """`arm` is the TCP's pose now, `dt` after that of the last call."""
        lead, velocity = _from_to(arm, self.pose), _from_to(self._arm, arm) / dt
        for part, (new, old) in enumerate(zip(twist.reshape(2, 3), self._twist, strict=True)):
            way = self._released[part]
            if old.any() and new @ old <= 0:  # After a release, the arm need not catch up.
                way[:] = old / np.linalg.norm(old)
            excess = lead[part] @ way - _SLACK[part] - _BRAKING * max(velocity[part] @ way, 0)
            if excess <= 0 or new @ way > 0:
                way[:] = 0
            lead[part] -= min(excess, _RETREAT[part] * dt) * way
            lead[part] += dt * new
            lead[part] /= max(np.linalg.norm(lead[part]) / _LONGEST[part], 1)
        self._arm, self._twist = arm, twist.reshape(2, 3)
        self.pose[:3, 3] = arm[:3, 3] + lead[0]
        self.pose[:3, :3] = rotation_from_vector(lead[1]) @ arm[:3, :3]
        return self.pose


def _from_to(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.array([end[:3, 3] - start[:3, 3], rotation_vector(end[:3, :3] @ start[:3, :3].T)])
