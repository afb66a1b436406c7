"""Where the robot wants to be, and the checks on each step of that.

As on the robot, derivatives are backward differences over one period.
"""

from typing import NamedTuple

import numpy as np

from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.errors import Error, ReflexError
from panda_bridge.virtual.fci.versions import Version
from panda_core.dynamics import Dynamics, velocities_for_twist
from panda_core.robot import FR3, PANDA
from panda_core.spatial import rotation_from_vector, rotation_vector

ELBOW = 2  # The joint whose angle stands for the elbow's place.
_ELBOW_FLIP = -0.467  # Of joint 4.
# Velocity, acceleration and jerk: of the position, the orientation and the elbow.
_CARTESIAN_LIMITS = {
    PANDA.name: [(PANDA.top_speed, 13, 6500), (2.5, 25, 12500), (2.175, 10, 5000)],
    FR3.name: [(FR3.top_speed, 9, 4500), (2.5, 17, 8500), (2.62, 10, 5000)],
}
# Where the reference is told in single precision, a client's own rate limiter is off by this.
_ROUNDING = {"<f8": np.full(3, 1e-6), "<f4": 3e-7 / PERIOD ** np.arange(1, 4)}


class _Errors(NamedTuple):
    position: Error
    derivatives: tuple[Error, Error, Error]


_OF_JOINTS = _Errors(
    Error.JOINT_MOTION_GENERATOR_POSITION_LIMITS_VIOLATION,
    (
        Error.JOINT_MOTION_GENERATOR_VELOCITY_LIMITS_VIOLATION,
        Error.JOINT_MOTION_GENERATOR_VELOCITY_DISCONTINUITY,
        Error.JOINT_MOTION_GENERATOR_ACCELERATION_DISCONTINUITY,
    ),
)
_AFTER_IK = _Errors(
    Error.CARTESIAN_MOTION_GENERATOR_JOINT_POSITION_LIMITS_VIOLATION,
    (
        Error.CARTESIAN_MOTION_GENERATOR_JOINT_VELOCITY_LIMITS_VIOLATION,
        Error.CARTESIAN_MOTION_GENERATOR_JOINT_VELOCITY_DISCONTINUITY,
        Error.CARTESIAN_MOTION_GENERATOR_JOINT_ACCELERATION_DISCONTINUITY,
    ),
)
_OF_POSES = (
    Error.CARTESIAN_MOTION_GENERATOR_VELOCITY_LIMITS_VIOLATION,
    Error.CARTESIAN_MOTION_GENERATOR_VELOCITY_DISCONTINUITY,
    Error.CARTESIAN_MOTION_GENERATOR_ACCELERATION_DISCONTINUITY,
)


def elbow_sign(q: np.ndarray) -> float:
    return 1.0 if q[3] > _ELBOW_FLIP else -1.0


