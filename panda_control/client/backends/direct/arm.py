"""The `Runner` of an arm whose torques come straight from our controller and its safety filter."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from panda_control.client.backends.direct.settings import DirectSettings
from panda_control.client.backends.direct.shared import Shared
from panda_control.commands import Command, Grip, Move, Stop, Torques, Withdrawal
from panda_control.controller.controller import CheckAgain, CheckedMove, Controller
from panda_control.controller.relay import filter_for
from panda_control.hardware import modes
from panda_control.hardware.gains import DriverImpedance, gentle_gains
from panda_control.hardware.hand import Hand
from panda_control.hardware.modes import ControlEndedError, Mode
from panda_control.hardware.requests import Coroutine, until
from panda_control.laws import LAWS
from panda_control.outcomes import Code, Limit, Outcome, Ticket
from panda_control.safety.limits import SafetyLimits
from panda_control.safety.torque_stop import DISABLED, REST_SPEED, STOPPING, Phase
from panda_control.settings import ControllerSettings
from panda_control.trajectory import at_rest
from panda_core.errors import CommandError
from panda_core.payload import PayloadSettings
from panda_core.scene import Scene

if TYPE_CHECKING:
    from panda_control.client.backends.direct.library import Library, Reading

_PERIOD = 0.001
_REST_TIME, _BRAKING_TIME, _RECOVERY_TIME = 0.03, 1.5, 5.0  # Seconds.
_ADVICE = {"communication_constraints_violation": "our torques came too late"}


@dataclasses.dataclass(frozen=True, eq=False)
class Checked(Command):
    """A move that the client has checked, since the loop has no time for that."""

    checked: CheckedMove


class Departure(NamedTuple):
    """The sample, (3, 7), that a move would leave from at `time`."""

    sample: np.ndarray
    time: float
    is_filtered: bool


class DirectArm:
    """The robot holds itself until the first command, and again after a fault.

    Checked moves, and the hold between them, go to the robot as the driver's would. Everything
    else needs torque to be enabled, and from then on every torque passes the safety filter.
    The methods that yield are procedures, of which only one may run at a time.
    """

    is_ready = True

    def __init__(
        self,
        robot: "Library",
        scene: Scene,
        name: str,
        limits: DirectSettings,
        gains: dict[str, Any],
        hand: Hand,
        shared: Shared,
    ) -> None:
        self._robot, self._limits, self.hand, self._shared = robot, limits, hand, shared
        self.settings = _first_settings(limits, gains, *robot.load)
        laws = LAWS | {"tracking": DriverImpedance}
        self.controller = controller = Controller(self._held(), scene, name, laws)
        controller.enabled = controller.look.postpones = True
        controller.change = self._change  # type: ignore[method-assign]
        self._still = controller.loaded.new_dynamics()
        self._filter = filter_for(self.settings, controller.loaded, self._still)
        self.arm, self.joints = controller.arm, controller.joints
        self._largest_step = limits.torque_rate_limit * _PERIOD
        self._fingers = list(gripper.opened) if (gripper := self.arm.gripper) else []
        self._zeros = [0.0] * len(self._fingers)
        self.fault = self.occupation = ""
        self._wanted, self._is_letting_go = np.zeros(7), False
        self._observe(robot.read())

    @property
    def gap(self) -> float:
        return self.hand.gap or 0.0

    @property
    def needs_recovery(self) -> bool:
        return bool(self.fault)

    def cycle(self) -> None:
        """Wait for the next state, answer it, and only then publish it."""
        robot, controller = self._robot, self.controller
        try:
            reading = robot.read()
            if robot.is_driven:
                robot.write(self._respond(reading), self._is_letting_go)
            else:
                self._observe(reading)
        except ControlEndedError:
            self._on_fault()
        sample = controller.sensor.sample(self.time, self._state)
        if robot.is_driven:
            sample = sample._replace(command=np.array(self._applied))
        self._shared.publish(sample, isinstance(controller.in_force, Torques))
        controller.look.catch_up()

    def note_fingers(self) -> None:
        if self.hand.gap is not None:
            self._fingers = [self.hand.gap / 2] * 2

    def departure(self) -> Departure:
        self._require_free()
        if not self._robot.is_driven:
            return Departure(at_rest(self._state[0, :7]), self.time, is_filtered=False)
        return Departure(*self.controller.departure(), self._filter.phase is Phase.ENABLED)

    def check(self, move: Move) -> Any:
        raise CommandError("a move must be checked before it comes here")

    def start(self, command: Command) -> Ticket:
        if isinstance(command, Grip):
            return self.hand.start(command)
        is_enabled = self._filter.phase is Phase.ENABLED
        if isinstance(command, Withdrawal):  # Its owner's tickets have been cancelled already.
            may_float = is_enabled and isinstance(command, Stop)
            return self.controller.start(command) if may_float else Ticket(Outcome())
        self._require_free()
        if isinstance(command, Checked):
            self._drive()
            try:
                return self.controller.start(command.checked)
            except CheckAgain as error:
                raise CommandError(str(error)) from None
        if not is_enabled:
            cause = self._filter.cause not in ("", DISABLED) and f"stopped ({self._filter.cause})"
            raise CommandError(f"torque is {cause or 'disabled'}; call enable_torque")
        return self.controller.start(command)

    def stop(self, reason: str) -> None:
        """The controller brakes, since an unknown load would sink under the filter's damping."""
        controller = self.controller
        if self._robot.is_driven and self._filter.phase not in STOPPING:
            if controller.in_force:
                controller.stop(reason)
            controller.configure(self._held())
            if controller.reference is None:  # A target's spring has stayed behind.
                controller.stop(reason)

    def enable(self) -> Coroutine[None]:
        if self._filter.phase is Phase.ENABLED:
            return
        yield from until(lambda: self._filter.phase is Phase.HOLDING, _BRAKING_TIME, self._clock)
        self._require_no_fault()
        if self.controller.in_force:
            raise CommandError("a trajectory is running; wait for it, or cancel it")
        yield from self._rest()
        self._filter.require_rest_and_room(self._state[:, :7])
        self._drive()
        gravity = self._still.update(self._state[0, :7]).bias()
        self._filter.take_over(self.time, self._state[:, :7], gravity + self._wanted)
        self.controller.configure(self.settings)

    def disable(self) -> Coroutine[None]:
        if self._filter.phase is not Phase.HOLDING and not (yield from self._halt(DISABLED)):
            raise CommandError("the torque is off, but the arm has not stopped")

    def configure(self, values: dict[str, Any]) -> Coroutine[None]:
        """The robot takes a payload only while it holds itself."""
        settings = dataclasses.replace(self.settings, **values)
        if self.controller.loaded.has_payload_of(settings):
            self._use(settings)
            return
        self._require_no_fault()
        was_enabled = self._filter.phase is Phase.ENABLED
        yield from self.let_go(DISABLED)
        self._robot.set_load(settings.payload_mass, settings.payload_center)
        self._use(settings)
        if was_enabled:
            yield from self.enable()

    def recover(self) -> Coroutine[None]:
        yield from self.let_go("a recovery was asked for")
        yield from self._rest()
        robot = self._robot
        modes.require_recoverable(robot.mode, self._state[0, :7], self.arm.robot)
        robot.recover()
        yield
        if not (yield from until(lambda: robot.mode is Mode.IDLE, _RECOVERY_TIME, self._clock)):
            raise CommandError(f"the robot stays in the mode {robot.mode.name.lower()}; see Desk")
        self.fault = ""

    def tare(self) -> Coroutine[None]:
        sensor = self.controller.sensor
        yield from until(lambda: sensor.torques is not None, _BRAKING_TIME, self._clock)
        sensor.tare()

    def let_go(self, reason: str) -> Coroutine[None]:
        """Brake, and then leave the arm to the robot."""
        if not self._robot.is_driven:
            return
        if not (yield from self._halt(reason)):
            raise CommandError("the arm does not come to rest; check what is pushing it")
        self._is_letting_go = True
        yield
        self._is_letting_go, self._wanted = False, np.zeros(7)
        self.controller.forget_state(reason)

    def _respond(self, reading: "Reading") -> list[float]:
        """The torques on top of gravity."""
        self._take(reading)
        time, joints, safety = self.time, self._state[:, :7], self._filter
        gravity = self._still.update(joints[0]).bias()
        if safety.phase is Phase.RELEASING:
            self._take_back(Outcome.stopped(safety.cause))
        if safety.phase is Phase.BRAKING:
            self.controller.sensor.observe(time, *joints)
        elif (whole := self._ask_controller()) is not None:
            self._wanted = whole[:7] - gravity
        torques = self._wanted
        if safety.phase is not Phase.HOLDING:
            torques = (
                safety.filtered(time, joints, torques, self.controller.answered_time) - gravity
            )
            if safety.cut_at == time:
                self.controller.note_binding(Limit.TORQUE)
        # After a lost packet, the robot judges the change from the last torque that reached it.
        step = self._largest_step
        return [
            last - step if torque < last - step else last + step if torque > last + step else torque
            for torque, last in zip(torques.tolist(), self._applied, strict=True)
        ]

    def _ask_controller(self) -> np.ndarray | None:
        """None while a control law has not answered anew. The loop never waits for one."""
        controller = self.controller
        whole = controller.update(self.time, *self._state)
        if isinstance(command := controller.in_force, Torques):
            for number, answered, torque in self._shared.take_answers():
                answer = controller.answer((command.owner, number), answered, torque)
                whole = whole if answer is None else answer
        return whole

    def _take(self, reading: "Reading") -> None:
        self.time, q, dq, effort, self._applied = reading
        self._state = np.array((q + self._fingers, dq + self._zeros, effort + self._zeros))

    def _observe(self, reading: "Reading") -> None:
        self._take(reading)
        self.controller.sensor.observe(self.time, *self._state[:, :7])
        if not self.fault and (mode := self._robot.mode) in modes.STOPPED_IN:
            self.fault = self._cause(mode)

    def _on_fault(self) -> None:
        self._observe(self._robot.read())
        self.fault = self.fault or modes.LEFT_ITS_CONTROLLER
        is_collision = self._robot.mode is Mode.REFLEX and any(
            name.endswith("reflex") for name in self._robot.errors
        )
        if is_collision and (collision := self.controller.collision):
            self._take_back(modes.reflex_after(collision))
        else:
            self._take_back(Outcome(Code.INTERRUPTED, self.fault, needs_recovery=True))

    def _cause(self, mode: Mode) -> str:
        errors = [_ADVICE.get(name, name) for name in self._robot.errors if mode is Mode.REFLEX]
        return modes.STOPPED_IN[mode] + (f" ({', '.join(errors)})" if errors else "")

    def _take_back(self, outcome: Outcome) -> None:
        """End the command in force. The controller then holds the arm where it next finds it."""
        self._filter.phase, self._wanted = Phase.HOLDING, np.zeros(7)
        self.controller.abort(outcome)
        self._use(self.settings)

    def _drive(self) -> None:
        if not self._robot.is_driven:
            modes.require_usable(self._robot.mode)
            self._robot.start(self._limits)
            self.cycle()
            self._require_no_fault()

    def _halt(self, reason: str) -> Coroutine[bool]:
        """Brake, with the filter still watching, and disable torque. Tell whether the arm rests."""
        self.stop(reason)
        has_rested = yield from self._rest()
        if self._filter.phase is Phase.ENABLED:
            self._filter.phase, self._filter.cause = Phase.HOLDING, DISABLED
        return has_rested

    def _rest(self) -> Coroutine[bool]:
        """Whether the arm came to rest in time, with any stop over."""
        moved_at = self.time

        def has_rested() -> bool:
            nonlocal moved_at
            if self._filter.phase in STOPPING or not self._is_slow():
                moved_at = self.time
            return self.time - moved_at >= _REST_TIME

        return until(has_rested, _BRAKING_TIME, self._clock)

    def _is_slow(self) -> bool:
        return max(map(abs, self._state[1].tolist())) < REST_SPEED

    def _clock(self) -> float:
        return self.time

    def _change(self, **values: Any) -> None:
        self._use(dataclasses.replace(self.settings, **values))

    def _use(self, settings: ControllerSettings) -> None:
        self.settings = settings
        is_held = self._filter.phase is Phase.HOLDING
        self.controller.configure(self._held() if is_held else settings)

    def _held(self) -> ControllerSettings:
        """A soft mode counts only while torque is enabled."""
        settings = self.settings
        is_stiff = settings.mode == "tracking"
        return settings if is_stiff else dataclasses.replace(settings, mode="tracking")

    def _require_no_fault(self) -> None:
        if self.fault:
            raise CommandError(f"{self.fault}; clear the cause, then call recover()")

    def _require_free(self) -> None:
        self._require_no_fault()
        if self.occupation or self._filter.phase in STOPPING:
            raise CommandError(f"the arm is {self.occupation or 'being stopped'}; try again")


def _first_settings(
    limits: DirectSettings, gains: dict[str, Any], mass: float, center: list[float]
) -> ControllerSettings:
    """The payload is the one that the robot already believes in, so connecting changes nothing."""
    payload = PayloadSettings(round(mass, 6), tuple(np.round(center, 6))) if mass else None
    values = gentle_gains() | {name: getattr(limits, name) for name in SafetyLimits.rules()}
    values |= {"mode": "tracking", "law_timeout": limits.command_timeout} | gains
    return ControllerSettings(**values | dataclasses.asdict(payload or PayloadSettings()))
