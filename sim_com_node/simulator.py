"""A torque-controlled MuJoCo simulation, with no ROS."""

import math
from collections.abc import Callable
from operator import le
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.dynamics import Gravity
from panda_core.errors import CommandError, PandaError
from panda_core.model import reset_to_start, ros_joint_name, scalar_joints
from sim_com_node.actuators import arm_controls, control_limits, controls_from_joint_forces
from sim_com_node.brakes import Brakes
from sim_com_node.gravcomp import Gravcomp
from sim_com_node.gripper_stop import GripperStop
from sim_com_node.loading import load_model
from sim_com_node.settings import SimulatorSettings
from sim_com_node.stepping import Stepper

_BAD_STATE = slice(mujoco.mjtWarning.mjWARN_BADQPOS, mujoco.mjtWarning.mjWARN_BADQACC + 1)
_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_ABSURD_SPEED = 1e5  # Rad/s or m/s. MuJoCo's own check lets a state through up to 1e10.
_PERIODS_AT_ONCE = 250  # Between checkpoints, which bounds the replay after a divergence.


class DivergedError(PandaError):
    """The simulation blew up. It stands at its last good state until it is reset."""


class State(NamedTuple):
    """One instant, in MuJoCo's order of coordinates. The arrays are the snapshot's own."""

    time_ns: int
    qpos: np.ndarray
    qvel: np.ndarray
    effort: np.ndarray
    """(nv,): what the actuators put on each joint, after clamping."""

    @property
    def time(self) -> float:
        return self.time_ns / 1e9


