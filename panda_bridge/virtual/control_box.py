"""The robot's modes, its reflexes and its recovery, as libfranka's source and manual give them."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.virtual.body import PERIOD, Alteration, Body
from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.hand_firmware import BoxHand
from panda_bridge.virtual.settings import BoxSettings
from panda_control.controller.grip_control import GripControl
from panda_control.hardware.modes import Mode
from panda_control.safety.settings import REFLEX_TORQUES, REFLEX_WRENCH
from panda_core.errors import CommandError
from panda_core.gripper import FRANKA_HAND
from panda_core.robot import ROBOTS, Robot, frozen

_STEPS_PER_LOOK = 5
_YIELDING_TIME = 0.3  # Seconds for which the robot is only damped after a collision.
_YIELDING_DAMPING = frozen(30, 30, 30, 30, 10, 10, 5)
_AT_REST = 0.01  # Rad/s.
_ROUNDING = 1e-5  # N·m. A client may know the last torque only in single precision.


class ModeError(CommandError):
    """The robot takes no such command in its present mode."""


class NeedsDeskError(ModeError):
    """No client can recover the robot from where it is."""


class ControlBox(Body):
    """Unless it `is_driven`, the robot holds itself.

    `errors` last from a reflex until the recovery, and `last_errors` until the next motion.
    `button` is the mode that a person's hand forces on it, if any. `applied` is the torque on top
    of gravity. `thresholds` is (2, 2, 13): while accelerating and else; for a contact and for a
    collision; in the order of `felt`. `other_gripper` drives one that is not Franka's, and so is
    no part of the robot.
    """

    def __init__(self, settings: BoxSettings, alter: Alteration | None = None) -> None:
        super().__init__(settings, alter)
        self.robot = ROBOTS[self.arm.robot.name]  # A robot knows nothing of a narrower scene.
        gripper = self.arm.gripper
        self.hand = BoxHand(0.0, replace(FRANKA_HAND, mass=1.0), settings.hand_homed)
        self.has_hand = bool(gripper and gripper.is_franka)
        self.other_gripper: GripControl | None = None
        if gripper and self.has_hand:
            self.hand = BoxHand(float(self.true_state()[0, 7]), gripper, settings.hand_homed)
        elif gripper:
            self.other_gripper = GripControl(gripper, gripper.gap(self.gripper_state()[0]) / 2, 0.0)
        self.errors = self.last_errors = frozenset[Error]()
        self.button: Mode | None = None
        self.is_driven = self.is_accelerating = self.is_locked = self.is_recovering = False
        self.applied, self.collided = np.zeros(7), np.zeros(13, bool)
        self.thresholds = np.tile(np.r_[REFLEX_TORQUES, REFLEX_WRENCH], (2, 2, 1))
        self._torque_step = self.robot.torque_rate * PERIOD
        self._yields_until, self._steps = 0.0, 0

    def follow_scene(self) -> None:
        """To be called before anything else, whenever the objects may have changed."""
        if self._model is not self.simulator.model:
            self._bind()
            self.enforce(self.robot)

    def _bind(self) -> None:
        super()._bind()
        model = self.simulator.model
        is_link = np.isin(model.geom_bodyid, self.arm.bodies)
        self._link_of = np.where(is_link, model.geom_bodyid.clip(max=self._links[6]), -1)

    @property
    def true_mode(self) -> Mode:
        if self.button is not None:
            return self.button
        if self.is_locked:
            return Mode.OTHER
        if self.errors:
            return Mode.RECOVERING if self.is_recovering else Mode.REFLEX
        return Mode.MOVE if self.is_driven else Mode.IDLE

    @property
    def is_stopping(self) -> bool:
        """Whether it still yields to a collision, or brakes after a motion."""
        is_moving = np.abs(self.true_state()[1, :7]).max() > _AT_REST
        return not self.is_driven and bool(self.time < self._yields_until or is_moving)

    @property
    def contacts(self) -> np.ndarray:
        """Which entries of `felt` are above their lower threshold."""
        return np.abs(self.felt) > self.thresholds[int(not self.is_accelerating), 0]

    def enforce(self, robot: Robot) -> None:
        """Take these limits. The joints go as far, unless the scene has narrowed them."""
        self.robot, usual = robot, ROBOTS[robot.name].joint_range
        ranges, joints = self.simulator.model.jnt_range, self.arm.joints[:7]
        is_usual = np.isclose(self.arm.robot.joint_range, usual, atol=1e-3)
        wider = is_usual & (robot.joint_range != usual)
        ranges[joints] = np.where(wider.T, robot.joint_range.T, ranges[joints])

    def require_idle(self) -> None:
        if (mode := self.true_mode) is not Mode.IDLE:
            raise ModeError(f"that is not possible in the mode {mode.name.lower()}")

    def start_motion(self) -> None:
        self.require_idle()
        self.is_driven, self.last_errors, self._yields_until = True, frozenset(), 0.0
        self.applied = np.zeros(7)

    def end_motion(self) -> None:
        self.is_driven = self.is_accelerating = False

    def trip(self, *errors: Error) -> None:
        """Have a reflex, unless there is one already."""
        if not self.errors:
            self.errors = self.last_errors = frozenset(errors)
        self.end_motion()

    def press(self, button: Mode | None) -> None:
        self.button = button
        if button is not None:
            self.end_motion()

    def require_recoverable(self) -> None:
        if self.true_mode is not Mode.REFLEX:
            self.require_idle()

    def clear_errors(self) -> None:
        """The automatic error recovery."""
        self.require_recoverable()
        if self._is_past_a_limit(self.true_state()[0, :7]):
            raise NeedsDeskError("a joint is past its limit")
        self.errors, self.collided = frozenset(), np.zeros(13, bool)

    def believe_load(self, mass: float, center: ArrayLike) -> None:
        self.require_idle()
        self._believed_load.set(mass, center)
        self._believed = mass, np.array(center)

    def is_smooth(self, torques: np.ndarray) -> bool:
        """Whether a client may command these next."""
        return not np.count_nonzero(np.abs(torques - self.applied) > self._torque_step + _ROUNDING)

    def ramp_to(self, torques: np.ndarray) -> np.ndarray:
        """The next torques on the fastest smooth way to these."""
        step = 0.999 * self._torque_step
        return self.applied + np.minimum(np.maximum(torques - self.applied, -step), step)

    def advance(self, torques: np.ndarray | None) -> None:
        """One period. The torques count only while it is driven; without them, it holds itself."""
        state = self.true_state()
        if self.time < self._yields_until:
            torques = self.ramp_to(-_YIELDING_DAMPING * state[1, :7])
        elif not self.is_driven:
            torques = None
        self.applied = np.zeros(7) if torques is None else torques
        grip = [self.hand.force(*state[:2, 7].tolist())] if self.has_hand else []
        if self.other_gripper:
            grip = [self.other_gripper.control(*self.gripper_state(), PERIOD)]
        self._advance(self.applied, grip, braked=torques is None)
        self._steps += 1
        if self._steps % _STEPS_PER_LOOK == 0:
            self._look()
            if errors := self._violations(*self.true_state()[:2, :7]):
                self.trip(*errors)
            elif self.is_driven:
                self._feel_for_collision()

    def _violations(self, q: np.ndarray, dq: np.ndarray) -> list[Error]:
        robot, speed = self.robot, np.linalg.norm(self._jacobian[:3] @ dq)
        found = {
            Error.JOINT_POSITION_LIMITS_VIOLATION: self._is_past_a_limit(q),
            Error.JOINT_VELOCITY_VIOLATION: (np.abs(dq) > robot.speed_limit(q, dq)).any(),
            Error.CARTESIAN_VELOCITY_VIOLATION: speed > robot.top_speed,
            Error.TAU_J_RANGE_VIOLATION: (np.abs(self.motors[:7]) > robot.torque).any(),
            Error.SELF_COLLISION_AVOIDANCE_VIOLATION: self.is_driven and self._touches_itself(),
        }
        return [error for error, is_there in found.items() if is_there]

    def _feel_for_collision(self) -> None:
        over = np.abs(self.felt) > self.thresholds[int(not self.is_accelerating), 1]
        if over.any():
            self.collided, self._yields_until = over, self.time + _YIELDING_TIME
            kinds = (Error.JOINT_REFLEX, over[:7]), (Error.CARTESIAN_REFLEX, over[7:])
            self.trip(*(error for error, flags in kinds if flags.any()))

    def _touches_itself(self) -> bool:
        links = self._link_of[self.simulator.data.contact.geom].tolist()
        return any(a != b and min(a, b) >= 0 for a, b in links)

    def _is_past_a_limit(self, q: np.ndarray) -> bool:
        return bool(((q < self.robot.lower) | (q > self.robot.upper)).any())
