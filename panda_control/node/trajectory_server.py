"""Checks trajectories in a thread of their own, so that a stop never waits and is never lost."""

import concurrent.futures
import contextlib
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory

from panda_control.controller.controller import CheckAgain
from panda_control.node.goal_server import GoalServer, Job, reject
from panda_core.errors import CommandError, PandaError, cause_of
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.faults import stopping, surviving
from panda_core.ros.loop import create_loop_node
from panda_core.ros.messages import any_publisher
from panda_core.ros.process import until_shutdown
from panda_core.topics import TRAJECTORY_TOPIC

_TOPIC_DEPTH = 1000  # The executor empties it at once, so only a burst needs the room.
_WAITING_MESSAGES = 4  # Each replaces the one before, so older ones are dropped unchecked.
_LARGEST_EMPTY_MESSAGE = 2**14  # Bytes. An empty trajectory holds names and a frame at most.
_POLL_PERIOD = 0.25


class TrajectoryServer:
    """Takes trajectories from the topic, from `check_later`, and from the `action` if it has one.

    Args:
        prepare: Checks a goal, in the thread. A PandaError rejects it.
        begin: Starts what `prepare` gave, on the node's executor. A PandaError rejects it.
        stop: Gets the reason, on the executor, for each empty trajectory. Trajectories that came
            before that one, and have not begun, never do.
        sift: Gets each message of the topic first, on the executor, and tells whether it has dealt
            with it. A PandaError rejects it.
        cancel_others: Is called for a cancel of all goals, which voids trajectories likewise.
    """

    def __init__(
        self,
        node: Node,
        action: str,
        prepare: Callable[[FollowJointTrajectory.Goal], Any],
        begin: Callable[[Any], Job],
        stop: Callable[[str], None],
        sift: Callable[[JointTrajectory], bool],
        diagnostics: Diagnostics,
        cancel_others: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._diagnostics, self._cancel_others = node, diagnostics, cancel_others
        self._prepare, self._begin, self._stop, self._sift = prepare, begin, stop, sift
        self._reject = partial(reject, diagnostics)
        self._desk = create_loop_node(node, "goals")
        self._action: GoalServer | None = None
        if action:
            self._action = GoalServer(
                node, FollowJointTrajectory, action, begin, diagnostics, self._on_cancel_of_all
            )
            self._desk.create_service(*self._action.goal_service, self._on_goal)
        self._stops = self._stops_on_arrival = 0
        self._was_overtaken = False
        self._messages: deque[Callable[[], None]] = deque(maxlen=_WAITING_MESSAGES)
        self._moves: deque[Callable[[], None]] = deque()
        self._bell = self._desk.create_guard_condition(self._check_waiting)
        queue = any_publisher(_TOPIC_DEPTH)
        node.create_subscription(
            JointTrajectory, TRAJECTORY_TOPIC, self._on_message, queue, raw=True
        )
        # The thread starts once the node spins, and so never in a node that fails to start.
        thread = threading.Thread(target=until_shutdown, args=[self._work])
        node.create_guard_condition(thread.start).trigger()

    def wake(self) -> None:
        if self._action:
            self._action.wake()

    def check_later(
        self,
        check: Callable[[], Any],
        start: Callable[[Any], object],
        refuse: Callable[[Exception], object],
    ) -> None:
        """Call `check` in the thread, and then one of the other two on the executor."""
        self._moves.append(partial(self._take, check, start, refuse, self._stops))
        self._bell.trigger()

    def _on_message(self, packed: bytes) -> None:
        is_small = len(packed) <= _LARGEST_EMPTY_MESSAGE
        if is_small and not deserialize_message(packed, JointTrajectory).points:
            self._stops += 1
            self._messages.clear()
            with stopping():
                self._stop("an empty trajectory stopped it")
            self.wake()
        else:
            self._messages.append(partial(self._take_message, packed, self._stops))
            self._bell.trigger()

    def _on_cancel_of_all(self) -> None:
        self._stops += 1
        self._cancel_others()

    def _work(self) -> None:
        executor = SingleThreadedExecutor(context=self._node.context)
        executor.add_node(self._desk)

        def next_task(seconds: float) -> Any:
            with contextlib.suppress(TimeoutException):
                return executor.wait_for_ready_callbacks(timeout_sec=seconds)[0]

        while self._is_needed():
            # A goal that queued behind a check counts as old as that one, if a stop overtook it.
            if not (self._was_overtaken and (task := next_task(0))):
                self._was_overtaken = False
                task = next_task(_POLL_PERIOD)
                self._stops_on_arrival = self._stops
            if task:
                task()  # Only this unpacks the goal.

    def _is_needed(self) -> bool:
        return self._node.context.ok() and threading.main_thread().is_alive()

    def _on_goal(self, request: Any, response: Any) -> Any:
        assert self._action
        admit = partial(self._action.admit, request.goal_id, response)
        self._take(
            partial(self._prepare, request.goal), admit, self._reject, self._stops_on_arrival
        )
        return response

    def _check_waiting(self) -> None:
        for queue in self._moves, self._messages:
            with contextlib.suppress(IndexError):  # A stop may empty the queue at any moment.
                while True:
                    surviving("a trajectory", queue.popleft(), self._diagnostics)()

    def _take_message(self, packed: bytes, stops: int) -> None:
        message = deserialize_message(packed, JointTrajectory)
        if not self._on_executor(partial(self._is_dealt_with, stops), message):
            goal = FollowJointTrajectory.Goal(trajectory=message)
            self._take(partial(self._prepare, goal), self._begin, self._reject, stops)
            self.wake()

    def _is_dealt_with(self, stops: int, message: Any) -> bool:
        try:
            return stops != self._stops or not message.points or self._sift(message)
        except PandaError as error:
            self._diagnostics.complain(
                "rejected_goals", f"a part of a stream was rejected: {error}"
            )
            return True

    def _take(
        self,
        check: Callable[[], Any],
        start: Callable[[Any], object],
        refuse: Callable[[Exception], object],
        stops: int,
    ) -> None:
        def start_unless_stopped(checked: Any) -> None:
            if stops != self._stops:
                raise CommandError("a stop came while it was being checked")
            start(checked)

        try:
            try:
                self._on_executor(start_unless_stopped, check())
            except CheckAgain as again:
                self._on_executor(start_unless_stopped, again.check())
        except Exception as error:  # This thread must outlive even a fault of our own.
            is_foreseen = isinstance(error, PandaError | CheckAgain)
            self._on_executor(refuse, error if is_foreseen else PandaError(cause_of(error)))
        self._was_overtaken = stops != self._stops

    def _on_executor(self, function: Callable[[Any], object], argument: object) -> object:
        """Wait for a call on the node's executor, and raise what it raised."""
        outcome: concurrent.futures.Future[object] = concurrent.futures.Future()

        def call() -> None:
            try:
                outcome.set_result(function(argument))
            except Exception as error:
                outcome.set_exception(error)

        self._node.executor.create_task(call)
        while self._is_needed():
            if concurrent.futures.wait([outcome], _POLL_PERIOD).done:
                return outcome.result()
        return None
