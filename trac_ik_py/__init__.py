"""Fast inverse kinematics for any URDF chain, by the method of TRAC-IK. It needs no ROS."""

from trac_ik_py.builder import ChainBuilder
from trac_ik_py.chain import Chain
from trac_ik_py.errors import ChainError, InputError, TracIKError, UnknownLinkError, UrdfError
from trac_ik_py.result import BatchResult, PathResult, Reason, Result
from trac_ik_py.search import Search
from trac_ik_py.solver import TracIK
from trac_ik_py.transforms import pose_from_wxyz, wxyz_from_pose
from trac_ik_py.tree import Joint, Mimic, Tree
from trac_ik_py.upstream import IK
from trac_ik_py.urdf import read_urdf

__all__ = [
    "IK",
    "BatchResult",
    "Chain",
    "ChainBuilder",
    "ChainError",
    "InputError",
    "Joint",
    "Mimic",
    "PathResult",
    "Reason",
    "Result",
    "Search",
    "TracIK",
    "TracIKError",
    "Tree",
    "UnknownLinkError",
    "UrdfError",
    "pose_from_wxyz",
    "read_urdf",
    "wxyz_from_pose",
]
