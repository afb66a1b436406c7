"""What a model's actuators drive, and the change from servos to motors."""

import re

import mujoco
import numpy as np

_GRIPPER_NAME = re.compile("finger|grip", re.IGNORECASE)
_ON_JOINT = int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)


def servos_to_motors(spec: mujoco.MjSpec, model: mujoco.MjModel) -> list[str]:
    """Make each servo in `spec` a motor with the servo's force range, and return their names.

    `model` is `spec` compiled, where defaults and automatic limits are resolved.
    """
    changed = []
    for index, actuator in enumerate(spec.actuators):
        is_pid = actuator.gaintype == mujoco.mjtGain.mjGAIN_PID
        feeds_back = actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE and any(
            actuator.biasprm[1:3]
        )
        if not (is_pid or feeds_back):
            continue
        force_range = _force_range(model, index)
        actuator.set_to_motor()
        actuator.biasprm[:] = actuator.gainprm[1:] = actuator.actrange[:] = 0
        actuator.actlimited = mujoco.mjtLimited.mjLIMITED_FALSE
        actuator.actdim = actuator.ctrlspec = actuator.inheritrange = 0
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_AUTO
        actuator.ctrlrange = force_range
        changed.append(actuator.name or f"actuator {index}")
    if changed:
        for key in spec.keys:
            key.ctrl = key.act = []  # These were the servos' targets and states.
    return changed


def _force_range(model: mujoco.MjModel, actuator: int) -> np.ndarray:
    """In the actuator's own units; (0, 0) when nothing limits it."""
    if model.actuator_forcelimited[actuator]:
        return model.actuator_forcerange[actuator]
    joint = model.actuator_trnid[actuator, 0]
    if model.actuator_trntype[actuator] in _ON_JOINT and model.jnt_actfrclimited[joint]:
        return np.sort(model.jnt_actfrcrange[joint] / _gear(model, actuator))
    return np.zeros(2)


def _gear(model: mujoco.MjModel, actuator: int) -> float:
    return model.actuator_gear[model.actuator_outadr[actuator], 0]


def _driven_joints(model: mujoco.MjModel, actuator: int) -> list[int]:
    target = int(model.actuator_trnid[actuator, 0])
    if model.actuator_trntype[actuator] in _ON_JOINT:
        return [target]
    if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_TENDON:
        path = range(model.tendon_adr[target], model.tendon_adr[target] + model.tendon_num[target])
        on_joint = [part for part in path if model.wrap_type[part] == mujoco.mjtWrap.mjWRAP_JOINT]
        return model.wrap_objid[on_joint].tolist()
    return []


def _is_gripper(model: mujoco.MjModel, actuator: int) -> bool:
    names = [model.joint(joint).name for joint in _driven_joints(model, actuator)]
    names.append(mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, actuator) or "")
    return any(map(_GRIPPER_NAME.search, names))


def _arm_actuators(model: mujoco.MjModel) -> list[int]:
    return [actuator for actuator in range(model.nactuator) if not _is_gripper(model, actuator)]


def controls_of(model: mujoco.MjModel, actuator: int) -> list[int]:
    """Its indices into `ctrl`."""
    first = model.actuator_ctrladr[actuator]
    return list(range(first, first + model.actuator_ctrlnum[actuator]))


def arm_controls(model: mujoco.MjModel) -> list[int]:
    """Indices into `ctrl` of all but the gripper."""
    return [index for actuator in _arm_actuators(model) for index in controls_of(model, actuator)]


def control_limits(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper bounds of `ctrl`. Where the model has none, the most that MuJoCo takes."""
    limited = model.actuator_ctrllimited.astype(bool)
    return (
        np.where(limited, model.actuator_ctrlrange[:, 0], -mujoco.mjMAXVAL),
        np.where(limited, model.actuator_ctrlrange[:, 1], mujoco.mjMAXVAL),
    )


def _joint_strengths(model: mujoco.MjModel, actuators: list[int]) -> dict[int, float]:
    largest = np.abs(control_limits(model)).max(axis=0, initial=0)
    strengths: dict[int, float] = {}
    for actuator in actuators:
        gear = np.linalg.norm(model.actuator_gear[model.actuator_outadr[actuator]])
        gain = abs(model.actuator_gainprm[actuator, 0])
        force = gear * gain * largest[model.actuator_ctrladr[actuator]]
        for joint in _driven_joints(model, actuator):
            if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
                strengths[joint] = strengths.get(joint, 0.0) + force
    return strengths


def arm_joint_strengths(model: mujoco.MjModel) -> dict[int, float]:
    """The largest force that the motors put on each joint that they drive, the gripper aside."""
    return _joint_strengths(model, _arm_actuators(model))


def gripper_joint_strengths(model: mujoco.MjModel) -> dict[int, dict[int, float]]:
    """The same for each of the gripper's actuators, by its index."""
    actuators = (actuator for actuator in range(model.nactuator) if _is_gripper(model, actuator))
    return {actuator: _joint_strengths(model, [actuator]) for actuator in actuators}


def controls_from_joint_forces(model: mujoco.MjModel) -> np.ndarray:
    """The (nu, nv) matrix from joint forces to the controls of the arm's joint motors."""
    joint_forces = np.zeros((model.nv, model.nu))
    for actuator in _arm_actuators(model):
        if model.actuator_trntype[actuator] in _ON_JOINT:
            dof = model.jnt_dofadr[model.actuator_trnid[actuator, 0]]
            gain = _gear(model, actuator) * model.actuator_gainprm[actuator, 0]
            joint_forces[dof, model.actuator_ctrladr[actuator]] = gain
    return np.linalg.pinv(joint_forces)
