"""Terms of the equation of motion, computed by MuJoCo on data of their own."""

import mujoco
import numpy as np


class Gravity:
    """g(q): the joint forces that hold a model still, (nv,) in N·m or N."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._data = mujoco.MjData(model)
        self._force = np.zeros(model.nv)

    def __call__(self, qpos: np.ndarray) -> np.ndarray:
        """The result is overwritten by the next call."""
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_rne(self._model, self._data, 0, self._force)
        return self._force
