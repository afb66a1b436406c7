"""The simulator and the controller in the caller's process. Time passes only inside calls."""

import dataclasses
import math
import threading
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
from panda_control.trajectory import Trajectory
from panda_core.arms import Arm
from panda_core.errors import CommandError, ParameterError
from panda_core.scene import Scene
from panda_core.spatial import pose_from, position_and_quaternion
from sim_com_node import Simulator, SimulatorSettings
from sim_com_node.settings import NodeSettings
from sim_com_node.world import BodyState, SimulatedWorld


class LocalBackend(Backend):
    """`observers` see each control period. The first backend closes them, and others share them."""

    def __init__(
        self,
        rig: Rig,
        observers: Sequence[Observer] = (),
        first: "LocalBackend | None" = None,
        arm: str = "",
    ) -> None:
        super().__init__()
        self._rig, self._observers = rig, observers
        self._loop = rig.loops[arm] if arm else rig.loop
        self._controller = self._loop.controller
        # The clients of two arms may be in two threads, which then take turns to step both.
        self._lock: threading.RLock = first._lock if first else threading.RLock()
        self._world = SimulatedWorld(rig.simulator)
        self.must_be_closed = bool(observers) and not first

    @classmethod
    def create(
        cls,
        model: str | Path,
        arm: str,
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
        rig = Rig(model, arm=arm, **settings)
        return cls(rig, make_observers(rig, viewer, video, record, force))

    @property
    def simulator(self) -> Simulator:
        return self._rig.simulator

    @property
    def scene(self) -> Scene:
        return self.simulator.scene

    @property
    def arm(self) -> Arm:
        return self.scene.arm(self._loop.name)

    def joints(self) -> Joints:
        with self._lock:
            return Joints(*self._loop.joints()[:2])

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        rig, periods = self._rig, seconds * 1e9 / self.simulator.period_ns
        end = rig.periods + periods - 0.5
        while not condition():
            with self._lock:
                if rig.periods > end:
                    return False
                rig.step()
                for observer in self._observers:
                    observer.observe()
        return True

    def follow(self, trajectory: Trajectory, cut_short: CutShort) -> None:
        with self._commanding():
            execution = self._loop.start(trajectory)
        try:
            self.wait_until(lambda: execution.outcome or cut_short(), math.inf)
        finally:
            if not execution.outcome:
                with self._lock:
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
                with self._lock:
                    self._controller.gripper.stop("the fingers did not come to rest")
        gap = 2 * self._controller.gripper.position
        if goal.failure:
            raise grip_failure(gap, goal.failure)
        return gap

    def set_target(self, pose: np.ndarray) -> None:
        with self._commanding():
            self._controller.set_target(pose[:3, 3], pose[:3, :3])

    def withdraw_target(self) -> None:
        with self._lock:
            self._controller.withdraw_target()

    def set_gains(self, gains: Mapping[str, Any]) -> None:
        with self._commanding():
            self._controller.configure(dataclasses.replace(self._controller.settings, **gains))

    def enable_torque(self, enabled: bool) -> None:
        """A simulator always takes torques."""

    def of_arm(self, name: str) -> "LocalBackend":
        return LocalBackend(self._rig, self._observers, self, name)

    def add_object(self, name: str, mjcf: str, pose: np.ndarray) -> None:
        with self._lock:
            self._world.change(self.scene.with_object(name, mjcf, pose), name)

    def place_object(self, name: str, pose: np.ndarray) -> None:
        with self._lock:
            self._world.set_state(name, BodyState(*position_and_quaternion(pose)))

    def remove_object(self, name: str) -> None:
        with self._lock:
            self._world.change(self.scene.without(name))

    def object_pose(self, name: str) -> np.ndarray:
        with self._lock:
            return pose_from(*self._world.state_of(name)[:2])

    def reset(self) -> None:
        with self._lock:
            self._world.restore_objects()
            self.simulator.reset()

    def close(self) -> None:
        with ExitStack() as each_in_any_case:
            for observer in self._observers if self.must_be_closed else ():
                each_in_any_case.callback(observer.close)

    @contextmanager
    def _commanding(self) -> Iterator[None]:
        with self._lock:
            self._loop.answer()  # The program may have reset or stepped the simulator by itself.
            try:
                yield
            except CommandError as error:
                raise ExecutionError(str(error)) from None
