"""The arm's mechanics and sensors."""

import copy
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.virtual.settings import BoxSettings
from panda_core.arms import Arm
from panda_core.dynamics import Dynamics, Gravity, Load, wrench_from_torques
from panda_core.scene.notes import tell_once
from sim_com_node import Simulator, SimulatorSettings

PERIOD = 0.001
Alteration = Callable[[mujoco.MjModel, Arm], None]
_Lump = tuple[float, ArrayLike]  # A mass and its centre.
_NOISE = np.array([[2e-6], [5e-4], [0.02]])  # Of position, velocity and torque.
_SMALLEST_LEVER = 0.03  # Metres. Near a singularity, small errors must not make a large force.
_NEWEST_SHARE = 0.056  # In the filter on what it feels, which makes that 9 Hz.


class Body:
    """`alter` may change the arm's masses, of which the robot then knows.

    `felt` is what the robot takes for a push: on the joints, (7,), and then at the stiffness frame
    in the base's axes, (6,). `motors` is the last command, gravity and the hand included.
    """

    def __init__(self, settings: BoxSettings, alter: Alteration | None = None) -> None:
        shared = SimulatorSettings.rules().keys() & BoxSettings.rules().keys()
        self.simulator = Simulator(
            settings.simulated_by(**{n: getattr(settings, n) for n in shared})
        )
        tell_once(self.simulator.scene.file, self.simulator.model_changes)
        self.arm, self._alter = self.simulator.scene.arm(settings.arm), alter
        self.arm.require_motors()
        self._carried: _Lump = settings.payload_mass, settings.payload_center
        self._believed: _Lump = 0.0, settings.payload_center
        self._bind()
        self.stiffness_frame = Dynamics(self.simulator.scene, arm=self.arm.name)
        self.felt, self.motors = np.zeros(13), np.zeros(len(self._dofs))
        self._random = np.random.default_rng(0)
        self._look()
        self._sense()

    def _bind(self) -> None:
        """Take the simulator's model, which is a new one after each change of the objects."""
        self.arm = arm = self.simulator.scene.arm(self.arm.name)
        self._model = model = self.simulator.model
        self._qpos, self._dofs, self._needed = arm.qpos[:8], arm.dofs[:8], np.empty(model.nv)
        self._joints, self._links = arm.dofs[:7], model.jnt_bodyid[arm.joints[:7]]
        if self._alter:
            self._alter(model, arm)
        believed = copy.copy(model)
        self._believed_load, self._believed_gravity = Load(believed, arm.prefix), Gravity(believed)
        self._load, self._gravity = Load(model, arm.prefix), Gravity(model)
        self._believed_load.set(*self._believed)
        self.carry(*self._carried)
        mujoco.mj_forward(model, self.simulator.data)

    @property
    def time(self) -> float:
        return self.simulator.state.time

    def true_state(self) -> np.ndarray:
        """Rows of position, velocity and motor torque: of the arm, and a gripper's first joint."""
        state = self.simulator.state
        return np.array([state.qpos[self._qpos], state.qvel[self._dofs], state.effort[self._dofs]])

    def gripper_state(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions and velocities of all the gripper's joints."""
        state = self.simulator.state
        return state.qpos[self.arm.qpos[7:]], state.qvel[self.arm.dofs[7:]]

    def measure(self) -> np.ndarray:
        """(3, 7), with noise. The torques come from sensors between the gears and the links."""
        measured, state = _NOISE * self._random.standard_normal((3, 7)), self.true_state()
        measured[:2] += state[:2, :7]
        measured[2] += self._link_torques + self.arm.sensors.error(state[1, :7])
        return measured

    def carry(self, mass: float, center: ArrayLike) -> None:
        """The true load, of which the robot knows only what it is told."""
        self._load.set(mass, center)
        self._carried = mass, center
        model, welds = self.simulator.model, self.simulator.model.eq_data.copy()
        mujoco.mj_setConst(model, mujoco.MjData(model))
        model.eq_data[:] = welds  # That would have moved the anchor of a cup's seal.

    def _look(self) -> None:
        """Renew what changes only slowly, with the posture."""
        qpos = self.simulator.state.qpos
        self._misbelief = (self._believed_gravity(qpos) - self._gravity(qpos))[self._joints]
        self._jacobian = self.stiffness_frame.update(qpos[self._qpos[:7]]).jacobian()
        self._to_wrench = wrench_from_torques(self._jacobian, np.eye(7), _SMALLEST_LEVER)

    def _sense(self) -> None:
        """What each joint passed on to its link in the last step, and what that leaves over."""
        model, data, dofs = self.simulator.model, self.simulator.data, self._joints
        mujoco.mj_rnePostConstraint(model, data)
        passed_on = (data.cdof[dofs] * data.cfrc_int[self._links]).sum(axis=1)
        self._link_torques = passed_on - data.qfrc_applied[dofs]
        mujoco.mj_rne(model, data, 1, self._needed)
        on_joints, pushed = self.felt[:7], self._needed[dofs] - self._link_torques
        on_joints += _NEWEST_SHARE * (pushed + self._misbelief - on_joints)
        self.felt[7:] = self._to_wrench @ on_joints

    def _advance(self, torques: np.ndarray, grip: list[float], braked: bool) -> None:
        """`torques` are on top of the gravity that the robot believes in."""
        whole = torques + self._believed_gravity(self.simulator.state.qpos)[self._joints]
        # The robot's torque loop makes its sensors read that, with their offsets.
        self.motors = np.concatenate([whole - self.arm.sensors.offset, grip])
        self.simulator.command(self.motors, braked, True, arm=self.arm.name)
        self.simulator.step()
        self._sense()
