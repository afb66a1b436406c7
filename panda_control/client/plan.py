"""`Plan`: a move that has been worked out, and has not begun."""

from collections.abc import Collection

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion.planner import Planner
from panda_control.trajectory import Trajectory
from panda_core.spatial import brief

_ROW_PERIOD = 0.005  # Seconds at full speed.
_SAME_START = 0.005  # Radians.


class Plan:
    """`duration` is in seconds. `q`, (n, 7), and the TCP's `poses`, (n, 4, 4), are even in time."""

    def __init__(
        self,
        planner: Planner,
        fastest: Trajectory,
        speed: float,
        touch: Collection[str],
        max_tilt: float | None = None,
    ) -> None:
        self._fastest, self._speed, self.touch = fastest, speed, touch
        self._is_unbounded = max_tilt is None and not planner.is_loaded
        self._arm = planner.arm.robot.joints, planner.arm.base_pose.tolist()
        self.duration = fastest.end / speed
        self.q = fastest.positions(np.linspace(0, fastest.end, int(fastest.end / _ROW_PERIOD) + 2))
        self.poses = np.array([planner.tcp_pose(q) for q in self.q])

    def __repr__(self) -> str:
        points = self.poses[:, :3, 3]
        way = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
        return (
            f"<Plan of {self.duration:.2f} s: the TCP goes {way:.3f} m, from {brief(points[0])} "
            f"to {brief(points[-1])}>"
        )

    def trajectory(self, planner: Planner, start: np.ndarray) -> Trajectory:
        """The plan at its speed. Raises PlanningError if it is out of date."""
        fastest = self._fastest
        if (planner.arm.robot.joints, planner.arm.base_pose.tolist()) != self._arm:
            raise PlanningError("the plan is another arm's")
        if (way := np.abs(start[:7] - fastest.points[0, 0]).max()) > _SAME_START:
            raise PlanningError(f"the plan is out of date: the arm is {way:.3f} rad from its start")
        if cause := planner.obstacle(start, fastest, self.touch) or (
            self._is_unbounded and planner.excess_tilt(start, fastest)
        ):
            raise PlanningError(f"the plan is out of date: {cause}; plan again")
        return fastest.stretched(1 / self._speed)
