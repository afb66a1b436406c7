"""Whatever a client does, the arm stops and the server lives."""

import contextlib
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from panda_bridge.virtual.fci import wire
from panda_bridge.virtual.fci.versions import VERSIONS
from panda_bridge.virtual.fci.wire import Controller, Generator
from panda_control.hardware.modes import Mode
from panda_tools.report.bag import read_bag

PROTOCOLS = *wire.ARM_PROTOCOLS.values(), wire.HAND_PROTOCOL


def set_moving(client):
    client.start(Generator.JOINT_VELOCITY)
    for step in range(100):
        client.write(dq=0.003 * step)
        client.read()
    assert client.state["dq"].min() > 0.2


@pytest.mark.parametrize("hand", [False, True])
def test_a_wrong_version_is_told_the_right_one_and_a_second_client_is_shut_out(serve, hand):
    served = serve()
    stranger = served.knock(hand, version=9)
    assert stranger.answer() == "wrong_version" and stranger.extra[0] == (3 if hand else 5)
    assert stranger.answer() == "closed"
    first = served.connect(hand)
    assert served.knock(hand).answer() == "closed"
    assert first.call("stop" if hand else "stop_move") == "success"


def test_silent_connections_keep_no_client_out(serve):
    served = serve()
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(socket.create_connection((served.address, wire.ARM_PORT)))
        assert served.connect().call("recover") == "success"


@pytest.mark.parametrize(
    "last_words",
    [b"", b"\1\0\0", bytes(12), b"\1\0\0\0\0\0\0\0\xff\xff\xff\xff", b"GET / HTTP/1.1\r\n\r\n"],
)
def test_a_client_that_garbles_or_vanishes_leaves_the_arm_at_rest(serve, robot, last_words):
    served = serve(robot=robot)
    set_moving(client := served.connect())
    client.tcp.sendall(last_words)
    client.tcp.shutdown(socket.SHUT_WR)
    assert client.answer() == "closed"
    successor = served.connect()
    assert successor.fresh_state()["robot_mode"] == Mode.REFLEX
    assert np.abs(successor.state["dq"]).max() < 0.005
    assert successor.call("recover") == "success"


def test_only_the_clients_own_whole_and_timely_commands_count(serve):
    set_moving(client := serve().connect())
    number, server = client.state["message_id"], client._server
    for size in 0, 369, 371, 9000:
        client.udp.sendto(np.full(size, 255, np.uint8).tobytes(), server)
    for other in number - 1, number + 1:
        client.write(dq=np.nan, message_id=other)
    own, client.udp = client.udp, socket.socket(type=socket.SOCK_DGRAM)
    with client.udp:
        client.write(dq=np.nan)
    client.udp = own
    client.write(dq=0.3)
    assert client.read()["message_id"] == number + 1 and client.state["dq_d"][0] == 0.3
    client.write(dq=np.nan)
    assert client.answer() == "bad_input"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_parser_takes_whole_requests_and_refuses_all_else(protocol):
    random, header, taken = np.random.default_rng(0), protocol.header, 0
    sizes = [header.size + layout.itemsize for layout in protocol.requests.values()]
    for _ in range(5000):
        number = random.integers(len(sizes))
        message = bytearray(header.pack(number, 7, sizes[number]) + random.bytes(sizes[number]))
        message[random.integers(len(message))] = random.integers(256)
        received = message[: random.integers(len(message) + 1)]
        before = len(received)
        with contextlib.suppress(wire.ProtocolError):
            call = protocol.take_call(received)
            assert before - len(received) == (sizes[call.number] if call else 0)
            assert len(received) < max(sizes) or call
            taken += bool(call)
    assert taken > 500


def wild(random, layout):
    """Fields with values from tame to absurd."""
    pool = [0, 1, 0.05, 2, 300, -1, 1e-300, 1e300, np.inf, np.nan][: random.integers(2, 11)]
    return {
        name: random.choice(pool, layout[name].shape)
        if layout[name].base.kind == "f"
        else random.integers(5, size=layout[name].shape)
        for name in layout.names or ()
        if name != "message_id"
    }


