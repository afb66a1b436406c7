"""The mock's mechanics: an arm that differs from our model as a real one would."""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.mock.settings import MockSettings
from panda_core.arms import hand_body
from panda_core.dynamics import Gravity, Load, wrench_from_torques
from panda_core.friction import sensor_friction
from panda_core.robot import PANDA
from panda_core.scene.settings import SceneSettings
from sim_com_node import Simulator, SimulatorSettings

PERIOD = 0.001
# Of links 1 to 7. franka_description has these for the Panda, and they differ from our model's.
_PANDA_MASSES = 2.7907, 2.542, 2.2513, 2.2037, 2.2855, 1.353, 0.35973
_HAND_MASS = 0.6544
_FR3_ERRORS = np.array([1.05, 0.95, 1.05, 0.95, 1.05, 0.95, 1.05])  # It has only one set of masses.
_NOISE = np.array([[2e-6], [5e-4], [0.02]])  # Of position, velocity and torque.
_SMALLEST_LEVER = 0.03  # Metres. Near a singularity, small errors must not make a large force.
_TORQUE_STEP = 0.999  # N·m in a period.


class MockBody:
    """`applied` is the torque on top of the gravity that the robot believes in."""

    def __init__(self, settings: MockSettings) -> None:
        scene = {name: getattr(settings, name) for name in SceneSettings.rules()}
        self.simulator = Simulator(SimulatorSettings(**scene))
        self.arm = arm = self.simulator.scene.arm(settings.arm)
        arm.require_motors()
        model, self._qpos, self._dofs = self.simulator.model, arm.qpos[:8], arm.dofs[:8]
        self._links = links = model.jnt_bodyid[arm.joints[:7]]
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
        believed = copy.copy(model)
        self._believed_load, self._believed_gravity = Load(believed, arm.prefix), Gravity(believed)
        self._load, self._gravity = Load(model, arm.prefix), Gravity(model)
        self.carry(settings.payload_mass, settings.payload_center)
        mujoco.mj_forward(model, self.simulator.data)
        self.applied, self._pushes, self._summed = np.zeros(7), np.zeros(7), 0
        self._sense()
        self._random = np.random.default_rng(0)

    @property
    def time(self) -> float:
        return self.simulator.state.time

    def true_state(self) -> np.ndarray:
        """Rows of position, velocity and motor torque: of the arm, and one finger if any."""
        state = self.simulator.state
        return np.array([state.qpos[self._qpos], state.qvel[self._dofs], state.effort[self._dofs]])

    def carry(self, mass: float, center: ArrayLike) -> None:
        """The true load, of which the robot knows only what it is told."""
        self._load.set(mass, center)
        mujoco.mj_setConst(self.simulator.model, mujoco.MjData(self.simulator.model))

    def _unexplained(self) -> np.ndarray:
        """What the robot takes for a push, on average since the last call.

        First come the joints' torques, (7,), and then the wrench, (6,).
        """
        model, data, dofs = self.simulator.model, self.simulator.data, self._dofs[:7]
        misbelief = self._believed_gravity(data.qpos) - self._gravity(data.qpos)
        torques, jacobian = self._pushes / self._summed + misbelief[dofs], np.empty((6, model.nv))
        self._pushes, self._summed = np.zeros(7), 0
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], self.arm.tcp)
        wrench = wrench_from_torques(jacobian[:, dofs], torques, _SMALLEST_LEVER)
        return np.r_[torques, (wrench.reshape(2, 3) @ self.arm.base_pose[:3, :3]).ravel()]

    def _sense(self) -> None:
        """What each joint passed on to its link in the last step, and what that leaves over."""
        model, data, dofs = self.simulator.model, self.simulator.data, self._dofs[:7]
        mujoco.mj_rnePostConstraint(model, data)
        passed_on = (data.cdof[dofs] * data.cfrc_int[self._links]).sum(axis=1)
        self._link_torques = passed_on - data.qfrc_applied[dofs]
        mujoco.mj_rne(model, data, 1, needed := np.empty(model.nv))
        self._pushes += needed[dofs] - self._link_torques
        self._summed += 1

    def _measure(self, state: np.ndarray) -> np.ndarray:
        """A real arm's efforts come from sensors between the gears and the links."""
        measured = _NOISE * self._random.standard_normal((3, 7))
        measured[:2] += state[:2, :7]
        measured[2] += self._link_torques + sensor_friction(state[1, :7])
        return measured

    def _advance(self, torques: np.ndarray | None, grip: list[float]) -> None:
        """Without torques, the robot holds itself."""
        if torques is None:
            self.applied = np.zeros(7)
        else:
            self.applied = self.applied + (torques - self.applied).clip(-_TORQUE_STEP, _TORQUE_STEP)
        whole = self.applied + self._believed_gravity(self.simulator.state.qpos)[self._dofs[:7]]
        self.simulator.command(np.append(whole, grip), torques is None, True, arm=self.arm.name)
        self.simulator.step()
        self._sense()
