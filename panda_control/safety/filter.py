"""The safety filter between a sender's torques and a real arm. No ROS."""

import math
from collections.abc import Sequence
from operator import gt

import numpy as np

from panda_control.safety.envelope import Envelope
from panda_control.safety.settings import FilterSettings
from panda_control.safety.torque_stop import REST_SPEED, Phase, TorqueStop
from panda_core.dynamics import LoadedArm
from panda_core.errors import CommandError
from panda_core.scene import Scene


class SafetyFilter(TorqueStop):
    """Commands pass only from `enable` to the next stop, which stays until the next `enable`."""

    source = "on panda/joint_torques"  # Where they come from, in words.

    def __init__(self, settings: FilterSettings, loaded: LoadedArm | None = None) -> None:
        """Without `loaded`, the settings choose the arm, which is then a real one."""
        self.loaded = loaded or LoadedArm(
            Scene.chosen_by(settings), settings.arm, settings, is_real=True
        )
        super().__init__(settings, self.loaded.new_dynamics())
        self._settings, self.scene, self.arm = settings, self.loaded.scene, self._arm.arm
        self.envelope = Envelope(settings, self.loaded.new_dynamics())
        self.gripper_force = 0.0
        self._size, self._strongest = 7 + bool(self.arm.gripper), self.robot.torque.tolist()
        self._command, self._command_stamp = np.zeros(7), -math.inf
        self._commanded_at, self._adds_gravity = -math.inf, False

    def on_command(
        self,
        now: float,
        values: Sequence[float],
        answered: float = math.inf,
        includes_gravity: bool = False,
    ) -> None:
        """`answered` is the stamp of the state that it names. A bad one stops, and raises."""
        if len(values) != self._size or not all(map(math.isfinite, values)):
            self._command_stamp = -math.inf
            got = f"{len(values)} values" if len(values) != self._size else "NaN or infinity"
            self.interrupt(reason := f"a command is {self._size} finite values, but one had {got}")
            raise CommandError(reason)
        self._command, self.gripper_force = np.array(values[:7]), sum(values[7:])
        self._command_stamp, self._commanded_at = min(answered, self.stamp), now
        self._adds_gravity = self._settings.gravity_compensation and not includes_gravity

    def interrupt(self, cause: str) -> None:
        """Stop, if the arm is under torque or about to be."""
        if self.phase is not Phase.HOLDING:
            self.stop(cause)

    def prepare(self, now: float) -> None:
        """Send zero, for the switch to the effort controller. A CommandError says why not."""
        if self.phase is not Phase.HOLDING:
            raise CommandError("the arm is still being stopped; try again")
        self._require_calm(now)
        self.phase, self.cause = Phase.SWITCHING, ""

    def enable(self, now: float) -> None:
        """Let commands pass, once the switch is over. A CommandError says why not yet."""
        if self.phase is not Phase.SWITCHING:
            raise CommandError(self.cause)
        self._require_calm(now)
        self.phase = Phase.ENABLED

    def take_over(self, stamp: float, joints: np.ndarray, whole: np.ndarray) -> None:
        """Beside the controller, go on from its `whole` torque. It may raise CommandError."""
        self.stamp, self.joints = stamp, joints
        self.require_rest_and_room(joints)
        self._output = np.clip(whole - self._arm.bias(), -self._limit, self._limit)
        self.phase, self.cause = Phase.ENABLED, ""

    def filtered(
        self, stamp: float, joints: np.ndarray, torque: np.ndarray, answered: float
    ) -> np.ndarray:
        """Beside the controller, the whole torque for a state and a `torque` on top of gravity.

        The filter's arm must stand at the state's positions, at rest.
        """
        dt, self.stamp, self.joints = stamp - self.stamp, stamp, joints
        self._command, self._command_stamp, self._adds_gravity = torque, answered, True
        gravity = self._arm.bias()
        if self.phase is not Phase.ENABLED or self._pass_or_stop(stamp, dt, gravity) is None:
            self.liveness.observe(stamp, joints, 0.0)
            super()._respond(stamp, dt)
        return self._output + gravity

    def require_rest_and_room(self, joints: np.ndarray) -> None:
        if np.abs(joints[1]).max() > REST_SPEED:
            raise CommandError("the arm is moving; wait until it rests")
        arm = self._arm.update(joints[0])
        if danger := self.envelope.danger(arm, joints, np.zeros(7)):
            raise CommandError(f"{danger}; move it clear with a trajectory first")

    def on_tick(self, now: float) -> np.ndarray | None:
        if self.phase is Phase.ENABLED and (problem := self.liveness.problem(now)):
            self.stop(problem)
        return super().on_tick(now)

    def _respond(self, now: float, dt: float) -> np.ndarray | None:
        if self.phase is Phase.ENABLED:
            gravity = self._arm.update(self.joints[0]).bias()
            if problem := self.liveness.problem(now):
                self.stop(problem)
            elif (output := self._pass_or_stop(now, dt, gravity)) is not None:
                return output
        return super()._respond(now, dt)

    def _pass_or_stop(self, now: float, dt: float, gravity: np.ndarray) -> np.ndarray | None:
        cause = (
            self._silence(now)
            or ("the driver's clock went back" if dt < 0 else "")
            or self.envelope.danger(self._arm, self.joints, self._output)
        )
        if not cause:
            return self._limited(self._beyond_gravity(gravity), now, dt)
        self.stop(cause)
        return None

    def _beyond_gravity(self, gravity: np.ndarray) -> np.ndarray:
        whole = self._command + gravity if self._adds_gravity else self._command
        if any(map(gt, map(abs, whole.tolist()), self._strongest)):
            return np.clip(whole, -self.robot.torque, self.robot.torque) - gravity
        return self._command if self._adds_gravity else whole - gravity

    def _silence(self, now: float) -> str:
        timeout = self._settings.command_timeout
        if self.stamp - self._command_stamp > timeout or (
            self._settings.clocks_agree and now - self._commanded_at > timeout
        ):
            return f"no fresh command {self.source} for {timeout:g} s"
        return ""

    def _require_calm(self, now: float) -> None:
        if problem := self.liveness.problem(now):
            raise CommandError(problem)
        self.require_rest_and_room(self.joints)
        if silence := self._silence(now):
            raise CommandError(f"{silence}; start the sender first")
        self._require_holding_torque(self._arm.bias())

    def _require_holding_torque(self, gravity: np.ndarray) -> None:
        tolerance = np.array(self._settings.enable_tolerance)
        if np.all(np.abs(gravity) <= 2 * tolerance):
            raise CommandError(
                "gravity is too weak in this pose to tell whether commands include it; "
                "move to one such as the ready pose"
            )
        extra = self._beyond_gravity(gravity)
        if np.all(np.abs(extra) <= tolerance):
            return
        joint = np.argmax(np.abs(extra) / tolerance)
        name = self.robot.joints[joint]
        reason = f"the command is {extra[joint]:+.1f} N·m from the holding torque on {name}"
        if np.all(np.abs(extra + gravity) <= tolerance):
            advice = "it leaves gravity out; add gravity, or set gravity_compensation"
        elif np.all(np.abs(extra - gravity) <= tolerance):
            advice = "gravity is in it twice; leave it out, or unset gravity_compensation"
        else:
            advice = "have the sender hold the present pose first"
        raise CommandError(f"{reason}: {advice}")
