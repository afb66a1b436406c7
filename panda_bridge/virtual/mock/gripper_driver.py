"""The hand as its driver presents it. No ROS."""

from collections.abc import Callable
from typing import Any, TypeVar

from panda_bridge.virtual.hand_firmware import BoxHand, Verdict
from panda_control.hardware.requests import GripResult, Reply, Request

T = TypeVar("T")
DEFAULT_EPSILON = 0.005
_SAME_GAP = 1e-4
_SPEED = 0.1


class MockHand:
    """`epsilon` is how far from its goal a grasp may end."""

    def __init__(self, hand: BoxHand) -> None:
        self._hand, self.epsilon = hand, DEFAULT_EPSILON
        self._open: list[tuple[Request[Verdict], Request[Any], Callable[[Verdict], Any]]] = []

    def grip(self, position: float, force: float) -> Request[GripResult]:
        """The driver's gripper action, which opens with a move and closes with a grasp."""
        hand, width = self._hand, 2 * position
        if not 0 <= width <= hand.max_width:
            return Request(GripResult(False, 0.0))
        if abs(width - hand.gap) < _SAME_GAP:
            return Request(GripResult(True, hand.gap))
        if width >= hand.gap:
            asked = hand.move(width, _SPEED)
        else:
            asked = hand.grasp(width, _SPEED, force, self.epsilon, self.epsilon)

        def result(verdict: Verdict) -> GripResult:
            return GripResult(
                verdict is Verdict.SUCCESS, 0.0 if verdict is Verdict.ABORTED else hand.gap
            )

        return self._relay(asked, result)

    def move(self, width: float, speed: float = _SPEED) -> Request[Reply]:
        return self._relay(self._hand.move(width, speed), lambda end: Reply(end is Verdict.SUCCESS))

    def home(self) -> Request[Reply]:
        def result(verdict: Verdict) -> Reply:
            return Reply(True) if verdict is Verdict.SUCCESS else Reply(False, "the hand is busy")

        return self._relay(self._hand.home(), result)

    def poll(self) -> None:
        for asked, request, result in self._open:
            request.answer = None if asked.answer is None else result(asked.answer)
        self._open = [each for each in self._open if each[0].answer is None]

    def _relay(self, asked: Request[Verdict], result: Callable[[Verdict], T]) -> Request[T]:
        def cancel() -> None:
            if asked.answer is None:
                self._hand.stop()
                self.poll()

        request = Request[T](cancel=cancel)
        self._open.append((asked, request, result))
        self.poll()
        return request
