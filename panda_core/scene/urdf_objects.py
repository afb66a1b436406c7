"""A URDF as an object: its collision shapes collide, and its visuals are drawn."""

import logging
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.convex_parts import convex_parts
from panda_core.meshes.dressing import COLLISION_GROUP
from panda_core.meshes.reading import MESH_SUFFIXES, Surface, fill, joined
from panda_core.meshes.solids import Solid, enclosed_by
from panda_core.model_files import ModelFiles, one_line
from panda_core.packages import resolve_uri
from panda_core.scene.limits import MAX_PARTS, MeshBudget
from panda_core.scene.mesh_geoms import UNFELT, add_drawn, add_hulls, by_look
from panda_core.scene.textures import Textures, load_textures
from panda_core.spatial import quaternion_of, rotation_from_quaternion
from panda_core.urdf_spec import urdf_spec
from panda_core.urdf_xml import parse_urdf

_MESH = mujoco.mjtGeom.mjGEOM_MESH
_PointMasses = dict[str, tuple[float, np.ndarray]]  # Each link's mass and centre.

_logger = logging.getLogger(__name__)


def read_urdf(files: ModelFiles) -> mujoco.MjSpec:
    try:
        robot = parse_urdf(files.text)
    except ValueError as error:
        raise ModelError(f"the URDF is no well-formed XML: {error}") from None
    if any(element.tag.startswith("xacro:") for element in robot.iter()):
        raise ModelError("the URDF has macros; run it through xacro first")
    spec, budget = urdf_spec(robot, files.path.parent, with_masses=True), MeshBudget()
    unshaped = _keep_stated_masses(spec)
    for link in robot.iterfind("link[visual]"):
        if (body := spec.body(link.get("name", ""))) and (color := _color_of(link, robot)):
            for geom in body.geoms:
                geom.rgba = color
    concave = _read_collision_meshes(spec, budget)
    try:
        _add_visuals(spec, robot, files.path.parent, budget)
    except ModelError as error:
        _logger.warning("%s is drawn by its collision shapes, since %s.", files.path, error)
    for geom in list(spec.geoms):
        if geom.meshname in concave:
            _make_concave(spec, geom, *concave[geom.meshname])
    for name in set(concave) - {geom.meshname for geom in spec.geoms}:
        spec.delete(spec.mesh(name))
    if unshaped:
        _spread_over_shapes(spec, unshaped)
    return spec


def _keep_stated_masses(spec: mujoco.MjSpec) -> _PointMasses:
    """A link without <inertial> weighs nothing, but MuJoCo would fill it with water.

    Return the links that state no inertia. PyBullet's files often have zeros in it.
    """
    welded: dict[str, list[mujoco.MjsBody]] = {}
    for body in spec.bodies[1:]:
        group = [] if body.joints else welded.get(body.parent.name, [])
        welded[body.name] = group
        group.append(body)
    weighed = {name for name, group in welded.items() if any(link.mass for link in group)}
    unshaped = {}
    for body in spec.bodies[1:]:
        has_inertia = body.inertia.all() or np.nan_to_num(body.fullinertia[:3]).all()
        if body.geoms and body.mass and not has_inertia:
            unshaped[body.name] = body.mass, body.ipos.copy()
        elif body.name in weighed:
            for geom in body.geoms:
                geom.density = 0
            continue
        body.explicitinertial, body.mass, body.inertia = False, 0, (0, 0, 0)
        body.fullinertia[0] = body.ipos[0] = np.nan
    return unshaped


def _spread_over_shapes(spec: mujoco.MjSpec, masses: _PointMasses) -> None:
    """Each of these links keeps its stated centre."""
    load_textures(spec, spec)
    try:
        model = spec.compile()
    except ValueError as error:
        raise ModelError(f"MuJoCo cannot use the URDF: {one_line(error)[:300]}") from None
    for name, (mass, center) in masses.items():
        body, as_water = spec.body(name), model.body(name)
        body.explicitinertial, body.mass, body.ipos = True, mass, center
        body.iquat, body.inertia = as_water.iquat, as_water.inertia * mass / as_water.mass


def _read_collision_meshes(
    spec: mujoco.MjSpec, budget: MeshBudget
) -> dict[str, tuple[Surface, list[np.ndarray]]]:
    """Return the concave ones by their names, each with its convex parts."""
    files = [mesh for mesh in spec.meshes if Path(mesh.file).suffix.lower() in MESH_SUFFIXES]
    read = [budget.read(Path(mesh.file), mesh.scale, with_materials=False) for mesh in files]
    concave = {}
    for mesh, parts in zip(files, read, strict=True):
        if hulls := convex_parts(parts, Path(mesh.file).name):
            concave[mesh.name] = joined(parts), hulls
        fill(mesh, joined(parts))
        mesh.scale = (1, 1, 1)
    return concave


