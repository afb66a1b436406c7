"""A Panda as its drivers present it, habits included. No ROS."""

import copy

import mujoco
import numpy as np
import yaml
from numpy.typing import ArrayLike

from panda_bridge.mock.settings import MockSettings
from panda_bridge.profiles import CONTROLLERS_FILE, EFFORT_CONTROLLER, HOLDING_CONTROLLER
from panda_control.execution import Code, Execution, Outcome, Tolerances
from panda_control.laws.gripper import Gripper, tendon_mass
from panda_control.trajectory import Trajectory, at_rest, without_acceleration
from panda_core.dynamics import Gravity
from panda_core.errors import CommandError, ModelError
from panda_core.model import has_panda
from panda_core.robot import (
    ARM_JOINTS,
    FINGER_JOINTS,
    FLANGE_OFFSET,
    POSITION_LOWER,
    POSITION_UPPER,
    VELOCITY_LIMIT,
)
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
_MODES = {"reflex": 4, "user_stop": 5}


def _carry(model: mujoco.MjModel, mass: float, center: ArrayLike) -> None:
    link = model.body("link7")
    moment = link.mass * link.ipos + mass * np.add((0, 0, FLANGE_OFFSET), center)
    link.mass += mass
    link.ipos = moment / link.mass


class MockRobot:
    """`active` is the controller that has the arm. With none, the robot holds itself."""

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

        controllers = yaml.safe_load(CONTROLLERS_FILE.read_bytes())
        gains = controllers[f"/**/{HOLDING_CONTROLLER}"]["ros__parameters"]["gains"]
        self._gains = np.array([[gains[joint][gain] for joint in ARM_JOINTS] for gain in "pd"])
        self.gripper = Gripper(float(self.true_state()[0, 7]), 0.0, tendon_mass(model))
        self.active = self.fault = ""
        self.switching = False
        self.execution: Execution | None = None
        self.command, self.applied = np.zeros(7), np.zeros(7)
        self._random = np.random.default_rng(0)
        self.reported = self._measure()
        self.desired = at_rest(self.reported[0])

    @property
    def time(self) -> float:
        return self.simulator.state.time

    @property
    def actual(self) -> np.ndarray:
        return without_acceleration(self.reported)

    @property
    def mode(self) -> int:
        """libfranka's robot mode."""
        return _MODES.get(self.fault, 2 if self.active else 1)

    def true_state(self) -> np.ndarray:
        """(3, 8): position, velocity and motor torque, of the arm and one finger."""
        state = self.simulator.state
        return np.array([state.qpos[self._qpos], state.qvel[self._dofs], state.effort[self._dofs]])

    def set_load(self, mass: float, center: ArrayLike) -> None:
        if self.active:
            raise CommandError("a load can be set only while no controller is active")
        believed = copy.copy(self._unloaded)
        _carry(believed, mass, center)
        self._gravity = Gravity(believed)

    def activate(self, controller: str) -> None:
        """An empty name deactivates."""
        self.stop("its controller was deactivated")
        self.active, self.command = controller, np.zeros(7)

    def follow(self, trajectory: Trajectory, origin: float, tolerances: Tolerances) -> Execution:
        """Nothing about the trajectory is checked."""
        if self.active != HOLDING_CONTROLLER:
            raise CommandError("the controller is not active")
        self.stop("a newer goal took its place")
        self.execution = Execution(trajectory, origin, tolerances)
        return self.execution

    def stop(self, reason: str = "it was cancelled") -> None:
        """Hold the last reported position, at once."""
        if self.execution and not self.execution.outcome:
            self.execution.outcome = Outcome(Code.INVALID_GOAL, reason)
        self.execution, self.desired = None, at_rest(self.reported[0])

    def step(self) -> None:
        state = self.true_state()
        q, dq = state[:2, :7]
        if np.any((np.abs(dq) > VELOCITY_LIMIT) | (q < POSITION_LOWER) | (q > POSITION_UPPER)):
            self.fault = "reflex"
        if self.fault not in ("reflex", "frozen"):
            self.reported = self._measure(state)
        wanted = self._controller_torque()
        self.applied = self.applied + np.clip(wanted - self.applied, -_TORQUE_STEP, _TORQUE_STEP)

        torques = self.applied + self._gravity(self.simulator.state.qpos)[self._dofs[:7]]
        grip = self.gripper.force(float(state[0, 7]), float(state[1, 7]), PERIOD)
        holds_itself = self.fault not in ("", "silent") or not (self.active or self.switching)
        if holds_itself:
            self.applied = np.zeros(7)
        self.simulator.command(np.append(torques, grip), braked=holds_itself)
        self.simulator.step()

    def _measure(self, state: np.ndarray | None = None) -> np.ndarray:
        state = self.true_state() if state is None else state
        return state[:, :7] + _NOISE * self._random.standard_normal((3, 7))

    def _controller_torque(self) -> np.ndarray:
        if self.active != HOLDING_CONTROLLER:
            return self.command if self.active == EFFORT_CONTROLLER else np.zeros(7)
        if execution := self.execution:
            self.desired = execution.trajectory.sample(self.time - execution.origin)
            execution.judge(self.time, without_acceleration(self.desired) - self.actual)
            if execution.outcome and execution.outcome.code:
                self.stop()
            elif execution.outcome:
                self.execution = None
        return (self._gains * (self.desired - self.reported)[:2]).sum(axis=0)
