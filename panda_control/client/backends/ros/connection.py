"""The client's place on the graph: a context of its own, which is spun only while a call waits."""

import math
import os
import re
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from panda_control.client.backends.backend import Joints
from panda_control.errors import NotConnectedError, PandaTimeoutError
from panda_core import topics
from panda_core.errors import ParameterError
from panda_core.ros.joint_states import JointReader
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC, LeanExecutor
from panda_core.ros.messages import any_publisher, to_seconds
from panda_core.ros.sampler import Sampler

Spin = Callable[[float], object]
_NAMESPACE = re.compile(r"/?([A-Za-z_]\w*(/|$))*", re.ASCII)
_POLL_PERIOD = 0.02
_SHARED_POLL_PERIOD = 0.001
_SAME_TIME = 1e-5
_MOST_QUEUED = 3  # The latched topic, after a wake or two.


class Clockwork(Protocol):
    """It makes a paused simulation's time pass. `time` is the present, once that is known."""

    @property
    def time(self) -> float | None: ...

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool: ...

    def find_time(self) -> None: ...

    def close(self) -> None: ...


class _Context(rclpy.Context):
    def ok(self) -> bool:
        """Without rclpy's lock: the stop at Ctrl-C may interrupt a thread that holds it."""
        if (handle := self.handle) is None:
            return False
        with handle:
            return bool(handle.ok())


