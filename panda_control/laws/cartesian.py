"""Cartesian impedance of the TCP."""

import math

import mujoco
import numpy as np

from panda_control.laws.joint import SOFT_UPPER, away_from_limits
from panda_control.poses import rotation_from_vector, rotation_vector
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.robot import READY

_MASS, _INERTIA = 5.0, 0.1  # What the TCP usually feels like, in kg and kg·m².
_EXCESS_DAMPING = 150.0, 3.0  # Above the largest linear and angular speed.
_POSTURE_DAMPING = 2.0
_POSTURE_REACH = 0.5  # Radians. The posture pulls no harder from farther away.
_REGULARISATION = 1e-5 * np.eye(6)
# The arm is straight, and singular, with its elbow at -0.467 rad.
_UPPER = np.where(np.arange(7) == 3, -0.75, SOFT_UPPER)


def _share_within(vector: np.ndarray, length: float) -> float:
    """The factor, at most 1, that makes `vector` no longer than `length`."""
    norm = math.hypot(*vector.tolist())
    return length / norm if norm > length else 1.0


class CartesianImpedance:
    """τ = Jᵀ (K e − D ẋ) + N τ_posture + τ_limits + C q̇ + g, with N = I − Jᵀ (J Jᵀ)⁻¹ J.

    The spring hangs from a set-point, which starts at the TCP and travels to the target at a
    bounded speed. It never gets farther from the TCP than the largest force allows.
    """

    def __init__(self, arm: Dynamics) -> None:
        self.target = self._position, self._rotation = tuple(part.copy() for part in arm.tcp())
        self._wrench, self._solved = np.empty(6), np.empty(6)

    def torque(
        self, arm: Dynamics, q: np.ndarray, dq: np.ndarray, dt: float, gains: ControllerSettings
    ) -> np.ndarray:
        jacobian = arm.jacobian()
        twist = jacobian @ dq
        offset, turn = self._spring(arm, dt, gains)
        wrench = self._wrench
        wrench[:3] = gains.linear_stiffness * offset - twist[:3] * _damping(
            twist[:3], gains.linear_stiffness * _MASS, gains.max_linear_speed, 0, gains
        )
        wrench[3:] = gains.angular_stiffness * turn - twist[3:] * _damping(
            twist[3:], gains.angular_stiffness * _INERTIA, gains.max_angular_speed, 1, gains
        )

        away = READY - q
        pull = gains.posture_stiffness * _share_within(away, _POSTURE_REACH)
        posture = pull * away - _POSTURE_DAMPING * dq
        gram = jacobian @ jacobian.T + _REGULARISATION
        mujoco.mju_cholFactor(gram, 0)
        mujoco.mju_cholSolve(self._solved, gram, jacobian @ posture)
        task = (wrench - self._solved) @ jacobian
        return task + posture + away_from_limits(q, dq, _UPPER) + arm.bias()

    def _spring(
        self, arm: Dynamics, dt: float, gains: ControllerSettings
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move the set-point on, and return its offset and turn from the TCP."""
        position, rotation = arm.tcp()
        way = self.target[0] - self._position
        offset = self._position + way * _share_within(way, gains.max_linear_speed * dt) - position
        offset *= _share_within(offset, gains.max_force / (gains.linear_stiffness or 1e-9))
        self._position = position + offset

        way = rotation_vector(self.target[1] @ self._rotation.T)
        step = rotation_from_vector(way * _share_within(way, gains.max_angular_speed * dt))
        turn = rotation_vector(step @ self._rotation @ rotation.T)
        turn *= _share_within(turn, gains.max_moment / (gains.angular_stiffness or 1e-9))
        self._rotation = rotation_from_vector(turn) @ rotation
        return offset, turn


def _damping(
    velocity: np.ndarray,
    stiffness_times_mass: float,
    limit: float,
    kind: int,
    gains: ControllerSettings,
) -> float:
    excess = _EXCESS_DAMPING[kind] * (1 - _share_within(velocity, limit))
    return 2 * gains.damping_ratio * math.sqrt(stiffness_times_mass) + excess
