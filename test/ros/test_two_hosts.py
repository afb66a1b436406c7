"""The simulator on one host and the controller on another: two network namespaces of our own."""

import os
import shutil
import subprocess

import pytest
from arm_probe import PERIOD

from panda_core.paths import EXAMPLES_DIR

ADDRESSES = "192.0.2.1", "192.0.2.2"
OWN_SETTINGS = "FASTRTPS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI", "ROS_LOCALHOST_ONLY"
IP = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


@pytest.fixture
def hosts():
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
        subprocess.run([*host, IP, "-batch", "-"], input=script, text=True, check=True)
    network = [
        *("env", *(f"--unset={name}" for name in OWN_SETTINGS)),
        *("ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", f"ROS_STATIC_PEERS={';'.join(ADDRESSES)}"),
        "FASTDDS_BUILTIN_TRANSPORTS=UDPv4",  # Two real hosts share no memory.
    ]
    yield [*first, *network], [*second, *network]
    for keeper in keepers:
        keeper.communicate()


def test_a_trajectory_runs_across_two_hosts(hosts, graph):
    first, second = hosts
    graph.start("sim_com_node", under=first, lockstep=True, control_period=PERIOD)
    graph.start("panda_control.node", under=second)
    ready = """
        from panda_control import Panda
        with Panda(timeout=200) as arm:
            arm.wait(0.05)
    """
    graph.finish(graph.script(ready, under=first))
    example = graph.start(EXAMPLES_DIR / "joint_trajectory.py", under=first)
    assert "result code 0" in graph.finish(example)
