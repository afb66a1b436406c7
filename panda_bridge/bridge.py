"""The bridge without ROS: what may start, one procedure at a time, and what to report."""

import math
from collections.abc import Callable
from typing import Protocol

from panda_bridge.driver.brake import Brake
from panda_bridge.driver.grippers import hand_for
from panda_bridge.driver.interface import Sender
from panda_bridge.driver.procedures import RECOVERY_ASKED, Procedures
from panda_bridge.driver.profiles import Profile
from panda_bridge.forwarding import Checked, Forwarder
from panda_bridge.loop import Loop
from panda_bridge.settings import LONGEST_SHUTDOWN, BridgeSettings
from panda_control.commands import Command, Grip, Move, Stop, Withdrawal
from panda_control.hardware.requests import Coroutine, Request
from panda_control.outcomes import Outcome, Ticket
from panda_control.safety.torque_stop import DISABLED, Phase
from panda_core.errors import CommandError

_ENDING = "the bridge is shutting down"
_LAST_WORDS = 0.2  # Seconds for a braking trajectory to leave before the process ends.


class Log(Protocol):
    def stopped(self, cause: str) -> None: ...

    def failed(self, reason: str) -> None: ...

    def hand_failed(self, reason: str) -> None: ...

    def ready(self) -> None: ...


