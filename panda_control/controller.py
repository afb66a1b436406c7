"""Turns each state of the arm into one command, under whichever law is in force. No ROS."""

import math

import numpy as np

from panda_control import checks
from panda_control.execution import Code, Execution, Outcome, Tolerances
from panda_control.laws import joint
from panda_control.laws.cartesian import CartesianImpedance
from panda_control.laws.gripper import Gripper, GripperGoal, tendon_mass
from panda_control.motion import profiles
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory, at_rest, without_acceleration
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError

_LONGEST_GAP = 0.1001  # Seconds. After that the simulator has braked, and the plan is void.
_BLEND_TIME = 0.05  # Seconds over which the difference between two laws fades.


class Controller:
    """It starts by holding the pose of its first state, and does so again after a reset."""

    def __init__(self, settings: ControllerSettings | None = None) -> None:
        self.settings = settings = settings or ControllerSettings()
        self._arm = Dynamics(settings.model, settings.payload_mass, settings.payload_center)
        model = self._arm.model
        if settings.on_hardware:
            model.dof_damping[:] = 0  # The robot makes up for its own friction.
        self.enabled = not settings.on_hardware
        self._finger_mass = tendon_mass(model)
        self._joint_stiffness = np.array(self.settings.joint_stiffness)
        self.time = -math.inf
        self.restarts = 0
        self.actual = self.desired = np.zeros((3, 7))
        self.gripper = Gripper(0.0, 0.0, self._finger_mass)
        self.execution: Execution | None = None
        self._cartesian: CartesianImpedance | None = None
        self._command, self._last_torque = np.zeros(8), np.zeros(7)

    @property
    def law(self) -> str:
        return "cartesian_impedance" if self._cartesian else self.settings.mode

    @property
    def reference(self) -> np.ndarray | None:
        """`desired`, if the law in force follows it."""
        return (
            self.desired if self.enabled and self.law in ("tracking", "joint_impedance") else None
        )

    def update(
        self, time: float, position: np.ndarray, velocity: np.ndarray, effort: np.ndarray
    ) -> np.ndarray:
        """The command (8,) for a state of the nine joints. A repeated state gets the same one."""
        dt, q, dq = time - self.time, position[:7], velocity[:7]
        self._arm.update(q, dq)
        if not self.enabled:
            return self._stand_by()
        if not self._continues(dt, q, dq):
            # A real arm reports what its sensors feel, not what its last controller sent.
            self._restart(time, position, velocity, effort * (not self.settings.on_hardware))
            dt = 0.0
        elif not dt:
            return self._command
        self.actual = np.array([q, dq, (dq - self.actual[1]) / (dt or math.inf)])
        self.time = time

        self.desired = self._reference.sample(time - self._origin)
        if self.execution:
            self._judge(self.execution)
        command = np.zeros(8)
        torque = self._blended(self._torque(q, dq, dt), dt)
        command[:7] = self._last_torque = joint.within_limits(torque, self._last_torque, dt)
        if not self.settings.on_hardware:
            command[7] = self.gripper.force(float(position[7]), float(velocity[7]), dt)
        if self.settings.gravity_compensation:
            command[:7] -= self._arm.gravity()
        self._command = command
        return command

    def _stand_by(self) -> np.ndarray:
        """While the bridge ignores it, it has no goal, and offers the holding torque."""
        if self.time > -math.inf:
            self.stop("torque was disabled")
            self.time = -math.inf
        return np.append(self._arm.gravity() * (not self.settings.gravity_compensation), 0)

    def configure(self, settings: ControllerSettings) -> None:
        """Take new gains, or a new mode, which also stops the arm."""
        previous, self.settings = self.settings, settings
        self._joint_stiffness = np.array(settings.joint_stiffness)
        if not self.restarts:
            return
        if settings.mode != previous.mode:
            self.desired = without_acceleration(self.actual)
            self.stop(f"the mode changed to {settings.mode}")
        if settings.mode == "released":
            self.gripper.stop("the mode changed to released")
        if previous.mode == "released":
            self.time = -math.inf
        self._switched = True

    def starting_point(self) -> np.ndarray:
        """Where a new trajectory starts, (3, 7). Raises if none may start now."""
        self._require_control()
        return self._departure()

    def follow(self, trajectory: Trajectory, origin: float, tolerances: Tolerances) -> Execution:
        """Follow a trajectory that `checks.accept` gave, with its time zero at `origin`."""
        self._require_control()
        checks.require_near(trajectory, self.time - origin, self._departure()[0])
        self._replace_reference(trajectory, origin, "a newer trajectory took its place")
        self.execution = Execution(trajectory, origin, tolerances)
        return self.execution

    def stop(self, reason: str = "it was cancelled") -> None:
        """Brake smoothly, and hold where the arm comes to rest."""
        if self.restarts:
            self._replace_reference(profiles.stop(self._departure()), self.time, reason)

    def set_target(self, position: np.ndarray, rotation: np.ndarray) -> None:
        """Pull the TCP to a pose by Cartesian impedance, until a trajectory or a mode follows."""
        self._require_control()
        if not self._cartesian:
            self.stop("a target pose took its place")
            self._cartesian = CartesianImpedance(self._arm)
        self._cartesian.target = position, rotation

    def grip(self, position: float, force: float) -> GripperGoal:
        """See `Gripper.command`."""
        self._require_control(except_in=("released",))
        return self.gripper.command(position, force)

    def _require_control(self, except_in: tuple[str, ...] = ("floating", "released")) -> None:
        if self.settings.mode in except_in:
            raise CommandError(f"the mode is {self.settings.mode}; set it to tracking first")
        if not self.enabled:
            raise CommandError("torque is disabled; enable it through panda/enable_torque")
        if not self.restarts or self.time == -math.inf:
            raise CommandError("no joint state has arrived yet")

    def _departure(self) -> np.ndarray:
        # Starting from the reference keeps a load's sag from adding up, move after move.
        close = np.abs(self.desired[0] - self.actual[0]).max() < checks.LARGEST_JUMP / 2
        return self.desired if close and not self._cartesian else without_acceleration(self.actual)

    def _replace_reference(self, reference: Trajectory, origin: float, reason: str) -> None:
        if self.execution:
            self.execution.outcome = self.execution.outcome or Outcome(Code.INVALID_GOAL, reason)
        self._reference, self._origin = reference, origin
        self.execution = self._cartesian = None
        self.desired = reference.sample(self.time - origin)
        self._switched = True

    def _continues(self, dt: float, q: np.ndarray, dq: np.ndarray) -> bool:
        """Whether this state can follow from the last, with no reset or stall between."""
        if not 0 <= dt <= _LONGEST_GAP:
            return False
        if not np.count_nonzero(dq) and np.count_nonzero(self.actual[1]):
            return False  # Only a reset stops every joint dead.
        surprise = q - self.actual[0] - dt / 2 * (dq + self.actual[1])
        return bool(surprise @ surprise < (0.005 + 0.5 * dt) ** 2)

    def _restart(
        self, time: float, position: np.ndarray, velocity: np.ndarray, effort: np.ndarray
    ) -> None:
        reason = "the simulation was reset, or its states stopped for a while"
        self.time = time
        self.restarts += 1
        self.actual = self.desired = at_rest(position[:7])
        self.actual[1] = velocity[:7]
        self.stop(reason)
        self.gripper.stop(reason)
        self.gripper = Gripper(float(position[7]), float(effort[7]), self._finger_mass)
        # Go on from the last controller's torque; under the brakes, from the holding torque.
        self._last_torque = effort[:7].copy() if effort[:7].any() else self._arm.bias()

    def _judge(self, execution: Execution) -> None:
        execution.judge(self.time, self.desired - self.actual)
        if execution.outcome and execution.outcome.code is not Code.SUCCESSFUL:
            self.stop()
        elif execution.outcome:
            self.execution = None

    def _torque(self, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        arm, gains = self._arm, self.settings
        if self._cartesian:
            return self._cartesian.torque(arm, q, dq, dt, gains)
        if gains.mode == "tracking":
            return joint.tracking(arm, q, dq, self.desired, gains.tracking_frequency)
        if gains.mode == "joint_impedance":
            stiffness = self._joint_stiffness
            return joint.joint_impedance(arm, q, dq, self.desired, stiffness, gains.damping_ratio)
        return joint.floating(arm, q, dq)

    def _blended(self, torque: np.ndarray, dt: float) -> np.ndarray:
        if self._switched:
            # A trajectory's own feed-forward is no jump to be hidden.
            self._offset = 0.0 * torque if self.execution else self._last_torque - torque
            self._switched = False
        self._offset = self._offset * math.exp(-dt / _BLEND_TIME)
        return torque + self._offset
