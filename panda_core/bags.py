"""Writes a run as a ROS 2 bag, with no ROS installed. It needs the extra `report`."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from panda_core import topics
from panda_core.files import OutputError, Outputs, scratch_folder

TYPES = get_typestore(Stores.ROS2_JAZZY)
_JOINT_TOPICS = topics.STATES, topics.SLOW_STATES, topics.DESIRED, *topics.TERMS.values()
RUN_TOPICS = {
    **dict.fromkeys(_JOINT_TOPICS, "sensor_msgs/msg/JointState"),
    topics.TORQUES: "std_msgs/msg/Float64MultiArray",
    topics.TCP_POSE: "geometry_msgs/msg/PoseStamped",
    topics.EXTERNAL_WRENCH: "geometry_msgs/msg/WrenchStamped",
}
BAG_TOPICS = RUN_TOPICS | {topics.SCENE: "std_msgs/msg/String"}


class Message(NamedTuple):
    """On one of `BAG_TOPICS`, or that in an arm's namespace. Serialised, at its time."""

    topic: str
    time_ns: int
    content: bytes


class NewBag:
    """A folder that does not exist yet, and appears whole."""

    def __init__(self, folder: Path) -> None:
        if folder.exists():
            raise OutputError(f"{folder} exists already; name a new folder for the bag")
        self._folder = folder
        self._files = [folder / f"{folder.name}.mcap", folder / "metadata.yaml"]
        self._outputs = Outputs(dict.fromkeys(self._files, lambda _: False), make_folders=True)

    def write(self, messages: Iterable[Message]) -> None:
        with scratch_folder() as scratch:
            draft = scratch / self._folder.name
            with Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
                connections = {}
                for topic, time_ns, content in messages:
                    if topic not in connections:
                        kind = BAG_TOPICS.get(topic) or BAG_TOPICS[topic.partition("/")[2]]
                        connections[topic] = bag.add_connection(f"/{topic}", kind, typestore=TYPES)
                    bag.write(connections[topic], time_ns, content)
            self._outputs.write({file: (draft / file.name).read_bytes() for file in self._files})
