"""Two hosts on a cable, which are network namespaces of our own."""

import os
import shutil
import subprocess

import pytest
from rclpy.utilities import get_rmw_implementation_identifier

from panda_tools.launch.discovery import HUMBLE_RANGE, PEERS_AND_PROFILES, RANGE

ADDRESSES = "192.0.2.1", "192.0.2.2"
RMW = get_rmw_implementation_identifier()
DISTRO = os.environ.get("ROS_DISTRO", "")
# What a terminal has after it has sourced ROS 2.
SOURCED = {"ROS_DISTRO": DISTRO} | (
    {HUMBLE_RANGE: "0"} if DISTRO == "humble" else {RANGE: "SUBNET"}
)
IP = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


def two_hosts():
    """For each host, the command that runs a program on it. They reach nothing but each other."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    keepers = []

    def add_host(*command):
        keeper = subprocess.Popen(
            [*command, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        keepers.append(keeper)
        if not keeper.stdout.readline() and as_root:
            pytest.skip("this user may not make network namespaces")
        user = ["--user", "--preserve-credentials"] if as_root else []
        return ["nsenter", f"--target={keeper.pid}", *user, "--net"]

    first = add_host("unshare", *as_root, "--net")
    second = add_host(*first, "unshare", "--net")
    cable = f"link add lan type veth peer name lan netns {keepers[1].pid}"
    subprocess.run([*first, IP, *cable.split()], check=True)
    for host, address in zip((first, second), ADDRESSES, strict=True):
        script = f"address add {address}/24 dev lan\nlink set lan up\nlink set lo up\n"
        script += "route add default dev lan\n"  # For multicast.
        subprocess.run([*host, IP, "-batch", "-"], input=script, text=True, check=True)
    yield first, second
    for keeper in keepers:
        keeper.communicate()


def on(host, settings):
    """The command that runs a program on `host`, with no discovery settings but these."""
    names = RANGE, HUMBLE_RANGE, *PEERS_AND_PROFILES, "ROS_DOMAIN_ID", "PANDA_MUJOCO_NETWORK"
    return [
        *(*host, "env", *(f"--unset={name}" for name in names)),
        *(f"{name}={value}" for name, value in settings.items()),
        "FASTDDS_BUILTIN_TRANSPORTS=UDPv4",  # Two real hosts share no memory.
    ]
