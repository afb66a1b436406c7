"""Reads users' meshes through trimesh, which is imported only when one is read."""

import io
import json
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ModelError
from panda_core.model_files import MAX_MODEL_BYTES, decoded, one_line
from panda_core.packages import resolve_uri

MESH_SUFFIXES = ".stl", ".obj", ".ply", ".glb", ".gltf", ".dae", ".off"
FORMATS = ", ".join(suffix[1:].upper() for suffix in MESH_SUFFIXES)
_LARGEST_UNSUSPECTED = 1.0  # Metres.
_STL_HEADER, _STL_FACE = 84, 50  # Bytes.
_FEWEST_VERTICES, _STL_MOST_FACES = 4, 200_000  # For MuJoCo.
_SMOOTH = 0.8  # The least cosine between a face and a vertex's normal, as MuJoCo has it.
_OBJ_PART = re.compile(rb"\n[ \t]*[og]\s")
_OBJ_FACE = re.compile(rb"\n[ \t]*f\s")
_OBJ_REMARK = re.compile(rb"(?m)^((?:v[tn]?|f) [^#\n]*)#.*")
_DECIMAL_COMMA = re.compile(rb"(?m)^(?:v|vertex)?[-+.\d eE\t]*\d,\d")

_logger = logging.getLogger(__name__)


class Surface(NamedTuple):
    """A mesh file or a part of one, in the file's axes."""

    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3), indices of vertices; none for a cloud of points
    uv: np.ndarray  # (3 m, 2), for each corner of a face; none unless every part has them
    color: tuple[float, ...] | None = None  # Red, green, blue and alpha, from 0 to 1.
    image: bytes = b""  # The file of its texture.

    def scaled(self, scale: ArrayLike) -> "Surface":
        faces = self.faces[:, ::-1] if (mirrors := np.prod(np.asarray(scale)) < 0) else self.faces
        uv = self.uv.reshape(-1, 3, 2)[:, ::-1].reshape(-1, 2) if mirrors else self.uv
        return self._replace(vertices=self.vertices * scale, faces=faces, uv=uv)


class _FilesBeside:
    """Finds for trimesh the materials, textures and buffers that a mesh file names."""

    def __init__(self, mesh: Path) -> None:
        self._mesh = mesh

    def get(self, name: str) -> bytes:
        """An exporter may write a URL, a path of its own machine, or options before the name."""
        written = name.strip().strip('"').replace("\\", "/")
        for each in written, unquote(written), written.rpartition(" ")[2]:
            for path in resolve_uri(each, self._mesh.parent), self._mesh.parent / Path(each).name:
                if os.path.isfile(path):
                    content = path.read_bytes()
                    return decoded(content).encode() if path.suffix.lower() == ".mtl" else content
        _logger.warning("%s names %s, which is missing.", self._mesh, written)
        raise FileNotFoundError(f"{written} is missing")

    __getitem__ = get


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
            mesh.name = mesh.name or path.stem
            fill(mesh, joined(read_parts(path)))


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
    vertices, faces, uv = surface[:3]
    if len(uv):  # An MJCF has one pair for each vertex, so vertices are doubled along the seams.
        rows, faces = distinct_rows(np.c_[faces.ravel(), uv, _sides(vertices, faces)])
        vertices, uv = vertices[rows[:, 0].astype(int)], rows[:, 1:3]
    spare = [vertices.mean(axis=0)] * (_FEWEST_VERTICES - len(vertices))
    mesh.uservert, mesh.userface = np.vstack([vertices, *spare]).ravel(), faces.ravel()
    uv = np.resize(uv, (len(uv) and len(vertices) + len(spare), 2))
    mesh.usertexcoord = np.ravel(uv * (1, -1) + (0, 1))  # MuJoCo's v runs downwards.


def _sides(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """For each corner, its face's rough direction if it lies on a sharp edge, and else zeros.

    MuJoCo lights a textured mesh by its vertices' normals alone, so such a vertex needs doubling.
    """
    first, second, third = vertices[faces.T]
    areas = np.repeat(np.cross(second - first, third - first), 3, axis=0)
    sums = np.transpose([np.bincount(faces.ravel(), column) for column in areas.T])
    own, shared = unit_rows(areas), unit_rows(sums)[faces.ravel()]
    return np.rint(4 * own) * ((own * shared).sum(axis=1, keepdims=True) < _SMOOTH)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """A row of zeros gives the z axis."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors / lengths.clip(1e-30), (0, 0, 1))


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` along the first axis, with the inverse, but several times as fast."""
    order = np.lexsort(rows.T[::-1])
    is_new = np.ones(len(rows), bool)
    is_new[1:] = np.diff(rows[order], axis=0).any(axis=1)
    inverse = np.empty(len(rows), int)
    inverse[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], inverse


def joined(parts: Sequence[Surface]) -> Surface:
    """One surface, with the colour and the texture of the first."""
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    corners = np.vstack([part.vertices for part in parts])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=False)])
    vertices, indices = distinct_rows((corners[faces.ravel()] if len(faces) else corners) + 0.0)
    has_uv = all(len(part.uv) for part in parts)
    uv = np.vstack([part.uv for part in parts])[: None if has_uv else 0]
    return parts[0]._replace(vertices=vertices, faces=indices[: faces.size].reshape(-1, 3), uv=uv)


