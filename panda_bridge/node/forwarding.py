"""Checks trajectories as the simulator's controller does, and only then hands them on."""

import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from panda_bridge.node.loop import Loop
from panda_bridge.profiles import HOLDING_CONTROLLER, Profile
from panda_bridge.stopper import REST_SPEED, Phase
from panda_control import checks
from panda_control.execution import Code
from panda_control.motion import profiles
from panda_control.ros import trajectories
from panda_control.ros.goals import Ending, GoalServer
from panda_control.ros.trajectories import (
    OWN_TRAJECTORY_ACTION,
    TRAJECTORY_ACTION,
    TRAJECTORY_TOPIC,
)
from panda_control.trajectory import Trajectory, at_rest
from panda_core.errors import CommandError
from panda_core.robot import ARM_JOINTS
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import any_publisher, to_nanoseconds

_AFTER_BRAKING = 0.5  # Seconds of rest, so that a braking trajectory is never already over.


class ForwardedGoal:
    """A goal in the hands of another server. `brake` is how it is cancelled."""

    def __init__(
        self,
        client: ActionClient,
        goal: Any,
        brake: Callable[["ForwardedGoal"], None],
        report: Callable[[Any], None],
        replaces: "ForwardedGoal | None",
    ) -> None:
        self._replaces = replaces
        self.client, self._brake, self._report = client, brake, report
        self._ending: Ending | None = None
        self._feedback = None
        self.sent: Future = client.send_goal_async(goal, self._on_feedback)
        self.sent.add_done_callback(self._on_answer)

    def ending(self) -> Ending | None:
        return self._ending

    def feedback(self) -> Any:
        feedback, self._feedback = self._feedback, None
        return feedback

    def cancel(self, reason: str = "it was cancelled") -> None:
        if not self._ending:
            self.fail(reason)
            self._brake(self)

    def fail(self, reason: str) -> None:
        result = FollowJointTrajectory.Result(
            error_code=int(Code.INVALID_GOAL), error_string=reason
        )
        self._ending = self._ending or Ending(False, result)

    def withdraw(self) -> None:
        """Have the server hold the arm where it is, however fast it moves."""
        self.sent.add_done_callback(
            lambda sent: sent.result().accepted and sent.result().cancel_goal_async()
        )

    def _on_feedback(self, update: Any) -> None:
        self._feedback = update.feedback
        self._feedback.joint_names = list(ARM_JOINTS)
        self._report(self._feedback)

    def _on_answer(self, sent: Future) -> None:
        replaced, self._replaces = self._replaces, None
        if sent.result().accepted:
            sent.result().get_result_async().add_done_callback(self._on_result)
            return
        self.fail("the controller behind the bridge rejected it; see its log")
        if replaced:  # Its client was told that it had ended, but the server still follows it.
            self._brake(replaced)

    def _on_result(self, ended: Future) -> None:
        succeeded = ended.result().status == GoalStatus.STATUS_SUCCEEDED
        self._ending = self._ending or Ending(succeeded, ended.result().result)


