"""The stop that the bridge and the guard share. Torques here leave gravity to the robot."""

import enum
import math
from operator import gt

import numpy as np

from panda_control.safety.liveness import Liveness
from panda_control.safety.settings import TorqueStopSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.states import require_plausible

DAMPING_RATE = 25.0  # 1/s. The same in every direction, so it stays stable with 30 ms of delay.
REST_SPEED = 0.02  # Rad/s.
_REST_TIME = 0.02
_LONGEST_BRAKING = 0.7  # Seconds. Under a load, damping alone never brings the arm to rest.
_LONGEST_STEP = 0.005  # Seconds' worth of torque rate that one message may use.


class Phase(enum.Enum):
    HOLDING = "the driver's trajectory controller has the arm; or, during a fault, the robot itself"
    SWITCHING = "zero torque, while the effort controller starts"
    ENABLED = "commands pass"
    BRAKING = "damping, or on the way to zero torque"
    RELEASING = "zero torque, while the effort controller ends"


STOPPING = Phase.BRAKING, Phase.RELEASING
DISABLED = "torque was disabled"  # The one cause of a stop that is no trouble.


class TorqueStop:
    """Each `on_` method returns the seven torques to send, or None.

    `now` is in seconds of a steady clock, and `stamp` of the robot's. `cut_at` is the stamp at
    which a torque was last above `torque_limit`.
    """

    def __init__(self, settings: TorqueStopSettings, arm: Dynamics) -> None:
        self.phase = Phase.HOLDING
        self.cause = ""
        self.stamp = self.cut_at = -math.inf
        self.joints = np.zeros((3, 7))
        self.liveness = Liveness(settings)
        self._torque_limit = settings.torque_limit
        self.set_arm(arm)
        self._rate = settings.torque_rate_limit
        self._output, self._output_at = np.zeros(7), -math.inf
        self._damping = False
        self._braked_for = self._rested_for = 0.0

    def set_arm(self, arm: Dynamics) -> None:
        self._arm, self.robot = arm, arm.robot
        self._limit = np.minimum(self._torque_limit, arm.robot.torque)
        self._most = self._limit.tolist()

    def stop(self, cause: str) -> None:
        """Damp the arm to rest while its state is live, and then go to zero torque."""
        if self.phase in (Phase.BRAKING, Phase.RELEASING):
            return
        self._damping = self.phase is not Phase.SWITCHING
        self.phase, self.cause = Phase.BRAKING, cause
        self._braked_for = self._rested_for = 0.0

    def release(self, cause: str) -> None:
        """Stop without damping, which cannot reach an arm that another controller has."""
        self.stop(cause)
        self._damping = False

    def current(self) -> np.ndarray:
        """(3, 7): where a trajectory would start. Noise does not count as a velocity."""
        q, dq, _ = self.joints
        sample = at_rest(q)
        if np.abs(dq).max() > REST_SPEED:
            sample[1] = dq
        return sample

    def held(self) -> None:
        """The trajectory controller has taken over, or the robot holds itself."""
        if self.phase is Phase.RELEASING:
            self.phase = Phase.HOLDING

    def on_state(
        self, now: float, stamp: float, joints: np.ndarray, lateness: float = 0.0
    ) -> np.ndarray | None:
        """`joints` is (3, 7): position, velocity and effort. An absurd state raises."""
        require_plausible(joints)
        if not (math.isfinite(stamp) and math.isfinite(lateness)):
            raise CommandError(f"a state's stamp must be finite, not {stamp:g}")
        if not (dt := stamp - self.stamp):
            return None
        self.stamp, self.joints = stamp, joints
        self.liveness.observe(now, joints, lateness)
        return self._respond(now, dt)

    def on_tick(self, now: float) -> np.ndarray | None:
        """To be called every few milliseconds, since states may stop."""
        if self.phase is Phase.BRAKING and self.liveness.problem(now):
            self._damping = False
            return self._fade(now, now - self._output_at)
        return self._output if self.phase in (Phase.SWITCHING, Phase.RELEASING) else None

    def _respond(self, now: float, dt: float) -> np.ndarray | None:
        if self.phase is not Phase.BRAKING:
            return None
        if self.liveness.problem(now):
            return self.on_tick(now)
        q, dq = self.joints[:2]
        counted = dt if 0 < dt < _LONGEST_BRAKING else 0.0
        self._braked_for += counted
        self._rested_for = self._rested_for + counted if np.abs(dq).max() < REST_SPEED else 0.0
        if self._rested_for > _REST_TIME or self._braked_for > _LONGEST_BRAKING:
            self._damping = False
        if not self._damping:
            return self._fade(now, dt)
        wanted = -DAMPING_RATE * self._arm.update(q).mass_matrix() @ dq
        # Scaled as a whole, since clipping one joint would set the others going.
        return self._limited(wanted / max(1, np.abs(wanted / self._limit).max()), now, dt)

    def _fade(self, now: float, dt: float) -> np.ndarray:
        if not self._limited(np.zeros(7), now, dt).any():
            self.phase = Phase.RELEASING
        return self._output

    def _limited(self, wanted: np.ndarray, now: float, dt: float) -> np.ndarray:
        last, allowed = self._output, self._rate * max(dt, 0.0)
        if dt > _LONGEST_STEP:
            # A gap lets a torque fade, but is no licence for a leap.
            leap = self._rate * _LONGEST_STEP
            wanted = np.clip(wanted, np.minimum(last, 0) - leap, np.maximum(last, 0) + leap)
        values = wanted.tolist()
        # Most commands need no cut, which plain floats find out faster than NumPy can make one.
        if is_too_large := any(map(gt, map(abs, values), self._most)):
            self.cut_at = self.stamp
        if is_too_large or math.dist(values, last.tolist()) > allowed:
            wanted = np.minimum(np.maximum(wanted, -self._limit), self._limit)
            wanted = np.minimum(np.maximum(wanted, last - allowed), last + allowed)
        self._output, self._output_at = wanted, now
        return self._output
