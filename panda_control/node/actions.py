"""The tickets of moves and grips, as goals of the standard actions."""

from collections.abc import Callable

from control_msgs.action import FollowJointTrajectory, GripperCommand

from panda_control.commands import Grip, Runner
from panda_control.controller.execution import Execution
from panda_control.node.goal_server import Ending
from panda_control.node.trajectory_messages import to_point, to_result
from panda_control.outcomes import Code, Outcome, Ticket
from panda_core.errors import CommandError
from panda_core.ros.messages import to_stamp

_SLACK = 1e-4


class TrajectoryJob:
    """`zero_ns` gives the stamp at which the execution's clock was zero."""

    def __init__(self, execution: Execution, zero_ns: Callable[[], int] = lambda: 0) -> None:
        self._execution, self.cancel, self._zero_ns = execution, execution.cancel, zero_ns

    def ending(self) -> Ending | None:
        outcome = self._execution.outcome
        return outcome and Ending(not outcome.code, to_result(outcome))

    def feedback(self) -> FollowJointTrajectory.Feedback | None:
        if not (progress := self._execution.progress):
            return None
        (time, desired, actual), origin = progress, self._execution.origin
        elapsed = max(time - origin, 0)
        feedback = FollowJointTrajectory.Feedback(
            joint_names=list(self._execution.joints),
            desired=to_point(desired, elapsed),
            actual=to_point(actual, elapsed),
            error=to_point(desired - actual, elapsed),
        )
        feedback.header.stamp = to_stamp(self._zero_ns() + round((origin + elapsed) * 1e9))
        return feedback


class GripperJob:
    """As Franka's driver: it reports the whole gap, no effort, and never a stall.

    With `by_joint`, positions are those of the driven joint, as MoveIt has them.
    """

    def __init__(
        self,
        runner: Runner,
        goal: GripperCommand.Goal,
        complain: Callable[[str], None],
        by_joint: bool = False,
    ) -> None:
        gripper = runner.arm.gripper if by_joint else None
        self._linkage = gripper if gripper and not gripper.slides_by_half_the_gap else None
        try:
            ticket = runner.start(
                Grip(self._half_gap(goal.command.position), goal.command.max_effort)
            )
        except CommandError as error:  # That driver accepts every goal, and aborts a bad one.
            complain(f"gripper goal aborted: {error}")
            ticket = Ticket(Outcome(Code.REFUSED, str(error)))
        self._runner, self._ticket, self.cancel = runner, ticket, ticket.cancel

    def ending(self) -> Ending | None:
        if not (outcome := self._ticket.outcome):
            return None
        result = GripperCommand.Result(position=self._position(), reached_goal=not outcome.code)
        return Ending(not outcome.code, result)

    def _half_gap(self, position: float) -> float:
        if not (gripper := self._linkage):
            return position
        ends = gripper.stroke.postures[[0, -1], 0]
        lowest, highest = min(*ends, gripper.ranges[0][0]), max(*ends, gripper.ranges[0][1])
        if not lowest - _SLACK <= position <= highest + _SLACK:
            raise CommandError(
                f"position is that of {gripper.joints[0]}: {lowest:.4g} to {highest:.4g}, "
                f"not {position:g}"
            )
        return min(max(float(gripper.gap_at(position)), 0.0), gripper.widest) / 2

    def _position(self) -> float:
        gap = self._runner.gap
        return float(self._linkage.posture(gap)[0]) if self._linkage else gap

    def feedback(self) -> GripperCommand.Feedback:
        return GripperCommand.Feedback(position=self._position())
