"""`ik_node` as a client meets it. MuJoCo's kinematics, on the MJCF, check every answer."""

import math

import mujoco
import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Transform, Vector3
from moveit_msgs import msg
from moveit_msgs.msg import MoveItErrorCodes as Codes
from moveit_msgs.srv import GetPositionFK, GetPositionIK
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import String

from panda_core.gripper import FINGER_JOINTS
from panda_core.paths import CONFIG_DIR, PANDA_MJCF, SCENE_MJCF
from panda_core.robot import ARM_JOINTS, PANDA, READY
from panda_core.ros.messages import from_pose, to_pose
from trac_ik_py.service.constraints import read_constraints
from trac_ik_py.service.requests import read_goal
from trac_ik_py.transforms import pose_from_rpy

JOINTS = [*ARM_JOINTS, *FINGER_JOINTS]
CURRENT = np.array([0.4, -0.3, -0.6, -2.0, 0.5, 1.9, -0.7, 0.01, 0.01])
OTHER = np.array([*READY, 0.03, 0.03])
MODEL = mujoco.MjModel.from_xml_path(str(PANDA_MJCF))
FLANGE_IN_LINK7 = 0.107


def true_pose(link, q):
    data = mujoco.MjData(MODEL)
    data.qpos[:] = q
    mujoco.mj_kinematics(MODEL, data)
    pose = np.eye(4)
    if link == "panda_link8":
        pose[2, 3] = FLANGE_IN_LINK7
        return true_pose("panda_link7", q) @ pose
    name = link.removeprefix("panda_")
    part = data.site("tcp") if name == "hand_tcp" else data.body(name)
    pose[:3, :3], pose[:3, 3] = part.xmat.reshape(3, 3), part.xpos
    return pose


def stamped(pose, frame=""):
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, pose[:3, :3].flatten())
    message = PoseStamped(pose=to_pose(pose[:3, 3], quaternion))
    message.header.frame_id = frame
    return message


def matrix(message):
    pose, rotation = np.eye(4), np.empty(9)
    pose[:3, 3], quaternion = from_pose(message.pose)
    mujoco.mju_quat2Mat(rotation, quaternion)
    pose[:3, :3] = rotation.reshape(3, 3)
    return pose


def joint_state(names, positions):
    return JointState(name=list(names), position=[float(value) for value in positions])


def robot_state(names, positions):
    return msg.RobotState(joint_state=joint_state(names, positions))


def at(x=0.4, y=0.0, z=0.4, wxyz=(0, 1, 0, 0), frame=""):
    message = PoseStamped(pose=to_pose((x, y, z), wxyz))
    message.header.frame_id = frame
    return message


def compute_ik(graph, **fields):
    fields = {"group_name": "panda_arm", "pose_stamped": at()} | fields
    request = GetPositionIK.Request(ik_request=msg.PositionIKRequest(**fields))
    return graph.call(GetPositionIK, "panda/compute_ik", request)


def compute_fk(graph, links, frame="", **fields):
    request = GetPositionFK.Request(fk_link_names=links, **fields)
    request.header.frame_id = frame
    return graph.call(GetPositionFK, "panda/compute_fk", request)


def solved(graph, **fields):
    response = compute_ik(graph, **fields)
    assert response.error_code.val == Codes.SUCCESS
    assert response.solution.joint_state.name == JOINTS
    q = np.array(response.solution.joint_state.position)
    assert np.all((q[:7] >= PANDA.lower) & (q[:7] <= PANDA.upper))
    return q


def publish_until(graph, message, condition):
    """The subscription is best effort, so a single message may be lost."""
    publisher = graph.publisher(JointState, "joint_states")
    timer = graph.node.create_timer(0.1, lambda: publisher.publish(message))
    report = graph.diagnostics("ik_node", condition)
    graph.node.destroy_timer(timer)
    return report


def assert_reason(error_code, words):
    assert words in getattr(error_code, "message", words)  # Humble has no message.


@pytest.fixture(scope="module")
def served(module_graph):
    """A node that has heard CURRENT, in another order and beside another robot's joint."""
    module_graph.start("trac_ik_py.node", "--params-file", str(CONFIG_DIR / "ik_node.yaml"))
    message = joint_state(["conveyor", *JOINTS[::-1]], [9, *CURRENT[::-1]])
    message.header.stamp.sec = 12
    publish_until(module_graph, message, lambda report: report["unobserved_joints"] == "0")
    return module_graph


