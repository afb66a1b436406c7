"""Records a simulation in this process as the bag that its nodes would give. No ROS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from panda_control.rig import Rig
from panda_core import topics
from panda_core.bags import RUN_TOPICS, TYPES, Message, NewBag
from panda_core.command_labels import WITH_GRAVITY, label_for
from panda_core.robot import ARM_JOINTS
from sim_com_node import State
from sim_com_node.measurements import Measurements

_SLOW_PERIOD_NS = 20_000_000
_NOTHING = np.zeros(0)


class _Period(NamedTuple):
    """A state, and the command and the reference of the period that led to it."""

    state: State
    command: np.ndarray | None
    reference: np.ndarray | None
    tcp: np.ndarray
    terms: np.ndarray


class Recorder:
    def __init__(self, rig: Rig, folder: Path) -> None:
        self._rig, self._bag = rig, NewBag(folder)
        self._measured = Measurements(rig.simulator)
        self._periods: list[_Period] = []

    def observe(self) -> None:
        rig, measured = self._rig, self._measured
        terms = np.array(list(measured.terms().values()))[:, rig.simulator.joint_dofs]
        tcp = np.concatenate([*measured.tcp_pose(), measured.external_wrench()])
        self._periods.append(
            _Period(rig.simulator.state, rig.command, rig.controller.reference, tcp, terms)
        )

    def close(self) -> None:
        self._bag.write(message for period in self._periods for message in self._messages(period))

    def _messages(self, period: _Period) -> Iterator[Message]:
        simulator, state = self._rig.simulator, period.state
        names, dofs = simulator.joint_names, simulator.joint_dofs
        now, before = state.time_ns, state.time_ns - simulator.period_ns
        if period.command is not None:
            labels = label_for(*divmod(before, 10**9)), WITH_GRAVITY
            dimensions = [_make("std_msgs/MultiArrayDimension", each, 0, 0) for each in labels]
            layout = _make("std_msgs/MultiArrayLayout", dimensions, 0)
            yield _packed(topics.TORQUES, before, layout, period.command)
        if period.reference is not None:
            position, velocity, _ = period.reference
            joints = _header(before), list(ARM_JOINTS), position, velocity, _NOTHING
            yield _packed(topics.DESIRED, before, *joints)

        header, in_base = _header(now), _header(now, self._measured.frame)
        rows = state.qpos[simulator.joint_qpos], state.qvel[dofs], state.effort[dofs]
        yield _packed(topics.STATES, now, header, names, *rows)
        if now // _SLOW_PERIOD_NS > before // _SLOW_PERIOD_NS:
            yield _packed(topics.SLOW_STATES, now, header, names, *rows)
        for topic, term in zip(topics.TERMS.values(), period.terms, strict=True):
            yield _packed(topic, now, header, names, _NOTHING, _NOTHING, term.copy())
        point, (w, x, y, z), force, moment = np.split(period.tcp, [3, 7, 10])
        pose = _make("geometry_msgs/Point", *point), _make("geometry_msgs/Quaternion", x, y, z, w)
        yield _packed(topics.TCP_POSE, now, in_base, _make("geometry_msgs/Pose", *pose))
        vectors = (_make("geometry_msgs/Vector3", *each) for each in (force, moment))
        yield _packed(topics.WRENCH, now, in_base, _make("geometry_msgs/Wrench", *vectors))


def _make(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _header(time_ns: int, frame: str = "") -> Any:
    stamp = _make("builtin_interfaces/Time", *divmod(time_ns, 10**9))
    return _make("std_msgs/Header", stamp, frame)


def _packed(topic: str, time_ns: int, *fields: Any) -> Message:
    kind = RUN_TOPICS[topic]
    return Message(topic, time_ns, bytes(TYPES.serialize_cdr(TYPES.types[kind](*fields), kind)))
