"""The operations of `OneArm`, with a first axis for the arms.

They are compiled, since NumPy spends most of its time on the calls for such small rows.
"""

import functools
import math
from typing import Any

import numpy as np

from panda_core.kernels import spatial
from panda_core.kernels.jit import array_function

anywhere = np.any


def least(*values: Any) -> Any:
    return functools.reduce(np.minimum, values)


def most(*values: Any) -> Any:
    return functools.reduce(np.maximum, values)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return apply(first[:, None], second)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


@array_function
def largest(vectors: np.ndarray) -> np.ndarray:
    result = np.zeros((len(vectors), 1))
    for arm in range(len(result)):
        for part in range(vectors.shape[1]):
            result[arm, 0] = max(result[arm, 0], abs(vectors[arm, part]))
    return result


@array_function
def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    result = np.empty((len(matrices), matrices.shape[1]))
    for arm in range(len(result)):
        for row in range(result.shape[1]):
            total = 0.0
            for column in range(vectors.shape[1]):
                total += matrices[arm, row, column] * vectors[arm, column]
            result[arm, row] = total
    return result


def times_transposed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # A tuple's length is known to the compiler, which then unrolls the loops.
    return _times_transposed(first, second, (0,) * first.shape[1], (0,) * first.shape[2])


@array_function
def _times_transposed(
    first: np.ndarray, second: np.ndarray, rows: tuple[int, ...], columns: tuple[int, ...]
) -> np.ndarray:
    """Both have the same shape."""
    result = np.empty((len(first), len(rows), len(rows)))
    for arm in range(len(result)):
        for row in range(len(rows)):
            for column in range(len(rows)):
                total = 0.0
                for inner in range(len(columns)):
                    total += first[arm, row, inner] * second[arm, column, inner]
                result[arm, row, column] = total
    return result


@array_function
def share_within(vectors: np.ndarray, length: float) -> np.ndarray:
    result = np.ones((len(vectors), 1))
    for arm in range(len(result)):
        square = 0.0
        for part in range(vectors.shape[1]):
            square += vectors[arm, part] ** 2
        if square > length * length:
            result[arm, 0] = length / math.sqrt(square)
    return result


@array_function
def solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """By elimination, which positive definite matrices allow without pivots."""
    size = vectors.shape[1]
    for arm in range(len(vectors)):
        for pivot in range(size):
            for row in range(pivot + 1, size):
                factor = matrices[arm, pivot, row] / matrices[arm, pivot, pivot]
                vectors[arm, row] -= factor * vectors[arm, pivot]
                for column in range(row, size):
                    matrices[arm, row, column] -= factor * matrices[arm, pivot, column]
        for row in range(size - 1, -1, -1):
            for column in range(row + 1, size):
                vectors[arm, row] -= matrices[arm, row, column] * vectors[arm, column]
            vectors[arm, row] /= matrices[arm, row, row]
    return vectors


@array_function
def rotation_vector(rotations: np.ndarray) -> np.ndarray:
    result = np.empty((len(rotations), 3))
    for arm, rotation in enumerate(rotations):
        vector = spatial.rotation_vector(spatial.load_rotation(rotation))
        result[arm, 0], result[arm, 1], result[arm, 2] = vector
    return result


@array_function
def rotation_from_vector(vectors: np.ndarray) -> np.ndarray:
    result = np.empty((len(vectors), 3, 3))
    for arm, v in enumerate(vectors):
        angle = max(math.sqrt(v[0] ** 2 + v[1] ** 2 + v[2] ** 2), 1e-150)
        half_sine, half_cosine = math.sin(angle / 2) / angle, math.cos(angle / 2)
        outer, skew = 2 * half_sine**2, 2 * half_sine * half_cosine
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            result[arm, i, i] = 1 - outer * (v[j] ** 2 + v[k] ** 2)
            result[arm, i, j] = outer * v[i] * v[j] - skew * v[k]
            result[arm, j, i] = outer * v[i] * v[j] + skew * v[k]
    return result
