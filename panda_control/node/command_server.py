"""Every way in which commands reach a node's `Runner`, for the controller and the bridge alike."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

from control_msgs.action import GripperCommand
from rclpy.node import Node
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from panda_control import wire
from panda_control.commands import Cancel, Command, Grip, Move, Runner, Withdrawal
from panda_control.controller.dispatcher import Dispatcher, Key
from panda_control.controller.execution import Execution
from panda_control.node.actions import GripperJob, TrajectoryJob
from panda_control.node.goal_server import GoalServer
from panda_control.node.trajectory_messages import to_move
from panda_control.node.trajectory_server import TrajectoryServer
from panda_control.outcomes import Ticket
from panda_core.errors import CommandError, cause_of
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.faults import stopping
from panda_core.topics import GRIPPER_ACTIONS, GRIPPER_JOINT_ACTION, TRAJECTORY_ACTION


class CommandServer:
    """Serves `Panda` under `name`, the trajectory topic, and with `has_actions` the public actions.

    `runner` gives the present one, and `sift` is as for `TrajectoryServer`. All callbacks run on
    the node's executor; only `wake` is for other threads, and must be called regularly.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        runner: Callable[[], Runner],
        sift: Callable[[JointTrajectory], bool],
        diagnostics: Diagnostics,
        has_actions: bool = True,
    ) -> None:
        self._runner, self._diagnostics = runner, diagnostics
        self._dispatcher = Dispatcher(runner, self._check_later, self._complain)
        self._trajectories = TrajectoryServer(
            node,
            TRAJECTORY_ACTION if has_actions else "",
            lambda goal: runner().check(to_move(goal, runner().joints)),
            self._begin,
            lambda reason: runner().stop(reason),
            sift,
            diagnostics,
            self._dispatcher.cancel_moves,
        )
        refuse = partial(diagnostics.refuse, "rejected_goals")

        def grip(by_joint: bool, goal: GripperCommand.Goal) -> GripperJob:
            return GripperJob(runner(), goal, refuse, by_joint)

        self._grippers = [
            GoalServer(
                node,
                GripperCommand,
                action,
                partial(grip, action == GRIPPER_JOINT_ACTION),
                diagnostics,
            )
            for action in (GRIPPER_ACTIONS if has_actions else ())
        ]
        self._outcomes = node.create_publisher(String, f"{name}/{wire.OUTCOMES}", wire.DEPTH)
        node.create_subscription(String, f"{name}/{wire.COMMANDS}", self._on_command, wire.DEPTH)
        self._alarm = node.create_guard_condition(self._look)

    def wake(self) -> None:
        """Have the news of every command sent to its client."""
        self._trajectories.wake()
        for server in self._grippers:
            server.wake()
        if not self._dispatcher.is_idle:
            self._alarm.trigger()

    def _begin(self, checked: Any) -> TrajectoryJob:
        execution = self._runner().start(checked)
        assert isinstance(execution, Execution)
        return TrajectoryJob(execution)

    def _on_command(self, message: String) -> None:
        try:
            command = wire.read_command(message.data)
        except CommandError as error:
            self._diagnostics.complain("rejected_goals", f"command refused: {error}")
            return
        try:
            with stopping() if isinstance(command, Cancel | Withdrawal) else nullcontext():
                ticket = self._dispatcher.receive(command)
        except Exception as error:  # Its client would wait for ever.
            self._dispatcher.refuse(command.key, CommandError(cause_of(error)))
            self._report({})
            raise
        self._report({command.key: ticket} if ticket else {})
        self.wake()

    def _check_later(self, move: Move) -> None:
        def start(checked: Any) -> None:
            self._dispatcher.start(move.key, lambda: checked)
            self._report({})

        def refuse(error: Exception) -> None:
            self._dispatcher.refuse(move.key, error)
            self._report({})

        self._trajectories.check_later(lambda: self._runner().check(move), start, refuse)

    def _look(self) -> None:
        self._dispatcher.end_orphans()
        self._report({})

    def _report(self, asked: dict[Key, Ticket]) -> None:
        if tickets := asked | self._dispatcher.take_news():
            self._outcomes.publish(String(data=wire.write_tickets(tickets)))

    def _complain(self, command: Command, reason: str) -> None:
        if isinstance(command, Move | Grip):
            self._diagnostics.refuse("rejected_goals", f"goal rejected: {reason}")
        else:
            self._diagnostics.complain("refused_targets", f"target refused or ended: {reason}")
