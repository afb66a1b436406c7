"""A model's solid geoms, as the kernels take them."""

from itertools import product
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.collision import trees
from panda_core.collision.kernels import layout
from panda_core.collision.overlap import are_solid
from panda_core.scene.mjcf import hull_of
from panda_core.spatial import pose_from

_GEOMS = mujoco.mjtGeom
_SLAB = 100.0, 100.0, 2.0  # Metres: half the sides of the box that stands for a plane.
_EVERYWHERE = 1e6  # Metres.
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


class Shapes(NamedTuple):
    """`records` ends with the shape of a cloud, and a spare one. `geoms` has -1 for no geom.

    `vertices` are those of hulls and prisms, and `nodes` those of height fields.
    """

    records: np.ndarray
    geoms: np.ndarray
    vertices: np.ndarray
    nodes: np.ndarray


def shapes_of(model: mujoco.MjModel) -> Shapes:
    solid = np.flatnonzero(are_solid(model))
    bodies, starts = np.unique(model.geom_bodyid[solid], return_index=True)
    geoms = np.r_[np.insert(solid, starts[bodies > 0], -1), -1, -1]
    shapes, indices = np.zeros(len(geoms), layout.SHAPE), np.arange(len(geoms))
    shapes["owner"], shapes["after"] = indices, indices + 1
    vertices, nodes = [np.zeros((0, 3))], [np.zeros(0, layout.NODE)]
    for shape, geom in zip(shapes, geoms.tolist(), strict=True):
        if geom >= 0:
            _describe(shape, model, geom, vertices, nodes)
    for first, body in zip(np.flatnonzero(geoms < 0), bodies[bodies > 0], strict=False):
        own = shapes[shapes["body"] == body]
        shapes["owner"][first : first + len(own) + 1] = first
        _enclose(shapes[first], own)
        shapes["body"][first], shapes["after"][first] = body, first + len(own) + 1
    shapes["kind"][-2], shapes["half"][-2] = layout.CLOUD, _EVERYWHERE
    return Shapes(shapes, geoms, np.concatenate(vertices), np.concatenate(nodes))


def _describe(
    shape: np.void,
    model: mujoco.MjModel,
    geom: int,
    vertices: list[np.ndarray],
    nodes: list[np.ndarray],
) -> None:
    kind, (x, y, _) = _GEOMS(model.geom_type[geom]), model.geom_size[geom]
    shape["body"], shape["extent"] = model.geom_bodyid[geom], model.geom_rbound[geom]
    shape["in_body"] = pose_from(model.geom_pos[geom], model.geom_quat[geom])[:3].T
    shape["half"] = np.abs(model.geom_aabb[geom, :3]) + model.geom_aabb[geom, 3:]
    first_vertex = sum(map(len, vertices))
    if kind in (_GEOMS.mjGEOM_SPHERE, _GEOMS.mjGEOM_CAPSULE):
        shape["radius"], shape["half"] = x, (0, 0, y * (kind == _GEOMS.mjGEOM_CAPSULE))
    elif kind == _GEOMS.mjGEOM_CYLINDER:
        shape["disk"], shape["half"] = x, (0, 0, y)
    elif kind == _GEOMS.mjGEOM_ELLIPSOID:
        shape["kind"] = layout.ELLIPSOID
    elif kind == _GEOMS.mjGEOM_PLANE:
        shape["kind"], shape["half"] = layout.PLANE, _SLAB
        shape["in_body"][3] -= _SLAB[2] * shape["in_body"][2]
    elif kind == _GEOMS.mjGEOM_HFIELD:
        prisms, tree = trees.of_height_field(model, model.geom_dataid[geom])
        shape["kind"], shape["first_vertex"] = layout.TERRAIN, first_vertex
        shape["first"] = sum(map(len, nodes))
        shape["end"] = shape["first"] + len(tree)
        vertices.append(prisms)
        nodes.append(tree)
    elif kind != _GEOMS.mjGEOM_BOX:
        vertices.append(hull_of(model, model.geom_dataid[geom]))
        shape["kind"], shape["first"] = layout.HULL, first_vertex
        shape["end"] = first_vertex + len(vertices[-1])


def _enclose(bounds: np.void, shapes: np.ndarray) -> None:
    """Make `bounds` the box along a body's axes, and the sphere, around that body's shapes."""
    axes, centres = shapes["in_body"][:, :3], shapes["in_body"][:, 3:]
    half = shapes["half"] + shapes["disk"][:, None] * [1, 1, 0]
    corners = centres + (_CORNERS * half[:, None]) @ axes
    radii = shapes["radius"][:, None, None]
    lower, upper = (corners - radii).min(axis=(0, 1)), (corners + radii).max(axis=(0, 1))
    centre = (lower + upper) / 2
    by_corners = np.linalg.norm(corners - centre, axis=2).max(axis=1) + shapes["radius"]
    by_spheres = np.linalg.norm(centres[:, 0] - centre, axis=1) + shapes["extent"]
    bounds["kind"], bounds["half"] = layout.BOUNDS, (upper - lower) / 2
    bounds["in_body"], bounds["extent"] = (
        (*np.eye(3), centre),
        np.minimum(by_corners, by_spheres).max(),
    )
