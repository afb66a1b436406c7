"""Reads one arm's topics from a ROS 2 bag, with no ROS installed."""

import contextlib
import itertools
import re
import shutil
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader
from rosbags.rosbag2.reader import zstd  # Its home depends on the version of Python.
from tqdm import tqdm

from panda_core import topics
from panda_core.errors import ModelError, PandaError
from panda_core.files import scratch_folder
from panda_core.gripper import Gripper
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from panda_tools.report.clock import of_one_publisher
from panda_tools.report.columns import FLOAT_ARRAY, JOINT_STATE, STRING, Columns, Series, text_of
from panda_tools.report.repair import repair

STATE_TOPICS = topics.STATES, "franka/joint_states", topics.SLOW_STATES  # The best first.
COMMANDS, DESIRED = topics.TORQUES, topics.DESIRED
FINGERS = "panda_gripper/joint_states"  # Where the real drivers have them.
TERMS = list(topics.TERMS.values())
_PROGRESS_STEP = 10_000
_FIRST_MESSAGES = 1000  # Those of other joints may stand between the arm's.
_ZSTD = b"\x28\xb5\x2f\xfd"


class BagError(PandaError):
    """The bag cannot be read, or holds nothing to report on."""


@dataclass
class Bag:
    """`topics` has names relative to the namespace. `notes` say what is wrong with the bag.

    `announcement` is a text of `panda/scene_description`, and `first_joint` a name of the states.
    The eighth position is half the gap, unless it is that of `tool_joint`. `is_real` tells whether
    the states are a robot's or the simulator's, if the topics show that.
    """

    namespace: str = ""
    announcement: str = ""
    first_joint: str = ""
    tool_joint: str = ""
    is_real: bool | None = None
    topics: dict[str, Series] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def scene(self) -> Scene | None:
        try:
            return Announcement.read(self.announcement).scene() if self.announcement else None
        except ModelError as error:
            self.notes.append(f"The bag's scene is left out: {error}.")
            return None

    def arm_name(self, scene: Scene) -> str:
        return self.namespace.rpartition("/")[2] if scene.namespaces else ""

    def measure_gaps(self, gripper: Gripper | None) -> None:
        """Put half the gap in the place of `tool_joint`, or NaN if that is not this gripper's."""
        if not (joint := self.tool_joint):
            return
        own = gripper and gripper.joints[0].partition("tool_")[2]
        if own != joint.partition("tool_")[2]:
            gripper = None
            self.notes.append(
                f"The gripper's width is left out, as the arm's model has no {joint}. "
                f"Record {topics.SCENE} too."
            )
        for series in filter(None, map(self.topics.get, STATE_TOPICS)):
            driven = series.values[:, 0, 7]
            driven[:] = gripper.gap_at(driven) / 2 if gripper else np.nan
        self.tool_joint = ""


