"""What `ik_node` serves, without ROS."""

import math

from panda_control import pose_at
from panda_core.paths import PANDA_URDF
from panda_core.robot import ARM_JOINTS
from panda_core.scene import Scene
from trac_ik_py.node.loading import load
from trac_ik_py.node.settings import Settings
from trac_ik_py.service.groups import Goal


def test_a_new_solve_type_counts_from_the_next_request():
    groups, seed = (
        load(Settings(), PANDA_URDF, Scene()).groups,
        [0.4, -0.3, -0.6, -2.0, 0.5, 1.9, -0.7],
    )
    goal = Goal(
        "panda_arm", "", "", pose_at(-0.3, -0.4, 0.3), dict(zip(ARM_JOINTS, seed, strict=True)), 0.3
    )

    def distance(solve_type):
        groups.configure(1e-5, solve_type)
        solution = groups.solve(goal)
        return math.dist([solution[name] for name in ARM_JOINTS], seed)

    assert distance("speed") > distance("distance")