class Forwarder:
    """To the driver's controller; or, while torque is enabled, to `controller_node`.

    `obstacle` gives the reason, if there is one, why nothing may start now.
    """

    def __init__(
        self,
        node: Node,
        loop: Loop,
        profile: Profile,
        diagnostics: Diagnostics,
        obstacle: Callable[[], str],
    ) -> None:
        self._loop, self._filter, self._profile = loop, loop.filter, profile
        self._diagnostics, self._obstacle = diagnostics, obstacle
        action = FollowJointTrajectory
        self._to_driver = ActionClient(
            node, action, f"{HOLDING_CONTROLLER}/follow_joint_trajectory"
        )
        self._to_sender = ActionClient(node, action, OWN_TRAJECTORY_ACTION)
        self._server = GoalServer(node, action, TRAJECTORY_ACTION, self._begin, diagnostics)
        node.create_subscription(JointTrajectory, TRAJECTORY_TOPIC, self._on_topic, any_publisher())
        self._desired = node.create_publisher(JointState, trajectories.DESIRED_TOPIC, 10)
        self._newest: ForwardedGoal | None = None

    @property
    def busy(self) -> bool:
        return self._newest is not None and not self._newest.ending()

    def stop(self, reason: str) -> None:
        if self._newest:
            self._newest.cancel(reason)

    def watch(self, fault: str) -> None:
        """To be called regularly. A goal must not run on while the robot stands in a fault."""
        if self._newest and self.busy:
            if trouble := fault or self._filter.liveness.problem(time.monotonic()):
                self._newest.fail(trouble)
                self._newest.withdraw()
            elif self._newest.client is self._to_sender and self._filter.phase is not Phase.ENABLED:
                self._newest.fail(f"the arm was stopped: {self._filter.cause}")
        self._server.wake()

    def _on_feedback(self, feedback: Any) -> None:
        if self._filter.phase is Phase.HOLDING:  # Otherwise controller_node says it itself.
            point = feedback.desired
            self._desired.publish(
                trajectories.to_desired(feedback.header.stamp, point.positions, point.velocities)
            )

    def _state(self) -> tuple[float, np.ndarray]:
        with self._loop.lock:
            stamp, (q, dq, _) = self._filter.stamp, self._filter.joints
        current = at_rest(q)
        if np.abs(dq).max() > REST_SPEED:
            current[1] = dq
        return stamp, current

    def _destination(self) -> ActionClient:
        if obstacle := self._obstacle() or self._filter.liveness.problem(time.monotonic()):
            raise CommandError(obstacle)
        if self._filter.phase is Phase.ENABLED:
            if not self._to_sender.server_is_ready():
                raise CommandError("torque is enabled; disable it through panda/enable_torque")
            return self._to_sender
        if self._filter.phase is not Phase.HOLDING:
            raise CommandError("the arm is being stopped; try again")
        if not self._to_driver.server_is_ready():
            raise CommandError(f"the driver has no {HOLDING_CONTROLLER}")
        return self._to_driver

    def _begin(self, goal: FollowJointTrajectory.Goal) -> ForwardedGoal:
        self._destination()
        trajectories.tolerances_of(goal)
        now, current = self._state()
        trajectory = trajectories.accept(goal.trajectory, now, current)
        self._filter.envelope.check(trajectory)
        can_wait = not to_nanoseconds(goal.trajectory.header.stamp) and not current[1].any()
        later, current = self._state()
        checks.require_near(trajectory, 0 if can_wait else later - now, current[0])

        client, forwarded = self._destination(), copy.copy(goal)
        if client is self._to_driver:
            # The very points that were checked, so the driver has no start of its own to choose.
            origin = None if can_wait else now
            forwarded.trajectory = trajectories.to_message(trajectory, self._profile.joints, origin)
            for field in "path_tolerance", "goal_tolerance":
                setattr(forwarded, field, tolerances := copy.deepcopy(getattr(goal, field)))
                for tolerance in tolerances:
                    tolerance.name = self._profile.renamed(tolerance.name)
        if running := self._newest if self.busy else None:
            running.fail("a newer trajectory took its place")
        self._newest = ForwardedGoal(client, forwarded, self._brake, self._on_feedback, running)
        return self._newest

    def _brake(self, running: ForwardedGoal) -> None:
        """The driver's cancel would stop the arm dead, so a smooth stop takes the goal's place."""
        if running.client is self._to_sender:
            running.withdraw()
            return
        now, current = self._state()
        stop = profiles.stop(current)
        times = np.r_[stop.times, stop.end + _AFTER_BRAKING]
        points = np.concatenate([stop.points, stop.points[-1:]])
        message = trajectories.to_message(Trajectory(times, points), self._profile.joints, now)
        sent = self._to_driver.send_goal_async(FollowJointTrajectory.Goal(trajectory=message))
        sent.add_done_callback(lambda sent: None if sent.result().accepted else running.withdraw())

    def _on_topic(self, message: JointTrajectory) -> None:
        try:
            if message.points:
                self._begin(FollowJointTrajectory.Goal(trajectory=message))
            else:
                self.stop("an empty trajectory stopped it")
        except CommandError as error:
            self._diagnostics.refuse("rejected_goals", f"trajectory rejected: {error}")
