"""The hand, with the meanings of Franka's driver: it opens with a move and closes with a grasp."""

import math
from dataclasses import dataclass

import mujoco

from panda_core.arms import Arm
from panda_core.errors import CommandError
from panda_core.robot import FINGER_FORCE, FINGER_SPEED, FINGER_TRAVEL

NO_HAND = "this arm has no hand"
DEFAULT_FORCE = 30.0  # Newtons a finger, about the least that the real hand gives.
FREQUENCY = 45.0  # Of the position loop, in rad/s.
_FORCE_RATE = 1500.0  # N/s a finger.
_BLOCKED_LAG = 0.0015  # The fingers have met something when they lag by this much, in metres.
_OVERRUN = 0.0025  # A grasp feels this far past its width, as the driver's default epsilon.
_SAME_POSITION = 5e-5
_AT_REST = 0.002


def tendon_mass(model: mujoco.MjModel, arm: Arm) -> float:
    """What the hand's motor moves, in kg: both fingers with their gearbox."""
    return 2 * float(model.dof_M0[arm.dofs[7]]) if arm.has_hand else 0.0


@dataclass
class GripperGoal:
    """`position` and `force` are one finger's. `failure` is empty after a success."""

    position: float
    force: float
    done: bool = False
    failure: str = ""


class Gripper:
    """Gives the tendon's force, positive to open, which is twice that of each finger.

    It starts by keeping the width, or the grip if `finger_force` shows that there is one.
    `mass` is the model's `tendon_mass`.
    """

    def __init__(self, position: float, finger_force: float, mass: float) -> None:
        self._stiffness, self._damping = mass * FREQUENCY**2 / 2, mass * FREQUENCY * 0.7
        self.position = self._set_point = self._aim = position
        self._force = finger_force
        self._grip = -finger_force if finger_force < -1 else 0.0
        self._goal = GripperGoal(position, DEFAULT_FORCE, done=True)
        self._grasping, self._speed = False, FINGER_SPEED

    @property
    def is_gripping(self) -> bool:
        return bool(self._grip)

    def command(self, position: float, force: float, speed: float = FINGER_SPEED) -> GripperGoal:
        """Start a goal in place of the last. A `force` of zero takes the default."""
        if not 0 <= position <= FINGER_TRAVEL + 1e-9:
            raise CommandError(
                f"position is one finger's, half the gap: 0 to {FINGER_TRAVEL} m, not {position:g}"
            )
        if not 0 <= force < math.inf:
            raise CommandError(f"max_effort must be 0 or more, not {force:g}")
        self.stop("a newer goal took its place")
        self._speed = speed
        goal = self._goal = GripperGoal(position, min(force or DEFAULT_FORCE, FINGER_FORCE))
        if abs(position - self.position) < _SAME_POSITION:
            goal.done = True
        elif position > self.position:
            self._grip, self._aim = 0.0, position
        elif self._grip:
            self._grip = goal.force
        else:
            self._grasping, self._aim = True, position - _OVERRUN
        return goal

    def stop(self, reason: str) -> None:
        """End the goal. What is held stays held."""
        if not self._goal.done:
            self._goal.done, self._goal.failure = True, reason
        self._grasping = False
        self._set_point = self._aim = self.position

    def force(self, position: float, velocity: float, dt: float, softness: float = 1.0) -> float:
        """`softness` is the share of the usual speed and `FREQUENCY` to work with."""
        self.position = position
        if self._grip:
            wanted = -self._grip
            self._goal.done |= self._force == wanted and abs(velocity) < _AT_REST
        else:
            wanted = self._follow(velocity, dt, softness)
        step = _FORCE_RATE * dt
        self._force = min(max(wanted, self._force - step), self._force + step)
        return 2 * self._force

    def _follow(self, velocity: float, dt: float, softness: float) -> float:
        goal = self._goal
        if self._force < -DEFAULT_FORCE / 3 and self._aim > self.position:
            return 0.0  # Let go before moving off.
        reach = softness * self._speed * dt
        step = min(max(self._aim - self._set_point, -reach), reach)
        self._set_point += step
        lag = self._set_point - self.position
        if self._grasping:
            if lag < -_BLOCKED_LAG:
                self._grasping, self._grip = False, goal.force
            elif not step:
                self._grasping, self._aim = False, goal.position
        elif not goal.done and lag > 5 * _BLOCKED_LAG:
            self.stop("something keeps the fingers from opening")
        elif not step and abs(velocity) < _AT_REST and abs(lag) < 4 * _SAME_POSITION:
            goal.done = True
        speed = step / dt if dt else 0.0
        force = softness * (softness * self._stiffness * lag + self._damping * (speed - velocity))
        return min(max(force, -goal.force), FINGER_FORCE)
