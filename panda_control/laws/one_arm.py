"""The few operations that differ between one arm and many, so that a law is written once.

For one arm, MuJoCo's and Python's own are several times faster than NumPy's.
`many_arms` has those for many.
"""

import math
from importlib import import_module
from typing import Any

import mujoco
import numpy as np

from panda_core import spatial as poses


class OneArm:
    """What is a number here is a column, (arms, 1), for many."""

    apply = dot = staticmethod(np.dot)
    least, most, anywhere = staticmethod(min), staticmethod(max), staticmethod(bool)
    rotation_vector = staticmethod(poses.rotation_vector)
    rotation_from_vector = staticmethod(poses.rotation_from_vector)

    @staticmethod
    def times_transposed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first.dot(second.T)

    @staticmethod
    def length(vector: np.ndarray) -> Any:
        return math.hypot(*vector.tolist())

    @staticmethod
    def largest(vector: np.ndarray) -> Any:
        """The largest magnitude."""
        return max(map(abs, vector.tolist()))

    @staticmethod
    def share_within(vector: np.ndarray, length: float) -> Any:
        """The factor, at most 1, that makes `vector` no longer than `length`."""
        norm = math.hypot(*vector.tolist())
        return length / norm if norm > length else 1.0

    @staticmethod
    def solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """For a positive definite matrix. Both arguments may be overwritten."""
        mujoco.mju_cholFactor(matrix, 0)
        mujoco.mju_cholSolve(vector, matrix, vector)
        return vector


def operations_for(vector: np.ndarray) -> Any:
    """The controller does not import numba for those of many arms."""
    return OneArm if vector.ndim == 1 else import_module("panda_control.laws.many_arms")