def displacement(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """From one pose to another, (6,), in the base's axes."""
    turn = rotation_vector(end[:3, :3] @ start[:3, :3].T)
    return np.concatenate([end[:3, 3] - start[:3, 3], turn])


def _derivatives(rates: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """Velocity, acceleration and jerk, after a period that had the first two as `rates`."""
    acceleration = (velocity - rates[0]) / PERIOD
    return np.array([velocity, acceleration, (acceleration - rates[1]) / PERIOD])


class Reference:
    """`joints` is (3, 7), and `rates` (2, 6) has the twist of `pose` and its derivative.

    `arm` has its TCP at the end effector, and is kept at about `joints`.
    """

    def __init__(self, arm: Dynamics, version: Version) -> None:
        self.arm = arm
        self.set_version(version)
        self.rest_at(self.robot.ready)

    def set_version(self, version: Version) -> None:
        self.version, robot = version, version.robot
        self.robot, self._rounding = robot, _ROUNDING[version.real][:, None]
        self._limits = np.array([robot.velocity, robot.acceleration, robot.jerk])
        self._cartesian_limits = np.transpose(_CARTESIAN_LIMITS[robot.name]) + self._rounding

    def rest_at(self, q: np.ndarray) -> None:
        self.joints, self.rates = np.zeros((3, 7)), np.zeros((2, 6))
        self.joints[0], self.pose = q, self.arm.update(q).tcp_pose()

    def rest_near(self, pose: np.ndarray, elbow: float | None) -> None:
        """`pose` must be close to the present one."""
        q = self.joints[0]
        for _ in range(3):
            q = q + self._way(q, q, pose, elbow)
        self.rest_at(q)

    def move_joints(self, velocity: np.ndarray) -> None:
        if not (np.count_nonzero(velocity) or np.count_nonzero(self.joints[1:])):
            self.rates[:] = 0
            return
        self._accept(velocity, _OF_JOINTS, [])
        twist = self.arm.update(*self.joints[:2]).jacobian() @ velocity
        self.pose, self.rates = self.arm.tcp_pose(), _derivatives(self.rates, twist)[:2]

    def move_pose(self, twist: np.ndarray, elbow: float | None) -> None:
        """Without an elbow, the joints move as little as they can."""
        rates, (q, dq, ddq) = _derivatives(self.rates, twist), self.joints
        sizes = np.linalg.norm(rates.reshape(3, 2, 3), axis=2)
        are_over = (sizes > self._cartesian_limits[:, :2]).any(axis=1)
        errors = [error for error, is_over in zip(_OF_POSES, are_over, strict=True) if is_over]
        if elbow is not None:
            own = _derivatives(self.joints[1:, ELBOW], (elbow - q[ELBOW]) / PERIOD)
            if (np.abs(own) > self._cartesian_limits[:, 2]).any():
                errors.append(Error.CARTESIAN_MOTION_GENERATOR_ELBOW_LIMIT_VIOLATION)
        pose = self.pose.copy()
        pose[:3, 3] += PERIOD * twist[:3]
        pose[:3, :3] = rotation_from_vector(PERIOD * twist[3:]) @ pose[:3, :3]
        way = self._way(q, q + PERIOD * (dq + PERIOD * ddq), pose, elbow)
        self._accept(way / PERIOD, _AFTER_IK, errors)
        self.pose, self.rates = pose, rates[:2]

    def require_rest(self, is_cartesian: bool) -> None:
        """At its end, a motion must be able to stop within one period."""
        if (np.abs(self.joints[1]) > self.robot.acceleration * PERIOD).any():
            raise ReflexError(*(_AFTER_IK if is_cartesian else _OF_JOINTS).derivatives[1:])

    def beyond_range(self, q: np.ndarray, kind: _Errors = _OF_JOINTS) -> list[Error]:
        """The error for angles past a limit, if they are."""
        if ((self.robot.lower <= q) & (q <= self.robot.upper)).all():
            return []
        has_its_own = self.version.has("a range error for each generator")
        return [kind.position if has_its_own else Error.JOINT_POSITION_LIMITS_VIOLATION]

    def _way(
        self, q: np.ndarray, guess: np.ndarray, pose: np.ndarray, elbow: float | None
    ) -> np.ndarray:
        """From `q` to the angles of `pose`, by one Newton step from `guess`."""
        jacobian = self.arm.update(guess, self.joints[1]).jacobian()
        wanted = displacement(self.arm.tcp_pose(), pose) + jacobian @ (guess - q)
        way = np.zeros(7)
        if elbow is not None:
            way[ELBOW] = elbow - q[ELBOW]
            wanted -= way[ELBOW] * jacobian[:, ELBOW]
            jacobian[:, ELBOW] = 0
        return way + velocities_for_twist(jacobian, wanted, damping=1e-6)

    def _accept(self, velocity: np.ndarray, kind: _Errors, errors: list[Error]) -> None:
        robot, rates = self.robot, _derivatives(self.joints[1:], velocity)
        q = self.joints[0] + PERIOD * velocity
        self._limits[0] = robot.speed_limit(self.joints[0], velocity)
        are_within = (np.abs(rates) <= self._limits + self._rounding).all(axis=1)
        errors += [
            e for e, is_within in zip(kind.derivatives, are_within, strict=True) if not is_within
        ]
        errors += self.beyond_range(q, kind)
        if errors:
            raise ReflexError(*errors)
        self.joints = np.array([q, rates[0], rates[1]])
