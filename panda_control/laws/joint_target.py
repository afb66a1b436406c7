"""Joint impedance towards a target that may be far away, or moving."""

from typing import Any

import numpy as np

from panda_control.commands import JointTarget, LimitError
from panda_control.laws.feed_forward import landing_brake, landing_time, with_feed_forward
from panda_control.laws.joint import INERTIA, LIGHTEST, critical_damping
from panda_control.laws.law import Arms, SpringLaw
from panda_control.laws.limits import (
    LIMIT_FREQUENCY,
    SET_POINT_SHARE,
    SoftLimits,
    excess_damping,
    soft_range,
)
from panda_control.laws.one_arm import operations_for
from panda_control.settings import ControllerSettings
from panda_core.robot import READY, Robot

_MOST_DAMPING = np.array([60.0, 60, 60, 60, 30, 25, 15])
LEAST_RATIO = 0.25  # Of critical damping. With less, late torques make the arm swing up.
_TORQUE_SHARE = 0.4  # Of the robot's limits.
_LEVERS = np.array([0.7, 0.7, 0.5, 0.5, 0.2, 0.2, 0.2])  # Metres, from max_force to torques.
TARGET_MARGIN, _FORBIDDEN = 0.05, 0.02  # Radians before a limit: of a target, and of any approach.
_APPROACH_TIME = 0.4  # Seconds. Nothing heads faster for its end than would reach it in this time.
_TINY = 1e-12
_REGULARISATION = 0.03**2 * np.eye(6)


def require_joint_target(target: JointTarget, robot: Robot, gains: ControllerSettings) -> None:
    def require(name: str, values: np.ndarray, least: np.ndarray, most: np.ndarray) -> None:
        if np.shape(values) != (7,):
            raise LimitError(f"a joint target's {name} has 7 values, not {np.size(values)}")
        for joint in np.flatnonzero(~((least <= values) & (values <= most)))[:1]:
            why = " with this stiffness" * bool(name == "damping" and least[joint])
            raise LimitError(
                f"the {name} of {robot.joints[joint]} must be from {least[joint]:g} to "
                f"{most[joint]:g}{why}, not {values[joint]:g}"
            )

    require("angle", target.q, robot.lower, robot.upper)
    if (stiffness := target.stiffness) is not None:
        limits = np.array([ControllerSettings.rules()["joint_stiffness"].limits] * 7)
        require("stiffness", stiffness, *limits.T)
    if target.damping is not None:
        stiffness = np.array(gains.joint_stiffness) if stiffness is None else stiffness
        require("damping", target.damping, _least_damping(stiffness), _MOST_DAMPING)


def _least_damping(stiffness: np.ndarray) -> np.ndarray:
    return np.floor(100 * LEAST_RATIO * critical_damping(stiffness)) / 100  # As a refusal says it.


