"""An action server for work that goes on elsewhere, so that no goal needs a thread.

It offers the action's three services and two topics itself. rclpy's `ActionServer` unpacks a goal
under the lock that a cancel needs, which for a large one takes a second, and it keeps every
finished goal whole.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from rclpy.task import Future

from panda_core.errors import PandaError, cause_of
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.faults import stopping
from panda_core.ros.messages import to_nanoseconds

KEPT_RESULTS = 1000
_SHOWN_RESULTS = 5  # On the status topic, which is sent whole at each change.


class Ending(NamedTuple):
    succeeded: bool
    result: Any


class Job(Protocol):
    cancel: Callable[[], None]
    """Stops the work. An ending must follow."""

    def ending(self) -> Ending | None:
        """None for as long as it runs."""

    def feedback(self) -> Any:
        """A message, or None if there is no news."""


@dataclass
class _Goal:
    state: GoalStatus
    job: Job
    result: Future


class GoalServer:
    """`begin` starts the job of a goal, or raises a PandaError to reject it.

    All callbacks run on the node's single-threaded executor; only `wake` is for other threads.
    An owner that checks goals before they begin must void those at `on_cancel_of_all`. With that
    given, the owner serves `goal_service` itself, and calls `admit`.
    """

    def __init__(
        self,
        node: Node,
        action: Any,
        name: str,
        begin: Callable[[Any], Job],
        diagnostics: Diagnostics,
        on_cancel_of_all: Callable[[], None] | None = None,
    ) -> None:
        self._on_cancel_of_all = on_cancel_of_all
        self._node, self._begin, self._diagnostics = node, begin, diagnostics
        self._kinds = kinds = action.Impl
        self._running: dict[bytes, _Goal] = {}
        self._results: dict[bytes, Future] = {}
        self._finished: deque[GoalStatus] = deque(maxlen=_SHOWN_RESULTS)
        self._alarm = node.create_guard_condition(self._look)
        prefix = f"{node.resolve_service_name(name)}/_action"
        self._feedback = node.create_publisher(kinds.FeedbackMessage, f"{prefix}/feedback", 10)
        self._status = node.create_publisher(
            GoalStatusArray, f"{prefix}/status", qos_profile_action_status_default
        )
        node.create_service(CancelGoal, f"{prefix}/cancel_goal", self._on_cancel)
        node.create_service(
            kinds.GetResultService,
            f"{prefix}/get_result",
            self._on_result_request,
            callback_group=ReentrantCallbackGroup(),
        )
        self.goal_service = kinds.SendGoalService, f"{prefix}/send_goal"
        if not on_cancel_of_all:
            node.create_service(*self.goal_service, self._on_goal)

    def wake(self) -> None:
        """Have the jobs' feedback and endings sent."""
        if self._running:
            self._alarm.trigger()

    def _on_goal(self, request: Any, response: Any) -> Any:
        try:
            self.admit(request.goal_id, response, request.goal)
        except Exception as error:
            reject(self._diagnostics, cause_of(error))
        return response

    def admit(self, identity: Any, response: Any, goal: Any) -> None:
        if (key := bytes(identity.uuid)) in self._results:
            raise PandaError("its id is that of an earlier goal")
        job = self._begin(goal)
        response.accepted, response.stamp = True, self._node.get_clock().now().to_msg()
        state = GoalStatus(
            goal_info=GoalInfo(goal_id=identity, stamp=response.stamp),
            status=GoalStatus.STATUS_EXECUTING,
        )
        self._results[key] = Future(executor=self._node.executor)
        self._running[key] = _Goal(state, job, self._results[key])
        if len(self._results) > KEPT_RESULTS + len(self._running):
            del self._results[next(old for old in self._results if old not in self._running)]
        self._publish_status()
        self.wake()

    async def _on_result_request(self, request: Any, response: Any) -> Any:
        if (result := self._results.get(bytes(request.goal_id.uuid))) is not None:
            response.status, response.result = await result
        return response

    @stopping()
    def _on_cancel(self, request: CancelGoal.Request, response: CancelGoal.Response) -> Any:
        """It names one goal, all that were accepted up to a time, both, or, with neither, all."""
        named, until = (
            bytes(request.goal_info.goal_id.uuid),
            to_nanoseconds(request.goal_info.stamp),
        )
        if (is_of_all := not any(named) and not until) and self._on_cancel_of_all:
            self._on_cancel_of_all()
        for key, goal in self._running.items():
            info = goal.state.goal_info
            if is_of_all or key == named or (until and to_nanoseconds(info.stamp) <= until):
                goal.job.cancel()
                goal.state.status = GoalStatus.STATUS_CANCELING
                response.goals_canceling.append(info)
        if response.goals_canceling:
            self._publish_status()
            self.wake()
        elif any(named):
            known = named in self._results
            response.return_code = (
                response.ERROR_GOAL_TERMINATED if known else response.ERROR_UNKNOWN_GOAL_ID
            )
        return response

    def _look(self) -> None:
        for key, goal in list(self._running.items()):
            if ending := goal.job.ending():
                self._conclude(self._running.pop(key), ending)
            elif feedback := goal.job.feedback():
                identity = goal.state.goal_info.goal_id
                self._feedback.publish(
                    self._kinds.FeedbackMessage(goal_id=identity, feedback=feedback)
                )

    def _conclude(self, goal: _Goal, ending: Ending) -> None:
        state = goal.state
        if ending.succeeded:
            state.status = GoalStatus.STATUS_SUCCEEDED
        elif state.status == GoalStatus.STATUS_CANCELING:
            state.status = GoalStatus.STATUS_CANCELED
        else:
            state.status = GoalStatus.STATUS_ABORTED
        self._finished.append(state)
        self._publish_status()
        goal.result.set_result((state.status, ending.result))

    def _publish_status(self) -> None:
        states = [*self._finished, *(goal.state for goal in self._running.values())]
        self._status.publish(GoalStatusArray(status_list=states))


def reject(diagnostics: Diagnostics, cause: object) -> None:
    diagnostics.refuse("rejected_goals", f"goal rejected: {cause}")
