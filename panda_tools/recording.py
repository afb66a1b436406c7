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
from panda_core.ros.messages import NANOSECONDS
from panda_core.ros.torques import TORQUE_TOPIC, answered_ns
from panda_tools.listening import listening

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


@contextmanager
def recording(namespace: str, folder: Path) -> Iterator[None]:
    """The bag has the topics without the namespace."""
    types = get_typestore(Stores.ROS2_JAZZY)
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connections = {
            topic: bag.add_connection(
                f"/{topic}", f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}", typestore=types
            )
            for topic, kind in _TOPICS.items()
        }

        def keep(topic: str, message: Any) -> None:
            if topic == TORQUE_TOPIC:
                time_ns = answered_ns(deserialize_message(message, Float64MultiArray)) or 0
            else:
                seconds, nanoseconds = _STAMP.unpack_from(message)
                time_ns = seconds * NANOSECONDS + nanoseconds
            bag.write(connections[topic], time_ns, message)

        with listening(namespace, _TOPICS, keep, raw=True):
            yield
    print(f"Recorded {folder}. For a report: ./run report {folder}", flush=True)
