"""Sends one goal and waits for it. However the wait ends, the goal does not outlive it."""

import uuid
from typing import Any

from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from rclpy.action import ActionClient
from unique_identifier_msgs.msg import UUID

from panda_control.client.backend import CutShort
from panda_control.client.ros.connection import Connection
from panda_control.errors import ExecutionError, PandaTimeoutError

_CANCEL_PATIENCE = 1.5


class Goals:
    """The goals of one action."""

    def __init__(self, connection: Connection, action: Any, name: str) -> None:
        self._connection, self._name = connection, name
        self._client = ActionClient(connection.node, action, name)
        self._cancel_service = f"{name}/_action/cancel_goal"
        # Discovered before it is needed in a hurry.
        connection.client(CancelGoal, self._cancel_service)

    def run(self, goal: Any, duration: float, cut_short: CutShort) -> tuple[int, Any]:
        """The goal's status and result. It may take `duration` seconds of the arm's clock."""
        connection = self._connection
        connection.require(lambda: cut_short() or self._client.server_is_ready(), self._name)
        identity = UUID(uuid=list(uuid.uuid4().bytes))
        sent = self._client.send_goal_async(goal, goal_uuid=identity)
        try:
            # Not cut short: a cancel could overtake the goal, and then find nothing to cancel.
            connection.require(sent.done, self._name)
            if accepted := sent.result().accepted:
                ended = sent.result().get_result_async()
                if not connection.follow_clock(lambda: ended.done() or cut_short(), duration):
                    raise PandaTimeoutError(
                        f"{self._name} did not finish in {duration:.1f} s; check that its node "
                        "runs, and that nothing is in the way"
                    )
        except BaseException:
            self._cancel(identity)
            raise
        if not accepted:
            raise ExecutionError(connection.last_refusal())
        return ended.result().status, ended.result().result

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
