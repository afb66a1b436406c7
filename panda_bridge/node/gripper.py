"""Sends the goals that a command's eighth value asks for."""

import math
import time

from control_msgs.action import GripperCommand
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from panda_bridge.hand import HandSwitch
from panda_control.ros.trajectories import GRIPPER_ACTION

_LONGEST_GOAL = 60.0


class GripperLink:
    """One goal at a time, since the driver would run a second beside the first."""

    def __init__(self, node: Node) -> None:
        self._client = ActionClient(node, GripperCommand, GRIPPER_ACTION)
        self._switch = HandSwitch()
        self._wish: tuple[float, float] | None = None
        self._busy_until = -math.inf

    def follow(self, force: float | None) -> None:
        """To be called regularly, with None while commands do not count."""
        now = time.monotonic()
        wish = self._switch.goal(now, force or 0.0) or self._wish
        self._wish = None if force is None else wish
        if self._wish and now > self._busy_until and self._client.server_is_ready():
            goal = GripperCommand.Goal()
            goal.command.position, goal.command.max_effort = self._wish
            self._wish, self._busy_until = None, now + _LONGEST_GOAL
            self._client.send_goal_async(goal).add_done_callback(self._on_answer)

    def _on_answer(self, sent: Future) -> None:
        if sent.result().accepted:
            sent.result().get_result_async().add_done_callback(self._on_end)
        else:
            self._on_end(sent)

    def _on_end(self, ended: Future) -> None:
        self._busy_until = -math.inf