def read_bag(path: Path, namespace: str | None = None, with_terms: bool = True) -> Bag:
    bag, scenes = Bag(), deque[bytes](maxlen=1)
    with readers_of(path, bag.notes) as readers:
        filled = {c.topic: c.msgtype for r in readers for c in r.connections if c.msgcount}
        bag.namespace = _choose_namespace(readers, filled, namespace)
        columns = {
            f"{bag.namespace}/{name}": (name, each) for name, each in _wanted(with_terms).items()
        }
        states = [
            topic for topic in columns if topic in filled and columns[topic][0] in STATE_TOPICS
        ]
        for spare in states[1:]:
            del columns[spare]
        takers: dict[tuple[str, str], list[Callable[[int, bytes], None]]] = defaultdict(list)
        for topic, (_, each) in columns.items():
            takers[topic, each.kind].append(each.add)
        fingers = Columns(JOINT_STATE, ["position"], has_arm=False)
        if topic := _finger_topic(filled, bag.namespace):
            takers[topic, JOINT_STATE].append(fingers.add)
        takers[f"{bag.namespace}/{topics.SCENE}", STRING] = [lambda _, text: scenes.append(text)]
        chosen = [[c for c in r.connections if (c.topic, c.msgtype) in takers] for r in readers]
        total = sum(connection.msgcount for each in chosen for connection in each)
        with tqdm(
            total=total, desc="reading", unit=" messages", unit_scale=True, disable=None
        ) as bar:
            for reader, connections in zip(readers, chosen, strict=True):
                adders = {c.id: takers[c.topic, c.msgtype] for c in connections}
                _read(reader, connections, adders, bar, bag.notes)
    with contextlib.suppress(Exception):  # A damaged message can trip the decoder in any way.
        bag.announcement = text_of(scenes.pop())
    bag.is_real = _is_real(bag, {topic.removeprefix(f"{bag.namespace}/") for topic in filled})
    for topic, (name, each) in columns.items():
        if series := each.series():
            bag.topics[name] = (
                of_one_publisher(series, bag.notes) if name in STATE_TOPICS else series
            )
            bag.first_joint = bag.first_joint or each.first_joint
            bag.tool_joint = bag.tool_joint or each.tool_joint
        if each.unusable:
            bag.notes.append(
                f"{each.unusable} messages on {topic} were left out: they lack the arm's joints, "
                "have the wrong length, or hold NaN."
            )
    lacks_fingers = (
        np.isnan(bag.topics[n].values[:, 0, 7]).any() for n in STATE_TOPICS if n in bag.topics
    )
    if any(lacks_fingers) and (series := fingers.series()):
        bag.topics[FINGERS] = series
    return bag


def _is_real(bag: Bag, names: set[str]) -> bool | None:
    if STATE_TOPICS[1] in names:
        return True
    with contextlib.suppress(ModelError):
        # The control box has a simulator's scene too, while the states are its driver's.
        if (is_real := Announcement.read(bag.announcement).is_real) or topics.STATES in names:
            return is_real
    return False if names.intersection(TERMS) else None


def _finger_topic(types: dict[str, str], namespace: str) -> str:
    """The hand's own, or else the one on which its messages may stand between the arm's."""
    # An arm in the namespace `panda` or `franka` looks like one in none.
    pattern = re.compile(f"{re.escape(namespace)}/(panda/|franka/)?[^/]*gripper/joint_states")
    own = filter(pattern.fullmatch, types)
    return next(own, "" if f"{namespace}/{topics.STATES}" in types else f"{namespace}/joint_states")


def _wanted(with_terms: bool) -> dict[str, Columns]:
    return {
        **{name: Columns(JOINT_STATE, ("position", "velocity", "effort")) for name in STATE_TOPICS},
        COMMANDS: Columns(FLOAT_ARRAY, ["data"]),
        DESIRED: Columns(JOINT_STATE, ["position", "velocity"]),
        topics.TARGET_JOINTS: Columns(JOINT_STATE, ["position"]),
        **{name: Columns(JOINT_STATE, ["effort"], np.float32) for name in TERMS if with_terms},
    }


def _messages(reader: Reader, connections: list) -> Iterator[tuple[Any, int, bytes]]:
    # Only a scan reads an MCAP file that lacks its index and has messages out of order.
    messages = getattr(reader.storage, "messages_scan", reader.messages)
    for connection, received, message in messages(connections) if connections else ():
        # Only metadata.yaml tells that each message is compressed, and that may be missing.
        yield connection, received, zstd.decompress(message) if message[:4] == _ZSTD else message


def _read(reader: Reader, connections: list, adders: dict, bar: tqdm, notes: list[str]) -> None:
    count = 0
    try:
        for count, (connection, received, packed) in enumerate(_messages(reader, connections), 1):
            for add in adders[connection.id]:
                add(received, packed)
            if not count % _PROGRESS_STEP:
                bar.update(_PROGRESS_STEP)
    except Exception as error:  # Each storage and each compression has errors of its own.
        notes.append(f"The bag is damaged after {count} messages, and the rest is missing: {error}")
    bar.update(count % _PROGRESS_STEP)


