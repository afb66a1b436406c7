"""Turns a topic's serialised messages into arrays, thousands at a time.

Decoding each would take minutes. Messages of one layout keep their numbers in the same bytes, so
`rosbags` decodes the first, and the rest are read from where its arrays turned out to lie.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

JOINT_STATE, FLOAT_ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
STRING = "std_msgs/msg/String"
TYPES = get_typestore(Stores.ROS2_HUMBLE)
_BATCH = 20_000
_STAMP = slice(4, 12)
_JOINTS = [f"joint{number}" for number in range(1, 8)] + ["finger_joint1"]


class Series(NamedTuple):
    """In the order of arrival. `values` is (messages, fields, 8), with NaN for what is absent."""

    received: np.ndarray
    stamp: np.ndarray
    values: np.ndarray


class Columns:
    """Collects `fields` of the arm's joints and a gripper's first; or of a command.

    `tool_joint` is the name of that joint, if the bridge or the simulator found it in a tool.
    """

    def __init__(
        self, kind: str, fields: Sequence[str], dtype: type = np.float64, has_arm: bool = True
    ) -> None:
        self._needed = slice(7) if has_arm else slice(7, 8)
        self.unusable, self.first_joint, self.tool_joint = 0, "", ""
        self.kind, self._fields, self._dtype = kind, fields, dtype
        self._waiting: dict[int, tuple[list[int], list[bytes]]] = defaultdict(lambda: ([], []))
        self._done: list[Series] = []

    def add(self, received_ns: int, message: bytes) -> None:
        times, messages = self._waiting[len(message)]
        times.append(received_ns)
        messages.append(message)
        if len(times) >= _BATCH:
            self._decode(len(message))

    def series(self) -> Series | None:
        for length in list(self._waiting):
            self._decode(length)
        if not self._done:
            return None
        parts, self._done = self._done, []
        whole = Series(*map(np.concatenate, zip(*parts, strict=True)))
        del parts
        if np.all(np.diff(whole.received) >= 0):
            return whole
        order = np.argsort(whole.received, kind="stable")
        return Series(*(column[order] for column in whole))

    def _decode(self, length: int) -> None:
        times, messages = self._waiting.pop(length)
        received = np.array(times)
        rows = np.frombuffer(b"".join(messages), np.uint8).reshape(len(times), length)
        while len(rows):
            try:
                message = TYPES.deserialize_cdr(rows[0].data, self.kind)
            except (SerdeError, ValueError, AssertionError, IndexError):
                self.unusable += 1
                rows, received = rows[1:], received[1:]
                continue
            alike = self._alike(rows, message)
            self._keep(received[alike], rows[alike], rows[0], message)
            rows, received = rows[~alike], received[~alike]

    def _alike(self, rows: np.ndarray, message: Any) -> np.ndarray:
        """Which rows have the layout of the first, whose decoded form is `message`."""
        if self.kind == FLOAT_ARRAY:
            arrays, telling = [message.data], []
        else:
            arrays = [message.position, message.velocity, message.effort]
            first = rows[0].tobytes()
            # Padding may hold anything, so only the names themselves are compared.
            telling = [
                first.index(text) + index
                for text in (name.encode() + b"\0" for name in message.name)
                for index in range(len(text))
            ]
        for array in filter(len, arrays):
            start = _offset(array, rows[0])
            counted = np.flatnonzero(rows[0, start - 8 : start] == len(array) % 256)
            telling += (start - 8 + counted[:1]).tolist()
        return (rows[:, telling] == rows[0, telling]).all(axis=1)

    def _keep(
        self, received: np.ndarray, rows: np.ndarray, first: np.ndarray, message: Any
    ) -> None:
        if self.kind == FLOAT_ARRAY:
            places = {at: at for at in range(size)} if (size := len(message.data)) in (7, 8) else {}
            stamp = np.zeros(len(rows))
        else:
            places, size = _places(message.name, self._needed), len(message.name)
            self.first_joint = message.name[places[0]] if 0 in places else self.first_joint
            self.tool_joint = next(iter(_tool_joints(message.name)), self.tool_joint)
            order = "<" if first[1] else ">"
            stamp = np.ascontiguousarray(rows[:, _STAMP]).view(f"{order}i4") @ (1, 1e-9)
        values: np.ndarray = np.full((len(rows), len(self._fields), 8), np.nan, self._dtype)
        for index, field in enumerate(self._fields):
            if places and len(array := getattr(message, field)) == size:
                start = _offset(array, first)
                numbers = np.ascontiguousarray(rows[:, start : start + array.nbytes])
                values[:, index, [*places]] = numbers.view(array.dtype)[:, [*places.values()]]
        usable = np.isfinite(values[:, 0, self._needed]).all(axis=1)
        is_of_hand = self.kind == JOINT_STATE and not places and _places(message.name, slice(7, 8))
        self.unusable += 0 if is_of_hand and len(message.name) <= 2 else int((~usable).sum())
        if usable.any():
            self._done.append(Series(received[usable], stamp[usable], values[usable]))


def text_of(message: bytes) -> str:
    return TYPES.deserialize_cdr(message, STRING).data  # type: ignore[attr-defined]


def _offset(array: np.ndarray, row: np.ndarray) -> int:
    return array.ctypes.data - row.ctypes.data


def _tool_joints(names: list[str]) -> list[str]:
    """Those that are named as we name a gripper's. The first is driven."""
    last = min((name for name in names if name.endswith(_JOINTS[6])), key=len, default=None)
    prefix = last and last.removesuffix(_JOINTS[6])
    return [name for name in names if prefix and name.startswith(f"{prefix}tool_")]


def _places(names: list[str], needed: slice) -> dict[int, int]:
    """Where each of the seven joints and a finger is; empty if one of the `needed` is unclear."""
    of_tool = _tool_joints(names)
    found = [
        [
            i
            for i, name in enumerate(names)
            if name.endswith(joint)
            and ("finger" in name) == ("finger" in joint)
            and name not in of_tool
        ]
        for joint in _JOINTS
    ]
    if of_tool:
        found[7] = [names.index(of_tool[0])]
    if any(len(each) != 1 for each in found[needed]):
        return {}
    return {column: each[0] for column, each in enumerate(found) if each}
