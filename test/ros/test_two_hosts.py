"""Nodes on two hosts, in the environment that a launch gives them."""

import json
import signal

import pytest
from arm_probe import PERIOD
from hosts import ADDRESSES, DISTRO, RMW, SOURCED, on, two_hosts

from panda_core.paths import EXAMPLES_DIR
from panda_tools.launch.discovery import decide_reach

hosts = pytest.fixture(two_hosts)


def test_with_network_a_trajectory_runs_across_two_hosts(hosts, graph):
    first, second = (on(host, decide_reach(SOURCED, RMW, network=True).env) for host in hosts)
    graph.start("sim_com_node", under=first, lockstep=True, control_period=PERIOD)
    graph.start("panda_control.node", under=second)
    example = f"""
        import runpy
        from panda_control import Panda
        with Panda(timeout=200) as arm:
            arm.wait(0.05)
        runpy.run_path({str(EXAMPLES_DIR / "joint_trajectory.py")!r}, run_name="__main__")
    """
    assert "result code 0" in graph.finish(graph.script(example, under=first))


@pytest.mark.skipif(DISTRO == "humble", reason="Humble cannot have both")
def test_a_launched_node_answers_a_second_terminal_and_no_other_host(hosts, graph):
    here, elsewhere = hosts
    launched = on(here, decide_reach(SOURCED, RMW, hardware=True).env)
    graph.start("sim_com_node", under=launched, lockstep=True)
    terminal = graph.script(
        """
        import rclpy
        from rcl_interfaces.srv import ListParameters
        rclpy.init()
        node = rclpy.create_node("terminal")
        client = node.create_client(ListParameters, "sim_com_node/list_parameters")
        client.wait_for_service()
        answer = client.call_async(ListParameters.Request())
        rclpy.spin_until_future_complete(node, answer)
        print(answer.result().result.names, flush=True)
        rclpy.spin(node)
        """,
        under=on(here, SOURCED),
    )
    graph.wait_for(lambda: "lockstep" in terminal.log)

    # Fast DDS keeps out even a host that names this one as a peer.
    peers = {"ROS_STATIC_PEERS": ADDRESSES[0]} if "fastrtps" in RMW else {}
    # By the time that the terminal has answered a request, whatever would answer has been found.
    outsider = graph.script(
        """
        import json, rclpy
        from rcl_interfaces.srv import ListParameters
        rclpy.init()
        node = rclpy.create_node("outsider")
        client = node.create_client(ListParameters, "terminal/list_parameters")
        client.wait_for_service()
        rclpy.spin_until_future_complete(node, client.call_async(ListParameters.Request()))
        listeners = node.count_subscribers("panda/joint_torques")
        print(json.dumps([sorted(node.get_node_names()), listeners]))
        """,
        under=on(elsewhere, SOURCED | peers),
    )
    assert json.loads(graph.finish(outsider).splitlines()[-1]) == [["outsider", "terminal"], 0]
    terminal.stop(signal.SIGKILL)  # Plain rclpy can hang at Ctrl-C, which is not under test.
