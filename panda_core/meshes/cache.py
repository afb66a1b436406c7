"""The Panda's visual meshes as arrays, converted from COLLADA (which MuJoCo cannot read) once."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from panda_core.errors import ModelError
from panda_core.meshes.packages import MESH_NAMES, PYPI_PACKAGE, ROS_PACKAGE, find_mesh_package
from panda_core.meshes.store import Arrays, cache_folder, cached


class MeshPart(NamedTuple):
    """The triangles of one colour in a link's mesh, in the link's frame."""

    vertices: NDArray[np.float32]  # (n, 3), m
    normals: NDArray[np.float32]  # (n, 3)
    faces: NDArray[np.int32]  # (m, 3), indices of vertices
    rgba: NDArray[np.float32]  # (4,), 0 to 1


Meshes = dict[str, list[MeshPart]]


def cache_file() -> Path:
    """The one file that holds every converted mesh. Its number changes with its layout."""
    return cache_folder() / "visual_meshes_1.npz"


def load_meshes() -> Meshes:
    """The parts of each of `MESH_NAMES`. Once cached, they need no mesh package.

    Raises ModelError, saying what to install, if they are neither cached nor convertible.
    """
    return cached(cache_file(), _converted, unpacked)


def _converted() -> Arrays:
    package = find_mesh_package()
    if package is None:
        raise ModelError(f"no meshes are installed: install {ROS_PACKAGE} or {PYPI_PACKAGE}")
    return packed({name: _convert(package.visual_file(name)) for name in MESH_NAMES})


def packed(meshes: Meshes) -> Arrays:
    arrays = {}
    for name, parts in meshes.items():
        arrays[name] = np.array(len(parts))
        for index, part in enumerate(parts):
            arrays |= {f"{name}.{index}.{field}": array for field, array in part._asdict().items()}
    return arrays


def _convert(collada_file: Path) -> list[MeshPart]:
    import trimesh

    # `scene.dump()` would place the pieces too, but drops the file's normals, and trimesh needs
    # SciPy to make new ones.
    scene: Any = trimesh.load_scene(collada_file)
    by_colour = defaultdict(list)  # A MuJoCo mesh has one colour.
    for node in scene.graph.nodes_geometry:
        placement, name = scene.graph[node]
        piece, linear = scene.geometry[name], placement[:3, :3]
        vertices = piece.vertices @ linear.T + placement[:3, 3]
        normals = trimesh.unitize(piece.vertex_normals @ np.linalg.inv(linear))
        colour = tuple(piece.visual.material.baseColorFactor)
        by_colour[colour].append(np.c_[vertices, normals][piece.faces])
    parts = []
    for colour, pieces in by_colour.items():
        corners = np.vstack(pieces).astype(np.float32)
        # Corners merge only where their normals agree too, which keeps edges sharp.
        points, faces = np.unique(corners.reshape(-1, 6), axis=0, return_inverse=True)
        rgba = np.array(colour, dtype=np.float32) / np.float32(255)
        parts.append(
            MeshPart(points[:, :3], points[:, 3:], faces.reshape(-1, 3).astype(np.int32), rgba)
        )
    return parts


def unpacked(arrays: Arrays) -> Meshes:
    return {
        name: [
            MeshPart(*(arrays[f"{name}.{index}.{field}"] for field in MeshPart._fields))
            for index in range(int(arrays[name]))
        ]
        for name in MESH_NAMES
    }