def _make_concave(
    spec: mujoco.MjSpec, geom: mujoco.MjsGeom, surface: Surface, hulls: list[np.ndarray]
) -> None:
    body = geom.parent
    if geom.density:
        _add_mass(geom, enclosed_by(surface)[0])
    add_hulls(spec, body, hulls, pos=geom.pos, quat=geom.quat, rgba=geom.rgba)
    if geom.group == COLLISION_GROUP:
        spec.delete(geom)
    else:
        geom.contype = geom.conaffinity = geom.density = 0
        spec.mesh(geom.meshname).inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL


def _add_mass(geom: mujoco.MjsGeom, solid: Solid) -> None:
    """As a hidden box of the same inertia, which MuJoCo adds up with the link's other shapes."""
    moments, axes = np.linalg.eigh(solid.tensor / solid.volume)
    turn = rotation_from_quaternion(geom.quat)
    geom.parent.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments), 1e-12)),
        pos=geom.pos + turn @ solid.center,
        quat=quaternion_of(turn @ axes * np.linalg.det(axes)),
        mass=geom.density * solid.volume,
        group=COLLISION_GROUP,
        **UNFELT,
    )


def _add_visuals(
    spec: mujoco.MjSpec, robot: ElementTree.Element, folder: Path, budget: MeshBudget
) -> None:
    """It changes nothing if it raises."""
    if robot.find("link/visual") is None:
        return
    shapes = urdf_spec(robot, folder, with_masses=False, of="visual")
    drawn: list[tuple[str, mujoco.MjsGeom, Surface | None, list[float]]] = []
    for link in robot.iterfind("link[visual]"):
        name, visuals = link.get("name", ""), link.findall("visual")
        if len(geoms := shapes.body(name).geoms) != len(visuals):
            raise ModelError(f"a visual of {name} has no shape that MuJoCo knows")
        for geom, visual in zip(geoms, visuals, strict=True):
            color = _color_of(visual, robot)
            if geom.type != _MESH:
                drawn.append((name, geom, None, color))
                continue
            mesh, image = shapes.mesh(geom.meshname), _image_of(visual, robot, folder)
            for look in by_look(budget.read(Path(mesh.file), mesh.scale, with_materials=True)):
                look = look._replace(image=look.image or (image if len(look.uv) else b""))
                drawn.append((name, geom, look, [] if look.image else color))
    if len(drawn) + len(spec.geoms) + len(spec.bodies) > MAX_PARTS:
        raise ModelError(f"its visuals would bring it over {MAX_PARTS} bodies and geoms")
    for name in {name for name, *_ in drawn}:
        for geom in spec.body(name).geoms:
            geom.group = COLLISION_GROUP
    textures = Textures(spec, len({look.image for _, _, look, _ in drawn if look and look.image}))
    for name, shape, surface, color in drawn:
        body, place = spec.body(name), {"pos": shape.pos, "quat": shape.quat}
        if surface:
            geom = add_drawn(spec, body, surface, textures, **place)
        else:
            geom = body.add_geom(type=shape.type, size=shape.size, **place, **UNFELT)
        geom.rgba = color or geom.rgba


def _material_parts(
    owner: ElementTree.Element, robot: ElementTree.Element, tag: str
) -> list[ElementTree.Element]:
    """Of a link or a visual. A material's content may stand elsewhere under its name."""
    own = list(owner.iter("material"))
    names = [material.get("name") for material in own]
    shared = [material for material in robot.iter("material") if material.get("name") in names]
    return [part for material in own + shared for part in material.findall(tag)]


def _color_of(owner: ElementTree.Element, robot: ElementTree.Element) -> list[float]:
    for color in _material_parts(owner, robot, "color"):
        try:
            return np.array(color.get("rgba", "").split(), float).reshape(4).tolist()
        except ValueError:
            raise ModelError(f"a colour needs four numbers, not '{color.get('rgba')}'") from None
    return []


def _image_of(visual: ElementTree.Element, robot: ElementTree.Element, folder: Path) -> bytes:
    for texture in _material_parts(visual, robot, "texture[@filename]"):
        if (path := resolve_uri(texture.attrib["filename"], folder)).is_file():
            return path.read_bytes()
        _logger.warning("The texture %s is missing.", path)
    return b""
