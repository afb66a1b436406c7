"""Works a `Panda`'s gripper as DROID does: it heads for a position, and holds what it meets."""

from panda_control import ExecutionError, Panda
from panda_control.client.motion import Motion

GRIPPER_STEP = 0.25  # Of the whole travel, for a "velocity" of 1.
_SAME, _LETTING_GO = 0.01, 0.03  # Of the whole travel.


class PositionGripper:
    """Positions run from 0, which is open, to 1. An arm with no gripper is always at 0."""

    def __init__(self, arm: Panda) -> None:
        self._arm, self._gripper = arm, arm.gripper
        self._motion: Motion | None = None
        self._goal: float | None = None  # None while it grasps.

    @property
    def position(self) -> float:
        gripper = self._gripper
        return min(max(1 - self._arm.width / gripper.widest, 0.0), 1.0) if gripper else 0.0

    def head_for(self, goal: float) -> None:
        """It returns at once. Only a later call finds that the fingers have met something."""
        if not self._gripper:
            return
        goal = round(goal) if self._gripper.cup else goal
        if self._motion and self._motion.has_ended():
            self.wait()
        if self._motion and self._goal is None:
            is_holding = self._motion.has_ended() and goal > self.position - _LETTING_GO
            if is_holding or goal > 1 - _SAME:
                return
        if goal > 1 - _SAME:
            self._grasp()
        elif self._goal is None or abs(goal - self._goal) > _SAME:
            self._go_to(goal)

    def wait(self) -> None:
        """Until the fingers have arrived, or hold something."""
        try:
            if self._motion:
                self._motion.wait()
        except ExecutionError:
            goal, self._motion, self._goal = self._goal, None, None
            if goal is None or goal < self.position:
                raise
            self._grasp()

    def forget(self) -> None:
        """After a stop, or before anything else works the gripper."""
        if self._motion:
            self._motion.cancel()
        self._motion = self._goal = None

    def _go_to(self, goal: float) -> None:
        assert self._gripper
        self.forget()
        gripper = self._gripper
        width = min(max((1 - goal) * gripper.widest, gripper.narrowest), round(gripper.widest, 3))
        try:
            self._motion, self._goal = self._arm.open(width, wait=False), goal
        except ExecutionError:
            if goal < self.position:
                raise
            self._grasp()  # The fingers have only just caught hold.

    def _grasp(self) -> None:
        self.forget()
        self._motion = self._arm.grasp(allow_empty=True, wait=False)
