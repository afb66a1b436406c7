"""Poses and velocities in a simulation. Quaternions are w, x, y, z."""

from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.errors import CommandError, ModelError
from panda_core.model import unknown_name
from sim_com_node.simulator import Simulator

WORLD = "world"
_LARGEST_VALUE = 1e4  # Metres, m/s or rad/s.


class BodyState(NamedTuple):
    """Of a body's own frame, all in world axes."""

    position: np.ndarray
    quaternion: np.ndarray
    linear_velocity: np.ndarray
    angular_velocity: np.ndarray


def _rotated(vector: np.ndarray, quaternion: np.ndarray, inverse: bool = False) -> np.ndarray:
    result = np.empty(3)
    mujoco.mju_rotVecQuat(result, vector, quaternion * (-1, 1, 1, 1) if inverse else quaternion)
    return result


def _free_joint(simulator: Simulator, body: str) -> tuple[np.ndarray, np.ndarray]:
    """Views of the body's seven positions and six velocities."""
    model = simulator.model
    free = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    names = [model.body(model.jnt_bodyid[joint]).name for joint in free]
    if body not in names:
        raise ModelError(unknown_name("free body", body, names))
    joint = simulator.data.joint(free[names.index(body)])
    return joint.qpos, joint.qvel


def get_body(simulator: Simulator, body: str) -> BodyState:
    qpos, qvel = (values.copy() for values in _free_joint(simulator, body))
    # A free joint keeps its angular velocity in the body's axes.
    return BodyState(qpos[:3], qpos[3:], qvel[:3], _rotated(qvel[3:], qpos[3:]))


def set_body(simulator: Simulator, body: str, state: BodyState) -> None:
    qpos, qvel = _free_joint(simulator, body)
    for name, values in state._asdict().items():
        if not np.all(np.abs(values) <= _LARGEST_VALUE):
            raise CommandError(f"{name} must be finite and within ±{_LARGEST_VALUE:g}: {values}")
    length = np.linalg.norm(state.quaternion)
    if abs(length - 1) > 0.05:
        raise CommandError(f"the quaternion must have length 1, not {length:g}")
    qpos[:3], qpos[3:] = state.position, np.divide(state.quaternion, length)
    qvel[:3] = state.linear_velocity
    qvel[3:] = _rotated(np.asarray(state.angular_velocity, float), qpos[3:], inverse=True)
    simulator.refresh()
