"""The simulator and the controller in one loop, with no ROS."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.controller import Controller
from panda_control.execution import Execution, Tolerances
from panda_control.laws.gripper import GripperGoal
from panda_control.motion import checks
from panda_control.motion.planner import Planner
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.errors import ModelError
from panda_core.model import has_panda
from panda_core.robot import ARM_JOINTS, FINGER_JOINTS
from sim_com_node import Simulator, State
from sim_com_node.settings import NodeSettings


class Rig:
    """Commands reach the simulator `delay` periods late. `watch` is called after each period.

    `start` is the arm's posture. `simulation` holds settings of the simulator, whose defaults are
    those of its node.
    """

    def __init__(
        self,
        model: str | Path = "",
        settings: ControllerSettings | None = None,
        delay: int = 0,
        start: ArrayLike | None = None,
        **simulation: Any,
    ) -> None:
        self.simulator = simulator = Simulator(NodeSettings(model=str(model), **simulation))
        if not has_panda(simulator.model) or simulator.model.nu != 8:
            raise ModelError(f"{model} must hold one Panda with its hand, and no other actuator")
        self.controller = Controller(settings)
        joints = [simulator.joint_names.index(name) for name in ARM_JOINTS + FINGER_JOINTS]
        self._qpos, self._dofs = simulator.joint_qpos[joints], simulator.joint_dofs[joints]
        if start is not None:
            simulator.data.qpos[self._qpos[:7]] = start
            simulator.refresh()
        self.command: np.ndarray | None = None
        self.watch: Callable[[State], object] = lambda state: None
        self._in_flight: deque[tuple[np.ndarray, int]] = deque(maxlen=delay + 1)
        self._arm = self.controller.new_dynamics()
        self.step()

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.simulator.settings.model)

    @property
    def q(self) -> np.ndarray:
        """The nine joint positions."""
        return self.joints()[0]

    def joints(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions, velocities and efforts of the nine joints."""
        state = self.simulator.state
        return state.qpos[self._qpos], state.qvel[self._dofs], state.effort[self._dofs]

    def answer(self) -> np.ndarray:
        """Show the controller the present state, and return its command."""
        return self.controller.update(self.simulator.state.time, *self.joints())

    def step(self) -> None:
        """One control period. `command` is then what the controller sent for it, if anything."""
        self.command = None
        if self.controller.settings.mode != "released":
            self._in_flight.append((self.answer(), self.simulator.state.time_ns))
            self.command, answered_ns = self._in_flight[0]
            self.simulator.command(self.command, includes_gravity=True, answered_ns=answered_ns)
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
