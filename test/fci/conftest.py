"""Servers on loopback addresses of their own."""

import threading

import pytest
from fci_client import PATIENCE, Client, new_address, start_fci

from panda_bridge.virtual.fci import wire
from panda_bridge.virtual.fci.server import Server
from panda_bridge.virtual.fci.settings import FciSettings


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
        process, address = start_fci(*options)
        processes.append(process)
        return process, address

    yield start
    for process in processes:
        process.kill()
        process.communicate()
