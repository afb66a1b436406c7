"""Makes our Panda look like a real one."""

import logging
import re
from collections.abc import Iterable

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.cache import MeshPart, load_meshes
from panda_core.meshes.packages import mesh_name
from panda_core.meshes.primitives import capsule, cylinder
from panda_core.meshes.simplified import load_simplified

# The usual geom groups: MuJoCo's viewers show 2 and hide 3.
VISUAL_GROUP = 2
COLLISION_GROUP = 3

# A geom of panda.xml: its body's prefix and name, and what follows those.
_PRIMITIVE = re.compile(r"(.*?)(link[0-7]|hand|left_finger|right_finger)_(\d|(pad|stem)(_shell)?)")
_MATERIALS = "panda_white", "panda_dark"
_REVOLVED = {mujoco.mjtGeom.mjGEOM_CAPSULE: capsule, mujoco.mjtGeom.mjGEOM_CYLINDER: cylinder}

_logger = logging.getLogger(__name__)


def add_visual_meshes(spec: mujoco.MjSpec, simplified: bool = False) -> bool:
    """Draw each of our arms and hands in `spec` with the real meshes, and hide their primitives.

    The physics stays the same to the bit, but geom ids shift. Other robots, and geoms that the user
    added to the arm, are left alone. Returns False, with `spec` unchanged, if it holds nothing of
    ours or the meshes are not installed. The `simplified` ones are for policies, which must see the
    same arm on every machine, so their absence raises ModelError.
    """
    primitives = [
        (geom, link) for geom in spec.geoms if (link := link_of(geom.name, geom.material))
    ]
    if not primitives:
        return False
    try:
        meshes = load_simplified() if simplified else load_meshes()
    except ModelError as error:
        if simplified:
            raise
        _logger.info("The Panda is drawn from its collision shapes, as %s.", error)
        return False
    for geom, link in primitives:
        geom.group, body = COLLISION_GROUP, geom.parent
        if spec.geom(f"{body.name}_visual0") is None:
            for index, part in enumerate(meshes[mesh_name(link)]):
                _add_part(spec, body, f"{body.name}_visual{index}", part)
    return True


def lighten_primitives(spec: mujoco.MjSpec, model: mujoco.MjModel, bodies: Iterable[int]) -> None:
    """Draw these bodies' plain capsules and cylinders as meshes, which is several times faster.

    `model` was compiled from `spec`, which may have gained geoms since.
    """
    all_bodies, slices = spec.bodies, model.vis.quality.numslices
    for index in bodies:
        body, own = all_bodies[index], np.flatnonzero(model.geom_bodyid == index)
        for geom, made in zip(body.geoms, map(model.geom, own), strict=False):
            is_plain = made.matid[0] < 0 or (model.mat_texid[made.matid[0]] < 0).all()
            if geom.type in _REVOLVED and geom.group < COLLISION_GROUP and is_plain:
                shape = _REVOLVED[geom.type](made.size[0], made.size[1], slices, made.rgba)
                mesh = _add_part(spec, body, f"lightened{made.id}", shape)
                mesh.pos, mesh.quat, mesh.material = made.pos, made.quat, geom.material
                mesh.alt.type, mesh.fromto[0] = mujoco.mjtOrientation.mjORIENTATION_QUAT, np.nan
                geom.group = COLLISION_GROUP


def link_of(geom: str, material: str) -> str:
    """The body, without its prefix, if a geom of this name and material is one of panda.xml."""
    match = _PRIMITIVE.fullmatch(geom)
    return match[2] if match and material.endswith(_MATERIALS) else ""


def _add_part(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, name: str, part: MeshPart
) -> mujoco.MjsGeom:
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
    return geom
