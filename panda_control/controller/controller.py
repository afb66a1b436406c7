"""Turns each state of the arm into one torque, for the one command that is in force. No ROS."""

import dataclasses
import math
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from panda_control.commands import (
    Command,
    Grip,
    JointTarget,
    Move,
    Reset,
    Stop,
    StreamPart,
    Target,
    Torques,
    Velocity,
    Withdrawal,
)
from panda_control.controller import grip_control
from panda_control.controller.collision_monitor import CollisionMonitor
from panda_control.controller.execution import Execution, replaced_by
from panda_control.controller.grip_control import NO_GRIPPER, GripControl
from panda_control.controller.jog import Jog
from panda_control.controller.latency import Lateness
from panda_control.controller.look_ahead import LookAhead
from panda_control.controller.relay import FilteredRelay, Relay, filter_for
from panda_control.controller.spring import Spring, spring_for
from panda_control.controller.stream import Stream
from panda_control.controller.wrench_estimate import LONGEST_GAP, WrenchSensor
from panda_control.laws import LAWS, Law, limits
from panda_control.laws.friction_aid import friction_aid
from panda_control.motion import checks, jerk_limited
from panda_control.outcomes import CANCELLED, REPLACED, Code, Collision, Limit, Outcome, Ticket
from panda_control.safety.filter import SafetyFilter
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory, at_rest, without_acceleration
from panda_core.dynamics import Dynamics, LoadedArm
from panda_core.errors import CommandError
from panda_core.scene import Scene

_BLEND_TIME = 0.05  # Seconds over which the difference between two laws fades.
_SAME_COURSE = np.array([[checks.LARGEST_JUMP], [0.15]])  # Radians, and rad/s.
_RESTING_SPEED, _ABSURD_SPEED = 0.01, 1000.0
_FARTHEST_LAG = 0.15  # Radians behind a jog's reference, at which the arm counts as blocked.
_AT_REST = np.zeros(7)
_NEWER = "a newer command took its place"
_DISCONTINUITY = "the simulation was reset, or its states stopped for a while"


class CheckedMove(NamedTuple):
    """`trajectory` leaves from the (3, 7) sample `departure`, which the arm has at `time`."""

    move: Move
    trajectory: Trajectory
    departure: np.ndarray
    time: float


def check_move(move: Move, departure: np.ndarray, time: float, arm: Dynamics) -> CheckedMove:
    """It is slow, and no other thread may use `arm` meanwhile. A CommandError refuses the move."""
    if move.replaces:
        return CheckedMove(move, checks.accept_replacement(move, time, arm), departure, time)
    times, allowed = checks.times_from(move, time), move.tolerances.path[0]
    trajectory = checks.accept(
        times, move.points, departure, arm, allowed, move.speed_share, move.keeps_time
    )
    return CheckedMove(move, trajectory, departure, time)


class CheckAgain(Exception):
    """The arm has outrun a move during its check. Start what `check` gives in its place."""

    def __init__(self, check: Callable[[], Any]) -> None:
        super().__init__("the arm moved on while the trajectory was checked; send it again")
        self.check = check


class _Playback(NamedTuple):
    trajectory: Trajectory
    origin: float

    def advance(self, time: float, *_: object) -> np.ndarray:
        return self.trajectory.sample(time - self.origin)


class _InForce(NamedTuple):
    """With no `command`, the arm comes to rest and stays there, or it floats.

    Under a client's law, `reference` and `law` hold the arm until the `relay` drives it.
    """

    command: Command | None
    ticket: Ticket
    reference: _Playback | Jog | Spring
    law: Law
    is_watched: bool = False
    relay: Relay | None = None


