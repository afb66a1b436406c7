"""Why a motion did not happen. Each message says what to do about it."""

import numpy as np

from panda_control.outcomes import Code, Outcome
from panda_core.errors import CommandError, PandaError


class NotConnectedError(PandaError):
    """No simulator or arm answers."""


class PlanningError(PandaError):
    """The move is out of reach, would collide or would break a limit. Nothing has moved."""


class ExecutionError(PandaError):
    """The controller refused the move, or ended it early.

    `needs_recovery` tells whether a real arm has a fault, such as its own reflex or a user stop.
    """

    needs_recovery = False


class CollisionError(ExecutionError):
    """The arm met a force that it did not expect, and has gone back to where that began.

    `force` is what the world did to the arm, in N, and `position` is where the TCP was, both (3,)
    in the base's frame.
    """

    def __init__(self, message: str, force: np.ndarray, position: np.ndarray) -> None:
        super().__init__(message)
        self.force, self.position = force, position

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.force, self.position), vars(self)


class ObstacleError(ExecutionError):
    """Something came into the way of a running move, and the arm has stopped."""


class GraspError(ExecutionError):
    """The fingers closed on nothing, or on something of the wrong width."""


class ReplacedError(ExecutionError):
    """A move with `replace=True` took over before this one had arrived."""


class PandaTimeoutError(ExecutionError, TimeoutError):
    """The call ran out of time, and its motion was cancelled."""


def require_success(outcome: Outcome, has_begun: bool = True) -> None:
    """Raise the error that a failed outcome stands for."""
    code, reason, collision = outcome[:3]
    if not code:
        return
    if code is Code.REPLACED:
        raise ReplacedError(f"the move did not arrive: {reason}")
    if code is Code.INVALID:
        raise CommandError(reason)
    if code is Code.LOST and not has_begun:
        raise NotConnectedError(f"{reason}. Check that it runs, in the same namespace")
    if code is Code.OBSTRUCTED:
        raise ObstacleError(f"the move was stopped: {reason}. Move again to go around")
    if collision:
        message = f"the arm stopped at {reason}. Check what is in the way, or raise collision_force"
        error: ExecutionError = CollisionError(message, collision.force, collision.position)
    elif has_begun:
        advice = "" if code in (Code.INTERRUPTED, Code.LOST) else ". Check what is in the way"
        error = ExecutionError(f"the move ended early: {reason}{advice}")
    else:
        error = ExecutionError(reason)
    error.needs_recovery = outcome.needs_recovery
    raise error