class Simulator:
    """Steps a model under torque commands, and brakes it when they stop.

    `report` gets a sentence whenever missing commands close the brakes. The same calls give
    bit-identical states, however the periods are divided between calls of `step`.
    """

    state: State

    def __init__(
        self,
        settings: SimulatorSettings | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.settings = settings = settings or SimulatorSettings()
        self.model, self.model_changes = load_model(settings)
        model = self.model
        self.data = data = mujoco.MjData(model)
        self.period_ns = round(settings.control_period * 1e9)
        self.command_timeout = settings.command_timeout
        self.clamped_commands = self.late_answers = 0

        joints = scalar_joints(model)
        self.joint_names = [ros_joint_name(model, joint) for joint in joints]
        self.joint_qpos, self.joint_dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]

        self._report = report
        self._substeps = round(settings.control_period / model.opt.timestep)
        self._lower, self._upper = (bound.tolist() for bound in control_limits(model))
        self._arm_controls = arm_controls(model)
        self._brakes = Brakes(model, data)
        self._gripper_stop = GripperStop(model, data)
        self._stepper = Stepper(model, data)
        self._gravcomp = Gravcomp(model)
        self._gravity = Gravity(model, beyond_gravcomp=True)
        self._gravity_to_controls = controls_from_joint_forces(model)
        self._checkpoint = np.empty(mujoco.mj_stateSize(model, _WHOLE_STATE))
        # Each access to a field of MjData costs as much as a copy of it, so keep the views.
        self._qpos, self._qvel, self._ctrl = data.qpos, data.qvel, data.ctrl
        self._effort = data.qfrc_actuator
        self._alarms = data.warning.number[_BAD_STATE]
        self._no_alarms = bytes(self._alarms.nbytes)
        self.reset()

    @property
    def held(self) -> bool:
        """Whether the brakes are closed."""
        return self._brakes.closed

    @property
    def command_timeout(self) -> float:
        """The setting of that name, which may be changed here."""
        return self._timeout_ns / 1e9 if self._timeout_ns < math.inf else 0.0

    @command_timeout.setter
    def command_timeout(self, seconds: float) -> None:
        self._timeout_ns = max(round(seconds * 1e9), 1) if seconds else math.inf

    @property
    def command_age(self) -> float:
        """Simulated seconds since the last valid command, or since the state that it answered.

        It is infinite before the first command.
        """
        return (self.state.time_ns - self._commanded_ns) / 1e9

    def reset(self, time_ns: int = 0) -> State:
        """Go back to the start, with the arm held, and set the clock to `time_ns`."""
        reset_to_start(self.model, self.data, self.settings.keyframe)
        self.data.time = time_ns / 1e9
        self._brakes.open()
        self._brakes.close()
        self._gripper_stop.release()
        self._gravcomp.suspend(False)
        self._silent = True  # No command is in force.
        self._commanded_ns: float = -math.inf
        self._command = [0.0] * self.model.nu
        self._adds_gravity = False
        self.diverged = False
        return self._refresh(time_ns)

    def reset_time(self) -> State:
        """Set the clock to zero and leave all else as it is."""
        self._commanded_ns -= self.state.time_ns
        self.state = self.state._replace(time_ns=0)
        return self.state

    def refresh(self) -> State:
        """Take in a change that was written straight to `data`."""
        return self._refresh(self.state.time_ns)

    def command(
        self,
        torques: ArrayLike,
        braked: bool = False,
        includes_gravity: bool = False,
        answered_ns: int | None = None,
    ) -> None:
        """Apply `nu` values, clamped, from now on. A bad command raises and changes nothing.

        Args:
            torques: One value for each actuator.
            braked: Whether to close the brakes. Otherwise the command opens them.
            includes_gravity: Whether this is the whole motor torque, to which nothing is added.
            answered_ns: The time of the state that the command answers, from which its age counts.
                If that age has reached `command_timeout`, the torques are dropped, the brakes do
                not open, and `late_answers` goes up by one.
        """
        try:
            values = torques.tolist()  # type: ignore[union-attr]
        except AttributeError:
            values = np.asarray(torques).tolist()
        try:
            # NaN fails these comparisons too. On so few values they are faster than NumPy.
            ordinary = (
                len(values) == len(self._lower)
                and all(map(le, self._lower, values))
                and all(map(le, values, self._upper))
            )
        except TypeError:
            raise CommandError(f"a command is a flat list of {self.model.nu} numbers") from None
        if not ordinary:
            self._check(values)
        if answered_ns is None:
            answered_ns = self.state.time_ns
        elif self._is_late(answered_ns):
            self.late_answers += 1
            if braked:
                self._hold()
            return
        if self._silent:
            self._silent = False
            self._gripper_stop.release()
        if self._gravcomp.suspended != includes_gravity:
            self._gravcomp.suspend(includes_gravity)
        if self._brakes.closed != braked:
            self._brakes.close() if braked else self._brakes.open()
        self._commanded_ns = answered_ns
        self._adds_gravity = self.settings.gravity_compensation and not includes_gravity
        if ordinary and not self._adds_gravity:
            self._ctrl[...] = torques
        else:
            self._command = values
            self.clamped_commands += self._write_clamped()

    def step(self, periods: int = 1) -> State:
        """Advance by whole control periods under the last command."""
        if self.diverged:
            raise DivergedError("the simulation has diverged; reset it")
        while periods > 0:
            count = self._prepare(periods)
            if count == 1:
                if not self._advance(1):
                    raise self._stop_at_last_good_state()
            else:
                self._advance_from_checkpoint(count)
            periods -= count
        return self.state

    def _check(self, values: list[float]) -> None:
        if len(values) != self.model.nu:
            raise CommandError(
                f"a command needs {self.model.nu} values, one for each actuator, "
                f"but this has {len(values)}"
            )
        for index, value in enumerate(values):
            if not math.isfinite(value):
                raise CommandError(f"every value must be finite, but data[{index}] is {value}")

    def _is_late(self, answered_ns: int) -> bool:
        age_ns = self.state.time_ns - answered_ns
        if age_ns < 0:
            raise CommandError(
                f"a command cannot answer the state at {answered_ns / 1e9} s, "
                f"as the time is {self.state.time} s"
            )
        return age_ns >= self._timeout_ns

    def _hold(self) -> None:
        self._ctrl[self._arm_controls] = 0
        if not self._brakes.closed:
            self._brakes.close()

    def _write_clamped(self) -> bool:
        wanted = np.array(self._command, dtype=float)
        if self._adds_gravity:
            wanted += self._gravity_to_controls @ self._gravity(self._qpos)
        self._ctrl[:] = np.minimum(np.maximum(wanted, self._lower), self._upper)
        return bool((self._ctrl != wanted).any())

    def _prepare(self, periods: int) -> int:
        """Set brakes and controls, and return for how many of `periods` they stay right."""
        brakes = self._brakes
        if not self._silent:
            age_ns = self.state.time_ns - self._commanded_ns
            if age_ns >= self._timeout_ns:
                self._silent = True
                self._hold()
                self._gripper_stop.engage()
                self._report(f"no command for {self.command_timeout:g} s: holding the arm")
            elif self._adds_gravity and not brakes.closed:
                if age_ns:  # A new command has just been written.
                    self._write_clamped()
                return 1
            elif periods > 1 and self.command_timeout:
                periods = min(periods, math.ceil((self._timeout_ns - age_ns) / self.period_ns))
        if brakes.slipping:
            brakes.lock_at_rest()
            return 1
        # A checkpoint does not hold the gripper's stop, so no replay may span it.
        return 1 if periods == 1 or self._gripper_stop.watched else min(periods, _PERIODS_AT_ONCE)

    def _advance(self, periods: int) -> bool:
        """Step and take the snapshot, unless the physics failed on the way."""
        steps = periods * self._substeps
        try:
            if self._gripper_stop.watched:
                for _ in range(steps):
                    self._stepper.step()
                    self._gripper_stop.check()
            elif steps == 1:
                self._stepper.step()
            else:
                self._stepper.run(steps)
        except mujoco.FatalError:
            return False
        qvel = self._qvel
        speed = math.hypot(*qvel.tolist())  # On so few values it is faster than NumPy.
        if self._alarms.tobytes() != self._no_alarms or not speed < _ABSURD_SPEED:
            return False
        time_ns = self.state.time_ns + periods * self.period_ns
        fields = time_ns, self._qpos.copy(), qvel.copy(), self._effort.copy()
        self.state = tuple.__new__(State, fields)  # Faster than State's own constructor.
        return True

    def _advance_from_checkpoint(self, periods: int) -> None:
        mujoco.mj_getState(self.model, self.data, self._checkpoint, _WHOLE_STATE)
        if self._advance(periods):
            return
        mujoco.mj_resetData(self.model, self.data)
        mujoco.mj_setState(self.model, self.data, self._checkpoint, _WHOLE_STATE)
        for _ in range(periods):
            if not self._advance(1):
                raise self._stop_at_last_good_state()

    def _stop_at_last_good_state(self) -> DivergedError:
        # MuJoCo has by now put its data back to the model's start, without a word to the caller.
        reset_to_start(self.model, self.data, self.settings.keyframe)
        self._qpos[:], self._qvel[:] = self.state.qpos, self.state.qvel
        self.diverged = True
        return DivergedError(
            f"the simulation diverged after {self.state.time:g} s and stands at its last good "
            "state; reset it. A shorter time step or gentler forces prevent this"
        )

    def _refresh(self, time_ns: int) -> State:
        self.state = State(time_ns, self._qpos.copy(), self._qvel.copy(), self._effort.copy())
        return self.state