class Bridge:
    """The `Runner` of a real arm: all but the 1 kHz `loop`.

    A request's answer is why it failed, and empty if it did not.
    """

    is_ready = True

    def __init__(
        self, loop: Loop, sender: Sender, settings: BridgeSettings, profile: Profile, log: Log
    ) -> None:
        self._loop, self._filter, self._clock, self._log = loop, loop.filter, loop.clock, log
        self._sender, self.joints = sender, loop.filter.robot.joints
        brake = Brake(loop.driver, loop.filter)
        self.forwarder = Forwarder(loop, brake, sender, self.obstacle, settings.collision_force)
        self.arm = loop.filter.arm
        self.hand = hand_for(
            self.arm.gripper, log.hand_failed, loop.driver, settings, profile, loop.clock
        )
        self._procedures = Procedures(loop, brake, settings, profile)
        self._work: dict[Coroutine[None], Request[str]] = {}
        self._standstill = loop.controllers.standstill
        self._conflict = self._logged_cause = self._stop_failure = ""
        self._ending_since, self._has_stopped_all = math.inf, False
        self._occupation = ""
        self._occupy("waiting for the driver's states, modes and controllers", self._start)

    @property
    def time(self) -> float:
        return self._filter.stamp

    @property
    def gap(self) -> float:
        return self.hand.gap or 0.0

    @property
    def needs_recovery(self) -> bool:
        return bool(self._loop.faults.cause)

    def check(self, move: Move) -> Checked:
        return self.forwarder.check(move)

    def start(self, command: Command | Checked) -> Ticket:
        if isinstance(command, Checked):
            return self.forwarder.begin(command)
        if isinstance(command, Grip):
            return self.hand.start(command)
        if not isinstance(command, Withdrawal):
            return self.forwarder.pass_on(command)
        # Its owner's tickets have been cancelled already, but only the sender knows if it floats.
        may_float = isinstance(command, Stop) and self.forwarder.is_under_torque
        return (
            self._sender.send(command)
            if may_float and self._sender.is_connected
            else Ticket(Outcome())
        )

    def stop(self, reason: str) -> None:
        self.forwarder.stop(reason)

    @property
    def has_ended(self) -> bool:
        holding = self._filter.phase is Phase.HOLDING
        return self._clock() - self._ending_since > (_LAST_WORDS if holding else LONGEST_SHUTDOWN)

    def end(self) -> None:
        """For a signal handler: `poll` does the work."""
        self._ending_since = min(self._ending_since, self._clock())

    def on_senders(self, conflict: str) -> None:
        """`conflict` names the nodes that send torques, if there are several."""
        self._conflict = conflict
        if conflict:
            with self._loop.lock:
                self._filter.interrupt(conflict)

    def fault(self) -> str:
        cause = self._loop.faults.cause
        return cause and f"{cause}; clear the cause, then call panda/recover"

    @property
    def stop_cause(self) -> str:
        return self._loop.faults.cause or self._filter.cause

    def error(self) -> str:
        """What is wrong, or what last stopped the arm."""
        cause = self._filter.cause
        stopped = self._standstill.describe(cause) if cause not in ("", DISABLED) else ""
        error = self._loop.unreadable or self._conflict or self.fault() or stopped
        return "; ".join(filter(None, (self._stop_failure, error)))

    def obstacle(self) -> str:
        """Why no motion may start."""
        if self._ending_since < math.inf:
            return _ENDING
        return self._loop.unreadable or self.fault() or self._occupation

    def enable(self) -> Request[str]:
        if refusal := self.obstacle() or self._conflict:
            return Request(refusal)
        if self.forwarder.running and self._filter.phase is not Phase.ENABLED:
            return Request("a trajectory is running; wait for it, or cancel it")
        return self._occupy("enabling torque", self._procedures.enable)

    def disable(self) -> Request[str]:
        return self._occupy("disabling torque", lambda: self._procedures.disable(DISABLED))

    def recover(self) -> Request[str]:
        self.forwarder.stop(RECOVERY_ASKED)
        return self._occupy("recovering", self._procedures.recover)

    def configure(self, settings: BridgeSettings) -> Request[str]:
        """Take the live parameters. A CommandError refuses them, and then nothing has changed."""
        request, loaded = Request(""), self._filter.loaded
        with self._loop.lock:
            if not loaded.has_payload_of(settings):
                self._procedures.require_load_service(settings)
                if obstacle := self.obstacle():
                    raise CommandError(obstacle)
                if self.forwarder.running or self._filter.phase is not Phase.HOLDING:
                    raise CommandError("the payload can change only at rest, with torque disabled")
                loaded.take_payload_of(settings)
                self._loop.sensor.start_afresh()
                request = self._occupy("setting the payload", self._procedures.set_payload)
            self.forwarder.collision_force = settings.collision_force
        return request

    def home_hand(self) -> Request[str]:
        self._work[self.hand.home()] = request = Request[str]()
        return request

    def poll(self) -> None:
        """To be called every few hundredths of a second."""
        with self._loop.lock:
            if self._ending_since < math.inf:
                self._stop_all()
            self._resume_work()
            self.forwarder.poll()
            enabled = self._filter.phase is Phase.ENABLED
            self.hand.follow(self._clock(), self._filter.gripper_force if enabled else None)
            self.hand.poll()
            cause = self.stop_cause
            self._standstill.is_excused = self.forwarder.running is not None
            logged, self._stop_failure = self._stop_failure, self._standstill.failure(self._clock())
        if self._stop_failure not in ("", logged):
            self._log.failed(self._stop_failure)
        if cause != self._logged_cause:
            self._logged_cause = cause
            if cause not in ("", DISABLED):
                self._log.stopped(cause)

    def _stop_all(self) -> None:
        self._filter.interrupt(_ENDING)
        self.hand.stop(_ENDING)
        if not self._has_stopped_all:
            self._has_stopped_all = True
            self.forwarder.stop(_ENDING)

    def _start(self) -> Coroutine[None]:
        yield from self._procedures.start()
        self._log.ready()

    def _occupy(self, occupation: str, procedure: Callable[[], Coroutine[None]]) -> Request[str]:
        if self._occupation:
            return Request(self._occupation)

        def occupied() -> Coroutine[None]:
            try:
                yield from procedure()
            except CommandError as error:
                self._log.failed(f"{occupation}: {error}")
                raise
            finally:
                self._occupation = ""

        self._occupation = occupation
        self._work[occupied()] = request = Request[str]()
        return request

    def _resume_work(self) -> None:
        for work, request in list(self._work.items()):
            try:
                next(work)
                continue
            except StopIteration:
                request.answer = ""
            except CommandError as error:
                is_fault = str(error) == self._loop.faults.cause
                request.answer = self.fault() if is_fault else str(error)
            del self._work[work]
