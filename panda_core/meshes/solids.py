"""What a surface encloses: its separate pieces, its mass, and whether it is convex."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.reading import Surface, distinct_rows

_FLAT = 1e-6  # Of its length.
_SMALL_HOLES = 0.05  # Of the surface's area.
# A mesh counts as convex if it fills so much of its hull, and has no dent that is deeper than so
# much of its thickness. That lets the noise of a scan pass, but no drilled hole.
_LEAST_FILLED, _DEEPEST_DENT = 0.97, 0.02
_MOST_DISTANCES = 10**7


class Solid(NamedTuple):
    """At density 1. The tensor is about the centre."""

    volume: float
    center: np.ndarray
    tensor: np.ndarray


def is_flat(vertices: np.ndarray) -> bool:
    corners = vertices - vertices[0]
    return bool(np.linalg.matrix_rank(corners, _FLAT * np.ptp(corners, axis=0).max()) < 3)


def welded(surface: Surface) -> Surface:
    """Mends what exporters leave: a corner rounded in several ways, and faces turned over."""
    size = np.ptp(surface.vertices, axis=0).max() or 1.0
    places, corners = distinct_rows((surface.vertices / size).round(6) + 0.0)
    places[corners] = surface.vertices
    mended = Surface(places, corners[surface.faces], np.zeros((0, 2)))
    if is_closed(mended):
        return mended
    faces, count = mended.faces, len(mended.faces)
    first, second = _twins(edges := _edges(faces))
    # Each face is here twice, as it is and turned over, and is linked to neighbours that agree.
    agreeing = second // 3 + count * (edges[first, 0] == edges[second, 0])
    links = np.c_[first // 3, agreeing]
    labels = _groups(2 * count, np.vstack([links, (links + count) % (2 * count)]))
    votes = np.bincount(labels[:count], minlength=2 * count)
    as_is, turned = labels[:count], labels[count:]
    is_wrong = (votes[as_is] < votes[turned]) | ((votes[as_is] == votes[turned]) & (as_is > turned))
    return mended._replace(faces=np.where(is_wrong[:, None], faces[:, ::-1], faces))


def pieces_of(surface: Surface) -> list[Surface]:
    """Of a welded surface: solids that at most touch, or else patches that share no corner."""
    edges, faces = _edges(surface.faces), surface.faces
    twins = np.c_[_twins(edges)]
    labels = _groups(len(faces), twins // 3)
    # The same corner in two pieces is two corners.
    _, apart = np.unique(labels[:, None] * 2**32 + faces, return_inverse=True)
    if not is_closed(surface._replace(faces=apart.reshape(-1, 3))):
        labels = _groups(len(surface.vertices), edges)[faces[:, 0]]
    order, pieces = np.argsort(labels, kind="stable"), []
    for own in np.split(faces[order], np.flatnonzero(np.diff(labels[order])) + 1):
        used, corners = np.unique(own, return_inverse=True)
        pieces.append(Surface(surface.vertices[used], corners.reshape(-1, 3), surface.uv))
    return pieces


def is_closed(surface: Surface) -> bool:
    """Whether a welded surface has no hole, and all its faces look the same way."""
    return not len(_rims(surface))


def is_manifold(closed: Surface) -> bool:
    """Whether each edge belongs to just two faces."""
    return 2 * len(_twins(_edges(closed.faces))[0]) == closed.faces.size


def facing_out(closed: Surface) -> Surface:
    return closed if volume_of(closed) > 0 else closed._replace(faces=closed.faces[:, ::-1])


def enclosed_by(surface: Surface) -> tuple[Solid, bool]:
    """With its holes closed, and whether that is sure. If it encloses nothing, its hull counts."""
    solid, is_sure = None, True
    if len(surface.faces):
        closed, is_sure = capped(surface := welded(surface))
        is_open = len(closed.faces) > len(surface.faces)
        # What has no dent is closed better by its hull than by fans.
        if not is_open or _has_dents(surface, hull_of(surface.vertices), 1e-4):
            solid = solid_of(closed)
    if not (solid := solid or solid_of(hull_of(surface.vertices))):
        raise ModelError("the mesh is flat, and needs some thickness")
    return solid, is_sure


def capped(surface: Surface) -> tuple[Surface, bool]:
    """A welded surface with a fan of triangles over each hole, and whether the holes are small."""
    vertices, rims = surface.vertices, _rims(surface)
    _, holes = np.unique(_groups(len(vertices), rims)[rims[:, 0]], return_inverse=True)
    np.add.at(middles := np.zeros((holes.max(initial=-1) + 1, 3)), holes, vertices[rims[:, 0]])
    vertices = np.vstack([vertices, middles / np.bincount(holes)[:, None]])
    caps = np.c_[rims[:, ::-1], len(surface.vertices) + holes]
    areas = [
        np.linalg.norm(normals_of(vertices[each]), axis=1).sum() for each in (caps, surface.faces)
    ]
    closed = Surface(vertices, np.vstack([surface.faces, caps]), surface.uv)
    return closed, bool(areas[0] <= _SMALL_HOLES * areas[1])


def as_wall(shell: Surface, thickness: float) -> Surface:
    """The closed surface of a thin wall, in whose middle a welded, open one lies."""
    normals, count, rims = np.zeros_like(shell.vertices), len(shell.vertices), _rims(shell)
    np.add.at(normals, shell.faces, _unit(normals_of(shell.vertices[shell.faces]))[:, None])
    half = _unit(normals) * thickness / 2
    start, end = rims.T
    band = np.c_[end, start, start + count], np.c_[end, start + count, end + count]
    faces = np.vstack([shell.faces, shell.faces[:, ::-1] + count, *band])
    return Surface(np.vstack([shell.vertices + half, shell.vertices - half]), faces, shell.uv)


def solid_of(surface: Surface) -> Solid | None:
    """What a closed surface encloses. None if no real body has such a mass."""
    from trimesh.triangles import mass_properties

    middle, size = surface.vertices.mean(axis=0), np.ptp(surface.vertices, axis=0).max()
    with np.errstate(all="ignore"):
        unit: Any = mass_properties((surface.vertices - middle)[surface.faces] / size)
    if not abs(unit.volume) >= 1e-9:
        return None
    tensor = np.sign(unit.volume) * unit.inertia  # All its faces may look inwards.
    least, second, most = np.linalg.eigvalsh(tensor)
    if least <= 0 or least + second < most:
        return None
    return Solid(abs(unit.volume) * size**3, middle + unit.center_mass * size, tensor * size**5)


def hull_of(vertices: np.ndarray) -> Surface:
    """The convex hull, by MuJoCo's Qhull. `vertices` must not be flat."""
    middle, size = vertices.mean(axis=0), np.ptp(vertices, axis=0).max()
    spec = mujoco.MjSpec()
    spec.add_mesh(name="hull", uservert=((vertices - middle) / size).ravel())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="hull")
    used, corners = np.unique(spec.compile().mesh_face, return_inverse=True)
    return Surface(vertices[used], corners.reshape(-1, 3), np.zeros((0, 2)))