@pytest.mark.parametrize(
    ("group", "link", "tip"),
    [
        ("panda_arm", "", "panda_link8"),
        ("panda_manipulator", "", "panda_hand_tcp"),
        ("panda_arm", "panda_hand", "panda_hand"),
        ("panda_arm", "panda_link4", "panda_link4"),
    ],
)
def test_the_solution_reaches_the_pose(served, group, link, tip):
    for arm in np.random.default_rng(0).uniform(PANDA.lower, PANDA.upper, (5, 7)):
        target = true_pose(tip, [*arm, 0, 0])
        q = solved(served, group_name=group, ik_link_name=link, pose_stamped=stamped(target))
        np.testing.assert_allclose(true_pose(tip, q), target, atol=1e-5)


def test_an_empty_seed_is_the_current_state(served):
    q = solved(served, pose_stamped=stamped(true_pose("panda_link8", CURRENT)))
    np.testing.assert_allclose(q, CURRENT, atol=1e-12)


def test_a_seed_is_matched_by_name_and_completed_from_the_current_state(served):
    expected = CURRENT.copy()
    expected[[0, 4, 7, 8]] = 1.0, -1.0, 0.03, 0.03
    seed = robot_state([JOINTS[7], JOINTS[4], JOINTS[0]], [0.03, -1.0, 1.0])
    q = solved(served, robot_state=seed, pose_stamped=stamped(true_pose("panda_link8", expected)))
    np.testing.assert_allclose(q, expected, atol=1e-12)


@pytest.mark.parametrize("frame", ["panda_link0", "/panda_link3", "panda_hand_tcp"])
def test_a_frame_is_where_its_link_is_now(served, frame):
    target = true_pose("panda_link8", OTHER)
    relative = np.linalg.inv(true_pose(frame.lstrip("/"), CURRENT)) @ target
    seed = robot_state(JOINTS, np.zeros(9))
    q = solved(served, pose_stamped=stamped(relative, frame), robot_state=seed)
    np.testing.assert_allclose(true_pose("panda_link8", q), target, atol=1e-5)

    response = compute_fk(served, ["panda_link8"], frame, robot_state=robot_state(JOINTS, OTHER))
    assert response.pose_stamped[0].header.frame_id == frame
    np.testing.assert_allclose(matrix(response.pose_stamped[0]), relative, atol=1e-7)


def test_the_lists_override_the_single_pose_and_link(served):
    target = true_pose("panda_hand_tcp", OTHER)
    q = solved(served, pose_stamped_vector=[stamped(target)], ik_link_names=["panda_hand_tcp"])
    np.testing.assert_allclose(true_pose("panda_hand_tcp", q), target, atol=1e-5)


def moved_base():
    state = msg.RobotState()
    state.multi_dof_joint_state.transforms = [Transform(translation=Vector3(x=1.0))]
    return state


def holding_an_object():
    return msg.RobotState(attached_collision_objects=[msg.AttachedCollisionObject()])


def constrained(**constraints):
    return {"constraints": msg.Constraints(**constraints)}


def near(joint, position, tolerance=0.05):
    return msg.JointConstraint(
        joint_name=joint,
        position=float(position),
        tolerance_above=tolerance,
        tolerance_below=tolerance,
    )


def inside(shape, dimensions, x=0.0, y=0.0, z=0.0):
    """The elbow must be in a shape with its centre at x, y, z."""
    constraint = msg.PositionConstraint(link_name="panda_link4")
    sizes = [float(size) for size in dimensions]
    constraint.constraint_region.primitives = [SolidPrimitive(type=shape, dimensions=sizes)]
    constraint.constraint_region.primitive_poses = [to_pose((x, y, z), (1, 0, 0, 0))]
    return constraint


