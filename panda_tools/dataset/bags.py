"""Cuts bags into episodes, at a steady rate."""

import contextlib
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags.rosbag2 import Reader

from panda_core.cameras import ros_name
from panda_core.robot import FR3, PANDA
from panda_envs.datasets.episode import Episode, Film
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
_LONGEST_GAP, _SHORTEST_EPISODE = 1.0, 0.5  # Seconds.
_JUMP, _FASTEST = 0.05, 6.0  # Radians, and rad/s. An arm that moves more was reset.
_SAME_CLOCK = 2.0  # Seconds between a message's stamp and that of the state which came with it.
_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "mono8": "L"}
_ENDINGS = {"image_raw", "image", "image_rect_color", "color", "rgb", "compressed"}


class Take:
    """A stretch of a bag's joint states in which their clock runs on."""

    def __init__(self, path: Path, bag: Bag, states: Series) -> None:
        self._path, self._bag, self._states = path, bag, states
        self._robot = FR3 if FR3.name in bag.first_joint.lower() else PANDA

    def episode(self, fps: int, cameras: Sequence[str] | None) -> Episode:
        """By default with every camera that has colours."""
        columns, videos = self.columns(fps), {}
        with self.pictures(fps, cameras) as pictures:
            for name, each in pictures.items():
                film = Film(fps)
                for rgb in each:
                    film.add(rgb)
                videos[name] = film.finish()
        names = [*self._robot.joints, "width"][: columns["action"].shape[1]]
        return Episode(columns, dict.fromkeys(columns, names), videos, self._robot.name, fps)

    def columns(self, fps: int) -> dict[str, np.ndarray]:
        states, bag, times = self._states, self._bag, self._times(fps)
        joints = sampled(times, states.stamp, states.values[:, 0])
        if fingers := bag.topics.get(FINGERS):
            joints[:, 7] = sampled(times, self._time_of(fingers), fingers.values[:, 0])[:, 7]
        joints[:, 7] *= 2  # The gap.
        size = 7 + bool(np.isfinite(joints[:, 7]).all())
        joints, wanted = joints[:-1, :size], joints[1:, :size].copy()
        if desired := bag.topics.get(DESIRED):
            self._take_references(wanted[:, :7], times[1:], desired)
        return {"observation.state": joints.astype(np.float32), "action": wanted.astype(np.float32)}

    @contextlib.contextmanager
    def pictures(
        self, fps: int, cameras: Sequence[str] | None
    ) -> Iterator[dict[str, Iterator[np.ndarray]]]:
        """Each camera's picture for each frame. Go through one camera at a time."""
        with readers_of(self._path, []) as readers:
            topics, times = _camera_topics(readers, self._bag.namespace), self._times(fps)[:-1]
            if unknown := set(cameras or ()) - topics.keys():
                has = ", ".join(topics) or "none"
                raise BagError(f"{self._path} has no camera {min(unknown)}; it has {has}")
            yield {
                name: _frames(self._images(readers, topics[name]), times, topics[name])
                for name in (topics if cameras is None else cameras)
            }

    def _times(self, fps: int) -> np.ndarray:
        """Of the frames, and one more for the last action."""
        stamps = self._states.stamp
        return stamps[0] + np.arange(int(np.ptp(stamps) * fps + 1e-6) + 1) / fps

    def _take_references(self, wanted: np.ndarray, times: np.ndarray, desired: Series) -> None:
        """Where the controller had one. Under a target pose, it has none."""
        first, last = self._states.received[[0, -1]]
        own = Series(
            *(part[(desired.received >= first) & (desired.received <= last)] for part in desired)
        )
        if len(own.stamp):
            stamps = self._time_of(own)
            nearest = stamps[np.searchsorted(stamps, times).clip(0, len(stamps) - 1)]
            is_known = np.abs(nearest - times) < 0.1
            wanted[is_known] = sampled(times, stamps, own.values[:, 0, :7])[is_known]

    def _time_of(self, series: Series) -> np.ndarray:
        return np.maximum.accumulate(self._on_our_clock(series.received, series.stamp))

    def _on_our_clock(self, received: Any, stamp: Any) -> Any:
        """A message's stamp, or its arrival if that stamp is on another clock."""
        arrival = arrival_times(received, self._states.received, self._states.stamp)
        is_near = (np.abs(stamp - arrival) < _SAME_CLOCK) & (stamp != 0)
        return np.where(is_near, stamp, arrival)

    def _images(self, readers: Sequence[Reader], topic: str) -> Iterator[tuple[float, Any]]:
        first, last = self._states.received[[0, -1]].tolist()
        for reader in readers:
            own = [each for each in reader.connections if each.topic == topic]
            for connection, received, packed in (
                reader.messages(own, first, last + 1) if own else ()
            ):
                message: Any = TYPES.deserialize_cdr(packed, connection.msgtype)
                stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
                yield float(self._on_our_clock(received, stamp)), message


def read_with_widths(path: Path, namespace: str | None) -> Bag:
    """The bag's own scene tells what gap goes with a position of its gripper's joint."""
    bag = read_bag(path, namespace)
    if bag.tool_joint:
        scene = bag.scene()
        bag.measure_gaps(scene.arm(bag.arm_name(scene)).gripper if scene else None)
    return bag


def takes_of(path: Path, bag: Bag) -> list[Take]:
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
            takes.append(Take(path, bag, Series(*(part[rising] for part in states))))
    if not takes:
        raise BagError(f"{path} has less than {_SHORTEST_EPISODE:g} s of joint states in a row")
    return takes


def _camera_topics(readers: Sequence[Reader], namespace: str) -> dict[str, str]:
    """By the cameras' names. A raw topic wins over its compressed copy."""
    kinds = {c.topic: c.msgtype for reader in readers for c in reader.connections if c.msgcount}
    topics = {}
    for topic in sorted(kinds, reverse=True):
        if kinds[topic] in (_RAW, _COMPRESSED) and "depth" not in topic.lower():
            words = topic.removeprefix(f"{namespace}/").strip("/").split("/")
            topics[ros_name("_".join(w for w in words if w not in _ENDINGS) or "camera")] = topic
    return dict(sorted(topics.items()))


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
