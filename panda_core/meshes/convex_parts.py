"""MuJoCo and the planner know only convex shapes, so a concave mesh is split into several."""

import importlib.util
import signal
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from panda_core.errors import ModelError
from panda_core.meshes import solids
from panda_core.meshes.exact_parts import exact_parts
from panda_core.meshes.reading import Surface, distinct_rows, joined
from panda_core.meshes.store import Arrays, file_for, read_arrays, write_arrays
from panda_core.render.helper import end_helper, start_helper

# How far a part may stand out from the mesh: so many metres, but within these shares of its length.
_TOLERANCE, _FINEST, _COARSEST = 0.004, 0.01, 0.025
# CoACD cuts exactly and into few parts, but needs a clean solid, and slows down with its faces.
_MOST_FACES_TO_CUT, _MOST_PIECES_TO_CUT = 6000, 8
_FACES_TO_KEEP = 4000
_MOST_PIECES = 256
_LIBRARIES = "coacd", "vhacdx", "fast_simplification"
_THINNEST = 0.001  # Of the mesh's length.
_CRASHES = -signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGXCPU


def convex_parts(parts: Sequence[Surface], name: str) -> list[np.ndarray]:
    """The corners of each, for a file's parts. There are none if the mesh is convex as it is."""
    contents = (array.tobytes() for part in parts for array in (part.vertices, part.faces))
    file = file_for("convex_parts_1", *contents)
    if (known := read_arrays(file, _unpacked)) is not None:
        return known
    if not is_concave(whole := joined(parts)):
        return []
    for library in _LIBRARIES:
        if not importlib.util.find_spec(library):
            raise ModelError(
                f"it is concave, and splitting it needs {library}; run: "
                f"pip install {' '.join(_LIBRARIES).replace('_', '-')}"
            )
    hulls = _split(parts, solids.welded(whole), name)
    sizes = np.array([len(corners) for corners in hulls])
    write_arrays(file, {"corners": np.vstack(hulls), "sizes": sizes})
    return hulls


def is_concave(surface: Surface) -> bool:
    has_shape = len(surface.faces) and not solids.is_flat(surface.vertices)
    return bool(has_shape) and not solids.is_convex(solids.welded(surface))


def _unpacked(arrays: Arrays) -> list[np.ndarray]:
    return np.split(arrays["corners"], np.cumsum(arrays["sizes"])[:-1])


def _split(parts: Sequence[Surface], whole: Surface, name: str) -> list[np.ndarray]:
    """A piece that is convex stays as it is, so a file that was split before is kept exactly."""
    # A file's parts may be solids that touch, or only the patches of one surface.
    own = (
        [solids.welded(joined([part])) for part in parts] if 1 < len(parts) <= _MOST_PIECES else []
    )
    bodies = own if own and all(map(solids.is_closed, own)) else [whole]
    pieces = [piece for body in bodies for piece in solids.pieces_of(body)]
    hulls, concave = [], []
    for piece in pieces if len(pieces) <= _MOST_PIECES else [whole]:
        if solids.is_convex(piece):
            hulls.append(solids.hull_of(piece.vertices).vertices)
        else:
            concave.append(piece)
    thinnest = _THINNEST * np.ptp(whole.vertices, axis=0).max()
    to_cut, rest = [], list[Surface]()
    for piece in concave:
        closed, has_small_holes = solids.capped(piece)
        is_thin = not has_small_holes and len(piece.faces) * 2 < _MOST_FACES_TO_CUT
        solid = solids.as_wall(piece, thinnest) if is_thin else closed
        may_cut = (has_small_holes or is_thin) and len(concave) <= _MOST_PIECES_TO_CUT
        if may_cut and (clean := _clean_solid(solid)):
            hulls += (exact := exact_parts(clean))
            to_cut += [] if exact else [clean]
        else:
            rest.append(closed if has_small_holes else piece)
    if to_cut or rest:
        with tqdm(
            desc=f"Splitting {name} into convex parts, once",
            total=len(to_cut) + bool(rest),
            bar_format="{desc}: {n} of {total} pieces, {elapsed}",
            disable=None,
        ) as progress:
            for piece in to_cut:
                hulls += (cut := _cut(piece, progress))
                rest += [] if cut else [piece]
                progress.update(bool(cut))
            if rest:
                hulls += (cut := _ask("vhacdx", joined(rest), 0, progress))
                progress.update(progress.total - progress.n)
                if not cut:
                    raise ModelError(f"{name} cannot be split into convex parts; repair the mesh")
    return [_thickened(corners, thinnest) for corners in hulls]


def _clean_solid(closed: Surface) -> Surface | None:
    """As CoACD needs it, if it can be had."""
    if len(closed.faces) > _MOST_FACES_TO_CUT:
        closed = _simplified(closed)
    is_clean = solids.is_closed(closed) and solids.is_manifold(closed) and solids.solid_of(closed)
    is_small = len(closed.faces) <= _MOST_FACES_TO_CUT
    return solids.facing_out(closed) if is_clean and is_small else None


def _simplified(surface: Surface) -> Surface:
    from fast_simplification import simplify

    size = np.ptp(surface.vertices, axis=0).max()  # Its thresholds are absolute.
    vertices, faces = simplify(surface.vertices / size, surface.faces, target_count=_FACES_TO_KEEP)
    # It leaves fins: two faces on the same corners, back to back.
    _, which = distinct_rows(np.sort(faces, axis=1))
    return Surface(vertices * size, faces[np.bincount(which)[which] == 1], surface.uv)


def _cut(solid: Surface, progress: tqdm) -> list[np.ndarray]:
    size = np.ptp(solid.vertices, axis=0).max()
    tolerance = float(np.clip(_TOLERANCE / size, _FINEST, _COARSEST))
    return _ask("coacd", solid, tolerance, progress)


def _ask(library: str, surface: Surface, tolerance: float, progress: tqdm) -> list[np.ndarray]:
    """There are no parts if the library crashes or runs out of time."""
    process, connection = start_helper("panda_core.meshes.splitting_program", library)
    try:
        connection.send((surface.vertices.tolist(), surface.faces.tolist(), tolerance))
        while not connection.poll(0.5):
            progress.refresh()
        answer = connection.recv()
    except (EOFError, ConnectionError):
        if process.wait() not in _CRASHES:  # What ended it says nothing about the mesh.
            raise ModelError("the program that splits meshes has ended") from None
        return []
    finally:
        end_helper(process)
        connection.close()
    return [np.array(corners) for corners in answer if len(corners)]


def _thickened(corners: np.ndarray, thinnest: float) -> np.ndarray:
    """A wall of no thickness gives a flat part, of which MuJoCo can make no hull."""
    centered = corners - corners.mean(axis=0)
    for axis in np.linalg.eigh(centered.T @ centered)[1].T:
        if np.ptp(centered @ axis) < thinnest / 10:
            corners = np.vstack([corners + axis * thinnest / 2, corners - axis * thinnest / 2])
    return corners
