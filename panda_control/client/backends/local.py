"""The simulator and the controller in the caller's process. Time passes only inside calls."""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from panda_control.client.backends.backend import Backend, Joints, Survey, WorldPort
from panda_control.client.backends.observers import Observer, make_observers
from panda_control.client.backends.rig import Rig
from panda_control.client.control_law import ControlLaw
from panda_control.commands import SETTLING_TIME, Cancel, Command, Withdrawal
from panda_control.motion.surroundings import SceneState
from panda_control.outcomes import Outcome, Ticket
from panda_control.safety.limits import SafetyLimits
from panda_control.samples import Sample
from panda_control.settings import ContactSettings, ControllerSettings
from panda_core.cameras import Frame, View, cameras_of
from panda_core.render.photographer import Photographer, Shot
from panda_core.scene import Scene
from panda_core.scene.attachments import Attachment
from panda_core.scene.notes import tell_once
from panda_core.spatial import pose_from, position_and_quaternion
from sim_com_node import Simulator
from sim_com_node.claims import Claim
from sim_com_node.settings import NodeSettings
from sim_com_node.world import BodyState, SimulatedWorld


class LocalWorld(WorldPort):
    """Compiling and drawing hold up no arm. Changes take turns, since each builds on the last."""

    def __init__(self, rig: Rig, arm_name: str) -> None:
        self._simulator, self._lock, self.arm_name = rig.simulator, rig.lock, arm_name
        self._objects, self._changing = SimulatedWorld(rig.simulator, rig.lock), threading.RLock()
        self.photographer = Photographer()
        self._board, self._claimed = rig.board, set[str]()

    def of_arm(self, name: str) -> "LocalWorld":
        world = copy.copy(self)
        world.arm_name, world._claimed = name, set()
        world.photographer = Photographer()
        return world

    @property
    def scene(self) -> Scene:
        return self._simulator.scene

    @property
    def placings(self) -> int:
        return self._simulator.placings

    def survey(self) -> Survey:
        with self._lock:
            state = SceneState.of(self._simulator.data)
            claims = self._board.standing()
            return Survey(self.scene, state, claims, self._board.count, self.placings)

    def claim(self, claim: Claim) -> Survey:
        with self._lock:
            self._board.post(claim)
            self._claimed.add(claim.key)
            return self.survey()

    def release(self, key: str) -> None:
        with self._lock:
            self._board.post(Claim(key))
            self._claimed.discard(key)

    def close(self) -> None:
        for key in list(self._claimed):
            self.release(key)
        self.photographer.close()

    def add(self, name: str, mjcf: str, pose: np.ndarray) -> None:
        with self._changing:
            self._objects.change(self.scene.with_object(name, mjcf, pose), name)

    def place(self, name: str, pose: np.ndarray) -> None:
        with self._changing:
            self._objects.set_state(name, BodyState(*position_and_quaternion(pose)))

    def remove(self, name: str) -> None:
        with self._changing:
            self._objects.change(self.scene.without(name))

    def attach(self, attachment: Attachment) -> None:
        with self._changing:
            self._objects.change(self.scene.attached(attachment))

    def detach(self, name: str) -> None:
        with self._changing:
            self._objects.change(self.scene.detached(name, self.arm_name))

    def pose(self, name: str) -> np.ndarray:
        with self._lock:
            return pose_from(*self._objects.state_of(name)[:2])

    def set_joint(self, name: str, position: float) -> None:
        with self._lock:
            self._objects.set_joints({name: position})

    def camera(self, name: str, view: View) -> Frame:
        with self._lock:
            scene, pose = self.scene, self._simulator.pose()
        view = view._replace(quality=view.quality or self._simulator.settings.camera_quality)
        return self.photographer.take(Shot(scene, pose, cameras_of(scene.model)[name], view))

    def reset(self) -> None:
        with self._changing:
            self._objects.restore_objects()
            with self._lock:
                self._simulator.reset()


