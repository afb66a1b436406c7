"""MoveIt's joint, position and orientation constraints, as tests of a robot's state."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from trac_ik_py.errors import InputError
from trac_ik_py.kernels.layout import Array
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.transforms import inverse, pose_from_wxyz, wxyz_from_pose

if TYPE_CHECKING:
    from geometry_msgs.msg import Pose, Quaternion
    from moveit_msgs import msg
    from shape_msgs.msg import SolidPrimitive

MAX_CONSTRAINTS = 100  # Of each kind, and shapes in one region.
_BOX, _SPHERE, _CYLINDER = 1, 2, 3
_XYZ_EULER_ANGLES, _ROTATION_VECTOR = 0, 1


@dataclass(frozen=True)
class JointRange:
    joint: str
    lower: float
    upper: float


@dataclass(frozen=True)
class LinkConstraint:
    """`allows` judges the 4x4 pose of `link` in `frame`, both as a solution would place them."""

    kind: str
    link: str
    frame: str
    allows: Callable[[Array], bool]


@dataclass(frozen=True)
class Constraints:
    joints: tuple[JointRange, ...] = ()
    links: tuple[LinkConstraint, ...] = ()


def read_constraints(message: msg.Constraints) -> Constraints:
    """Every constraint is hard, whatever its weight, as in MoveIt's own service."""
    if message.visibility_constraints:
        raise _refusal("visibility_constraints must be empty: this node cannot honour them")
    kinds = message.joint_constraints, message.position_constraints, message.orientation_constraints
    if max(map(len, kinds)) > MAX_CONSTRAINTS:
        raise _refusal(f"a request may have {MAX_CONSTRAINTS} constraints of each kind")
    joints, positions, orientations = kinds
    try:
        links = *map(_position, positions), *map(_orientation, orientations)
    except InputError as error:
        raise _refusal(f"a constraint's {error}") from None
    return Constraints(tuple(map(_joint, joints)), links)


def _joint(message: msg.JointConstraint) -> JointRange:
    below, above = message.tolerance_below, message.tolerance_above
    if not (math.isfinite(message.position) and below >= 0 and above >= 0):
        raise _refusal("joint_constraints need a finite position, and tolerances of 0 or more")
    return JointRange(message.joint_name, message.position - below, message.position + above)


def _position(message: msg.PositionConstraint) -> LinkConstraint:
    region, offset = message.constraint_region, message.target_point_offset
    if region.meshes:
        raise _refusal("position_constraints take boxes, spheres and cylinders, not meshes")
    if not 1 <= len(region.primitives) == len(region.primitive_poses) <= MAX_CONSTRAINTS:
        raise _refusal(f"position_constraints need 1 to {MAX_CONSTRAINTS} shapes, each with a pose")
    point = pose_from_wxyz((offset.x, offset.y, offset.z), (1, 0, 0, 0))[:, 3]
    shapes = [
        (_shape(primitive), inverse(_pose(pose)))
        for primitive, pose in zip(region.primitives, region.primitive_poses, strict=True)
    ]

    def allows(pose: Array) -> bool:
        return any(holds((into_shape @ pose @ point)[:3]) for holds, into_shape in shapes)

    return LinkConstraint("position", message.link_name, message.header.frame_id, allows)


def _shape(primitive: SolidPrimitive) -> Callable[[Array], bool]:
    """The test of whether a point, in the shape's own frame, lies inside it."""
    size = np.array(primitive.dimensions)
    if np.all(size > 0):
        if (primitive.type, len(size)) == (_BOX, 3):
            return lambda point: bool(np.all(np.abs(point) <= size / 2))
        if (primitive.type, len(size)) == (_SPHERE, 1):
            return lambda point: math.hypot(*point) <= size[0]
        if (primitive.type, len(size)) == (_CYLINDER, 2):
            return lambda point: abs(point[2]) <= size[0] / 2 and math.hypot(*point[:2]) <= size[1]
    raise _refusal(
        "position_constraints take a box (x, y, z), a sphere (radius) or a cylinder "
        f"(height, radius) of positive size, not type {primitive.type} with {size.tolist()[:4]}"
    )


def _orientation(message: msg.OrientationConstraint) -> LinkConstraint:
    tolerances = np.array([getattr(message, f"absolute_{axis}_axis_tolerance") for axis in "xyz"])
    forms = {_XYZ_EULER_ANGLES: _euler_angles, _ROTATION_VECTOR: _rotation_vector}
    if not np.all(tolerances >= 0) or message.parameterization not in forms:
        raise _refusal(
            "orientation_constraints need tolerances of 0 or more, and parameterization 0 or 1"
        )
    angles = forms[message.parameterization]
    desired = pose_from_wxyz((0, 0, 0), _wxyz(message.orientation))
    # As in MoveIt, Euler angles have the target's axes, and a rotation vector the frame's.
    axes = desired[:3, :3] if message.parameterization == _ROTATION_VECTOR else np.eye(3)
    into_desired = inverse(desired)

    def allows(pose: Array) -> bool:
        return bool(np.all(np.abs(axes @ angles(into_desired @ pose)) <= tolerances))

    return LinkConstraint("orientation", message.link_name, message.header.frame_id, allows)


def _euler_angles(pose: Array) -> Array:
    """Turns about x, the new y, then the new z."""
    cos_y = math.hypot(pose[0, 0], pose[0, 1])
    y = math.atan2(pose[0, 2], cos_y)
    if cos_y < 1e-9:  # The other two axes coincide, so x takes all of their turn.
        return np.array([math.atan2(pose[2, 1], pose[1, 1]), y, 0])
    return np.array([math.atan2(-pose[1, 2], pose[2, 2]), y, math.atan2(-pose[0, 1], pose[0, 0])])


def _rotation_vector(pose: Array) -> Array:
    w, *axis = wxyz_from_pose(pose)
    sine = math.hypot(*axis)
    return np.multiply(axis, 2 * math.atan2(sine, w) / sine if sine else 0)


def _wxyz(quaternion: Quaternion) -> tuple[float, ...]:
    return quaternion.w, quaternion.x, quaternion.y, quaternion.z


def _pose(pose: Pose) -> Array:
    point = pose.position
    return pose_from_wxyz((point.x, point.y, point.z), _wxyz(pose.orientation))


def _refusal(message: str) -> RequestError:
    return RequestError(Code.INVALID_GOAL_CONSTRAINTS, message)
