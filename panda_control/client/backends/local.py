"""The simulator and the controller in the caller's process. Time passes only inside calls."""

import dataclasses
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from panda_control.client.backends.backend import (
    GRIP_TIME,
    Backend,
    Goal,
    Joints,
    Target,
    grip_failure,
    move_failure,
)
from panda_control.client.backends.observers import Observer, make_observers
from panda_control.client.backends.rig import Rig
from panda_control.controller.collision_monitor import Collision
from panda_control.controller.execution import SETTLING_TIME, Code, Tolerances
from panda_control.controller.wrench_estimate import WrenchSensor
from panda_control.errors import ExecutionError
from panda_control.laws import ForceControl
from panda_control.laws.force import require_wrench
from panda_control.motion.surroundings import SceneState
from panda_control.trajectory import Trajectory
from panda_core.arms import Arm
from panda_core.cameras import Frame, cameras_of
from panda_core.errors import CommandError, ParameterError
from panda_core.render.photographer import Photographer, Shot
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
        self._photographer = Photographer(rig.simulator.settings.camera_quality)
        self._collisions: list[Collision] = []  # Of velocity commands.
        self._controller.on_collision = self._note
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
            raise ParameterError(
                f"there is no setting {min(unknown)}; choose from {', '.join(known)}"
            )
        viewer = NodeSettings.rules()["viewer"].checked("viewer", viewer)
        rig = Rig(model, arm=arm, **settings)
        sent = {name: loop.sent for name, loop in rig.loops.items()}
        return cls(rig, make_observers(rig.simulator, sent, viewer, video, record, force))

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

    def time(self) -> float:
        return self.simulator.state.time

    def situation(self) -> SceneState:
        with self._lock:
            return SceneState.of(self.simulator.data)

    def show(self, points: np.ndarray) -> None:
        """Only RViz draws a plan."""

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

    def glance(self) -> None:
        self.wait_until(lambda: False, self.simulator.period_ns / 1e9)

    def follow(self, trajectory: Trajectory, collision_force: float | None) -> Goal:
        with self._commanding():
            self._collisions = []
            execution = self._loop.start(trajectory, Tolerances(force=collision_force))

        def result() -> None:
            if execution.outcome and execution.outcome.code is not Code.SUCCESSFUL:
                raise move_failure(execution.outcome.reason)

        def cancel() -> None:
            with self._lock:
                if not execution.outcome:
                    self._controller.stop()

        return Goal(trajectory.end + 2 * SETTLING_TIME, lambda: execution.outcome, result, cancel)

    def grip(self, position: float, force: float) -> Goal:
        with self._commanding():
            goal = self._controller.grip(position, force)

        def result() -> float:
            gap = 2 * self._controller.gripper.position
            if goal.failure:
                raise grip_failure(gap, goal.failure)
            return gap

        def cancel() -> None:
            with self._lock:
                if not goal.done:
                    self._controller.gripper.stop("it was cancelled")

        return Goal(GRIP_TIME, lambda: goal.done, result, cancel)

    def set_target(self, target: Target) -> None:
        controller, wrench = self._controller, target.wrench
        if wrench is not None:
            require_wrench(wrench, controller.settings.max_force, controller.settings.max_moment)
        with self._commanding():
            self._collisions = []
            controller.set_target(target.pose[:3, 3], target.pose[:3, :3])
            if not target.is_plain or controller.law == ForceControl.name:
                controller.set_stiffness(target.stiffness)
                controller.set_wrench(np.zeros(6) if wrench is None else wrench)

    def jog(self, values: np.ndarray) -> Collision | None:
        with self._commanding():
            earlier, self._collisions = self._collisions, []
            if not earlier:
                self._controller.jog(values)
        return earlier[0] if earlier else None

    def _note(self, collision: Collision) -> None:
        if not self._controller.execution:
            self._collisions = [collision]

    def withdraw_target(self) -> None:
        with self._lock:
            self._collisions = []
            self._controller.withdraw_target()

    def set_gains(self, gains: Mapping[str, Any]) -> None:
        with self._commanding():
            self._controller.configure(dataclasses.replace(self._controller.settings, **gains))

    def set_contact_settings(self, values: Mapping[str, Any]) -> None:
        self.set_gains(values)

    def wrench(self) -> np.ndarray:
        sensor = self._sensor()
        with self._lock:
            return sensor.wrench()

    def tare(self) -> None:
        sensor = self._sensor()
        with self._lock:
            sensor.tare()

    def _sensor(self) -> WrenchSensor:
        """After a reset or a new payload, its first estimate takes a few milliseconds."""
        with self._lock:
            self._loop.sense()
        self.wait_until(lambda: self._controller.sensor.torques is not None, SETTLING_TIME)
        return self._controller.sensor

    def recover(self) -> None:
        """A simulator has no faults."""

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

    def set_joint(self, name: str, position: float) -> None:
        with self._lock:
            self._world.set_joints({name: position})

    def camera(self, name: str, width: int, height: int) -> Frame:
        with self._lock:
            scene, pose = self.scene, self.simulator.pose()
        shot = Shot(scene, pose, cameras_of(scene.model)[name], width, height)
        return self._photographer.take(shot)

    def reset(self) -> None:
        with self._lock:
            self._world.restore_objects()
            self.simulator.reset()

    def close(self) -> None:
        self._photographer.close()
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