class LocalBackend(Backend):
    """`observers` see each control period. The first backend closes them, and others share them."""

    world: LocalWorld
    least_lead = 0.0

    def __init__(self, rig: Rig, world: LocalWorld, observers: Sequence[Observer] = ()) -> None:
        self._rig, self._lock, self.world, self._observers = rig, rig.lock, world, observers
        self._loop = rig.loops[world.arm_name]
        self._controller, self.must_be_closed = self._loop.controller, bool(observers)
        self.lookouts = rig.lookouts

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
        limits = {name: settings[name] for name in settings.keys() & SafetyLimits.rules().keys()}
        others = {name: settings[name] for name in settings.keys() - limits.keys()}
        simulator = Simulator(NodeSettings(model=str(model), **others))
        name, rig = simulator.scene.arm(arm).name, Rig(simulator, ControllerSettings(**limits))
        tell_once(simulator.scene.file, simulator.model_changes)
        rig.step()
        sent = {name: loop.sent for name, loop in rig.loops.items()}
        observers = make_observers(simulator, sent, viewer, video, record, force)
        return cls(rig, LocalWorld(rig, name), observers)

    @property
    def simulator(self) -> Simulator:
        return self._rig.simulator

    def look(self) -> None:
        """They look before the next period, which is soon enough."""

    @contextmanager
    def common_start(self) -> Iterator[float]:
        with self._lock:
            yield self.simulator.state.time

    def joints(self) -> Joints:
        with self._lock:
            return Joints(*self._loop.joints()[:2], self.simulator.state.time)

    def sample(self, is_fresh: bool = True) -> Sample:
        with self._lock:
            self._loop.answer()
            return self._loop.sample()

    def last_sample(self) -> Sample:
        return self.sample()

    def listen(self, take: Callable[[Sample], None]) -> Callable[[bool], None]:
        def stop(is_complete: bool) -> None:
            listeners.remove(take)
            if is_complete:
                take(self.sample())

        with self._lock:
            take(self.sample())
            (listeners := self._loop.listeners).append(take)
        return stop

    def run(self, law: ControlLaw, ticket: Ticket) -> None:
        with self._lock:
            if not ticket.outcome:  # Another client may have been quicker.
                self._loop.running = law, ticket

    def send(self, command: Command) -> Ticket:
        if isinstance(command, Withdrawal | Cancel):
            self._loop.stops.append(command)  # No time passes before it is read.
            return Ticket(Outcome())
        with self._lock:
            self._loop.answer()  # The program may have reset or stepped the simulator by itself.
            ticket = self._loop.dispatcher.receive(command)
            self._loop.dispatcher.take_news()
        assert ticket
        return ticket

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

    def wrench(self) -> np.ndarray:
        return self._with_estimate(self._controller.sensor.wrench)

    def tare(self) -> None:
        self._with_estimate(self._controller.sensor.tare)

    def _with_estimate(self, use: Callable[[], Any]) -> Any:
        """After a reset or a new payload, the first estimate takes a few milliseconds."""
        with self._lock:
            self._loop.answer()
            self.wait_until(lambda: self._controller.sensor.torques is not None, SETTLING_TIME)
            return use()

    def contact_settings(self) -> ContactSettings:
        with self._lock:
            self._loop.answer()
            return self._controller.settings

    def configure(self, values: Mapping[str, Any]) -> None:
        with self._lock:
            self._loop.answer()
            self._controller.change(**values)

    def of_arm(self, name: str) -> "LocalBackend":
        other = LocalBackend(self._rig, self.world.of_arm(name), self._observers)
        other.must_be_closed = False
        return other

    def close(self) -> None:
        with self._lock:
            self._loop.take_stops()
        self.world.close()
        with ExitStack() as each_in_any_case:
            for observer in self._observers if self.must_be_closed else ():
                each_in_any_case.callback(observer.close)
