"""One trajectory being followed, judged by the tolerances of FollowJointTrajectory."""

from collections.abc import Callable, Sequence

import numpy as np

from panda_control.commands import QUANTITIES, Tolerances
from panda_control.outcomes import Code, Collision, Outcome, Ticket
from panda_control.trajectory import Trajectory

_AFTER_RETREAT = 0.1  # Seconds.


class Execution(Ticket):
    """The ticket of a move. `trajectory`'s time zero is `origin`.

    `progress` has the time of the last state, with the desired and the actual sample.
    """

    def __init__(
        self,
        trajectory: Trajectory,
        origin: float,
        tolerances: Tolerances,
        joints: Sequence[str],
        halt: Callable[[], object],
    ) -> None:
        super().__init__(halt=halt)
        self.trajectory, self.origin, self.tolerances = trajectory, origin, tolerances
        self.joints = joints
        self.progress: tuple[float, np.ndarray, np.ndarray] | None = None
        self.collision: Collision | None = None

    def give_way(self, retreat: Trajectory, origin: float, collision: Collision) -> None:
        """The move has failed, but ends only with `retreat`, so that the arm is then at rest."""
        self.trajectory, self.origin, self.collision = retreat, origin, collision
        self.is_failing = True

    def interrupt(self, reason: str) -> None:
        if self.collision:
            self.end(Outcome.of(self.collision))
        super().interrupt(reason)

    def judge(self, time: float, desired: np.ndarray, actual: np.ndarray) -> None:
        """Both samples are (3, 7)."""
        self.progress = time, desired, actual
        overtime = time - self.origin - self.trajectory.end
        if self.collision:
            if overtime >= _AFTER_RETREAT:
                self.end(Outcome.of(self.collision))
            return
        error, allowed = (
            desired - actual,
            self.tolerances.path if overtime < 0 else self.tolerances.goal,
        )
        beyond = np.abs(error) > allowed
        if not np.count_nonzero(beyond):
            if overtime >= 0:
                self.end(Outcome())
        elif not 0 <= overtime <= self.tolerances.goal_time:
            row, joint = np.argwhere(beyond)[0]
            kind = "path" if overtime < 0 else "goal"
            code = Code.PATH_TOLERANCE_VIOLATED if overtime < 0 else Code.GOAL_TOLERANCE_VIOLATED
            reason = (
                f"the {QUANTITIES[row]} of {self.joints[joint]} is off by {error[row, joint]:.3g}, "
                f"past its {kind} tolerance of {allowed[row, joint]:g}"
            )
            self.end(Outcome(code, reason))
