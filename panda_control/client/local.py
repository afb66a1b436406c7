"""The simulator and the controller in the caller's process. Time passes only inside calls."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from panda_control.client.backend import (
    GRIP_TIME,
    Backend,
    CutShort,
    Joints,
    grip_failure,
    move_failure,
)
from panda_control.client.observers import Observer, make_observers
from panda_control.errors import ExecutionError
from panda_control.execution import Code
from panda_control.rig import Rig
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError, ParameterError
from panda_core.model import find_model
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.settings import NodeSettings


class LocalBackend(Backend):
    """`observers` see each control period, and are closed with it."""

    def __init__(self, rig: Rig, observers: Sequence[Observer] = ()) -> None:
        super().__init__()
        self._rig, self._controller, self._observers = rig, rig.controller, observers
        self.must_be_closed = bool(observers)

    @classmethod
    def create(
        cls,
        model: str | Path,
        settings: Mapping[str, Any],
        viewer: str,
        video: str | Path | None,
        record: str | Path | None,
        force: bool,
    ) -> "LocalBackend":
        """See `Panda.simulated`."""
        known = SimulatorSettings.rules()
        if unknown := settings.keys() - known.keys():
            raise ParameterError(f"there is no {min(unknown)}; choose from {', '.join(known)}")
        viewer = NodeSettings.rules()["viewer"].checked("viewer", viewer)
        scene = find_model(model)
        rig = Rig(scene, ControllerSettings(model=str(scene)), **settings)
        return cls(rig, make_observers(rig, viewer, video, record, force))

    @property
    def simulator(self) -> Simulator:
        return self._rig.simulator

    def joints(self) -> Joints:
        return Joints(*self._rig.joints()[:2])

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        rig, periods = self._rig, seconds * 1e9 / self.simulator.period_ns
        while not condition():
            if periods < 0.5:
                return False
            rig.step()
            for observer in self._observers:
                observer.observe()
            periods -= 1
        return True

    def follow(self, trajectory: Trajectory, cut_short: CutShort) -> None:
        with self._commanding():
            execution = self._rig.start(trajectory)
        try:
            self.wait_until(lambda: execution.outcome or cut_short(), math.inf)
        finally:
            if not execution.outcome:
                self._controller.stop()
        if execution.outcome and execution.outcome.code is not Code.SUCCESSFUL:
            raise move_failure(execution.outcome.reason)

    def grip(self, position: float, force: float, cut_short: CutShort) -> float:
        with self._commanding():
            goal = self._controller.grip(position, force)
        try:
            self.wait_until(lambda: goal.done or cut_short(), GRIP_TIME)
        finally:
            if not goal.done:
                self._controller.gripper.stop("the fingers did not come to rest")
        gap = 2 * self._controller.gripper.position
        if goal.failure:
            raise grip_failure(gap, goal.failure)
        return gap

    def set_target(self, pose: np.ndarray) -> None:
        with self._commanding():
            self._controller.set_target(pose[:3, 3], pose[:3, :3])

    def withdraw_target(self) -> None:
        self._controller.withdraw_target()

    def set_gains(self, gains: Mapping[str, Any]) -> None:
        with self._commanding():
            self._controller.configure(dataclasses.replace(self._controller.settings, **gains))

    def enable_torque(self, enabled: bool) -> None:
        """A simulator always takes torques."""

    def close(self) -> None:
        with ExitStack() as each_in_any_case:
            for observer in self._observers:
                each_in_any_case.callback(observer.close)

    @contextmanager
    def _commanding(self) -> Iterator[None]:
        self._rig.answer()  # The program may have reset or stepped the simulator by itself.
        try:
            yield
        except CommandError as error:
            raise ExecutionError(str(error)) from None
