"""The names of an arm's topics, relative to its namespace."""

from panda_core.dynamics import EQUATION_TERMS

TORQUES = "panda/joint_torques"
STATES = "panda/joint_states"
SLOW_STATES = "joint_states"
DESIRED = "panda/desired_joint_states"
TARGET_POSE, TARGET_JOINTS = "panda/target_pose", "panda/target_joints"
TCP_POSE = "panda/tcp_pose"
EXTERNAL_WRENCH = "panda/external_wrench"
WRENCH = "panda/wrench"
TERMS = {term: f"panda/dynamics/{term}" for term in EQUATION_TERMS}
MARKERS = "panda/scene"
PLAN = "panda/plan"
HANDLE = "panda/handle"
TOOL_WRENCH = "panda/tool_wrench"
TRAJECTORY_ACTION = "panda_arm_controller/follow_joint_trajectory"
TRAJECTORY_TOPIC = "panda_arm_controller/joint_trajectory"
GRIPPER_ACTION = "panda_gripper/gripper_action"
# MoveIt's stock name. It takes a position of the driven joint, where the other takes half the gap.
GRIPPER_JOINT_ACTION = "panda_hand_controller/gripper_cmd"
GRIPPER_ACTIONS = GRIPPER_ACTION, GRIPPER_JOINT_ACTION
SET_JOINTS = "set_joint_positions"  # Under the simulator's own name.
ATTACH = "attach_entity"  # Under the simulator's or the bridge's own name.
# Likewise, and private to one release. The last two are the simulator's alone.
CHANGES, CLAIMS, SURVEY = "changes", "claims", "survey"
SCENE = "panda/scene_description"
SLOW_PERIOD_NS = 20_000_000


def of_arm(arm: str, topic: str) -> str:
    """The name in the namespace of one of several arms."""
    return f"{arm}/{topic}" if arm else topic


def is_due(time_ns: int, last_ns: int, period_ns: int) -> bool:
    """Whether a slow topic gets a state: one in each period, and any that is repeated or reset."""
    return time_ns <= last_ns or time_ns // period_ns > last_ns // period_ns


HOMING_SERVICE = "panda/home_hand"
