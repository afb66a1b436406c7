"""Capsules and cylinders as meshes. MuJoCo's own have up to 24 times as many triangles."""

import numpy as np

from panda_core.meshes.cache import MeshPart

_CAP_RINGS = 4


def capsule(radius: float, half_length: float, slices: int, rgba: np.ndarray) -> MeshPart:
    angles = np.linspace(0, np.pi / 2, _CAP_RINGS + 1)
    outwards = np.c_[np.cos(angles), np.sin(angles)]
    outwards[-1, 0] = 0
    return _revolved(np.c_[radius * outwards + (0, half_length), outwards], slices, rgba)


def cylinder(radius: float, half_length: float, slices: int, rgba: np.ndarray) -> MeshPart:
    top = [(radius, half_length, 1, 0), (radius, half_length, 0, 1), (0, half_length, 0, 1)]
    return _revolved(np.array(top), slices, rgba)


def _revolved(top: np.ndarray, slices: int, rgba: np.ndarray) -> MeshPart:
    """`top` is the upper half of the outline, going up, as rows of r, z and the normal's r, z."""
    outline = np.vstack([top[::-1] * (1, -1, 1, -1), top])
    angles = 2 * np.pi * np.arange(slices) / slices
    around = np.c_[np.cos(angles), np.sin(angles), np.ones(slices)]
    vertices, normals = (
        (outline[:, None, columns] * around).reshape(-1, 3).astype(np.float32)
        for columns in ([0, 0, 1], [2, 2, 3])
    )
    here = np.arange(len(vertices)).reshape(-1, slices)
    beside = np.roll(here, -1, axis=1)
    lower, upper = (here[:-1], beside[:-1], beside[1:]), (here[:-1], beside[1:], here[1:])
    faces = np.stack([lower, upper], axis=-1).reshape(3, -1).T
    corners = vertices[faces]
    has_area = (corners != np.roll(corners, 1, axis=1)).any(axis=2).all(axis=1)
    return MeshPart(vertices, normals, faces[has_area].astype(np.int32), rgba)
