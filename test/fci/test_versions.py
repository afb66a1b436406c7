"""Each version of the protocol, beside the figures of Franka's own headers.

Those are `sizeof`, `offsetof` and enumerators of libfranka-common (Apache-2.0), as it is in
libfranka 0.8.0, 0.9.2, 0.10.0, 0.13.6, 0.14.2, 0.15.0 and 0.20.4.
"""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

from panda_bridge.virtual.fci import wire
from panda_bridge.virtual.fci.versions import VERSIONS, versions_of
from panda_bridge.virtual.fci.wire import Controller, Generator
from panda_control.hardware.modes import Mode
from panda_core.errors import ParameterError
from panda_core.robot import FR3, PANDA, READY
from panda_core.spatial import pose_from

JOINT1 = np.eye(7)[0]
ARM_HEADER, HAND_HEADER = struct.Struct("<III"), struct.Struct("<HII")
# The bytes of each request and of its answer, without a model, in the order of their numbers.
CONNECT, STOP, WALL, FILTERS, LIBRARY = (16, 15), (12, 13), (16, 166), (52, 13), (14, 13)
MOVE, ASYNC_MOVE, RECOVER, URDF = (68, 13), (125, 13), (12, 13), (12, 13)
SETTERS = [(size, 13) for size in (428, 68, 60, 19, 140, 140, 116)]
OF_A_PANDA = [CONNECT, MOVE, STOP, WALL, *SETTERS, FILTERS, RECOVER, LIBRARY]
OF_AN_FR3 = [CONNECT, MOVE, STOP, *SETTERS, RECOVER, LIBRARY]
# The requests; the bytes of a command and of a state; and where a state has `theta` and its mode.
UPSTREAM = {
    4: (OF_A_PANDA, 370, 2341, 2144, 2332),
    5: (OF_A_PANDA, 370, 2373, 2168, 2364),
    6: (OF_AN_FR3, 370, 2373, 2168, 2364),
    7: (OF_AN_FR3, 371, 2373, 2168, 2364),
    8: ([*OF_AN_FR3, URDF], 371, 2373, 2168, 2364),
    9: ([*OF_AN_FR3, URDF], 371, 2373, 2168, 2364),
    10: ([CONNECT, ASYNC_MOVE, STOP, *SETTERS, RECOVER, URDF], 371, 1377, 1088, 1372),
}


def robot_of(version):
    return "panda" if version <= 5 else "fr3"


def exchange(client, number, size, header=ARM_HEADER):
    """The whole answer to a request of zeros, sent without our own layouts."""
    client.tcp.sendall(header.pack(number, 99, size).ljust(size, b"\0"))
    head = client.receive(header.size)
    assert header.unpack(head)[:2] == (number, 99)
    return head + client.receive(header.unpack(head)[2] - header.size)


@pytest.mark.parametrize("version", UPSTREAM)
def test_every_message_has_upstreams_size(serve, version):
    requests, command, state, theta, mode = UPSTREAM[version]
    served = serve(robot=robot_of(version))
    client = served.connect(version=version)
    assert client.extra == struct.pack("<H", version)
    packet = client.udp.recv(4096)
    assert len(packet) == state and packet[mode] == Mode.IDLE
    assert_allclose(
        np.frombuffer(packet, "<f4" if version == 10 else "<f8", 7, theta), READY, 0, 1e-4
    )
    assert wire.command_layout(VERSIONS[version]).itemsize == command
    assert len(client.protocol.requests) == len(requests)
    for number, (asked, answered) in list(enumerate(requests))[2:]:
        answer = exchange(client, number, asked)
        model = answer[12] == 0 and answer[13:].startswith((b"\x7fELF", b"<robot"))
        assert (13 if model else len(answer)) == answered
    served.between_periods(lambda: served.box.press(Mode.USER_STOPPED))
    not_possible = 3 if version <= 5 else 5
    assert exchange(client, 1, requests[1][0])[12:] == bytes([not_possible])


