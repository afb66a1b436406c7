"""The mock's trajectory controller and gripper node."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.node import Node

from panda_bridge.driver.profiles import DRIVER_GRIPPER_ACTION, DRIVER_TRAJECTORY_ACTION, Profile
from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.mock.gripper_driver import DEFAULT_EPSILON
from panda_bridge.virtual.mock.robot import MockRobot
from panda_control.commands import Tolerances
from panda_control.hardware.requests import GripResult, Reply, Request
from panda_control.node import trajectory_messages
from panda_control.node.actions import TrajectoryJob
from panda_control.node.goal_server import Ending, GoalServer, Job
from panda_control.trajectory import Trajectory
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import to_nanoseconds


class _HandJob:
    def __init__(
        self,
        request: Request[GripResult] | Request[Reply],
        action: Any,
        lock: AbstractContextManager,
    ) -> None:
        self._request, self._action, self.cancel = request, action, _under(lock, request.cancel)

    def ending(self) -> Ending | None:
        if isinstance(answer := self._request.answer, GripResult):
            result = self._action.Result(position=answer.gap, reached_goal=answer.reached)
            return Ending(answer.reached, result)
        if not answer:
            return None
        if self._action is GripperCommand:
            return Ending(answer.success, GripperCommand.Result(reached_goal=answer.success))
        result = self._action.Result(success=answer.success, error=answer.complaint)
        return Ending(answer.success, result)

    def feedback(self) -> None:
        return None


def _under(lock: AbstractContextManager, cancel: Callable[[], None]) -> Callable[[], None]:
    def locked() -> None:
        with lock:
            cancel()

    return locked


def _tolerances_of(goal: FollowJointTrajectory.Goal, joints: list[str]) -> Tolerances:
    """The drivers' controller has no position or time tolerance but those that a goal states."""
    tolerances = trajectory_messages.tolerances_of(goal, joints)
    for limits, given in (
        (tolerances.path, goal.path_tolerance),
        (tolerances.goal, goal.goal_tolerance),
    ):
        stated = {each.name for each in given if each.position}
        limits[0, [joint not in stated for joint in joints]] = np.inf
    if not to_nanoseconds(goal.goal_time_tolerance):
        tolerances.goal_time = np.inf
    return tolerances


class MockActions:
    """`origin_ns` is the stamp at which the robot's time was zero."""

    def __init__(
        self,
        node: Node,
        robot: MockRobot,
        lock: AbstractContextManager,
        profile: Profile,
        gripper_action: str,
        diagnostics: Diagnostics,
    ) -> None:
        self.origin_ns = 0
        self._robot, self._lock, self._profile = robot, lock, profile
        epsilon = node.declare_parameter("default_grasp_epsilon.outer", DEFAULT_EPSILON)
        robot.gripper.epsilon = epsilon.value
        self._diagnostics = diagnostics
        served: list[tuple[Any, str, Callable[[Any], Job]]] = [
            (FollowJointTrajectory, DRIVER_TRAJECTORY_ACTION, self._follow),
        ]
        if not robot.action_gripper:
            served.append((GripperCommand, DRIVER_GRIPPER_ACTION, self._grip))
            for each, handle in (profile.homing, self._home), (profile.hand_move, self._move):
                if not each.is_service and each.interface():
                    served.append((each.interface(), each.name, handle))
        elif gripper_action:
            served.append((GripperCommand, gripper_action, self._grip))
        self._servers = [GoalServer(node, *each, diagnostics) for each in served]

    def wake(self) -> None:
        for server in self._servers:
            server.wake()

    def _follow(self, goal: FollowJointTrajectory.Goal) -> TrajectoryJob:
        joints = self._profile.joints
        trajectory = Trajectory(*trajectory_messages.read(goal.trajectory, joints))
        tolerances = _tolerances_of(goal, joints)
        stamp = to_nanoseconds(goal.trajectory.header.stamp)
        with self._lock:
            origin = (stamp - self.origin_ns) / 1e9 if stamp else self._robot.time
            execution = self._robot.follow(trajectory, origin, tolerances)
        self._diagnostics.count("trajectories")
        # As in a real driver, a feedback has the stamp of its state, which is that of a step's end.
        job = TrajectoryJob(execution, lambda: self.origin_ns + round(PERIOD * 1e9))
        job.cancel = _under(self._lock, job.cancel)
        return job

    def _grip(self, goal: GripperCommand.Goal) -> _HandJob:
        self._diagnostics.count("gripper_goals")
        with self._lock:
            gripper = self._robot.action_gripper or self._robot.gripper
            request = gripper.grip(goal.command.position, goal.command.max_effort)
        return _HandJob(request, GripperCommand, self._lock)

    def _move(self, goal: Any) -> _HandJob:
        move = self._profile.hand_move
        with self._lock:
            request = self._robot.gripper.move(attrgetter(move.field)(goal))
        return _HandJob(request, move.interface(), self._lock)

    def _home(self, goal: Any) -> _HandJob:
        with self._lock:
            return _HandJob(
                self._robot.gripper.home(), self._profile.homing.interface(), self._lock
            )
