"""`IK`: the interface of TRAC-IK's own Python class, for scripts that were written against it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trac_ik_py.chain import Chain
from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array
from trac_ik_py.solver import TracIK
from trac_ik_py.transforms import pose_from_wxyz
from trac_ik_py.tree import Tree
from trac_ik_py.urdf import UrdfSource, read_urdf

_SOLVE_TYPES = {"manipulation1": "manip1", "manipulation2": "manip2"}
_NO_LIMIT = float(np.finfo(np.float32).max)  # How upstream writes a continuous joint's limit.


class IK:
    """Stands in for `trac_ik_python.trac_ik.IK`. New code is better served by `TracIK`.

    Args:
        base_link: The link in whose frame poses are given.
        tip_link: The link to place.
        timeout: Seconds of search.
        epsilon: The tolerance, in metres and radians.
        solve_type: "Speed", "Distance", "Manipulation1" or "Manipulation2".
        urdf_string: The robot's XML, or its path. Required, since no ROS parameter is read.
    """

    def __init__(
        self,
        base_link: str,
        tip_link: str,
        timeout: float = 0.005,
        epsilon: float = 1e-5,
        solve_type: str = "Speed",
        urdf_string: UrdfSource | None = None,
    ) -> None:
        if urdf_string is None:
            raise InputError(
                "IK does not read /robot_description; pass urdf_string='robot.urdf' (a path or the "
                "XML), in ROS 1 urdf_string=rospy.get_param('/robot_description'), or in ROS 2 "
                "the data of the message on /robot_description"
            )
        self._tree = read_urdf(urdf_string)
        chain = Chain(self._tree, base_link, tip_link)
        solve_type = _SOLVE_TYPES.get(str(solve_type).lower(), solve_type)
        self._solver = TracIK(chain, timeout, epsilon, solve_type)
        self.base_link = base_link
        self.tip_link = tip_link
        self.joint_names = chain.joint_names
        self.link_names = chain.link_names
        self.number_of_joints = len(chain.joint_names)

    def get_ik(
        self,
        qinit: Sequence[float],
        x: float,
        y: float,
        z: float,
        rx: float,
        ry: float,
        rz: float,
        rw: float,
        bx: float = 1e-5,
        by: float = 1e-5,
        bz: float = 1e-5,
        brx: float = 1e-3,
        bry: float = 1e-3,
        brz: float = 1e-3,
    ) -> tuple[float, ...] | None:
        """Return joint positions for a pose, searching from `qinit`, or None if none is found.

        `rx` to `rw` are a quaternion, scalar last. `bx` to `brz` are tolerances (m, rad) in the
        target's frame.
        """
        pose = pose_from_wxyz((x, y, z), (rw, rx, ry, rz))
        seed = as_array(qinit, (self.number_of_joints,), "qinit")
        bounds = np.abs(as_array((bx, by, bz, brx, bry, brz), (6,), "bounds"))
        result = self._solver.solve(pose, seed, bounds)
        return tuple(result.q.tolist()) if result.success else None

    def get_joint_limits(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Return the lower and the upper limits; ±3.4e38 for a continuous joint."""
        lower, upper = np.clip([self._solver.lower, self._solver.upper], -_NO_LIMIT, _NO_LIMIT)
        return tuple(lower.tolist()), tuple(upper.tolist())

    def set_joint_limits(
        self, lower_bounds: Sequence[float], upper_bounds: Sequence[float]
    ) -> None:
        """Replace the URDF's limits, by narrower or wider ones. Mimic joints keep their own."""
        shape = (self.number_of_joints,)
        lower = as_array(lower_bounds, shape, "lower_bounds").tolist()
        upper = as_array(upper_bounds, shape, "upper_bounds").tolist()
        joints = dict(self._tree.joint_by_name)
        for name, low, high in zip(self.joint_names, lower, upper, strict=True):
            joints[name] = replace(joints[name], lower=_limit(low), upper=_limit(high))
        tree = Tree(self._tree.links, tuple(joints.values()))
        chain, old = Chain(tree, self.base_link, self.tip_link), self._solver
        self._solver = TracIK(chain, old.timeout, old.epsilon, old.solve_type)


def _limit(value: float) -> float:
    return math.copysign(math.inf, value) if abs(value) >= _NO_LIMIT else value
