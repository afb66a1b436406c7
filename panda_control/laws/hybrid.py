"""Polymetis's hybrid joint impedance, which DROID runs, for one arm or many."""

import dataclasses
from typing import NamedTuple

import numpy as np

from panda_control.commands import HybridTarget, LimitError
from panda_control.laws.joint import INERTIA, LIGHTEST
from panda_control.laws.joint_target import LEAST_RATIO, require_joint_target
from panda_control.laws.law import Arms, SpringLaw
from panda_control.laws.limits import LIMIT_FREQUENCY, SoftLimits, SpeedLimit, soft_range
from panda_control.laws.one_arm import operations_for
from panda_control.settings import ControllerSettings
from panda_core.robot import READY, Robot, frozen


class HybridGains(NamedTuple):
    """Kq and Kqd, (7,); then Kx and Kxd, (6,), at the flange and along the base's axes."""

    stiffness: np.ndarray
    damping: np.ndarray
    cartesian_stiffness: np.ndarray
    cartesian_damping: np.ndarray


# From DROID's franka_hardware.yaml, which has the same gains for both robots.
DROID_GAINS = HybridGains(
    frozen(40, 30, 50, 25, 35, 25, 10),
    frozen(4, 6, 5, 5, 3, 2, 1),
    frozen(400, 400, 400, 15, 15, 15),
    frozen(37, 37, 37, 2, 2, 2),
)
# Rad/s, above which DROID's safety controller brakes a joint.
_CALM_SPEED = frozen(1.575, 1.575, 1.575, 1.575, 2.01, 2.01, 2.01)
_CALM_SHARE = 0.9  # Of the robot's own velocity limit, where that is lower.
_MARGIN = 0.1  # Radians before a joint's end, beyond which no target pulls.
LONGEST_STRETCH = 0.3  # Radians. DROID's largest step is 0.2.
_MOST_STIFFNESS, _MOST_DAMPING = np.repeat([1500.0, 50], 3), np.repeat([100.0, 5], 3)
_LIGHTEST_FLANGE = np.repeat([2.0, 0.1], 3)  # In kg and kg·m².
# Turns a lever r into the matrix, row after row, that takes ω to ω × r.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(1, 2, 0).reshape(3, 9)


def gains_of(target: HybridTarget, robot: Robot, settings: ControllerSettings) -> HybridGains:
    """The target's gains, with DROID's for those that it lacks. A LimitError refuses it."""
    own = {name: getattr(target, name) for name in HybridGains._fields}
    gains = DROID_GAINS._replace(**{name: each for name, each in own.items() if each is not None})
    require_joint_target(dataclasses.replace(target, **gains._asdict()), robot, settings)

    def require(name: str, least: np.ndarray, most: np.ndarray) -> None:
        values = getattr(gains, name)
        for axis in np.flatnonzero(~((least <= values) & (values <= most)))[:1]:
            raise LimitError(
                f"{name} {'about' if axis > 2 else 'along'} {'xyz'[axis % 3]} must be from "
                f"{least[axis]:g} to {most[axis]:g}{' with this stiffness' * bool(least[axis])}, "
                f"not {values[axis]:g}"
            )

    require("cartesian_stiffness", np.zeros(6), _MOST_STIFFNESS)
    critical = 2 * np.sqrt(gains.cartesian_stiffness * _LIGHTEST_FLANGE)
    require("cartesian_damping", np.floor(100 * LEAST_RATIO * critical) / 100, _MOST_DAMPING)
    return gains


def frequency_of(gains: HybridGains) -> float:
    """About the highest natural frequency that they give an arm, in rad/s."""
    inertia = np.r_[np.minimum(INERTIA, LIGHTEST), _LIGHTEST_FLANGE]
    stiffness = np.r_[gains.stiffness, gains.cartesian_stiffness]
    damping = np.r_[gains.damping, gains.cartesian_damping]
    rates = np.sqrt(stiffness / inertia), damping / (2 * inertia)
    return max(float(np.max(rates)), LIMIT_FREQUENCY)


class FlangeJacobian:
    """Gives the Jacobian of the flange, along the base's axes, from that of the TCP."""

    def __init__(self, arm: Arms) -> None:
        self._flange_in_tcp = np.linalg.inv(arm.tcp_in_flange)[:3, 3]

    def __call__(self, arm: Arms) -> np.ndarray:
        jacobian, lever = arm.jacobian(), arm.tcp()[1] @ self._flange_in_tcp
        jacobian[..., :3, :] += (lever @ _CROSS).reshape(*lever.shape, 3) @ jacobian[..., 3:, :]
        return jacobian


class HybridImpedance(SpringLaw):
    """τ = (Kq + Jᵀ Kx J) (q_d − q) − (Kqd + Jᵀ Kxd J) q̇ + τ_limits + C q̇ + g.

    J is the flange's Jacobian, and q_d is `target`, which acts at once. It has a row for each arm,
    or one for all. A target that is over `longest_stretch` away on any joint pulls only as hard as
    one at that distance. The gains are `hybrid_gains`, and not the controller's.
    """

    name = "hybrid_impedance"

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        robot, self.hybrid_gains = arm.robot, DROID_GAINS
        self.target, self.longest_stretch = start.copy(), LONGEST_STRETCH
        lower, upper = soft_range(robot.joint_range, _MARGIN)
        self.reach = np.minimum(lower, start), np.maximum(upper, start)
        fastest = np.minimum(robot.velocity, _CALM_SPEED / _CALM_SHARE)
        calm = SpeedLimit(dataclasses.replace(robot, velocity=fastest), _CALM_SHARE)
        self._limits = SoftLimits(robot, soft_range(robot.joint_range), start, calm)
        self._flange = FlangeJacobian(arm)
        super().__init__(arm, gains, start)

    def restart(self, ids: np.ndarray, arms: Arms, start: np.ndarray) -> None:
        lower, upper = soft_range(arms.robot.joint_range, _MARGIN)
        self.reach[0][ids] = np.minimum(lower, start[ids])
        self.reach[1][ids] = np.maximum(upper, start[ids])
        self._limits.restart(ids, start)

    def set_gains(self, gains: ControllerSettings) -> None:
        self.frequency = frequency_of(self.hybrid_gains)

    def way(self, q: np.ndarray) -> np.ndarray:
        """From `q` to as much of the target as is within reach."""
        return np.minimum(np.maximum(self.target, self.reach[0]), self.reach[1]) - q

    def _pull(self, arm: Arms, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        ops, gains = operations_for(q), self.hybrid_gains
        jacobian, way = self._flange(arm), self.way(q)
        longest = self.longest_stretch + 1e-12
        stretch = way * (longest / np.maximum(np.abs(way).max(-1, keepdims=True), longest))
        wrench = gains.cartesian_stiffness * ops.apply(jacobian, stretch)
        wrench -= gains.cartesian_damping * ops.apply(jacobian, dq)
        own = gains.stiffness * stretch - gains.damping * dq
        return own + ops.apply(jacobian.swapaxes(-1, -2), wrench) + self._limits.torque(q, dq)
