"""Records the demo's topics into a bag, as `ros2 bag record --use-sim-time` would."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_control.ros.trajectories import DESIRED_TOPIC
from panda_core.dynamics import EQUATION_TERMS
from panda_core.files import Outputs, scratch_folder
from panda_core.ros.messages import NANOSECONDS
from panda_core.ros.torques import TORQUE_TOPIC, answered_ns
from panda_tools.demo.listening import listening

_TOPICS = {
    "panda/joint_states": JointState,
    "joint_states": JointState,
    DESIRED_TOPIC: JointState,
    TORQUE_TOPIC: Float64MultiArray,
    "panda/tcp_pose": PoseStamped,
    "panda/external_wrench": WrenchStamped,
    **{f"panda/dynamics/{term}": JointState for term in EQUATION_TERMS},
}
_STAMP = struct.Struct("<4xiI")  # How a serialised message with a header starts.


class Bag:
    """A new folder, which appears once the run has ended well. Its topics have no namespace."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = [folder / f"{folder.name}.mcap", folder / "metadata.yaml"]
        self._outputs = Outputs(dict.fromkeys(self._files, lambda _: False), make_folders=True)

    @contextmanager
    def recording(self, namespace: str) -> Iterator[None]:
        messages: list[tuple[str, Any]] = []
        with listening(namespace, _TOPICS, lambda *heard: messages.append(heard), raw=True):
            yield
        with scratch_folder() as scratch:
            _write_bag(draft := scratch / self._folder.name, messages)
            self._outputs.write({file: (draft / file.name).read_bytes() for file in self._files})
        print(f"Recorded {self._folder}. For a report: ./run report {self._folder}", flush=True)


def _write_bag(folder: Path, messages: list[tuple[str, bytes]]) -> None:
    types = get_typestore(Stores.ROS2_JAZZY)
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connections = {
            topic: bag.add_connection(
                f"/{topic}", f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}", typestore=types
            )
            for topic, kind in _TOPICS.items()
        }
        for topic, message in messages:
            if topic == TORQUE_TOPIC:
                time_ns = answered_ns(deserialize_message(message, Float64MultiArray)) or 0
            else:
                seconds, nanoseconds = _STAMP.unpack_from(message)
                time_ns = seconds * NANOSECONDS + nanoseconds
            bag.write(connections[topic], time_ns, message)