BAD_GOAL, BAD_STATE = Codes.INVALID_GOAL_CONSTRAINTS, Codes.INVALID_ROBOT_STATE
FAILURES = [
    ({"group_name": "arm"}, Codes.INVALID_GROUP_NAME, "panda_arm, panda_manipulator"),
    ({"ik_link_name": "panda_hnad"}, Codes.INVALID_LINK_NAME, "panda_hand"),
    ({"ik_link_name": "panda_link0"}, Codes.INVALID_LINK_NAME, "no joint moves"),
    ({"ik_link_name": "panda_leftfinger"}, Codes.INVALID_LINK_NAME, "not in panda_arm"),
    (
        {"ik_link_names": ["panda_hand"] * 2, "pose_stamped_vector": [PoseStamped()]},
        Codes.INVALID_LINK_NAME,
        "one tip",
    ),
    ({"pose_stamped_vector": [at(), at()]}, BAD_GOAL, "one tip"),
    ({"pose_stamped": at(frame="camera")}, Codes.FRAME_TRANSFORM_FAILURE, "'camera'"),
    ({"pose_stamped": at(x=math.nan)}, BAD_GOAL, "NaN"),
    ({"pose_stamped": at(x=1e30)}, BAD_GOAL, "within"),
    ({"pose_stamped": at(wxyz=(0, 0, 0, 0))}, BAD_GOAL, "quaternion is zero"),
    ({"pose_stamped": at(x=3)}, Codes.NO_IK_SOLUTION, "beyond reach"),
    ({"robot_state": robot_state(["joint1"], [0])}, BAD_STATE, "panda_joint1"),
    ({"robot_state": robot_state([], READY)}, BAD_STATE, "0 names but 7 positions"),
    ({"robot_state": robot_state(JOINTS[:1] * 2, [0, 1])}, BAD_STATE, "more than once"),
    ({"robot_state": robot_state(JOINTS[:1], [math.nan])}, BAD_STATE, "finite"),
    ({"robot_state": moved_base()}, BAD_STATE, "base is fixed"),
    ({"timeout": Duration(sec=-1)}, BAD_GOAL, "timeout"),
    ({"avoid_collisions": True, "pose_stamped": at(z=0.05)}, Codes.NO_IK_SOLUTION, "touches floor"),
    ({"avoid_collisions": True, "robot_state": holding_an_object()}, -17, "primitives or meshes"),
    (constrained(joint_constraints=[msg.JointConstraint()]), BAD_GOAL, "no moving joint"),
    (constrained(joint_constraints=[near("panda_joint4", 1)]), BAD_GOAL, "outside the joint's"),
    (constrained(joint_constraints=[near(JOINTS[8], 0.04, 0.001)]), BAD_GOAL, "seed breaks it"),
    (constrained(position_constraints=[msg.PositionConstraint()]), BAD_GOAL, "shapes, each"),
    (constrained(position_constraints=[inside(4, [1, 1])]), BAD_GOAL, "not type 4"),
    (constrained(position_constraints=[inside(2, [0.1], z=3)]), -31, "its position constraint"),
    (constrained(orientation_constraints=[msg.OrientationConstraint()]), -18, "no link ''"),
    (constrained(visibility_constraints=[msg.VisibilityConstraint()]), BAD_GOAL, "visibility"),
]


@pytest.mark.parametrize(("fields", "code", "words"), FAILURES, ids=[row[2] for row in FAILURES])
def test_a_failure_has_its_code_and_reason_and_the_node_goes_on(served, fields, code, words):
    response = compute_ik(served, **fields)
    assert response.error_code.val == code
    assert_reason(response.error_code, words)
    assert not response.solution.joint_state.name
    solved(served)


SECOND = Duration(sec=1)


def test_a_joint_constraint_is_honoured(served):
    q = solved(served, **constrained(joint_constraints=[near("panda_joint1", -1)]))
    assert -1.05 <= q[0] <= -0.95


@pytest.mark.parametrize(("shape", "size"), [(1, [2, 0.3, 2]), (2, [0.15]), (3, [2, 0.15])])
def test_a_position_constraint_moves_the_elbow(served, shape, size):
    wanted = [-1.0, -1.0, 1.0, -2.0, 1.0, 1.5, 0, 0, 0]
    goal = {"pose_stamped": stamped(true_pose("panda_link8", wanted)), "timeout": SECOND}
    centre = true_pose("panda_link4", wanted)[:3, 3]
    free = solved(served, **goal)
    q = solved(served, **goal, **constrained(position_constraints=[inside(shape, size, *centre)]))
    offsets = [abs(true_pose("panda_link4", each)[1, 3] - centre[1]) for each in (q, free)]
    assert offsets[0] <= 0.15 < offsets[1]


@pytest.mark.parametrize("parameterization", [0, 1])
def test_an_orientation_constraint_turns_the_elbow(served, parameterization):
    wanted = true_pose("panda_link4", OTHER)
    constraint = msg.OrientationConstraint(
        link_name="panda_link4",
        orientation=stamped(wanted).pose.orientation,
        parameterization=parameterization,
        **{f"absolute_{axis}_axis_tolerance": 0.2 for axis in "xyz"},
    )
    goal = {"pose_stamped": stamped(true_pose("panda_link8", OTHER)), "timeout": SECOND}
    goal["robot_state"] = robot_state(JOINTS[:3], [2, -1, -2])
    free = solved(served, **goal)
    q = solved(served, **goal, **constrained(orientation_constraints=[constraint]))
    traces = [np.trace((wanted.T @ true_pose("panda_link4", each))[:3, :3]) for each in (q, free)]
    assert traces[0] > 1 + 2 * math.cos(0.37) > traces[1]


