"""What a client can ask of an arm. Each command is whole, and inherits nothing from another."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol

import numpy as np

from panda_control.outcomes import Code, Ticket
from panda_core.arms import Arm
from panda_core.errors import CommandError
from panda_core.gripper import Gripper

PLAIN_TOPICS = ""  # The owner of all that comes on them.
ALL_CALLS = 2**62  # A withdrawal with this number leaves its owner no further command.
SETTLING_TIME = 3.0  # Seconds.
SPEED_SHARE = 0.99  # Of the velocity limit. The rest is left for tracking errors.
QUANTITIES = "position", "velocity", "acceleration"
_STOPPED_VELOCITY = 0.01
_LONG_LEASE = 5.0
_WIDTH_SLACK = 2.5e-4  # Metres. The client rounds the widest gap to a millimetre.


class RefusalError(CommandError):
    """A refusal that a client can tell from others by its outcome's `code`."""

    code = Code.REFUSED


class LimitError(RefusalError):
    """A value of a command is past its limit, whatever the arm is doing."""

    code = Code.INVALID


class LateError(RefusalError):
    """The arm is no longer where a move agrees with the one that it replaces."""

    code = Code.LATE


class EndedError(RefusalError):
    """The move that this one replaces has ended, or has met a collision."""

    code = Code.INTERRUPTED


def _for_each_joint(position: float, velocity: float) -> np.ndarray:
    return np.tile([[position], [velocity], [math.inf]], 7)


@dataclass
class Tolerances:
    """Largest errors, (3, 7), of position, velocity and acceleration, and seconds to settle.

    The defaults are wide enough for a soft arm with a load, and give up at an obstacle.
    `force` is the collision threshold in N, or None for the server's own.
    """

    path: np.ndarray = field(default_factory=lambda: _for_each_joint(0.15, math.inf))
    goal: np.ndarray = field(default_factory=lambda: _for_each_joint(0.05, _STOPPED_VELOCITY))
    goal_time: float = SETTLING_TIME
    force: float | None = None

    def threshold(self, default: float) -> float:
        """A `default` of zero is none."""
        return self.force or default or math.inf


@dataclass(frozen=True, eq=False)
class Command:
    """`owner` names the client, which gives its calls rising numbers as they are made."""

    _: KW_ONLY
    owner: str = PLAIN_TOPICS
    number: int = 0

    @property
    def key(self) -> tuple[str, int]:
        return self.owner, self.number

    @property
    def lease(self) -> float:
        """The seconds for which the command outlasts its owner's last sign of life."""
        return math.inf


@dataclass(frozen=True, eq=False)
class Points(Command):
    """`times` and `points` are as for `Trajectory`. They count from the stamp `start`, or now."""

    times: np.ndarray
    points: np.ndarray
    start: float | None = None


@dataclass(frozen=True, eq=False)
class StreamPart(Points):
    """The next few points of a path whose end is not known yet."""


@dataclass(frozen=True, eq=False)
class Move(Points):
    """A whole trajectory.

    If it exceeds `speed_share` of a velocity limit, it is slowed, or refused if it `keeps_time`.
    A move that `replaces` its owner's running one, by that one's number, is never slowed. It has a
    `start` in the past, and must agree with the running move until it is in force.
    """

    tolerances: Tolerances = field(default_factory=Tolerances)
    speed_share: float = SPEED_SHARE
    keeps_time: bool = False
    replaces: int = 0


@dataclass(frozen=True, eq=False)
class Target(Command):
    """A pose for Cartesian impedance to pull towards, and a wrench to exert, (6,).

    With no `pose`, the TCP stays where it is. With no `stiffness`, (6,), that of the gains holds.
    Unless it is `moving`, no velocity is taken from the way between it and the target before.
    """

    pose: np.ndarray | None = None
    stiffness: np.ndarray | None = None
    wrench: np.ndarray | None = None
    moving: bool = True

    @property
    def lease(self) -> float:
        # A pose alone is an end of its own, so it may outlast a program that is only busy.
        return 0.35 if self.wrench is not None and self.wrench.any() else _LONG_LEASE


@dataclass(frozen=True, eq=False)
class JointTarget(Command):
    """Angles for joint impedance to pull towards. All are (7,), and None takes the arm's gains.

    Unless it is `moving`, no velocity is taken from the way between it and the target before.
    """

    q: np.ndarray
    stiffness: np.ndarray | None = None
    damping: np.ndarray | None = None
    moving: bool = True

    @property
    def lease(self) -> float:
        return _LONG_LEASE


@dataclass(frozen=True, eq=False)
class HybridTarget(JointTarget):
    """Angles for hybrid joint impedance, whose further gains are (6,). None takes DROID's gains."""

    cartesian_stiffness: np.ndarray | None = None
    cartesian_damping: np.ndarray | None = None


class Torques(Command):
    """The owner's control law answers each state, until it sends no more."""

    @property
    def lease(self) -> float:
        return _LONG_LEASE


@dataclass(frozen=True, eq=False)
class Velocity(Command):
    """A twist (6,) of the TCP, or joint velocities (7,). It lapses after `velocity_timeout`."""

    values: np.ndarray
    in_tool_axes: bool = False


@dataclass(frozen=True, eq=False)
class Grip(Command):
    """`position` is half the gap, and `force` is one finger's. A force of zero takes the default.

    Unless it `holds`, fingers that meet something on their way in stop there, and it fails.
    """

    position: float
    force: float = 0.0
    holds: bool = True

    def require_valid(self, gripper: Gripper) -> None:
        if not 0 <= self.position <= gripper.widest / 2 + _WIDTH_SLACK:
            raise LimitError(
                f"position is one finger's, half the gap: 0 to {gripper.widest / 2:.4g} m, "
                f"not {self.position:g}"
            )
        if not 0 <= self.force < math.inf:
            raise LimitError(f"max_effort must be 0 or more, not {self.force:g}")


class Withdrawal(Command):
    """Ends each of the owner's commands that has a lower number, even one that arrives later."""


class Stop(Withdrawal):
    """A withdrawal that also brings a floating arm to rest, and holds it."""


class Reset(Withdrawal):
    """A withdrawal after a reset of the world, which also ends the declared payload and a tare."""


class Cancel(Command):
    """Ends the one command that has the same key."""


class Inquiry(Command):
    """Asks how the command with the same key is going, and shows that its owner is alive."""


class Runner(Protocol):
    """Carries out an arm's commands: the controller, or the bridge. A CommandError refuses one."""

    @property
    def time(self) -> float:
        """The time on the arm's clock."""

    @property
    def arm(self) -> Arm: ...

    @property
    def joints(self) -> tuple[str, ...]: ...

    @property
    def gap(self) -> float:
        """The distance between the fingers."""

    @property
    def is_ready(self) -> bool:
        """False for the moments in which it can neither take a command nor say why not."""

    @property
    def needs_recovery(self) -> bool: ...

    def check(self, move: Move) -> Any:
        """What `start` takes in the move's place. This is slow, and so for another thread."""

    def start(self, command: Any) -> Ticket: ...

    def stop(self, reason: str) -> None:
        """Bring the arm to rest and hold it, whoever moves it."""