class Connection:
    """`patience` is how many seconds a node may take to appear or answer.

    `arm` is a further namespace, within `namespace` or the program's own. Several threads may wait
    at once: one of them spins for all.
    """

    def __init__(self, namespace: str, patience: float, arm: str = "") -> None:
        if not (_NAMESPACE.fullmatch(namespace) and _NAMESPACE.fullmatch(arm)):
            raise ParameterError(
                f"the parts of a namespace have letters, digits and _, and start with no digit; "
                f"{(arm if _NAMESPACE.fullmatch(namespace) else namespace)[:80]!r} does not"
            )
        self.patience = patience
        self.context = _Context()
        rclpy.init(context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = self._create_node(namespace)
        if arm:
            outer, self.node = self.node, self._create_node(f"{self.node.get_namespace()}/{arm}")
            outer.destroy_node()
        self._executor = LeanExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._spinning = threading.Lock()
        self._samplers: list[Sampler] = []
        self._states = self.sampler(JointState, topics.STATES, any_publisher(), "states")
        self._read = JointReader(())
        self._state: JointState | None = None
        self._clients: dict[str, Any] = {}
        self.stepping: Clockwork | None = None
        # A simulator in lock-step waits for a law, such as one at a breakpoint, and so do we.
        self.is_held_by_a_law: Callable[[], bool] = bool

    def _create_node(self, namespace: str) -> Node:
        # The program's own arguments apply, but not the name that they give to its node.
        name = f"panda_client_{os.getpid()}_{uuid.uuid4().hex[:4]}"
        rules = [f"__node:={name}", *([f"__ns:=/{namespace.strip('/')}"] if namespace else [])]
        return Node(
            name,
            context=self.context,
            cli_args=["--ros-args", *(word for rule in rules for word in ("-r", rule))],
            parameter_overrides=WITHOUT_CLOCK_TOPIC,
            start_parameter_services=False,
            enable_rosout=False,
        )

    def sampler(self, kind: type, topic: str, qos: QoSProfile, role: str) -> Sampler:
        """It is closed with the connection."""
        self._samplers.append(Sampler(self.node, kind, topic, qos, role))
        return self._samplers[-1]

    def next_of(self, sampler: Sampler, topic: str) -> Any:
        """A message that arrives after this call."""
        sampler.take()
        taken: list[Any] = []
        self.require(lambda: any(taken), topic, lambda seconds: taken.append(sampler.take(seconds)))
        return taken[-1]

    def read_joints(self, names: Sequence[str]) -> None:
        """Choose those that `joints` gives."""
        self._read = JointReader(names)

    def _take_state(self, seconds: float) -> None:
        if state := self._states.take(seconds):
            self._state = state

    def clock(self) -> float:
        """The time of the last state that has arrived."""
        self._take_state(0)
        return to_seconds(self._state.header.stamp) if self._state else -math.inf

    def joints(self) -> Joints:
        """A state that arrives after this call, or that of the time to which it has stepped."""
        self.clock()
        stale, known = self._state, self.stepping.time if self.stepping else None
        if known is None:
            self.require(lambda: self._state is not stale, topics.STATES, self._take_state)
        else:
            self.require(lambda: self.clock() > known - _SAME_TIME, topics.STATES, self._take_state)
        return self._joints_of(self._state)

    def last_joints(self) -> Joints:
        self.clock()
        return self._joints_of(self._state) if self._state else self.joints()

    def _joints_of(self, state: JointState) -> Joints:
        position, velocity, _ = self._read(state)
        return Joints(position, velocity, to_seconds(state.header.stamp))

    def _spin(self, seconds: float) -> None:
        if self._spinning.acquire(timeout=min(seconds, _SHARED_POLL_PERIOD)):
            try:
                self._executor.spin_once(seconds)
            finally:
                self._spinning.release()

    def spin_until(
        self, condition: Callable[[], object], seconds: float, spin: Spin | None = None
    ) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            self.require_ros()
            (spin or self._spin)(min(_POLL_PERIOD, seconds))
            if time.monotonic() > deadline:
                return bool(condition())
        return True

    def require_ros(self) -> None:
        if not self.context.ok():
            raise NotConnectedError("ROS has been shut down; make a new Panda")

    def wake(self) -> None:
        """Have a waiting thread look at its condition again."""
        self._executor.wake()

    def catch_up(self) -> None:
        """Take in messages that have arrived since the last call."""
        for _ in range(_MOST_QUEUED):
            self._spin(0)

    def require(self, condition: Callable[[], object], name: str, spin: Spin | None = None) -> None:
        while not self.spin_until(condition, self.patience, spin):
            if self.stepping and self.is_held_by_a_law():
                continue
            raise NotConnectedError(
                f"no answer from {name} in the namespace {self.node.get_namespace()} within "
                f"{self.patience:g} s. Start sim.launch.py or hardware.launch.py, with the same "
                "namespace and ROS_DOMAIN_ID"
            )

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait for up to `seconds` of the arm's own clock, however fast or slow that runs."""
        if self.stepping:
            return self.stepping.wait_until(condition, seconds)
        last, changed_at, elapsed = self.clock(), time.monotonic(), 0.0
        while elapsed < seconds:
            if self.spin_until(condition, _POLL_PERIOD):
                return True
            if (now := self.clock()) != last or self.is_held_by_a_law():
                elapsed += max(now - last, 0)
                last, changed_at = now, time.monotonic()
            elif time.monotonic() - changed_at > self.patience:
                raise PandaTimeoutError(
                    f"the arm's clock has stood still for {self.patience:g} s; check that the "
                    "simulation is not paused, and that its nodes run"
                )
        return bool(condition())

    def client(self, service: Any, name: str) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service, name)
        return self._clients[name]

    def call(self, service: Any, name: str, **fields: object) -> Any:
        return self.ask(service, name, service.Request(**fields))

    def ask(self, service: Any, name: str, request: Any) -> Any:
        client = self.client(service, name)
        self.require(client.service_is_ready, name)
        reply = client.call_async(request)
        self.require(reply.done, name)
        return reply.result()

    def parameters(self, node: str, *names: str) -> list[Any]:
        reply = self.call(GetParameters, f"{node}/get_parameters", names=list(names))
        return list(map(parameter_value_to_python, reply.values))

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> None:
        """All or none."""
        changes = [Parameter(name, value=each).to_parameter_msg() for name, each in values.items()]
        service = f"{node}/set_parameters_atomically"
        result = self.call(SetParametersAtomically, service, parameters=changes).result
        if not result.successful:
            raise ParameterError(result.reason)

    def has_node(self, node: str) -> bool:
        """Whether it appears within a share of the patience."""
        client = self.client(SetParametersAtomically, f"{node}/set_parameters_atomically")
        return self.spin_until(client.service_is_ready, self.patience / 10)

    def close(self) -> None:
        if self.stepping:
            self.stepping.close()
        for sampler in self._samplers:
            sampler.close()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
