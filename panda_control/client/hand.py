"""`Panda`'s calls of the hand."""

from collections.abc import Callable
from functools import partial
from typing import Any

from panda_control.client.arguments import number, switch
from panda_control.client.backends.backend import Goal
from panda_control.client.calls import Calls
from panda_control.client.motion import Motion
from panda_control.client.session import HAND
from panda_control.controller.gripper import NO_HAND
from panda_control.errors import ExecutionError, GraspError
from panda_core.errors import ParameterError
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL

_EMPTY_HAND = 0.001  # Metres of gap.
_WIDTH_TOLERANCE = 0.005


class Hand(Calls):
    @property
    def width(self) -> float:
        """The gap between the fingers, in metres."""
        with self._turn() as backend:
            self._require_hand()
            return max(float(backend.joints().position[7:].sum()), 0.0)

    def grasp(
        self,
        force: float = 40.0,
        width: float | None = None,
        *,
        allow_empty: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Any:
        """Close with `force` newtons on each finger, keep holding, and return the gap.

        Raises GraspError if the gap is not within 5 mm of `width`, or if nothing is held and
        `allow_empty` is not set.
        """
        force, allow_empty = (
            number("force", force, 1, FINGER_FORCE),
            switch("allow_empty", allow_empty),
        )
        if width is not None:
            number("width", width, 0, 2 * FINGER_TRAVEL)

        def checked_gap(result: Callable[[], float]) -> float:
            self._holds = (gap := max(result(), 0.0)) >= _EMPTY_HAND
            self._session.note_grip(self._holds)
            if not (self._holds or allow_empty):
                raise GraspError(
                    "the fingers closed on nothing; check the pose, or give allow_empty=True"
                )
            if self._holds and width is not None and abs(gap - width) > _WIDTH_TOLERANCE:
                raise GraspError(
                    f"the fingers hold something {gap:.3f} m wide, not {width:g} m; "
                    "open them, and check the pose"
                )
            return gap

        def prepare() -> Callable[[], Goal]:
            self._require_hand()
            return partial(self._backend.grip, 0.0, force)

        return self._session.run(HAND, prepare, checked_gap, wait, timeout)

    def open(
        self, width: float = 2 * FINGER_TRAVEL, *, wait: bool = True, timeout: float | None = None
    ) -> Motion | None:
        """Widen the gap to `width`. The real hand can narrow it only by grasping."""
        width = number("width", width, 0, 2 * FINGER_TRAVEL)

        def prepare() -> Callable[[], Goal]:
            if width < (gap := self.width) - _EMPTY_HAND:
                raise ParameterError(
                    f"the gap is {gap:.3f} m already; to close the hand, use grasp"
                )
            return partial(self._backend.grip, max(width, min(gap, 2 * FINGER_TRAVEL)) / 2, 0.0)

        def let_go(result: Callable[[], float]) -> None:
            result()
            self._holds = False
            self._session.note_grip(False)

        return self._session.run(HAND, prepare, let_go, wait, timeout)

    def _require_hand(self) -> None:
        if not self._backend.arm.has_hand:
            raise ExecutionError(f"{NO_HAND}; choose the tool `hand`")
