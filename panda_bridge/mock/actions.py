"""The stand-in's trajectory controller and gripper node."""

from contextlib import AbstractContextManager

from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.node import Node

from panda_bridge.mock.robot import MockRobot
from panda_bridge.profiles import HOLDING_CONTROLLER, Profile
from panda_control.laws.gripper import GripperGoal
from panda_control.ros import trajectories
from panda_control.ros.goals import Ending, GoalServer
from panda_control.ros.jobs import GripperJob, TrajectoryJob
from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import to_nanoseconds

_EPSILON = 0.005


class _Grasp(GripperJob):
    """The real hand lets go of whatever is not as wide as it was told."""

    def __init__(
        self, robot: MockRobot, lock: AbstractContextManager, goal: GripperGoal, widest: float
    ) -> None:
        super().__init__(robot.gripper, lock, goal)
        self._widest = widest

    def ending(self) -> Ending | None:
        ending = super().ending()
        if not ending or ending.result.position <= self._widest:
            return ending
        with self._lock:
            self._gripper.command(self._gripper.position + 2e-4, 0)
        ending.result.reached_goal = False
        return Ending(False, ending.result)


class MockActions:
    """`origin_ns` is the stamp at which the robot's time was zero."""

    def __init__(
        self,
        node: Node,
        robot: MockRobot,
        lock: AbstractContextManager,
        profile: Profile,
        diagnostics: Diagnostics,
    ) -> None:
        self.origin_ns = 0
        self._robot, self._lock, self._profile = robot, lock, profile
        self._epsilon = node.declare_parameter("default_grasp_epsilon.outer", _EPSILON).value
        self._diagnostics = diagnostics
        name = f"{HOLDING_CONTROLLER}/follow_joint_trajectory"
        self._servers = [
            GoalServer(node, FollowJointTrajectory, name, self._follow, diagnostics),
            GoalServer(node, GripperCommand, trajectories.GRIPPER_ACTION, self._grip, diagnostics),
        ]

    def wake(self) -> None:
        for server in self._servers:
            server.wake()

    def _follow(self, goal: FollowJointTrajectory.Goal) -> TrajectoryJob:
        joints = self._profile.joints
        trajectory = Trajectory(*trajectories.read(goal.trajectory, joints))
        tolerances = trajectories.tolerances_of(goal, joints)
        stamp = to_nanoseconds(goal.trajectory.header.stamp)
        with self._lock:
            origin = (stamp - self.origin_ns) / 1e9 if stamp else self._robot.time
            execution = self._robot.follow(trajectory, origin, tolerances)
        self._diagnostics.count("trajectories")
        return TrajectoryJob(self._robot, self._lock, execution)

    def _grip(self, goal: GripperCommand.Goal) -> GripperJob:
        self._diagnostics.count("gripper_goals")
        position = goal.command.position
        try:
            with self._lock:
                grip = self._robot.gripper.command(position, goal.command.max_effort)
        except CommandError as error:
            grip = GripperGoal(0.0, 0.0, done=True, failure=str(error))
        return _Grasp(self._robot, self._lock, grip, 2 * position + self._epsilon)
