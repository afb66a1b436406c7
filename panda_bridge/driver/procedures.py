"""The steps that hand the arm from one controller to another: start, enable, disable, recover."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from panda_bridge.driver import calls
from panda_bridge.driver.brake import Brake
from panda_bridge.driver.controllers import NO_CONTROLLER
from panda_bridge.driver.profiles import EFFORT_CONTROLLER, Endpoint, Profile
from panda_bridge.loop import Loop
from panda_bridge.settings import BridgeSettings
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.hardware.modes import Mode, require_recoverable
from panda_control.hardware.requests import Coroutine, until
from panda_control.safety.settings import REFLEX_TORQUES, REFLEX_WRENCH
from panda_control.safety.torque_stop import Phase
from panda_core.dynamics import PAYLOAD_GYRATION
from panda_core.errors import CommandError, ParameterError
from panda_core.payload import PayloadSettings

RECOVERY_ASKED = "a recovery was asked for"
_RECOVERY_TIMEOUTS = 5  # A recovery may take this many times as long as a switch.
_SETTLING_TIMEOUTS = 10  # In state timeouts, for an arm that still sways from its last move.


class Procedures:
    """Each raises a CommandError with its cause. Run one at a time, under the loop's lock."""

    def __init__(
        self, loop: Loop, brake: Brake, settings: BridgeSettings, profile: Profile
    ) -> None:
        self._has_own_thresholds = (settings.reflex_torques, settings.reflex_wrench) != (
            REFLEX_TORQUES,
            REFLEX_WRENCH,
        )
        thresholds = profile.set_thresholds
        self._thresholds = thresholds if thresholds and loop.driver.knows(thresholds) else None
        if self._has_own_thresholds and not self._thresholds:
            raise ParameterError(
                "reflex_torques and reflex_wrench need the profile's set_thresholds, and its type"
            )
        self._has_set_load = False
        self._loop, self._brake, self._settings, self._profile = loop, brake, settings, profile
        self._filter, self._controllers, self._faults = loop.filter, loop.controllers, loop.faults
        self._driver, self._clock = loop.driver, loop.clock
        self._standstill = loop.controllers.standstill
        self.require_load_service(settings)

    def require_load_service(self, settings: PayloadSettings) -> None:
        if settings.payload_mass and not self._driver.knows(service := self._profile.set_load):
            raise ParameterError(f"payload_mass needs {service.type}; install the driver")

    def start(self) -> Coroutine[None]:
        """The driver may be new, or as an earlier bridge left it: moving, or with a fault."""
        with self._failure_latched():
            yield from self._hear_all()
            if not self._is_at_rest():
                yield from self._until(self._driver.takes_trajectories)
                self._brake.apply(self._clock())
            yield from self._release()
            self._require_no_fault()
            # Only the reply to a recovery shows the forks' error flag. It moves nothing here.
            for step in self._profile.recovery[:1]:
                can_ask = self._faults.reads_modes and step.is_service and self._driver.knows(step)
                if can_ask and (yield from self._clear_error_flag(step)):
                    raise CommandError("the robot had a fault before the bridge started")
            yield from self._hold()

    def enable(self) -> Coroutine[None]:
        if self._filter.phase is Phase.ENABLED:
            return
        yield from self._list_claimants()
        settling = _SETTLING_TIMEOUTS * self._settings.state_timeout
        yield from self._until(self._is_at_rest, settling)
        yield from self._reach(Mode.MOVE)  # A fault of the last moments must show before a switch.
        yield from self._until(self._is_at_rest, settling)  # It may only have been turning round.
        if not self._loop.guard_is_ready():
            raise CommandError("the guard is not ready; start bridge_guard beside the bridge")
        self._filter.prepare(self._clock())
        try:
            self._loop.on_tick()  # The guard must know first.
            if self._filter.phase is not Phase.SWITCHING:
                raise CommandError(self._filter.cause)
            yield from self._switch(EFFORT_CONTROLLER, strict=True)
            yield from self._reach(Mode.MOVE)
            # There was no new state during the switch, and so the sender has had none to answer.
            yield from self._until(self._try_to_enable, 4 * self._settings.state_timeout)
            if self._filter.phase is not Phase.ENABLED:
                self._filter.enable(self._clock())
        except CommandError as error:
            self._filter.interrupt(str(error))
            raise CommandError(self._filter.cause) from None  # An earlier stop is the real cause.

    def disable(self, cause: str) -> Coroutine[None]:
        yield from self._end_torque(cause)
        standstill = self._standstill
        if not (yield from self._until(lambda: not standstill.is_pending, standstill.patience)):
            raise self._unfinished_stop()

    def recover(self) -> Coroutine[None]:
        for step in self._profile.recovery:
            if not self._driver.knows(step):
                raise CommandError(f"recovery needs {step.type}, which is not installed")
        yield from self._end_torque(RECOVERY_ASKED)
        with self._failure_latched():
            # A recovery resumes whichever controller is active, with its old torque or goal.
            yield from self._release()
            for step in self._profile.recovery[:1]:
                yield from self._clear_error_flag(step)
            for step in self._profile.recovery[1:]:
                yield from calls.call(self._driver, step, self._recovery_timeout, self._clock)
            yield from self._reach(Mode.IDLE, despite_fault=True)
            self._faults.clear()
            self._filter.cause = ""
            yield from self._hold()

    def set_payload(self) -> Coroutine[None]:
        """Tell the robot of the filter's, which it takes only while no controller is active."""
        yield from self._reach(Mode.MOVE)
        with self._failure_latched():
            yield from self._release()
            yield from self._hold()

    @property
    def _recovery_timeout(self) -> float:
        return _RECOVERY_TIMEOUTS * self._settings.switch_timeout

    def _is_at_rest(self) -> bool:
        return not self._filter.current()[1].any()

    def _is_handed_over(self) -> bool:
        busy = self._controllers.switching or self._controllers.is_asking(self._clock())
        return self._filter.phase is Phase.HOLDING and not busy

    def _end_torque(self, cause: str) -> Coroutine[None]:
        self._filter.interrupt(cause)
        self._controllers.ensure_stop(self._clock())
        if not (yield from self._until(self._is_handed_over, 2 * self._settings.switch_timeout)):
            raise self._unfinished_stop()

    def _unfinished_stop(self) -> CommandError:
        failure = self._standstill.failure(self._clock())
        return CommandError(
            f"the torque is off, but {failure or 'the driver has not switched controllers'}"
        )

    def _list_claimants(self) -> Coroutine[list[str]]:
        """Those that have the arm, as far as the driver says."""
        self._controllers.ask(self._clock())
        yield from self._until(lambda: not self._controllers.is_asking(self._clock()), math.inf)
        return self._controllers.claimants or []

    def _hear_all(self) -> Coroutine[None]:
        if self._profile.silent_after_faults:
            # Its states come back only with a recovery, which a waiting start would refuse.
            yield from self._until(self._driver.is_there, math.inf)
            if not (yield from self._until(lambda: self._filter.stamp > -math.inf)):
                raise CommandError(self._filter.liveness.problem(self._clock()))
        yield from self._until(self._has_heard_all, math.inf)

    def _has_heard_all(self) -> bool:
        has_mode = not self._faults.reads_modes or self._faults.mode(-math.inf) is not None
        return has_mode and self._filter.stamp > -math.inf and self._driver.is_there()

    @contextmanager
    def _failure_latched(self) -> Iterator[None]:
        """For steps after which no controller may have the arm."""
        try:
            yield
        except CommandError as error:
            self._faults.latch(str(error))
            raise

    def _clear_error_flag(self, step: Endpoint) -> Coroutine[bool]:
        """Whether it was set."""
        seconds = self._recovery_timeout
        yield from calls.reach(self._driver, step, seconds, self._clock)
        yield from self._require_recoverable()
        reply = yield from calls.call(self._driver, step, seconds, self._clock)
        # The forks report a failure if there was nothing to recover from, too.
        if not reply.success and reply.complaint and "no error" not in reply.complaint.lower():
            raise CommandError(
                f"the driver's recovery failed, as it does under a user stop: {reply.complaint}"
            )
        return reply.success

    def _require_recoverable(self) -> Coroutine[None]:
        if not self._faults.reads_modes:
            return
        mode, now = (yield from self._fresh_mode()), self._clock()
        # A driver that has stopped its broadcasters needs the recovery to start them.
        if mode is None and not self._filter.liveness.problem(now):
            raise CommandError(
                f"{self._faults.doubt(now, now)}, so a recovery could end the driver"
            )
        require_recoverable(mode, self._filter.joints[0], self._filter.robot)

    def _fresh_mode(self) -> Coroutine[int | None]:
        since = self._clock()
        yield from self._until(lambda: self._faults.mode(since) is not None)
        return self._faults.mode(since)

    def _reach(self, mode: Mode, despite_fault: bool = False) -> Coroutine[None]:
        """Wait until the robot shows `mode` anew."""
        since, faults = self._clock(), self._faults

        def is_settled() -> bool:
            return faults.is_in(mode, since, self._clock()) or bool(
                faults.cause and not despite_fault
            )

        if not (yield from self._until(is_settled)):
            raise CommandError(faults.doubt(self._clock(), since))
        if not despite_fault:
            self._require_no_fault()

    def _require_no_fault(self) -> None:
        if self._faults.cause:
            raise CommandError(self._faults.cause)

    def _try_to_enable(self) -> bool:
        try:
            self._filter.enable(self._clock())
        except CommandError:
            return self._filter.phase is not Phase.SWITCHING
        return True

    def _release(self) -> Coroutine[None]:
        """Leave the arm to the robot itself, whichever controller has it."""
        controllers = self._controllers
        yield from self._until(lambda: not self._brake.applied)
        yield from self._until(
            lambda: self._filter.phase is Phase.HOLDING and not controllers.switching
        )
        controllers.leave_others()  # A stop would hand the arm to the holding controller.
        self._standstill.expect(self._clock())
        if controllers.active != NO_CONTROLLER:
            yield from self._switch(NO_CONTROLLER)
        if (yield from self._list_claimants()):
            yield from self._switch(NO_CONTROLLER)
            if names := (yield from self._list_claimants()):
                raise CommandError(f"the driver did not stop {' and '.join(names)}; see its log")
        if not (yield from self._until(self._shows_no_motion, self._standstill.patience)):
            raise CommandError("the arm did not stop when the bridge ended the controllers")

    def _shows_no_motion(self) -> bool:
        """A driver that has fallen silent shows nothing before its recovery."""
        return not self._standstill.is_pending or bool(self._filter.liveness.problem(self._clock()))

    def _hold(self) -> Coroutine[None]:
        # The robot takes these only while no controller is active.
        if self._filter.loaded.mass or self._has_set_load:
            yield from self._set_load()
        if self._thresholds:
            yield from self._set_thresholds(self._thresholds)
        yield from self._reach(Mode.IDLE)
        yield from self._switch(HOLDING_CONTROLLER)
        yield from self._reach(Mode.MOVE)

    def _set_load(self) -> Coroutine[None]:
        mass, self._has_set_load = self._filter.loaded.mass, True
        reply = yield from calls.call(
            self._driver,
            self._profile.set_load,
            self._settings.switch_timeout,
            self._clock,
            mass=mass,
            center_of_mass=self._filter.loaded.center,
            load_inertia=(mass * PAYLOAD_GYRATION**2 * np.eye(3)).ravel(),
        )
        if not reply.success:
            raise CommandError(f"the robot refused the payload: {reply.complaint}")

    def _set_thresholds(self, service: Endpoint) -> Coroutine[None]:
        settings = self._settings
        # Faked hardware has no such service, and a driver without one has the usual thresholds.
        if not self._has_own_thresholds and not (
            self._faults.reads_modes
            and (yield from self._until(lambda: self._driver.serves(service)))
        ):
            return
        fields = {
            f"{bound}_{kind}_thresholds_{phase}": values
            for kind, values in (
                ("torque", settings.reflex_torques),
                ("force", settings.reflex_wrench),
            )
            for bound in ("lower", "upper")
            for phase in ("acceleration", "nominal")
        }
        seconds = settings.switch_timeout
        reply = yield from calls.call(self._driver, service, seconds, self._clock, **fields)
        if not reply.success:
            raise CommandError(f"the robot refused the collision thresholds: {reply.complaint}")

    def _switch(self, controller: str, strict: bool = False) -> Coroutine[None]:
        self._controllers.switch(self._clock(), controller, strict)
        yield from self._until(lambda: not self._controllers.switching, math.inf)
        if self._controllers.active != controller:
            if controller:
                self._require_no_fault()
            what = f"start {controller}" if controller else "stop its controllers"
            raise CommandError(f"the driver did not {what}; see its log")

    def _until(self, condition: Callable[[], object], seconds: float = 0.0) -> Coroutine[bool]:
        return until(condition, seconds or self._settings.switch_timeout, self._clock)
