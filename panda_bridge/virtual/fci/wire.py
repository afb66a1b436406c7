"""The layout of the Franka Control Interface. All is packed and little-endian.

A request and its answer go by TCP, behind a header. States and commands go by UDP.
"""

import enum
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from panda_bridge.virtual.fci.versions import VERSIONS, Version

ARM_PORT, HAND_PORT = 1337, 1338


class ProtocolError(Exception):
    """The connection cannot go on after what the client sent."""


class Generator(enum.IntEnum):
    """As in a request to move. A state has one more than this, or 0 while idle."""

    JOINT_POSITION = 0
    JOINT_VELOCITY = 1
    CARTESIAN_POSITION = 2
    CARTESIAN_VELOCITY = 3
    NONE = 4


class Controller(enum.IntEnum):
    JOINT_IMPEDANCE = 0
    CARTESIAN_IMPEDANCE = 1
    EXTERNAL = 2
    OTHER = 3


class Call(NamedTuple):
    """A request, with its fields as one record."""

    name: str
    number: int
    identity: int
    fields: Any


class Protocol(NamedTuple):
    """`requests` and each of `statuses` are in the order of their numbers."""

    version: int
    header: struct.Struct
    status: struct.Struct
    requests: Mapping[str, np.dtype]
    statuses: Mapping[str, list[str]]

    def take_call(self, received: bytearray) -> Call | None:
        """Remove the first request from `received`, if all of it is there."""
        if len(received) < self.header.size:
            return None
        number, identity, size = self.header.unpack_from(received)
        if number >= len(self.requests):
            raise ProtocolError(f"there is no request {number}")
        name, layout = list(self.requests.items())[number]
        if size != (expected := self.header.size + layout.itemsize):
            raise ProtocolError(f"the request {name} has {expected} bytes, not {size}")
        if len(received) < size:
            return None
        body = bytes(received[self.header.size : size])
        del received[:size]
        return Call(name, number, identity, np.frombuffer(body, layout)[0] if body else None)

    def answer(self, call: Call, status: str, extra: bytes = b"") -> bytes:
        known = self.statuses.get(call.name, self.statuses[""])
        body = self.status.pack(known.index(status)) + extra
        return self.header.pack(call.number, call.identity, self.header.size + len(body)) + body


def _reals(kind: str = "<f8", **shapes: int | tuple[int, ...]) -> list[Any]:
    return [(name, kind, shape) for name, shape in shapes.items()]


_POSE = 4, 4  # Column by column, so it reads as its transpose.
_CONNECT = [("version", "<u2"), ("udp_port", "<u2")]


def _layout(version: Version, fields: list[Any]) -> np.dtype:
    return np.dtype([field for field in fields if version.has(field[0])])


def _arm_protocol(version: Version) -> Protocol:
    move = [("controller", "<u4"), ("generator", "<u4"), *_reals(deviations=6)]
    requests: dict[str, list[Any]] = {
        "connect": _CONNECT,
        "move": [*move, ("is_async", "u1"), *_reals(max_velocities=7)],
        "stop_move": [],
        "get_cartesian_limit": [("wall", "<i4")],
        "set_collision_behavior": _reals(torques=(2, 2, 7), forces=(2, 2, 6)),
        "set_joint_impedance": _reals(stiffness=7),
        "set_cartesian_impedance": _reals(stiffness=6),
        "set_guiding_mode": [("is_free", "u1", 7)],
        "set_stiffness_frame": _reals(pose=_POSE),
        "set_end_effector": _reals(pose=_POSE),
        "set_load": _reals(mass=(), center=3, inertia=(3, 3)),
        "set_filters": _reals(frequencies=5),
        "recover": [],
        "load_model_library": [("architecture", "u1"), ("system", "u1")],
        "get_robot_model": [],
    }
    statuses = {
        "": "success not_possible invalid unsafe",
        "connect": "success wrong_version",
        "move": "success started preempted preempted_as_unsafe unsafe not_possible singular "
        "invalid reflex user_stop bad_input aborted",
        "recover": "success not_possible unsafe needs_desk reflex user_stop aborted",
        "load_model_library": "success error",
    }
    return Protocol(
        version.number,
        struct.Struct("<III"),
        struct.Struct("<B"),
        {name: _layout(version, fields) for name, fields in requests.items() if version.has(name)},
        {name: list(filter(version.has, words.split())) for name, words in statuses.items()},
    )


def state_layout(version: Version) -> np.dtype:
    """The names are libfranka's."""
    fields = [("message_id", "<u8")]
    for names, shape in (
        ("O_T_EE O_T_EE_d F_T_EE EE_T_K F_T_NE NE_T_EE", _POSE),
        *(("m_ee", ()), ("I_ee", (3, 3)), ("F_x_Cee", 3)),
        *(("m_load", ()), ("I_load", (3, 3)), ("F_x_Cload", 3)),
        ("elbow elbow_d", 2),
        ("tau_J tau_J_d dtau_J q q_d dq dq_d ddq_d", 7),
        ("contact collision", 13),  # Each of the joints, and then of the Cartesian axes.
        ("tau_ext_hat_filtered", 7),
        ("O_F_ext_hat_K K_F_ext_hat_K O_dP_EE_d", 6),
        ("O_ddP_O", 3),
        ("elbow_c", (3, 2)),  # With its two derivatives.
        ("O_T_EE_c", _POSE),
        ("O_dP_EE_c O_ddP_EE_c", 6),
        ("theta dtheta", 7),
        ("accelerometers", (2, 6, 3)),
    ):
        fields += _reals(version.real, **dict.fromkeys(names.split(), shape))
    fields += [("generator", "u1"), ("controller", "u1")]
    fields += _reals("u1", errors=version.error_count, last_errors=version.error_count)
    return _layout(version, [*fields, ("robot_mode", "u1"), ("success_rate", version.real)])


def command_layout(version: Version) -> np.dtype:
    fields = [("message_id", "<u8"), *_reals(q=7, dq=7, pose=_POSE, twist=6, elbow=2)]
    fields += [("has_elbow", "u1"), ("is_finished", "u1"), *_reals(torques=7)]
    return _layout(version, [*fields, ("torques_are_finished", "u1")])


ARM_PROTOCOLS = {number: _arm_protocol(version) for number, version in VERSIONS.items()}
HAND_PROTOCOL = Protocol(
    3,
    struct.Struct("<HII"),
    struct.Struct("<H"),
    {
        "connect": np.dtype(_CONNECT),
        "home": np.dtype([]),
        "grasp": np.dtype(_reals(width=(), inner=(), outer=(), speed=(), force=())),
        "move": np.dtype(_reals(width=(), speed=())),
        "stop": np.dtype([]),
    },
    {"": ["success", "failed", "unsuccessful", "aborted"], "connect": ["success", "wrong_version"]},
)
HAND_STATE = struct.Struct("<Idd?H")  # Its number, the width, max_width, is_grasped, and °C.
