"""Reads the mesh, MJCF or URDF of an object, and refuses what would take too long to read."""

import logging
import math
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ModelError
from panda_core.meshes.convex_parts import convex_parts, is_concave
from panda_core.meshes.reading import FORMATS, Surface, file_of, joined, read_meshes, units_advice
from panda_core.meshes.solids import enclosed_by, is_flat
from panda_core.model_files import ModelFiles
from panda_core.scene.limits import MAX_BYTES, MAX_PARTS, MeshBudget
from panda_core.scene.mesh_geoms import add_drawn, add_hulls, by_look, set_inertial
from panda_core.scene.textures import Textures, embed_textures
from panda_core.scene.urdf_objects import read_urdf

# A few bytes of these can ask MuJoCo for any amount of time or memory.
_GENERATORS = "replicate", "composite", "flexcomp", "extension", "hfield"
_MOST_PARTS_TO_PARSE = 100 * MAX_PARTS
_WATER = 1000.0  # kg/m³.

_logger = logging.getLogger(__name__)


def read_model(path: Path, text: str | None = None) -> mujoco.MjSpec:
    """An MJCF or a URDF, which then needs no files. `text` stands for the content of `path`."""
    files = ModelFiles(path, text, MAX_BYTES)
    if files.is_urdf:
        return read_urdf(files)
    if not any(tag.name == "mujoco" for tag in files.tags):
        raise ModelError(f"it is no MJCF or URDF, and no mesh with the ending of {FORMATS}")
    _refuse_generators(files)
    spec = files.spec()
    spec.compiler.fusestatic = False
    read_meshes(spec, path.parent, MAX_BYTES)
    embed_textures(spec, path)
    _tell_of_hulls(spec)
    return spec


def read_mesh(path: Path, scale: ArrayLike, mass: float | None) -> mujoco.MjSpec:
    """One body. With no `mass`, it is as dense as water."""
    parts = MeshBudget().read(path, scale, with_materials=True)
    whole = joined(parts)
    if is_flat(whole.vertices):
        advice = units_advice(np.ptp(whole.vertices, axis=0).max())
        raise ModelError(f"the mesh is flat, and needs some thickness{advice}")
    spec, (solid, is_sure) = mujoco.MjSpec(), enclosed_by(whole)
    body = spec.worldbody.add_body()
    set_inertial(body, solid, mass or _WATER * solid.volume)
    if not (is_sure or mass):
        advice = "if it is a thin shell, give Mesh its mass"
        _logger.warning("%s is open, and weighs %.3g kg once closed; %s.", path, body.mass, advice)
    looks, hulls = by_look(parts), convex_parts(parts, path.name)
    textures = Textures(spec, sum(bool(look.image) for look in looks))
    geoms = [add_drawn(spec, body, look, textures) for look in looks]
    if hulls or len(geoms) > 1:
        add_hulls(spec, body, hulls or [whole.vertices])
    else:
        geoms[0].contype = geoms[0].conaffinity = 1
    return spec


def _tell_of_hulls(spec: mujoco.MjSpec) -> None:
    """An MJCF means what it means to MuJoCo, which may not be what its user expects."""
    colliding = {geom.meshname for geom in spec.geoms if geom.contype or geom.conaffinity}
    for mesh in spec.meshes:
        if mesh.name in colliding and len(mesh.userface) and (file := file_of(mesh)):
            vertices, faces = np.reshape(mesh.uservert, (-1, 3)), np.reshape(mesh.userface, (-1, 3))
            if is_concave(Surface(vertices, faces, np.zeros((0, 2)))):
                advice = "add it as a Mesh or in a URDF to keep its shape"
                _logger.warning("In an MJCF, %s collides as its convex hull; %s.", file, advice)


def _refuse_generators(files: ModelFiles) -> None:
    for tag in files.tags:
        if tag.name in _GENERATORS or (tag.name == "mesh" and "builtin" in tag.fields):
            name = "builtin" if tag.name == "mesh" else tag.name
            raise ModelError(f"an object cannot use {name}; put that in the scene's file")
    # A model is copied for each time that it is attached, with all that is attached to it.
    attached = Counter(tag.model for tag in files.tags if tag.name == "attach")
    parts = sum(tag.name in ("body", "geom") for tag in files.tags)
    if attached and parts * math.prod(attached.values()) > _MOST_PARTS_TO_PARSE:
        raise ModelError(f"it attaches too much; the limit is {MAX_PARTS} bodies and geoms")
