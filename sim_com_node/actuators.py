"""What a model's actuators drive, and how strongly."""

import re

import mujoco
import numpy as np

from panda_core.arms import driven_joints, gear, is_on_joint

_GRIPPER_NAME = re.compile("finger|grip", re.IGNORECASE)


def is_gripper(model: mujoco.MjModel, actuator: int) -> bool:
    names = [model.joint(joint).name for joint in driven_joints(model, actuator)]
    names.append(mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, actuator) or "")
    return any(map(_GRIPPER_NAME.search, names))


def controls_of(model: mujoco.MjModel, actuators: list[int]) -> list[int]:
    """Their indices into `ctrl`."""
    spans = zip(model.actuator_ctrladr[actuators], model.actuator_ctrlnum[actuators], strict=True)
    return [index for first, count in spans for index in range(first, first + count)]


def control_limits(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper bounds of `ctrl`. Where the model has none, the most that MuJoCo takes."""
    limited = model.actuator_ctrllimited.astype(bool)
    return (
        np.where(limited, model.actuator_ctrlrange[:, 0], -mujoco.mjMAXVAL),
        np.where(limited, model.actuator_ctrlrange[:, 1], mujoco.mjMAXVAL),
    )


def joint_strengths(model: mujoco.MjModel, actuators: list[int]) -> dict[int, float]:
    """The largest force that `actuators` put on each joint that they drive."""
    largest = np.abs(control_limits(model)).max(axis=0, initial=0)
    strengths: dict[int, float] = {}
    for actuator in actuators:
        ratio = np.linalg.norm(model.actuator_gear[model.actuator_outadr[actuator]])
        gain = abs(model.actuator_gainprm[actuator, 0])
        force = ratio * gain * largest[model.actuator_ctrladr[actuator]]
        for joint in driven_joints(model, actuator):
            if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
                strengths[joint] = strengths.get(joint, 0.0) + force
    return strengths


def controls_from_joint_forces(model: mujoco.MjModel, actuators: list[int]) -> np.ndarray:
    """The (nu, nv) matrix from joint forces to the controls of those that are joint motors."""
    joint_forces = np.zeros((model.nv, model.nu))
    for actuator in actuators:
        if is_on_joint(model, actuator):
            dof = model.jnt_dofadr[model.actuator_trnid[actuator, 0]]
            gain = gear(model, actuator) * model.actuator_gainprm[actuator, 0]
            joint_forces[dof, model.actuator_ctrladr[actuator]] = gain
    return np.linalg.pinv(joint_forces)
