"""Servers on loopback addresses of their own, and a plain client that can break any rule."""

import itertools
import os
import socket
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest

from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.fci import wire
from panda_bridge.virtual.fci.server import Server
from panda_bridge.virtual.fci.settings import FciSettings
from panda_bridge.virtual.fci.versions import VERSIONS

PATIENCE = 60
_NUMBERS = itertools.cycle(range(2, 250))


def new_address():
    return f"127.{1 + os.getpid() // 256 % 250}.{os.getpid() % 256}.{next(_NUMBERS)}"


class Client:
    """`state` is the newest that it has read."""

    def __init__(self, address, protocol, port=wire.ARM_PORT, version=None):
        self.protocol, self._identities = protocol, itertools.count()
        self.tcp = socket.create_connection((address, port), PATIENCE)
        self.udp = socket.socket(type=socket.SOCK_DGRAM)
        self.udp.bind(("127.0.0.1", 0))
        self.udp.settimeout(PATIENCE)
        self.state = None
        self.send(
            "connect", version=version or protocol.version, udp_port=self.udp.getsockname()[1]
        )

    def packed(self, name, **values):
        fields = np.zeros((), self.protocol.requests[name])
        for field, value in values.items():
            fields[field] = value
        header, number = self.protocol.header, list(self.protocol.requests).index(name)
        size = header.size + fields.nbytes
        return header.pack(number, next(self._identities), size) + fields.tobytes()

    def send(self, name, **values):
        self.tcp.sendall(self.packed(name, **values))

    def answer(self):
        """The next one's status, or "closed". What follows the status is then `extra`."""
        header, status = self.protocol.header, self.protocol.status
        try:
            number, _, size = header.unpack(self.receive(header.size))
        except (ConnectionError, struct.error):
            return "closed"
        body, statuses = self.receive(size - header.size), self.protocol.statuses
        self.extra, name = body[status.size :], list(self.protocol.requests)[number]
        return statuses.get(name, statuses[""])[status.unpack_from(body)[0]]

    def receive(self, size):
        received = b""
        while len(received) < size and (part := self.tcp.recv(size - len(received))):
            received += part
        return received

    def call(self, name, **values):
        self.send(name, **values)
        return self.answer()

    def read(self):
        """Like libfranka, it skips a state that is repeated."""
        known, layout = self.state, wire.state_layout(VERSIONS[self.protocol.version])
        while self.state is known or (
            known is not None and self.state["message_id"] == known["message_id"]
        ):
            packet, self._server = self.udp.recvfrom(4096)
            self.state = np.frombuffer(packet, layout)[0]
        return self.state

    def fresh_state(self):
        self.udp.setblocking(False)
        try:
            while True:
                self.udp.recv(4096)
        except BlockingIOError:
            self.udp.settimeout(PATIENCE)
        self.read()
        return self.read()

    def start(self, generator, controller=wire.Controller.JOINT_IMPEDANCE, **more):
        assert self.call("move", generator=generator, controller=controller, **more) == "started"
        while self.read()["generator"] != generator + 1:
            pass
        return self.read()

    def write(self, **values):
        command = np.zeros((), wire.command_layout(VERSIONS[self.protocol.version]))
        for field, value in {"message_id": self.state["message_id"], **values}.items():
            command[field] = value
        self.udp.sendto(command.tobytes(), self._server)

    def run(self, command_at, seconds):
        """The states of a motion, which ends after `seconds` unless the robot ends it first."""
        states, start = [], self.state["message_id"]
        while self.state["generator"]:
            time = (self.state["message_id"] - start) / 1000
            self.write(**command_at(min(time, seconds)), is_finished=time >= seconds)
            states.append(self.read())
        return np.array(states)

    def errors(self):
        return {Error(each).name.lower() for each in np.flatnonzero(self.state["last_errors"])}

    def close(self):
        self.tcp.close()
        self.udp.close()


class Served:
    """A server in a thread of this process."""

    def __init__(self, model="panda.xml", **settings):
        self.address = new_address()
        self.server = Server(FciSettings(model, address=self.address, **settings))
        self.box, self._clients = self.server.box, []
        self.thread = threading.Thread(target=self.server.run)
        self.thread.start()

    def knock(self, hand=False, version=None):
        """In the newest version that the server has, unless one is given."""
        protocol = (
            wire.ARM_PROTOCOLS.get(version) or wire.ARM_PROTOCOLS[max(self.server.arm.protocols)]
        )
        kind = (wire.HAND_PROTOCOL, wire.HAND_PORT) if hand else (protocol,)
        self._clients.append(Client(self.address, *kind, version=version))
        return self._clients[-1]

    def connect(self, hand=False, version=None):
        client = self.knock(hand, version)
        assert client.answer() == "success"
        return client

    def between_periods(self, order):
        done = threading.Event()
        self.server.orders.extend([order, done.set])
        assert done.wait(PATIENCE)

    def close(self):
        is_alive = self.thread.is_alive()
        self.server.stop()
        self.thread.join()
        for client in self._clients:
            client.close()
        assert is_alive


@pytest.fixture
def serve():
    made = []

    def make(**settings):
        made.append(Served(**{"lockstep": True} | settings))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture(params=["panda", "fr3"])
def robot(request):
    return request.param


@pytest.fixture
def command():
    """Starts `panda-fci`, and gives its process and its address once it is ready."""
    processes = []

    def start(*options):
        address = new_address()
        words = [
            sys.executable,
            "-m",
            "panda_bridge.virtual.fci",
            "--address",
            address,
            *map(str, options),
        ]
        processes.append(process := subprocess.Popen(words, stderr=subprocess.PIPE, text=True))
        assert any("ready" in line for line in process.stderr)
        return process, address

    yield start
    for process in processes:
        process.kill()
        process.communicate()
