"""One client's stream of targets, and the impedance that follows it: of the TCP, or the joints."""

import abc
import math
from typing import Any

import numpy as np

from panda_control.commands import HybridTarget, JointTarget, Target
from panda_control.controller.binding import cartesian_binding, joint_binding
from panda_control.controller.cushion import Cushion
from panda_control.controller.look_ahead import HORIZON, RENEWAL, LookAhead
from panda_control.controller.target_motion import TargetMotion
from panda_control.laws import CartesianImpedance, ForceControl, Law
from panda_control.laws.bounded_hybrid import BoundedHybridImpedance
from panda_control.laws.force import require_stiffness, require_wrench
from panda_control.laws.hybrid import LONGEST_STRETCH, HybridGains, HybridImpedance, gains_of
from panda_control.laws.joint_target import JointTargetImpedance, require_joint_target
from panda_control.laws.limits import SET_POINT_SHARE
from panda_control.outcomes import Limit
from panda_control.settings import ControllerSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics, velocities_for_twist
from panda_core.spatial import rotation_from_vector, rotation_vector

_DAMPING = 0.03  # Metres. Near a singularity, the arm does not go where an exact solution leads.
_FARTHEST_LOOK = 0.6  # Radians.
_ARRIVED = 1e-6
_STEADY_GAINS = 0.05  # Seconds.
_SMALL_SHIFT, _SMALL_TURN = 0.025, 0.08  # Metres and radians.


class Spring(abc.ABC):
    """It starts from where `arm` stands, at `q`, and slows down before the arm touches itself.

    On a real arm, `binding` has the limits that first held it back from one of its targets.
    """

    law: Law
    binding = Limit.NONE
    fades_in = True  # Whether the step from the last law's torque is smoothed.
    _motion: TargetMotion

    def __init__(
        self, arm: Dynamics, look: LookAhead, settings: ControllerSettings, q: np.ndarray
    ) -> None:
        self._arm, self._look, self._looked_at = arm, look, -math.inf
        self.cushion, self._rest = Cushion(look), at_rest(q)
        self._gains_changed_at = -math.inf
        self._hang(settings, q)

    @property
    def is_near_itself(self) -> bool:
        return self.cushion.is_near

    def let_go(self, settings: ControllerSettings, q: np.ndarray) -> "Spring":
        """A spring of the same kind, with the arm's own gains, that hangs at `q`."""
        return type(self)(self._arm, self._look, settings, q)

    def take(self, target: Any, time: float, settings: ControllerSettings) -> bool:
        """Whether new gains must be faded in. A CommandError refuses it, and changes nothing."""
        has_new_gains = self._take_gains(target, settings)
        self._take_place(target, time)
        if not has_new_gains:
            return False
        # Fading again and again would delay the damping too, and make the arm swing.
        since, self._gains_changed_at = time - self._gains_changed_at, time
        return since > _STEADY_GAINS

    def advance(
        self, time: float, dt: float, position: np.ndarray, settings: ControllerSettings
    ) -> np.ndarray:
        """The law follows no reference, so this only moves its target and sets its pace."""
        if self._motion.is_moving:
            stride = self._motion.advance(time, dt)
            self._aim(stride if self._motion.is_moving else None)
        if time - self._looked_at >= RENEWAL:
            self._looked_at = time
            self._look.soon(lambda: self.cushion.measure(position[:7], position[7:]))
            self._look.soon(lambda: self._set_pace(position, settings))
            if settings.on_hardware and not self.binding:
                self._look.soon(lambda: self._note_binding(settings))
        return self._rest

    def _note_binding(self, settings: ControllerSettings) -> None:  # noqa: B027
        """For the state in which the law last gave a torque."""

    @abc.abstractmethod
    def _hang(self, settings: ControllerSettings, q: np.ndarray) -> None: ...

    @abc.abstractmethod
    def _take_gains(self, target: Any, settings: ControllerSettings) -> bool:
        """Check the whole target first. It returns whether the gains have changed."""

    @abc.abstractmethod
    def _take_place(self, target: Any, time: float) -> None: ...

    @abc.abstractmethod
    def _aim(self, stride: np.ndarray | None) -> None:
        """Give the law its target, which has come the way `stride` in this period."""

    @abc.abstractmethod
    def _set_pace(self, position: np.ndarray, settings: ControllerSettings) -> None: ...

    def _room(self, position: np.ndarray, ahead: np.ndarray, lead: np.ndarray) -> float:
        """Radians that a spring's end may go on, which is `lead` from the joints and goes `ahead`.

        It is infinite if all of that way is free.
        """
        size = np.abs(ahead).max() + 1e-12
        along = max(lead @ ahead / (ahead @ ahead + 1e-24), 0) * size
        needed = min(along + size, _FARTHEST_LOOK)
        return max(self._look.room(position[:7], position[7:], ahead / size, needed) - along, 0)


