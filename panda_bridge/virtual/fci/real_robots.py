"""Notices a program on this machine that talks to a real robot."""

import ipaddress
import struct
from pathlib import Path

from panda_bridge.virtual.fci.wire import ARM_PORT, HAND_PORT
from panda_core.errors import ParameterError

TCP_TABLES = Path("/proc/net/tcp"), Path("/proc/net/tcp6")
_OPEN = "01", "02"  # Established, and being set up.


def tcp_peers() -> set[tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]]:
    """The far ends of this machine's connections, from the tables of Linux."""
    peers = set()
    for table in filter(Path.exists, TCP_TABLES):
        for line in table.read_text().splitlines()[1:]:
            _, _, peer, state, *_ = line.split()
            if state in _OPEN:
                host, port = peer.split(":")
                words = [int(host[at : at + 8], 16) for at in range(0, len(host), 8)]
                address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
                peers.add((getattr(address, "ipv4_mapped", None) or address, int(port, 16)))
    return peers


def require_no_real_robot() -> None:
    """Its driver has the same names as ours, and so would get the commands for the simulation."""
    for address, port in tcp_peers():
        if port in (ARM_PORT, HAND_PORT) and not address.is_loopback:
            raise ParameterError(
                f"a program on this machine is connected to a robot at {address}:{port}, which "
                "could get the commands that are meant for the simulation; end that program first"
            )
