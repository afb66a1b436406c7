"""The mock's mechanics: an arm that differs from our model as a real one would."""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.mock.settings import MockSettings
from panda_core.arms import Arm, hand_body
from panda_core.dynamics import Gravity
from panda_core.robot import FLANGE_OFFSET, PANDA
from panda_core.scene.settings import SceneSettings
from sim_com_node import Simulator, SimulatorSettings

PERIOD = 0.001
# Of links 1 to 7. franka_description has these for the Panda, and they differ from our model's.
_PANDA_MASSES = 2.7907, 2.542, 2.2513, 2.2037, 2.2855, 1.353, 0.35973
_HAND_MASS = 0.6544
_FR3_ERRORS = np.array([1.05, 0.95, 1.05, 0.95, 1.05, 0.95, 1.05])  # It has only one set of masses.
_NOISE = np.array([[2e-6], [5e-4], [0.02]])  # Of position, velocity and torque.
_TORQUE_STEP = 0.999  # N·m in a period.


def _carry(model: mujoco.MjModel, arm: Arm, mass: float, center: ArrayLike) -> None:
    link = model.body(f"{arm.prefix}link7")
    moment = link.mass * link.ipos + mass * np.add((0, 0, FLANGE_OFFSET), center)
    link.mass += mass
    link.ipos = moment / link.mass


class MockBody:
    """`applied` is the torque on top of the gravity that the robot believes in."""

    def __init__(self, settings: MockSettings) -> None:
        scene = {name: getattr(settings, name) for name in SceneSettings.rules()}
        self.simulator = Simulator(SimulatorSettings(**scene))
        self.arm = arm = self.simulator.scene.arm(settings.arm)
        arm.require_motors()
        model, self._qpos, self._dofs = self.simulator.model, arm.qpos[:8], arm.dofs[:8]
        links = model.jnt_bodyid[arm.joints[:7]]
        is_panda = arm.robot.name == PANDA.name
        masses = dict(
            zip(
                links,
                _PANDA_MASSES if is_panda else _FR3_ERRORS * model.body_mass[links],
                strict=True,
            )
        )
        masses |= {hand_body(model, arm): _HAND_MASS} if arm.has_hand else {}
        for body, mass in masses.items():
            model.body(body).inertia *= mass / model.body(body).mass
            model.body(body).mass = mass
        model.dof_damping[self._dofs[:7]] = 0
        self._unloaded = copy.copy(model)
        self._gravity = Gravity(self._unloaded)
        _carry(model, arm, settings.payload_mass, settings.payload_center)
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self.applied = np.zeros(7)
        self._random = np.random.default_rng(0)

    @property
    def time(self) -> float:
        return self.simulator.state.time

    def true_state(self) -> np.ndarray:
        """Rows of position, velocity and motor torque: of the arm, and one finger if any."""
        state = self.simulator.state
        return np.array([state.qpos[self._qpos], state.qvel[self._dofs], state.effort[self._dofs]])

    def _believe_in_load(self, mass: float, center: ArrayLike) -> None:
        believed = copy.copy(self._unloaded)
        _carry(believed, self.arm, mass, center)
        self._gravity = Gravity(believed)

    def _measure(self, state: np.ndarray) -> np.ndarray:
        return state[:, :7] + _NOISE * self._random.standard_normal((3, 7))

    def _advance(self, torques: np.ndarray | None, grip: list[float]) -> None:
        """Without torques, the robot holds itself."""
        if torques is None:
            self.applied = np.zeros(7)
        else:
            self.applied = self.applied + (torques - self.applied).clip(-_TORQUE_STEP, _TORQUE_STEP)
        whole = self.applied + self._gravity(self.simulator.state.qpos)[self._dofs[:7]]
        self.simulator.command(np.append(whole, grip), torques is None, True, arm=self.arm.name)
        self.simulator.step()
