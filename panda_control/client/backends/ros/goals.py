"""Sends goals to an action, and cancels them even after ROS has been shut down."""

import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from unique_identifier_msgs.msg import UUID

from panda_control.client.backends.backend import Goal
from panda_control.client.backends.ros.connection import Connection
from panda_control.controller.controller import NO_STATE
from panda_control.errors import ExecutionError

_CANCEL_PATIENCE = 1.5


class Goals:
    """The goals of one action."""

    def __init__(
        self, connection: Connection, action: Any, name: str, interrupted: threading.Event
    ) -> None:
        self._connection, self._name, self._interrupted = connection, name, interrupted
        self._client = ActionClient(connection.node, action, name)
        self._cancel_service = f"{name}/_action/cancel_goal"
        # Discovered before it is needed in a hurry.
        connection.client(CancelGoal, self._cancel_service)

    def send(self, goal: Any, duration: float, read: Callable[[int, Any], Any]) -> Goal:
        """`read` gets the goal's status and result."""
        connection = self._connection
        deadline = time.monotonic() + connection.patience
        while not (handle := self._offer(goal)).accepted:
            # A controller that has just started may hear this client before it hears the arm.
            if NO_STATE not in (reason := connection.last_refusal()) or time.monotonic() > deadline:
                raise ExecutionError(reason)
        ended = handle.get_result_async()
        return Goal(
            duration,
            ended.done,
            lambda: read(ended.result().status, ended.result().result),
            partial(self._cancel, handle.goal_id),
        )

    def _offer(self, goal: Any) -> ClientGoalHandle:
        self._connection.require(self._is_ready, self._name)
        identity = UUID(uuid=list(uuid.uuid4().bytes))
        sent = self._client.send_goal_async(goal, goal_uuid=identity)
        try:
            # Not cut short: a cancel could overtake the goal, and then find nothing to cancel.
            self._connection.require(sent.done, self._name)
        except BaseException:
            self._cancel(identity)
            raise
        return sent.result()

    def _is_ready(self) -> bool:
        if self._interrupted.is_set():
            raise ExecutionError("the motion was stopped")
        return self._client.server_is_ready()

    def _cancel(self, identity: UUID) -> None:
        connection = self._connection
        # Ctrl-C in another thread's rclpy has shut our context down: cancel from a new one.
        if not connection.context.ok():
            connection = Connection(connection.node.get_namespace(), connection.patience)
        client = connection.client(CancelGoal, self._cancel_service)
        connection.spin_until(
            client.service_is_ready,
            connection.patience if connection is not self._connection else 0,
        )
        reply = client.call_async(CancelGoal.Request(goal_info=GoalInfo(goal_id=identity)))
        connection.spin_until(reply.done, _CANCEL_PATIENCE)
        if connection is not self._connection:
            connection.close()
