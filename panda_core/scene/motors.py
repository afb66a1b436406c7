"""Makes any model one that takes torques."""

import mujoco
import numpy as np

from panda_core.arms import gear, is_on_joint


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
    if is_on_joint(model, actuator) and model.jnt_actfrclimited[joint]:
        return np.sort(model.jnt_actfrcrange[joint] / gear(model, actuator))
    return np.zeros(2)
