"""The client of a gripper's action."""

from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node

from panda_bridge.driver.profiles import Endpoint, filled
from panda_bridge.driver.ros import requests
from panda_control.hardware.requests import GripResult, Request

_PLAIN, _PARALLEL = (
    "control_msgs/action/GripperCommand",
    "control_msgs/action/ParallelGripperCommand",
)


class GripperClient:
    """Unless it `is_plain`, it takes the type that its server has.

    Under the same name, ros2_control serves a GripperCommand on Humble and a ParallelGripperCommand
    on Jazzy.
    """

    def __init__(self, node: Node, action: str, is_plain: bool) -> None:
        self._node, self._action, self._type = node, action, ""
        if is_plain:
            self._connect(_PLAIN)

    def is_ready(self) -> bool:
        if not self._type:
            for server in self._node.get_publishers_info_by_topic(
                f"{self._action}/_action/feedback"
            ):
                if (served := server.topic_type.rpartition("_")[0]) in (_PLAIN, _PARALLEL):
                    self._connect(served)
                    break
        return bool(self._type) and self._client.server_is_ready()

    def send(self, position: float, force: float) -> Request[GripResult]:
        command: dict[str, Any] = {"position": position, "max_effort": force}
        if self._type == _PARALLEL:
            command = {"position": [position], "effort": [force]}
        return requests.send_goal(
            self._client,
            filled(self._interface.Goal(), {"command": command}),
            lambda succeeded, result: GripResult(succeeded, getattr(result, "position", 0.0)),
            GripResult(False, 0.0, is_rejected=True),
        )

    def _connect(self, kind: str) -> None:
        if interface := Endpoint(self._action, kind).interface():
            self._client = ActionClient(self._node, interface, self._action)
            self._interface, self._type = interface, kind