@pytest.mark.filterwarnings("error")
def test_seeded_nonsense_in_every_request_and_command_is_survived(serve, robot):
    served, random = serve(robot=robot, lockstep=False), np.random.default_rng(0)
    arm, hand = served.connect(), served.connect(hand=True)
    layout = wire.command_layout(VERSIONS[arm.protocol.version])
    for _ in range(600):
        for client in arm, hand:
            name = random.choice([*list(client.protocol.requests)[1:], "move"])
            if name != "load_model_library":
                client.send(name, **wild(random, client.protocol.requests[name]))
        for _ in range(3):
            arm.fresh_state()
            arm.write(**wild(random, layout))
        arm.tcp.recv(2**20) if random.random() < 0.1 and arm.send("recover") is None else None
    arm.close()
    state = served.connect().fresh_state()
    assert all(np.isfinite(state[name]).all() for name in state.dtype.names)


def test_the_hand_has_the_real_ones_refusals(serve):
    hand = serve(hand_homed=False).connect(hand=True)
    grasp = {"width": 0.04, "inner": 0.005, "outer": 0.005, "speed": 0.1, "force": 20}
    assert hand.call("move", width=0.04, speed=0.1) == hand.call("grasp", **grasp) == "failed"
    assert hand.call("home") == "success" and hand.call("move", width=-0.01, speed=1) == "failed"
    assert hand.call("grasp", **grasp) == "unsuccessful"
    hand.tcp.sendall(hand.packed("move", width=0.07, speed=0.01) * 2 + hand.packed("stop"))
    assert sorted(hand.answer() for _ in range(3)) == ["aborted", "failed", "success"]


def test_the_hand_moves_either_way_and_takes_any_width_past_its_travel(serve):
    served = serve()
    hand = served.connect(hand=True)
    for width in 0.08, 0.03, 0.09, 0.05, 0.01, 0.08, 0:
        assert hand.call("move", width=width, speed=0.1) == "success"
        assert served.box.hand.gap == pytest.approx(min(width, 0.08), abs=4e-4)


@pytest.mark.parametrize(("lockstep", "count"), [(False, 1), (True, 0)])
def test_falling_behind_the_wall_clock_is_said_once_in_a_while(serve, caplog, lockstep, count):
    served = serve(lockstep=lockstep)
    client = served.connect()
    for _ in range(3):
        served.between_periods(lambda: time.sleep(0.06))
        client.fresh_state()
    said = [line for line in caplog.messages if "behind the wall clock" in line]
    assert len(said) == count and all("--lockstep" in line for line in said)


def test_a_slow_server_in_lock_step_repeats_its_state_while_the_arm_settles(serve):
    served, pauses = serve(), [0.31, 0, 0]
    client = served.connect()
    client.start(Generator.JOINT_VELOCITY)
    client.write()
    last = client.read()
    served.server.watch = lambda: pauses and time.sleep(pauses.pop())
    client.write(is_finished=True)
    assert client.udp.recv(4096) == last.tobytes()
    assert client.read()["robot_mode"] == Mode.IDLE


def test_locked_joints_show_in_the_mode_and_no_motion_starts(serve, robot):
    served = serve(robot=robot, locked=True)
    client = served.connect()
    assert client.read()["robot_mode"] == Mode.OTHER
    assert client.call("move") == client.call("recover") == "not_possible"
    for button in Mode.USER_STOPPED, None:
        served.between_periods(lambda button=button: served.box.press(button))
        assert client.fresh_state()["robot_mode"] == (button or Mode.OTHER)
    assert served.connect(hand=True).call("move", width=0.04, speed=0.1) == "success"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_run_is_recorded(command, tmp_path, ending):
    import franka

    process, address = command("--lockstep", "--record", tmp_path / "bag")
    assert franka.Gripper(address).move(0.05, 0.1)
    process.send_signal(ending)
    assert process.wait(120) == (-ending if ending == signal.SIGKILL else 0)
    assert read_bag(tmp_path / "bag", None).topics


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--robot", "ur5"], "one of"),
        (["--model", "nowhere.xml"], "nowhere"),
        (["--protocol", "6"], "--robot fr3"),
        ([], "--address"),
    ],
)
def test_a_bad_start_ends_with_one_line(serve, options, cause):
    words = [
        sys.executable,
        "-m",
        "panda_bridge.virtual.fci",
        "--address",
        serve().address,
        *options,
    ]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1


def test_one_arm_of_two_and_an_arm_without_a_hand_are_served(serve):
    for settings in (
        {"model": "two_arms.xml", "arm": "right"},
        {"tool": "pen.xml"},
        {"tool": "none"},
    ):
        client = serve(**settings).connect()
        start = client.start(Generator.JOINT_VELOCITY, Controller.EXTERNAL)
        states = client.run(lambda time: {}, 0.2)
        assert client.answer() == "success" and np.abs(states["q"] - start["q"]).max() < 1e-4
