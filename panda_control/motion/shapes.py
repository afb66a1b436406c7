"""A model's geoms, as the kernels take them."""

from typing import NamedTuple

import mujoco
import numpy as np

from panda_control.motion.kernels import layout
from panda_core.scene.mjcf import hull_of

_GEOMS = mujoco.mjtGeom
_KINDS = np.full(_GEOMS.mjNGEOMTYPES.value, layout.HULL)
for _name in "PLANE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX":
    _KINDS[getattr(_GEOMS, f"mjGEOM_{_name}").value] = getattr(layout, _name)
_KINDS[[_GEOMS.mjGEOM_SPHERE.value, _GEOMS.mjGEOM_HFIELD.value]] = layout.CAPSULE, layout.BOX


class Shapes(NamedTuple):
    """A `layout.SHAPE` for each geom, and the vertices of the hulls among them."""

    records: np.ndarray
    vertices: np.ndarray


def shapes_of(model: mujoco.MjModel) -> Shapes:
    """Without their frames. A height field counts as the box around it."""
    shapes, vertices, count = np.zeros(model.ngeom, layout.SHAPE), [np.zeros((0, 3))], 0
    shapes["kind"], shapes["extent"] = _KINDS[model.geom_type], model.geom_rbound
    shapes["size"] = np.abs(model.geom_aabb[:, :3]) + model.geom_aabb[:, 3:]
    is_round = shapes["kind"] == layout.CAPSULE
    shapes["radius"][is_round] = model.geom_size[is_round, 0]
    shapes["size"][is_round] -= model.geom_size[is_round, :1]
    for geom in np.flatnonzero(shapes["kind"] == layout.HULL):
        vertices.append(hull_of(model, model.geom_dataid[geom]))
        shapes["first_vertex"][geom], shapes["end_vertex"][geom] = (
            count,
            (count := count + len(vertices[-1])),
        )
    return Shapes(shapes, np.concatenate(vertices))


def are_solid(model: mujoco.MjModel) -> np.ndarray:
    """For each geom, whether it collides with anything."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    return solid


def spare_box() -> np.ndarray:
    """One shape, which the kernels make each box of a cloud in turn."""
    box = np.zeros(1, layout.SHAPE)
    box["kind"] = layout.BOX
    return box