class Controller:
    """The `Runner` of the arm `arm` of `scene`, or of the settings' `model` if they have one.

    It starts by holding the pose of its first state, and does so again after a reset. While its
    torques act late, its gains are scaled down to the share `softness` of their natural frequency.
    Any thread may call its methods, and holds `lock` while it uses its parts. `on_collision` hears
    of each collision, and again of each velocity that one blocks. `laws` has the law of each mode.
    """

    needs_recovery = False

    def __init__(
        self,
        settings: ControllerSettings | None = None,
        scene: Scene | None = None,
        arm: str = "",
        laws: Mapping[str, type[Law]] = LAWS,
    ) -> None:
        self.settings = self.first_settings = settings = settings or ControllerSettings()
        scene = Scene(settings.model) if settings.model or not scene else scene
        self.arm = scene.arm(arm if scene.namespaces else "")
        self.arm.require_motors()
        self._laws = laws
        self.lock, self.joints = threading.RLock(), self.arm.robot.joints
        self.loaded = LoadedArm(scene, self.arm.name, settings, settings.on_hardware)
        self._arm, self._checked_arm = self._new_dynamics(), self._new_dynamics()
        self._limits = limits.HardLimits(self.arm.robot)
        self.sensor = WrenchSensor(self._new_dynamics(), link_side=settings.on_hardware)
        self._monitor = CollisionMonitor(self.sensor)
        self.look = LookAhead(scene, self._new_dynamics())
        self._aid = friction_aid(self._arm.model, settings.on_hardware)
        self._size = len(self.arm.actuators)
        self.gripper: GripControl | None = None  # From the first state on, if the arm has one.
        self.on_collision: Callable[[Collision], object] = lambda collision: None
        self.enabled = not settings.on_hardware
        self.lateness, self.softness = Lateness(), 1.0
        self.time, self._has_state = 0.0, False
        self.actual = self.desired = at_rest(self.arm.robot.ready)
        self._blocking: Collision | None = None
        self._blocked_until = -math.inf
        self._now, self._switched = self._holding(), True
        self._torques, self._last_torque = np.zeros(self._size), np.zeros(7)
        self._unanswered: tuple[np.ndarray, np.ndarray] | None = None
        self._previous_time = self._responded_at = self.answered_time = 0.0
        self._filter: SafetyFilter | None = None

    @property
    def law(self) -> str:
        if self.settings.mode == "released":
            return "released"
        if self._now.relay:
            return "client"
        return "velocity" if isinstance(self._now.reference, Jog) else self._now.law.name

    @property
    def in_force(self) -> Command | None:
        return self._now.command

    @property
    def reference(self) -> np.ndarray | None:
        """`desired`, if the law in force follows it."""
        is_followed = self._has_state and self._now.law.follows_reference and not self._is_relaying
        return self.desired if is_followed else None

    @property
    def collision(self) -> Collision | None:
        """The one that the command in force is backing off from, or else its hardest push."""
        ticket = self._now.ticket
        felt = ticket.collision if isinstance(ticket, Execution) and not ticket.outcome else None
        return felt or (self._monitor.hardest if self._now.is_watched else None)

    @property
    def gap(self) -> float:
        return 2 * self.gripper.position if self.gripper else 0.0

    @property
    def is_ready(self) -> bool:
        return self._has_state or self.settings.mode == "released"

    def update(
        self, time: float, position: np.ndarray, velocity: np.ndarray, effort: np.ndarray
    ) -> np.ndarray | None:
        """The whole motor torques for a state of the joints and any fingers, unless released.

        A repeated state gets the same. One that waits for a client's law gets them from `answer`.
        """
        with self.lock:
            dt, q, dq = time - self.time, position[:7], velocity[:7]
            if self.settings.mode == "released":
                self.sensor.observe(time, q, dq, effort[:7])
                return None
            relay = self._now.relay  # Gravity is all that it needs of the dynamics.
            self._arm.update(q, _AT_REST if relay else dq)
            if not self.enabled:  # The bridge wants the holding torque before it lets any pass.
                self.forget_state("torque was disabled")
                return np.append(self._arm.gravity(), 0)[: self._size]
            if not (self._has_state and 0 <= dt <= LONGEST_GAP):
                # A real arm reports what its sensors feel, not what its last controller sent.
                self._restart(time, position, velocity, effort * (not self.settings.on_hardware))
                dt, self._responded_at = 0.0, time
            elif not dt:
                return self._respond_unless_awaited() if self._unanswered else self._torques
            self._previous_time, self._unanswered = self.time, (position, velocity)
            ddq = _AT_REST if relay else (dq - self.actual[1]) / (dt or math.inf)
            self.time, self.actual = time, np.array([q, dq, ddq])
            self.lateness.observe(time, dt, effort := effort[:7])
            if not (relay and relay.is_driving):
                self.desired = self._now.reference.advance(time, dt, position, self.settings)
            if self.sensor.observe(time, q, dq, effort) and self._now.is_watched:
                self._look_for_collision()
            if self._now.command and not self._now.relay:
                self._judge()
            return self._respond_unless_awaited()

    def answer(
        self, key: tuple[str, int], answered: float, torque: np.ndarray | None
    ) -> np.ndarray | None:
        """Take a law's torques for the state at `answered`, or None as its last word.

        It gives the whole motor torques if a state waits for them. They answer `answered_time`.
        """
        with self.lock:
            command, ticket, relay = self._now.command, self._now.ticket, self._now.relay
            if not (relay and command and command.key == key) or relay.is_stopping:
                return None
            if torque is None:
                ticket.end(Outcome())
                self._brake(_NEWER)
            elif not relay.take(answered, torque, self.time):
                return None
            self.softness = 1.0  # A client's law is never softened.
            return self._respond() if self._unanswered else None

    def forget_state(self, reason: str = _DISCONTINUITY) -> None:
        """End every command, and start afresh from the next state."""
        with self.lock:
            self.sensor.restart()
            if self._has_state:
                self._has_state, self._blocked_until, self._unanswered = False, -math.inf, None
                if self.gripper:
                    self.gripper.stop(reason)
                self._brake(reason)

    def abort(self, outcome: Outcome) -> None:
        """Something else has stopped the arm, and the command in force ends with this outcome."""
        with self.lock:
            self._now.ticket.end(outcome)
            self.forget_state(outcome.reason)

    def note_binding(self, limit: Limit) -> None:
        """Something else has held the command in force back."""
        if isinstance(spring := self._now.reference, Spring):
            spring.binding |= limit

    def configure(self, settings: ControllerSettings) -> None:
        """Take new gains, a new payload, or a new mode, which also stops the arm."""
        with self.lock:
            previous, self.settings = self.settings, settings
            self._now.law.set_gains(settings)
            self._switched = True
            if not self.loaded.has_payload_of(settings):
                self.loaded.take_payload_of(settings)
                self.sensor.start_afresh()
            if settings.mode != previous.mode:
                self.desired = without_acceleration(self.actual)
                self._brake(reason := f"the mode changed to {settings.mode}")
                if settings.mode == "released":
                    self.forget_state(reason)

    def change(self, **values: Any) -> None:
        """Some of the settings. A node replaces this method, to put its parameters in between."""
        self.configure(dataclasses.replace(self.settings, **values))

    def check(self, move: Move, after_braking: bool = False) -> CheckedMove:
        """With `after_braking`, the move leaves from the end of a stop, and so has time."""
        return check_move(move, *self.departure(after_braking), self._checked_arm)

    def departure(self, after_braking: bool = False) -> tuple[np.ndarray, float]:
        """The sample, (3, 7), that a move would leave from, and the time at which it would."""
        with self.lock:
            self._require_control()
            if not after_braking:
                return self._present(), self.time
            stop = self._brake(_NEWER).trajectory
            return stop.sample(stop.end), self.time + stop.end

    def start(self, command: Command | CheckedMove) -> Ticket:
        """Put the command in force, in place of the arm's or the hand's last."""
        with self.lock:
            if isinstance(command, Withdrawal):
                return self._conclude_withdrawal(command)
            if isinstance(command, Grip):
                self._require_control(except_in=("released",))
                if not self.gripper:
                    raise CommandError(NO_GRIPPER)
                return self.gripper.start(command)
            self._require_control()
            if isinstance(command, CheckedMove):
                return self._take_over(command) if command.move.replaces else self._follow(command)
            if isinstance(command, Target | JointTarget):
                return self._pull(command)
            if isinstance(command, Torques):
                return self._hand_over(command)
            assert isinstance(command, Velocity | StreamPart)
            return self._jog(command)

    def stop(self, reason: str = CANCELLED) -> None:
        with self.lock:
            self._end_floating()
            self._brake(reason)

    def _conclude_withdrawal(self, withdrawal: Withdrawal) -> Ticket:
        """Its owner's tickets have been cancelled already."""
        if isinstance(withdrawal, Stop):
            self._end_floating()
        elif isinstance(withdrawal, Reset):
            first = self.first_settings
            self.change(payload_mass=first.payload_mass, payload_center=first.payload_center)
            self.sensor.start_afresh()
        return Ticket(Outcome())

    def _follow(self, checked: CheckedMove) -> Execution:
        """A move with no stamp starts late, if it starts from rest."""
        move, trajectory, departure, origin = checked
        can_wait, reference = move.start is None, self._now.reference
        if (
            origin > self.time
            and isinstance(reference, _Playback)
            and reference.origin + reference.trajectory.end == origin
        ):
            trajectory, origin = reference.trajectory.then(trajectory), reference.origin
        elif origin > self.time or (can_wait and np.abs(departure[1]).max() < _RESTING_SPEED):
            origin = self.time
        # What counts is what has changed since the check, which has judged the rest.
        moved_on = self._present() - trajectory.sample(self.time - origin)
        if origin >= checked.time:
            moved_on -= departure - trajectory.sample(0)
        if np.any(np.abs(moved_on[:2]) > _SAME_COURSE):
            outrun = CheckAgain(lambda: self.check(move, after_braking=True))
            # Only one whose first point lies ahead may start anywhere.
            raise outrun if can_wait and move.times[0] > 0 else CommandError(str(outrun))
        execution = self._new_execution(move, trajectory, origin)
        self._replace(_InForce(move, execution, _Playback(trajectory, origin), self._mode_law()))
        self.desired = trajectory.sample(self.time - origin)
        self._watch(move.tolerances.threshold(self.settings.collision_force))
        return execution

    def _take_over(self, checked: CheckedMove) -> Execution:
        """The law and the watch for collisions go on as they are."""
        (move, trajectory, _, origin), (command, ticket) = checked, self._now[:2]
        running = replaced_by(move, command.key if command else None, ticket)
        running.require_agreement(trajectory, origin, self.time)
        running.end(REPLACED)
        execution = self._new_execution(move, trajectory, origin)
        playback = _Playback(trajectory, origin)
        self._now = self._now._replace(command=move, ticket=execution, reference=playback)
        self._monitor.set_threshold(move.tolerances.threshold(self.settings.collision_force))
        return execution

    def _new_execution(self, move: Move, trajectory: Trajectory, origin: float) -> Execution:
        execution: Execution = Execution(
            trajectory, origin, move.tolerances, self.joints, lambda: self._cancel(execution)
        )
        execution.note_span(move)
        return execution

    def _pull(self, target: Target | JointTarget) -> Ticket:
        is_new = not isinstance(spring := self._stream_of(target), Spring)
        if not isinstance(spring, Spring):
            kind = spring_for(target, self.settings)
            spring = kind(self._arm, self.look, self.settings, self.actual[0])
        is_abrupt = spring.take(target, self.time, self.settings) or is_new
        (ticket := self._new_ticket()).binding = spring.binding
        return self._replace(_InForce(target, ticket, spring, spring.law), is_abrupt)

    def _hand_over(self, command: Torques) -> Ticket:
        if self.settings.on_hardware:
            relay = Relay(self.time, self.actual)
        elif self._now.relay and self._now.relay.is_stopping:
            raise CommandError("the arm is being stopped; try again")
        else:
            self._filter = self._filter or filter_for(self.settings, self.loaded, self._arm)
            last = self.time, self.actual, self._last_torque, self.lateness.period
            relay = FilteredRelay(self._filter, *last)
        holding = self._holding()._replace(command=command, ticket=self._new_ticket(), relay=relay)
        return self._replace(holding)

    def _jog(self, command: Velocity | StreamPart) -> Ticket:
        """After a collision, it takes none that heads the same way until its sender has paused."""
        if isinstance(command, Velocity) and not np.all(np.abs(command.values) < _ABSURD_SPEED):
            values = command.values.tolist()
            raise CommandError(f"a velocity must be below {_ABSURD_SPEED:g}, not {values}")
        if isinstance(jog := self._stream_of(command), Jog):
            jog.take(command, self.time, self.settings)
            return self._replace(
                self._now._replace(command=command, ticket=self._new_ticket()), False
            )
        if isinstance(command, Velocity) and not command.values.any():
            return Ticket(Outcome())  # An idle joystick does not take the arm from another command.
        kind = Jog if isinstance(command, Velocity) else Stream
        jog = kind(self.look, without_acceleration(self._present()))
        jog.take(command, self.time, self.settings)
        if self._blocking and self.time < self._blocked_until:
            dq = jog.joint_velocities(self.actual[0], self.settings)
            if not self._arm.jacobian()[:3] @ dq @ self._blocking.force > 0:
                self._blocked_until = max(jog.lapses_at, self._blocked_until)
                self.on_collision(self._blocking)
                return Ticket(Outcome.of(self._blocking), is_accepted=False)
        self.desired, self._blocked_until = self._present(), -math.inf
        ticket = self._replace(_InForce(command, self._new_ticket(), jog, self._mode_law()))
        self._watch(self.settings.collision_force or math.inf)
        return ticket

    def _stream_of(self, command: Command) -> _Playback | Jog | Spring | None:
        """One owner's successive commands of one kind share their reference."""
        last = self._now.command
        is_next = last and type(last) is type(command) and last.owner == command.owner
        return self._now.reference if is_next else None

    def _new_ticket(self) -> Ticket:
        ticket: Ticket = Ticket(halt=lambda: self._cancel(ticket))
        return ticket

    def _cancel(self, ticket: Ticket) -> None:
        with self.lock:
            relay = self._now.relay
            if ticket is self._now.ticket and isinstance(self._now.reference, Spring):
                # The arm may be in contact, so it stays soft, on a spring that hangs where it is.
                spring = self._now.reference.let_go(self.settings, self.actual[0])
                self._replace(
                    _InForce(None, Ticket(Outcome()), spring, spring.law), True, CANCELLED
                )
            elif ticket is self._now.ticket and not (relay and relay.is_stopping):
                self._brake(CANCELLED)

    def _replace(self, new: _InForce, is_abrupt: bool = True, reason: str = _NEWER) -> Ticket:
        self._now.ticket.interrupt(reason)
        self._switched = self._switched or is_abrupt
        if self._is_relaying:  # A law's last push must not be blended out.
            self._switched, self._offset = False, np.zeros(7)
            self._arm.update(*self.actual[:2])
        self._now = new
        return new.ticket

    def _holding(self) -> _InForce:
        stop = jerk_limited.stop(self._present(), self.arm.robot)
        return _InForce(None, Ticket(Outcome()), _Playback(stop, self.time), self._mode_law())

    def _brake(self, reason: str) -> _Playback:
        """Smoothly, and hold where the arm comes to rest."""
        self._replace(holding := self._holding(), reason=reason)
        assert isinstance(holding.reference, _Playback)
        self.desired = holding.reference.advance(self.time)
        return holding.reference

    def _end_floating(self) -> None:
        if self.settings.mode == "floating":
            self.change(mode="tracking")

    def _require_control(self, except_in: tuple[str, ...] = ("floating", "released")) -> None:
        if self.settings.mode in except_in:
            raise CommandError(f"the mode is {self.settings.mode}; set it to tracking first")
        if not self.enabled:
            raise CommandError("torque is disabled; enable it through panda/enable_torque")
        if not self._has_state:
            raise CommandError("no joint state has arrived yet")

    def _watch(self, threshold: float) -> None:
        self._now = self._now._replace(is_watched=True)
        self._monitor.begin(threshold, self.desired[0])
        self._sag = self.desired[0] - self.actual[0]  # Under a load, on the way back too.

    def _look_for_collision(self) -> None:
        if not (collision := self._monitor.judge(self.time, self.actual[0], self.desired[0])):
            return
        self.on_collision(collision)
        (command, ticket), self._blocking = self._now[:2], collision
        retreat = self._monitor.retreat(without_acceleration(self.actual), self._sag)
        if isinstance(ticket, Execution):
            ticket.give_way(retreat, self.time, collision)
        else:
            ticket.end(Outcome.of(collision))
            self._blocked_until = self.time + max(retreat.end, self.settings.velocity_timeout)
            command = None
        self._now = _InForce(command, ticket, _Playback(retreat, self.time), self._mode_law())
        self.desired = retreat.sample(0)
        self._switched, self._offset = False, np.zeros(7)  # The pressing must not be blended out.

    def _judge(self) -> None:
        _, ticket, reference, *_ = self._now
        if isinstance(reference, Spring):
            ticket.binding = reference.binding
        elif isinstance(reference, Jog):
            if reference.is_over:
                ticket.end(Outcome())
            elif np.abs(self.desired[0] - self.actual[0]).max() > _FARTHEST_LAG:
                ticket.end(Outcome(Code.PATH_TOLERANCE_VIOLATED, "something blocks the arm"))
        elif isinstance(ticket, Execution):
            ticket.judge(self.time, self.desired, self.actual)
        if ticket.outcome and (ticket.outcome.code or isinstance(reference, Jog)):
            self._brake(ticket.outcome.reason)
        elif ticket.outcome:
            self._now = self._now._replace(command=None, is_watched=False)

    def _present(self) -> np.ndarray:
        # Starting from the reference keeps a load's sag from adding up, move after move.
        close = np.abs(self.desired[0] - self.actual[0]).max() < checks.LARGEST_JUMP / 2
        on_course = close and self.reference is not None
        return self.desired if on_course else without_acceleration(self.actual)

    def _mode_law(self) -> Law:
        mode = self.settings.mode  # A released controller computes nothing with it.
        return self._laws["floating" if mode == "released" else mode](
            self._arm, self.settings, self.actual[0]
        )

    def _new_dynamics(self) -> Dynamics:
        arm = self.loaded.new_dynamics()
        if self.settings.on_hardware:
            arm.model.dof_damping[:] = 0  # Too much would drive an arm whose own is less.
        return arm

    def _restart(
        self, time: float, position: np.ndarray, velocity: np.ndarray, effort: np.ndarray
    ) -> None:
        self.forget_state()
        self.time, self.actual = time, at_rest(position[:7])
        self.actual[1] = velocity[:7]
        self._brake(_DISCONTINUITY)
        self._has_state = True
        if gripper := self.arm.gripper:
            self.gripper = GripControl.taking_over(gripper, position[7:], effort[7:], self.lock)
        # Go on from the last controller's torque; under the brakes, from the holding torque.
        self._last_torque = effort[:7].copy() if effort[:7].any() else self._arm.bias()

    @property
    def _is_relaying(self) -> bool:
        return self._now.relay is not None and self._now.relay.is_driving

    def _respond_unless_awaited(self) -> np.ndarray | None:
        relay = self._now.relay
        return None if relay and relay.awaits(self.time, self._previous_time) else self._respond()

    def _respond(self) -> np.ndarray:
        """The torques for the present state."""
        assert self._unanswered
        (position, velocity), relay, time = self._unanswered, self._now.relay, self.time
        dt, self._responded_at, self.answered_time = time - self._responded_at, time, time
        self._torques = torques = np.zeros(self._size)
        if relay and relay.is_driving and not isinstance(relay, FilteredRelay):
            # The bridge judges each answer by its own age, and bounds the change when they end.
            self._last_torque, self.answered_time = self._arm.gravity(), relay.answered
            torques[:7] = self._last_torque + relay.torque
            return torques
        self._unanswered = None
        if isinstance(relay, FilteredRelay) and relay.is_driving:
            torques[:7] = self._last_torque = relay.filtered(time, self.actual)
            if relay.outcome:
                self._now.ticket.end(relay.outcome)
                self._brake(relay.outcome.reason)
        else:
            torque = self._blended(self._torque(position[:7], velocity[:7], dt), dt)
            torques[:7] = self._last_torque = self._limits.torque(torque, self._last_torque, dt)
        self.lateness.sent(time, self._last_torque)
        if self.gripper and not self.settings.on_hardware:
            softness = self.lateness.softness(grip_control.FREQUENCY)
            torques[7] = self.gripper.control(position[7:], velocity[7:], dt, softness)
        return torques

    def _torque(self, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        law = self._now.law
        self.softness = softness = self.lateness.softness(law.frequency)
        if softness < 1:
            # Gravity that is made up for too late drives the arm on, so look ahead to when it acts.
            q = q + (1 - softness) * self.lateness.seconds * dq
            self._arm.update(q, dq)
        torque = law.torque(self._arm, q, dq, self._limits.reference(self.desired), dt, softness)
        if isinstance(spring := self._now.reference, Spring) and spring.is_near_itself:
            torque = torque + softness**2 * spring.cushion(q, dq / softness)
        return torque + self._aid(dq) if self._aid else torque

    def _blended(self, torque: np.ndarray, dt: float) -> np.ndarray:
        if self._switched:
            # A trajectory's own feed-forward is no jump to be hidden.
            command, _, reference, *_ = self._now
            is_meant = isinstance(command, Move) or not getattr(reference, "fades_in", True)
            self._offset = 0.0 * torque if is_meant else self._last_torque - torque
            self._switched = False
        self._offset = self._offset * math.exp(-dt / _BLEND_TIME)
        return torque + self._offset
