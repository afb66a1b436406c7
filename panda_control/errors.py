"""Why a motion did not happen. Each message says what to do about it."""

import numpy as np

from panda_core.errors import PandaError

NEEDS_RECOVERY = "it needs a recovery"


class NotConnectedError(PandaError):
    """No simulator or arm answers."""


class PlanningError(PandaError):
    """The move is out of reach, would collide or would break a limit. Nothing has moved."""


class ExecutionError(PandaError):
    """The controller refused the move, or ended it early. The arm is holding still."""


class CollisionError(ExecutionError):
    """The arm met a force that it did not expect, and has gone back to where that began.

    `force` is what the world did to the arm, in N, and `position` is where the TCP was, both (3,)
    in the base's frame. `needs_recovery` tells whether a real arm's own reflex has stopped it.
    """

    def __init__(self, message: str, force: np.ndarray, position: np.ndarray) -> None:
        super().__init__(message)
        self.force, self.position, self.needs_recovery = force, position, NEEDS_RECOVERY in message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.force, self.position)


class GraspError(ExecutionError):
    """The fingers closed on nothing, or on something of the wrong width."""


class PandaTimeoutError(ExecutionError, TimeoutError):
    """The call ran out of time, and its motion was cancelled."""