class JointTargetImpedance(SpringLaw):
    """τ = K e + D (v − q̇) + τ_limits + C q̇ + g, for one arm or many.

    As in `CartesianImpedance`, the spring hangs from a set-point, `position`, which travels to the
    target in a straight line with the velocity v. The gains' largest speeds, force and moment hold
    for the TCP, and no joint of the set-point is faster than `top_speed`. `own_gains` are a
    stiffness and a damping, and None stands for that of the gains. A target must be within `reach`.
    """

    name = "joint_target"
    pull: np.ndarray  # The spring's last torques, and their share of those that it would have had.
    share_of_pull: Any = 1.0

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        self._robot = robot = arm.robot
        self.own_gains: tuple[np.ndarray | None, np.ndarray | None] = None, None
        self.target, self.position = start.copy(), start.copy()
        self.stride: np.ndarray | None = None
        self.top_speed = gains.max_angular_speed
        lower, upper = soft_range(robot.joint_range, TARGET_MARGIN)
        self.reach = np.minimum(lower, start), np.maximum(upper, start)
        self._ends = soft_range(robot.joint_range, _FORBIDDEN)
        self._limits = SoftLimits(robot, soft_range(robot.joint_range), start)
        super().__init__(arm, gains, start)

    def restart(self, ids: np.ndarray, arms: Arms, start: np.ndarray) -> None:
        self.target[ids] = self.position[ids] = start[ids]
        self._limits.restart(ids, start)

    def landing_time(self) -> np.ndarray:
        softness = self._softness
        return landing_time(INERTIA, softness**2 * self._stiffness, softness * self._damping)

    def set_gains(self, gains: ControllerSettings) -> None:
        self._gains, (stiffness, damping) = gains, self.own_gains
        stiffness = np.array(gains.joint_stiffness) if stiffness is None else stiffness
        damping = gains.damping_ratio * critical_damping(stiffness) if damping is None else damping
        self._stiffness, self._has_spring = stiffness, np.sign(stiffness)
        self._damping = damping.clip(_least_damping(stiffness), _MOST_DAMPING)
        self._most = np.minimum(gains.max_force * _LEVERS, _TORQUE_SHARE * self._robot.torque)
        lightest = np.minimum(INERTIA, LIGHTEST)
        rates = np.sqrt(stiffness / lightest), self._damping / (2 * lightest)
        self.frequency = max(float(np.max(rates)), LIMIT_FREQUENCY)

    def along_springs(self, way: np.ndarray) -> np.ndarray:
        """For a joint with no spring, the set-point goes with the joint."""
        return way * self._has_spring

    def spring(self, stretch: np.ndarray) -> np.ndarray:
        return self._stiffness * stretch

    def damper(self, dq: np.ndarray) -> np.ndarray:
        return self._damping * dq

    def _pull(self, arm: Arms, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        gains, ops, jacobian = self._gains, operations_for(q), arm.jacobian()
        to_wrench = np.linalg.solve(
            ops.times_transposed(jacobian, jacobian) + _REGULARISATION, jacobian
        )

        def share_allowed(torque: np.ndarray) -> Any:
            wrench = ops.apply(to_wrench, torque)
            return ops.least(
                1 / ops.most(ops.largest(torque / self._most), 1),
                ops.share_within(wrench[..., :3], gains.max_force),
                ops.share_within(wrench[..., 3:], gains.max_moment),
            )

        direction = way = self.along_springs(self.target - self.position)
        speed = fastest = 0.0
        if dt and ops.anywhere(is_away := (length := ops.length(way)) > _TINY):
            direction = is_away / ops.most(length, _TINY) * way
            fastest = self._fastest(direction, jacobian)
            self.position = self.position + direction * ops.least(length, fastest * dt)
            streamed = 0.0 if self.stride is None else self.stride.dot(direction) / dt
            speed = is_away * ops.least(ops.most(streamed, length / _APPROACH_TIME), length / dt)
        stretch = self.along_springs(self.position - q)
        share = share_allowed(pull := self.spring(stretch))
        self.share_of_pull, self.pull, stretch = share, share * pull, share * stretch
        self.position = q + stretch
        drag = self.damper(direction) + arm.damping * direction
        pull = with_feed_forward(self.pull, drag, dq, direction, speed, fastest, share_allowed)

        twist = ops.apply(jacobian, dq)
        for part, most in enumerate((gains.max_linear_speed, gains.max_angular_speed)):
            half = slice(3 * part, 3 * part + 3)
            rows, velocity = jacobian[..., half, :], twist[..., half]
            if ops.anywhere(excess := excess_damping(part, ops.share_within(velocity, most))):
                pull = pull - excess * ops.apply(rows.swapaxes(-1, -2), velocity)
            if self.stride is not None and dt:
                rows = self.along_springs(rows)
                led, left = rows.dot(self.stride) / dt, rows.dot(way + stretch)
                pull = pull - landing_brake(part, rows.dot(dq), led, left, most).dot(rows)
        self._limits.make_room(self.target, self._has_spring)
        return pull - self.damper(dq) + self._limits.torque(q, dq, led=1.0)

    def _fastest(self, direction: np.ndarray, jacobian: np.ndarray) -> Any:
        """The set-point's largest speed in this unit direction."""
        gains, here, ops = self._gains, self.position, operations_for(direction)
        ahead = np.where(direction > 0, self._ends[1] - here, here - self._ends[0])
        allowed = np.minimum(
            SET_POINT_SHARE * self._robot.speed_limit(here, direction),
            np.maximum(ahead, TARGET_MARGIN - _FORBIDDEN) / _APPROACH_TIME,
        )
        twist = ops.apply(jacobian, direction)
        slowness = ops.most(
            ops.largest(direction / allowed),
            ops.length(twist[..., :3]) / gains.max_linear_speed,
            ops.length(twist[..., 3:]) / gains.max_angular_speed,
            _TINY,
        )
        return ops.least(1 / slowness, self.top_speed / ops.most(ops.largest(direction), _TINY))
