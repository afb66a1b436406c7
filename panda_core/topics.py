"""The names of an arm's topics, relative to its namespace."""

from panda_core.dynamics import EQUATION_TERMS

TORQUES = "panda/joint_torques"
STATES = "panda/joint_states"
SLOW_STATES = "joint_states"
DESIRED = "panda/desired_joint_states"
TCP_POSE = "panda/tcp_pose"
WRENCH = "panda/external_wrench"
TERMS = {term: f"panda/dynamics/{term}" for term in EQUATION_TERMS}
