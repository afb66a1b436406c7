"""Reads users' meshes through trimesh, which is imported only when one is read."""

import io
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.model_files import MAX_MODEL_BYTES, decoded, one_line
from panda_core.packages import resolve_uri

MESH_SUFFIXES = ".stl", ".obj", ".ply", ".glb", ".gltf", ".dae", ".off"
FORMATS = ", ".join(suffix[1:].upper() for suffix in MESH_SUFFIXES)
_LARGEST_UNSUSPECTED = 1.0  # Metres.
_STL_HEADER, _STL_FACE = 84, 50  # Bytes.
_STL_MOST_FACES = 200_000  # For MuJoCo.
_OBJ_PART = re.compile(rb"\n[ \t]*[og]\s")
_OBJ_FACE = re.compile(rb"\n[ \t]*f\s")


class Surface(NamedTuple):
    """All the parts of a mesh file, each in its place."""

    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3), indices of vertices; none for a cloud of points
    uv: np.ndarray  # (3 m, 2), for each corner of a face; none unless every part has them

    def solid(self) -> tuple[float, np.ndarray, np.ndarray] | None:
        """The volume that it encloses, if it does, with its centre and its tensor at density 1."""
        from trimesh.triangles import mass_properties

        middle, size = self.vertices.mean(axis=0), np.ptp(self.vertices, axis=0).max()
        # Exporters round one corner in several ways.
        _, corners = np.unique((self.vertices / size).round(6) + 0.0, axis=0, return_inverse=True)
        faces = corners.ravel()[self.faces]
        start, end = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
        forth, back = start * len(corners) + end, end * len(corners) + start
        if not len(forth) or not np.array_equal(np.sort(forth), np.sort(back)):
            return None
        unit: Any = mass_properties((self.vertices - middle)[self.faces] / size)
        tensor = np.sign(unit.volume) * unit.inertia  # All its faces may look inwards.
        least, second, most = np.linalg.eigvalsh(tensor)
        if abs(unit.volume) < 1e-9 or least <= 0 or least + second < most:
            return None
        return abs(unit.volume) * size**3, middle + unit.center_mass * size, tensor * size**5


def units_advice(size: float) -> str:
    """What to add to any refusal of a mesh that is so many metres across."""
    if not size > _LARGEST_UNSUSPECTED:
        return ""
    return f"; the mesh is {size:.3g} m across, and a mesh's units must be metres"


def largest_mesh(model: mujoco.MjModel, geoms: Any = slice(None)) -> float:
    """How far across the largest mesh among these geoms is."""
    is_mesh = model.geom_type[geoms] == mujoco.mjtGeom.mjGEOM_MESH.value
    return 2 * model.geom_aabb[geoms][is_mesh, 3:].max(initial=0)


def read_meshes(spec: mujoco.MjSpec, folder: Path, limit: int | None = None) -> None:
    """Put the content of the mesh files into `spec`, whose own file is in `folder`.

    With `limit`, that many bytes of meshes are read, and no more. Without it, a file that MuJoCo
    reads whole stays a file, which keeps its normals and compiles faster. `file_of` finds either.
    """
    count = 0
    for mesh in spec.meshes:
        name = mesh.file.replace("\\", "/")
        name = Path(name).name if spec.strippath else name
        path = resolve_uri(name, folder / mesh.compiler.meshdir.replace("\\", "/"))
        if path.suffix.lower() not in MESH_SUFFIXES or not os.path.isfile(path):
            continue
        mesh.info = mesh.file = str(path.absolute())
        count += (size := path.stat().st_size)
        require_within(count, limit or count)
        if not limit and (size > MAX_MODEL_BYTES or _mujoco_reads_whole(path)):
            mesh.file = name if spec.strippath else mesh.file
        else:
            fill(mesh, read_surface(path))


def require_within(count: int, limit: int) -> None:
    """Of the bytes in mesh files, whose sizes in metres are not known yet."""
    if count > limit:
        raise ModelError(
            f"it is larger than the limit of {limit // 2**20} MB; simplify it, and mind that a "
            "mesh's units must be metres"
        )


