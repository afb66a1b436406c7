"""The few operations that differ between one arm and many, so that a law is written once.

For one arm, MuJoCo's and Python's own are several times faster than NumPy's.
"""

import math
from typing import Any

import mujoco
import numpy as np

from panda_core import spatial as poses

_SKEW = np.cross(np.eye(3)[:, None], np.eye(3)[None]).transpose(0, 2, 1).reshape(3, 9)


class OneArm:
    apply = staticmethod(np.dot)
    rotation_vector = staticmethod(poses.rotation_vector)
    rotation_from_vector = staticmethod(poses.rotation_from_vector)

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


class ManyArms:
    """The same, with a first axis for the arms."""

    @staticmethod
    def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return (matrices @ vectors[..., None])[..., 0]

    @staticmethod
    def share_within(vectors: np.ndarray, length: float) -> Any:
        norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
        return np.minimum(length / np.maximum(norms, 1e-300), 1)

    @staticmethod
    def solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return np.linalg.solve(matrices, vectors[..., None])[..., 0]

    @staticmethod
    def rotation_vector(rotations: np.ndarray) -> np.ndarray:
        axis = rotations.reshape(-1, 9) @ _SKEW.T / 2
        sine = np.linalg.norm(axis, axis=-1, keepdims=True)
        cosine = (np.trace(rotations, axis1=1, axis2=2)[:, None] - 1) / 2
        vectors = axis * np.arctan2(sine, cosine) / np.maximum(sine, 1e-300)
        for row in np.flatnonzero(cosine < -0.99):  # Near half a turn, that axis is lost.
            vectors[row] = poses.rotation_vector(rotations[row])
        return vectors

    @staticmethod
    def rotation_from_vector(vectors: np.ndarray) -> np.ndarray:
        angle = np.linalg.norm(vectors, axis=-1)[:, None, None]
        skew = (vectors @ _SKEW).reshape(-1, 3, 3)
        half = np.sinc(angle / math.tau)
        return np.eye(3) + np.sinc(angle / math.pi) * skew + half * half / 2 * skew @ skew
