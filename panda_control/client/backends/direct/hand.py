"""The Franka hand as the loop sees it, through the processes of `hand_program`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from panda_control.client.backends.direct.channel import Channel
from panda_control.hardware.franka_hand import FrankaHand
from panda_control.hardware.hand import Goal
from panda_control.hardware.requests import Clock, Coroutine, GripResult, Reply, Request, until
from panda_core.gripper import Gripper

T = TypeVar("T")
WIDTH, DONE, LOST, STOP = "width", "done", "lost", "stop"
_PATIENCE = 3.0  # Seconds, as the bridge's switch_timeout.


class DirectHand(FrankaHand):
    """Call `receive` whenever `channel` has a message."""

    homing_call = "arm.home_hand()"

    def __init__(self, gripper: Gripper, channel: Channel, clock: Clock) -> None:
        super().__init__(gripper, lambda reason: None, _PATIENCE, clock)
        self.channel, self.loss = channel, "it has not answered yet"
        self._settle: Callable[[Reply], None] | None = None
        self._reply: Reply | None = None

    def receive(self) -> bool:
        """Tell whether more can come."""
        try:
            kind, *values = self.channel.receive()
        except EOFError:
            self._lose("its process has ended")
            return False
        if kind == DONE:
            self._reply = Reply(*values)  # It counts once a state has told the gap after it.
        elif kind == LOST:
            self._lose(*values)
        else:
            self.gap, self.loss = max(values[0], 0.0), ""
            self._conclude()
        return True

    def stop_homing(self) -> None:
        if self._is_homing:
            self._tell(STOP)

    def _lose(self, cause: str) -> None:
        self.loss, self._reply = cause, Reply(False, cause)
        self._conclude()

    def _conclude(self) -> None:
        if self._reply and self._settle:
            self._settle(self._reply)
            self._settle = None
        self._reply = None

    def _absence(self) -> str:
        if self.loss:
            return f"the hand does not answer ({self.loss}); check it in Desk"
        return "the hand has not ended its last command" if self._settle else ""

    def _ask_grip(self, gap: float, force: float) -> Request[GripResult]:
        def result(reply: Reply) -> GripResult:
            return GripResult(reply.success, 0.0 if reply.complaint else self.gap or 0.0)

        # The hand lets go unless the gap is within a tolerance, so that spans its whole travel.
        speed, widest = 2 * self.gripper.speed, self.gripper.widest
        command = ("grasp", gap, speed, force, widest, widest) if force else ("move", gap, speed)
        return self._ask(result, *command)

    def _ask_move(self, goal: Goal) -> Coroutine[Request[Reply] | None]:
        yield from ()
        return self._ask(lambda reply: reply, "move", goal.gap, 2 * self.gripper.speed)

    def _ask_homing(self, seconds: float) -> Coroutine[Reply]:
        if absence := self._absence():
            return Reply(False, absence)
        request = self._ask(lambda reply: reply.success, "homing")
        yield from until(lambda: request.answer is not None, seconds, self._clock)
        return Reply(bool(request.answer), "it was stopped, or the hand has a fault; see Desk")

    def _ask(self, result: Callable[[Reply], T], *command: Any) -> Request[T]:
        def settle(reply: Reply) -> None:
            request.answer = result(reply)

        request, self._settle = Request[T](cancel=lambda: self._tell(STOP)), settle
        self._tell(*command)
        return request

    def _tell(self, *message: Any) -> None:
        with suppress(OSError):  # `receive` then finds that the process has gone.
            self.channel.send(*message)
