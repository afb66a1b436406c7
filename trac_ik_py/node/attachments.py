"""Collision tests with the objects that a request has attached to the robot."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from panda_core.collision.fixed import Carried, CollisionChecker
from panda_core.model_files import one_line
from panda_core.ros.messages import from_pose, from_vector
from panda_core.spatial import pose_from, position_and_quaternion
from trac_ik_py.node.loading import Shapes
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.service.groups import Objection
from trac_ik_py.service.robot import Positions, Robot

MOST_SHAPES, MOST_VERTICES = 100, 100_000
_GEOMS = mujoco.mjtGeom
_BOX, _SPHERE, _CYLINDER, _CONE = 1, 2, 3, 4  # As SolidPrimitive has them.


def with_attachments(
    shapes: Shapes, robot: Robot, attached: Sequence[Any], seed: Positions
) -> Objection:
    """Each of `attached` is an AttachedCollisionObject, and is placed at the state `seed`."""
    spec, state, places = shapes.spec.copy(), robot.completed(seed), []
    for each in attached:
        thing, link = each.object, each.link_name
        if thing.planes or not 0 < len(thing.primitives) + len(thing.meshes) <= MOST_SHAPES:
            raise _refusal(each, f"needs 1 to {MOST_SHAPES} primitives or meshes, and no plane")
        in_link = robot.link_in_frame(link, thing.header.frame_id or link, state)
        places.append(np.linalg.solve(in_link, _pose(thing.pose)))
        body = spec.worldbody.add_body(name=f"the attached {thing.id} ({len(places)})", mass=1)
        body.add_freejoint()
        _add_shapes(spec, body, each)
    try:
        model = spec.compile()
    except ValueError as error:
        raise _refusal(attached[0], f"or another cannot be used: {one_line(error)}") from None
    joints, first = robot.moving_joints, model.nbody - len(attached)
    carried = []
    for body_id, (each, place) in enumerate(zip(attached, places, strict=True), first):
        links = {each.link_name, *each.touch_links} & shapes.bodies.keys()
        pose = shapes.root @ robot.link_in_frame(each.link_name, "", state) @ place
        movers = robot.chain(robot.root, each.link_name).joint_names
        carried.append(Carried(body_id, movers, pose, [shapes.bodies[link] for link in links]))
    checker = CollisionChecker(model, joints, carried, list(robot.with_mimics(state).values()))
    return lambda positions: checker.collision([positions[name] for name in joints])


def _add_shapes(spec: mujoco.MjSpec, body: mujoco.MjsBody, attached: Any) -> None:
    thing = attached.object
    if (len(thing.primitives), len(thing.meshes)) != (
        len(thing.primitive_poses),
        len(thing.mesh_poses),
    ):
        raise _refusal(attached, "needs one pose for each shape")
    for shape, pose in zip(
        [*thing.primitives, *thing.meshes], [*thing.primitive_poses, *thing.mesh_poses], strict=True
    ):
        position, quaternion = position_and_quaternion(_pose(pose))
        geom = body.add_geom(pos=position, quat=quaternion)
        if not hasattr(shape, "vertices"):
            geom.type, geom.size = _primitive(shape, attached)
        elif len(shape.vertices) <= MOST_VERTICES:
            points = np.ravel([from_vector(point) for point in shape.vertices])
            mesh = spec.add_mesh(name=f"attached{len(spec.meshes)}", uservert=points)
            mesh.scale, geom.type, geom.meshname = (1, 1, 1), _GEOMS.mjGEOM_MESH, mesh.name
        else:
            raise _refusal(attached, f"has a mesh of over {MOST_VERTICES} vertices")


def _primitive(shape: Any, attached: Any) -> tuple[mujoco.mjtGeom, list[float]]:
    """A cone counts as the cylinder around it."""
    sizes = list(shape.dimensions) if all(0 < size < 100 for size in shape.dimensions) else []
    if shape.type == _BOX and len(sizes) == 3:
        return _GEOMS.mjGEOM_BOX, [size / 2 for size in sizes]
    if shape.type == _SPHERE and len(sizes) == 1:
        return _GEOMS.mjGEOM_SPHERE, [*sizes, 0, 0]
    if shape.type in (_CYLINDER, _CONE) and len(sizes) == 2:
        return _GEOMS.mjGEOM_CYLINDER, [sizes[1], sizes[0] / 2, 0]
    raise _refusal(attached, "needs boxes, spheres, cylinders or cones, with their sizes in metres")


def _pose(message: Any) -> np.ndarray:
    """As in MoveIt, a quaternion of zeros is no turn."""
    position, quaternion = from_pose(message)
    if not np.all(np.abs(np.r_[position, quaternion]) < 1e6):
        raise RequestError(Code.INVALID_ROBOT_STATE, "an attached object's pose must be finite")
    length = np.linalg.norm(quaternion)
    return pose_from(position, quaternion / length if length else (1, 0, 0, 0))


def _refusal(attached: Any, fault: str) -> RequestError:
    return RequestError(Code.INVALID_ROBOT_STATE, f"the object '{attached.object.id[:80]}' {fault}")
