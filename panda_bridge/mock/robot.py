"""An arm as its drivers present it, habits included. No ROS."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.driver import Mode, Reply, Request
from panda_bridge.mock.body import MockBody
from panda_bridge.mock.hand import MockHand
from panda_bridge.mock.settings import MockSettings
from panda_bridge.profiles import EFFORT_CONTROLLER, HOLDING_CONTROLLER, holding_gains
from panda_bridge.settings import REFLEX_TORQUES, REFLEX_WRENCH
from panda_bridge.steps import Steps
from panda_control.execution import Code, Execution, Outcome, Tolerances
from panda_control.laws.gripper import tendon_mass
from panda_control.trajectory import Trajectory, at_rest, without_acceleration
from panda_core.errors import CommandError, PandaError
from panda_core.robot import ROBOTS

_STOPS = {"reflex": Mode.REFLEX, "user_stop": Mode.USER_STOPPED, "guiding": Mode.GUIDING}
_STEPS_PER_LOOK, _LOOK_SHARE = (
    5,
    0.25,
)  # For a collision, and the newest look's share in the filter.
_YIELDING_TIME = 0.3  # Seconds for which the robot is only damped after a collision.


class DriverAbortedError(PandaError):
    """A real driver's process would have ended."""


class MockRobot(MockBody):
    """`active` is the controller that has the arm. With none, the robot holds itself.

    `fault` is what is wrong with the robot now. `has_error` is the driver's flag, which outlasts
    it until a recovery. While that is set, the state stays live and every torque is dropped.
    """

    def __init__(self, settings: MockSettings) -> None:
        super().__init__(settings)
        self._gains = holding_gains()
        self._own = ROBOTS[self.arm.robot.name]  # A robot knows nothing of a narrower scene.
        finger = float(self.true_state()[0, 7:].sum())
        self.hand = MockHand(
            finger, tendon_mass(self.simulator.model, self.arm), settings.hand_homed
        )
        self.active = self._fault = ""
        self.has_error = self._has_reflex = self._is_driven = self._is_blocked = False
        self.execution: Execution | None = None
        self.command, self._written = np.zeros(7), np.zeros(7)
        self._switch_delay = settings.switch_delay
        self._switches: list[Steps[None]] = []
        self._is_starting = False
        self._thresholds, self._felt = np.r_[REFLEX_TORQUES, REFLEX_WRENCH], np.zeros(13)
        self._yields_until = 0.0
        self.reported, self.mode = self._measure(self.true_state()), Mode.IDLE
        self.desired = at_rest(self.reported[0])

    @property
    def actual(self) -> np.ndarray:
        return without_acceleration(self.reported)

    @property
    def is_silent(self) -> bool:
        """Whether the driver publishes nothing."""
        return self._is_blocked or self._fault == "silent"

    @property
    def fault(self) -> str:
        return self._fault or ("reflex" if self._has_reflex else "")

    @fault.setter
    def fault(self, fault: str) -> None:
        if fault == "reflex":
            self._has_reflex = True  # Only a recovery ends that.
        else:
            self._fault = fault
        self._notice_fault()

    def recover(self) -> Reply:
        """Whichever controller is active goes on at once."""
        if not self.has_error:
            self._fault = "" if self._fault in ("silent", "frozen") else self._fault
            return Reply(False, "No errors")
        if self._fault in ("user_stop", "guiding") or self._is_past_a_limit(self.true_state()):
            raise DriverAbortedError(
                "a real driver would have aborted: the robot refuses a recovery in the mode "
                f"{self.mode.name.lower()} or at a joint's limit"
            )
        self.has_error = self._has_reflex = False
        self._fault, self._is_driven = "", bool(self.active)
        return Reply(True)

    def set_load(self, mass: float, center: ArrayLike) -> None:
        if self.active:
            raise CommandError("a load can be set only while no controller is active")
        self._believed_load.set(mass, center)

    def set_thresholds(self, torques: Sequence[float], wrench: Sequence[float]) -> None:
        if self.active:
            raise CommandError("thresholds can be set only while no controller is active")
        self._thresholds = np.r_[torques, wrench]

    def switch(self, start: Sequence[str], stop: Sequence[str], strict: bool) -> Request[bool]:
        """As the controller manager does it, one at a time, and in `switch_delay`."""
        request = Request[bool]()
        self._switches.append(self._switch(request, list(start), set(stop), strict))
        return request

    def activate(self, controller: str) -> None:
        """At once. An empty name deactivates.

        It starts the torque loop with the last torque that was not dropped, error or not.
        """
        self.stop("its controller was deactivated")
        self.active, self.command = controller, np.zeros(7)
        self._is_driven = bool(controller)
        self._notice_fault()

    def follow(self, trajectory: Trajectory, origin: float, tolerances: Tolerances) -> Execution:
        """Nothing about the trajectory is checked."""
        if self.active != HOLDING_CONTROLLER:
            raise CommandError("the controller is not active")
        self.stop("a newer goal took its place")
        self.execution = Execution(trajectory, origin, tolerances, self._own.joints)
        return self.execution

    def stop(self, reason: str = "it was cancelled") -> None:
        """Hold the last reported position, at once."""
        if self.execution and not self.execution.outcome:
            self.execution.outcome = Outcome(Code.INVALID_GOAL, reason)
        self.execution, self.desired = None, at_rest(self.reported[0])

    def step(self) -> None:
        if self._switches and next(self._switches[0], self) is self:
            del self._switches[0]
        state = self.true_state()
        too_fast = np.any(np.abs(state[1, :7]) > self._own.speed_limit(*state[:2, :7]))
        if too_fast or self._is_past_a_limit(state):
            self.fault = "reflex"
        if self._feels_collision():
            self.fault, self._yields_until = "reflex", self.time + _YIELDING_TIME
        if not (self._fault == "frozen" or self._is_blocked or self._is_starting):
            self.reported = self._measure(state)
            self.mode = _STOPS.get(self.fault, Mode.MOVE if self._is_driven else Mode.IDLE)
        # On a repeated state, a controller has nothing to go by.
        wanted = np.zeros(7) if self._is_starting else self._controller_torque()
        if not self.has_error:
            self._written = wanted
        grip = [self.hand.force(*state[:2, 7].tolist())] if self.arm.has_hand else []
        if self.time < self._yields_until:
            self._advance(-self._gains[1] * state[1, :7], grip)
        else:
            self._advance(self._written if self._is_driven else None, grip)

    def _feels_collision(self) -> bool:
        if self._summed < _STEPS_PER_LOOK:
            return False
        self._felt += _LOOK_SHARE * (self._unexplained() - self._felt)
        self._felt *= self._is_driven
        return bool(np.any(np.abs(self._felt) > self._thresholds))

    def _notice_fault(self) -> None:
        """The driver learns of a stop through its control loop, and looks for a reflex besides."""
        if self._has_reflex or (self._is_driven and self._fault not in ("", "silent")):
            self.has_error, self._is_driven = True, False

    def _switch(
        self, request: Request[bool], asked: list[str], stop: set[str], strict: bool
    ) -> Steps[None]:
        start = [name for name in asked if name != self.active]
        stays = bool(self.active) and self.active not in stop
        as_asked = start == asked and stop <= {self.active}
        possible = set(start) <= {EFFORT_CONTROLLER, HOLDING_CONTROLLER} and len(start) + stays <= 1
        if not possible or (strict and not as_asked):
            request.answer = False
            return
        if start or (self.active and not stays):
            # The arm coasts, if it was driven, while the manager waits for the old loop to end.
            self.stop("its controller was deactivated")
            self.active, self._is_blocked = "", True
            yield from self._wait(self._switch_delay / 2)
            self._is_blocked, self._is_starting = False, True
            request.answer = True
            self.activate(start[0] if start else "")
            yield from self._wait(self._switch_delay / 2)
            self._is_starting = False
        request.answer = True

    def _wait(self, seconds: float) -> Steps[None]:
        end = self.time + seconds
        while self.time < end:
            yield

    def _is_past_a_limit(self, state: np.ndarray) -> bool:
        q = state[0, :7]
        return bool(np.any((q < self._own.lower) | (q > self._own.upper)))

    def _controller_torque(self) -> np.ndarray:
        if self.active != HOLDING_CONTROLLER:
            return self.command if self.active == EFFORT_CONTROLLER else np.zeros(7)
        if execution := self.execution:
            self.desired = execution.trajectory.sample(self.time - execution.origin)
            execution.judge(self.time, without_acceleration(self.desired) - self.actual)
            if execution.outcome and execution.outcome.code:
                self.stop()
            elif execution.outcome:
                self.execution = None
        return (self._gains * (self.desired - self.reported)[:2]).sum(axis=0)