def is_convex(surface: Surface) -> bool:
    """Whether its hull can stand for a welded surface. One with a large opening is a shell."""
    if is_flat(surface.vertices):
        return False
    closed, has_small_holes = capped(surface)
    if not has_small_holes:
        return False
    hull = hull_of(surface.vertices)
    filled = abs(volume_of(closed) / volume_of(hull))
    is_hull = abs(filled - 1) < 1e-6
    return is_hull or (filled >= _LEAST_FILLED and not _has_dents(surface, hull, _DEEPEST_DENT))


def _has_dents(surface: Surface, hull: Surface, depth: float) -> bool:
    """Whether a face lies deeper under the hull than that share of its thickness."""
    corners = hull.vertices[hull.faces]
    lengths = np.linalg.norm(normals := normals_of(corners), axis=1)
    sound = lengths > 1e-6 * lengths.max()  # A sliver's normal is mostly rounding.
    normals = normals[sound] / lengths[sound, None]
    offsets = np.sum(normals * corners[sound, 0], axis=1)
    points = surface.vertices[surface.faces].mean(axis=1)
    points = points[:: 1 + len(points) * len(normals) // _MOST_DISTANCES]
    deepest = (offsets - points @ normals.T).min(axis=1).max()
    thickness = 2 * (offsets - normals @ corners.mean(axis=(0, 1))).min()
    return bool(deepest > depth * thickness)


def volume_of(closed: Surface) -> float:
    """Negative if its faces look inwards."""
    corners = (closed.vertices - closed.vertices[0])[closed.faces]
    return float(np.sum(normals_of(corners) * corners[:, 0]) / 6)


def normals_of(corners: np.ndarray) -> np.ndarray:
    """Each is twice as long as its triangle is large."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)


def _edges(faces: np.ndarray) -> np.ndarray:
    return np.c_[faces.ravel(), np.roll(faces, -1, axis=1).ravel()]


def _keys(edges: np.ndarray) -> np.ndarray:
    """A number for each, whichever way it runs."""
    start, end = edges.T.astype(np.int64)
    return np.minimum(start, end) << 32 | np.maximum(start, end)


def _twins(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two indices in `edges` of each that belongs to just two faces."""
    _, which, uses = np.unique(_keys(edges), return_inverse=True, return_counts=True)
    shared = np.flatnonzero(uses[which] == 2)
    shared = shared[np.argsort(which[shared], kind="stable")]
    return shared[::2], shared[1::2]


def _rims(surface: Surface) -> np.ndarray:
    """Each edge, as often as faces run along it without one that runs back."""
    edges = _edges(surface.faces)
    keys, which = np.unique(_keys(edges), return_inverse=True)
    surplus: np.ndarray = np.bincount(which, np.sign(edges[:, 1] - edges[:, 0])).astype(int)
    ends = np.c_[np.divmod(keys, 2**32)]
    return np.repeat(np.where(surplus[:, None] > 0, ends, ends[:, ::-1]), np.abs(surplus), axis=0)


def _groups(count: int, edges: np.ndarray) -> np.ndarray:
    """For each vertex, the lowest one that edges connect it with."""
    labels = np.arange(count)
    while np.diff(ends := labels[edges], axis=1).any():
        np.minimum.at(labels, ends.max(axis=1), ends.min(axis=1))
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return labels
