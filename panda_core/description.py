"""The URDF of a scene's arms, for robot_state_publisher, RViz and the IK node."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.gripper import franka_links
from panda_core.meshes.dressing import link_of
from panda_core.meshes.packages import find_mesh_package, mesh_name
from panda_core.meshes.reading import file_of
from panda_core.model import WORLD, color_of, is_drawn, ros_joint_names
from panda_core.robot import FLANGE_OFFSET
from panda_core.scene import Scene
from panda_core.scene.mjcf import add_element
from panda_core.spatial import pose_from, roll_pitch_yaw, rotation_from_vector

_GEOMS, _JOINTS = mujoco.mjtGeom, mujoco.mjtJoint
_FLANGE = pose_from((0, 0, FLANGE_OFFSET))
_UNKNOWN_LIMIT = 100.0  # URDF demands a velocity and an effort, of a tool's own joints too.
# URDF's tag, its fields, and its pose in a geom's frame.
Shape = tuple[str, dict[str, Any], np.ndarray]


def robot_description(scene: Scene | None = None, with_world: bool = True) -> str:
    """The URDF of `scene`, by default the stock Panda's. Our arm has its meshes, if installed.

    Its root is `world`. Without `with_world`, that of a single arm is the arm's base.
    """
    scene = scene or Scene()
    urdf = Element("robot", name=scene.arms[0].robot.name if scene.arms else WORLD)
    has_world = with_world or len(scene.arms) != 1
    if has_world:
        SubElement(urdf, "link", name=WORLD)
    for arm in scene.arms:
        writer = _ArmWriter(urdf, scene, arm)
        writer.write()
        if has_world:
            writer.join(f"{arm.robot.prefix}mount", WORLD, arm.robot.base_link, arm.base_pose)
    ElementTree.indent(urdf)
    return ElementTree.tostring(urdf, encoding="unicode")


def link_names(scene: Scene) -> dict[int, str]:
    """The link that `robot_description` has for each body of the arms."""
    model, names = scene.model, {}
    for arm in scene.arms:
        of_hand = franka_links(model, arm.gripper)
        for body in arm.bodies.tolist():
            name = model.body(body).name.removeprefix(arm.prefix) or f"body{body}"
            link = arm.robot.prefix + of_hand.get(body, name).replace("/", "_")
            names[body] = f"{link}_body" if link == arm.robot.tcp_link else link
    return names


def primitives_of(model: mujoco.MjModel, geom: int) -> list[Shape]:
    """Spheres and cylinders that make up a geom, or else the box around it."""
    kind, (radius, half, _) = _GEOMS(model.geom_type[geom]), model.geom_size[geom]
    if kind == _GEOMS.mjGEOM_SPHERE:
        return [("sphere", {"radius": radius}, np.eye(4))]
    if kind in (_GEOMS.mjGEOM_CYLINDER, _GEOMS.mjGEOM_CAPSULE):
        ends = (-half, half) if kind == _GEOMS.mjGEOM_CAPSULE else ()
        return [
            ("cylinder", {"radius": radius, "length": 2 * half}, np.eye(4)),
            *(("sphere", {"radius": radius}, pose_from((0, 0, end))) for end in ends),
        ]
    center, halves = model.geom_aabb[geom].reshape(2, 3)
    return [("box", {"size": 2 * halves}, pose_from(center))]


def add_origin(parent: Element, pose: np.ndarray) -> None:
    add_element(parent, "origin", xyz=pose[:3, 3], rpy=roll_pitch_yaw(pose[:3, :3]))


def add_inertial(link: Element, body: Any) -> None:
    """`body` is one of a model's."""
    inertial = SubElement(link, "inertial")
    add_origin(inertial, pose_from(body.ipos, body.iquat))
    add_element(inertial, "mass", value=body.mass)
    xx, yy, zz = body.inertia
    add_element(inertial, "inertia", ixx=xx, iyy=yy, izz=zz, ixy=0, ixz=0, iyz=0)


