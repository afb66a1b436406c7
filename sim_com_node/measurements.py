"""What follows from a simulator's current state: poses and forces, all of one instant.

After a step, MuJoCo's own results still belong to the instant before it. They are computed again
here, on data of our own, so that looking cannot change the physics.
"""

import mujoco
import numpy as np

from panda_core.dynamics import EQUATION_TERMS, wrench_from_torques
from panda_core.model import has_panda
from panda_core.robot import BASE_LINK
from sim_com_node.bodies import WORLD
from sim_com_node.forces import outer_constraint_forces
from sim_com_node.simulator import Simulator, State

_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


class Measurements:
    """Poses are seen from `frame`: the Panda's base, or the world for another robot."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._model = model = simulator.model
        self._data = mujoco.MjData(model)
        self._buffer = np.empty(mujoco.mj_stateSize(model, _WHOLE_STATE))
        self._posed: State | None = None
        self._solved: State | None = None
        self._base = self._data.body("link0" if has_panda(model) else WORLD)
        self.frame = BASE_LINK if has_panda(model) else WORLD
        self._tcp = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, "tcp")
        self.has_tcp = self._tcp >= 0

    def tcp_pose(self) -> tuple[np.ndarray, np.ndarray]:
        """Position and quaternion of the site `tcp`."""
        data = self._with_poses()
        return self._from_base(data.site_xpos[self._tcp], data.site_xmat[self._tcp])

    def geom_pose(self, geom: int) -> tuple[np.ndarray, np.ndarray]:
        data = self._with_poses()
        return self._from_base(data.geom_xpos[geom], data.geom_xmat[geom])

    def external_wrench(self) -> np.ndarray:
        """The force and moment (6,) at the TCP that explain what the surroundings do to the arm."""
        model, data = self._model, self._with_forces()
        torques = outer_constraint_forces(model, data)
        jacobian = np.empty((6, model.nv))
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], self._tcp)
        wrench = wrench_from_torques(jacobian, torques + self._applied())
        return (wrench.reshape(2, 3) @ self._base.xmat.reshape(3, 3)).ravel()

    def terms(self) -> dict[str, np.ndarray]:
        """Joint forces (nv,), with inertial + bias = actuator + passive + applied + constraint."""
        data, inertial = self._with_forces(), np.empty(self._model.nv)
        mujoco.mj_mulM(self._model, data, inertial, data.qacc)
        forces = inertial, data.qfrc_bias, data.qfrc_actuator, data.qfrc_passive
        return dict(
            zip(EQUATION_TERMS, (*forces, self._applied(), data.qfrc_constraint), strict=True)
        )

    def _applied(self) -> np.ndarray:
        """MuJoCo keeps the joints' share of `xfrc_applied` only within this sum."""
        data = self._data
        return data.qfrc_smooth + data.qfrc_bias - data.qfrc_passive - data.qfrc_actuator

    def _with_poses(self) -> mujoco.MjData:
        if self._posed is not (state := self._simulator.state):
            self._data.qpos[:] = state.qpos
            mujoco.mj_kinematics(self._model, self._data)
            self._posed = state
        return self._data

    def _with_forces(self) -> mujoco.MjData:
        if self._solved is not (state := self._simulator.state):
            mujoco.mj_getState(self._model, self._simulator.data, self._buffer, _WHOLE_STATE)
            mujoco.mj_setState(self._model, self._data, self._buffer, _WHOLE_STATE)
            mujoco.mj_forward(self._model, self._data)
            self._posed = self._solved = state
        return self._data

    def _from_base(self, position: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        base = self._base.xmat.reshape(3, 3)
        quaternion = np.empty(4)
        mujoco.mju_mat2Quat(quaternion, (base.T @ axes.reshape(3, 3)).ravel())
        return (position - self._base.xpos) @ base, quaternion
