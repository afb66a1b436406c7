"""The Panda's visual meshes with a tenth of their triangles, for the pictures that policies see."""

from pathlib import Path

import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.cache import Meshes, MeshPart, cache_file, load_meshes, packed, unpacked
from panda_core.meshes.packages import find_mesh_package
from panda_core.meshes.reading import distinct_rows
from panda_core.meshes.store import Arrays, cache_folder, cached

# The share of the faces that stays. The wrist camera is close to the hand.
_SHARE, _SHARES = 0.06, {"hand": 0.2, "finger": 1.0}
_SCALE = 10  # The library's thresholds are absolute, and suit a mesh that is about 1 across.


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
            name: [_simplified(part, _SHARES.get(name, _SHARE)) for part in parts]
            for name, parts in load_meshes().items()
        }
    )


def _simplified(part: MeshPart, share: float) -> MeshPart:
    """Its border stays, so that no crack opens between two colours."""
    from fast_simplification import simplify

    vertices, indices = distinct_rows(part.vertices.astype(float).round(6))
    faces = indices[part.faces]
    _, edges = distinct_rows(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)))
    count = round(share * len(faces)) + int((np.bincount(edges) == 1).sum())
    if count >= len(faces):
        return part
    vertices, faces = simplify(_SCALE * vertices, faces, target_count=count, preserve_border=True)
    # Large faces count for more. At a sharp edge, MuJoCo takes the face's own normal.
    first, second, third = vertices[faces.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(second - first, third - first)[:, None])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals = np.where(lengths > 0, normals / lengths.clip(1e-30), (0, 0, 1))
    return MeshPart(
        (vertices / _SCALE).astype(np.float32),
        normals.astype(np.float32),
        faces.astype(np.int32),
        part.rgba,
    )
