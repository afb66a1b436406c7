"""Loopback addresses, `panda-fci` as a process, and a plain client that can break any rule."""

import functools
import itertools
import os
import select
import socket
import struct
import subprocess
import sys

import numpy as np

from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.fci import wire
from panda_bridge.virtual.fci.versions import VERSIONS

PATIENCE = 60
_NUMBERS = itertools.cycle(range(2, 250))


def new_address():
    return f"127.{1 + os.getpid() // 256 % 250}.{os.getpid() % 256}.{next(_NUMBERS)}"


@functools.cache
def _layout(kind, version):
    return kind(VERSIONS[version])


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
        known = None if self.state is None else self.state["message_id"]
        while True:
            packet, self._server = self.udp.recvfrom(4096)
            if self.take(packet)["message_id"] != known:
                return self.state

    def take(self, packet):
        self.state = np.frombuffer(packet, _layout(wire.state_layout, self.protocol.version))[0]
        return self.state

    def newest_packet(self, seconds):
        packet = None
        while select.select([self.udp], [], [], 0 if packet else seconds)[0]:
            packet, self._server = self.udp.recvfrom(4096)
        if not packet:
            raise TimeoutError
        return packet

    def is_closed(self):
        is_readable = select.select([self.tcp], [], [], 0)[0]
        try:
            return bool(is_readable) and not self.tcp.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return True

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
            # Older states may still be queued, but an answer means that the motion is over.
            assert not select.select([self.tcp], [], [], 0)[0], self.answer()
        return self.read()

    def write(self, **values):
        command = np.zeros((), _layout(wire.command_layout, self.protocol.version))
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


def start_fci(*options):
    """Its process and its address, once it is ready. It is never emulated."""
    python, address = os.environ.get("PANDA_MUJOCO_NATIVE_PYTHON", sys.executable), new_address()
    words = [python, "-m", "panda_bridge.virtual.fci", "--address", address, *map(str, options)]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    assert any("ready" in line for line in process.stderr)
    return process, address
