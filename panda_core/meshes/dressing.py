"""Makes our Panda look like a real one."""

import logging
import re

import mujoco

from panda_core.errors import ModelError
from panda_core.meshes.cache import MeshPart, load_meshes
from panda_core.meshes.packages import mesh_name

# The usual geom groups: MuJoCo's viewers show 2 and hide 3.
VISUAL_GROUP = 2
COLLISION_GROUP = 3

_BODIES = (*(f"link{number}" for number in range(8)), "hand", "left_finger", "right_finger")
_PRIMITIVE = re.compile(r"_(\d|pad|stem)")  # What follows the body's name in our geoms' names.
_MARK_GEOM, _MARK_MATERIAL = "left_finger_pad", "panda_dark"  # Only our Panda has this pair.

_logger = logging.getLogger(__name__)


def add_visual_meshes(spec: mujoco.MjSpec) -> bool:
    """Draw each of our Pandas in `spec` with the real meshes, and hide its collision primitives.

    The physics stays the same to the bit, but geom ids shift. Other robots, and geoms that the user
    added to the arm, are left alone. Returns False, with `spec` unchanged, if it holds no Panda of
    ours or the meshes are not installed.
    """
    prefixes = _panda_prefixes(spec)
    if not prefixes:
        return False
    try:
        meshes = load_meshes()
    except ModelError as error:
        _logger.info("The Panda is drawn from its collision shapes, as %s.", error)
        return False
    for prefix in prefixes:
        for name in _BODIES:
            body = spec.body(prefix + name)
            if body is None or spec.geom(f"{body.name}_visual0") is not None:
                continue
            for geom in body.geoms:
                if _PRIMITIVE.fullmatch(geom.name.removeprefix(body.name)):
                    geom.group = COLLISION_GROUP
            for index, part in enumerate(meshes[mesh_name(name)]):
                _add_part(spec, body, f"{body.name}_visual{index}", part)
    return True


def _panda_prefixes(spec: mujoco.MjSpec) -> list[str]:
    """One for each Panda of ours: empty if it was included, the user's own if it was attached."""
    return [
        geom.name.removesuffix(_MARK_GEOM)
        for geom in spec.geoms
        if geom.name.endswith(_MARK_GEOM) and geom.material.endswith(_MARK_MATERIAL)
    ]


def _add_part(spec: mujoco.MjSpec, body: mujoco.MjsBody, name: str, part: MeshPart) -> None:
    mesh = spec.add_mesh(name=name)
    mesh.uservert = part.vertices.ravel()
    mesh.usernormal = part.normals.ravel()
    mesh.userface = part.faces.ravel()
    mesh.scale = (1, 1, 1)  # The scene may have a default scale for its own meshes.
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # Some parts enclose no volume.
    geom = body.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)
    geom.contype = geom.conaffinity = 0
    geom.mass = 0
    geom.group = VISUAL_GROUP
    geom.material = ""
    geom.rgba = part.rgba
