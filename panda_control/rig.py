"""The simulator and the controller in one loop, with no ROS: for tests, tuning and benchmarks."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.arm import DEFAULT_SPEED, Arm
from panda_control.controller import Controller
from panda_control.errors import ExecutionError
from panda_control.execution import Execution, Tolerances
from panda_control.laws.gripper import GripperGoal
from panda_control.motion import checks
from panda_control.motion.planner import Planner
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from sim_com_node import Simulator, State
from sim_com_node.settings import NodeSettings


class Rig:
    """Commands reach the simulator `delay` periods late. `watch` is called after each period.

    `start` is the arm's posture. `simulation` holds settings of the simulator, whose defaults are
    those of its node.
    """

    def __init__(
        self,
        model: str = "",
        settings: ControllerSettings | None = None,
        delay: int = 0,
        start: ArrayLike | None = None,
        **simulation: Any,
    ) -> None:
        self.controller = Controller(settings)
        self.simulator = Simulator(NodeSettings(model=model, **simulation))
        if start is not None:
            self.simulator.data.qpos[:7] = start
            self.simulator.refresh()
        self.planner = Planner(model)
        self.watch: Callable[[State], object] = lambda state: None
        self._in_flight: deque[tuple[np.ndarray, int]] = deque(maxlen=delay + 1)
        self._arm = self.controller.new_dynamics()
        self.step()

    @property
    def q(self) -> np.ndarray:
        """The nine joint positions."""
        return self.simulator.state.qpos[:9]

    def step(self) -> None:
        state = self.simulator.state
        joints = state.qpos[:9], state.qvel[:9], state.effort[:9]
        self._in_flight.append((self.controller.update(state.time, *joints), state.time_ns))
        command, answered_ns = self._in_flight[0]
        self.simulator.command(command, includes_gravity=True, answered_ns=answered_ns)
        self.watch(self.simulator.step())

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds * 1e9 / self.simulator.period_ns)):
            self.step()

    def start(self, trajectory: Trajectory, tolerances: Tolerances | None = None) -> Execution:
        departure, tolerances = self.controller.departure(), tolerances or Tolerances()
        accepted = checks.accept(
            trajectory.times, trajectory.points, departure.sample, self._arm, tolerances.path[0]
        )
        return self.controller.follow(accepted, departure, tolerances, can_wait=True)

    def follow(self, trajectory: Trajectory, tolerances: Tolerances | None = None) -> Execution:
        execution = self.start(trajectory, tolerances)
        while not execution.outcome:
            self.step()
        return execution

    def grip(self, position: float, force: float = 0.0) -> GripperGoal:
        goal = self.controller.gripper.command(position, force)
        while not goal.done:
            self.step()
        return goal


class RigArm(Arm):
    """The client's calls, on a rig."""

    def __init__(self, rig: Rig, speed: float = DEFAULT_SPEED) -> None:
        super().__init__(rig.planner, speed)
        self._rig = rig

    def _positions(self) -> np.ndarray:
        return self._rig.q

    _resting_positions = _positions

    def _follow(self, trajectory: Trajectory, timeout: float | None) -> None:
        if (outcome := self._rig.follow(trajectory).outcome) and outcome.code:
            raise ExecutionError(outcome.reason)

    def _grip(self, position: float, force: float, timeout: float | None) -> float:
        if failure := self._rig.grip(position, force).failure:
            raise ExecutionError(failure)
        return self.width
