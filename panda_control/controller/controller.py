"""Turns each state of the arm into one command, under whichever law is in force. No ROS."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from panda_control.controller import gripper
from panda_control.controller.collision_monitor import Collision, CollisionMonitor
from panda_control.controller.execution import Code, Execution, Tolerances
from panda_control.controller.gripper import NO_HAND, Gripper, GripperGoal, tendon_mass
from panda_control.controller.jog import Jog
from panda_control.controller.latency import Lateness
from panda_control.controller.stream import Stream
from panda_control.controller.wrench_estimate import WrenchSensor
from panda_control.laws import LAWS, CartesianImpedance, ForceControl, Law, limits
from panda_control.laws.force import require_stiffness, require_wrench
from panda_control.motion import checks, jerk_limited
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory, at_rest, without_acceleration
from panda_core.collision import CollisionChecker
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.friction import DryFriction
from panda_core.loaded_arm import LoadedArm
from panda_core.scene import Scene

NO_STATE = "no joint state has arrived yet"
J = TypeVar("J", bound=Jog)
_LONGEST_GAP = 0.1001  # Seconds. After that the simulator has braked, and the plan is void.
_BLEND_TIME = 0.05  # Seconds over which the difference between two laws fades.
_SAME_COURSE = np.array([[checks.LARGEST_JUMP], [0.15]])  # Radians, and rad/s.
_RESTING_SPEED, _ABSURD_SPEED = 0.01, 1000.0
_FARTHEST_LAG = 0.15  # Radians behind a jog's reference, at which the arm counts as blocked.
# The share of the dry friction that is made up for, and the least speed at which all of that is.
# A real arm's is known only roughly, and too much would drive it.
_FRICTION_AID = {False: (0.9, 1e-6), True: (0.5, 0.02)}


class Departure(NamedTuple):
    """Where a new trajectory starts: a (3, 7) sample, and the time of it."""

    sample: np.ndarray
    time: float

    @property
    def rests(self) -> bool:
        return bool(np.abs(self.sample[1]).max() < _RESTING_SPEED)


class OutrunError(CommandError):
    """The arm has left a trajectory behind in the time that its check took."""


class Controller:
    """It starts by holding the pose of its first state, and does so again after a reset.

    Its commands are the whole motor torque. While they act late, its gains are scaled down to the
    share `softness` of their natural frequency. It drives the arm `arm` of `scene`, or of the
    settings' `model` if they have one. `on_collision` hears of each collision, and again of
    each velocity command that one blocks.
    """

    def __init__(
        self, settings: ControllerSettings | None = None, scene: Scene | None = None, arm: str = ""
    ) -> None:
        self.settings = settings = settings or ControllerSettings()
        scene = Scene(settings.model) if settings.model or not scene else scene
        self.arm = scene.arm(arm if scene.namespaces else "")
        self.arm.require_motors()
        self._loaded = LoadedArm(scene, self.arm.name, settings)
        self._arm, self._limits = self.new_dynamics(), limits.HardLimits(self.arm.robot)
        self.sensor = WrenchSensor(self.new_dynamics(), link_side=settings.on_hardware)
        self._aid, onset = _FRICTION_AID[settings.on_hardware]
        self._friction = DryFriction(self._arm.model, slice(7), onset)
        self._jog_tools = (
            self.new_dynamics(),
            CollisionChecker(scene.model, self.arm.joint_names, True),
        )
        self._jog: Jog | None = None
        self._watch: CollisionMonitor | None = None
        self._blocked_until = -math.inf
        self._collision: Collision | None = None
        self.on_collision: Callable[[Collision], object] = lambda collision: None
        self.enabled = not settings.on_hardware
        self._finger_mass, self._size = tendon_mass(scene.model, self.arm), len(self.arm.actuators)
        self._drives_hand = self.arm.has_hand and not settings.on_hardware
        self.time = -math.inf
        self.restarts = 0
        self.lateness, self.softness = Lateness(), 1.0
        self.actual = self.desired = np.zeros((3, 7))
        self.gripper = Gripper(0.0, 0.0, self._finger_mass)
        self.execution: Execution | None = None
        self._law = self._law_of_the_mode()
        self._command, self._last_torque = np.zeros(self._size), np.zeros(7)

    def new_dynamics(self) -> Dynamics:
        """The arm as this controller believes it to be, for use in another thread too."""
        arm = self._loaded.new_dynamics()
        if self.settings.on_hardware:
            arm.model.dof_damping[:] = 0  # Too much would drive an arm whose own is less.
        return arm

    @property
    def law(self) -> str:
        if self.settings.mode == "released":
            return "released"
        return "velocity" if self._jog else self._law.name

    @property
    def reference(self) -> np.ndarray | None:
        """`desired`, if the law in force follows it."""
        return self.desired if self.enabled and self._law.follows_reference else None

    def update(
        self, time: float, position: np.ndarray, velocity: np.ndarray, effort: np.ndarray
    ) -> np.ndarray:
        """The command for a state of the joints and any fingers. A repeated state gets the same."""
        dt, q, dq = time - self.time, position[:7], velocity[:7]
        self._arm.update(q, dq)
        if not self.enabled:
            return self._stand_by()
        if not self._continues(dt, q, dq):
            # A real arm reports what its sensors feel, not what its last controller sent.
            self._restart(time, position, velocity, effort * (not self.settings.on_hardware))
            dt = 0.0
        elif not dt:
            return self._command
        self.actual = np.array([q, dq, (dq - self.actual[1]) / (dt or math.inf)])
        self.time = time
        self.lateness.observe(time, dt, effort[:7])

        if self._jog:
            self._advance_jog(self._jog, dt, position[7:])
        else:
            self.desired = self._reference.sample(time - self._origin)
        if self.sensor.observe(time, q, dq, effort[:7]) and self._watch:
            self._look_for_collision(self._watch)
        if self.execution:
            self._judge(self.execution)
        command = np.zeros(self._size)
        torque = self._blended(self._torque(q, dq, dt), dt)
        command[:7] = self._last_torque = self._limits.torque(torque, self._last_torque, dt)
        self.lateness.sent(time, self._last_torque)
        if self._drives_hand:
            softness = self.lateness.softness(gripper.FREQUENCY)
            command[7] = self.gripper.force(float(position[7]), float(velocity[7]), dt, softness)
        self._command = command
        return command

    def _stand_by(self) -> np.ndarray:
        """While the bridge ignores it, it has no goal, and offers the holding torque."""
        if self.time > -math.inf:
            self.stop("torque was disabled")
            self.time = -math.inf
        return np.append(self._arm.gravity(), 0)[: self._size]

    def forget_state(self) -> None:
        """The simulation was reset, so the next state starts afresh."""
        self.time = -math.inf
        self.sensor.restart()

    def configure(self, settings: ControllerSettings) -> None:
        """Take new gains, a new payload, or a new mode, which also stops the arm."""
        previous, self.settings = self.settings, settings
        self._law.set_gains(settings)
        if not self._loaded.has_payload_of(settings):
            self._loaded.take_payload_of(settings)
            self.sensor.start_afresh()
        if not self.restarts:
            self._law = self._law_of_the_mode()
            return
        if settings.mode != previous.mode:
            self.desired = without_acceleration(self.actual)
            self.stop(f"the mode changed to {settings.mode}")
        if settings.mode == "released":
            self.gripper.stop("the mode changed to released")
        if previous.mode == "released":
            self.time = -math.inf
        self._switched = True

    def departure(self) -> Departure:
        """Where and when a new trajectory starts. Raises if none may start now."""
        self._require_control()
        return Departure(self._present(), self.time)

    def brake_for_departure(self) -> Departure:
        """Stop, and give the end of that stop, which no check can be too slow for."""
        self._require_control()
        self.stop("a newer trajectory took its place")
        end = self._reference.end
        return Departure(self._reference.sample(end), self._origin + end)

    def follow(
        self, trajectory: Trajectory, departure: Departure, tolerances: Tolerances, can_wait: bool
    ) -> Execution:
        """Follow what `checks.accept` gave for `departure`; late, if it rests and `can_wait`."""
        self._require_control()
        origin = departure.time
        if origin > self.time and self._is_braking_to(departure):
            trajectory, origin = self._reference.then(trajectory), self._origin
        elif origin > self.time or (can_wait and departure.rests):
            origin = self.time
        # What counts is what has changed since the check, which has judged the rest.
        moved_on = self._present() - trajectory.sample(self.time - origin)
        if origin >= departure.time:
            moved_on -= departure.sample - trajectory.sample(0)
        if np.any(np.abs(moved_on[:2]) > _SAME_COURSE):
            raise OutrunError("the arm moved on while the trajectory was checked; send it again")
        self._replace_reference(trajectory, origin, "a newer trajectory took its place")
        self.execution = Execution(trajectory, origin, tolerances, self.arm.robot.joints)
        self._start_watch(tolerances.threshold(self.settings.collision_force))
        return self.execution

    def stop(self, reason: str = "it was cancelled") -> None:
        """Brake smoothly, and hold where the arm comes to rest."""
        if self.restarts:
            braking = jerk_limited.stop(self._present(), self.arm.robot)
            self._replace_reference(braking, self.time, reason)

    def set_target(self, position: np.ndarray, rotation: np.ndarray) -> None:
        """Pull the TCP to a pose by Cartesian impedance, until a trajectory or a mode follows."""
        self._spring().target = position, rotation

    def set_stiffness(self, stiffness: np.ndarray | None) -> None:
        """Of each axis, (6,), for as long as that law lasts. None gives that of the settings."""
        if stiffness is not None:
            require_stiffness(stiffness)
        law = self._force_control()
        if not np.array_equal(law.stiffness, stiffness):  # type: ignore[arg-type]
            law.stiffness, self._switched = stiffness, True
            law.set_gains(self.settings)

    def set_wrench(self, wrench: np.ndarray) -> None:
        """To exert, (6,), for as long as that law lasts."""
        require_wrench(wrench, self.settings.max_force, self.settings.max_moment)
        self._force_control().exerts = wrench

    def jog(self, values: np.ndarray, in_tool_axes: bool = False) -> None:
        """Move with a twist (6,) or with joint velocities (7,), for `velocity_timeout`.

        After a collision, it takes none that heads the same way until its sender has paused.
        """
        self._require_control()
        if not np.all(np.abs(values) < _ABSURD_SPEED):
            raise CommandError(f"a velocity must be below {_ABSURD_SPEED:g}, not {values.tolist()}")
        jog = self._jog_of_kind(Jog)
        jog.command(values, in_tool_axes, until := self.time + self.settings.velocity_timeout)
        if values.any():
            self._take_up(jog, until)

    def stream(self, times: np.ndarray, points: np.ndarray) -> None:
        """Follow points, at `times` from now, as a part of a stream. It brakes when that ends."""
        self._require_control()
        stream = self._jog_of_kind(Stream)
        self._take_up(stream, stream.follow(self.time, self.time + times, points))

    def _jog_of_kind(self, kind: type[J]) -> J:
        """The one in force, or else a new one."""
        if type(self._jog) is kind:
            return self._jog
        return kind(*self._jog_tools, without_acceleration(self._present()))

    def _take_up(self, jog: Jog, until: float) -> None:
        if jog is self._jog:
            return
        if self._collision and self.time < self._blocked_until:
            dq = jog.joint_velocities(self.actual[0], self.settings)
            if not self._arm.jacobian()[:3] @ dq @ self._collision.force > 0:
                self._blocked_until = max(until, self._blocked_until)
                self.on_collision(self._collision)
                return
        self.stop("a velocity command took its place")
        self._jog, self._blocked_until = jog, -math.inf
        self._start_watch(self.settings.collision_force or math.inf)

    def withdraw_target(self) -> None:
        """End a velocity command, or hang the Cartesian spring where the arm is."""
        if self._jog:
            self.stop()
        elif isinstance(self._law, CartesianImpedance):
            self._law = CartesianImpedance(self._arm, self.settings, self.actual[0])
            self._switched = True

    def grip(self, position: float, force: float) -> GripperGoal:
        """See `Gripper.command`."""
        self._require_control(except_in=("released",))
        if not self.arm.has_hand:
            raise CommandError(NO_HAND)
        return self.gripper.command(position, force)

    def _require_control(self, except_in: tuple[str, ...] = ("floating", "released")) -> None:
        if self.settings.mode in except_in:
            raise CommandError(f"the mode is {self.settings.mode}; set it to tracking first")
        if not self.enabled:
            raise CommandError("torque is disabled; enable it through panda/enable_torque")
        if not self.restarts or self.time == -math.inf:
            raise CommandError(NO_STATE)

    def _spring(self) -> CartesianImpedance:
        self._require_control()
        if not isinstance(self._law, CartesianImpedance):
            self.stop("a target pose took its place")
            self._law = CartesianImpedance(self._arm, self.settings, self.actual[0])
        return self._law

    def _force_control(self) -> ForceControl:
        if not isinstance(law := self._spring(), ForceControl):
            self._law = law = ForceControl.taking_over(law, self._arm)
        return law

    def _advance_jog(self, jog: Jog, dt: float, fingers: np.ndarray) -> None:
        self.desired = jog.advance(self.time, dt, fingers, self.settings)
        if jog.is_over or np.abs(self.desired[0] - self.actual[0]).max() > _FARTHEST_LAG:
            self.stop()

    def _start_watch(self, threshold: float) -> None:
        self._watch = CollisionMonitor(self.sensor, threshold)
        self._sag = self.desired[0] - self.actual[0]  # Under a load, on the way back too.

    def _look_for_collision(self, watch: CollisionMonitor) -> None:
        if not (collision := watch.judge(self.time, self.actual[0])):
            return
        self._collision = collision
        self.on_collision(collision)
        start = without_acceleration(self.actual)
        retreat = jerk_limited.retreat(start, watch.before_contact() + self._sag, self.arm.robot)
        if self._jog:
            self._blocked_until = self.time + max(retreat.end, self.settings.velocity_timeout)
        execution, self.execution = self.execution, None
        self._replace_reference(retreat, self.time, "")
        self._switched, self._offset = False, np.zeros(7)  # The pressing must not be blended out.
        if execution:
            execution.give_way(retreat, self.time, collision)
            self.execution = execution

    def _present(self) -> np.ndarray:
        # Starting from the reference keeps a load's sag from adding up, move after move.
        close = np.abs(self.desired[0] - self.actual[0]).max() < checks.LARGEST_JUMP / 2
        on_course = close and self._law.follows_reference
        return self.desired if on_course else without_acceleration(self.actual)

    def _is_braking_to(self, departure: Departure) -> bool:
        return self._law.follows_reference and self._origin + self._reference.end == departure.time

    def _law_of_the_mode(self) -> Law:
        mode = self.settings.mode  # What a released controller computes is never sent.
        return LAWS["floating" if mode == "released" else mode](
            self._arm, self.settings, self.actual[0]
        )

    def _replace_reference(self, reference: Trajectory, origin: float, reason: str) -> None:
        if self.execution:
            self.execution.end(reason)
        self._jog = self._watch = None
        self._reference, self._origin = reference, origin
        self.execution, self._law = None, self._law_of_the_mode()
        self.desired = reference.sample(self.time - origin)
        self._switched = True

    def _continues(self, dt: float, q: np.ndarray, dq: np.ndarray) -> bool:
        """Whether this state can follow from the last, with no reset or stall between."""
        if not 0 <= dt <= _LONGEST_GAP:
            return False
        if not np.count_nonzero(dq) and np.count_nonzero(self.actual[1]):
            return False  # Only a reset stops every joint dead.
        surprise = q - self.actual[0] - dt / 2 * (dq + self.actual[1])
        return bool(surprise @ surprise < (0.005 + 0.5 * dt) ** 2)

    def _restart(
        self, time: float, position: np.ndarray, velocity: np.ndarray, effort: np.ndarray
    ) -> None:
        reason = "the simulation was reset, or its states stopped for a while"
        self.time = time
        self.restarts += 1
        self.sensor.restart()
        self._blocked_until = -math.inf
        self.actual = self.desired = at_rest(position[:7])
        self.actual[1] = velocity[:7]
        self.stop(reason)
        self.gripper.stop(reason)
        if self.arm.has_hand:
            self.gripper = Gripper(float(position[7]), float(effort[7]), self._finger_mass)
        # Go on from the last controller's torque; under the brakes, from the holding torque.
        self._last_torque = effort[:7].copy() if effort[:7].any() else self._arm.bias()

    def _judge(self, execution: Execution) -> None:
        execution.judge(self.time, self.desired - self.actual)
        if execution.outcome and execution.outcome.code is not Code.SUCCESSFUL:
            self.stop()
        elif execution.outcome:
            self.execution = self._watch = None

    def _torque(self, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        self.softness = softness = self.lateness.softness(self._law.frequency)
        if softness < 1:
            # Gravity that is made up for too late drives the arm on, so look ahead to when it acts.
            q = q + (1 - softness) * self.lateness.seconds * dq
            self._arm.update(q, dq)
        torque = self._law.torque(
            self._arm, q, dq, self._limits.reference(self.desired), dt, softness
        )
        return torque + self._aid * self._friction(dq) if self._friction.is_present else torque

    def _blended(self, torque: np.ndarray, dt: float) -> np.ndarray:
        if self._switched:
            # A trajectory's own feed-forward is no jump to be hidden.
            self._offset = 0.0 * torque if self.execution else self._last_torque - torque
            self._switched = False
        self._offset = self._offset * math.exp(-dt / _BLEND_TIME)
        return torque + self._offset
