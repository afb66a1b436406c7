"""Cuts a solid of few flat sides along those sides, by binary space partitioning.

The libraries choose their cuts from a grid, so they would fill a peg's hole or a narrow slot.
"""

import itertools

import numpy as np

from panda_core.meshes import solids
from panda_core.meshes.reading import Surface, distinct_rows

_MOST_FACES, _MOST_SIDES, _MOST_PARTS = 1000, 80, 64
_ON = 1e-5  # How near to a plane a point is on it, in a solid whose length is 1.
_Polygon = tuple[int, np.ndarray]  # The index of its plane, and its corners with a fourth 1.


def exact_parts(solid: Surface) -> list[np.ndarray]:
    """The corners of each, or none if it is too intricate. `solid` is closed, and faces out."""
    if len(solid.faces) > _MOST_FACES:
        return []
    origin, size = solid.vertices.min(axis=0), np.ptp(solid.vertices, axis=0).max()
    planes, polygons = _sides((solid.vertices - origin)[solid.faces] / size)
    if len(planes) > _MOST_SIDES:
        return []
    box = np.r_[np.c_[np.eye(3), -np.ones(3)], np.c_[-np.eye(3), np.zeros(3)]]
    pending, cells = [(polygons, box)], list[np.ndarray]()
    while pending:
        polygons, bounds = pending.pop()
        if not polygons:
            return []
        own = sorted({plane for plane, _ in polygons})
        beyond = np.sum(np.vstack([each for _, each in polygons]) @ planes[own].T > _ON, axis=0)
        if beyond.any():
            cut = planes[own[beyond.argmax()]]
            pending += [
                (_behind(polygons, side, planes), np.r_[bounds, [side]]) for side in (cut, -cut)
            ]
        else:
            cells.append(np.r_[bounds, planes[own]])
        if len(pending) + len(cells) > _MOST_PARTS:
            return []
    corners = (origin + size * _corners(cell) for cell in cells)
    parts = [each for each in corners if len(each) > 3 and not solids.is_flat(each)]
    # A surface that passes through itself has no clear inside.
    volume = sum(abs(solids.volume_of(solids.hull_of(part))) for part in parts)
    return parts if abs(volume / solids.volume_of(solid) - 1) < 1e-3 else []


def _sides(triangles: np.ndarray) -> tuple[np.ndarray, list[_Polygon]]:
    """A plane is a normal and an offset. Large triangles come first, as theirs are the surest."""
    normals = solids.normals_of(triangles)
    areas, planes, polygons = np.linalg.norm(normals, axis=1), np.zeros((0, 4)), []
    for index in np.argsort(-areas, kind="stable")[: np.sum(areas > _ON**2)]:
        corners, normal = np.c_[triangles[index], np.ones(3)], normals[index] / areas[index]
        fits = (np.abs(corners @ planes.T).max(axis=0) < _ON) & (planes[:, :3] @ normal > 0)
        if not fits.any():
            planes = np.r_[planes, [[*normal, -normal @ corners[0, :3]]]]
        polygons.append((int(fits.argmax()) if fits.any() else len(planes) - 1, corners))
    return planes, polygons


def _behind(polygons: list[_Polygon], cut: np.ndarray, planes: np.ndarray) -> list[_Polygon]:
    """What bounds the solid behind a plane."""
    kept = []
    for plane, corners in polygons:
        heights = corners @ cut
        heights[np.abs(heights) <= _ON] = 0
        if heights.min() < 0 < heights.max():
            clipped = []
            for start, end in zip(range(-1, len(corners)), range(len(corners)), strict=False):
                clipped += [corners[start]] * bool(heights[start] <= 0)
                if heights[start] * heights[end] < 0:
                    share = heights[start] / (heights[start] - heights[end])
                    clipped.append(corners[start] + share * (corners[end] - corners[start]))
            kept.append((plane, np.array(clipped)))
        elif heights.min() < 0 or (not heights.any() and planes[plane, :3] @ cut[:3] > 0):
            kept.append((plane, corners))
    return kept


def _corners(planes: np.ndarray) -> np.ndarray:
    """Of the space that is behind them all."""
    planes, _ = distinct_rows(planes)
    triples = planes[np.array(list(itertools.combinations(range(len(planes)), 3)))]
    triples = triples[np.abs(np.linalg.det(triples[..., :3])) > 1e-9]
    points = np.linalg.solve(triples[..., :3], -triples[..., 3:])[..., 0]
    inside = points[(points @ planes[:, :3].T + planes[:, 3]).max(axis=1) < 1e-7]
    return distinct_rows(inside.round(7) + 0.0)[0]
