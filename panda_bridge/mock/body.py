"""The mock's mechanics: a Panda that differs from our model as a real one would."""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.mock.settings import MockSettings
from panda_core.dynamics import Gravity
from panda_core.errors import ModelError
from panda_core.model import has_panda
from panda_core.robot import ARM_JOINTS, FINGER_JOINTS, FLANGE_OFFSET
from sim_com_node import Simulator, SimulatorSettings

PERIOD = 0.001
# The masses of franka_description, which differ from those that our model has.
_MASSES = dict(
    zip(
        [*(f"link{number}" for number in range(1, 8)), "hand"],
        [2.7907, 2.542, 2.2513, 2.2037, 2.2855, 1.353, 0.35973, 0.6544],
        strict=True,
    )
)
_NOISE = np.array([[2e-6], [5e-4], [0.02]])  # Of position, velocity and torque.
_TORQUE_STEP = 0.999  # N·m in a period.


def _carry(model: mujoco.MjModel, mass: float, center: ArrayLike) -> None:
    link = model.body("link7")
    moment = link.mass * link.ipos + mass * np.add((0, 0, FLANGE_OFFSET), center)
    link.mass += mass
    link.ipos = moment / link.mass


class MockBody:
    """`applied` is the torque on top of the gravity that the robot believes in."""

    def __init__(self, settings: MockSettings) -> None:
        self.simulator = Simulator(SimulatorSettings(model=settings.model, command_timeout=0))
        model = self.simulator.model
        names = self.simulator.joint_names
        if not has_panda(model) or model.nu != 8:
            raise ModelError(f"{settings.model} must hold one Panda, and no other actuator")
        joints = [names.index(name) for name in (*ARM_JOINTS, FINGER_JOINTS[0])]
        self._qpos, self._dofs = (
            self.simulator.joint_qpos[joints],
            self.simulator.joint_dofs[joints],
        )
        for body, mass in _MASSES.items():
            model.body(body).inertia *= mass / model.body(body).mass
            model.body(body).mass = mass
        model.dof_damping[self._dofs[:7]] = 0
        self._unloaded = copy.copy(model)
        self._gravity = Gravity(self._unloaded)
        _carry(model, settings.payload_mass, settings.payload_center)
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self.applied = np.zeros(7)
        self._random = np.random.default_rng(0)

    @property
    def time(self) -> float:
        return self.simulator.state.time

    def true_state(self) -> np.ndarray:
        """(3, 8): position, velocity and motor torque, of the arm and one finger."""
        state = self.simulator.state
        return np.array([state.qpos[self._qpos], state.qvel[self._dofs], state.effort[self._dofs]])

    def _believe_in_load(self, mass: float, center: ArrayLike) -> None:
        believed = copy.copy(self._unloaded)
        _carry(believed, mass, center)
        self._gravity = Gravity(believed)

    def _measure(self, state: np.ndarray) -> np.ndarray:
        return state[:, :7] + _NOISE * self._random.standard_normal((3, 7))

    def _advance(self, torques: np.ndarray | None, grip: float) -> None:
        """Without torques, the robot holds itself."""
        if torques is None:
            self.applied = np.zeros(7)
        else:
            self.applied = self.applied + (torques - self.applied).clip(-_TORQUE_STEP, _TORQUE_STEP)
        whole = self.applied + self._gravity(self.simulator.state.qpos)[self._dofs[:7]]
        self.simulator.command(np.append(whole, grip), torques is None, includes_gravity=True)
        self.simulator.step()
