"""`ik_node` as a client meets it. MuJoCo's kinematics, on the MJCF, check every answer."""

import math

import mujoco
import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Transform, Vector3
from moveit_msgs import msg
from moveit_msgs.msg import MoveItErrorCodes as Codes
from moveit_msgs.srv import GetPositionFK, GetPositionIK
from sensor_msgs.msg import JointState

from panda_core.paths import CONFIG_DIR, PANDA_MJCF
from panda_core.robot import ARM_JOINTS, FINGER_JOINTS, POSITION_LOWER, POSITION_UPPER, READY
from panda_core.ros.messages import from_pose, to_pose
from trac_ik_py.node import Settings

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
    assert np.all((q[:7] >= POSITION_LOWER) & (q[:7] <= POSITION_UPPER))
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
    ],
)
def test_the_solution_reaches_the_pose(served, group, link, tip):
    for arm in np.random.default_rng(0).uniform(POSITION_LOWER, POSITION_UPPER, (5, 7)):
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


BAD_GOAL, BAD_STATE = Codes.INVALID_GOAL_CONSTRAINTS, Codes.INVALID_ROBOT_STATE
FAILURES = [
    ({"group_name": "arm"}, Codes.INVALID_GROUP_NAME, "panda_arm, panda_manipulator"),
    ({"ik_link_name": "panda_hnad"}, Codes.INVALID_LINK_NAME, "panda_hand"),
    ({"ik_link_name": "panda_link4"}, Codes.INVALID_LINK_NAME, "not fixed to"),
    ({"ik_link_name": "panda_leftfinger"}, Codes.INVALID_LINK_NAME, "not fixed to"),
    ({"ik_link_names": ["panda_hand"] * 2}, Codes.INVALID_LINK_NAME, "one tip"),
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
    ({"avoid_collisions": True}, Codes.COLLISION_CHECKING_UNAVAILABLE, "avoid_collisions"),
    *(
        ({"constraints": msg.Constraints(**{field: [kind()]})}, BAD_GOAL, field)
        for field, kind in [
            ("joint_constraints", msg.JointConstraint),
            ("position_constraints", msg.PositionConstraint),
            ("orientation_constraints", msg.OrientationConstraint),
            ("visibility_constraints", msg.VisibilityConstraint),
        ]
    ),
]


@pytest.mark.parametrize(("fields", "code", "words"), FAILURES, ids=[row[2] for row in FAILURES])
def test_a_failure_has_its_code_and_reason_and_the_node_goes_on(served, fields, code, words):
    response = compute_ik(served, **fields)
    assert response.error_code.val == code
    assert_reason(response.error_code, words)
    assert not response.solution.joint_state.name
    solved(served)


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


def test_the_config_file_holds_the_defaults():
    config = yaml.safe_load((CONFIG_DIR / "ik_node.yaml").read_text())
    assert config["/**/ik_node"]["ros__parameters"] == vars(Settings())
