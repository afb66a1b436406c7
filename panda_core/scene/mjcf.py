"""Writes what planning and control need of a compiled model as an MJCF that needs no file.

MuJoCo's own writer keeps six digits, and refers to the meshes' and the textures' files.
"""

from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.gripper import description_in, text_name
from panda_core.model import start_of

_GEOMS = mujoco.mjtGeom
_JOINT_TYPES = "free", "ball", "slide", "hinge"


def add_element(parent: Element, tag: str, **attributes: Any) -> Element:
    """Numbers and arrays keep every digit. An empty text is left out."""
    texts = {
        name: value if isinstance(value, str) else " ".join(map(str, np.ravel(value).tolist()))
        for name, value in attributes.items()
    }
    return SubElement(parent, tag, {name: text for name, text in texts.items() if text})


def whole_scene(model: mujoco.MjModel, arms: list[Arm]) -> str:
    """Bodies, collision shapes, the arms' motors and grippers, the start, and cameras' names."""
    root = _document(model.opt.gravity)
    bodies = _add_bodies(root, model, np.arange(1, model.nbody), arms)
    _add_shapes(root, model, bodies)
    for camera in map(model.camera, range(model.ncam)):
        kind = "orthographic" if model.cam_projection[camera.id] else ""
        add_element(bodies[camera.bodyid[0]], "camera", name=camera.name, projection=kind)
    motors = SubElement(root, "actuator")
    for arm in arms:
        for joint, limit in zip(
            arm.joints[: len(arm.actuators)], [*arm.robot.torque, 0], strict=False
        ):
            add_element(motors, "motor", joint=model.joint(joint).name, ctrlrange=(-limit, limit))
    for name in (text_name(arm.prefix) for arm in arms):
        if (text := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, name)) >= 0:
            add_element(
                SubElement(root, "custom"), "text", name=name, data=description_in(model, text)
            )
    for arm in arms:
        name = arm.sensors.name_for(arm.prefix)
        add_element(SubElement(root, "custom"), "numeric", name=name, data=arm.sensors)
    if model.nq:
        add_element(SubElement(root, "keyframe"), "key", name="ready", qpos=start_of(model).qpos)
    return tostring(root, encoding="unicode")


def arm_alone(model: mujoco.MjModel, arm: Arm) -> str:
    """Its bodies without shapes, in a world that is its base."""
    root = _document(model.opt.gravity @ arm.base_pose[:3, :3])
    base = _add_bodies(root, model, arm.bodies, [arm])[arm.bodies[0]]
    del base.attrib["pos"], base.attrib["quat"]
    base.attrib.pop("mocap", None)
    for joint in base.findall("joint"):
        base.remove(joint)
    return tostring(root, encoding="unicode")


def _document(gravity: np.ndarray) -> Element:
    root = Element("mujoco")
    add_element(root, "compiler", angle="radian", inertiafromgeom="false")
    add_element(root, "option", gravity=gravity)
    return root


def _add_bodies(
    root: Element, model: mujoco.MjModel, indices: np.ndarray, arms: list[Arm]
) -> dict[int, Element]:
    bodies = {0: SubElement(root, "worldbody")}
    for index in indices.tolist():
        body = model.body(index)
        parent = bodies.get(body.parentid[0], bodies[0])
        bodies[index] = element = add_element(
            parent, "body", name=body.name, pos=body.pos, quat=body.quat
        )
        if body.mocapid[0] >= 0:
            element.set("mocap", "true")
        inertial = {"mass": body.mass, "diaginertia": body.inertia}
        add_element(element, "inertial", pos=body.ipos, quat=body.iquat, **inertial)
        for joint in range(body.jntadr[0], body.jntadr[0] + body.jntnum[0]):
            _add_joint(element, model, joint)
    for site in (model.site(arm.tcp) for arm in arms):
        add_element(bodies[site.bodyid[0]], "site", name=site.name, pos=site.pos, quat=site.quat)
    return bodies


def _add_joint(body: Element, model: mujoco.MjModel, index: int) -> None:
    joint, dof = model.joint(index), model.jnt_dofadr[index]
    kind = _JOINT_TYPES[joint.type[0]]
    fields: dict[str, object] = {"range": joint.range} if joint.limited[0] else {}
    if kind in ("slide", "hinge"):
        fields |= {"pos": joint.pos, "axis": joint.axis, "ref": joint.qpos0}
    for name in "armature", "damping", "frictionloss":
        fields[name] = getattr(model, f"dof_{name}")[dof]
    fields |= {"solreffriction": model.dof_solref[dof], "solimpfriction": model.dof_solimp[dof]}
    add_element(body, "joint", name=joint.name, type=kind, **fields)


def _add_shapes(root: Element, model: mujoco.MjModel, bodies: dict[int, Element]) -> None:
    assets, contact = SubElement(root, "asset"), SubElement(root, "contact")
    pairs = np.c_[model.pair_geom1, model.pair_geom2]
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[pairs.ravel()] = True
    written = set()
    for index in np.flatnonzero(collides).tolist():
        geom, kind = model.geom(index), _GEOMS(model.geom_type[index]).name[7:].lower()
        kind, asset = "mesh" if kind == "sdf" else kind, f"asset {geom.dataid[0]}"
        shape = {kind: asset} if kind in _ASSETS else {"size": geom.size}
        if kind in _ASSETS and (kind, asset) not in written:
            written.add((kind, asset))
            add_element(assets, kind, name=asset, **_ASSETS[kind](model, geom.dataid[0]))
        shape |= {name: getattr(geom, name) for name in ("pos", "quat", "contype", "conaffinity")}
        add_element(bodies[geom.bodyid[0]], "geom", name=geom.name, type=kind, **shape)
    for first, second in pairs:
        add_element(contact, "pair", geom1=model.geom(first).name, geom2=model.geom(second).name)
    for signature in model.exclude_signature.tolist():
        first, second = (model.body(body).name for body in divmod(signature, 2**16))
        add_element(contact, "exclude", body1=first, body2=second)


def hull_of(model: mujoco.MjModel, mesh: int) -> np.ndarray:
    """MuJoCo collides a mesh as its convex hull, whose corners are in the mesh's graph."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    if (start := model.mesh_graphadr[mesh]) >= 0:
        count = model.mesh_graph[start]
        vertices = vertices[model.mesh_graph[start + 2 + count :][:count]]
    return vertices


def _hull(model: mujoco.MjModel, mesh: int) -> dict[str, object]:
    return {"vertex": " ".join(f"{value:.7g}" for value in hull_of(model, mesh).ravel().tolist())}


def _heights(model: mujoco.MjModel, index: int) -> dict[str, object]:
    field = model.hfield(index)
    rows = field.data[::-1].astype(float).round(6)  # An MJCF lists them from the top.
    return {"nrow": field.nrow, "ncol": field.ncol, "size": field.size, "elevation": rows}


_ASSETS = {"mesh": _hull, "hfield": _heights}
