"""Turns calls of services and actions into `Request`s."""

from collections.abc import Callable
from typing import Any, TypeVar

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from panda_bridge.driver.interface import REJECTED
from panda_control.hardware.requests import Request
from panda_control.node.trajectory_messages import failure_of
from panda_control.outcomes import Outcome, Ticket

T = TypeVar("T")


def call(client: Client, message: Any, read: Callable[[Any], T]) -> Request[T]:
    """`read` makes the answer of the response."""
    reply = client.call_async(message)
    request = Request[T](cancel=lambda: client.remove_pending_request(reply))

    def on_reply(reply: Future) -> None:
        if reply.result() is not None:  # It is None if the call was given up.
            request.answer = read(reply.result())

    reply.add_done_callback(on_reply)
    return request


def send_goal(
    client: ActionClient, goal: Any, read: Callable[[bool, Any], T], rejected: T
) -> Request[T]:
    """`read` makes the answer of whether it succeeded and its result."""

    def on_end(succeeded: bool, result: Any) -> None:
        request.answer = rejected if result is None else read(succeeded, result)

    request = Request[T]()
    request.cancel = _send(client, goal, on_end)
    return request


def _send(
    client: ActionClient,
    goal: Any,
    on_end: Callable[[bool, Any], None],
    on_feedback: Callable[[Any], None] | None = None,
) -> Callable[[], None]:
    """It gives the goal's cancel. A rejected goal ends with no result."""

    def on_answer(sent: Future) -> None:
        if sent.result().accepted:
            sent.result().get_result_async().add_done_callback(on_result)
        else:
            on_end(False, None)

    def on_result(ended: Future) -> None:
        on_end(ended.result().status == GoalStatus.STATUS_SUCCEEDED, ended.result().result)

    def cancel(sent: Future) -> None:
        if sent.result().accepted:
            sent.result().cancel_goal_async()

    sent = client.send_goal_async(goal, on_feedback)
    sent.add_done_callback(on_answer)
    return lambda: sent.add_done_callback(cancel)


class TrajectoryClient:
    """The client of the driver's trajectory controller. `report` gets each feedback."""

    def __init__(self, node: Node, action: str, report: Callable[[Any], None]) -> None:
        self._client, self._report = ActionClient(node, FollowJointTrajectory, action), report

    def takes_trajectories(self) -> bool:
        return self._client.server_is_ready()

    def follow(self, goal: FollowJointTrajectory.Goal) -> Ticket:
        def on_end(succeeded: bool, result: Any) -> None:
            ticket.end(Outcome() if succeeded else failure_of(result) if result else REJECTED)

        ticket = Ticket(halt=lambda: cancel())
        cancel = _send(self._client, goal, on_end, lambda update: self._report(update.feedback))
        return ticket
