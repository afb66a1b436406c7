"""`panda/scene`: everything but the arms, as markers for RViz."""

import math

import mujoco
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from panda_core import topics
from panda_core.model import color_of, is_drawn
from panda_core.ros.messages import to_pose, to_vector
from sim_com_node.measurements import Measurements
from sim_com_node.simulator import Simulator

_GEOMS = mujoco.mjtGeom
_MOST_TRIANGLES = 5000  # A larger mesh is drawn as its bounding box.
_ENDLESS_PLANE = 2.0  # Half the width, in metres.
# RViz forgets all at its Reset, so a message leaves out the fixed bodies only if they are heavy:
# for each so many markers' worth, one more does, up to a second's.
_LIGHT, _POINTS_AS_A_MARKER, _MOST_PARTIAL = 30, 20, 24
_CLEARINGS = 3  # Whole messages after a change that delete what is gone. A slow RViz skips some.


class SceneMarkers:
    """A marker's `ns` is its body's name, and its `id` the geom's number."""

    def __init__(
        self, node: Node, simulator: Simulator, measured: Measurements, stamp: Time
    ) -> None:
        self._simulator, self._measured, self._stamp = simulator, measured, stamp
        self._publisher = node.create_publisher(MarkerArray, topics.MARKERS, 10)
        self._clearings = 0
        self._make_markers()

    def follow_scene(self) -> None:
        self._clearings = _CLEARINGS
        self._make_markers()

    def _make_markers(self) -> None:
        model = self._simulator.model
        of_arms = {body for arm in self._simulator.scene.arms for body in arm.bodies}
        bodies = (body for body in range(model.nbody) if body not in of_arms)
        self._all = [_marker(model, geom) for body in bodies for geom in _shown(model, body)]
        for marker in self._all:
            marker.header.frame_id, marker.header.stamp = self._measured.frame, self._stamp
            marker.pose = to_pose(*self._measured.geom_pose(marker.id))
        moves = (model.body_weldid != 0) | (model.body_mocapid[model.body_rootid] >= 0)
        self._moving = [each for each in self._all if moves[model.geom_bodyid[each.id]]]
        self._listeners = self._partial_messages = 0
        weight = sum(1 + len(each.points) / _POINTS_AS_A_MARKER for each in self._all)
        self._most_partial = min(weight // _LIGHT, _MOST_PARTIAL)

    def publish(self, repeated: bool) -> None:
        listeners, before = self._publisher.get_subscription_count(), self._listeners
        self._listeners = listeners
        if not listeners:
            return
        for marker in self._moving:
            marker.pose = to_pose(*self._measured.geom_pose(marker.id))
        whole = repeated or listeners > before or self._partial_messages >= self._most_partial
        self._partial_messages = 0 if whole else self._partial_messages + 1
        markers = self._all if whole else self._moving
        if whole and self._clearings:
            self._clearings -= 1
            markers = [Marker(ns="all", id=-1, action=Marker.DELETEALL), *markers]
        if markers:
            self._publisher.publish(MarkerArray(markers=markers))


def _shown(model: mujoco.MjModel, body: int) -> list[int]:
    """In place of a mesh that is too large come the body's hidden collision shapes, if any."""
    own = np.flatnonzero(model.geom_bodyid == body).tolist()
    drawn = [geom for geom in own if is_drawn(model, geom)]
    small = [geom for geom in drawn if not _is_too_large(model, geom)]
    hidden = [geom for geom in own if model.geom_contype[geom] and not is_drawn(model, geom)]
    return small + hidden if body and hidden and small != drawn else drawn


def _is_too_large(model: mujoco.MjModel, geom: int) -> bool:
    is_mesh = model.geom_type[geom] == _GEOMS.mjGEOM_MESH.value
    return bool(is_mesh and model.mesh_facenum[model.geom_dataid[geom]] > _MOST_TRIANGLES)


def _marker(model: mujoco.MjModel, geom: int) -> Marker:
    red, green, blue, alpha = color_of(model, geom).tolist()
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
    if kind != _GEOMS.mjGEOM_MESH or _is_too_large(model, geom):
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