def file_of(mesh: mujoco.MjsMesh) -> Path | None:
    """The one that `read_meshes` has found."""
    return Path(mesh.info) if os.path.isabs(mesh.info) else None


def fill(mesh: mujoco.MjsMesh, surface: Surface) -> None:
    mesh.file = mesh.content_type = ""
    mesh.uservert, mesh.userface = surface.vertices.ravel(), surface.faces.ravel()
    mesh.usertexcoord = np.ravel(surface.uv * (1, -1) + (0, 1))  # MuJoCo's v runs downwards.
    mesh.userfacetexcoord = np.arange(len(surface.uv))


def read_surface(path: Path) -> Surface:
    """In the file's own axes. Only a DAE says what its unit is; other numbers count as metres."""
    try:
        parts = _parts(path)
    except Exception as error:  # Each of trimesh's readers fails in its own ways.
        raise ModelError(f"the mesh {path} is damaged: {one_line(error)[:200]}") from None
    if not (parts := [part for part in parts if len(part.faces)] or parts):
        raise ModelError(f"the mesh {path} is empty, damaged or cut off")
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    corners = np.vstack([part.vertices for part in parts])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=False)])
    if len(faces):
        corners = corners[faces.ravel()]
    if not np.isfinite(corners).all():
        raise ModelError(f"the mesh {path} has corners that are not finite")
    vertices, indices = np.unique(corners + 0.0, axis=0, return_inverse=True)
    has_uv = all(len(part.uv) for part in parts)
    uv = np.vstack([part.uv for part in parts])[: None if has_uv else 0]
    return Surface(vertices, indices.ravel()[: faces.size].reshape(-1, 3), uv)


def _parts(path: Path) -> list[Surface]:
    import trimesh

    content, kind = path.read_bytes(), path.suffix[1:].lower()
    is_text = {"stl": not _is_binary_stl(content), "ply": b"format ascii" in content[:100]}
    if is_text.get(kind, kind in ("obj", "off")):
        content = "\n".join(line.strip() for line in decoded(content).splitlines()).encode()
    scene: Any = trimesh.load_scene(
        io.BytesIO(content),
        file_type=kind,
        resolver=trimesh.resolvers.FilePathResolver(str(path)),
        process=False,
        skip_materials=True,
    )
    parts = []
    for node in scene.graph.nodes_geometry:
        placement, name = scene.graph[node]
        piece = scene.geometry[name]
        if type(piece) in (trimesh.Trimesh, trimesh.PointCloud) and len(piece.vertices):
            unit = trimesh.units.unit_conversion(piece.units, "meters") if kind == "dae" else 1
            vertices = unit * trimesh.transform_points(piece.vertices, placement)
            faces = np.array(getattr(piece, "faces", []), int).reshape(-1, 3)
            faces = faces[:, ::-1] if np.linalg.det(placement) < 0 else faces
            uv = np.array(getattr(piece.visual, "uv", None))
            uv = uv[faces] if uv.shape == (len(vertices), 2) else np.zeros(0)
            parts.append(Surface(vertices, faces, uv.reshape(-1, 2)))
    return parts


def _is_binary_stl(content: bytes) -> bool:
    faces = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    return len(content) == _STL_HEADER + faces * _STL_FACE


def _mujoco_reads_whole(path: Path) -> bool:
    """Of an OBJ it keeps only the first part, and it loses the line after a byte-order mark."""
    content, suffix = path.read_bytes(), path.suffix.lower()
    if suffix == ".stl":
        return _is_binary_stl(content) and len(content) < _STL_FACE * _STL_MOST_FACES
    if suffix != ".obj" or not content[:2].isascii() or b"\0" in content:
        return False
    parts = _OBJ_PART.split(content.replace(b"\r", b"\n"))
    return sum(bool(_OBJ_FACE.search(b"\n" + part)) for part in parts) <= 1
