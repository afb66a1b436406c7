"""`Dynamics` for many arms at once, on MuJoCo's threads."""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from panda_core.dynamics import Dynamics
from panda_core.robot import FINGER_TRAVEL

_FORCES = int(mujoco.mjtStage.mjSTAGE_VEL)


class ManyDynamics:
    """Of the bundled Panda. Every argument and result has a first axis of `count`."""

    def __init__(self, count: int, threads: int = 0) -> None:
        arm = Dynamics()
        model, self.robot = arm.model, arm.robot
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self._batch = batch = Batch(model, count, threads)
        batch.qpos[:] = *arm.robot.ready, FINGER_TRAVEL, FINGER_TRAVEL
        self._tcp, self._damping = model.site("tcp").id, model.dof_damping[:7]
        self._bias, self._sparse_mass = batch.bind("qfrc_bias")[:, :7], batch.bind("M")
        self._anchors, self._axes = batch.bind("xanchor")[:, :7], batch.bind("xaxis")[:, :7]
        self._position = batch.bind("site_xpos")[:, self._tcp]
        self._rotation = batch.bind("site_xmat")[:, self._tcp].reshape(count, 3, 3)
        # In a chain, MuJoCo's row i of M holds the columns 0 to i.
        rows, columns = np.indices((7, 7))
        self._dense = model.M_rowadr[np.maximum(rows, columns)] + np.minimum(rows, columns)
        self._q, self._dq = batch.qpos[:, :7], batch.qvel[:, :7]
        self.update(self._q)

    def __reduce__(self) -> tuple[Any, ...]:
        return ManyDynamics, (self._batch.nsim, self._batch.nthread)

    def update(self, q: np.ndarray, dq: np.ndarray | float = 0.0) -> "ManyDynamics":
        self._q[:], self._dq[:] = q, dq
        self._batch.forward(stage=_FORCES)
        return self

    def inverse(self, ddq: np.ndarray) -> np.ndarray:
        inertial = (self._sparse_mass[:, self._dense] @ ddq[..., None])[..., 0]
        return inertial + self._bias + self._damping * self._dq

    def bias(self) -> np.ndarray:
        return self._bias.copy()

    def jacobian(self) -> np.ndarray:
        linear = np.cross(self._axes, self._position[:, None] - self._anchors)
        return np.concatenate([linear, self._axes], axis=2).swapaxes(1, 2)

    def tcp(self) -> tuple[np.ndarray, np.ndarray]:
        """The next `update` overwrites them."""
        return self._position, self._rotation
