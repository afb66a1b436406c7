"""The simulator and a controller for each arm, in one loop with no ROS."""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from panda_control.client.backends.lookouts import Lookouts
from panda_control.client.control_law import ControlLaw
from panda_control.commands import Command
from panda_control.controller.controller import Controller
from panda_control.controller.dispatcher import Dispatcher
from panda_control.outcomes import Ticket
from panda_control.samples import Sample
from panda_control.settings import ControllerSettings
from panda_core.errors import ModelError
from sim_com_node import Simulator
from sim_com_node.claims import ClaimBoard


class ArmLoop:
    """One arm's controller. Any thread may append to `stops`, which count before anything else.

    `listeners` get each state, and a client's law that is `running` answers it.
    """

    def __init__(
        self, simulator: Simulator, name: str, settings: ControllerSettings | None
    ) -> None:
        self._simulator, self.name = simulator, name
        self.controller = controller = Controller(settings, simulator.scene, name)
        self.dispatcher = Dispatcher(lambda: controller)
        self.stops: deque[Command] = deque()
        self.torques: np.ndarray | None = None
        self.listeners: list[Callable[[Sample], None]] = []
        self.running: tuple[ControlLaw, Ticket] | None = None
        self._scene, self._arm, self._jumps = simulator.scene, simulator.scene.arm(name), 0

    def joints(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions, velocities and efforts of the seven joints, and of any fingers."""
        simulator = self._simulator
        if self._scene is not simulator.scene:
            self._scene, self._arm = simulator.scene, simulator.scene.arm(self.name)
        state, qpos, dofs = simulator.sensed, self._arm.qpos, self._arm.dofs
        return state.qpos.take(qpos), state.qvel.take(dofs), state.effort.take(dofs)

    def answer(self) -> np.ndarray | None:
        """Show the controller all that has happened, and return its torques for the present."""
        if self._jumps != (jumps := self._simulator.jumps[self.name]):
            self._jumps = jumps
            self.controller.forget_state()
        if self.stops:
            self.take_stops()
        self._joints = joints = self.joints()
        return self.controller.update(self._simulator.state.time, *joints)

    def take_stops(self) -> None:
        while self.stops:
            self.dispatcher.receive(self.stops[0])
            self.stops.popleft()  # Only now, in case Ctrl-C has cut that short.
            self.dispatcher.take_news()

    def sample(self) -> Sample:
        """The state of the last `answer`."""
        return self.controller.sensor.sample(self._simulator.state.time, self._joints)

    def send(self) -> None:
        torques = self.answer()
        if self.listeners or self.running:
            sample = self.sample()
            for take in self.listeners[:]:
                take(sample)
            if self.running and self.running[1].outcome:
                self.running[0].end()
                self.running = None
            elif self.running and torques is None:
                law = self.running[0]
                torques = self.controller.answer(law.key, sample.time, law.answer(sample))
        self.torques = torques
        if torques is not None:
            self._simulator.command(torques, False, True, self._simulator.state.time_ns, self.name)

    def sent(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The last torques, and the reference that they served."""
        return self.torques, self.controller.reference


class Rig:
    """`loops` has every arm by name. Threads take turns through `lock`, a period at a time."""

    def __init__(self, simulator: Simulator, settings: ControllerSettings | None = None) -> None:
        self.simulator, self.lock, self.periods = simulator, threading.RLock(), 0
        if overlap := simulator.scene.overlap_at_start(simulator.settings.keyframe):
            raise ModelError(overlap)
        names = [arm.name for arm in simulator.scene.arms]
        self.loops = {name: ArmLoop(simulator, name, settings) for name in names}
        self.lookouts, self.board = Lookouts(), ClaimBoard(simulator)

    def step(self) -> None:
        """One control period."""
        if self.lookouts:
            for loop in self.loops.values():
                loop.take_stops()  # An arm that moves together with this one then stops with it.
            self.lookouts.look()
        for loop in self.loops.values():
            loop.send()
        self.periods += 1
        self.simulator.step()
