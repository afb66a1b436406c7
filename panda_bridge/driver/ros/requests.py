"""Turns calls of services and actions into `Request`s."""

from collections.abc import Callable
from typing import Any, TypeVar

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from panda_bridge.driver.interface import REJECTED, Request
from panda_control.controller.execution import Code, Outcome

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
    client: ActionClient,
    goal: Any,
    read: Callable[[bool, Any], T],
    rejected: T,
    report: Callable[[Any], None] = lambda feedback: None,
) -> Request[T]:
    """`read` makes the answer of whether it succeeded and its result. `report` gets feedback."""
    request = Request[T]()

    def on_feedback(update: Any) -> None:
        request.feedback = update.feedback
        report(update.feedback)

    def on_answer(sent: Future) -> None:
        if sent.result().accepted:
            sent.result().get_result_async().add_done_callback(on_end)
        else:
            request.answer = rejected

    def on_end(ended: Future) -> None:
        succeeded = ended.result().status == GoalStatus.STATUS_SUCCEEDED
        request.answer = read(succeeded, ended.result().result)

    def cancel(sent: Future) -> None:
        if sent.result().accepted:
            sent.result().cancel_goal_async()

    sent = client.send_goal_async(goal, on_feedback)
    sent.add_done_callback(on_answer)
    request.cancel = lambda: sent.add_done_callback(cancel)
    return request


class TrajectoryClient:
    """Of the driver's controller, or of `controller_node`. `report` gets each feedback."""

    def __init__(
        self, node: Node, action: str, report: Callable[[Any], None] = lambda feedback: None
    ) -> None:
        self._client, self._report = ActionClient(node, FollowJointTrajectory, action), report

    def takes_trajectories(self) -> bool:
        return self._client.server_is_ready()

    def follow(self, goal: FollowJointTrajectory.Goal) -> Request[Outcome]:
        return send_goal(self._client, goal, _outcome, REJECTED, self._report)


def _outcome(succeeded: bool, result: FollowJointTrajectory.Result) -> Outcome:
    if succeeded:
        return Outcome(Code.SUCCESSFUL)
    # A goal that was cancelled has the code of a success.
    known = result.error_code and result.error_code in list(Code)
    return Outcome(
        Code(result.error_code) if known else Code.INVALID_GOAL,
        result.error_string or "the controller behind the bridge ended it",
    )
