"""Any gripper but Franka's, as Robotiq's driver presents one. No ROS."""

from panda_bridge.driver.action_gripper import DriverJoint
from panda_bridge.virtual.control_box import ControlBox
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.commands import Grip
from panda_control.hardware.requests import GripResult, Request
from panda_control.outcomes import Outcome, Ticket

_STALL_TIME = 0.05  # Seconds. The driver reports no velocity, so each goal stalls after them.
_NEAR = 1e-4  # Metres of one finger.


class MockActionGripper:
    """It goes to a position of its driven joint, and squeezes whatever is in the way."""

    def __init__(self, box: ControlBox, settings: MockSettings) -> None:
        assert box.arm.gripper and box.other_gripper
        self._box, self._gripper, self._control = box, box.arm.gripper, box.other_gripper
        self.joint = DriverJoint(self._gripper, settings)
        self._travel, self._squeeze = Ticket(Outcome()), Grip(0.0)
        self._open: list[tuple[float, Request[GripResult]]] = []

    @property
    def position(self) -> float:
        return self.joint.position(2 * self._control.position)

    def grip(self, position: float, force: float) -> Request[GripResult]:
        control, goal = self._control, self.joint.gap(position) / 2
        self._squeeze, self._travel = Grip(goal, abs(force)), Ticket(Outcome())
        is_shut = goal < self._gripper.narrowest / 2 + _NEAR
        if is_shut or (control.is_gripping and goal < control.position - _NEAR):
            control.start(self._squeeze)
        else:
            goal = max(goal, control.position) if control.is_gripping else goal
            self._travel = control.start(Grip(goal, holds=False))
        self._open.append((self._box.time + _STALL_TIME, request := Request[GripResult]()))
        return request

    def poll(self) -> None:
        if (outcome := self._travel.outcome) and outcome.code:
            self._travel = Ticket(Outcome())
            self._control.start(self._squeeze)
        while self._open and self._open[0][0] <= self._box.time:
            self._open.pop(0)[1].answer = GripResult(False, self.position)
