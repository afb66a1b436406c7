"""The launch files, where ROS 2's launch system and a colcon build of this package are sourced."""

import os
import shutil
import signal

import numpy as np
import psutil
import pytest
from arm_probe import ArmProbe, point, trajectory
from bridge_probe import cube_in_scene
from geometry_msgs.msg import PoseStamped

from panda_control.poses import rotation_from_quaternion
from panda_core.paths import EXAMPLES_DIR
from panda_core.robot import READY
from panda_core.ros.messages import from_pose, from_vector
from panda_tools import placing

pytest.importorskip("launch_ros", reason="the portable runtime has no launch system")

from ament_index_python import has_resource
from rclpy.qos import DurabilityPolicy, QoSProfile

if not (has_resource("packages", "panda_mujoco") and shutil.which("ros2")):
    pytest.skip("source a colcon build of this package", allow_module_level=True)

PATIENT = {"state_timeout": 1.0, "ik": False}  # The machine is shared, and not real-time.


def launch(graph, file, **arguments):
    graph.diagnostics_topic = "/diagnostics"
    words = [f"{name}:={value}" for name, value in arguments.items()]
    command = ["env", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY", "ros2", "launch", "panda_mujoco"]
    return graph.run([*command, file, f"namespace:={graph.namespace}", *words])


def tcp_by_tf(graph):
    from tf2_msgs.msg import TFMessage

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    lists = graph.listen(TFMessage, "tf_static", latched), graph.listen(TFMessage, "tf")
    graph.wait_for(lambda: all(lists))
    edges = {edge.child_frame_id: edge for each in lists for edge in each[-1].transforms}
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

    arm.send(trajectory(point(2, READY + 0.3))).end()
    arm.wait_until_still()
    poses = graph.listen(PoseStamped, "panda/tcp_pose", 1)
    by_mujoco, _ = from_pose(graph.wait_for(lambda: poses)[-1].pose)
    np.testing.assert_allclose(tcp_by_tf(graph), by_mujoco, atol=1e-5)

    nodes = psutil.Process(launched.popen.pid).children()
    (simulator,) = (n for n in nodes if any(w.endswith("/sim_com_node") for w in n.cmdline()))
    os.kill(simulator.pid, signal.SIGKILL)
    launched.wait()
    assert len(nodes) == 4 and not any(node.is_running() for node in nodes)
    assert "Traceback" not in launched.log


def test_a_bad_argument_is_named(graph):
    launched = launch(graph, "sim.launch.py", real_time_factor=0)
    assert launched.wait() != 0 and "real_time_factor must be" in launched.log


def test_the_rehearsal_runs_the_ten_lines_in_real_time(graph):
    launched = launch(graph, "hardware.launch.py", driver="mock", model=placing.SCENE, **PATIENT)
    graph.diagnostics("controller_node", lambda report: report["states_per_second"] != "0")
    graph.finish(graph.start(EXAMPLES_DIR / "pick_and_place.py"))
    assert placing.miss(cube_in_scene(graph)) < placing.TOLERANCE
    assert "Traceback" not in launched.log


def test_a_real_driver_needs_an_address(graph):
    launched = launch(graph, "hardware.launch.py")
    assert launched.wait() != 0 and "give robot_ip" in launched.log
