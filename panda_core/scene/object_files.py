"""Reads the mesh, MJCF or URDF of an object, and refuses what would take too long to read."""

import math
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.reading import (
    FORMATS,
    MESH_SUFFIXES,
    fill,
    read_meshes,
    read_surface,
    require_within,
    units_advice,
)
from panda_core.model_files import ModelFiles
from panda_core.urdf_spec import urdf_spec

MAX_BYTES = 32 * 2**20
MAX_PARTS = 1000
# A few bytes of these can ask MuJoCo for any amount of time or memory.
_GENERATORS = "replicate", "composite", "flexcomp", "extension", "hfield"
_FLAT = 1e-6  # Of its length.
_MOST_PARTS_TO_PARSE = 100 * MAX_PARTS


def read_object(path: Path, text: str | None = None) -> mujoco.MjSpec:
    """Its meshes need no files any more. `text` stands for the content of `path`."""
    if path.suffix.lower() in MESH_SUFFIXES:
        return _of_mesh(path)
    files = ModelFiles(path, text, MAX_BYTES)
    if files.is_urdf:
        spec = _of_urdf(files)
    elif any(tag.name == "mujoco" for tag in files.tags):
        _refuse_generators(files)
        spec = files.spec()
        spec.compiler.fusestatic = False
    else:
        raise ModelError(f"it is no MJCF or URDF, and no mesh with the ending of {FORMATS}")
    read_meshes(spec, path.parent, MAX_BYTES)
    return spec


def _of_mesh(path: Path) -> mujoco.MjSpec:
    require_within(path.stat().st_size, MAX_BYTES)
    spec, surface = mujoco.MjSpec(), read_surface(path)
    corners = surface.vertices - surface.vertices[0]
    if np.linalg.matrix_rank(corners, _FLAT * (size := np.ptp(corners, axis=0).max())) < 3:
        raise ModelError(f"the mesh is flat, and needs some thickness{units_advice(size)}")
    fill(spec.add_mesh(name="mesh", inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX), surface)
    body = spec.worldbody.add_body()
    geom = body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="mesh")
    if solid := surface.solid():  # MuJoCo's own sum fails where two parts touch.
        volume, body.ipos, tensor = solid
        body.explicitinertial, body.mass = True, geom.density * volume
        body.fullinertia = geom.density * tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    return spec


def _of_urdf(files: ModelFiles) -> mujoco.MjSpec:
    try:
        robot = ElementTree.fromstring(files.text.lstrip())
    except ElementTree.ParseError as error:
        raise ModelError(f"the URDF is no well-formed XML: {error}") from None
    if any("xacro}" in element.tag for element in robot.iter()):
        raise ModelError("the URDF has macros; run it through xacro first")
    spec = urdf_spec(robot, files.path.parent, with_masses=True)
    # A link without <inertial> weighs nothing, but MuJoCo would fill it with water.
    welded: dict[str, list[mujoco.MjsBody]] = {}
    for body in spec.bodies[1:]:
        group = [] if body.joints else welded.get(body.parent.name, [])
        welded[body.name] = group
        group.append(body)
    for body in spec.bodies[1:]:
        for geom in body.geoms if any(link.mass for link in welded[body.name]) else ():
            geom.density = 0
    for link in robot.iterfind("link[visual]"):
        if (body := spec.body(link.get("name", ""))) and (color := _color_of(link, robot)):
            for geom in body.geoms:
                geom.rgba = color
    return spec


def _color_of(link: ElementTree.Element, robot: ElementTree.Element) -> list[float]:
    """Its collision shapes are drawn in its first colour, which may stand at the URDF's top."""
    own = link.findall("visual/material")
    names = [material.get("name") for material in own]
    shared = [material for material in robot.iter("material") if material.get("name") in names]
    for color in (color for material in own + shared for color in material.findall("color")):
        try:
            return np.array(color.get("rgba", "").split(), float).reshape(4).tolist()
        except ValueError:
            raise ModelError(f"a colour needs four numbers, not '{color.get('rgba')}'") from None
    return []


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
