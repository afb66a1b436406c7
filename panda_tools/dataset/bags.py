"""Cuts bags into takes, and gives their states, commands and pictures at any times."""

import contextlib
import functools
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags.rosbag2 import Reader

from panda_core import topics
from panda_core.arms import Arm
from panda_core.cameras import ros_name
from panda_core.errors import PandaError
from panda_core.gripper import FRANKA_HAND, Gripper
from panda_core.robot import FR3, PANDA, Robot
from panda_core.scene import Scene
from panda_core.spatial import checked_pose
from panda_tools.report.bag import (
    DESIRED,
    FINGERS,
    STATE_TOPICS,
    Bag,
    BagError,
    read_bag,
    readers_of,
)
from panda_tools.report.clock import arrival_times, is_rising, sampled, stamps_of
from panda_tools.report.columns import TYPES, Series

_RAW, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_POSE = "geometry_msgs/msg/PoseStamped"
_LONGEST_GAP, _SHORTEST_EPISODE = 1.0, 0.5  # Seconds.
_JUMP, _FASTEST = 0.05, 6.0  # Radians, and rad/s. An arm that moves more was reset.
_SAME_CLOCK = 2.0  # Seconds between a message's stamp and that of the state which came with it.
_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "mono8": "L"}
_ENDINGS = {"image_raw", "image", "image_rect_color", "color", "rgb", "compressed"}


class Take:
    """A stretch of a bag's joint states in which their clock runs on."""

    def __init__(self, path: Path, bag: Bag, states: Series, scene: Callable[[], Scene]) -> None:
        self.path, self._bag, self._states, self._scene = path, bag, states, scene
        self.robot = _robot_of(bag)
        # The real drivers have the fingers on a topic of their own.
        self._fingers = self._own(bag.topics.get(FINGERS), 1) or states

    @property
    def scene(self) -> Scene:
        return self._scene()

    @property
    def arm(self) -> Arm:
        return self.scene.arm(self._bag.arm_name(self.scene))

    @property
    def gripper(self) -> Gripper:
        return self.arm.gripper or FRANKA_HAND

    @property
    def has_width(self) -> bool:
        return bool(np.isfinite(self._fingers.values[:, 0, 7]).all())

    def times(self, fps: int) -> np.ndarray:
        """Of the frames, and one more for the last action."""
        stamps = self._states.stamp
        return stamps[0] + np.arange(int(np.ptp(stamps) * fps + 1e-6) + 1) / fps

    def joints(self, times: np.ndarray) -> np.ndarray:
        """The seven angles, and the gap if the bag has it."""
        joints = sampled(times, self._states.stamp, self._states.values[:, 0])
        if fingers := self._bag.topics.get(FINGERS):
            joints[:, 7] = sampled(times, self._time_of(fingers), fingers.values[:, 0])[:, 7]
        joints[:, 7] *= 2
        return joints[:, : 7 + bool(np.isfinite(joints[:, 7]).all())]

    def fingers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Times, the gaps, and the forces that open a finger, which may be NaN."""
        values, is_own = self._fingers.values[..., 7], self._fingers is self._states
        forces = values[:, 2] if is_own else np.full(len(values), np.nan)
        return self._time_of(self._fingers), 2 * values[:, 0], forces

    def references(self, times: np.ndarray) -> np.ndarray:
        """The controller's angles, and NaN where it had none, as under a target."""
        result = np.full((len(times), 7), np.nan)
        if own := self._own(self._bag.topics.get(DESIRED)):
            stamps = self._time_of(own)
            nearest = stamps[np.searchsorted(stamps, times).clip(0, len(stamps) - 1)]
            is_known = np.abs(nearest - times) < 0.1
            result[is_known] = sampled(times, stamps, own.values[:, 0, :7])[is_known]
        return result

    def joint_targets(self) -> tuple[np.ndarray, np.ndarray]:
        """When each came, and its angles."""
        if not (own := self._own(self._bag.topics.get(topics.TARGET_JOINTS))):
            return np.zeros(0), np.zeros((0, 7))
        return self._arrival(own.received), own.values[:, 0, :7]

    def pose_targets(self) -> tuple[np.ndarray, np.ndarray]:
        """When each came, and its pose. Those that the controller refuses are left out."""
        times, poses, topic = [], [], f"{self._bag.namespace}/{topics.TARGET_POSE}"
        with readers_of(self.path, []) as readers:
            for received, message in self._messages(readers, topic, (_POSE,)):
                p, q = message.pose.position, message.pose.orientation
                parts = np.array([p.x, p.y, p.z]), np.array([q.w, q.x, q.y, q.z])
                if message.header.frame_id in ("", self.arm.robot.base_link):
                    with contextlib.suppress(PandaError):
                        poses.append(checked_pose(*parts))
                        times.append(received)
        return self._arrival(np.array(times, int)), np.reshape(poses, (-1, 4, 4))

    @contextlib.contextmanager
    def pictures(
        self, times: np.ndarray, cameras: Sequence[str] | None
    ) -> Iterator[dict[str, Iterator[np.ndarray]]]:
        """Each camera's picture at each time. Go through one camera at a time."""
        with readers_of(self.path, []) as readers:
            found = _camera_topics(readers, self._bag.namespace)
            if unknown := set(cameras or ()) - found.keys():
                has = ", ".join(found) or "none"
                raise BagError(f"{self.path} has no camera {min(unknown)}; it has {has}")
            yield {
                name: _frames(self._images(readers, found[name]), times, found[name])
                for name in (found if cameras is None else cameras)
            }

    def _own(self, series: Series | None, margin: int = 0) -> Series | None:
        """The messages that came during this take, and `margin` more at each end, if any."""
        if not series:
            return None
        first = np.searchsorted(series.received, self._states.received[0]) - margin
        last = np.searchsorted(series.received, self._states.received[-1], "right") + margin
        own = Series(*(part[max(first, 0) : last] for part in series))
        return own if len(own.stamp) else None

    def _arrival(self, received: Any) -> Any:
        return arrival_times(received, self._states.received, self._states.stamp)

    def _time_of(self, series: Series) -> np.ndarray:
        return np.maximum.accumulate(self._on_our_clock(series.received, series.stamp))

    def _on_our_clock(self, received: Any, stamp: Any) -> Any:
        """A message's stamp, or its arrival if that stamp is on another clock."""
        arrival = self._arrival(received)
        is_near = (np.abs(stamp - arrival) < _SAME_CLOCK) & (stamp != 0)
        return np.where(is_near, stamp, arrival)

    def _images(self, readers: Sequence[Reader], topic: str) -> Iterator[tuple[float, Any]]:
        for received, message in self._messages(readers, topic, (_RAW, _COMPRESSED)):
            stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
            yield float(self._on_our_clock(received, stamp)), message

    def _messages(
        self, readers: Sequence[Reader], topic: str, kinds: Sequence[str]
    ) -> Iterator[tuple[int, Any]]:
        first, last = self._states.received[[0, -1]].tolist()
        for reader in readers:
            own = [c for c in reader.connections if c.topic == topic and c.msgtype in kinds]
            for connection, received, packed in (
                reader.messages(own, first, last + 1) if own else ()
            ):
                yield received, TYPES.deserialize_cdr(packed, connection.msgtype)


