"""Tells what the surroundings do to a robot from what its own joints do."""

import mujoco
import numpy as np

_KINDS = mujoco.mjtConstraint
_WITHIN_A_JOINT = [int(_KINDS.mjCNSTR_FRICTION_DOF), int(_KINDS.mjCNSTR_LIMIT_JOINT)]


def outer_constraint_forces(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """The joint forces (nv,) of all constraints but joints' friction, limits and couplings."""
    outer = ~np.isin(data.efc_type, _WITHIN_A_JOINT)
    equalities = np.flatnonzero(data.efc_type == int(_KINDS.mjCNSTR_EQUALITY))
    # Those between joints are the brakes and the fingers' coupling.
    outer[equalities] = model.eq_type[data.efc_id[equalities]] != int(mujoco.mjtEq.mjEQ_JOINT)
    return _joint_forces(model, data, outer)


def contact_forces(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """The joint forces (nv,) of contacts alone."""
    return _joint_forces(model, data, data.efc_type >= int(_KINDS.mjCNSTR_CONTACT_FRICTIONLESS))


def _joint_forces(model: mujoco.MjModel, data: mujoco.MjData, rows: np.ndarray) -> np.ndarray:
    forces = np.zeros(model.nv)
    if data.nefc:
        mujoco.mj_mulJacTVec(model, data, forces, data.efc_force * rows)
    return forces
