"""The motion generators, which turn a client's commands into steps of the reference."""

from typing import Any

import numpy as np
from ruckig import ControlInterface, InputParameter, OutputParameter, Result, Ruckig

from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.errors import Error, ReflexError
from panda_bridge.virtual.fci.reference import ELBOW, Reference, displacement, elbow_sign
from panda_bridge.virtual.fci.wire import Generator

_START_TOLERANCE = 1e-3  # Metres or radians, between the arm and a motion's first command.
_ORTHONORMAL = 1e-4
_ASYNC_SHARE = 0.9  # Of the limits.


def is_pose(matrix: np.ndarray) -> bool:
    rotation = matrix[:3, :3]
    is_orthonormal = np.abs(rotation.T @ rotation - np.eye(3)).max() < _ORTHONORMAL
    return bool(
        matrix[3].tolist() == [0, 0, 0, 1] and is_orthonormal and np.linalg.det(rotation) > 0
    )


class NoGenerator:
    """The reference rests. This is the base of the others."""

    is_cartesian = has_finished = False

    def __init__(self, reference: Reference) -> None:
        self._reference = reference

    def begin(self, command: Any) -> None:
        """Called with the first command, before `follow`."""

    def follow(self, command: Any) -> None: ...

    def finish(self, command: Any) -> None:
        """In place of `follow`, for the client's last command, which it repeats until the end."""
        self.follow(command)
        self.has_finished = True

    def carry_on(self) -> None:
        """In place of a lost command, it keeps its acceleration."""


class JointVelocity(NoGenerator):
    def follow(self, command: Any) -> None:
        self._reference.move_joints(command["dq"])

    def carry_on(self) -> None:
        _, dq, ddq = self._reference.joints
        self._reference.move_joints(dq + PERIOD * ddq)


class JointPosition(JointVelocity):
    def begin(self, command: Any) -> None:
        if np.abs(command["q"] - self._reference.joints[0]).max() > _START_TOLERANCE:
            raise ReflexError(Error.JOINT_POSITION_MOTION_GENERATOR_START_POSE_INVALID)
        self._reference.rest_at(command["q"])

    def follow(self, command: Any) -> None:
        self._reference.move_joints((command["q"] - self._reference.joints[0]) / PERIOD)


class AsyncJointPosition(NoGenerator):
    """An FR3 finds its own way to each target, which may come at any rate."""

    def __init__(self, reference: Reference, max_velocities: np.ndarray) -> None:
        super().__init__(reference)
        self._ruckig, self._now, self._next = (
            Ruckig(7, PERIOD),
            InputParameter(7),
            OutputParameter(7),
        )
        robot = reference.robot
        self._now.max_velocity = np.minimum(max_velocities, _ASYNC_SHARE * robot.velocity).tolist()
        self._now.max_acceleration = (_ASYNC_SHARE * robot.acceleration).tolist()
        self._now.max_jerk = (_ASYNC_SHARE * robot.jerk).tolist()

    def begin(self, command: Any) -> None:
        self._now.current_position = self._reference.joints[0].tolist()

    def follow(self, command: Any) -> None:
        if errors := self._reference.beyond_range(command["q"]):
            raise ReflexError(*errors)
        self._now.target_position = command["q"].tolist()
        self.carry_on()

    def finish(self, command: Any) -> None:
        """It brakes. This command has no target: libfranka fills it with zeros."""
        self._now.control_interface = ControlInterface.Velocity
        self.carry_on()

    def carry_on(self) -> None:
        is_braking = self._now.control_interface == ControlInterface.Velocity
        result = self._ruckig.update(self._now, self._next)
        self.has_finished = is_braking and result == Result.Finished
        self._next.pass_to_input(self._now)
        self._reference.move_joints((self._next.new_position - self._reference.joints[0]) / PERIOD)


class CartesianVelocity(NoGenerator):
    is_cartesian = True
    _has_elbow = False

    def begin(self, command: Any) -> None:
        reference, elbow = self._reference, self._elbow(command)
        if elbow is not None and abs(elbow - reference.joints[0, ELBOW]) > _START_TOLERANCE:
            raise ReflexError(Error.CARTESIAN_MOTION_GENERATOR_START_ELBOW_INVALID)
        reference.rest_near(self._start(command), elbow)

    def follow(self, command: Any) -> None:
        self._reference.move_pose(self._twist(command), self._elbow(command))

    def carry_on(self) -> None:
        (twist, change), (q, dq, ddq) = self._reference.rates, self._reference.joints[:, ELBOW]
        elbow = q + PERIOD * (dq + PERIOD * ddq) if self._has_elbow else None
        self._reference.move_pose(twist + PERIOD * change, elbow)

    def _start(self, command: Any) -> np.ndarray:
        return self._reference.pose

    def _twist(self, command: Any) -> np.ndarray:
        return command["twist"]

    def _elbow(self, command: Any) -> float | None:
        self._has_elbow, (angle, sign) = bool(command["has_elbow"]), command["elbow"]
        if self._has_elbow and sign != elbow_sign(self._reference.joints[0]):
            raise ReflexError(Error.CARTESIAN_MOTION_GENERATOR_ELBOW_SIGN_INCONSISTENT)
        return angle if self._has_elbow else None


class CartesianPosition(CartesianVelocity):
    def _start(self, command: Any) -> np.ndarray:
        if np.abs(PERIOD * self._twist(command)).max() > _START_TOLERANCE:
            raise ReflexError(Error.CARTESIAN_POSITION_MOTION_GENERATOR_START_POSE_INVALID)
        return command["pose"].T

    def _twist(self, command: Any) -> np.ndarray:
        if not is_pose(pose := command["pose"].T):
            raise ReflexError(Error.CARTESIAN_POSITION_MOTION_GENERATOR_INVALID_FRAME)
        return displacement(self._reference.pose, pose) / PERIOD


GENERATORS = {
    Generator.JOINT_POSITION: JointPosition,
    Generator.JOINT_VELOCITY: JointVelocity,
    Generator.CARTESIAN_POSITION: CartesianPosition,
    Generator.CARTESIAN_VELOCITY: CartesianVelocity,
    Generator.NONE: NoGenerator,
}
