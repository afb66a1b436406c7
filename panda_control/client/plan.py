"""`Plan`: a move that has been worked out, and has not begun."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from panda_control.client.state import ArmModel
from panda_control.errors import PlanningError
from panda_control.motion.following import same_start
from panda_control.motion.planner import Planner
from panda_control.trajectory import Trajectory
from panda_core.spatial import brief

_ROW_PERIOD = 0.005  # Seconds at full speed.
_SAME_START = 0.005  # Radians.


class Plan:
    """A planned move, with its `duration`, `start`, `end`, angles `q` and TCP `poses`.

    `duration` is in seconds. The rows of `q`, (n, 7), and of `poses`, (n, 4, 4), are evenly spaced
    in time. `start` and `end` are the first and the last row of `q`.
    """

    def __init__(
        self,
        planner: Planner,
        model: Callable[[], ArmModel],
        fastest: Trajectory,
        speed: float,
        touch: Collection[str],
        max_tilt: float | None = None,
        is_from_elsewhere: bool = False,
    ) -> None:
        self._fastest, self.speed, self.touch, self.max_tilt = fastest, speed, touch, max_tilt
        self._is_unbounded = max_tilt is None and not planner.is_loaded
        self._is_from_elsewhere, self._model = is_from_elsewhere, model
        self._arm = planner.arm.robot.joints, planner.arm.base_pose.tolist()
        self.duration = fastest.end / speed
        self.start, self.end = fastest.points[0, 0].copy(), fastest.points[-1, 0].copy()

    @cached_property
    def q(self) -> np.ndarray:
        seconds = self._fastest.end
        return self._fastest.positions(np.linspace(0, seconds, int(seconds / _ROW_PERIOD) + 2))

    @cached_property
    def poses(self) -> np.ndarray:
        return self._model().fk(self.q)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"poses": self.poses, "_model": None}

    def __repr__(self) -> str:
        points = self.poses[:, :3, 3]
        way = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
        return (
            f"<Plan of {self.duration:.2f} s: the TCP goes {way:.3f} m, from {brief(points[0])} "
            f"to {brief(points[-1])}>"
        )

    def trajectory(self, planner: Planner, start: np.ndarray, speed: float) -> Trajectory:
        """Return the plan's trajectory at `speed`.

        A plan that is out of date raises PlanningError.
        """
        fastest = self._fastest
        if (planner.arm.robot.joints, planner.arm.base_pose.tolist()) != self._arm:
            raise PlanningError("the plan is another arm's")
        if (way := np.abs(start[:7] - fastest.points[0, 0]).max()) > _SAME_START:
            if not self._is_from_elsewhere or way > same_start(planner.has_bridge):
                raise PlanningError(
                    f"the plan is out of date: the arm is {way:.3f} rad from its start"
                )
            # Friction or a load has kept the arm a little from the end of the plan before.
            fastest = planner.to_joints(start, fastest.points[0, 0], self.touch).then(fastest)
        if cause := planner.obstacle(start, fastest, self.touch) or (
            self._is_unbounded and planner.excess_tilt(start, fastest)
        ):
            raise PlanningError(f"the plan is out of date: {cause}; plan again")
        return fastest.stretched(1 / speed)
