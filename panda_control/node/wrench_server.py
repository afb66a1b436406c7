"""Serves a `WrenchSensor`: the controller's in simulation, and the bridge's on a real arm."""

from array import array
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from panda_control import wire
from panda_control.controller.wrench_estimate import WrenchSensor
from panda_core import topics
from panda_core.ros.messages import to_seconds, to_wrench

TARE_SERVICE = "panda/tare"


class HasSensor(Protocol):
    """`lock` guards the sensor against the control loop."""

    sensor: WrenchSensor
    lock: Any


class WrenchServer:
    """It also gives clients the samples, under the node's `name`."""

    def __init__(self, node: Node, name: str, owner: Callable[[], HasSensor]) -> None:
        self._owner, self._sample = owner, Float64MultiArray()
        self._samples = node.create_publisher(
            Float64MultiArray, f"{name}/{wire.SAMPLES}", wire.DEPTH
        )
        self._topic = node.create_publisher(WrenchStamped, topics.WRENCH, 100)
        self._last: object = None
        node.create_service(Trigger, TARE_SERVICE, self._on_tare)

    def publish(self, stamp: Time, joints: Iterable[np.ndarray]) -> None:
        """To be called after each state, with its positions, velocities and efforts."""
        sensor = self._owner().sensor
        if self._samples.get_subscription_count():
            row = sensor.sample(to_seconds(stamp), joints).as_row()
            self._sample.data = array("d", row.tobytes())
            self._samples.publish(self._sample)
        last, self._last = self._last, sensor.torques
        if self._last is not last and self._topic.get_subscription_count():
            with self._owner().lock:
                if sensor.torques is None:
                    return
                message = WrenchStamped(wrench=to_wrench(sensor.wrench()))
                message.header.stamp, message.header.frame_id = stamp, sensor.arm.robot.base_link
                self._topic.publish(message)

    def _on_tare(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._owner().lock:
            response.success = (sensor := self._owner().sensor).torques is not None
            if response.success:
                sensor.tare()
        response.message = "the wrench is zero" if response.success else "no states have arrived"
        return response
