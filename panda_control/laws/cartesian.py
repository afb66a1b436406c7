"""Cartesian impedance of the TCP, for one arm or many."""

import math
from typing import Any

import numpy as np

from panda_control.laws.feed_forward import landing_brake, landing_time, with_feed_forward
from panda_control.laws.law import Arms, SpringLaw
from panda_control.laws.limits import LIMIT_FREQUENCY, SoftLimits, excess_damping, soft_range
from panda_control.laws.one_arm import OneArm, operations_for
from panda_control.settings import ControllerSettings
from panda_core.robot import READY

_MASS, _INERTIA = 5.0, 0.1  # What the TCP usually feels like, in kg and kg·m².
_TWIST_WEIGHTS = np.repeat([_MASS, _INERTIA], 3)
_POSTURE_DAMPING = 2.0
_POSTURE_REACH = 0.5  # Radians. The posture pulls no harder from farther away.
_REGULARISATION = 1e-5 * np.eye(6)
# The arm is straight, and singular, with its elbow at -0.467 rad.
_STRAIGHTEST_ELBOW = -0.75


class CartesianImpedance(SpringLaw):
    """τ = Jᵀ (K e + D (v − ẋ)) + N τ_posture + τ_limits + C q̇ + g, with N = I − Jᵀ (J Jᵀ)⁻¹ J.

    The spring hangs from a set-point, which starts at the TCP and travels to the target at a
    bounded speed. It never gets farther from the TCP than the largest force allows. The null
    space keeps near the posture in which the law started. `pace` has the shares of the linear and
    the angular speed at which the set-point may travel for now.

    v is zero unless the target of one arm moves. `stride`, (6,), is then the shift and the turn
    that the target makes in this period, and v is as much of that as the set-point follows.
    """

    name = "cartesian_impedance"

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        super().__init__(arm, gains, start)
        self.target = tuple(part.copy() for part in arm.tcp())
        self.position, self.rotation = (part.copy() for part in arm.tcp())
        free = soft_range(arm.robot.joint_range)
        free[1, 3] = max(min(free[1, 3], _STRAIGHTEST_ELBOW), free[0, 3])
        self._posture, self._limits = start.copy(), SoftLimits(arm.robot, free, start)
        self.pace = [1.0, 1.0]
        self.stride: np.ndarray | None = None
        self._wrench = np.empty((*self.position.shape[:-1], 6))

    @property
    def _ops(self) -> Any:
        return operations_for(self.position)

    def restart(self, ids: np.ndarray, arms: Arms, start: np.ndarray) -> None:
        position, rotation = arms.tcp()
        self.position[ids], self.rotation[ids] = position[ids], rotation[ids]
        self._posture[ids] = start[ids]
        self._limits.restart(ids, start)

    def landing_time(self) -> np.ndarray:
        return self._landing_time(np.array([[_MASS], [_INERTIA]]))

    def _landing_time(self, inertia: np.ndarray) -> np.ndarray:
        stiffness, dampers = np.empty((2, 2, 3))
        (stiffness[0], stiffness[1]), (dampers[0], dampers[1]) = self._stiffness, self._dampers
        softness = self._softness
        return landing_time(inertia, softness**2 * stiffness, softness * dampers).ravel()

    def set_gains(self, gains: ControllerSettings) -> None:
        self._gains = gains
        linear, angular = self._stiffness = self._stiffness_of(gains)
        ratio = 2 * gains.damping_ratio
        self._dampers = ratio * np.sqrt(linear * _MASS), ratio * np.sqrt(angular * _INERTIA)
        # The TCP is lightest at about 2 kg.
        squared = max(np.max(linear) / 2, np.max(angular) / _INERTIA)
        self.frequency = max(math.sqrt(squared), LIMIT_FREQUENCY)

    def pull(self, stretch: np.ndarray) -> np.ndarray:
        """The spring's force and moment, (2, 3), for a shift and a turn of one arm."""
        return np.array([*map(np.multiply, self._stiffness, stretch)])

    def _stiffness_of(self, gains: ControllerSettings) -> tuple[Any, Any]:
        return gains.linear_stiffness, gains.angular_stiffness

    def _pull(self, arm: Arms, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        gains, ops, jacobian = self._gains, self._ops, arm.jacobian()
        twist, transposed = ops.apply(jacobian, dq), jacobian.swapaxes(-1, -2)
        wrench = self._task_wrench(arm, twist, dt)

        away = self._posture - q
        pull = gains.posture_stiffness * ops.share_within(away, _POSTURE_REACH)
        posture = pull * away - _POSTURE_DAMPING * dq
        felt = ops.solve(
            ops.times_transposed(jacobian, jacobian) + _REGULARISATION, ops.apply(jacobian, posture)
        )
        task = ops.apply(transposed, wrench - felt)
        led = self._led_share(twist, dt)
        torque = task + posture + self._limits.torque(q, dq, led)
        if share := self._drag_share(led):
            torque += share / self._softness * arm.damping * dq
        return torque

    def _led_share(self, twist: np.ndarray, dt: float) -> float:
        """How much of the TCP's motion goes with that of the target."""
        if self.stride is None:
            return 0.0
        weighed = _TWIST_WEIGHTS * twist
        return min(max(weighed.dot(self.stride) / (weighed.dot(twist) * dt + 1e-18), 0), 1)

    def _drag_share(self, led: float) -> float:
        """How much of the joints' own drag is made up for."""
        return led

    def _task_wrench(self, arm: Arms, twist: np.ndarray, dt: float) -> np.ndarray:
        """It also moves the set-point on."""
        ops, gains, wrench, (position, rotation) = self._ops, self._gains, self._wrench, arm.tcp()
        way = self.along_springs(0, self.target[0] - self.position)
        offset = (
            self.position
            + way * ops.share_within(way, self.pace[0] * gains.max_linear_speed * dt)
            - position
        )
        offset, force = self._spring(0, offset, gains.max_force)
        self.position = position + offset
        force = self._led(0, force, way, offset, twist, dt)
        wrench[..., :3] = force - self._damping(0, twist[..., :3], gains.max_linear_speed)

        way = self.along_springs(
            1, ops.rotation_vector(ops.times_transposed(self.target[1], self.rotation))
        )
        step = ops.rotation_from_vector(
            way * ops.share_within(way, self.pace[1] * gains.max_angular_speed * dt)
        )
        turn = ops.rotation_vector(
            ops.times_transposed(step, ops.times_transposed(rotation, self.rotation))
        )
        turn, moment = self._spring(1, turn, gains.max_moment)
        self.rotation = ops.times_transposed(
            ops.rotation_from_vector(turn), rotation.swapaxes(-1, -2)
        )
        moment = self._led(1, moment, way, turn, twist, dt)
        wrench[..., 3:] = moment - self._damping(1, twist[..., 3:], gains.max_angular_speed)
        return wrench

    # In these, `part` is 0 for the linear half of a twist or a wrench, and 1 for the angular one.

    def along_springs(self, part: int, way: np.ndarray) -> np.ndarray:
        return way

    def _spring(self, part: int, stretch: np.ndarray, most: float) -> tuple[np.ndarray, np.ndarray]:
        """The stretch that pulls with no more than `most`, and its pull."""
        pull = self._stiffness[part] * stretch
        share = self._ops.share_within(pull, most)
        return self.along_springs(part, share * stretch), share * pull

    def _led(
        self,
        part: int,
        pull: np.ndarray,
        way: np.ndarray,
        stretch: np.ndarray,
        twist: np.ndarray,
        dt: float,
    ) -> np.ndarray:
        """The spring's `pull` and D v, for a set-point that had `way` to go."""
        if self.stride is None or not dt:
            return pull
        gains, half, length = self._gains, slice(3 * part, 3 * part + 3), math.hypot(*way.tolist())
        limit = gains.max_angular_speed if part else gains.max_linear_speed
        most = gains.max_moment if part else gains.max_force
        stride, velocity = self.stride[half], self.along_springs(part, twist[half])
        if length:
            direction = way / length
            pull = with_feed_forward(
                pull,
                self._dampers[part] * direction,
                velocity,
                direction,
                min(stride.dot(direction), length) / dt,
                self.pace[part] * limit,
                lambda push: OneArm.share_within(push, most),
            )
        return pull - landing_brake(part, velocity, stride / dt, way + stretch, limit)

    def _damping(self, part: int, velocity: np.ndarray, limit: float) -> np.ndarray:
        excess = excess_damping(part, self._ops.share_within(velocity, limit))
        return (self._dampers[part] + excess) * velocity
