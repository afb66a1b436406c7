"""Cartesian impedance of the TCP, for one arm or many."""

import math
from typing import Any

import numpy as np

from panda_control.laws.arrays import ManyArms, OneArm
from panda_control.laws.law import Arms, Law
from panda_control.laws.limits import LIMIT_FREQUENCY, SoftLimits, soft_range
from panda_control.settings import ControllerSettings
from panda_core.robot import READY

_MASS, _INERTIA = 5.0, 0.1  # What the TCP usually feels like, in kg and kg·m².
_EXCESS_DAMPING = 150.0, 3.0  # Above the largest linear and angular speed.
_POSTURE_DAMPING = 2.0
_POSTURE_REACH = 0.5  # Radians. The posture pulls no harder from farther away.
_REGULARISATION = 1e-5 * np.eye(6)
# The arm is straight, and singular, with its elbow at -0.467 rad.
_STRAIGHTEST_ELBOW = -0.75


class CartesianImpedance(Law):
    """τ = Jᵀ (K e − D ẋ) + N τ_posture + τ_limits + C q̇ + g, with N = I − Jᵀ (J Jᵀ)⁻¹ J.

    The spring hangs from a set-point, which starts at the TCP and travels to the target at a
    bounded speed. It never gets farther from the TCP than the largest force allows. The null
    space keeps near the posture in which the law started.
    """

    name = "cartesian_impedance"

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        super().__init__(arm, gains, start)
        self.target = tuple(part.copy() for part in arm.tcp())
        self.position, self.rotation = (part.copy() for part in arm.tcp())
        free = soft_range(arm.robot.joint_range)
        free[1, 3] = max(min(free[1, 3], _STRAIGHTEST_ELBOW), free[0, 3])
        self._posture, self._limits = start.copy(), SoftLimits(arm.robot, free, start)
        self._ops: Any = OneArm if self.position.ndim == 1 else ManyArms
        self._wrench = np.empty((*self.position.shape[:-1], 6))

    def set_gains(self, gains: ControllerSettings) -> None:
        self._gains = gains
        # The TCP is lightest at about 2 kg.
        squared = max(gains.linear_stiffness / 2, gains.angular_stiffness / _INERTIA)
        self.frequency = max(math.sqrt(squared), LIMIT_FREQUENCY)

    def torque(
        self,
        arm: Arms,
        q: np.ndarray,
        dq: np.ndarray,
        desired: np.ndarray,
        dt: float,
        softness: float = 1.0,
    ) -> np.ndarray:
        if softness == 1:
            return self._pull(arm, q, dq, dt) + arm.bias()
        # The same law, in a world whose time runs slower.
        return softness**2 * self._pull(arm, q, dq / softness, softness * dt) + arm.bias()

    def _pull(self, arm: Arms, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        gains = self._gains
        ops, wrench, jacobian = self._ops, self._wrench, arm.jacobian()
        twist, transposed = ops.apply(jacobian, dq), jacobian.swapaxes(-1, -2)
        offset, turn = self._spring(arm, dt, gains)
        wrench[..., :3] = gains.linear_stiffness * offset - self._damping(
            twist[..., :3], gains.linear_stiffness * _MASS, gains.max_linear_speed, 0, gains
        )
        wrench[..., 3:] = gains.angular_stiffness * turn - self._damping(
            twist[..., 3:], gains.angular_stiffness * _INERTIA, gains.max_angular_speed, 1, gains
        )

        away = self._posture - q
        pull = gains.posture_stiffness * ops.share_within(away, _POSTURE_REACH)
        posture = pull * away - _POSTURE_DAMPING * dq
        felt = ops.solve(jacobian @ transposed + _REGULARISATION, ops.apply(jacobian, posture))
        task = ops.apply(transposed, wrench - felt)
        return task + posture + self._limits.torque(q, dq)

    def _spring(
        self, arm: Arms, dt: float, gains: ControllerSettings
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move the set-point on, and return its offset and turn from the TCP."""
        ops, (position, rotation) = self._ops, arm.tcp()
        way = self.target[0] - self.position
        offset = self.position + way * ops.share_within(way, gains.max_linear_speed * dt) - position
        offset *= ops.share_within(offset, gains.max_force / (gains.linear_stiffness or 1e-9))
        self.position = position + offset

        way = ops.rotation_vector(self.target[1] @ self.rotation.swapaxes(-1, -2))
        step = ops.rotation_from_vector(way * ops.share_within(way, gains.max_angular_speed * dt))
        turn = ops.rotation_vector(step @ self.rotation @ rotation.swapaxes(-1, -2))
        turn *= ops.share_within(turn, gains.max_moment / (gains.angular_stiffness or 1e-9))
        self.rotation = ops.rotation_from_vector(turn) @ rotation
        return offset, turn

    def _damping(
        self,
        velocity: np.ndarray,
        stiffness_times_mass: float,
        limit: float,
        kind: int,
        gains: ControllerSettings,
    ) -> np.ndarray:
        excess = _EXCESS_DAMPING[kind] * (1 - self._ops.share_within(velocity, limit))
        return (2 * gains.damping_ratio * math.sqrt(stiffness_times_mass) + excess) * velocity
