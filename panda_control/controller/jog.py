"""Turns a stream of twists or joint velocities into a reference that the arm can follow."""

import math
from typing import Any

import numpy as np

from panda_control.commands import Velocity
from panda_control.controller.look_ahead import HORIZON, RENEWAL, LookAhead
from panda_control.laws.one_arm import OneArm
from panda_control.settings import ControllerSettings
from panda_core.dynamics import velocities_for_twist

_ACCELERATION_SHARE = 0.4  # Of the robot's limit.
_GAIN, _SMOOTHING = 30.0, 0.008  # 1/s towards the wanted velocity, and seconds for its rate.
_LIMIT_MARGIN = 0.05  # Radians.
_DAMPING = 1e-5**0.5
_AT_REST = 1e-4


class Jog:
    """It goes on from `start`, (3, 7).

    All joints slow down alike, so the direction of a command is kept.
    """

    speed_share = 0.5  # Of the robot's limit.

    def __init__(self, look: LookAhead, start: np.ndarray) -> None:
        self._look, self._robot, self._sample = look, look.arm.robot, start
        self._command = Velocity(np.zeros(7))
        self._last_asked, self._share = np.zeros(7), 0.0
        self._renewed_at = self.lapses_at = -math.inf
        self.is_over = False

    def take(self, command: Any, now: float, settings: ControllerSettings) -> None:
        """Go on under this `Velocity`."""
        self._command, self.lapses_at = command, now + settings.velocity_timeout

    def advance(
        self, time: float, dt: float, position: np.ndarray, settings: ControllerSettings
    ) -> np.ndarray:
        """The next sample, (3, 7). `position` is that of the joints and any fingers."""
        q, dq, ddq = self._sample
        if time > self.lapses_at:
            wanted = np.zeros(7)
            self.is_over = max(np.abs(dq).max(), np.abs(ddq).max() / _GAIN) < _AT_REST
        else:
            if time - self._renewed_at >= RENEWAL:
                self._renewed_at = time
                self._look.soon(lambda: self._renew(time, q, position[7:], settings))
            wanted = self._wanted(time, q, settings)
        push = min(_GAIN, 0.5 / dt) * (wanted - dq)
        push /= max(1, np.abs(push / (_ACCELERATION_SHARE * self._robot.acceleration)).max())
        ddq = ddq + (push - ddq) * min(dt / _SMOOTHING, 1)
        self._sample = np.array([q + dt * (dq + dt / 2 * ddq), dq + dt * ddq, ddq])
        return self._sample

    def joint_velocities(self, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        """Those of the command at `q`. A twist is first slowed to the settings' speeds."""
        if len(values := self._command.values) == 7:
            return values
        arm, parts = self._look.arm.update(q), values.reshape(2, 3)
        speeds = settings.max_linear_speed, settings.max_angular_speed
        parts = parts * min(map(OneArm.share_within, parts, speeds))
        twist = (parts @ arm.tcp()[1].T if self._command.in_tool_axes else parts).ravel()
        return velocities_for_twist(arm.jacobian(), twist, _DAMPING)

    def _renew(
        self, time: float, q: np.ndarray, fingers: np.ndarray, settings: ControllerSettings
    ) -> None:
        self._last_asked = self._asked(time, q, settings)
        self._share = self._allowed_share(q, self._last_asked, fingers)

    def _asked(self, time: float, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        return self.joint_velocities(q, settings)

    def _wanted(self, time: float, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        return self._share * self._last_asked

    def _allowed_share(self, q: np.ndarray, dq: np.ndarray, fingers: np.ndarray) -> float:
        if not (speed := np.abs(dq).max()):
            return 0.0
        robot = self._robot
        ahead = np.where(dq > 0, robot.upper - q, q - robot.lower) - _LIMIT_MARGIN
        allowed = np.minimum(self.speed_share * robot.speed_limit(q, dq), ahead.clip(0) / HORIZON)
        # A joint that a twist all but leaves alone must not hold up the others at its limit.
        share = min(1.0, ((allowed + 1e-6 * speed) / np.maximum(np.abs(dq), 1e-12)).min())
        is_twist = len(self._command.values) == 6
        room = self._look.room(q, fingers, dq / speed, share * speed * HORIZON, is_twist)
        return min(share, room / HORIZON / speed)
