"""The contract of `own_arms`, objects and two arms, over DDS. One node alone has the files."""

import numpy as np
import pytest
from arm_probe import PERIOD
from bridge_probe import STOP_SETTINGS
from geometry_msgs.msg import PoseStamped
from moveit_msgs.msg import PositionIKRequest
from moveit_msgs.srv import GetPositionFK, GetPositionIK
from own_arms import assert_moves_arrive_and_holding_holds, settings_of
from sensor_msgs.msg import JointState
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityFilters, Result
from visualization_msgs.msg import MarkerArray

from panda_control import (
    Box,
    ExecutionError,
    NotConnectedError,
    ObstacleError,
    Panda,
    PandaError,
    PlanningError,
    Sphere,
    pose_at,
)
from panda_core import topics
from panda_core.robot import READY
from panda_core.ros.messages import from_pose, to_pose
from panda_core.spatial import pose_from

BALL = '<mujoco><worldbody><body><freejoint/><geom size="0.02"/></body></worldbody></mujoco>'


def simulate(graph, arms=("",), **settings):
    simulator = graph.start("sim_com_node", lockstep=True, control_period=PERIOD, **settings)
    controllers = [graph.start("panda_control.node", arm=arm) for arm in arms]
    graph.diagnostics("sim_com_node", lambda report: report["held"] == "False")
    return simulator, *controllers


def simulators_pose(graph, arm=""):
    poses = []
    topic = topics.of_arm(arm, topics.TCP_POSE)
    listener = graph.node.create_subscription(PoseStamped, topic, poses.append, 1)
    graph.wait_for(lambda: poses)
    graph.node.destroy_subscription(listener)
    return pose_from(*from_pose(poses[0].pose))


def test_nodes_that_cannot_read_the_files_follow_the_scene_and_then_the_next(graph, tmp_path):
    settings = settings_of("an FR3 with a tool on a wall", tmp_path)
    simulator, _ = simulate(graph, **settings)
    settings["model"].unlink(), settings["tool"].unlink()
    graph.start("trac_ik_py.node", wait_for_scene=True)
    with Panda(graph.namespace, speed=1, timeout=120) as arm:
        assert_moves_arrive_and_holding_holds(arm, lambda: simulators_pose(graph), 0.3)
        with pytest.raises(ExecutionError, match="no gripper"):
            arm.grasp()
        graph.diagnostics("ik_node", lambda report: report["message"] == "ready")
        request = GetPositionFK.Request(fk_link_names=["fr3_hand_tcp"])
        (tcp,) = graph.call(GetPositionFK, "panda/compute_fk", request).pose_stamped
        np.testing.assert_allclose(pose_from(*from_pose(tcp.pose)), arm.pose, atol=1e-4)

        simulator.stop()
        graph.start("sim_com_node", lockstep=True, control_period=PERIOD)
        graph.diagnostics("sim_com_node", lambda report: report["held"] == "False")
        graph.wait_for(lambda: arm.world.arms == ["panda"])
        np.testing.assert_allclose(arm.pose[:3, 3], [0.30689, 0, 0.48688], atol=1e-4)


def test_the_second_of_two_arms_moves_and_goes_on_when_the_first_has_no_controller(graph):
    _, first_controller, _ = simulate(graph, ("left", "right"), model="two_arms.xml")
    with pytest.raises(NotConnectedError, match=r"Panda\(arm=...\): left, right"):
        Panda(graph.namespace, timeout=120)
    with Panda(graph.namespace, speed=1, timeout=120, arm="left") as left:
        right = left.world.arm("right")
        assert_moves_arrive_and_holding_holds(right, lambda: simulators_pose(graph, "right"), 0.3)
        np.testing.assert_allclose(right.world.pose("bar")[:2, 3], [0.75, 0.2], atol=1e-4)
        first_controller.stop()
        right.move_to_joints(READY)
        assert graph.diagnostics("sim_com_node")["message"] == "holding the arm left: no command"
        np.testing.assert_allclose(left.q, READY, atol=1e-4)
    states = graph.listen(JointState, topics.SLOW_STATES, 1)
    assert graph.wait_for(lambda: states)[0].name[::9] == [
        "left_panda_joint1",
        "right_panda_joint1",
    ]


