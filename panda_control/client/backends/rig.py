"""The simulator and a controller for each arm, in one loop with no ROS."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.controller.controller import Controller
from panda_control.controller.execution import Execution, Tolerances
from panda_control.controller.gripper import GripperGoal
from panda_control.motion import checks
from panda_control.motion.planner import Planner
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.errors import ModelError
from sim_com_node import Simulator, State
from sim_com_node.settings import NodeSettings


class ArmLoop:
    """One arm's controller. Its commands reach the simulator `delay` periods late."""

    def __init__(
        self, simulator: Simulator, name: str, settings: ControllerSettings | None, delay: int
    ) -> None:
        self._simulator, self.name = simulator, name
        self.controller = Controller(settings, simulator.scene, name)
        self.command: np.ndarray | None = None
        self._in_flight: deque[tuple[np.ndarray, int]] = deque(maxlen=delay + 1)
        self._checked_arm = self.controller.new_dynamics()
        self._scene, self._resets = simulator.scene, simulator.resets
        self._arm = simulator.scene.arm(name)

    def joints(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions, velocities and efforts of the seven joints, and of any fingers."""
        simulator = self._simulator
        if self._scene is not simulator.scene:
            self._scene, self._arm = simulator.scene, simulator.scene.arm(self.name)
        state, qpos, dofs = simulator.sensed, self._arm.qpos, self._arm.dofs
        return state.qpos[qpos], state.qvel[dofs], state.effort[dofs]

    def answer(self) -> np.ndarray:
        """Show the controller the present state, and return its command."""
        self._notice_reset()
        return self.controller.update(self._simulator.state.time, *self.joints())

    def sense(self) -> None:
        """As `answer`, but a released controller only goes on with its wrench."""
        if self.controller.settings.mode != "released":
            self.answer()
        else:
            self._notice_reset()
            q, dq, effort = (row[:7] for row in self.joints())
            self.controller.sensor.observe(self._simulator.state.time, q, dq, effort)

    def _notice_reset(self) -> None:
        if self._resets != self._simulator.resets:
            self._resets = self._simulator.resets
            self.controller.forget_state()

    def send(self) -> None:
        """`command` is then what the controller sent, if anything."""
        self.command = None
        if self.controller.settings.mode == "released":
            self.sense()
        else:
            self._in_flight.append((self.answer(), self._simulator.state.time_ns))
            self.command, answered_ns = self._in_flight[0]
            self._simulator.command(self.command, False, True, answered_ns, self.name)

    def sent(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The last command, and the reference that it served."""
        return self.command, self.controller.reference

    def start(self, trajectory: Trajectory, tolerances: Tolerances | None = None) -> Execution:
        departure, tolerances = self.controller.departure(), tolerances or Tolerances()
        accepted = checks.accept(
            trajectory.times,
            trajectory.points,
            departure.sample,
            self._checked_arm,
            tolerances.path[0],
        )
        return self.controller.follow(accepted, departure, tolerances, can_wait=True)


class Rig:
    """`loops` has every arm, and the other members are about `arm`, or the only one.

    `start` is that arm's posture. `simulation` holds settings of the simulator, whose defaults are
    those of its node. `watch` is called after each period.
    """

    def __init__(
        self,
        model: str | Path = "",
        settings: ControllerSettings | None = None,
        delay: int = 0,
        start: ArrayLike | None = None,
        arm: str = "",
        **simulation: Any,
    ) -> None:
        self.simulator = simulator = Simulator(NodeSettings(model=str(model), **simulation))
        own = simulator.scene.arm(arm)
        if overlap := simulator.scene.overlap_at_start(simulator.settings.keyframe):
            raise ModelError(overlap)
        self.loops = {
            each.name: ArmLoop(simulator, each.name, settings, delay)
            for each in simulator.scene.arms
        }
        self.loop = loop = self.loops[own.name]
        self.controller, self.joints, self.start = loop.controller, loop.joints, loop.start
        if start is not None:
            simulator.data.qpos[own.qpos[:7]] = start
            simulator.refresh()
        self.watch: Callable[[State], object] = lambda state: None
        self.periods = 0
        self.step()

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.simulator.scene, arm=self.loop.name)

    @property
    def q(self) -> np.ndarray:
        """The positions of the seven joints, and of any fingers."""
        return self.joints()[0]

    def step(self) -> None:
        """One control period."""
        for loop in self.loops.values():
            loop.send()
        self.periods += 1
        self.watch(self.simulator.step())

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds * 1e9 / self.simulator.period_ns)):
            self.step()

    def follow(self, trajectory: Trajectory, tolerances: Tolerances | None = None) -> Execution:
        execution = self.start(trajectory, tolerances)
        while not execution.outcome:
            self.step()
        return execution

    def grip(self, position: float, force: float = 0.0) -> GripperGoal:
        goal = self.controller.grip(position, force)
        while not goal.done:
            self.step()
        return goal
