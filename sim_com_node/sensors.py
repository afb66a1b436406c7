"""Publishes a model's own force, torque and inertial sensors, each with the others of its site."""

from collections import defaultdict
from typing import Any

import mujoco
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

from panda_core.cameras import ros_name
from panda_core.ros.messages import to_pose, to_vector, to_wrench
from panda_core.ros.states import DEPTH
from sim_com_node.measurements import Measurements

_SENSORS = mujoco.mjtSensor
_FORCE, _TORQUE = int(_SENSORS.mjSENS_FORCE), int(_SENSORS.mjSENS_TORQUE)
_GYRO, _ACCELEROMETER = int(_SENSORS.mjSENS_GYRO), int(_SENSORS.mjSENS_ACCELEROMETER)
_ORIENTATION = int(_SENSORS.mjSENS_FRAMEQUAT)
_NOT_MEASURED = np.r_[-1.0, np.zeros(8)]
Readings = dict[int, np.ndarray]


def _wrench(header: Header, readings: Readings) -> WrenchStamped:
    """MuJoCo gives what the mount does to the tool, and ROS the opposite."""
    parts = [readings.get(kind, np.zeros(3)) for kind in (_FORCE, _TORQUE)]
    return WrenchStamped(header=header, wrench=to_wrench(-np.concatenate(parts)))


def _imu(header: Header, readings: Readings) -> Imu:
    message = Imu(header=header)
    for kind, field, convert in (
        (_GYRO, "angular_velocity", to_vector),
        (_ACCELEROMETER, "linear_acceleration", to_vector),
        (_ORIENTATION, "orientation", lambda turn: to_pose((0, 0, 0), turn).orientation),
    ):
        if kind in readings:
            setattr(message, field, convert(readings[kind]))
        else:
            setattr(message, f"{field}_covariance", _NOT_MEASURED)
    return message


_TOPICS = {
    "wrench": (WrenchStamped, {_FORCE, _TORQUE}, _wrench),
    "imu": (Imu, {_GYRO, _ACCELEROMETER}, _imu),
}


class SensorTopics:
    """`frames` has the site of each frame that the messages name."""

    def __init__(self, node: Node, measured: Measurements, stamp: Time) -> None:
        self._node, self._measured, self._stamp = node, measured, stamp
        self._publishers: dict[str, Publisher] = {}

    def follow_scene(self, model: mujoco.MjModel) -> None:
        by_site: dict[int, dict[int, slice]] = defaultdict(dict)
        for sensor in map(model.sensor, range(model.nsensor)):
            if sensor.objtype[0] == mujoco.mjtObj.mjOBJ_SITE and sensor.refid[0] < 0:
                values = slice(sensor.adr[0], sensor.adr[0] + sensor.dim[0])
                by_site[int(sensor.objid[0])][int(sensor.type[0])] = values
        self.frames: dict[str, int] = {}
        self._outlets: list[tuple[Publisher, Any, Header, dict[int, slice]]] = []
        for site, sensors in by_site.items():
            name = ros_name(model.site(site).name)
            for ending, (kind, shown, fill) in _TOPICS.items():
                if shown & sensors.keys():
                    if (topic := f"sensors/{name}/{ending}") not in self._publishers:
                        self._publishers[topic] = self._node.create_publisher(kind, topic, DEPTH)
                    header = Header(stamp=self._stamp, frame_id=f"{name}_sensor")
                    self.frames[header.frame_id] = site
                    self._outlets.append((self._publishers[topic], fill, header, sensors))

    def publish(self) -> None:
        for publisher, fill, header, sensors in self._outlets:
            if publisher.get_subscription_count():
                values = self._measured.sensors()
                publisher.publish(fill(header, {kind: values[at] for kind, at in sensors.items()}))
