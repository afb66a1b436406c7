"""The Panda's visual meshes with a tenth of their triangles, for the pictures that policies see."""

from pathlib import Path

import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.cache import Meshes, MeshPart, cache_file, load_meshes, packed, unpacked
from panda_core.meshes.packages import find_mesh_package
from panda_core.meshes.reading import distinct_rows, unit_rows
from panda_core.meshes.store import Arrays, cache_folder, cached

# With so little aggression, the library stops at an error of its own, not at a count of faces. So
# a mesh that is magnified more keeps more detail, and the wrist camera is close to the hand.
_AGGRESSION = 3
_MAGNIFICATION, _MAGNIFICATIONS = 4, {"hand": 10, "finger": 40}
_SMOOTH = 0.75  # The least cosine between two faces that are shaded as one surface.


def simplified_file() -> Path:
    """Trained policies depend on these meshes, so how they are made must not change."""
    return cache_folder() / "simplified_meshes_1.npz"


def require_meshes() -> None:
    """Raises ModelError, saying what to install, if `load_simplified` would find none."""
    if not (simplified_file().is_file() or cache_file().is_file() or find_mesh_package()):
        raise ModelError(
            "these pictures show the arm's meshes, which are not installed. In the checkout, run: "
            'pip install ".[meshes]"'
        )


def load_simplified() -> Meshes:
    return cached(simplified_file(), _simplify_all, unpacked)


def _simplify_all() -> Arrays:
    require_meshes()
    return packed(
        {
            name: [_simplified(part, _MAGNIFICATIONS.get(name, _MAGNIFICATION)) for part in parts]
            for name, parts in load_meshes().items()
        }
    )


def _simplified(part: MeshPart, magnification: float) -> MeshPart:
    """Its border stays, so that no crack opens between two colours."""
    from fast_simplification import simplify

    vertices, indices = distinct_rows(part.vertices.astype(float).round(6))
    vertices, faces = simplify(
        magnification * vertices,
        indices[part.faces],
        target_count=4,
        agg=_AGGRESSION,
        preserve_border=True,
    )
    corners = np.c_[vertices[faces.ravel()] / magnification, _normals(vertices, faces)]
    points, faces = distinct_rows(corners.astype(np.float32))
    return MeshPart(points[:, :3], points[:, 3:], faces.reshape(-1, 3).astype(np.int32), part.rgba)


def _normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """One for each corner: the mean, by area, of the faces there that no sharp edge parts."""
    first, second, third = vertices[faces.T]
    areas, normals = np.cross(second - first, third - first), np.zeros((faces.size, 3))
    directions = unit_rows(areas)
    for vertex in range(len(vertices)):
        around = (corners := np.flatnonzero(faces == vertex)) // 3
        normals[corners] = (directions[around] @ directions[around].T > _SMOOTH) @ areas[around]
    return unit_rows(normals)