def test_avoid_collisions_leaves_a_colliding_seed(served):
    scene = mujoco.MjModel.from_xml_path(str(SCENE_MJCF))
    data = mujoco.MjData(scene)

    def collides(q):
        data.qpos = q
        mujoco.mj_forward(scene, data)
        return bool(np.any(data.contact.dist < 0))

    arms = np.random.default_rng(0).uniform(PANDA.lower, PANDA.upper, (200, 7))
    escapes = 0
    for seed in [q for q in np.c_[arms, np.full((200, 2), 0.02)] if collides(q)][:8]:
        goal = {"pose_stamped": stamped(true_pose("panda_link8", seed), "world")}
        goal["robot_state"] = robot_state(JOINTS, seed)
        assert collides(solved(served, **goal))
        response = compute_ik(served, **goal, avoid_collisions=True, timeout=SECOND)
        if response.error_code.val == Codes.SUCCESS:
            assert not collides(response.solution.joint_state.position)
            escapes += 1
    assert escapes >= 2


def test_the_solve_type_is_checked(served):
    assert not served.set_parameter("ik_node", "solve_type", "best").successful
    assert served.set_parameter("ik_node", "solve_type", "Speed").successful


GANTRY = """<robot name="gantry"><link name="frame"/><link name="bridge"/><link name="tool"/>
  <joint name="x" type="prismatic"><parent link="frame"/><child link="bridge"/>
    <limit lower="0" upper="1"/></joint>
  <joint name="y" type="prismatic"><parent link="bridge"/><child link="tool"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="1"/></joint></robot>"""


@pytest.mark.parametrize("source", ["file", "topic"])
def test_another_robot(graph, tmp_path, source):
    goal = {"pose_stamped": at(0.2, 0.7, 0, (1, 0, 0, 0))}
    if source == "file":
        (tmp_path / "gantry.urdf").write_text(GANTRY)
        graph.start("trac_ik_py.node", urdf=tmp_path / "gantry.urdf", groups="head:tool")
        goal["group_name"] = "head"
    else:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        graph.node.create_publisher(String, "robot_description", latched).publish(
            String(data=GANTRY)
        )
        graph.start("trac_ik_py.node", description_topic="robot_description")
        goal |= {"group_name": "", "ik_link_name": "tool"}
    joints = compute_ik(graph, **goal).solution.joint_state
    assert joints.name == ["x", "y"]
    np.testing.assert_allclose(joints.position, [0.2, 0.7], atol=1e-5)
    refusal = compute_ik(graph, **goal, avoid_collisions=True).error_code
    assert refusal.val == Codes.COLLISION_CHECKING_UNAVAILABLE
    assert_reason(refusal, "no collision shapes")


def test_a_long_timeout_is_capped(served):
    assert served.set_parameter("ik_node", "max_timeout", 0.01).successful
    response = compute_ik(served, pose_stamped=at(0, 0, 1.25), timeout=Duration(sec=10**6))
    assert response.error_code.val == Codes.NO_IK_SOLUTION
    assert_reason(response.error_code, "out of time")
    assert served.set_parameter("ik_node", "max_timeout", 1).successful


def test_epsilon_is_live(served):
    near = stamped(true_pose("panda_link8", CURRENT + 1e-3))
    assert not served.set_parameter("ik_node", "epsilon", -1.0).successful
    assert served.set_parameter("ik_node", "epsilon", 0.1).successful
    assert np.array_equal(solved(served, pose_stamped=near), CURRENT)
    assert served.set_parameter("ik_node", "epsilon", 1e-5).successful
    assert not np.array_equal(solved(served, pose_stamped=near), CURRENT)


def test_fk_of_the_current_state(served):
    links = ["panda_hand_tcp", "panda_link0", "panda_link4"]
    response = compute_fk(served, links)
    assert response.error_code.val == Codes.SUCCESS
    assert response.fk_link_names == links
    for link, pose in zip(links, response.pose_stamped, strict=True):
        assert (pose.header.frame_id, pose.header.stamp.sec) == ("panda_link0", 12)
        np.testing.assert_allclose(matrix(pose), true_pose(link, CURRENT), atol=1e-7)


@pytest.mark.parametrize("finger", FINGER_JOINTS)
def test_either_finger_opens_both(served, finger):
    links = ["panda_leftfinger", "panda_rightfinger"]
    response = compute_fk(served, links, robot_state=robot_state([finger], [0.03]))
    left, right = (matrix(pose)[:3, 3] for pose in response.pose_stamped)
    assert math.dist(left, right) == pytest.approx(0.06)


