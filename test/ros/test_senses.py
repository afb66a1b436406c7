"""Cameras, sensors, frames and stepping, over DDS."""

import numpy as np
import PIL.Image
import pytest
import trimesh
from arm_probe import JOINT1, PERIOD, ArmProbe, point, trajectory
from control_msgs.action import GripperCommand
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import CameraInfo, Image, Imu
from tf2_msgs.msg import TFMessage

from panda_control import Box, Panda
from panda_core.robot import READY
from panda_core.ros.messages import from_vector, to_nanoseconds
from panda_core.spatial import pose_from

TABLE_TOP, FRAME_PERIOD_NS = 0.2, 100_000_000


@pytest.fixture(scope="module")
def running(module_graph, drawer_scene):
    return ArmProbe.simulated(module_graph, model=drawer_scene, camera_width=160, camera_height=120)


@pytest.fixture
def probe(running):
    running.reset()
    before = set(running.graph.node.subscriptions)
    yield running
    for subscription in set(running.graph.node.subscriptions) - before:
        running.graph.node.destroy_subscription(subscription)


def by_stamp(messages):
    return {to_nanoseconds(message.header.stamp): message for message in messages}


def edges_to(frame, messages):
    return by_stamp(e for each in messages for e in each.transforms if e.child_frame_id == frame)


def matrix(edge):
    turn = edge.transform.rotation
    assert edge.header.frame_id == "world"
    return pose_from(from_vector(edge.transform.translation), (turn.w, turn.x, turn.y, turn.z))


def test_depth_pixels_of_a_moving_camera_land_on_the_table_and_the_cube(probe):
    graph = probe.graph
    tf = graph.listen(TFMessage, "/tf")
    graph.wait_for(lambda: tf)
    kinds = {"depth/image_raw": Image, "depth/camera_info": CameraInfo, "image_raw": Image}
    heard = [graph.listen(kind, f"wrist/{topic}") for topic, kind in kinds.items()]
    graph.wait_for(lambda: all(heard))
    probe.send(trajectory(point(1, READY + np.array([-0.3, 0.6, 0, 0.4, 0, 0.3, 0])))).end()
    probe.wait(0.2)
    depths, infos, colours = map(by_stamp, heard)
    edges = edges_to("wrist_optical_frame", tf)
    stamps = sorted(depths.keys() & infos.keys() & colours.keys() & edges.keys())
    due = [stamp for stamp in stamps if not stamp % FRAME_PERIOD_NS]  # A pause gives others too.
    assert len(due) >= 10 and set(np.diff(due)) == {FRAME_PERIOD_NS}
    cube_pixels = 0
    for stamp in stamps:
        depth, info, colour = depths[stamp], infos[stamp], colours[stamp]
        assert (depth.encoding, colour.encoding) == ("32FC1", "rgb8")
        assert depth.header.frame_id == info.header.frame_id == "wrist_optical_frame"
        v, u = np.indices((info.height, info.width)).reshape(2, -1)
        rays = np.linalg.solve(info.k.reshape(3, 3), [u, v, np.ones_like(u)])
        points = np.c_[(rays * np.frombuffer(depth.data, np.float32)).T, np.ones_like(u)]
        x, y, z, _ = matrix(edges[stamp]) @ points.T
        red, green, _ = np.reshape(colour.data, (-1, 3)).T.astype(int)
        from_cube = np.abs([x - 0.5, y + 0.15, z - 0.22]).max(axis=0) - 0.02
        cube_pixels += (is_cube := red > 2 * green).sum()
        assert np.all(np.abs(from_cube[is_cube]) < 0.002)
        is_table = (np.abs(x - 0.55) < 0.24) & (np.abs(z - 0.2) < 0.05) & (from_cube > 0.002)
        assert np.abs(z[is_table] - TABLE_TOP).max() < 0.002
    assert cube_pixels > 200
    assert matrix(edges_to("cube", tf)[stamps[-1]])[2, 3] == pytest.approx(0.22, abs=1e-3)


