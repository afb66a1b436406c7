"""A torque-controlled MuJoCo simulation, with no ROS."""

import math
from collections import Counter, deque
from collections.abc import Callable
from operator import le
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.dynamics import Gravity
from panda_core.errors import CommandError, PandaError
from panda_core.model import pose_of, reset_to_start, ros_joint_names
from panda_core.scene import Scene
from panda_core.scene.editing import carry_over
from sim_com_node.actuators import control_limits
from sim_com_node.drive import Drive, Route, Routes
from sim_com_node.loading import Loaded, load
from sim_com_node.settings import SimulatorSettings
from sim_com_node.stepping import Stepper
from sim_com_node.suction import Seal

_BAD_STATE = slice(mujoco.mjtWarning.mjWARN_BADQPOS, mujoco.mjtWarning.mjWARN_BADQACC + 1)
_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_ABSURD_SPEED = 1e5  # Rad/s or m/s. MuJoCo's own check lets a state through up to 1e10.
_LARGEST_NUDGE = 0.005  # Radians or metres. So little, or a new velocity, is only a disturbance.
_PERIODS_AT_ONCE = 250  # Between checkpoints, which bounds the replay after a divergence.


class DivergedError(PandaError):
    """The simulation blew up. It stands at its last good state until it is reset."""


class State(NamedTuple):
    """The simulation at one instant, in MuJoCo's order of coordinates.

    The arrays are the snapshot's own.
    """

    time_ns: int
    qpos: np.ndarray
    qvel: np.ndarray
    effort: np.ndarray
    """(nv,): what the actuators put on each joint, after clamping."""

    @property
    def time(self) -> float:
        return self.time_ns / 1e9


class _Imperfections:
    """Noise and delay. A delayed state keeps the present stamp, as from an unaware sensor."""

    def __init__(self, settings: SimulatorSettings) -> None:
        self._seed, self._delay_ns = settings.noise_seed, round(settings.state_delay * 1e9)
        self._noise = settings.position_noise, settings.velocity_noise, settings.effort_noise
        self.are_present = bool(self._delay_ns or any(self._noise))
        self._past: deque[State] = deque()

    def forget(self) -> None:
        self._past.clear()

    def added_to(self, state: State) -> State:
        """The same instant always gets the same noise."""
        past = self._past
        if not past or past[-1] is not state:
            past.append(state)
        while len(past) > 1 and past[1].time_ns <= state.time_ns - self._delay_ns:
            past.popleft()
        random = np.random.default_rng([self._seed, state.time_ns])
        rows = zip(past[0][1:], self._noise, strict=True)
        return State(state.time_ns, *(random.normal(row, size) for row, size in rows))


