"""One trajectory being followed, judged by the tolerances of FollowJointTrajectory."""

from collections.abc import Callable, Sequence

import numpy as np

from panda_control.commands import QUANTITIES, EndedError, LateError, Move, Tolerances
from panda_control.outcomes import Code, Collision, Outcome, Ticket
from panda_control.trajectory import Trajectory

_AFTER_RETREAT = 0.1  # Seconds.
_SAME_SAMPLE = np.array([[1e-4], [1e-3], [0.05]])  # Radians, rad/s and rad/s².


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

    def note_span(self, move: Move) -> None:
        """The trajectory may have a way to the move's first point before that."""
        first = self.trajectory.times[-len(move.times) :][0]
        self.span = self.origin + float(first), self.origin + self.trajectory.end

    def require_agreement(self, trajectory: Trajectory, origin: float, time: float) -> None:
        """Raise unless another trajectory could take the place of this one at `time` unnoticed."""
        step = trajectory.sample(time - origin) - self.trajectory.sample(time - self.origin)
        if np.any(np.abs(step) > _SAME_SAMPLE):
            raise LateError("the arm has passed the place where it leaves the running move")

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


def replaced_by(move: Move, key: tuple[str, int] | None, ticket: Ticket | None) -> Execution:
    """The ticket of the command in force, which has `key`, if `move` may take over from it."""
    is_running = isinstance(ticket, Execution) and not (ticket.outcome or ticket.collision)
    if not is_running or key != (move.owner, move.replaces):
        raise EndedError("the move that it replaces has ended")
    assert isinstance(ticket, Execution)
    return ticket
