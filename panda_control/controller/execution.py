"""One trajectory being followed, judged by the tolerances of FollowJointTrajectory."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from panda_control.trajectory import Trajectory

STOPPED_VELOCITY = 0.01
SETTLING_TIME = 3.0
AFTER_RETREAT = 0.1  # Seconds.
QUANTITIES = "position", "velocity", "acceleration"


class Code(enum.IntEnum):
    """The action's result codes."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Outcome(NamedTuple):
    code: Code
    reason: str = ""


def _for_each_joint(position: float, velocity: float) -> np.ndarray:
    return np.tile([[position], [velocity], [math.inf]], 7)


@dataclass
class Tolerances:
    """Largest errors, (3, 7), of position, velocity and acceleration, and seconds to settle.

    The defaults are wide enough for a soft arm with a load, and give up at an obstacle.
    `force` is the collision threshold in N, or None for the server's own.
    """

    path: np.ndarray = field(default_factory=lambda: _for_each_joint(0.15, math.inf))
    goal: np.ndarray = field(default_factory=lambda: _for_each_joint(0.05, STOPPED_VELOCITY))
    goal_time: float = SETTLING_TIME
    force: float | None = None

    def threshold(self, default: float) -> float:
        """A `default` of zero is none."""
        return self.force or default or math.inf


class Execution:
    """`trajectory`'s time zero is `origin`. `outcome` is None for as long as it runs."""

    def __init__(
        self, trajectory: Trajectory, origin: float, tolerances: Tolerances, joints: Sequence[str]
    ) -> None:
        self.joints = joints
        self.trajectory, self.origin, self._tolerances = trajectory, origin, tolerances
        self.outcome: Outcome | None = None
        self._verdict: Outcome | None = None

    def give_way(self, retreat: Trajectory, origin: float, collision: object) -> None:
        """It has failed, but ends only with `retreat`, so that its client finds the arm at rest."""
        self.trajectory, self.origin = retreat, origin
        self._verdict = Outcome(Code.PATH_TOLERANCE_VIOLATED, str(collision))

    def end(self, reason: str) -> None:
        self.outcome = self.outcome or self._verdict or Outcome(Code.INVALID_GOAL, reason)

    def judge(self, time: float, error: np.ndarray) -> None:
        """`error` is (3, 7): desired less actual."""
        overtime = time - self.origin - self.trajectory.end
        if self._verdict:
            self.outcome = self._verdict if overtime >= AFTER_RETREAT else None
            return
        allowed = self._tolerances.path if overtime < 0 else self._tolerances.goal
        beyond = np.abs(error) > allowed
        if not np.count_nonzero(beyond):
            if overtime >= 0:
                self.outcome = Outcome(Code.SUCCESSFUL)
        elif not 0 <= overtime <= self._tolerances.goal_time:
            row, joint = np.argwhere(beyond)[0]
            kind = "path" if overtime < 0 else "goal"
            self.outcome = Outcome(
                Code.PATH_TOLERANCE_VIOLATED if overtime < 0 else Code.GOAL_TOLERANCE_VIOLATED,
                f"the {QUANTITIES[row]} of {self.joints[joint]} is off by {error[row, joint]:.3g}, "
                f"past its {kind} tolerance of {allowed[row, joint]:g}",
            )