def test_sensors_read_the_weight_of_the_lamp(probe):
    wrenches = probe.graph.listen(WrenchStamped, "sensors/hook/wrench", 1)
    imus = probe.graph.listen(Imu, "sensors/hook/imu", 1)
    probe.graph.wait_for(lambda: wrenches and imus)
    np.testing.assert_allclose(from_vector(wrenches[0].wrench.force), [0, 0, -19.62], atol=1e-6)
    np.testing.assert_allclose(from_vector(imus[0].linear_acceleration), [0, 0, 9.81], atol=1e-6)
    assert imus[0].header.frame_id == "hook_sensor" and imus[0].orientation_covariance[0] == -1


def test_the_client_gets_the_same_picture_and_drawer_from_both_backends(probe, drawer_scene):
    frames = []
    for client in Panda(probe.graph.namespace, timeout=120), Panda.simulated(drawer_scene):
        with client as arm:
            arm.world.set_joint("drawer", 0.25)
            assert arm.world.joint("drawer") == pytest.approx(0.25)
            for_policy = arm.world.camera("overview", 64, 48, "meshes", hidden=["mark", "floor"])
            frames.append([*for_policy, *arm.world.camera("above", 64, 48)])
    for over_ros, in_process in zip(*frames, strict=True):
        assert np.isclose(over_ros, in_process, atol=1e-3).mean() > 0.995


def test_time_waits_for_a_client_that_steps(probe):
    with Panda(probe.graph.namespace, timeout=120, stepped=True, speed=1) as arm:
        start = probe.time
        arm.world.camera("wrist", 32, 32)
        assert probe.time == start
        arm.wait(7 * PERIOD)
        assert probe.time == pytest.approx(start + 7 * PERIOD, abs=1e-9)
        arm.move_to_joints(READY + 0.2)
        np.testing.assert_allclose(arm.q, READY + 0.2, atol=2e-3)
    probe.wait(0.1)


def test_a_stream_on_the_topic_moves_the_arm_until_it_ends(probe):
    topic = probe.trajectory_topic("controller_node")

    def has_arrived():
        q = probe.q
        topic.publish(trajectory(point(0.034, q + 0.017 * JOINT1, 0.5 * JOINT1)))
        return q[0] > 0.2

    probe.graph.wait_for(has_arrived)
    probe.wait_until_still()
    assert probe.q[0] < 1


def test_moveits_stock_name_for_the_hand(probe):
    graph, goal = probe.graph, GripperCommand.Goal()
    client = ActionClient(graph.node, GripperCommand, "panda_hand_controller/gripper_cmd")
    graph.wait_for(client.server_is_ready)
    goal.command.position = 0.0
    client.send_goal_async(goal)
    graph.wait_for(lambda: probe.state().position[7] < 1e-4)
    probe.wait(0.3)
    assert min(probe.state().position[7:9]) >= 0  # Or MoveIt could not open it again.


def test_an_added_mesh_stays_concave_and_keeps_its_texture(probe, tmp_path):
    """Two boxes that touch, which the client need not run a library for."""
    floor = trimesh.creation.box(bounds=[(-0.1, -0.1, 0), (0.1, 0.1, 0.01)])
    wall = trimesh.creation.box(bounds=[(0.09, -0.1, 0.01), (0.1, 0.1, 0.1)])
    mesh, magenta = floor + wall, PIL.Image.new("RGB", (4, 4), (255, 0, 255))
    mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2], image=magenta)
    mesh.export(tmp_path / "corner.obj")
    with Panda(probe.graph.namespace, timeout=120) as arm:
        arm.world.add("corner", tmp_path / "corner.obj", [0.35, 0, 0.3], fixed=True)
        arm.world.add("cube_on_it", Box(0.02, 0.02, 0.02), [0.41, 0, 0.325])  # Inside the hull.
        red, green, blue = arm.world.camera("wrist", 160, 120).rgb.reshape(-1, 3).T.astype(int)
        arm.world.reset()
    assert np.mean((red > 2 * green + 30) & (blue > 2 * green + 30)) > 0.05
