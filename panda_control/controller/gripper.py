"""The hand, with the meanings of Franka's driver: it opens with a move and closes with a grasp."""

from contextlib import AbstractContextManager, nullcontext

import mujoco

from panda_control.commands import Grip
from panda_control.outcomes import CANCELLED, Code, Outcome, Ticket
from panda_core.arms import Arm
from panda_core.robot import FINGER_FORCE, FINGER_SPEED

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


class Gripper:
    """Gives the tendon's force, positive to open, which is twice that of each finger.

    It starts by keeping the width, or the grip if `finger_force` shows that there is one.
    `mass` is the model's `tendon_mass`. A ticket's `cancel` takes `lock`, if there is one.
    """

    def __init__(
        self,
        position: float,
        finger_force: float,
        mass: float,
        lock: AbstractContextManager | None = None,
    ) -> None:
        self._lock = lock or nullcontext()
        self._stiffness, self._damping = mass * FREQUENCY**2 / 2, mass * FREQUENCY * 0.7
        self.position = self._set_point = self._aim = position
        self._force = finger_force
        self._grip = -finger_force if finger_force < -1 else 0.0
        self._ticket, self._goal, self._goal_force = Ticket(Outcome()), position, DEFAULT_FORCE
        self._grasping, self._speed = False, FINGER_SPEED

    @property
    def is_gripping(self) -> bool:
        return bool(self._grip)

    def start(self, grip: Grip, speed: float = FINGER_SPEED) -> Ticket:
        """In place of the last."""
        grip.require_valid()
        self.stop("a newer goal took its place")

        def halt() -> None:
            with self._lock:
                if ticket is self._ticket:
                    self.stop(CANCELLED)

        self._ticket = ticket = Ticket(halt=halt)
        self._speed, self._goal = speed, grip.position
        self._goal_force = min(grip.force or DEFAULT_FORCE, FINGER_FORCE)
        if abs(grip.position - self.position) < _SAME_POSITION:
            self._end()
        elif grip.position > self.position:
            self._grip, self._aim = 0.0, grip.position
        elif self._grip:
            self._grip = self._goal_force
        else:
            self._grasping, self._aim = True, grip.position - _OVERRUN
        return ticket

    def stop(self, reason: str, code: Code = Code.INTERRUPTED) -> None:
        """End the goal. What is held stays held."""
        self._end(code, reason)
        self._grasping = False
        self._set_point = self._aim = self.position

    def _end(self, code: Code = Code.SUCCESSFUL, reason: str = "") -> None:
        if not self._ticket.outcome:
            self._ticket.end(Outcome(code, reason, gap=2 * self.position))

    def force(self, position: float, velocity: float, dt: float, softness: float = 1.0) -> float:
        """`softness` is the share of the usual speed and `FREQUENCY` to work with."""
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
        if self._force < -DEFAULT_FORCE / 3 and self._aim > self.position:
            return 0.0  # Let go before moving off.
        reach = softness * self._speed * dt
        step = min(max(self._aim - self._set_point, -reach), reach)
        self._set_point += step
        lag = self._set_point - self.position
        if self._grasping:
            if lag < -_BLOCKED_LAG:
                self._grasping, self._grip = False, self._goal_force
            elif not step:
                self._grasping, self._aim = False, self._goal
        elif not self._ticket.outcome and lag > 5 * _BLOCKED_LAG:
            self.stop("something keeps the fingers from opening", Code.PATH_TOLERANCE_VIOLATED)
        elif not step and abs(velocity) < _AT_REST and abs(lag) < 4 * _SAME_POSITION:
            self._end()
        speed = step / dt if dt else 0.0
        force = softness * (softness * self._stiffness * lag + self._damping * (speed - velocity))
        return min(max(force, -self._goal_force), FINGER_FORCE)
