"""Both ends of `panda/scene_description`, through which every node has the same scene."""

import uuid
from collections.abc import Callable, Mapping

from rclpy.node import Node
from std_msgs.msg import String, UInt64

from panda_core import topics
from panda_core.errors import cause_of
from panda_core.ros.messages import latched
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement

BOTH_KINDS = 2  # A queue in which one kind of arm's scene cannot push out the other's.


class ScenePublisher:
    """`arms` has each namespace to publish in, under the node's own, with the name of its arm.

    Each change is also noted on a topic of its own, with the scene's revision. A client can listen
    to that while it is busy with something else.
    """

    def __init__(
        self, node: Node, scene: Scene, arms: Mapping[str, str], is_real: bool = False
    ) -> None:
        self._is_real = is_real
        self._owner, self.run, self.revision = (
            node.get_fully_qualified_name(),
            uuid.uuid4().hex,
            0,
        )
        self._publishers = {
            arm: node.create_publisher(String, topics.of_arm(namespace, topics.SCENE), latched())
            for namespace, arm in arms.items()
        }
        self._changes = node.create_publisher(UInt64, f"~/{topics.CHANGES}", latched())
        self._scene: Scene | None = None
        self._placings = 0
        self.publish(scene)

    def publish(self, scene: Scene, placings: int = 0) -> None:
        """Unless it is the last one again. `placings` counts changes that keep the scene."""
        if scene is not self._scene:
            self._scene, self._placings, description = scene, -1, scene.description()
            self.revision += 1
            for arm, publisher in self._publishers.items():
                news = Announcement(
                    self._owner,
                    self.run,
                    self.revision,
                    scene is scene.original,
                    arm,
                    description,
                    self._is_real,
                    scene.attachments,
                )
                publisher.publish(String(data=news.text()))
        if placings != self._placings:
            self._placings = placings
            self._changes.publish(UInt64(data=self.revision))


class SceneFollower:
    """Gives `take` each scene, and the name of this namespace's arm. It may raise a PandaError.

    With `arms_only`, it passes over changes of the objects. `problem` is empty once it has a scene.
    With `is_real` given, it passes over the scene of the other kind of arm, should one join.
    """

    def __init__(
        self,
        node: Node,
        take: Callable[[Scene, str], None],
        arms_only: bool = False,
        is_real: bool | None = None,
    ) -> None:
        self._node, self._take, self._arms_only, self._run = node, take, arms_only, ""
        self._is_real = is_real
        owner = {None: "the simulator or the bridge", False: "the simulator", True: "the bridge"}
        self.problem = f"waiting for {owner[is_real]} on {topics.SCENE}"
        node.create_subscription(String, topics.SCENE, self._on_message, latched(BOTH_KINDS))

    def _on_message(self, message: String) -> None:
        try:
            news = Announcement.read(message.data)
            is_ours = self._is_real in (None, news.is_real)
            if is_ours and not (self._arms_only and news.run == self._run):
                self._take(news.scene(), news.arm)
                self._run, self.problem = news.run, ""
        except Exception as error:  # Whatever the cause, the last scene no longer holds.
            self._run, self.problem = "", cause_of(error)
            self._node.get_logger().error(self.problem)
