"""An action server for work that goes on elsewhere, so that no goal needs a thread."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from panda_core.errors import PandaError
from panda_core.ros.diagnostics import Diagnostics


class Ending(NamedTuple):
    succeeded: bool
    result: Any


class Job(Protocol):
    def ending(self) -> Ending | None:
        """None for as long as it runs."""

    def feedback(self) -> Any:
        """A message, or None if there is no news."""

    def cancel(self) -> None:
        """Stop the work. An ending must follow."""


class GoalServer:
    """`begin` starts the job of a goal, or raises a PandaError to reject it.

    All callbacks run on the node's single-threaded executor; only `wake` is for other threads.
    """

    def __init__(
        self,
        node: Node,
        action: type,
        name: str,
        begin: Callable[[Any], Job],
        diagnostics: Diagnostics,
    ) -> None:
        self._node, self._begin, self._diagnostics = node, begin, diagnostics
        self._running: dict[bytes, tuple[ServerGoalHandle, Job, Future]] = {}
        self._alarm = node.create_guard_condition(self._look)
        ActionServer(
            node,
            action,
            name,
            self._conclude,
            goal_callback=self._on_goal,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
        )

    def wake(self) -> None:
        """Have the jobs' feedback and endings sent."""
        if self._running:
            self._alarm.trigger()

    def _on_goal(self, goal: Any) -> GoalResponse:
        try:
            self._newest = self._begin(goal)
        except PandaError as error:
            self._diagnostics.refuse("rejected_goals", f"goal rejected: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: ServerGoalHandle) -> None:
        ended = Future(executor=self._node.executor)
        self._running[bytes(handle.goal_id.uuid)] = handle, self._newest, ended
        handle.execute()
        self.wake()

    async def _conclude(self, handle: ServerGoalHandle) -> Any:
        key = bytes(handle.goal_id.uuid)
        succeeded, result = await self._running[key][2]
        del self._running[key]
        if succeeded:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if not (entry := self._running.get(bytes(handle.goal_id.uuid))):
            return CancelResponse.REJECT
        entry[1].cancel()
        self.wake()
        return CancelResponse.ACCEPT

    def _look(self) -> None:
        for handle, job, ended in self._running.values():
            if ended.done():
                continue
            if ending := job.ending():
                ended.set_result(ending)
            elif feedback := job.feedback():
                handle.publish_feedback(feedback)
