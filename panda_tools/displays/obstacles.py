"""`moveit_scene`: keeps the scene's objects in MoveIt's planning scene, where they are now."""

import mujoco
import numpy as np
from geometry_msgs.msg import Point, Pose
from moveit_msgs.msg import CollisionObject
from sensor_msgs.msg import JointState
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive
from tf2_msgs.msg import TFMessage

from panda_core import topics
from panda_core.description import primitives_of
from panda_core.model import WORLD, ros_joint_names, start_of
from panda_core.ros.faults import SturdyNode, surviving
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC
from panda_core.ros.messages import any_publisher, from_vector, to_pose
from panda_core.ros.process import run_node
from panda_core.ros.scenes import SceneFollower
from panda_core.scene import Scene
from panda_core.spatial import pose_from, position_and_quaternion

_PERIOD, _AT_ONCE = 0.05, 5  # MoveIt's queue is short.
_MOVED = 5e-4
_SLAB = np.array([10, 10, 0.1])  # Of the box that stands for a plane.
_KINDS = {"box": SolidPrimitive.BOX, "sphere": SolidPrimitive.SPHERE}


class Obstacles(SturdyNode):
    """Each body is one object of its name. So is each geom that stands directly in the world."""

    def __init__(self) -> None:
        super().__init__("moveit_scene", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._publisher = self.create_publisher(CollisionObject, "collision_object", 100)
        self._geoms: dict[str, list[int]] = {}
        self._sent: dict[str, np.ndarray | None] = {}  # None for one that must be added anew.
        self._listeners = 0
        self._scene: Scene | None = None
        SceneFollower(self, self._on_scene)
        self.create_subscription(TFMessage, "/tf", self._on_frames, any_publisher(10))
        self.create_subscription(JointState, topics.SLOW_STATES, self._on_joints, any_publisher())
        self.create_timer(_PERIOD, surviving("sending an object", self._send, self.complaints))

    def _on_scene(self, scene: Scene, arm: str) -> None:
        model, self._scene, self._data = scene.model, scene, start_of(scene.model)
        self._joints = {name: joint for joint, name in ros_joint_names(model).items()}
        of_arms, self._geoms = [body for each in scene.arms for body in each.bodies], {}
        for geom in np.flatnonzero(~np.isin(model.geom_bodyid, of_arms)).tolist():
            body = model.body(model.geom_bodyid[geom])
            name = (body.name or f"body{body.id}") if body.id else model.geom(geom).name
            self._geoms.setdefault(name or f"geom{geom}", []).append(geom)
        self._sent = dict.fromkeys(self._sent)

    def _on_frames(self, message: TFMessage) -> None:
        for edge in message.transforms if self._scene else ():
            if edge.header.frame_id == WORLD and edge.child_frame_id in self._geoms:
                self._place(edge.child_frame_id, edge.transform)

    def _place(self, name: str, transform: Pose) -> None:
        assert self._scene
        model, data, turn = self._scene.model, self._data, transform.rotation
        body = model.body(model.geom_bodyid[self._geoms[name][0]])
        position, quaternion = from_vector(transform.translation), (turn.w, turn.x, turn.y, turn.z)
        if (mocap := body.mocapid[0]) >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = position, quaternion
        elif body.dofnum[0] == 6 and body.jntnum[0] == 1:
            data.joint(body.jntadr[0]).qpos = [*position, *quaternion]

    def _on_joints(self, state: JointState) -> None:
        for name, position in zip(state.name, state.position, strict=False) if self._scene else ():
            if name in self._joints:
                self._data.joint(self._joints[name]).qpos = position

    def _send(self) -> None:
        listeners, before = self._publisher.get_subscription_count(), self._listeners
        self._listeners = listeners
        if listeners > before:  # It may not yet know this publisher, so it gets a moment.
            self._sent = dict.fromkeys(self._sent)
        elif self._scene and listeners:
            mujoco.mj_kinematics(self._scene.model, self._data)
            names = sorted({*self._sent, *self._geoms}, key=lambda name: name in self._geoms)
            changes = filter(None, map(self._change_of, names))
            for _, change in zip(range(_AT_ONCE), changes, strict=False):
                self._publisher.publish(change)

    def _change_of(self, name: str) -> CollisionObject | None:
        assert self._scene
        model, message = self._scene.model, CollisionObject(id=name)
        message.header.frame_id = WORLD
        if name not in self._geoms:
            del self._sent[name]
            message.operation = message.REMOVE
            return message
        body = self._data.body(model.geom_bodyid[self._geoms[name][0]])
        pose, last = pose_from(body.xpos, body.xquat), self._sent.get(name)
        if last is not None and np.abs(pose - last).max() < _MOVED:
            return None
        self._sent[name], message.pose = pose, _message(pose)
        message.operation = message.ADD if last is None else message.MOVE
        for geom in self._geoms[name] if last is None else ():
            _add_shapes(message, model, geom)
        return message


def _message(pose: np.ndarray) -> Pose:
    return to_pose(*position_and_quaternion(pose))


def _add_shapes(message: CollisionObject, model: mujoco.MjModel, geom: int) -> None:
    pose, shapes = (
        pose_from(model.geom_pos[geom], model.geom_quat[geom]),
        primitives_of(model, geom),
    )
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].tolist()
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]].tolist()
        vertices = [Point(x=x, y=y, z=z) for x, y, z in points]
        triangles = [MeshTriangle(vertex_indices=face) for face in faces]
        message.meshes.append(Mesh(vertices=vertices, triangles=triangles))
        message.mesh_poses.append(_message(pose))
        return
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE:
        shapes = [("box", {"size": _SLAB}, pose_from((0, 0, -_SLAB[2] / 2)))]
    for kind, fields, offset in shapes:
        sizes = np.hstack([fields[name] for name in ("size", "length", "radius") if name in fields])
        shape = SolidPrimitive(type=_KINDS.get(kind, SolidPrimitive.CYLINDER))
        shape.dimensions = sizes.astype(float).tolist()
        message.primitives.append(shape)
        message.primitive_poses.append(_message(pose @ offset))


def main() -> None:
    run_node(Obstacles)
