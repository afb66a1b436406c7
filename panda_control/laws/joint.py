"""Laws in joint space."""

import numpy as np

from panda_control.laws.law import Arms, Law
from panda_control.laws.limits import LIMIT_FREQUENCY, SoftLimits, SpeedLimit, soft_range
from panda_control.settings import ControllerSettings
from panda_core.robot import READY

# What 1000 N·m/s can surely give each joint, in rad/s³.
_USABLE_JERK = np.array([150.0, 150, 200, 300, 1500, 1500, 2500])
# Each joint's usual inertia in kg·m², which sets the damping that goes with a stiffness.
INERTIA = np.array([1.0, 1.6, 1.0, 1.0, 0.14, 0.15, 0.11])
LIGHTEST = 0.25  # Where two joints turn against each other and move little mass.
_FASTEST = 0.993  # Of the velocity limit.


def critical_damping(stiffness: np.ndarray) -> np.ndarray:
    return 2 * np.sqrt(stiffness * INERTIA)


def _approach(error: np.ndarray, gain: float, braking: np.ndarray) -> np.ndarray:
    """`gain` × error, but no more than can be undone on the way at the rate `braking`."""
    size = np.abs(error)
    return np.copysign(np.minimum(gain * size, np.sqrt(braking * size)), error)


class Tracking(Law):
    """Computed torque: τ = M (q̈_d + 2ω ė + ω² e) + C q̇ + g + D q̇.

    Large errors are closed more slowly, since the limit on torque rate would otherwise turn them
    into a lasting oscillation. Catching up never asks for more than the velocity limit.
    """

    name, follows_reference = "tracking", True

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        super().__init__(arm, gains, start)
        self._braking, self._within_limit = arm.robot.acceleration, SpeedLimit(arm.robot, _FASTEST)

    def set_gains(self, gains: ControllerSettings) -> None:
        self.frequency = gains.tracking_frequency

    def torque(
        self,
        arm: Arms,
        q: np.ndarray,
        dq: np.ndarray,
        desired: np.ndarray,
        dt: float,
        softness: float = 1.0,
    ) -> np.ndarray:
        frequency = softness * self.frequency
        velocity = desired[1] + _approach(desired[0] - q, frequency / 2, self._braking)
        velocity = self._within_limit(q, velocity)
        return arm.inverse(desired[2] + _approach(velocity - dq, 2 * frequency, _USABLE_JERK))


class JointImpedance(Law):
    """τ = K e + 2ζ √(K I) ė + M q̈_d + C q̇ + g + D q̇."""

    name, follows_reference = "joint_impedance", True

    def set_gains(self, gains: ControllerSettings) -> None:
        stiffness = np.array(gains.joint_stiffness)
        self._use(stiffness, gains.damping_ratio * critical_damping(stiffness))

    def _use(self, stiffness: np.ndarray, damping: np.ndarray) -> None:
        self._stiffness, self._damping = stiffness, damping
        rates = np.sqrt(stiffness / INERTIA), damping / (2 * LIGHTEST)
        self.frequency = float(np.max(rates))

    def torque(
        self,
        arm: Arms,
        q: np.ndarray,
        dq: np.ndarray,
        desired: np.ndarray,
        dt: float,
        softness: float = 1.0,
    ) -> np.ndarray:
        spring = softness * self._stiffness * (desired[0] - q) + self._damping * (desired[1] - dq)
        return softness * spring + arm.inverse(desired[2])


class Floating(Law):
    """τ = C q̇ + g: the arm stays where it is put, and the joints' own damping slows it."""

    name = "floating"

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        super().__init__(arm, gains, start)
        self._limits = SoftLimits(arm.robot, soft_range(arm.robot.joint_range), start)

    def set_gains(self, gains: ControllerSettings) -> None:
        self.frequency = LIMIT_FREQUENCY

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
            return arm.bias() + self._limits.torque(q, dq)
        return arm.bias() + softness**2 * self._limits.torque(q, dq / softness)