def _is_of_an_arm(readers: list[Reader], topic: str) -> bool:
    """Whether its first messages have the seven joints. Grippers and other robots lack them."""
    first = Columns(JOINT_STATE, ["position"])
    messages = itertools.chain.from_iterable(
        _messages(reader, [c for c in reader.connections if c.topic == topic]) for reader in readers
    )
    with contextlib.suppress(Exception):  # `_read` tells of damage.
        for _, received, message in itertools.islice(messages, _FIRST_MESSAGES):
            first.add(received, message)
    return first.series() is not None


def _choose_namespace(readers: list[Reader], types: dict[str, str], given: str | None) -> str:
    """One with our own topics comes before one that has only a `joint_states`."""
    found: list[str] = []
    for names in [*STATE_TOPICS[:2], COMMANDS], STATE_TOPICS[2:]:
        pattern = re.compile(f"(.*)/({'|'.join(names)})")
        matches = list(filter(None, map(pattern.fullmatch, types)))
        if not found and len(matches) > 1 and topics.SLOW_STATES in names:
            matches = [match for match in matches if _is_of_an_arm(readers, match[0])] or matches
        found = found or sorted({match[1] for match in matches})
    if not found:
        listed = ", ".join(sorted(types)[:12]) or "no messages"
        raise BagError(f"the bag has neither joint states nor {COMMANDS}; it has {listed}")
    wanted = None if given is None else f"/{given.strip('/')}".rstrip("/")
    if wanted in found or (wanted is None and len(found) == 1):
        return found[0] if wanted is None else wanted
    problem = "there are several arms" if wanted is None else f"no arm is in {wanted or '/'}"
    raise BagError(
        f"{problem}; choose with --namespace: {', '.join(name or '/' for name in found)}"
    )


@contextlib.contextmanager
def readers_of(path: Path, notes: list[str]) -> Iterator[list[Reader]]:
    if not path.exists():
        raise BagError(f"{path} does not exist")
    path = path.parent if path.name == "metadata.yaml" else path
    with contextlib.ExitStack() as stack:
        try:
            readers = [stack.enter_context(Reader(path))]
        except Exception as error:
            files = [
                file
                for file in (path.iterdir() if path.is_dir() else [path])
                if file.name.removesuffix(".zstd").endswith((".mcap", ".db3"))
            ]
            # Numbered files, in the order of their numbers.
            files.sort(key=lambda file: (len(file.name), file.name))
            readers = [each for file in files if (each := _open_part(file, stack, notes))]
            if not readers:
                cause = error if files else "it has no .mcap or .db3 file"
                raise BagError(f"{path} is no ROS 2 bag that can be read: {cause}") from None
            if not notes:
                notes.append("The bag's metadata.yaml is missing or wrong, so its end may be too.")
        yield readers


def _open_part(file: Path, stack: contextlib.ExitStack, notes: list[str]) -> Reader | None:
    if file.suffix == ".zstd":
        plain = stack.enter_context(scratch_folder()) / file.stem
        cut_off = contextlib.suppress(EOFError, zstd.ZstdError)  # What is whole still counts.
        with zstd.open(file) as source, plain.open("wb") as target, cut_off:
            shutil.copyfileobj(source, target)
        file = plain
    with contextlib.suppress(Exception):
        return stack.enter_context(Reader(file))
    copy = stack.enter_context(scratch_folder()) / file.name
    try:
        repair(file, copy)
        reader = stack.enter_context(Reader(copy))
    except Exception as error:
        notes.append(f"{file.name} cannot be read, and is left out: {error}")
        return None
    notes.append(f"{file.name} is cut off. This report covers what comes before the cut.")
    return reader
