"""The IK solver's chain of an arm, from the same model as its dynamics."""

import math

import numpy as np

from panda_core.dynamics import Dynamics
from panda_core.robot import ARM_JOINTS, BASE_LINK, TCP_LINK
from trac_ik_py.chain import Chain
from trac_ik_py.tree import Joint, Tree


def chain_of(arm: Dynamics) -> Chain:
    """From the base to the TCP. With every joint at zero, each link has the base's axes."""
    anchors, axes = arm.update(np.zeros(7)).joint_axes()
    position, rotation = arm.tcp()
    offsets = np.diff([np.zeros(3), *anchors, position], axis=0).tolist()
    links = BASE_LINK, *(f"after_{name}" for name in ARM_JOINTS), TCP_LINK
    joints = []
    for n, (lower, upper) in enumerate(arm.joint_range.T.tolist()):
        name, xyz, axis = ARM_JOINTS[n], tuple(offsets[n]), tuple(axes[n].tolist())
        joints.append(
            Joint(name, "revolute", links[n], links[n + 1], xyz, (0, 0, 0), axis, lower, upper)
        )
    tool = Joint(
        "tool", "fixed", links[-2], TCP_LINK, tuple(offsets[-1]), _roll_pitch_yaw(rotation)
    )
    return Chain(Tree(links, (*joints, tool)), BASE_LINK, TCP_LINK)


def _roll_pitch_yaw(rotation: np.ndarray) -> tuple[float, float, float]:
    """The roll comes from what the yaw leaves, which holds at a pitch of 90° too."""
    (x, y, z), yaw = rotation, math.atan2(rotation[1, 0], rotation[0, 0])
    sideways = math.cos(yaw) * y - math.sin(yaw) * x
    return math.atan2(-sideways[2], sideways[1]), math.atan2(-z[0], math.hypot(x[0], y[0])), yaw
