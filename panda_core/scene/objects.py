"""Objects that join a scene at run time. Each travels as one MJCF text that needs no file."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.reading import FORMATS, MESH_SUFFIXES, Surface, fill, units_advice
from panda_core.model import find_principal_axes, start_of
from panda_core.model_files import one_line
from panda_core.parameters import Rule
from panda_core.scene.editing import drop_keyframes, make_attachable, name_joints
from panda_core.scene.limits import (
    MAX_BYTES,
    MAX_LOOSE_MASS,
    MAX_PARTS,
    MAX_SIZE,
    check_faces,
    check_size,
)
from panda_core.scene.object_files import read_mesh, read_model
from panda_core.scene.textures import load_textures
from panda_core.spatial import position_and_quaternion, rotation_from_quaternion

_FREE = mujoco.mjtJoint.mjJNT_FREE
_GEOMS = mujoco.mjtGeom


@dataclass(frozen=True)
class _Shape:
    """Lengths are in metres. With no `mass`, in kg, it is as dense as water."""

    _: KW_ONLY
    mass: float | None = None
    color: Sequence[float] = (0.3, 0.5, 0.8)

    def geom(self) -> tuple[mujoco.mjtGeom, tuple[float, ...]]:
        """MuJoCo's type and size."""
        raise NotImplementedError

    def _length(self, name: str) -> float:
        return _number(1e-4, MAX_SIZE).checked(f"{name}, in metres,", getattr(self, name))


@dataclass(frozen=True)
class Box(_Shape):
    """A box with these full side lengths."""

    x: float
    y: float
    z: float

    def geom(self) -> tuple[mujoco.mjtGeom, tuple[float, ...]]:
        return _GEOMS.mjGEOM_BOX, tuple(self._length(axis) / 2 for axis in "xyz")


@dataclass(frozen=True)
class Cylinder(_Shape):
    """A cylinder whose full `height` lies along z."""

    radius: float
    height: float

    def geom(self) -> tuple[mujoco.mjtGeom, tuple[float, ...]]:
        return _GEOMS.mjGEOM_CYLINDER, (self._length("radius"), self._length("height") / 2, 0)


@dataclass(frozen=True)
class Sphere(_Shape):
    """A sphere of this radius."""

    radius: float

    def geom(self) -> tuple[mujoco.mjtGeom, tuple[float, ...]]:
        return _GEOMS.mjGEOM_SPHERE, (self._length("radius"), 0, 0)


@dataclass(frozen=True)
class Mesh:
    """A mesh file, with its colours and textures.

    A concave mesh collides as its true shape.

    `scale` is one factor or one for each axis, such as 0.001 for a file in millimetres. With no
    `mass`, in kg, it is as dense as water.
    """

    path: str | Path
    _: KW_ONLY
    scale: float | Sequence[float] = 1.0
    mass: float | None = None


Source = Box | Cylinder | Sphere | Mesh | str | Path


def object_mjcf(source: Source, fixed: bool | None = None) -> str:
    """Of a shape, or of a mesh, MJCF or URDF file. With `fixed` None, a file's joints decide."""
    if isinstance(source, _Shape):
        return _checked(_of_shape(source), fixed)
    mesh = source if isinstance(source, Mesh) else Mesh(source)
    if not isinstance(mesh.path, str | Path):
        raise ModelError(
            f"an object is a Box, a Cylinder, a Sphere, a Mesh or a file, not {source!r:.80}"
        )
    if not (path := Path(mesh.path).expanduser()).is_file():
        raise ModelError(f"the object {path} is not a file")
    is_mesh = path.suffix.lower() in MESH_SUFFIXES
    if source is mesh and not is_mesh:
        raise ModelError(f"a Mesh is a file of {FORMATS}, not {path}")
    scale, mass = _scale(mesh.scale), _mass(mesh.mass)
    try:
        spec = read_mesh(path, scale, mass) if is_mesh else read_model(path)
    except ModelError as error:
        raise ModelError(f"cannot load {path}: {error}") from None
    return _checked(spec, bool(fixed) if is_mesh else fixed)


def checked_mjcf(text: str) -> str:
    """As `object_mjcf`, for the text of an MJCF or a URDF."""
    try:
        spec = read_model(Path.cwd() / "the text", text)
    except ModelError as error:
        raise ModelError(f"cannot read the object: {str(error)[:400]}") from None
    return _checked(spec, None)


def advice_on_units(spec: mujoco.MjSpec) -> str:
    """What to add to any refusal of an object, whose meshes need no files."""
    corners = (np.reshape(mesh.uservert, (-1, 3)) * mesh.scale for mesh in spec.meshes)
    sizes = [np.ptp(each, axis=0).max() for each in corners if len(each)]
    return units_advice(max(sizes, default=0))


def attach_object(spec: mujoco.MjSpec, name: str, mjcf: str, pose: np.ndarray) -> None:
    """`mjcf` is from one of the functions above. Its body gets `name`, and its parts `name/`."""
    child = mujoco.MjSpec.from_string(mjcf)
    load_textures(child, spec)
    for text in list(child.texts):
        child.delete(text)
    make_attachable(child, spec)
    body = spec.worldbody.add_frame().attach_body(child.worldbody.first_body(), f"{name}/", "")
    for parts, fields in (spec.excludes, "bodyname"), (spec.equalities, "name"):
        for part, field in ((part, f"{fields}{end}") for part in parts for end in "12"):
            if getattr(part, field) == body.name:
                setattr(part, field, name)
    body.name = name
    body.pos, body.quat = position_and_quaternion(pose)


