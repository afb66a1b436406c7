"""The trajectory and gripper actions that the simulator's controller serves, on a real arm."""

from collections.abc import Sequence
from functools import partial

from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from panda_bridge.bridge import Bridge
from panda_bridge.driver.franka_hand import Hand, HandGoal
from panda_bridge.forwarding import Checked, ForwardedMove, Forwarder
from panda_control.controller.execution import Code
from panda_control.motion.checks import AT_REST
from panda_control.node import trajectory_messages
from panda_control.node.goal_server import Ending, GoalServer
from panda_control.node.trajectory_server import TrajectoryServer
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import to_nanoseconds
from panda_core.topics import GRIPPER_ACTIONS, TRAJECTORY_ACTION


class _MotionJob:
    def __init__(self, forwarder: Forwarder, joints: Sequence[str], checked: Checked) -> None:
        self._forwarder, self._joints = forwarder, joints
        self._motion: ForwardedMove = forwarder.begin(checked)

    def ending(self) -> Ending | None:
        if not (outcome := self._motion.outcome):
            return None
        result = FollowJointTrajectory.Result(
            error_code=int(outcome.code), error_string=outcome.reason
        )
        return Ending(outcome.code is Code.SUCCESSFUL, result)

    def feedback(self) -> FollowJointTrajectory.Feedback | None:
        request = self._motion.request
        feedback, request.feedback = request.feedback, None
        if feedback:
            feedback.joint_names = list(self._joints)
        return feedback

    def cancel(self) -> None:
        self._forwarder.cancel(self._motion)


class _HandJob:
    def __init__(self, hand: Hand, goal: GripperCommand.Goal) -> None:
        self._hand = hand
        self._goal: HandGoal = hand.command(goal.command.position, goal.command.max_effort)

    def ending(self) -> Ending | None:
        if not self._goal.done:
            return None
        reached = not self._goal.failure
        return Ending(reached, GripperCommand.Result(position=self._gap(), reached_goal=reached))

    def feedback(self) -> GripperCommand.Feedback:
        return GripperCommand.Feedback(position=self._gap())

    def cancel(self) -> None:
        self._goal.end("it was cancelled")

    def _gap(self) -> float:
        return self._hand.gap or 0.0


def serve_actions(
    node: Node, bridge: Bridge, joints: Sequence[str], diagnostics: Diagnostics
) -> list[GoalServer]:
    forwarder = bridge.forwarder

    def check(goal: FollowJointTrajectory.Goal) -> Checked:
        message, tolerances = goal.trajectory, trajectory_messages.tolerances_of(goal, joints)
        is_stamped = to_nanoseconds(message.header.stamp)
        delay = partial(trajectory_messages.delay_of, message) if is_stamped else None
        return forwarder.check(*trajectory_messages.read(message, joints), tolerances, delay, goal)

    def is_for_sender(message: JointTrajectory) -> bool:
        """Under torque, `controller_node` takes a stream from the topic itself."""
        if forwarder.is_under_torque:
            return trajectory_messages.is_streamed(message)
        if any(abs(value) > AT_REST for value in message.points[-1].velocities):
            raise CommandError("a stream needs torque; enable it through panda/enable_torque")
        return False

    begin, grip = partial(_MotionJob, forwarder, joints), partial(_HandJob, bridge.hand)
    steps = check, begin, forwarder.stop, is_for_sender
    return [
        TrajectoryServer(node, TRAJECTORY_ACTION, *steps, diagnostics),
        *(GoalServer(node, GripperCommand, name, grip, diagnostics) for name in GRIPPER_ACTIONS),
    ]
