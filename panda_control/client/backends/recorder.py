"""Records a simulation in this process as the bag that its nodes would give. No ROS."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from panda_control.client.backends.observers import Sent
from panda_core import topics
from panda_core.bags import BAG_TOPICS, TYPES, Message, NewBag
from panda_core.command_labels import WITH_GRAVITY, label_for
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from sim_com_node import Simulator, State
from sim_com_node.measurements import Measurements

_NOTHING = np.zeros(0)


class _Period(NamedTuple):
    """A state, and the command and the reference of the period that led to it."""

    state: State
    command: np.ndarray | None
    reference: np.ndarray | None
    tcp: np.ndarray
    terms: np.ndarray
    joints: tuple[list[str], np.ndarray, np.ndarray]
    news: Announcement | None


class Recorder:
    """With several arms, each has its topics in its namespace."""

    def __init__(self, simulator: Simulator, sent: Mapping[str, Sent], folder: Path) -> None:
        self._bag = NewBag(folder)
        self._arms = [_ArmRecorder(simulator, *each) for each in sent.items()]

    def observe(self) -> None:
        for arm in self._arms:
            arm.observe()

    def close(self) -> None:
        by_period = zip(*(arm.messages() for arm in self._arms), strict=True)
        self._bag.write(message for arms in by_period for each in arms for message in each)


class _ArmRecorder:
    def __init__(self, simulator: Simulator, arm: str, sent: Sent) -> None:
        self._simulator, self._sent = simulator, sent
        self._names = list(simulator.scene.arm(arm).robot.joints)
        self._namespace = arm if simulator.scene.namespaces else ""
        self._measured = Measurements(simulator, self._namespace)
        self._periods: list[_Period] = []
        self._scene: Scene | None = None

    def observe(self) -> None:
        simulator, measured = self._simulator, self._measured
        news = None
        if self._scene is not (scene := simulator.scene):
            self._scene, self._joints = scene, simulator.joints(self._namespace)
            is_original = scene is scene.original
            news = Announcement(
                "", "", len(self._periods), is_original, self._namespace, scene.description()
            )
        terms = np.array(list(measured.terms().values()))[:, self._joints[2]]
        tcp = np.concatenate([*measured.tcp_pose(), measured.external_wrench()])
        sent = self._sent()
        self._periods.append(_Period(simulator.sensed, *sent, tcp, terms, self._joints, news))

    def messages(self) -> Iterator[list[Message]]:
        """Those of each period. After a reset, the times of arrival run on."""
        last_ns = shift_ns = 0
        for period in self._periods:
            if (now := period.state.time_ns) <= last_ns:
                shift_ns += last_ns - now + 2 * self._simulator.period_ns
            last_ns = now
            yield [
                Message(topics.of_arm(self._namespace, topic), time_ns + shift_ns, content)
                for topic, time_ns, content in self._messages(period)
            ]

    def _messages(self, period: _Period) -> Iterator[Message]:
        state, (names, qpos, dofs) = period.state, period.joints
        now, before = state.time_ns, state.time_ns - self._simulator.period_ns
        if period.news:
            yield _packed(topics.SCENE, before, period.news.text())
        if period.command is not None:
            labels = label_for(*divmod(before, 10**9)), WITH_GRAVITY
            dimensions = [_make("std_msgs/MultiArrayDimension", each, 0, 0) for each in labels]
            layout = _make("std_msgs/MultiArrayLayout", dimensions, 0)
            yield _packed(topics.TORQUES, before, layout, period.command)
        if period.reference is not None:
            position, velocity, _ = period.reference
            joints = _header(before), self._names, position, velocity, _NOTHING
            yield _packed(topics.DESIRED, before, *joints)

        header, in_base = _header(now), _header(now, self._measured.frame)
        rows = state.qpos[qpos], state.qvel[dofs], state.effort[dofs]
        yield _packed(topics.STATES, now, header, names, *rows)
        if topics.is_due(now, before, topics.SLOW_PERIOD_NS):
            yield _packed(topics.SLOW_STATES, now, header, names, *rows)
        for topic, term in zip(topics.TERMS.values(), period.terms, strict=True):
            yield _packed(topic, now, header, names, _NOTHING, _NOTHING, term.copy())
        point, (w, x, y, z), force, moment = np.split(period.tcp, [3, 7, 10])
        pose = _make("geometry_msgs/Point", *point), _make("geometry_msgs/Quaternion", x, y, z, w)
        yield _packed(topics.TCP_POSE, now, in_base, _make("geometry_msgs/Pose", *pose))
        vectors = (_make("geometry_msgs/Vector3", *each) for each in (force, moment))
        yield _packed(topics.EXTERNAL_WRENCH, now, in_base, _make("geometry_msgs/Wrench", *vectors))


def _make(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _header(time_ns: int, frame: str = "") -> Any:
    stamp = _make("builtin_interfaces/Time", *divmod(time_ns, 10**9))
    return _make("std_msgs/Header", stamp, frame)


def _packed(topic: str, time_ns: int, *fields: Any) -> Message:
    kind = BAG_TOPICS[topic]
    return Message(topic, time_ns, bytes(TYPES.serialize_cdr(TYPES.types[kind](*fields), kind)))