class CartesianSpring(Spring):
    law: CartesianImpedance

    def _hang(self, settings: ControllerSettings, q: np.ndarray) -> None:
        self.law = CartesianImpedance(self._arm, settings, q)
        self._motion = TargetMotion(np.repeat([_SMALL_SHIFT, _SMALL_TURN], 3))
        self._newest = self.law.target

    def _take_place(self, target: Target, time: float) -> None:
        if target.pose is not None:
            last, self._newest = self._newest, (target.pose[:3, 3], target.pose[:3, :3])
            if target.moving:
                step = self._along_springs(_from_to(last, self._newest))
                self._motion.take(step.ravel(), time, self.law.landing_time())
            else:
                self._motion.rest()
            self._aim(None)

    def _take_gains(self, target: Target, settings: ControllerSettings) -> bool:
        law = self.law
        if target.stiffness is not None:
            require_stiffness(target.stiffness)
        # The plain topics repeat their wrench with each pose, even if max_force is lower by now.
        if target.wrench is not None and target.wrench is not getattr(law, "exerts", None):
            require_wrench(target.wrench, settings.max_force, settings.max_moment)
        if not isinstance(law, ForceControl):
            if target.stiffness is None and target.wrench is None:
                return False
            self.law = law = ForceControl.taking_over(law, self._arm)
        law.exerts = np.zeros(6) if target.wrench is None else target.wrench
        if np.array_equal(law.stiffness, target.stiffness):  # type: ignore[arg-type]
            return False
        law.stiffness = target.stiffness
        law.set_gains(settings)
        return True

    def _aim(self, stride: np.ndarray | None) -> None:
        (position, rotation), behind = self._newest, self._motion.backlog
        self.law.target = position - behind[:3], rotation_from_vector(-behind[3:]).dot(rotation)
        self.law.stride = stride

    def _set_pace(self, position: np.ndarray, settings: ControllerSettings) -> None:
        law, velocity = self.law, self._motion.velocity.reshape(2, 3)
        reach = HORIZON * np.array([[settings.max_linear_speed], [settings.max_angular_speed]])
        set_point = law.position, law.rotation
        way = _prolonged(self._along_springs(_from_to(set_point, self._newest)), velocity)
        law.pace = self._pace(position, way, _from_to(self._arm.tcp(), set_point), reach)
        if isinstance(law, ForceControl):
            way = law.exerts.reshape(2, 3) / _ARRIVED  # A push has no end.
            law.push_pace = self._pace(position, way, law.push_stretch(), reach)

    def _note_binding(self, settings: ControllerSettings) -> None:
        law, set_point = self.law, (self.law.position, self.law.rotation)
        way = self._along_springs(_from_to(set_point, law.target))
        pull = law.pull(_from_to(self._arm.tcp(), set_point))
        self.binding |= cartesian_binding(law, way, pull, settings)

    def _along_springs(self, way: np.ndarray) -> np.ndarray:
        return np.array([*map(self.law.along_springs, (0, 1), way)])

    def _pace(
        self, position: np.ndarray, way: np.ndarray, stretch: np.ndarray, reach: np.ndarray
    ) -> list[float]:
        """The shares of the linear and the angular top speed at which a spring's end may go on.

        That end is `stretch` ahead of the TCP, and has `way` to go, both (2, 3).
        """
        lengths = np.linalg.norm(way, axis=1, keepdims=True)
        if lengths.max() < _ARRIVED:
            return [1.0, 1.0]
        q, step = position[:7], way * reach / np.maximum(lengths, reach)
        twists = np.array([step.ravel(), stretch.ravel()]).T
        ahead, lead = velocities_for_twist(self._look.arm.update(q).jacobian(), twists, _DAMPING).T
        share = self._room(position, ahead, lead) / (np.abs(ahead).max() + 1e-12)
        if self._motion.is_moving:
            farthest = HORIZON * SET_POINT_SHARE * self._arm.robot.speed_limit(q, ahead)
            if (excess := np.abs(ahead / farthest).max()) > 1:
                share = min(share, 1 / excess)
        if share == math.inf:
            return [1.0, 1.0]
        # Both halves slow down alike, which keeps the direction that was looked along.
        return (min(share, 1) * np.minimum(lengths / reach, 1)).ravel().tolist()