def reach_of(model: mujoco.MjModel) -> float:
    """About how far its geoms get from the origin, along any axis."""
    centers = start_of(model).geom_xpos
    return (np.abs(centers).max(axis=1) + model.geom_aabb[:, 3:].max(axis=1)).max(initial=0)


def _number(low: float, high: float) -> Rule:
    return Rule(0.0, "", (low, high), (), live=False)


def _mass(mass: float | None) -> float | None:
    return mass if mass is None else _number(1e-4, MAX_LOOSE_MASS).checked("mass", mass)


def _scale(scale: float | Sequence[float]) -> tuple[float, ...]:
    factors = [scale] * 3 if np.isscalar(scale) else scale
    return Rule((0.0,) * 3, "", (1e-6, 1e6), (), live=False).checked("scale", factors)


def _of_shape(shape: _Shape) -> mujoco.MjSpec:
    spec, (kind, size) = mujoco.MjSpec(), shape.geom()
    color = Rule((0.0,) * 3, "", (0, 1), (), live=False).checked("color", shape.color)
    geom = spec.worldbody.add_body().add_geom(type=kind, size=size, rgba=(*color, 1))
    geom.mass = _mass(shape.mass) or geom.mass
    return spec


def _checked(spec: mujoco.MjSpec, fixed: bool | None) -> str:
    try:
        return _as_text(spec, fixed)
    except ModelError as error:
        raise ModelError(f"{error}{advice_on_units(spec)}") from None
    except ValueError as error:
        cause = f"{one_line(error)[:300]}{advice_on_units(spec)}"
        raise ModelError(f"MuJoCo cannot use the object: {cause}") from None


def _as_text(spec: mujoco.MjSpec, fixed: bool | None) -> str:
    if spec.actuators:
        raise ModelError(
            "an object cannot have actuators, since commands would change their length"
        )
    if (parts := len(spec.bodies) + len(spec.geoms)) > MAX_PARTS:
        raise ModelError(f"the object has {parts} bodies and geoms, and the limit is {MAX_PARTS}")
    check_faces(sum(len(mesh.userface) for mesh in spec.meshes) // 3)  # Before the hulls are made.
    find_principal_axes(spec)
    spec = _as_one_body(_without_extras(spec))
    body = spec.worldbody.first_body()
    free = [joint for joint in body.joints if joint.type == _FREE]
    if fixed:
        for joint in free:
            spec.delete(joint)
    elif fixed is not None and not body.joints and not body.mocap:
        body.add_freejoint()
    load_textures(spec, spec)
    model = spec.compile()
    _check_size(model)
    name_joints(spec)
    _inline_meshes(spec, model)
    if len(text := spec.to_xml()) > MAX_BYTES:
        raise ModelError(f"the object is larger than the limit of {MAX_BYTES // 2**20} MB")
    return text


def _without_extras(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    for part in [*spec.numerics, *spec.sensors]:
        spec.delete(part)
    spec.memory = spec.njmax = spec.nconmax = spec.nstack = -1
    spec.nuserdata = 0
    drop_keyframes(spec)
    return spec


def _as_one_body(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """Its only body is at the origin. Several, or loose geoms, keep their places in a new one."""
    world = spec.worldbody
    if len(world.bodies) == 1 and not world.geoms:
        body = world.first_body()
        body.name, body.alt.type = body.name or "body", mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.pos, body.quat = (0, 0, 0), (1, 0, 0, 0)
        return spec
    if any(joint.type == _FREE for joint in spec.joints):
        raise ModelError("the MJCF holds several loose parts; add each as an object of its own")
    whole = mujoco.MjSpec()
    make_attachable(spec, whole)
    for text in list(spec.texts):  # Attaching would rename them.
        whole.add_text(name=text.name, data=text.data)
        spec.delete(text)
    whole.attach(spec, prefix="part_", frame=whole.worldbody.add_body(name="body").add_frame())
    return whole


def _check_size(model: mujoco.MjModel) -> None:
    if not model.ngeom:
        raise ModelError("the object has no geom")
    check_size(2 * reach_of(model))
    if model.nv and not (mass := model.body_mass[model.body_weldid != 0].sum()) <= MAX_LOOSE_MASS:
        raise ModelError(
            f"the object weighs {mass:.3g} kg; fix it, or keep to {MAX_LOOSE_MASS:g} kg"
        )


def _inline_meshes(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Those that MuJoCo has read itself. It has centred and turned each, which is undone here."""
    read = [mesh for mesh in spec.meshes if mesh.file]
    check_faces(sum(model.mesh_facenum[mesh.id] for mesh in read))
    for mesh in read:
        made = model.mesh(mesh.id)
        vertices = model.mesh_vert[made.vertadr[0] :][: made.vertnum[0]]
        faces = slice(made.faceadr[0], made.faceadr[0] + made.facenum[0])
        turn = rotation_from_quaternion(model.mesh_quat[mesh.id])
        mesh.name = made.name
        mesh.scale, mesh.refpos, mesh.refquat = (1, 1, 1), (0, 0, 0), (1, 0, 0, 0)
        mesh.usernormal = mesh.userfacenormal = mesh.userfacetexcoord = []
        corners = model.mesh_facetexcoord[faces].ravel()[: None if made.texcoordadr[0] >= 0 else 0]
        uv = model.mesh_texcoord[made.texcoordadr[0] + corners] * (1, -1) + (0, 1)
        placed = vertices @ turn.T + model.mesh_pos[mesh.id]
        fill(mesh, Surface(placed, model.mesh_face[faces], uv))
    if read:
        spec.compile()
