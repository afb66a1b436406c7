"""The IK solver's chain of an arm, from the same model as its dynamics."""

import numpy as np

from panda_core.dynamics import Dynamics
from panda_core.spatial import roll_pitch_yaw
from trac_ik_py.chain import Chain
from trac_ik_py.tree import Joint, Tree


def chain_of(arm: Dynamics) -> Chain:
    """From the base to the TCP. With every joint at zero, each link has the base's axes."""
    robot = arm.robot
    anchors, axes = arm.update(np.zeros(7)).joint_axes()
    position, rotation = arm.tcp()
    offsets = np.diff([np.zeros(3), *anchors, position], axis=0).tolist()
    links = robot.base_link, *(f"after_{name}" for name in robot.joints), robot.tcp_link
    joints = []
    for n, (lower, upper) in enumerate(robot.joint_range.T.tolist()):
        name, xyz, axis = robot.joints[n], tuple(offsets[n]), tuple(axes[n].tolist())
        joints.append(
            Joint(name, "revolute", links[n], links[n + 1], xyz, (0, 0, 0), axis, lower, upper)
        )
    tool = Joint(
        "tool", "fixed", links[-2], robot.tcp_link, tuple(offsets[-1]), roll_pitch_yaw(rotation)
    )
    return Chain(Tree(links, (*joints, tool)), robot.base_link, robot.tcp_link)
