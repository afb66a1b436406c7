"""The robot's modes, and what each means for a motion and for a recovery."""

import enum

import numpy as np

from panda_control.outcomes import Code, Collision, Outcome
from panda_core.errors import CommandError
from panda_core.robot import ROBOTS, Robot

_AT_LIMIT = 0.001  # Radians.


class Mode(enum.IntEnum):
    """libfranka's robot modes."""

    OTHER = 0
    IDLE = 1
    MOVE = 2
    GUIDING = 3
    REFLEX = 4
    USER_STOPPED = 5
    RECOVERING = 6


class ControlEndedError(Exception):
    """The robot has ended our control, as it does after a reflex or a user stop."""


REFLEX = "the robot's reflex stopped it"
LEFT_ITS_CONTROLLER = "the robot left its controller, as after a user stop"
STOPPED_IN: dict[int, str] = {
    Mode.GUIDING: "the robot was guided by hand",
    Mode.REFLEX: REFLEX,
    Mode.USER_STOPPED: "the robot's user stop was pressed",
    Mode.RECOVERING: "the robot recovered from an error by itself",
}
# In these modes the robot refuses a recovery, and that ends some of the drivers.
_BARS_RECOVERY: dict[int | None, str] = {
    Mode.OTHER: "the robot is not ready; unlock its joints in Desk first",
    Mode.GUIDING: "the robot is being guided by hand; let go of it first",
    # An FR3 may report locked joints as a user stop too.
    Mode.USER_STOPPED: "the robot's user stop is pressed; release it first, and unlock the joints",
    Mode.RECOVERING: "the robot is recovering already; wait for it first",
}


def require_usable(mode: int | None) -> None:
    """Raise a CommandError with the remedy, if the robot waits for a person."""
    if mode in _BARS_RECOVERY:
        raise CommandError(_BARS_RECOVERY[mode])


def require_recoverable(mode: int | None, q: np.ndarray, robot: Robot) -> None:
    require_usable(mode)
    lower, upper = ROBOTS[robot.name].joint_range  # The robot knows nothing of our scene.
    at_limit = (q < lower + _AT_LIMIT) | (q > upper - _AT_LIMIT)
    if mode == Mode.REFLEX and at_limit.any():
        joint = robot.joints[at_limit.argmax()]
        raise CommandError(f"{joint} is at its limit; recover from that in Desk first")


def reflex_after(collision: Collision) -> Outcome:
    """How a move ends if the robot's reflex was quicker than our own retreat."""
    reason = f"{collision}; {REFLEX}, so it needs a recovery"
    return Outcome(Code.PATH_TOLERANCE_VIOLATED, reason, collision, needs_recovery=True)