class JointSpring(Spring):
    law: JointTargetImpedance
    _kind: type[JointTargetImpedance] = JointTargetImpedance

    def _hang(self, settings: ControllerSettings, q: np.ndarray) -> None:
        self.law = self._kind(self._arm, settings, q)
        self._motion, self._newest = TargetMotion(np.full(7, _SMALL_TURN)), self.law.target

    def _take_gains(self, target: JointTarget, settings: ControllerSettings) -> bool:
        require_joint_target(target, self._arm.robot, settings)
        law, gains = self.law, (target.stiffness, target.damping)
        if all(map(np.array_equal, law.own_gains, gains)):  # type: ignore[arg-type]
            return False
        law.own_gains = gains
        law.set_gains(settings)
        return True

    def _take_place(self, target: JointTarget, time: float) -> None:
        law = self.law
        last, self._newest = self._newest, target.q.clip(*law.reach)
        if target.moving:
            self._motion.take(law.along_springs(self._newest - last), time, law.landing_time())
        else:
            self._motion.rest()
        self._aim(None)

    def _aim(self, stride: np.ndarray | None) -> None:
        self.law.target, self.law.stride = self._newest - self._motion.backlog, stride

    def _set_pace(self, position: np.ndarray, settings: ControllerSettings) -> None:
        law, room = self.law, math.inf
        way = _prolonged(law.along_springs(self._newest - law.position), self._motion.velocity)
        if (size := np.abs(way).max()) > _ARRIVED:
            ahead = way * min(HORIZON * settings.max_angular_speed / size, 1)
            room = self._room(position, ahead, law.position - position[:7])
        law.top_speed = min(room / HORIZON, settings.max_angular_speed)

    def _note_binding(self, settings: ControllerSettings) -> None:
        self.binding |= joint_binding(self.law, self._arm, settings)


class HybridSpring(Spring):
    """Each target acts at once and in full, as in polymetis, unless the arm would touch itself."""

    law: HybridImpedance
    fades_in = False

    def let_go(self, settings: ControllerSettings, q: np.ndarray) -> Spring:
        return JointSpring(self._arm, self._look, settings, q)

    def _hang(self, settings: ControllerSettings, q: np.ndarray) -> None:
        self.law = HybridImpedance(self._arm, settings, q)
        self._motion = TargetMotion(np.full(7, _SMALL_TURN))

    def _take_gains(self, target: HybridTarget, settings: ControllerSettings) -> bool:
        return _take_hybrid_gains(self.law, gains_of(target, self._arm.robot, settings), settings)

    def _take_place(self, target: HybridTarget, time: float) -> None:
        self.law.target = target.q

    def _aim(self, stride: np.ndarray | None) -> None:
        """Its targets never count as moving."""

    def _set_pace(self, position: np.ndarray, settings: ControllerSettings) -> None:
        way, room = self.law.way(position[:7]), math.inf
        if (size := np.abs(way).max()) > _ARRIVED:
            room = self._room(position, way * min(LONGEST_STRETCH / size, 1), np.zeros(7))
        self.law.longest_stretch = min(room, LONGEST_STRETCH)


class BoundedHybridSpring(JointSpring):
    """On a real arm, a hybrid target is approached within the limits of any joint target."""

    law: BoundedHybridImpedance
    _kind = BoundedHybridImpedance

    def let_go(self, settings: ControllerSettings, q: np.ndarray) -> Spring:
        return JointSpring(self._arm, self._look, settings, q)

    def _take_gains(self, target: Any, settings: ControllerSettings) -> bool:
        return _take_hybrid_gains(self.law, gains_of(target, self._arm.robot, settings), settings)

    def _take_place(self, target: JointTarget, time: float) -> None:
        self.law.target = self._newest = target.q.clip(*self.law.reach)


def spring_for(target: Target | JointTarget, settings: ControllerSettings) -> type[Spring]:
    if isinstance(target, HybridTarget):
        return BoundedHybridSpring if settings.on_hardware else HybridSpring
    return JointSpring if isinstance(target, JointTarget) else CartesianSpring


def _take_hybrid_gains(
    law: HybridImpedance | BoundedHybridImpedance, gains: HybridGains, settings: ControllerSettings
) -> bool:
    if all(map(np.array_equal, law.hybrid_gains, gains)):
        return False
    law.hybrid_gains = gains
    law.set_gains(settings)
    return True


def _prolonged(way: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """Each row of `way`, and on for as far as a target with `velocity` goes within the horizon."""
    length, speed = np.linalg.norm([way, velocity], axis=-1, keepdims=True)
    return way * (1 + HORIZON * speed / np.maximum(length, _ARRIVED))


def _from_to(start: tuple[np.ndarray, ...], end: tuple[np.ndarray, ...]) -> np.ndarray:
    """(2, 3): the shift and the turn between two poses, each a position and a rotation."""
    return np.array([end[0] - start[0], rotation_vector(end[1] @ start[1].T)])