def spawn(graph, **fields):
    request = srv.SpawnEntity.Request(**fields)
    request.initial_pose.pose.position.x += 1
    return graph.call(srv.SpawnEntity, "sim_com_node/spawn_entity", request)


def entities(graph, owner="sim_com_node", **filters):
    request = srv.GetEntities.Request(filters=EntityFilters(**filters))
    return graph.call(srv.GetEntities, f"{owner}/get_entities", request)


def test_every_node_learns_of_an_object(graph, tmp_path):
    simulate(graph, model="pick_and_place.xml")
    graph.start("trac_ik_py.node", wait_for_scene=True)
    markers, goal = graph.listen(MarkerArray, topics.MARKERS, 100), pose_at(0.45, 0.2, 0.35)

    def is_solved():
        target = PoseStamped(pose=to_pose(goal[:3, 3], (0, 1, 0, 0)))
        fields = {"group_name": "panda_manipulator", "avoid_collisions": True}
        request = GetPositionIK.Request(ik_request=PositionIKRequest(pose_stamped=target, **fields))
        return graph.call(GetPositionIK, "panda/compute_ik", request).error_code.val == 1

    assert is_solved()
    with Panda(graph.namespace, speed=1, timeout=120) as arm:
        arm.world.add("wall", Box(0.1, 0.1, 0.1), goal[:3, 3], fixed=True)
        with pytest.raises(PlanningError, match="wall"):
            arm.move_linear(goal)
        graph.wait_for(lambda: not is_solved())
        graph.wait_for(lambda: any(m.ns == "wall" for each in markers for m in each.markers))

        aside = PoseStamped(pose=to_pose((-0.5, 0, 0.03), (1, 0, 0, 0)))
        ball = {"resource_string": BALL, "initial_pose": aside}
        assert spawn(graph, name="cube", allow_renaming=True, **ball).entity_name == "cube_2"
        graph.wait_for(lambda: arm.world.objects == ["table", "cube", "wall", "cube_2"])
        assert entities(graph, filter="^cube").entities == ["cube", "cube_2"]
        arm.world.remove("wall")
        arm.move_linear(goal)
        assert arm.world.pose("cube_2")[2, 3] == pytest.approx(0.02, abs=1e-3)
        arm.world.attach("cube")
        arm.world.detach("cube")
        arm.world.attach("cube")
        with pytest.raises(PlanningError, match="cube touches table"):
            arm.plan(goal[:3, 3] - [0, 0, 0.02])
        arm.world.reset()
        assert arm.world.objects == entities(graph).entities == ["table", "cube"]
        arm.move_to_joints(READY + 0.05)

    codes, far = srv.SpawnEntity.Response, PoseStamped(pose=to_pose((2, 0, 1), (1, 0, 0, 0)))
    (mesh := tmp_path / "tip.obj").write_text("v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1")
    shape = f'<collision><geometry><mesh filename="{mesh.as_uri()}"/></geometry></collision>'
    urdf = f'<robot name="r"><link name="only">{shape}</link></robot>'
    for fields, code in (
        ({"name": "from_urdf", "resource_string": urdf}, Result.RESULT_OK),
        ({"name": "cube", "resource_string": BALL}, codes.NAME_NOT_UNIQUE),
        ({"resource_string": BALL}, codes.NAME_INVALID),
        ({"name": "x"}, codes.NO_RESOURCE),
        ({"name": "x", "uri": "file:///absent.stl"}, codes.RESOURCE_PARSE_ERROR),
        ({"name": "x", "resource_string": BALL.replace("0.02", "99")}, codes.RESOURCE_PARSE_ERROR),
        (
            {"name": "x", "resource_string": BALL.replace("0.02", "0.55"), "initial_pose": far},
            Result.RESULT_OK,
        ),
        (
            {"name": "y", "resource_string": BALL.replace("<freejoint/>", "").replace("0.02", "1")},
            codes.INVALID_POSE,
        ),
    ):
        assert spawn(graph, **fields).result.result == code
    gone = graph.call(
        srv.DeleteEntity, "sim_com_node/delete_entity", srv.DeleteEntity.Request(entity="link0")
    )
    assert gone.result.result == Result.RESULT_NOT_FOUND
    assert entities(graph, filter="(a+)+$").result.result == Result.RESULT_OPERATION_FAILED


