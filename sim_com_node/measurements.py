"""What follows from a simulator's current state: poses and forces, all of one instant.

After a step, MuJoCo's own results still belong to the instant before it. They are computed again
here, on data of our own, so that looking cannot change the physics.
"""

import mujoco
import numpy as np

from panda_core.dynamics import EQUATION_TERMS, wrench_from_torques
from panda_core.model import WORLD
from sim_com_node.forces import outer_constraint_forces
from sim_com_node.simulator import Simulator, State

_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


class Measurements:
    """Poses are seen from `frame`: the base of `arm` or of the only one, else the world."""

    def __init__(self, simulator: Simulator, arm: str = "") -> None:
        self._simulator, self._arm = simulator, arm
        self._bind()

    def _bind(self) -> None:
        scene = self._simulator.scene
        self._model = model = self._simulator.model
        self._data = mujoco.MjData(model)
        self._buffer = np.empty(mujoco.mj_stateSize(model, _WHOLE_STATE))
        self._posed: State | None = None
        self._solved: State | None = None
        if self._arm or len(scene.arms) == 1:
            arm = scene.arm(self._arm)
            base, self.frame, self._tcp = arm.bodies[0], arm.robot.base_link, arm.tcp
        else:
            base, self.frame = 0, WORLD
            self._tcp = (
                -1 if scene.arms else mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, "tcp")
            )
        self._base, self.has_tcp = self._data.body(base), self._tcp >= 0

    def tcp_pose(self) -> tuple[np.ndarray, np.ndarray]:
        """Position and quaternion of the site `tcp`."""
        data = self._with_poses()
        return self._from_base(data.site_xpos[self._tcp], data.site_xmat[self._tcp])

    def geom_pose(self, geom: int) -> tuple[np.ndarray, np.ndarray]:
        data = self._with_poses()
        return self._from_base(data.geom_xpos[geom], data.geom_xmat[geom])

    def poses(self) -> mujoco.MjData:
        """With those of the bodies, sites and cameras, in the world."""
        data = self._with_poses()
        mujoco.mj_comPos(self._model, data)
        mujoco.mj_camlight(self._model, data)
        return data

    def sensors(self) -> np.ndarray:
        """The values of the model's own."""
        return self._with_forces().sensordata

    def external_wrench(self) -> np.ndarray:
        """The force and moment (6,) at the TCP that explain what the surroundings do to the arm."""
        data, model = self._with_forces(), self._model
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

    def _present(self) -> State:
        if self._model is not self._simulator.model:
            self._bind()
        return self._simulator.state

    def _with_poses(self) -> mujoco.MjData:
        if self._posed is not (state := self._present()):
            source = self._simulator.data
            self._data.qpos[:] = state.qpos
            self._data.mocap_pos[:], self._data.mocap_quat[:] = source.mocap_pos, source.mocap_quat
            mujoco.mj_kinematics(self._model, self._data)
            self._posed = state
        return self._data

    def _with_forces(self) -> mujoco.MjData:
        if self._solved is not (state := self._present()):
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
