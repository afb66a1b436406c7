"""The simulator or the real arm on the ROS graph."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from geometry_msgs.msg import WrenchStamped
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger

from panda_control.client.backends.backend import Backend, Joints
from panda_control.client.backends.lookouts import ThreadedLookouts
from panda_control.client.backends.ros.command_link import CommandLink
from panda_control.client.backends.ros.connection import Connection
from panda_control.client.backends.ros.interrupts import stopping_first
from panda_control.client.backends.ros.law_link import LawLink
from panda_control.client.backends.ros.sample_feed import EverySample, NewestSample
from panda_control.client.backends.ros.servers import Server
from panda_control.client.backends.ros.stepping import Stepping
from panda_control.client.backends.ros.world import RosWorld, SimulatorWorld
from panda_control.client.control_law import ControlLaw
from panda_control.commands import Cancel, Command, Reset, Withdrawal
from panda_control.errors import ExecutionError, NotConnectedError
from panda_control.node.wrench_server import TARE_SERVICE
from panda_control.outcomes import Ticket
from panda_control.samples import Sample
from panda_control.settings import ContactSettings
from panda_core import topics
from panda_core.errors import PandaError, ParameterError
from panda_core.ros.arms import BRIDGE, CONTROLLER, PAYLOAD_SERVICE, RECOVERY_SERVICE
from panda_core.ros.messages import any_publisher, from_wrench, latched
from panda_core.ros.process import until_shutdown
from panda_core.ros.sampler import Sampler
from panda_core.ros.torques import ENABLE_SERVICE, ENABLED_TOPIC

_LEAD_TIME = 0.3  # Seconds in which each controller gets and checks its share of a move.
_PACE_TIME = 0.03  # Seconds over which the simulation's pace is measured.
_STEPPED_LEAD_TIME = 0.02
_LAST_LOOK = 1.0  # Seconds.


def connect(namespace: str, patience: float, arm: str = "", stepped: bool = False) -> "RosBackend":
    """`patience` is how many seconds a node may take to appear or answer."""
    with ExitStack() as unless_ready:
        connection = unless_ready.enter_context(closing(Connection(namespace, patience, arm)))
        server = Server(connection)
        kind = BridgeBackend if server.name == BRIDGE else SimulatorBackend
        backend = kind(connection, server, stepped)
        unless_ready.pop_all()
    return backend


class RosBackend(Backend):
    """What the two kinds share. `commanded` is the node that takes the commands."""

    world: RosWorld
    lookouts: ThreadedLookouts

    def __init__(self, connection: Connection, server: Server, commanded: str) -> None:
        self._connection, self._server, self._commanded = connection, server, commanded
        kind = "a real arm or its mock" if self.is_real else "simulated"
        self.place = f"{kind}, in the ROS namespace {connection.node.get_namespace()}"
        self._wrenches: Sampler | None = None
        self._samples: NewestSample | None = None
        self._laws: LawLink | None = None
        self._feeds = WeakSet[EverySample]()
        self.lookouts = ThreadedLookouts(partial(until_shutdown, context=connection.context))
        self._link = CommandLink(connection, commanded, not self.is_real, self.lookouts.ring)
        self.world.listen(self._link.node, self.lookouts.ring)

    def joints(self) -> Joints:
        return self._connection.joints()

    def last_joints(self) -> Joints:
        return self._connection.last_joints()

    def sample(self, is_fresh: bool = True) -> Sample:
        return self._newest.next() if is_fresh else self._newest.newest()

    def listen(self, take: Callable[[Sample], None]) -> Callable[[bool], None]:
        self._feeds.add(feed := EverySample(self._connection, self._commanded, take, self._newest))
        return feed.stop

    def run(self, law: ControlLaw, ticket: Ticket) -> None:
        self._laws = self._laws or LawLink(self._connection, self._commanded)
        self._laws.run(law, ticket)

    def send(self, command: Command) -> Ticket:
        if not isinstance(command, Withdrawal | Cancel):
            self._connection.require_ros()
            self._server.require_alone()
        elif isinstance(command, Reset):
            self._forget_sample()
        return self._link.send(command)

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        return self._connection.wait_until(condition, seconds)

    def wrench(self) -> np.ndarray:
        connection, topic = self._connection, topics.WRENCH
        self._wrenches = self._wrenches or connection.sampler(
            WrenchStamped, topic, any_publisher(), "wrenches"
        )
        return from_wrench(connection.next_of(self._wrenches, topic).wrench)

    def tare(self) -> None:
        self.wrench()  # After a new payload, there is none for a moment.
        self._trigger(TARE_SERVICE)
        self.wrench()  # It may have been on its way before the tare.
        self._forget_sample()

    def contact_settings(self) -> ContactSettings:
        if self._link.is_absent or not self._connection.has_node(self._commanded):
            return ContactSettings()  # A plan needs no controller.
        names = list(ContactSettings.rules())
        return ContactSettings.parsed(
            dict(zip(names, self._connection.parameters(self._commanded, *names), strict=True))
        )

    def on_signals(self, stop: Callable[[], None]) -> AbstractContextManager:
        return stopping_first(stop)

    def of_arm(self, name: str) -> "RosBackend":
        connection = self._connection
        namespace = connection.node.get_namespace().rpartition("/")[0] or "/"
        return connect(namespace, connection.patience, name, bool(connection.stepping))

    def close(self) -> None:
        self.lookouts.close(_LAST_LOOK)
        for part in filter(None, (self.world, self._laws, *self._feeds, self._link)):
            part.close()
        self._connection.close()

    @property
    def _newest(self) -> NewestSample:
        """Made on demand, since the node publishes samples only while someone listens."""
        self._samples = self._samples or NewestSample(self._connection, self._commanded, "samples")
        return self._samples

    def _forget_sample(self) -> None:
        if self._samples:
            self._samples.forget()

    def _trigger(self, service: str) -> None:
        if not (reply := self._connection.call(Trigger, service)).success:
            raise ExecutionError(reply.message)


class SimulatorBackend(RosBackend):
    def __init__(self, connection: Connection, server: Server, stepped: bool) -> None:
        self.world = SimulatorWorld(connection)
        connection.joints()
        if stepped:
            connection.stepping = Stepping(connection, self.world.owner)
            connection.stepping.find_time()
        super().__init__(connection, server, CONTROLLER)

    def common_start(self) -> AbstractContextManager[float]:
        if self._connection.stepping:
            return nullcontext(self.joints().time + _STEPPED_LEAD_TIME)
        # A simulation may run faster than the wall clock.
        first, began = self.joints().time, time.monotonic()
        time.sleep(_PACE_TIME)
        pace = ((now := self.joints().time) - first) / (time.monotonic() - began)
        return nullcontext(now + _LEAD_TIME * max(pace, 1))

    def configure(self, values: Mapping[str, Any]) -> None:
        self._connection.set_parameters(CONTROLLER, values)
        self._forget_sample()


class BridgeBackend(RosBackend):
    """It connects without a state, of which some drivers send none until a recovery."""

    is_real = True

    def __init__(self, connection: Connection, server: Server, stepped: bool) -> None:
        if stepped:
            raise ParameterError("stepped needs a simulator that was started with lockstep:=true")
        self._has_enabled = self._takes_torque = False
        connection.node.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
        self.world = RosWorld(connection, is_real=True)
        super().__init__(connection, server, BRIDGE)

    def joints(self) -> Joints:
        try:
            return super().joints()
        except NotConnectedError as error:
            advice = "Some drivers send no states after a fault, until you call recover()"
            raise NotConnectedError(f"{error}. {advice}") from None

    def configure(self, values: Mapping[str, Any]) -> None:
        connection = self._connection
        shared = {name: each for name, each in values.items() if name in ContactSettings.rules()}
        connection.catch_up()
        # The robot takes a payload only while no controller has it.
        pauses = self._has_enabled and self._takes_torque and shared.keys() - {"collision_force"}
        if pauses:
            self.enable_torque(False)
        if shared:
            connection.set_parameters(BRIDGE, shared)
        if shared != values or connection.has_node(CONTROLLER):
            connection.set_parameters(CONTROLLER, values)
        if shared:
            self._trigger(PAYLOAD_SERVICE)
        if pauses:
            self.enable_torque(True)

    def enable_torque(self, enabled: bool) -> None:
        if enabled:
            self._server.require_alone()
        self._connection.catch_up()
        is_another_clients = self._takes_torque and not self._has_enabled
        if not (reply := self._connection.call(SetBool, ENABLE_SERVICE, data=enabled)).success:
            raise ExecutionError(reply.message)
        self._has_enabled = enabled and not is_another_clients
        self._connection.require(lambda: self._takes_torque == enabled, ENABLED_TOPIC)

    def recover(self) -> None:
        self._trigger(RECOVERY_SERVICE)
        self._has_enabled = False

    def home_hand(self) -> None:
        self._trigger(topics.HOMING_SERVICE)

    def close(self) -> None:
        if self._has_enabled and self._connection.context.ok():
            with suppress(PandaError):  # The bridge's own stops remain.
                self.enable_torque(False)
        super().close()

    def _on_enabled(self, message: Bool) -> None:
        self._takes_torque = message.data