def test_the_hands_messages_have_upstreams_sizes(serve):
    hand = serve().connect(hand=True)
    assert len(hand.udp.recv(4096)) == 23
    for number, size in enumerate([10, 50, 26, 10], 1):
        assert len(exchange(hand, number, size, HAND_HEADER)) == 12


def test_one_server_follows_its_clients_from_version_to_version(serve, robot):
    served, tip = serve(robot=robot), pose_from((0, 0, 0.05))
    versions = [version for version in UPSTREAM if robot_of(version) == robot]
    for turn, version in enumerate([versions[-1], *versions]):
        client = served.connect(version=version)
        if not turn:
            assert client.call("set_end_effector", pose=tip.T) == "success"
            assert client.call("set_load", mass=0.1, inertia=1e-3 * np.eye(3)) == "success"
        start = client.start(Generator.JOINT_VELOCITY)
        assert_allclose(start["NE_T_EE"].T, tip, atol=1e-7)
        assert start["m_load"] == pytest.approx(0.1)
        end = client.run(lambda time: {"dq": 0.05 * (1 - np.cos(20 * np.pi * time))}, 0.1)[-1]
        assert client.answer() == "success"
        assert_allclose(end["q"] - start["q"], 0.005, atol=1e-3)

        client.start(Generator.JOINT_VELOCITY)
        client.run(lambda time: {"dq": JOINT1}, 1)
        assert client.answer() == "reflex"
        assert "joint_motion_generator_velocity_discontinuity" in client.errors()
        assert client.call("recover") == "success"

        asked = client.call("move", generator=Generator.NONE, controller=Controller.EXTERNAL)
        assert asked == ("started" if version >= 7 else "invalid")
        if asked == "started":
            while not client.read()["generator"]:
                pass
            client.read()
            client.write(torques_are_finished=True)
            assert client.answer() == "success"
        client.close()
        served.between_periods(lambda: None)


@pytest.mark.parametrize("version", range(6, 10))
def test_an_fr3_has_the_older_limits_before_protocol_10(serve, version):
    served = serve(robot="fr3")
    client = served.connect(version=version)
    start = client.start(Generator.JOINT_POSITION)["q_d"].copy()
    if version == 6:
        # libfranka 0.15 allows joint 1 a speed of sqrt(12 (2.7501 - q)) - 0.3 towards its end.
        states = client.run(
            lambda t: {"q": start + 2.5 * (min(t, 0.5) ** 2 + max(t - 0.5, 0)) * JOINT1}, 9
        )
        assert client.answer() == "reflex" and all("velocity" in each for each in client.errors())
        reached = states["q_d"][states["generator"] > 0, 0].max()
        assert reached == pytest.approx(2.7501 - (2.5 + 0.3) ** 2 / 12, abs=0.005)
    assert served.box.robot.upper[0] == 2.7437
    errors = served.server.arm.reference.beyond_range(start + 2.8 * JOINT1)
    assert errors == [12]  # kJointMotionGeneratorPositionLimitsViolation


@pytest.mark.parametrize(
    ("settings", "asked", "told"),
    [
        ({}, [3, 6, 10], 5),
        ({"robot": "fr3"}, [5, 11], 10),
        ({"protocol": 4}, [5], 4),
        ({"robot": "fr3", "protocol": 7}, [6, 10], 7),
    ],
)
def test_another_version_is_refused_and_told_the_robots(serve, settings, asked, told):
    served = serve(**settings)
    for version in asked:
        stranger = served.knock(version=version)
        assert stranger.answer() == "wrong_version" and stranger.extra == struct.pack("<H", told)
    assert served.connect(version=told).call("recover") == "success"


@pytest.mark.parametrize(("kind", "version"), [(PANDA, 6), (PANDA, 3), (FR3, 5), (FR3, -1)])
def test_a_version_that_the_robot_cannot_have_is_refused(kind, version):
    with pytest.raises(ParameterError, match="from 4 to 5" if kind is PANDA else "from 6 to 10"):
        versions_of(kind, version)
