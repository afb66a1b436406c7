"""Writes a run as a ROS 2 bag, with no ROS installed. It needs the extra `report`."""

import contextlib
import json
import logging
import os
import queue
import struct
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, cast

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from panda_core import topics
from panda_core.files import OutputError, Outputs

TYPES = get_typestore(Stores.ROS2_JAZZY)
_JOINT_TOPICS = topics.STATES, topics.SLOW_STATES, topics.DESIRED, *topics.TERMS.values()
RUN_TOPICS = {
    **dict.fromkeys(_JOINT_TOPICS, "sensor_msgs/msg/JointState"),
    topics.TORQUES: "std_msgs/msg/Float64MultiArray",
    topics.TCP_POSE: "geometry_msgs/msg/PoseStamped",
    topics.EXTERNAL_WRENCH: "geometry_msgs/msg/WrenchStamped",
}
BAG_TOPICS = RUN_TOPICS | {topics.SCENE: "std_msgs/msg/String"}

MCAP_MAGIC = b"\x89MCAP0\r\n"
# How an MCAP file ends that has no summary: the records Data End and Footer, both all zeros.
MCAP_ENDING = struct.pack("<BQ4xBQ20x", 0x0F, 4, 0x02, 20) + MCAP_MAGIC
_SAVE_PERIOD = 0.1  # Seconds on the wall clock.
_GATHERING = 0.005  # Seconds. To wake for each message would slow the caller down.
_BACKLOG = 250  # Calls of `write` that may wait for the disk before the caller has to.
_logger = logging.getLogger(__name__)


class Message(NamedTuple):
    """On one of `BAG_TOPICS`, or that in an arm's namespace. Serialised, at its time."""

    topic: str
    time_ns: int
    content: bytes


class NewBag:
    """A bag in a folder that does not exist yet. It appears with its first messages, and grows.

    A thread saves it ten times a second, each time as a valid bag, so a killed program loses only
    the last moment. Ctrl-C never lands in that thread, and so cannot tear a record.
    """

    def __init__(self, folder: Path) -> None:
        if os.path.lexists(folder):
            raise OutputError(f"{folder} exists already; name a new folder for the bag")
        self._folder = folder.resolve()  # The program may change its directory.
        Outputs({self._folder / "metadata.yaml": lambda _: False}, make_folders=True)
        self._queue: queue.Queue[list[Message] | None] = queue.Queue(_BACKLOG)
        self._thread = threading.Thread(target=self._run, name="bag", daemon=True)
        self._has_begun = threading.Event()
        self._failure = ""

    def write(self, messages: Iterable[Message]) -> None:
        """Give them in the order of time, which readers expect of a bag that was not closed.

        If the disk fails, the run goes on with a warning, and `close` raises.
        """
        if self._thread.ident is None:
            self._queue.put(list(messages))
            self._thread.start()
            self._has_begun.wait()
        elif self._thread.is_alive():  # It is not after `close`, or in a forked child.
            self._queue.put(list(messages))

    def close(self) -> None:
        """Add the index, which makes the bag complete."""
        self.write([])
        if self._thread.is_alive():
            self._queue.put(None)
            self._thread.join()
        if self._failure:
            raise OutputError(self._failure)

    def _run(self) -> None:
        messages, due = self._queue.get(), 0.0
        try:
            with contextlib.closing(_BagWriter(self._folder)) as bag:
                while messages is not None:
                    bag.write(messages)
                    if time.monotonic() >= due:
                        bag.save()
                        self._has_begun.set()
                        due = time.monotonic() + _SAVE_PERIOD
                    if self._queue.empty():
                        time.sleep(_GATHERING)
                    try:
                        messages = self._queue.get(timeout=_SAVE_PERIOD)
                    except queue.Empty:
                        messages = []
                bag.finish()
        except Exception as error:  # No other thread would hear of it.
            cause = getattr(error, "strerror", None) or error
            self._failure = f"cannot write {self._folder}: {cause}"
            self._has_begun.set()
            if messages is not None:
                _logger.warning("%s; the recording ends here", self._failure)
            while messages is not None:
                messages = self._queue.get()


class _BagWriter:
    """Adds `save` to the writer of `rosbags`, whose own files are unreadable until it closes."""

    def __init__(self, folder: Path) -> None:
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._mcap = cast(Any, self._writer.storage)
        self._mcap.bio = self._file = _McapFile(self._mcap.bio)
        self._connections: dict[str, Any] = {}

    def write(self, messages: Iterable[Message]) -> None:
        for topic, time_ns, content in messages:
            if topic not in self._connections:
                kind = BAG_TOPICS.get(topic) or BAG_TOPICS[topic.partition("/")[2]]
                connection = self._writer.add_connection(f"/{topic}", kind, typestore=TYPES)
                self._connections[topic] = connection
            self._writer.write(self._connections[topic], time_ns, content)

    def save(self) -> None:
        if self._mcap.chunk.bio.tell():
            self._mcap.close_chunk()
        if self._file.pending:
            self._file.save(MCAP_ENDING)
            draft = self._writer.metapath.with_suffix(".yaml.tmp")
            # JSON is YAML too, and is written without holding up a 1 kHz loop.
            text = json.dumps({"rosbag2_bagfile_information": self._metadata()}, ensure_ascii=False)
            draft.write_text(text, "utf-8")
            draft.replace(self._writer.metapath)

    def finish(self) -> None:
        self.save()
        self._writer.close()
        self._file.save(b"")
        os.fsync(self._file.disk.fileno())  # Some file systems tell only now that they are full.

    def close(self) -> None:
        self._file.disk.close()

    def _metadata(self) -> dict[str, Any]:
        """In version 4 of the format, which asks for the least."""
        writer = self._writer
        start_ns = min(writer.min_timestamp, writer.max_timestamp)
        cdr = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        return {
            "version": 4,
            "storage_identifier": "mcap",
            "relative_file_paths": [self._mcap.path.name],
            "starting_time": {"nanoseconds_since_epoch": start_ns},
            "duration": {"nanoseconds": writer.max_timestamp - start_ns},
            "message_count": sum(writer.counts.values()),
            "topics_with_message_count": [
                {
                    "topic_metadata": {"name": each.topic, "type": each.msgtype, **cdr},
                    "message_count": writer.counts[each.id],
                }
                for each in writer.connections
            ],
            "compression_format": "",
            "compression_mode": "",
        }


class _McapFile:
    """Holds back what is written, to put it on the disk together with a valid ending."""

    def __init__(self, disk: Any) -> None:
        self._saved, self.pending = disk.tell(), bytearray()
        self.disk = disk.detach()  # Unbuffered.

    def write(self, content: bytes) -> None:
        self.pending += content

    def tell(self) -> int:
        return int(self._saved + len(self.pending))

    def close(self) -> None:
        """`rosbags` calls it before the last `save`."""

    def save(self, ending: bytes) -> None:
        """What is pending takes the place of the last ending."""
        try:
            self._replace_ending(self.pending + ending)
        except OSError:
            self._replace_ending(MCAP_ENDING)  # On a full disk, this much has fitted before.
            raise
        self._saved, self.pending = self.tell(), bytearray()

    def _replace_ending(self, content: bytes | bytearray) -> None:
        self.disk.seek(self._saved)
        while content:
            content = content[self.disk.write(content) :]
        self.disk.truncate()
