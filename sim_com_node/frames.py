"""TF's frames for what no URDF has: the objects that can move, the cameras and the sensors."""

from collections.abc import Mapping

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Transform, TransformStamped
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from panda_core.cameras import TO_OPTICAL, optical_frame
from panda_core.model import WORLD
from panda_core.ros.messages import to_pose, to_vector
from panda_core.scene import Scene
from panda_core.spatial import quaternion_of
from sim_com_node.measurements import Measurements


class Frames:
    """Each hangs directly from `world`, so that it is exact at the stamp of an image."""

    def __init__(self, node: Node, measured: Measurements, stamp: Time) -> None:
        self._measured, self._header = measured, Header(stamp=stamp, frame_id=WORLD)
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)

    def follow_scene(
        self, scene: Scene, cameras: Mapping[str, int], sites: Mapping[str, int]
    ) -> None:
        loose = [name for name in scene.objects if not scene.is_fixed(name)]
        self._bodies = {name: scene.model.body(name).id for name in loose}
        self._cameras, self._sites = cameras, sites

    def publish(self) -> None:
        if not self._publisher.get_subscription_count():
            return
        data = self._measured.poses()
        poses = [
            *((name, data.xpos[body], data.xmat[body]) for name, body in self._bodies.items()),
            *((name, data.site_xpos[at], data.site_xmat[at]) for name, at in self._sites.items()),
            *(
                (
                    optical_frame(name),
                    data.cam_xpos[at],
                    data.cam_xmat[at].reshape(3, 3) @ TO_OPTICAL,
                )
                for name, at in self._cameras.items()
            ),
        ]
        if poses:
            self._publisher.publish(TFMessage(transforms=[self._edge(*each) for each in poses]))

    def _edge(self, frame: str, position: np.ndarray, axes: np.ndarray) -> TransformStamped:
        rotation = to_pose(position, quaternion_of(axes)).orientation
        transform = Transform(translation=to_vector(position), rotation=rotation)
        return TransformStamped(header=self._header, child_frame_id=frame, transform=transform)
