"""Drives a gripper, with the meanings of Franka's driver: a move opens, and a grasp closes."""

import math
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from panda_control.commands import Grip
from panda_control.outcomes import CANCELLED, Code, Outcome, Ticket
from panda_core.errors import CommandError
from panda_core.gripper import DEFAULT_FORCE, Gripper

NO_GRIPPER = "this arm has no gripper"
FREQUENCY = 45.0  # Of the position loop, in rad/s.
_FORCE_RATE = 1500.0  # N/s a finger.
_BLOCKED_LAG = 0.0015  # The fingers have met something when they lag by this much, in metres.
_OVERRUN = 0.0025  # A grasp feels this far past its width, as the driver's default epsilon.
_SAME_POSITION, _ARRIVED = 5e-5, 2e-4
_SINKING = 2.5e-4  # Metres.
_AT_REST = 0.002
_LONGEST_STALL = 100  # Periods.


class GripControl:
    """Gives a gripper's control. Positions, speeds and forces are those of one finger.

    It starts by keeping the width, or the grip if `finger_force` shows that there is one.
    A ticket's `cancel` takes `lock`, if there is one.
    """

    def __init__(
        self,
        gripper: Gripper,
        position: float,
        finger_force: float,
        lock: AbstractContextManager | None = None,
    ) -> None:
        self._gripper, self._lock, mass = gripper, lock or nullcontext(), gripper.mass
        self._stiffness, self._damping = mass * FREQUENCY**2 / 2, mass * FREQUENCY * 0.7
        self._stalled, self._met_at = 0, position
        self.position = self._set_point = self._aim = position
        self._force = finger_force
        self._grip = -finger_force if finger_force < -1 else 0.0
        self._ticket, self._goal, self._goals = Ticket(Outcome()), position, 0
        self._goal_force, self._grasping, self._speed = gripper.default_force, False, gripper.speed

    @classmethod
    def taking_over(
        cls,
        gripper: Gripper,
        positions: np.ndarray,
        efforts: np.ndarray,
        lock: AbstractContextManager,
    ) -> "GripControl":
        """From the state of the gripper's joints."""
        position, _, leverage, bias = gripper.measure(positions.tolist(), [])
        control = gripper.control_behind(efforts)
        return cls(gripper, position, control and (control - bias) / leverage / 2, lock)

    @property
    def is_gripping(self) -> bool:
        return bool(self._grip)

    def start(self, grip: Grip, speed: float = math.inf) -> Ticket:
        """In place of the last."""
        gripper = self._gripper
        grip.require_valid(gripper)
        goal = min(max(grip.position, gripper.narrowest / 2), gripper.widest / 2)
        narrows = goal < self.position - _SAME_POSITION
        if narrows and self._grip and not grip.holds:
            raise CommandError(f"the gripper holds something {2 * self.position:.3f} m wide")
        self.stop("a newer goal took its place")
        self._goals += 1
        self._ticket = ticket = Ticket(halt=partial(self._cancel, self._goals))
        self._speed, self._goal = min(speed, gripper.speed), goal
        self._goal_force = min(grip.force or DEFAULT_FORCE, gripper.force)
        if not grip.holds:
            self._grip, self._aim = 0.0, goal
        elif abs(goal - self.position) < _SAME_POSITION:
            self._end()
        elif not narrows:
            self._grip, self._aim = 0.0, goal
        elif self._grip:
            self._grip = self._goal_force
        else:
            self._grasping, self._aim = True, goal - _OVERRUN
        return ticket

    def stop(self, reason: str, code: Code = Code.INTERRUPTED) -> None:
        """End the goal. What is held stays held."""
        self._end(code, reason)
        self._grasping = False
        self._set_point = self._aim = self.position

    def _cancel(self, goal: int) -> None:
        with self._lock:
            if goal == self._goals:
                self.stop(CANCELLED)

    def _end(self, code: Code = Code.SUCCESSFUL, reason: str = "") -> None:
        if not self._ticket.outcome:
            # Under the whole force, simulated pads sink through a thin card, though they hold it.
            is_thin = self._grip and self.position < self._met_at < self.position + _SINKING
            gap = 2 * (self._met_at if is_thin else self.position)
            self._ticket.end(Outcome(code, reason, gap=gap))

    def control(
        self, positions: np.ndarray, velocities: np.ndarray, dt: float, softness: float = 1.0
    ) -> float:
        """For a state of the gripper's joints."""
        position, velocity, leverage, bias = self._gripper.measure(
            positions.tolist(), velocities.tolist()
        )
        return leverage * self.force(position, velocity, dt, softness) + bias

    def force(self, position: float, velocity: float, dt: float, softness: float = 1.0) -> float:
        """On both fingers together. `softness` scales the usual speed and `FREQUENCY`."""
        self.position = position
        if self._grip:
            wanted = -self._grip
            if self._force == wanted and abs(velocity) < _AT_REST:
                self._end()
        else:
            wanted = self._follow(velocity, dt, softness)
        step = _FORCE_RATE * dt
        self._force = min(max(wanted, self._force - step), self._force + step)
        return 2 * self._force

    def _follow(self, velocity: float, dt: float, softness: float) -> float:
        if self._force < -self._gripper.default_force / 3 and self._aim > self.position:
            return 0.0  # Let go before moving off.
        reach = softness * self._speed * dt
        step = min(max(self._aim - self._set_point, -reach), reach)
        self._set_point += step
        lag = self._set_point - self.position
        if self._grasping:
            if lag < -_BLOCKED_LAG:
                self._grasping, self._grip, self._met_at = False, self._goal_force, self.position
            elif not step:
                self._grasping, self._aim = False, self._goal
        elif not self._ticket.outcome and self._is_blocked(lag, step, velocity):
            way = "opening" if lag > 0 else "closing"
            self.stop(f"something keeps the fingers from {way}", Code.PATH_TOLERANCE_VIOLATED)
        elif not step and abs(velocity) < _AT_REST and abs(lag) < _ARRIVED:
            self._end()
        speed = step / dt if dt else 0.0
        force = softness * (softness * self._stiffness * lag + self._damping * (speed - velocity))
        gripper = self._gripper
        return (
            min(max(force, -self._goal_force), gripper.force) + gripper.drag * speed / gripper.speed
        )

    def _is_blocked(self, lag: float, step: float, velocity: float) -> bool:
        """Fingers that close with no grasp in mind give up early, so as not to squeeze."""
        if lag > 5 * _BLOCKED_LAG or lag < -_BLOCKED_LAG:
            return True
        self._stalled = 0 if step or abs(velocity) > _AT_REST / 10 else self._stalled + 1
        return self._stalled > _LONGEST_STALL and abs(lag) > _ARRIVED