def read_takes(
    path: Path, namespace: str | None, model: str = "", tool: str = ""
) -> tuple[list[Take], list[str]]:
    """The takes, and notes on the bag. A `model` or a `tool` takes the place of the bag's scene."""
    bag = read_bag(path, namespace)
    known = functools.cache(
        lambda: Scene(model, _robot_of(bag).name, tool) if model or tool else bag.scene()
    )

    @functools.cache
    def scene() -> Scene:
        if not known():
            bag.notes.append(
                "With no scene in the bag, the TCP is that of Franka's hand. "
                "For another, add --set tool=NAME."
            )
        return known() or Scene("panda.xml", _robot_of(bag).name)

    if bag.tool_joint:  # Only the scene tells what gap goes with a position of that joint.
        own = known()
        bag.measure_gaps(own.arm(bag.arm_name(own)).gripper if own else None)
    return _takes_of(path, bag, scene), bag.notes


def _robot_of(bag: Bag) -> Robot:
    return FR3 if FR3.name in bag.first_joint.lower() else PANDA


def _takes_of(path: Path, bag: Bag, scene: Callable[[], Scene]) -> list[Take]:
    """A reset, or a second without states, starts a new one."""
    if not (states := next(filter(None, map(bag.topics.get, STATE_TOPICS)), None)):
        raise BagError(f"{path} has no usable joint states")
    states = states._replace(stamp=stamps_of(states))
    steps = np.diff(states.stamp)
    # A second publisher's states may come a little late, which is no reset.
    has_gap = (steps < -_SHORTEST_EPISODE) | (steps > _LONGEST_GAP)
    moved = np.abs(np.diff(states.values[:, 0, :7], axis=0)).max(axis=1, initial=0)
    cuts = np.flatnonzero(has_gap | (moved > _JUMP + _FASTEST * np.abs(steps))) + 1
    takes = []
    for start, end in itertools.pairwise([0, *cuts, len(states.stamp)]):
        rising = start + np.flatnonzero(is_rising(states.stamp[start:end]))
        if np.ptp(states.stamp[rising]) >= _SHORTEST_EPISODE:
            takes.append(Take(path, bag, Series(*(part[rising] for part in states)), scene))
    if not takes:
        raise BagError(f"{path} has less than {_SHORTEST_EPISODE:g} s of joint states in a row")
    return takes


def _camera_topics(readers: Sequence[Reader], namespace: str) -> dict[str, str]:
    """By the cameras' names. A raw topic wins over its compressed copy."""
    kinds = {c.topic: c.msgtype for reader in readers for c in reader.connections if c.msgcount}
    found = {}
    for topic in sorted(kinds, reverse=True):
        if kinds[topic] in (_RAW, _COMPRESSED) and "depth" not in topic.lower():
            words = topic.removeprefix(f"{namespace}/").strip("/").split("/")
            found[ros_name("_".join(w for w in words if w not in _ENDINGS) or "camera")] = topic
    return dict(sorted(found.items()))


def _frames(
    pictures: Iterator[tuple[float, Any]], times: np.ndarray, topic: str
) -> Iterator[np.ndarray]:
    """Each frame is the newest picture at its time, or else the first."""
    if not (shown := next(pictures, None)):
        raise BagError(f"{topic} is silent throughout an episode; choose others with --cameras")
    coming, rgb = next(pictures, None), None
    for time in times.tolist():
        while coming and coming[0] <= time + 1e-6:
            shown, coming, rgb = coming, next(pictures, None), None
        yield (rgb := _colours(shown[1], topic) if rgb is None else rgb)


def _colours(message: Any, topic: str) -> np.ndarray:
    try:
        if hasattr(message, "format"):
            return np.asarray(Image.open(io.BytesIO(message.data)).convert("RGB"))
        if not (mode := _MODES.get(message.encoding.lower())):
            raise ValueError(f"its encoding is {message.encoding}, not one of {', '.join(_MODES)}")
        size, kind = (message.width, message.height), "L" if mode == "L" else "RGB"
        image = Image.frombytes(kind, size, bytes(message.data), "raw", mode, message.step)
        return np.asarray(image.convert("RGB"))
    except (OSError, ValueError) as error:
        raise BagError(f"a picture on {topic} cannot be read: {error}") from None
