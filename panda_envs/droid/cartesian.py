"""DROID's poses, which are the flange's, and its way from a Cartesian step to a joint step."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.dynamics import Dynamics
from panda_core.robot import Robot
from panda_core.spatial import roll_pitch_yaw, rotation_from_vector
from panda_envs.droid.control import JOINT_STEP, RATE

CARTESIAN_STEP = np.repeat([0.075, 0.15], 3)  # Metres and radians, for a "velocity" of 1.
# The figures of DROID's `RobotIKSolver`. Its solver takes a step for a velocity, and so for one
# period keeps a joint only from the last fifteenth of the way to its margin.
_REGULARISATION, _POSTURE_GAIN = 1e-2, 0.025 * RATE
_MARGIN, _APPROACH_GAIN = 0.3, 0.95 * RATE


def as_matrix(pose: ArrayLike) -> np.ndarray:
    """(4, 4), for x, y, z and the angles about the fixed x, y and z, in that order."""
    values, matrix = np.asarray(pose, float), np.eye(4)
    roll, pitch, yaw = map(rotation_from_vector, np.diag(values[3:]))
    matrix[:3, :3], matrix[:3, 3] = yaw @ pitch @ roll, values[:3]
    return matrix


def as_values(matrix: np.ndarray) -> np.ndarray:
    return np.r_[matrix[:3, 3], roll_pitch_yaw(matrix[:3, :3])]


def moved(pose: ArrayLike, step: np.ndarray) -> np.ndarray:
    """The pose after a shift and a turn, both along the base's axes."""
    matrix, change = as_matrix(pose), as_matrix(step)
    matrix[:3, :3], matrix[:3, 3] = change[:3, :3] @ matrix[:3, :3], matrix[:3, 3] + step[:3]
    return as_values(matrix)


def step_between(start: ArrayLike, end: ArrayLike) -> np.ndarray:
    first, last = as_matrix(start), as_matrix(end)
    return np.r_[last[:3, 3] - first[:3, 3], roll_pitch_yaw(last[:3, :3] @ first[:3, :3].T)]


def step_for(velocity: ArrayLike) -> np.ndarray:
    """Each half of a "velocity" that is longer than 1 is shortened to that."""
    halves = np.reshape(velocity, (2, 3))
    lengths = np.linalg.norm(halves, axis=1, keepdims=True)
    return (halves / np.maximum(lengths, 1)).ravel() * CARTESIAN_STEP


class Flange:
    """The kinematics of the flange, which are the same for both robots."""

    def __init__(self, robot: Robot) -> None:
        self._arm, self._ends = Dynamics(), robot.joint_range + np.array([[_MARGIN], [-_MARGIN]])
        self._arm.move_tcp(np.eye(4))

    def pose(self, q: np.ndarray) -> np.ndarray:
        """(4, 4)."""
        return self._arm.update(q).tcp_pose()

    def joint_step(self, q: np.ndarray, step: np.ndarray) -> np.ndarray:
        """By regularised least squares within bounds. What is left free heads for zero angles."""
        jacobian = self._arm.update(q).jacobian()
        lower, upper = (_APPROACH_GAIN * (self._ends - q)).clip(-JOINT_STEP, JOINT_STEP)
        lower, upper, found = np.minimum(lower, 0), np.maximum(upper, 0), np.zeros(7)
        hessian, gradient = jacobian.T @ jacobian + _REGULARISATION * np.eye(7), -step @ jacobian
        mujoco.mju_boxQP(found, np.zeros((7, 14)), None, hessian, gradient, lower, upper)
        free = np.linalg.svd(jacobian)[2][-1]
        is_moved = np.abs(free) > 1e-9
        least, most = np.sort((np.array([lower, upper]) - found)[:, is_moved] / free[is_moved], 0)
        return found + free * np.clip(free @ (-_POSTURE_GAIN * q - found), least.max(), most.min())
