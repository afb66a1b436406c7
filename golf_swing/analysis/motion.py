"""Smooths joint angles and differentiates them, leaving the impact's jolt out of both."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

_ORDER = 3


class Kinematics(NamedTuple):
    """Each is (frames, coordinates)."""

    q: np.ndarray
    dq: np.ndarray
    ddq: np.ndarray


def smooth(poses: np.ndarray, rate: float, cutoff: float, jolt: float | None = None) -> Kinematics:
    """Whittaker's smoother, which halves the amplitude at `cutoff` hertz.

    The ball takes a quarter of the head's speed at once. Smoothing over that would lower the speed
    before it, and be read as a torque. So each velocity may jump at `jolt`, in frames.
    """
    differences = sparse.identity(len(poses), format="csr")
    for _ in range(_ORDER):
        differences = differences[1:] - differences[:-1]
    stiffness = (2 * np.sin(np.pi * cutoff / rate)) ** (-2 * _ORDER)
    smoothed = splu(
        (sparse.identity(len(poses)) + stiffness * differences.T @ differences).tocsc()
    ).solve

    since, jump = np.zeros(len(poses)), np.zeros(poses.shape[1])
    if jolt is not None:
        since = np.maximum(np.arange(len(poses)) - jolt, 0) / rate
        kink = since - smoothed(since)
        jump = kink @ poses / (kink @ since)
    q = smoothed(poses - np.outer(since, jump))
    dq = np.gradient(q, 1 / rate, axis=0, edge_order=2)
    ddq = np.pad(np.diff(q, 2, axis=0) * rate**2, ((1, 1), (0, 0)), "edge")
    return Kinematics(q + np.outer(since, jump), dq + np.outer(since > 0, jump), ddq)
