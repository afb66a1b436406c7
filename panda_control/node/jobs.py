"""Goals in the hands of a controller, which `lock` guards against the control loop."""

from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand

from panda_control.controller.execution import Code, Execution
from panda_control.controller.gripper import Gripper, GripperGoal
from panda_control.node.goal_server import Ending
from panda_control.node.trajectory_messages import to_point
from panda_core.ros.messages import to_stamp


class Tracker(Protocol):
    @property
    def time(self) -> float: ...

    @property
    def desired(self) -> np.ndarray: ...

    @property
    def actual(self) -> np.ndarray: ...

    def stop(self) -> None: ...


class TrajectoryJob:
    def __init__(
        self, controller: Tracker, lock: AbstractContextManager, execution: Execution
    ) -> None:
        self._controller, self._lock, self._execution = controller, lock, execution

    def ending(self) -> Ending | None:
        if not (outcome := self._execution.outcome):
            return None
        result = FollowJointTrajectory.Result(
            error_code=int(outcome.code), error_string=outcome.reason
        )
        return Ending(outcome.code is Code.SUCCESSFUL, result)

    def feedback(self) -> FollowJointTrajectory.Feedback:
        controller = self._controller
        with self._lock:
            time, desired, actual = controller.time, controller.desired, controller.actual
        time = max(time, self._execution.origin)
        elapsed = time - self._execution.origin
        feedback = FollowJointTrajectory.Feedback(
            joint_names=list(self._execution.joints),
            desired=to_point(desired, elapsed),
            actual=to_point(actual, elapsed),
            error=to_point(desired - actual, elapsed),
        )
        feedback.header.stamp = to_stamp(round(time * 1e9))
        return feedback

    def cancel(self) -> None:
        with self._lock:
            if not self._execution.outcome:
                self._controller.stop()


class GripperJob:
    """As Franka's driver: it reports the whole gap, no effort, and never a stall."""

    def __init__(self, gripper: Gripper, lock: AbstractContextManager, goal: GripperGoal) -> None:
        self._gripper, self._lock, self._goal = gripper, lock, goal

    def ending(self) -> Ending | None:
        with self._lock:
            if not self._goal.done:
                return None
            reached = not self._goal.failure
        return Ending(reached, GripperCommand.Result(position=self._gap(), reached_goal=reached))

    def feedback(self) -> GripperCommand.Feedback:
        return GripperCommand.Feedback(position=self._gap())

    def cancel(self) -> None:
        with self._lock:
            if not self._goal.done:
                self._gripper.stop("it was cancelled")

    def _gap(self) -> float:
        return 2 * self._gripper.position
