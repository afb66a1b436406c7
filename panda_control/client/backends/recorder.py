"""Records a simulation in this process as the bag that its nodes would give. No ROS."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from panda_core import topics
from panda_core.bag_messages import header_at, made, packed, packed_command
from panda_core.bags import Message, NewBag
from panda_core.command_labels import WITH_GRAVITY
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from sim_com_node import Simulator
from sim_com_node.measurements import Measurements

_NOTHING = np.zeros(0)


class Recorder:
    """With several arms, each has its topics in its namespace. See `make_observers`."""

    def __init__(self, simulator: Simulator, sent: Mapping[str, Callable], folder: Path) -> None:
        self._simulator, self._bag = simulator, NewBag(folder)
        self._arms = [_ArmRecorder(simulator, *each) for each in sent.items()]
        self._last_ns = self._shift_ns = 0

    def observe(self) -> None:
        # After a reset, the times of arrival run on.
        if (now := self._simulator.sensed.time_ns) <= self._last_ns:
            self._shift_ns += self._last_ns - now + 2 * self._simulator.period_ns
        self._last_ns = now
        messages = [
            Message(topics.of_arm(arm.namespace, topic), time_ns + self._shift_ns, content)
            for arm in self._arms
            for topic, time_ns, content in arm.messages()
        ]
        self._bag.write(sorted(messages, key=lambda message: message.time_ns))

    def close(self) -> None:
        self._bag.close()


class _ArmRecorder:
    def __init__(self, simulator: Simulator, arm: str, sent: Callable) -> None:
        self._simulator, self._sent = simulator, sent
        self._names = list(simulator.scene.arm(arm).robot.joints)
        self.namespace = arm if simulator.scene.namespaces else ""
        self._measured = Measurements(simulator, self.namespace)
        self._scene: Scene | None = None
        self._periods = 0

    def messages(self) -> Iterator[Message]:
        """The present state, and the command and the reference of the period that led to it."""
        simulator, measured, state = self._simulator, self._measured, self._simulator.sensed
        now, before = state.time_ns, state.time_ns - simulator.period_ns
        if self._scene is not (scene := simulator.scene):
            self._scene, self._joints = scene, simulator.joints(self.namespace)
            is_original = scene is scene.original
            news = Announcement(
                "",
                "",
                self._periods,
                is_original,
                self.namespace,
                scene.description(),
                attachments=scene.attachments,
            )
            yield packed(topics.SCENE, before, news.text())
        self._periods += 1
        command, reference = self._sent()
        if command is not None:
            yield packed_command(before, command, WITH_GRAVITY)
        if reference is not None:
            position, velocity, _ = reference
            joints = header_at(before), self._names, position, velocity, _NOTHING
            yield packed(topics.DESIRED, before, *joints)

        names, qpos, dofs = self._joints
        header, in_base = header_at(now), header_at(now, measured.frame)
        rows = state.qpos[qpos], state.qvel[dofs], state.effort[dofs]
        yield packed(topics.STATES, now, header, names, *rows)
        if topics.is_due(now, before, topics.SLOW_PERIOD_NS):
            yield packed(topics.SLOW_STATES, now, header, names, *rows)
        # The terms' messages differ only in their last field, so the rest is serialised once.
        start = packed(topics.STATES, now, header, names, _NOTHING, _NOTHING, rows[2]).content
        for term, forces in measured.terms().items():
            content = start[: -rows[2].nbytes] + forces[dofs].tobytes()
            yield Message(topics.TERMS[term], now, content)
        point, (w, x, y, z) = measured.tcp_pose()
        pose = made("geometry_msgs/Point", *point), made("geometry_msgs/Quaternion", x, y, z, w)
        yield packed(topics.TCP_POSE, now, in_base, made("geometry_msgs/Pose", *pose))
        wrench = measured.external_wrench().reshape(2, 3).tolist()
        vectors = (made("geometry_msgs/Vector3", *each) for each in wrench)
        yield packed(topics.EXTERNAL_WRENCH, now, in_base, made("geometry_msgs/Wrench", *vectors))
