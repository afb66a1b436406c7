"""Why a motion did not happen. Each message says what to do about it."""

from panda_core.errors import PandaError


class NotConnectedError(PandaError):
    """No simulator or arm answers."""


class PlanningError(PandaError):
    """The move is out of reach, would collide or would break a limit. Nothing has moved."""


class ExecutionError(PandaError):
    """The controller refused the move, or ended it early. The arm is holding still."""


class GraspError(ExecutionError):
    """The fingers closed on nothing, or on something of the wrong width."""


class PandaTimeoutError(ExecutionError, TimeoutError):
    """The call ran out of time, and its motion was cancelled."""
