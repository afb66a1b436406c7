"""The simulator and its controller, with the shortcuts that tests of one arm need."""

from collections import deque
from functools import cached_property

from panda_control import Panda
from panda_control.client.backends import rig
from panda_control.client.backends.local import LocalBackend, LocalWorld
from panda_control.commands import Grip, Move, Tolerances
from panda_control.motion.planner import Planner
from sim_com_node import Simulator
from sim_com_node.settings import NodeSettings


class Rig(rig.Rig):
    """`start` is the arm's posture, and its torques reach the simulator `delay` periods late.

    `simulation` holds settings of the simulator. `watch` is called after each period.
    """

    def __init__(self, model="", settings=None, delay=0, start=None, arm="", **simulation):
        super().__init__(Simulator(NodeSettings(model=str(model), **simulation)), settings)
        own = self.simulator.scene.arm(arm)
        self.loop = self.loops[own.name]
        self.controller, self.joints = self.loop.controller, self.loop.joints
        self.watch = lambda state: None
        if delay:
            self._delay_commands(delay)
        if start is not None:
            self.simulator.data.qpos[own.qpos[:7]] = start
            self.simulator.refresh()
        self.step()

    @cached_property
    def planner(self):
        return Planner(self.simulator.scene, arm=self.loop.name)

    @property
    def q(self):
        """The positions of the seven joints, and of any fingers."""
        return self.joints()[0]

    def client(self, **options):
        """Each is another client of the same arm."""
        return Panda.with_backend(LocalBackend(self, LocalWorld(self, self.loop.name)), **options)

    def step(self):
        super().step()
        self.watch(self.simulator.state)

    def wait(self, seconds):
        for _ in range(round(seconds * 1e9 / self.simulator.period_ns)):
            self.step()

    def start(self, trajectory, tolerances=None):
        move = Move(trajectory.times, trajectory.points, None, tolerances or Tolerances())
        return self.controller.start(self.controller.check(move))

    def follow(self, trajectory, tolerances=None):
        return self._finish(self.start(trajectory, tolerances))

    def grip(self, position, force=0.0):
        return self._finish(self.controller.start(Grip(position, force)))

    def _finish(self, ticket):
        while not ticket.outcome:
            self.step()
        return ticket

    def _delay_commands(self, periods):
        in_flight, command = deque(maxlen=periods + 1), self.simulator.command

        def late(*values):
            in_flight.append(values)
            command(*in_flight[0])

        self.simulator.command = late
