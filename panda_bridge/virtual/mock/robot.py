"""The control box as its ROS drivers present it, habits included. No ROS."""

from collections.abc import Sequence

import numpy as np

from panda_bridge.driver.profiles import EFFORT_CONTROLLER, load_profile
from panda_bridge.virtual.control_box import ControlBox, ModeError
from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.mock.action_gripper import MockActionGripper
from panda_bridge.virtual.mock.gripper_driver import MockHand
from panda_bridge.virtual.mock.masses import change_masses
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.commands import Tolerances
from panda_control.controller.execution import Execution
from panda_control.hardware.gains import HOLDING_CONTROLLER, holding_gains
from panda_control.hardware.modes import Mode
from panda_control.hardware.requests import Coroutine, Reply, Request
from panda_control.trajectory import Trajectory, at_rest, without_acceleration
from panda_core.errors import CommandError, PandaError

OTHER_CONTROLLER = "other_controller"  # One that the bridge does not know. It swings joint 1.
CONTROLLERS = EFFORT_CONTROLLER, HOLDING_CONTROLLER, OTHER_CONTROLLER
_SWING, _SWING_RATE = 0.15, 2.5  # The amplitude in rad, and rad/s.
_BUTTONS = {"user_stop": Mode.USER_STOPPED, "guiding": Mode.GUIDING}


class DriverAbortedError(PandaError):
    """A real driver's process would have ended."""


class MockRobot(ControlBox):
    """`active` is the controller that has the arm. With none, the robot holds itself.

    `fault` is what is wrong with the robot now. `has_error` is the driver's flag, which outlasts
    it until a recovery. While that is set, the state stays live and every torque is dropped.
    """

    def __init__(self, settings: MockSettings) -> None:
        super().__init__(settings, change_masses)
        self._gains, self.gripper = holding_gains(), MockHand(self.hand)
        self.action_gripper = MockActionGripper(self, settings) if self.other_gripper else None
        self.active = self._fault = ""
        self.has_error = self._has_loop = self._is_blocked = self._is_starting = False
        self.execution: Execution | None = None
        self.command, self._written = np.zeros(7), np.zeros(7)
        self._switch_delay = settings.switch_delay
        profile = load_profile(settings.driver)
        self._falls_silent, self._joint_names = profile.silent_after_faults, profile.joints
        self._activated_at = 0.0
        self._switches: list[Coroutine[None]] = []
        self.reported, self.mode = self.measure(), Mode.IDLE
        self.desired = at_rest(self.reported[0])

    @property
    def actual(self) -> np.ndarray:
        return without_acceleration(self.reported)

    @property
    def is_silent(self) -> bool:
        """Whether the driver publishes nothing."""
        return (
            self._is_blocked or self._fault == "silent" or (self._falls_silent and self.has_error)
        )

    @property
    def fault(self) -> str:
        return self._fault or ("reflex" if self.errors else "")

    @fault.setter
    def fault(self, fault: str) -> None:
        if fault == "reflex":
            self.trip(Error.CARTESIAN_REFLEX)  # Only a recovery ends that.
        else:
            self._fault = fault
            self.press(_BUTTONS.get(fault))
        self._notice_fault()

    def recover(self) -> Reply:
        """Whichever controller is active goes on at once."""
        if not self.has_error:
            self._fault = "" if self._fault in ("silent", "frozen") else self._fault
            return Reply(False, "No errors")
        self.end_motion()
        try:
            self.clear_errors()
        except ModeError as error:
            if self._falls_silent:
                return Reply(False, str(error))
            raise DriverAbortedError(
                f"a real driver would have aborted, since the robot refuses a recovery: {error}"
            ) from None
        self.has_error, self._fault = False, ""
        self._start_loop()
        return Reply(True)

    def set_thresholds(self, torques: Sequence[float], wrench: Sequence[float]) -> None:
        self.require_idle()
        self.thresholds[:] = np.r_[torques, wrench]

    def list_controllers(self) -> dict[str, list[str]]:
        """The command interfaces that each active controller claims."""
        efforts = [f"{joint}/effort" for joint in self._joint_names]
        return {"joint_state_broadcaster": []} | ({self.active: efforts} if self.active else {})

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
        self.active, self.command, self._activated_at = controller, np.zeros(7), self.time
        self._start_loop()

    def follow(self, trajectory: Trajectory, origin: float, tolerances: Tolerances) -> Execution:
        """Nothing about the trajectory is checked."""
        if self.active != HOLDING_CONTROLLER:
            raise CommandError("the controller is not active")
        self.stop("a newer goal took its place")
        self.execution = Execution(trajectory, origin, tolerances, self.robot.joints, self.stop)
        return self.execution

    def stop(self, reason: str = "it was cancelled") -> None:
        """Hold the last reported position, at once."""
        if self.execution:
            self.execution.interrupt(reason)
        self.execution, self.desired = None, at_rest(self.reported[0])

    def step(self) -> None:
        if self._switches and next(self._switches[0], self) is self:
            del self._switches[0]
        if not (self._fault == "frozen" or self._is_blocked or self._is_starting):
            self.reported, self.mode = self.measure(), self.true_mode
        # On a repeated state, a controller has nothing to go by.
        wanted = np.zeros(7) if self._is_starting else self._controller_torque()
        if not self.has_error:
            self._written = wanted
        self.advance(self.ramp_to(self._written))  # libfranka limits the rate for the drivers.
        (self.action_gripper or self.gripper).poll()
        self._notice_fault()

    def _start_loop(self) -> None:
        self._has_loop = bool(self.active)
        if not self._has_loop:
            self.end_motion()
        elif self.true_mode is Mode.IDLE:
            self.start_motion()
        self._notice_fault()

    def _notice_fault(self) -> None:
        """The driver learns of a stop through its control loop, and looks for a reflex besides."""
        if self.errors or (self._has_loop and (not self.is_driven or self._fault == "frozen")):
            self.has_error, self._has_loop = True, False
            self.end_motion()
            if self._falls_silent:
                self.stop("its controller was deactivated")
                self.active = ""

    def _switch(
        self, request: Request[bool], asked: list[str], stop: set[str], strict: bool
    ) -> Coroutine[None]:
        start = [name for name in asked if name != self.active]
        stays = bool(self.active) and self.active not in stop
        as_asked = start == asked and stop <= {self.active}
        possible = set(start) <= set(CONTROLLERS) and len(start) + stays <= 1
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

    def _wait(self, seconds: float) -> Coroutine[None]:
        end = self.time + seconds
        while self.time < end:
            yield

    def _controller_torque(self) -> np.ndarray:
        if self.active == OTHER_CONTROLLER:
            return self._swinging_torque()
        if self.active != HOLDING_CONTROLLER:
            return self.command if self.active == EFFORT_CONTROLLER else np.zeros(7)
        if execution := self.execution:
            self.desired = execution.trajectory.sample(self.time - execution.origin)
            execution.judge(self.time, without_acceleration(self.desired), self.actual)
            if execution.outcome and execution.outcome.code:
                self.stop()
            elif execution.outcome:
                self.execution = None
        return (self._gains * (self.desired - self.reported)[:2]).sum(axis=0)

    def _swinging_torque(self) -> np.ndarray:
        """Towards the middle of joint 1's range, and back."""
        angle, wanted = _SWING_RATE * (self.time - self._activated_at), self.desired.copy()
        amplitude = -np.copysign(_SWING, wanted[0, 0])
        wanted[:2, 0] += amplitude * np.array([1 - np.cos(angle), _SWING_RATE * np.sin(angle)])
        return (self._gains * (wanted - self.reported)[:2]).sum(axis=0)
