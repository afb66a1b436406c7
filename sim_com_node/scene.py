"""`panda/scene`: everything but the Panda, as markers for RViz."""

import math

import mujoco
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from panda_core.model import has_panda
from panda_core.ros.messages import to_pose, to_vector
from sim_com_node.measurements import Measurements

_GEOMS = mujoco.mjtGeom
_MOST_TRIANGLES = 5000  # A larger mesh is drawn as its bounding box.
_ENDLESS_PLANE = 2.0  # Half the width, in metres.
_HIDDEN_GROUPS = 3, 4, 5  # As in MuJoCo's viewers.
_MOVING_ALONE = 24  # Messages between those that hold the fixed bodies too.


class SceneTopic:
    """A marker's `ns` is its body's name, and its `id` the geom's number."""

    def __init__(
        self, node: Node, model: mujoco.MjModel, measured: Measurements, stamp: Time
    ) -> None:
        self._measured = measured
        self._publisher = node.create_publisher(MarkerArray, "panda/scene", 10)
        self._all = [_marker(model, geom) for geom in _scene_geoms(model)]
        for marker in self._all:
            marker.header.frame_id, marker.header.stamp = measured.frame, stamp
            marker.pose = to_pose(*measured.geom_pose(marker.id))
        self._moving = [each for each in self._all if model.body_weldid[model.geom_bodyid[each.id]]]
        self._listeners = self._partial_messages = 0

    def publish(self, repeated: bool) -> None:
        listeners, before = self._publisher.get_subscription_count(), self._listeners
        self._listeners = listeners
        if not listeners:
            return
        for marker in self._moving:
            marker.pose = to_pose(*self._measured.geom_pose(marker.id))
        whole = repeated or listeners > before or self._partial_messages >= _MOVING_ALONE
        self._partial_messages = 0 if whole else self._partial_messages + 1
        if markers := self._all if whole else self._moving:
            self._publisher.publish(MarkerArray(markers=markers))


def _scene_geoms(model: mujoco.MjModel) -> list[int]:
    is_robot = np.zeros(model.nbody, bool)
    if has_panda(model):
        is_robot[model.body("link0").id] = True
        for body in range(1, model.nbody):  # Parents come first.
            is_robot[body] |= is_robot[model.body_parentid[body]]
    hidden = is_robot[model.geom_bodyid] | np.isin(model.geom_group, _HIDDEN_GROUPS)
    return np.flatnonzero(~hidden).tolist()


def _marker(model: mujoco.MjModel, geom: int) -> Marker:
    material = model.geom_matid[geom]
    red, green, blue, alpha = map(
        float, model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]
    )
    marker = Marker(
        ns=model.body(model.geom_bodyid[geom]).name,
        id=geom,
        color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
    )
    kind, size = _GEOMS(model.geom_type[geom]), 2 * model.geom_aabb[geom, 3:]
    if (triangles := _triangles(model, geom)) is not None:
        marker.type, size = Marker.TRIANGLE_LIST, np.ones(3)
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in triangles.tolist()]
    elif kind in (_GEOMS.mjGEOM_SPHERE, _GEOMS.mjGEOM_ELLIPSOID):
        marker.type = Marker.SPHERE
    elif kind == _GEOMS.mjGEOM_CYLINDER:
        marker.type = Marker.CYLINDER
    else:
        marker.type = Marker.CUBE
        if kind == _GEOMS.mjGEOM_PLANE:
            size = np.array(
                [2 * (half or _ENDLESS_PLANE) for half in model.geom_size[geom, :2]] + [1e-3]
            )
    marker.scale = to_vector(size)
    return marker


def _triangles(model: mujoco.MjModel, geom: int) -> np.ndarray | None:
    """Corners (3n, 3) of the shapes for which RViz has no marker."""
    kind = _GEOMS(model.geom_type[geom])
    if kind == _GEOMS.mjGEOM_CAPSULE:
        return _capsule(*model.geom_size[geom, :2])
    if kind != _GEOMS.mjGEOM_MESH or model.mesh_facenum[model.geom_dataid[geom]] > _MOST_TRIANGLES:
        return None
    mesh = model.geom_dataid[geom]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    return model.mesh_vert[model.mesh_vertadr[mesh] + faces.ravel()]


def _capsule(radius: float, half_length: float) -> np.ndarray:
    latitude = np.radians([-90, -45, 0, 0, 45, 90])[:, None]
    longitude = np.linspace(0, math.tau, 9)
    ring = radius * np.cos(latitude)
    height = radius * np.sin(latitude) + np.repeat([-half_length, half_length], 3)[:, None]
    grid = np.dstack(
        np.broadcast_arrays(ring * np.cos(longitude), ring * np.sin(longitude), height)
    )
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3)