def test_fk_returns_the_known_links_beside_an_unknown_one(served):
    response = compute_fk(served, ["elbow", "panda_link8", "knee"])
    assert response.error_code.val == Codes.INVALID_LINK_NAME
    assert (response.fk_link_names, len(response.pose_stamped)) == (["panda_link8"], 1)


def test_fk_refusals(served):
    bad_state = robot_state(JOINTS[:1], [math.inf])
    for response, code in [
        (compute_fk(served, []), Codes.INVALID_LINK_NAME),
        (compute_fk(served, ["panda_hand"] * 1001), Codes.INVALID_LINK_NAME),
        (compute_fk(served, ["panda_hand"], "camera"), Codes.FRAME_TRANSFORM_FAILURE),
        (compute_fk(served, ["panda_hand"], robot_state=bad_state), BAD_STATE),
    ]:
        assert (response.error_code.val, len(response.pose_stamped)) == (code, 0)


def test_a_bad_joint_state_is_counted_and_changes_nothing(served):
    message = joint_state(JOINTS[:2], [1.0, math.nan])
    publish_until(served, message, lambda report: report["refused_joint_states"] != "0")
    pose = compute_fk(served, ["panda_hand"]).pose_stamped[0]
    np.testing.assert_allclose(matrix(pose), true_pose("panda_hand", CURRENT), atol=1e-7)


def test_a_node_on_its_own_solves_but_invents_no_state(graph):
    process = graph.start("trac_ik_py.node")
    solved(graph)
    assert compute_fk(graph, ["panda_hand"]).error_code.val == BAD_STATE
    in_hand = at(0, 0, 0, (1, 0, 0, 0), "panda_link8")
    assert compute_ik(graph, pose_stamped=in_hand).error_code.val == Codes.FRAME_TRANSFORM_FAILURE
    q = solved(graph, pose_stamped=in_hand, robot_state=robot_state(JOINTS, OTHER))
    np.testing.assert_allclose(q, OTHER, atol=1e-12)
    compute_ik(graph, pose_stamped=at(x=3))

    report = graph.diagnostics("ik_node", lambda report: report["unsolved"] == "1")
    assert (report["solved"], report["refused_requests"]) == ("2", "2")
    assert "no joint state" in report["message"]
    assert process.stop() == 0
    assert "cannot place 'panda_hand'" in process.log
    assert "Traceback" not in process.log


def test_a_rotation_vectors_tolerances_are_about_the_frames_axes():
    lying = pose_from_rpy((0, 0, 0), (math.pi / 2, 0, 0))
    constraint = msg.OrientationConstraint(
        orientation=stamped(lying).pose.orientation,
        parameterization=1,
        absolute_x_axis_tolerance=0.1,
        absolute_y_axis_tolerance=0.1,
        absolute_z_axis_tolerance=3.0,
    )
    (read,) = read_constraints(msg.Constraints(orientation_constraints=[constraint])).links
    about_z = pose_from_rpy((0, 0, 0), (0, 0, 1))
    assert read.allows(about_z @ lying) and not read.allows(lying @ about_z)


def test_each_field_for_a_link_goes_with_its_own_field_for_a_pose():
    both = {"ik_link_name": "single", "ik_link_names": ["listed"]}
    listed = {"pose_stamped_vector": [PoseStamped()]}
    requests = both, both | listed, {"ik_link_name": "single"} | listed
    links = [read_goal(msg.PositionIKRequest(**fields))[0] for fields in requests]
    assert links == ["single", "listed", ""]


@pytest.mark.parametrize(
    ("length", "touch_links", "complaint"),
    [(0.2, True, ""), (0.9, True, "floor"), (0.2, False, "finger")],
)
def test_an_attached_rod_counts_in_collisions(served, length, touch_links, complaint):
    rod = msg.AttachedCollisionObject(link_name="panda_hand_tcp")
    rod.touch_links = ["panda_leftfinger", "panda_rightfinger"] * touch_links
    rod.object.id, rod.object.header.frame_id = "rod", "panda_hand_tcp"
    rod.object.primitives = [
        SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[length, 0.02])
    ]
    rod.object.primitive_poses = [to_pose((0, 0, length / 2 - 0.01), (1, 0, 0, 0))]
    state = msg.RobotState(attached_collision_objects=[rod], is_diff=True)
    code = compute_ik(served, avoid_collisions=True, robot_state=state).error_code
    assert code.val == (Codes.NO_IK_SOLUTION if complaint else Codes.SUCCESS)
    assert_reason(code, complaint)