def test_behind_the_bridge_objects_only_tell_the_planners(graph):
    scene = {"model": "pick_and_place.xml", "robot": "fr3", "tool": "pen.xml", "driver": "mock"}
    graph.start("panda_bridge.virtual.mock", real_time_factor=0.1, state_period=0.005, **scene)
    graph.start("panda_bridge.node", **scene, **STOP_SETTINGS)
    graph.start("panda_bridge.guard", driver="mock", **STOP_SETTINGS)
    graph.diagnostics(
        "bridge_node", lambda r: (r["guard_ready"], r["message"]) == ("True", "torque disabled")
    )
    with Panda(graph.namespace, timeout=120) as arm:
        np.testing.assert_allclose(arm.pose[:3, 3], [0.30689, 0, 0.59028 - 0.16], atol=1e-3)
        arm.world.add("wall", Box(0.1, 0.1, 0.1), [1, 1, 1], fixed=True)
        arm.world.place("wall", [0.45, 0, 0.45])
        with pytest.raises(PlanningError, match="wall"):
            arm.move_linear([0.45, 0, 0.43])
        assert entities(graph, "bridge_node").entities == ["table", "cube", "wall"]
        for call in arm.world.reset, lambda: arm.world.pose("cube"):
            with pytest.raises(PandaError, match="needs a simulator"):
                call()
        arm.move_to_joints(READY + 0.02)
        np.testing.assert_allclose(arm.q, READY + 0.02, atol=0.011)  # Its joints have friction.
        arm.world.attach("cube")
        with Panda(graph.namespace, timeout=120) as later:
            with pytest.raises(PlanningError, match="cube touches table"):
                later.plan(later.pose[:3, 3] - [0, 0, 0.02])
            later.world.detach("cube")
            later.plan(later.pose[:3, 3] - [0, 0, 0.02])


# In a process of its own, as RViz is. Within one, Fast DDS can lose a latched message.
LATE_VIEWER = """
    import rclpy
    from visualization_msgs.msg import MarkerArray
    from panda_core.ros.messages import from_vector, latched

    rclpy.init()
    node, shown = rclpy.create_node("viewer", start_parameter_services=False), []
    node.create_subscription(MarkerArray, "left/panda/plan", shown.append, latched())
    while not shown:
        rclpy.spin_once(node)
    (line,) = shown[0].markers
    print(*from_vector(line.points[-1]), flush=True)
"""


def test_a_plan_knows_where_the_others_are_now_and_is_shown(graph):
    simulate(graph, ["left", "right"], model="two_arms.xml")
    with Panda(graph.namespace, speed=1, timeout=120, arm="left") as left:
        right, turned = left.world.arm("right"), READY + 0.3 * np.eye(7)[0]
        plan = left.plan(turned)
        shown = graph.finish(graph.script(LATE_VIEWER)).splitlines()[-1]
        np.testing.assert_allclose(np.array(shown.split(), float), plan.poses[-1, :3, 3])
        left.world.place("bar", plan.poses[-1, :3, 3] * [1, 2, 0] + [0.1, 0, 0.015])
        with pytest.raises(PlanningError, match="touches bar"):
            left.plan(left.world.pose("bar")[:3, 3] + [0, 0.04, 0])
        right.move_linear([0.5, 0, 0.4])
        with pytest.raises(PlanningError, match="touches right"):
            left.move_linear((left.world.pose("right") @ right.pose)[:3, 3])
        assert_moves_give_way(left, right)


def assert_moves_give_way(left, right):
    """To an object of another client, and to the stop of an arm in the same move."""
    motion = left.move_to_joints(READY + np.eye(7)[0], speed=0.01, wait=False)
    right.world.add("ball", Sphere(0.03), [1.03, -0.26, 0.49], fixed=True)
    with pytest.raises(ObstacleError, match="touches ball"):
        motion.wait()
    left.world.remove("ball")

    starts = left.q, right.q
    goals = {"left": starts[0] + 0.2, "right": starts[1] - 0.2}
    motion = left.world.move_together(goals, speed=0.1, wait=False)
    while left.q[0] < starts[0][0] + 0.005:
        left.wait(0.05)
    right.stop()
    with pytest.raises(ExecutionError, match="the arm right"):
        motion.wait()
    ways = (left.q - starts[0]).mean(), (starts[1] - right.q).mean()
    assert 0 < ways[1] < ways[0] + 1e-3 < 0.19
