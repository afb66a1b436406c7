"""The geoms of an object's mesh: convex ones that collide, and the mesh itself, which is drawn."""

import itertools
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from panda_core.meshes.dressing import COLLISION_GROUP
from panda_core.meshes.reading import Surface, fill, joined
from panda_core.meshes.solids import Solid
from panda_core.scene.textures import Textures

_MESH = mujoco.mjtGeom.mjGEOM_MESH
_INERTIAS = mujoco.mjtMeshInertia
UNFELT: dict[str, Any] = {"contype": 0, "conaffinity": 0, "density": 0}


def by_look(parts: Sequence[Surface]) -> list[Surface]:
    """A geom has one colour and one texture."""
    groups: dict[object, list[Surface]] = {}
    for part in parts:
        groups.setdefault((part.color, part.image), []).append(part)
    return [joined(group) for group in groups.values()]


def add_drawn(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, surface: Surface, textures: Textures, **fields: Any
) -> mujoco.MjsGeom:
    """It neither collides nor weighs. `fields` are the geom's."""
    mesh = _add_mesh(spec, inertia=_INERTIAS.mjMESH_INERTIA_SHELL)  # It may enclose nothing.
    fill(mesh, surface if surface.image else surface._replace(uv=surface.uv[:0]))
    geom = body.add_geom(type=_MESH, meshname=mesh.name, **UNFELT, **fields)
    geom.material = textures.material(surface.image) if surface.image else ""
    if surface.color:
        geom.rgba = surface.color
    return geom


def add_hulls(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, hulls: Sequence[np.ndarray], **fields: Any
) -> None:
    """Hidden and weightless geoms, from the corners of each. `fields` are theirs."""
    for corners in hulls:
        mesh = _add_mesh(spec, uservert=corners.ravel(), inertia=_INERTIAS.mjMESH_INERTIA_SHELL)
        body.add_geom(type=_MESH, meshname=mesh.name, group=COLLISION_GROUP, density=0, **fields)


def set_inertial(body: mujoco.MjsBody, solid: Solid, mass: float) -> None:
    """MuJoCo's own sum over a mesh fails where two parts touch."""
    body.explicitinertial, body.mass, body.ipos = True, mass, solid.center
    body.fullinertia = mass / solid.volume * solid.tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]


def _add_mesh(spec: mujoco.MjSpec, **fields: Any) -> mujoco.MjsMesh:
    names = (f"part{number}" for number in itertools.count(len(spec.meshes)))
    return spec.add_mesh(name=next(itertools.filterfalse(spec.mesh, names)), **fields)