class _ArmWriter:
    def __init__(self, urdf: Element, scene: Scene, arm: Arm) -> None:
        self._urdf, self._spec, self._model, self._arm = urdf, scene.spec, scene.model, arm
        self._robot, self._joint_names = arm.robot, ros_joint_names(scene.model)
        self._link7 = scene.model.jnt_bodyid[arm.joints[6]]
        self._links = link_names(scene)
        self._meshes = find_mesh_package()

    def write(self) -> None:
        """The flange and the TCP get links whether or not the model has bodies for them."""
        model, robot, bodies = self._model, self._robot, self._arm.bodies
        for body in bodies:
            self._add_link(body)
        if robot.flange_link not in map(self._link, bodies):
            SubElement(self._urdf, "link", name=robot.flange_link)
            self.join(f"{robot.prefix}joint8", self._link(self._link7), robot.flange_link, _FLANGE)
        for body in bodies[1:]:
            self._add_joints(body)
        SubElement(self._urdf, "link", name=robot.tcp_link)
        site = model.site(self._arm.tcp)
        place = self._link(site.bodyid[0]), robot.tcp_link, pose_from(site.pos, site.quat)
        self.join(f"{robot.tcp_link}_joint", *place)

    def join(self, name: str, parent: str, child: str, pose: np.ndarray) -> Element:
        joint = SubElement(self._urdf, "joint", name=name, type="fixed")
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=child)
        add_origin(joint, pose)
        return joint

    def _link(self, body: int) -> str:
        return self._links[body]

    def _add_link(self, index: int) -> None:
        model, body = self._model, self._model.body(index)
        link = SubElement(self._urdf, "link", name=self._link(index))
        if body.mass[0]:
            add_inertial(link, body)
        dressed = ""
        for geom in range(body.geomadr[0], body.geomadr[0] + body.geomnum[0]):
            material = (
                model.material(model.geom_matid[geom]).name if model.geom_matid[geom] >= 0 else ""
            )
            if self._meshes and (ours := link_of(model.geom(geom).name, material)):
                dressed = self._meshes.visual_uri(mesh_name(ours))
            elif is_drawn(model, geom):
                self._add_shapes(link, "visual", geom)
            if model.geom_contype[geom] or model.geom_conaffinity[geom]:
                self._add_shapes(link, "collision", geom)
        if dressed:
            SubElement(SubElement(SubElement(link, "visual"), "geometry"), "mesh", filename=dressed)

    def _add_shapes(self, link: Element, tag: str, geom: int) -> None:
        model = self._model
        pose = pose_from(model.geom_pos[geom], model.geom_quat[geom])
        for kind, fields, offset in self._shapes(geom):
            element = SubElement(link, tag)
            add_origin(element, pose @ offset)
            add_element(SubElement(element, "geometry"), kind, **fields)
            if tag == "visual":
                rgba = color_of(model, geom).astype(float).round(4)
                name = "color_" + "_".join(f"{part:g}" for part in rgba)
                add_element(SubElement(element, "material", name=name), "color", rgba=rgba)

    def _shapes(self, geom: int) -> list[Shape]:
        model = self._model
        if model.geom_type[geom] == _GEOMS.mjGEOM_MESH and (
            file := self._mesh_file(mesh := model.geom_dataid[geom])
        ):
            centring = pose_from(model.mesh_pos[mesh], model.mesh_quat[mesh])
            fields = {"filename": file.as_uri(), "scale": model.mesh_scale[mesh]}
            return [("mesh", fields, np.linalg.inv(centring))]
        return primitives_of(model, geom)

    def _mesh_file(self, index: int) -> Path | None:
        """None if RViz could not draw it as MuJoCo does."""
        mesh = self._spec.mesh(self._model.mesh(index).name)
        if not (file := file_of(mesh)) or mesh.refpos.any() or mesh.refquat[1:].any():
            return None
        return file if file.suffix.lower() in (".stl", ".obj", ".dae", ".ply") else None

    def _add_joints(self, index: int) -> None:
        """URDF has one joint for each link, at that link's origin; others get links in between."""
        model, body = self._model, self._model.body(index)
        link, parent = self._link(index), self._link(body.parentid[0])
        pose = pose_from(body.pos, body.quat)
        if body.parentid[0] == self._link7 and link != self._robot.flange_link:
            parent, pose = self._robot.flange_link, np.linalg.solve(_FLANGE, pose)
        joints = range(body.jntadr[0], body.jntadr[0] + body.jntnum[0])
        for joint in (joint for joint in joints if joint in self._joint_names):
            name, anchor = self._joint_names[joint], model.jnt_pos[joint]
            is_last = joint == joints[-1] and not anchor.any()
            child = (
                link
                if is_last
                else SubElement(self._urdf, "link", name=f"{name}_link").attrib["name"]
            )
            self._free(self.join(name, parent, child, pose @ self._at_zero(joint)), joint)
            parent, pose = child, pose_from(-anchor)
        if parent != link:
            self.join(f"{link}_joint", parent, link, pose)

    def _at_zero(self, index: int) -> np.ndarray:
        joint, pose = self._model.joint(index), pose_from(self._model.jnt_pos[index])
        if joint.type[0] == _JOINTS.mjJNT_HINGE:
            pose[:3, :3] = rotation_from_vector(-joint.qpos0 * joint.axis)
        else:
            pose[:3, 3] -= joint.qpos0 * joint.axis
        return pose

    def _free(self, element: Element, index: int) -> None:
        joint, robot, own = self._model.joint(index), self._robot, self._arm.joints.tolist()
        is_hinge = joint.type[0] == _JOINTS.mjJNT_HINGE
        lower, upper = joint.range if joint.limited[0] else (-_UNKNOWN_LIMIT, _UNKNOWN_LIMIT)
        gripper = self._arm.gripper if index in own else None
        velocity, effort = (gripper.speed, gripper.force) if gripper else (_UNKNOWN_LIMIT,) * 2
        if index in own[:7]:
            columns = robot.lower, robot.upper, robot.velocity, robot.torque
            lower, upper, velocity, effort = (column[own.index(index)] for column in columns)
        element.set("type", "revolute" if is_hinge else "prismatic")
        add_element(element, "axis", xyz=joint.axis)
        add_element(element, "limit", lower=lower, upper=upper, velocity=velocity, effort=effort)
        add_element(element, "dynamics", damping=joint.damping, friction=joint.frictionloss)
        if index in own[8:]:
            SubElement(element, "mimic", joint=self._arm.joint_names[7])
