"""The launch files, where ROS 2's launch system and a colcon build of this package are sourced."""

import os
import re
import shutil

import numpy as np
import psutil
import pytest
from arm_probe import ArmProbe, point, trajectory
from bridge_probe import cube_in_scene
from geometry_msgs.msg import PoseStamped
from hosts import DISTRO, RMW, SOURCED, on, two_hosts
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY
from panda_core.ros.messages import from_pose, from_vector
from panda_core.spatial import rotation_from_quaternion
from panda_tools.demo import placing
from panda_tools.launch.discovery import HUMBLE_RANGE, decide_reach

pytest.importorskip("launch_ros", reason="the portable runtime has no launch system")

from ament_index_python import has_resource
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile

if not (has_resource("packages", "panda_mujoco") and shutil.which("ros2")):
    pytest.skip("source a colcon build of this package", allow_module_level=True)

hosts = pytest.fixture(two_hosts)
PATIENT = {"state_timeout": 1.0, "ik": False}  # The machine is shared, and not real-time.


def launch(graph, file, *under, **arguments):
    """`under` is a command that runs the launch."""
    graph.diagnostics_topic = "/diagnostics"
    words = [f"{name}:={value}" for name, value in arguments.items()]
    command = ["env", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY", *under, "ros2", "launch"]
    return graph.run([*command, "panda_mujoco", file, f"namespace:={graph.namespace}", *words])


def process_of(launched, program):
    nodes = psutil.Process(launched.popen.pid).children()
    (node,) = (n for n in nodes if any(word.endswith(f"/{program}") for word in n.cmdline()))
    return node


def parameter(graph, node, name):
    request = GetParameters.Request(names=[name])
    (value,) = graph.call(GetParameters, f"{node}/get_parameters", request).values
    return parameter_value_to_python(value)


def tcp_by_tf(graph):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    lists = graph.listen(TFMessage, "tf_static", latched), graph.listen(TFMessage, "tf")

    def heard():
        edges = {e.child_frame_id: e for each in lists for sent in each for e in sent.transforms}
        return edges.keys() >= {"panda_link7", "panda_hand_tcp"} and edges

    edges = graph.wait_for(heard)
    position, frame = np.zeros(3), "panda_hand_tcp"
    while frame != "panda_link0":
        turn, shift = edges[frame].transform.rotation, edges[frame].transform.translation
        rotation = rotation_from_quaternion(np.array([turn.w, turn.x, turn.y, turn.z]))
        position, frame = rotation @ position + from_vector(shift), edges[frame].header.frame_id
    return position


def test_the_simulation_runs_the_ten_lines_under_the_wall_clock_and_ends_with_its_simulator(graph):
    launched = launch(graph, "sim.launch.py", model=placing.SCENE)
    arm = ArmProbe(graph)
    graph.finish(graph.start(EXAMPLES_DIR / "pick_and_place.py"))
    assert placing.miss(arm.cube()) < placing.TOLERANCE
    assert "RViz is not started" in launched.log

    nodes = psutil.Process(launched.popen.pid).children()
    process_of(launched, "sim_com_node").kill()
    launched.wait()
    assert len(nodes) == 4 and not any(node.is_running() for node in nodes)
    assert "Traceback" not in launched.log


def test_tf_agrees_with_the_simulator(graph):
    launch(graph, "sim.launch.py", ik=False)
    arm = ArmProbe(graph)
    graph.diagnostics("controller_node", lambda report: report["states_per_second"] != "0")
    arm.send(trajectory(point(2, READY + 0.3))).end()
    arm.wait_until_still()
    poses = graph.listen(PoseStamped, "panda/tcp_pose", 1)
    by_mujoco, _ = from_pose(graph.wait_for(lambda: poses)[-1].pose)
    np.testing.assert_allclose(tcp_by_tf(graph), by_mujoco, atol=1e-5)


@pytest.mark.parametrize(
    ("file", "arguments", "complaint"),
    [
        ("sim.launch.py", {"real_time_factor": 0}, "real_time_factor must be"),
        ("sim.launch.py", {"network": "maybe"}, "network must be true or false"),
        ("hardware.launch.py", {"payload_mas": 2}, "the nearest is 'payload_mass'"),
        ("hardware.launch.py", {}, "give robot_ip"),
    ],
)
def test_a_bad_argument_is_named_and_starts_nothing(graph, file, arguments, complaint):
    launched = launch(graph, file, **arguments)
    assert launched.wait() != 0 and complaint in launched.log
    assert "process started" not in launched.log


def test_a_misspelt_key_starts_nothing(graph, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**:\n  ros__parameters:\n    payload_mas: 2.0\n")
    launched = launch(graph, "hardware.launch.py", driver="mock", params_file=file)
    assert launched.wait() != 0 and "the nearest is 'payload_mass'" in launched.log
    assert "process started" not in launched.log


def test_numbers_arrive_as_they_were_typed_and_arguments_win(graph, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text(f"""
        /**: {{ros__parameters: {{payload_center: [0, 0, 1e-1]}}}}
        {graph.namespace}/sim_com_node:
          ros__parameters: {{timestep: 0.001, model: pick_and_place.xml}}
        /**/controller_node: {{ros__parameters: {{gravity_compensation: true}}}}
    """)
    launch(graph, "sim.launch.py", timestep="5e-4", lockstep=True, ik=False, params_file=file)
    assert parameter(graph, "controller_node", "use_sim_time")
    assert parameter(graph, "sim_com_node", "timestep") == 0.0005
    assert parameter(graph, "sim_com_node", "model") == "pick_and_place.xml"
    assert list(parameter(graph, "controller_node", "payload_center")) == [0, 0, 0.1]


@pytest.mark.parametrize(
    "order", [("bridge_node", "bridge_guard"), ("bridge_guard", "bridge_node")]
)
def test_the_driver_ends_once_the_bridge_and_the_guard_are_both_gone(graph, tmp_path, order):
    file = tmp_path / "mine.yaml"
    file.write_text("/**/bridge_node: {ros__parameters: {driver: mock}}")
    launched = launch(graph, "hardware.launch.py", params_file=file, controller=False, **PATIENT)
    assert parameter(graph, "bridge_guard", "driver") == "mock"
    driver = process_of(launched, "mock_driver")
    process_of(launched, order[0]).kill()
    graph.wait_for(lambda: "process has died" in launched.log)
    assert parameter(graph, "mock_driver", "driver") == "mock"
    assert "both ended" not in launched.log

    process_of(launched, order[1]).kill()
    launched.wait()
    assert "both ended" in launched.log and not driver.is_running()


@pytest.mark.parametrize("file", ["sim.launch.py", "hardware.launch.py"])
@pytest.mark.parametrize("network", [False, True])
def test_every_node_gets_the_discovery_settings(graph, hosts, file, network):
    sourced = SOURCED | ({HUMBLE_RANGE: "1"} if DISTRO == "humble" else {})
    mock = {"driver": "mock"} if "hardware" in file else {}
    launched = launch(graph, file, *on(hosts[0], sourced), network=network, ik=False, **mock)
    graph.wait_for(lambda: re.search("robot_state_publisher.*process started", launched.log))
    expected = decide_reach(sourced, RMW, network=network)
    nodes = psutil.Process(launched.popen.pid).children()
    assert len(nodes) >= 3 and expected.notice in launched.log
    for node in nodes:
        env = graph.wait_for(node.environ)  # It is empty in the middle of an exec.
        assert env.items() >= expected.env.items()


def test_on_humble_hardware_is_refused_with_the_line_to_export(graph, hosts):
    humble = on(hosts[0], {"ROS_DISTRO": "humble", HUMBLE_RANGE: "0"})
    launched = launch(graph, "hardware.launch.py", *humble, driver="mock")
    assert launched.wait() != 0 and "export ROS_LOCALHOST_ONLY=1" in launched.log


def test_the_rehearsal_runs_the_ten_lines_in_real_time(graph):
    launched = launch(graph, "hardware.launch.py", driver="mock", model=placing.SCENE, **PATIENT)
    graph.diagnostics("controller_node", lambda report: report["states_per_second"] != "0")
    graph.finish(graph.start(EXAMPLES_DIR / "pick_and_place.py"))
    assert placing.miss(cube_in_scene(graph)) < placing.TOLERANCE
    assert "Traceback" not in launched.log


def test_a_node_that_fails_to_start_ends_the_launch(graph, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**/ik_node: {ros__parameters: {urdf: /no/such.urdf}}")
    launched = launch(graph, "sim.launch.py", params_file=file)
    launched.wait()
    assert "ik_node failed to start" in launched.log


@pytest.mark.skipif(not has_resource("packages", "franka_bringup"), reason="it needs franka_ros2")
def test_an_example_of_franka_ros2_moves_the_scenes_arm_and_the_launch_ends_with_the_box(graph):
    example = "joint_position_example_controller"
    address = f"127.252.{os.getpid() // 256 % 256}.{os.getpid() % 256}"
    launched = launch(
        graph, "sim.launch.py", driver="franka_ros2", address=address, activate=example, ik=False
    )
    states = graph.listen(JointState, "joint_states", 1)
    graph.wait_for(lambda: states and states[-1].position[0] > READY[0] + 0.02)
    assert f'Connecting to robot at "{address}"' in launched.log
    assert "reflex" not in launched.log and "panda_trajectory_controller" not in launched.log

    nodes = psutil.Process(launched.popen.pid).children()
    process_of(launched, "fci_node").kill()
    launched.wait()
    assert not any(node.is_running() for node in nodes)
