"""Turns a stream of twists or joint velocities into a reference that the arm can follow."""

import math

import numpy as np

from panda_control.laws.one_arm import OneArm
from panda_control.settings import ControllerSettings
from panda_core.collision import CollisionChecker
from panda_core.dynamics import Dynamics

_ACCELERATION_SHARE = 0.4  # Of the robot's limit.
_GAIN, _SMOOTHING = 30.0, 0.008  # 1/s towards the wanted velocity, and seconds for its rate.
_RENEWAL = 0.02  # Seconds between looks ahead.
_HORIZON = 0.4  # Seconds. The arm never heads faster for an end than would reach it in this time.
_LOOK_STEP = 0.03  # Radians.
_LIMIT_MARGIN = 0.05  # Radians.
_SINGULAR = 0.05  # The Jacobian's smallest singular value, below which no twist leads.
_DAMPING = 1e-5 * np.eye(6)
_AT_REST = 1e-4


class Jog:
    """It goes on from `start`, (3, 7). `arm` and `itself` are for this class alone.

    All joints slow down alike, so the direction of a command is kept.
    """

    speed_share = 0.5  # Of the robot's limit.

    def __init__(self, arm: Dynamics, itself: CollisionChecker, start: np.ndarray) -> None:
        self._arm, self._robot, self._itself, self._sample = arm, arm.robot, itself, start
        self._command, self._in_tool_axes = np.zeros(7), False
        self._last_asked, self._share = np.zeros(7), 0.0
        self._renewed_at = self._lapses_at = -math.inf
        self.is_over = False

    def command(self, values: np.ndarray, in_tool_axes: bool, until: float) -> None:
        """`values` is a twist (6,) of the TCP, or joint velocities (7,)."""
        self._command, self._in_tool_axes, self._lapses_at = values, in_tool_axes, until

    def advance(
        self, time: float, dt: float, fingers: np.ndarray, settings: ControllerSettings
    ) -> np.ndarray:
        """The next sample, (3, 7)."""
        q, dq, ddq = self._sample
        if time > self._lapses_at:
            wanted = np.zeros(7)
            self.is_over = max(np.abs(dq).max(), np.abs(ddq).max() / _GAIN) < _AT_REST
        else:
            if time - self._renewed_at >= _RENEWAL - 1e-6:
                self._renewed_at, self._last_asked = time, self._asked(time, q, settings)
                self._share = self._allowed_share(q, self._last_asked, fingers)
            wanted = self._wanted(time, q, settings)
        push = min(_GAIN, 0.5 / dt) * (wanted - dq)
        push /= max(1, np.abs(push / (_ACCELERATION_SHARE * self._robot.acceleration)).max())
        ddq = ddq + (push - ddq) * min(dt / _SMOOTHING, 1)
        self._sample = np.array([q + dt * (dq + dt / 2 * ddq), dq + dt * ddq, ddq])
        return self._sample

    def joint_velocities(self, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        """Those of the command at `q`. A twist is first slowed to the settings' speeds."""
        if len(self._command) == 7:
            return self._command
        arm, parts = self._arm.update(q), self._command.reshape(2, 3)
        speeds = settings.max_linear_speed, settings.max_angular_speed
        parts = parts * min(map(OneArm.share_within, parts, speeds))
        twist = (parts @ arm.tcp()[1].T if self._in_tool_axes else parts).ravel()
        jacobian = arm.jacobian()
        return np.linalg.solve(jacobian @ jacobian.T + _DAMPING, twist) @ jacobian

    def _asked(self, time: float, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        return self.joint_velocities(q, settings)

    def _wanted(self, time: float, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        return self._share * self._last_asked

    def _allowed_share(self, q: np.ndarray, dq: np.ndarray, fingers: np.ndarray) -> float:
        if not (speed := np.abs(dq).max()):
            return 0.0
        robot = self._robot
        ahead = np.where(dq > 0, robot.upper - q, q - robot.lower) - _LIMIT_MARGIN
        allowed = np.minimum(self.speed_share * robot.speed_limit(q, dq), ahead.clip(0) / _HORIZON)
        # A joint that a twist all but leaves alone must not hold up the others at its limit.
        share = min(1.0, ((allowed + 1e-6 * speed) / np.maximum(np.abs(dq), 1e-12)).min())
        room = self._room(q, dq / speed, share * speed * _HORIZON, fingers)
        return min(share, room / _HORIZON / speed)

    def _room(self, q: np.ndarray, way: np.ndarray, needed: float, fingers: np.ndarray) -> float:
        """Radians along `way` until the arm touches itself, or a twist nears a singularity."""
        is_free = not self._itself.collision(np.r_[q, fingers])
        least = min(_SINGULAR, self._leverage(q) - 1e-5) if len(self._command) == 6 else -1
        for steps in range(1, math.ceil(needed / _LOOK_STEP) + 3):
            there = q + steps * _LOOK_STEP * way
            touches = is_free and self._itself.collision(np.r_[there, fingers])
            if touches or (least > 0 and self._leverage(there) < least):
                return max(steps - 2, 0) * _LOOK_STEP
        return math.inf

    def _leverage(self, q: np.ndarray) -> float:
        return float(np.linalg.svd(self._arm.update(q).jacobian(), compute_uv=False)[-1])