def read_parts(path: Path, with_materials: bool = False) -> list[Surface]:
    """In the file's own axes. Only a DAE says what its unit is; other numbers count as metres."""
    try:
        parts = _parts(path, with_materials)
    except Exception as error:  # Each of trimesh's readers fails in its own ways.
        raise ModelError(f"the mesh {path} is damaged: {one_line(error)[:200]}") from None
    if not (parts := [part for part in parts if len(part.faces)] or parts):
        raise ModelError(f"the mesh {path} is empty, damaged or cut off")
    for part in parts:
        if not np.isfinite(part.vertices[part.faces] if len(part.faces) else part.vertices).all():
            raise ModelError(f"the mesh {path} has corners that are not finite")
    return parts


def _parts(path: Path, with_materials: bool) -> list[Surface]:
    import trimesh

    content, kind = path.read_bytes(), path.suffix[1:].lower()
    is_text = {"stl": not _is_binary_stl(content), "ply": b"format ascii" in content[:100]}
    if is_text.get(kind, kind in ("obj", "off", "gltf")):
        content = _plain_text(content, kind)
    beside: Any = _FilesBeside(path)
    scene: Any = trimesh.load_scene(
        io.BytesIO(content),
        file_type=kind,
        resolver=beside,
        process=False,
        skip_materials=not with_materials,
        split_objects=True,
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
            look = _color_and_image(piece.visual, bool(len(uv))) if with_materials else ()
            parts.append(Surface(vertices, faces, np.nan_to_num(uv).reshape(-1, 2), *look))
    return parts


def _plain_text(content: bytes, kind: str) -> bytes:
    """trimesh skips an OBJ's line that has a tab after its keyword, and fails on a remark there."""
    lines = (line.strip().replace("\t", " ") for line in decoded(content).splitlines())
    content = "\n".join(lines).encode()
    if kind == "gltf":
        json.loads(content)  # For a fault in it, trimesh would say that another file is missing.
    elif comma := _find(_DECIMAL_COMMA, b",", content):
        line = content.count(b"\n", 0, comma.start()) + 1
        raise ValueError(f"line {line} has a comma; numbers need decimal points and spaces")
    elif kind == "obj" and _find(_OBJ_REMARK, b"#", content):
        return _OBJ_REMARK.sub(rb"\1", content)
    return content


def _find(pattern: re.Pattern[bytes], sign: bytes, content: bytes) -> re.Match[bytes] | None:
    """Search no further than just past the last `sign`, which in most files is in the heading."""
    return pattern.search(content, 0, content.rfind(sign) + 2)


def _color_and_image(visual: Any, has_uv: bool) -> tuple[tuple[float, ...] | None, bytes]:
    """Opaque, since exporters disagree on which end of an alpha is clear."""
    material = getattr(visual, "material", None)
    image: Any = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    # An image that has not been decoded still holds its file. trimesh's placeholder has none.
    content = image.fp.getvalue() if has_uv and getattr(image, "fp", None) else b""
    if material is None:  # MuJoCo has no colours of vertices, so they are averaged.
        colors = getattr(visual, f"{visual.kind}_colors", ())
        color = np.mean(colors, axis=0) if len(colors) else None
    elif hasattr(material, "baseColorFactor"):
        color = material.baseColorFactor
    else:  # Beside a texture, an MTL's colour is only what the exporter showed without it.
        color = None if image else material.diffuse
    return None if color is None else (*(color[:3] / 255).tolist(), 1.0), content


def _is_binary_stl(content: bytes) -> bool:
    faces = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    return len(content) == _STL_HEADER + faces * _STL_FACE


def _mujoco_reads_whole(path: Path) -> bool:
    """Of an OBJ it keeps only the first part, and it loses the line after a byte-order mark.

    It also ends a number at a decimal comma, and refuses a face with a remark or a second line.
    """
    content, suffix = path.read_bytes(), path.suffix.lower()
    if suffix == ".stl":
        return _is_binary_stl(content) and len(content) < _STL_FACE * _STL_MOST_FACES
    if suffix != ".obj" or not content[:2].isascii() or b"\0" in content:
        return False
    content = content.replace(b"\r", b"\n")
    is_continued = b"\\\n" in content
    if is_continued or _find(_DECIMAL_COMMA, b",", content) or _find(_OBJ_REMARK, b"#", content):
        return False
    parts = _OBJ_PART.split(content)
    return sum(bool(_OBJ_FACE.search(b"\n" + part)) for part in parts) <= 1
