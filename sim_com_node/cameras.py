"""Publishes each camera that has a listener."""

import threading
from collections.abc import Callable

from rclpy.node import Node
from rclpy.publisher import Publisher

from panda_core.cameras import cameras_of
from panda_core.errors import PandaError
from panda_core.render.photographer import Photographer, Shot
from panda_core.ros.cameras import CAMERA_TOPICS, to_messages
from panda_core.ros.messages import NANOSECONDS, to_stamp
from panda_core.ros.process import until_shutdown
from sim_com_node.settings import CameraSettings
from sim_com_node.simulator import Simulator

_WALL_CLOCK_DEPTH, _LOCKSTEP_DEPTH = 2, 100
_Job = tuple[str, list[Publisher], Shot, int]


class CameraTopics:
    """In lock-step, time waits for each frame. Else a thread draws the newest that are due."""

    def __init__(
        self,
        node: Node,
        simulator: Simulator,
        settings: CameraSettings,
        complain: Callable[[str], None],
        lockstep: bool = False,
    ) -> None:
        self._node, self._simulator, self._complain = node, simulator, complain
        self.settings, self._photographer = settings, Photographer()
        self._publishers: dict[str, list[Publisher]] = {}
        self._waiting: dict[str, _Job] = {}
        self._bell, self._lockstep = threading.Event(), lockstep
        self.follow_scene()
        if not lockstep:
            threading.Thread(target=until_shutdown, args=[self._work], daemon=True).start()

    @property
    def period_ns(self) -> int:
        return round(NANOSECONDS / self.settings.camera_rate)

    def periods_to_next(self) -> int:
        """Control periods until a frame is due."""
        simulator = self._simulator
        return -((simulator.state.time_ns % self.period_ns - self.period_ns) // simulator.period_ns)

    def follow_scene(self) -> None:
        self.cameras = cameras_of(self._simulator.model)
        depth = _LOCKSTEP_DEPTH if self._lockstep else _WALL_CLOCK_DEPTH
        for name in self.cameras.keys() - self._publishers.keys():
            self._publishers[name] = [
                self._node.create_publisher(kind, f"{name}/{topic}", depth)
                for topic, kind in CAMERA_TOPICS.items()
            ]

    def shoot(self, time_ns: int) -> None:
        simulator, settings = self._simulator, self.settings
        for name, index in self.cameras.items():
            if any(each.get_subscription_count() for each in self._publishers[name]):
                shot = Shot(simulator.scene, simulator.pose(), index, settings.view)
                job = name, self._publishers[name], shot, time_ns
                if self._lockstep:
                    self._draw(*job)
                else:
                    self._waiting[name] = job
                    self._bell.set()

    def close(self) -> None:
        self._photographer.close()

    def _work(self) -> None:
        while self._bell.wait():
            self._bell.clear()
            for name in list(self._waiting):
                self._draw(*self._waiting.pop(name))

    def _draw(self, name: str, publishers: list[Publisher], shot: Shot, time_ns: int) -> None:
        try:
            frame = self._photographer.take(shot)
        except PandaError as error:
            if self._node.context.ok():
                self._complain(str(error))
            return
        if shot.view != self.settings.view:  # A listener could not tell that it is out of date.
            return
        messages = to_messages(frame, name, to_stamp(time_ns))
        for publisher, message in zip(publishers, messages, strict=True):
            if publisher.get_subscription_count():
                publisher.publish(message)