class Simulator:
    """Steps a model under torque commands, and brakes each arm when its commands stop.

    `report` gets a sentence whenever missing commands close the brakes. The same calls give
    bit-identical states, however the periods are divided between calls of `step`. When an object
    is added or removed, `scene`, `model` and `data` are replaced.

    `resets` counts the calls of `reset`. `jumps` counts, by the arm's name, how often an arm was
    put somewhere instead of moving there: by `reset`, or by a write to `data` and `refresh`.
    `placings` counts how often `SimulatedWorld` has put an object or a joint somewhere.
    """

    state: State

    def __init__(
        self,
        settings: SimulatorSettings | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.settings = settings = settings or SimulatorSettings()
        self.period_ns = round(settings.control_period * 1e9)
        self.command_timeout = settings.command_timeout
        self.clamped_commands = self.late_answers = self.resets = self.placings = 0
        self.jumps: Counter[str] = Counter()
        self._report, self._imperfections = report, _Imperfections(settings)
        self._bind(load(Scene.chosen_by(settings), settings))
        self._command = np.zeros(self.model.nu)  # Before gravity is added.
        self._go_to_start(0)

    def _bind(self, loaded: Loaded) -> None:
        self.scene, self.model, shares, self.model_changes = loaded
        model = self.model
        self.data = data = mujoco.MjData(model)
        names = ros_joint_names(model)
        self.joint_names, joints = list(names.values()), list(names)
        self.joint_qpos, self.joint_dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]

        self._drives = [Drive(model, data, share) for share in shares]
        cups = [arm for arm in self.scene.arms if arm.gripper and arm.gripper.cup]
        self._seals = [Seal(model, data, arm) for arm in cups]
        self._routes, self._limits = Routes(model, self._drives), np.array(control_limits(model))
        self._timestep = model.opt.timestep
        self._substeps = round(self.settings.control_period / self._timestep)
        self._stepper = Stepper(model, data)
        self._gravity = Gravity(model, beyond_gravcomp=True)
        self._checkpoint = np.empty(mujoco.mj_stateSize(model, _WHOLE_STATE))
        # Each access to a field of MjData costs as much as a copy of it, so keep the views.
        self._qpos, self._qvel, self._ctrl = data.qpos, data.qvel, data.ctrl
        self._effort = data.qfrc_actuator
        self._alarms = data.warning.number[_BAD_STATE]
        self._no_alarms = bytes(self._alarms.nbytes)

    def adopt(self, loaded: Loaded) -> None:
        """Continue in a scene with other objects.

        All that both scenes have keeps its state.
        """
        self._count_jumps()  # Now, while `state` has the indices of `data`.
        model, data, drives, seals = self.model, self.data, self._drives, self._seals
        self._bind(loaded)
        carry_over(model, data, self.model, self.data)
        for drive, old in zip(self._drives, drives, strict=True):
            drive.take_over(old)
        mujoco.mj_kinematics(self.model, self.data)
        for seal, old_seal in zip(self._seals, seals, strict=True):
            seal.take_over(old_seal)
        self._refresh(self.state.time_ns)

    def joints(self, arm: str = "") -> tuple[list[str], np.ndarray, np.ndarray]:
        """The joints' names, and their indices into `qpos` and `qvel`.

        With no `arm`, these are all hinges and slides.
        """
        if not arm:
            return self.joint_names, self.joint_qpos, self.joint_dofs
        own = self.scene.arm(arm)
        return list(own.joint_names), own.qpos, own.dofs

    @property
    def sensed(self) -> State:
        """The state as the joints' sensors report it, with any noise and delay."""
        flaws = self._imperfections
        return flaws.added_to(self.state) if flaws.are_present else self.state

    def pose(self) -> list[float]:
        """The positions of everything, as `set_pose` takes them."""
        return pose_of(self.state.qpos, self.data)

    @property
    def held_arms(self) -> list[str]:
        """The names of the arms whose brakes are closed."""
        return [drive.arm.name for drive in self._drives if drive.arm and drive.brakes.closed]

    @property
    def held(self) -> bool:
        """Whether any robot's brakes are closed."""
        return any(drive.brakes.closed for drive in self._main_drives)

    @property
    def _main_drives(self) -> list[Drive]:
        return self._drives[: len(self.scene.arms) or 1]

    @property
    def command_timeout(self) -> float:
        """The seconds without a command after which the brakes close.

        You may change this setting here.
        """
        return self._timeout_ns / 1e9 if self._timeout_ns < math.inf else 0.0

    @command_timeout.setter
    def command_timeout(self, seconds: float) -> None:
        self._timeout_ns = max(round(seconds * 1e9), 1) if seconds else math.inf

    @property
    def command_age(self) -> float:
        """Simulated seconds since the last valid command, or since the state that it answered.

        It is infinite before the first command. With several arms, it is the oldest.
        """
        return (self.state.time_ns - min(drive.commanded_ns for drive in self._main_drives)) / 1e9

    def reset(self, time_ns: int = 0) -> State:
        """Go back to the start, with the arm held, and set the clock to `time_ns`."""
        self.resets += 1
        self.jumps.update(arm.name for arm in self.scene.arms)
        return self._go_to_start(time_ns)

    def reset_time(self) -> State:
        """Set only the clock to zero."""
        for drive in self._drives:
            drive.commanded_ns -= self.state.time_ns
        return self._refresh(0)

    def refresh(self) -> State:
        """Take in a change that was written straight to `data`."""
        self._count_jumps()
        for drive in self._drives:
            drive.brakes.follow(self._qpos != self.state.qpos)
        for seal in self._seals:
            seal.follow()
        return self._refresh(self.state.time_ns)

    def command(
        self,
        torques: ArrayLike,
        braked: bool = False,
        includes_gravity: bool = False,
        answered_ns: int | None = None,
        arm: str = "",
    ) -> None:
        """Apply these torques, clamped, from now on.

        A bad command raises and changes nothing.

        Args:
            torques: One value for each actuator of the model, or of one arm.
            braked: Whether to close the brakes. Otherwise the command opens them.
            includes_gravity: Whether this is the whole motor torque, to which nothing is added.
            answered_ns: The time of the state that the command answers, from which its age counts.
                If that age has reached `command_timeout`, the torques are dropped, the brakes do
                not open, and `late_answers` goes up by one.
            arm: The name of the arm that it is for, if the scene has several.
        """
        try:
            values = torques.tolist()  # type: ignore[union-attr]
        except AttributeError:
            values = np.asarray(torques).tolist()
        try:
            route = controls, lower, upper, drives, spare = self._routes[arm, len(values)]
            # NaN fails these comparisons too. On so few values they are faster than NumPy.
            ordinary = all(map(le, lower, values)) and all(map(le, values, upper))
        except TypeError:
            raise CommandError(f"a command is a flat list of {self.model.nu} numbers") from None
        if not ordinary:
            _require_finite(values)
        if answered_ns is None:
            answered_ns = self.state.time_ns
        elif self._is_late(answered_ns):
            self.late_answers += 1
            for drive in drives if braked else ():
                drive.hold()
            return
        adds_gravity = self.settings.gravity_compensation and not includes_gravity
        for drive in drives:
            drive.obey(answered_ns, braked, includes_gravity, adds_gravity)
        if ordinary and not adds_gravity and not spare:
            self._ctrl[controls] = torques
        else:
            self._write(route, values)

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

    def _go_to_start(self, time_ns: int) -> State:
        reset_to_start(self.model, self.data, self.settings.keyframe)
        self.data.time = time_ns / 1e9
        for drive in self._drives:
            drive.reset()
        for seal in self._seals:
            seal.release()
        self.diverged = False
        return self._refresh(time_ns)

    def _count_jumps(self) -> None:
        moved = np.abs(self._qpos - self.state.qpos) > _LARGEST_NUDGE
        for arm in self.scene.arms:
            if moved[arm.qpos].any():
                self.jumps[arm.name] += 1

    def _is_late(self, answered_ns: int) -> bool:
        age_ns = self.state.time_ns - answered_ns
        if age_ns < 0:
            raise CommandError(
                f"a command cannot answer the state at {answered_ns / 1e9} s, "
                f"as the time is {self.state.time} s"
            )
        return age_ns >= self._timeout_ns

    def _write(self, route: Route, values: list[float]) -> None:
        self._command[route.controls] = values
        if route.spare:
            self._command[route.spare] = 0
        clamped = [self._write_clamped(drive) for drive in route.drives]
        self.clamped_commands += any(clamped)

    def _write_clamped(self, drive: Drive) -> bool:
        wanted = self._command[drive.controls]
        if drive.adds_gravity:
            wanted += drive.gravity_to_controls @ self._gravity(self._qpos)
        lower, upper = self._limits[:, drive.controls]
        self._ctrl[drive.controls] = clamped = np.minimum(np.maximum(wanted, lower), upper)
        return bool((clamped != wanted).any())

    def _prepare(self, periods: int) -> int:
        """Set brakes and controls, and return for how many of `periods` they stay right."""
        # A checkpoint holds neither a seal nor a gripper's stop, so none may span those.
        self._watches_grippers = bool(self._seals)
        for drive in self._drives:
            if not drive.is_silent:
                age_ns = self.state.time_ns - drive.commanded_ns
                if age_ns >= self._timeout_ns:
                    self._time_out(drive)
                elif drive.adds_gravity and not drive.brakes.closed:
                    periods = 1
                    if age_ns:  # A new command has just been written.
                        self._write_clamped(drive)
                elif periods > 1 and self.command_timeout:
                    periods = min(periods, math.ceil((self._timeout_ns - age_ns) / self.period_ns))
            if drive.brakes.slipping:
                drive.brakes.lock_at_rest()
                periods = 1
            if drive.gripper_stop.watched:
                self._watches_grippers = True
        if self._watches_grippers:
            return 1
        return periods if periods < _PERIODS_AT_ONCE else _PERIODS_AT_ONCE

    def _time_out(self, drive: Drive) -> None:
        drive.time_out()
        if drive in self._main_drives:
            name = f" {drive.arm.name}" if drive.arm and self.scene.namespaces else ""
            self._report(f"no command for {self.command_timeout:g} s: holding the arm{name}")

    def _advance(self, periods: int) -> bool:
        """Step and take the snapshot, unless the physics failed on the way."""
        steps = periods * self._substeps
        try:
            if self._watches_grippers:
                for _ in range(steps):
                    self._stepper.step()
                    for drive in self._drives:
                        drive.gripper_stop.check()
                    for seal in self._seals:
                        seal.check(self._timestep)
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
        self._imperfections.forget()
        self.state = State(time_ns, self._qpos.copy(), self._qvel.copy(), self._effort.copy())
        return self.state


def _require_finite(values: list[float]) -> None:
    for index, value in enumerate(values):
        if not math.isfinite(value):
            raise CommandError(f"every value must be finite, but data[{index}] is {value}")
