"""How a gripper's joints move together, for the URDF and for MoveIt."""

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.gripper import Gripper


def mimics(model: mujoco.MjModel, arm: Arm) -> dict[int, tuple[float, float]]:
    """The multiplier and the offset of each joint that is a linear function of the driven one.

    Only an equality makes it so under load. A joint of a closed loop may give way round an object.
    """
    if not arm.gripper:
        return {}
    driven, *others = arm.joints[7:].tolist()
    if arm.gripper.is_franka:  # The real fingers share a belt, whatever the model says.
        return dict.fromkeys(others, (1.0, 0.0))
    ties = []
    is_tie = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT.value) & model.eq_active0.astype(bool)
    for index in np.flatnonzero(is_tie & (model.eq_obj2id >= 0)):
        first, second = int(model.eq_obj1id[index]), int(model.eq_obj2id[index])
        constant, slope, *higher = model.eq_data[index, :5].tolist()
        if slope and not any(higher):
            rest = model.qpos0[model.jnt_qposadr[[first, second]]]
            offset = float(rest[0] + constant - slope * rest[1])
            ties += [(first, second, slope, offset), (second, first, 1 / slope, -offset / slope)]
    found = {driven: (1.0, 0.0)}
    for _ in others:
        for follower, leader, slope, offset in ties:
            if leader in found and follower not in found:
                found[follower] = slope * found[leader][0], slope * found[leader][1] + offset
    return {joint: found[joint] for joint in others if joint in found}


def joint_rates(gripper: Gripper) -> list[float]:
    """The most that each joint moves for a metre of one finger, and at least one."""
    gaps, postures = gripper.stroke[:2]
    rates = np.abs(np.diff(postures, axis=0) / np.diff(gaps / 2)[:, None]).max(axis=0)
    return rates.clip(min=1).tolist()
