"""The wrench on the arm, from its joints' states alone, in simulation and on a real arm alike."""

import math
import statistics
from collections import deque
from collections.abc import Iterable

import numpy as np

from panda_control.samples import Sample
from panda_core.dynamics import Dynamics

PERIOD = 0.005  # Seconds over which each estimate is taken.
SMOOTHING = 0.01  # The time constant of the low-pass after that.
LONGEST_GAP = 0.1001  # Seconds between two states. After that, the simulator has braked.
# Along a direction that the Jacobian scales by less, torques say too little about the force.
SMALLEST_LEVER = 0.08
_RARE = 6.0  # Times the usual change from one estimate to the next, which noise does not reach.
_USUAL_OF = 10, 60  # The fewest and the most estimates that tell the usual change.


def wrench_behind(torques: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
    """The force and moment at the TCP, (6,), that explain external joint torques."""
    squares, axes = np.linalg.eigh(jacobian @ jacobian.T)
    return axes @ (jacobian @ torques @ axes / np.maximum(squares, SMALLEST_LEVER**2))


class WrenchSensor:
    """What the arm's model leaves unexplained of the torques. `arm` is for this class alone.

    With `link_side`, efforts are a real arm's sensor readings, and else the motors' torques.
    `torques`, (7,), is the estimate in joint space, and None until there is one.
    """

    def __init__(self, arm: Dynamics, link_side: bool) -> None:
        self.arm, self.link_side = arm, link_side
        self._has_friction = arm.friction.is_present and not link_side
        self.start_afresh()

    def start_afresh(self) -> None:
        """After a new payload, for which a tare may have stood."""
        self._tare = np.zeros(6)
        self.restart()

    def restart(self) -> None:
        """The next state does not follow from the last."""
        self.torques: np.ndarray | None = None
        self._time, self._dq = -math.inf, np.zeros(7)
        self._changes = deque[float](maxlen=_USUAL_OF[1])

    def observe(self, time: float, q: np.ndarray, dq: np.ndarray, effort: np.ndarray) -> bool:
        """Take in a state of the seven joints, and tell whether there is a new estimate."""
        dt, self._time = time - self._time, time
        last_dq, self._dq = self._dq, dq.copy() if self._has_friction else dq
        if not 0 <= dt <= LONGEST_GAP:
            self.torques = None
            self._begin(time, q, dq)
            return False
        if self._has_friction and dt:
            self._impulse -= dt * self.arm.friction.between(last_dq, dq, dt)
        self._impulse += dt * effort
        started, first_q, first_dq = self._start
        if (span := time - started) < PERIOD - 1e-6:
            return False
        arm, ddq = self.arm.update((first_q + q) / 2, (first_dq + dq) / 2), (dq - first_dq) / span
        needed = arm.sensor_torques(ddq) if self.link_side else arm.inverse(ddq)
        # With the motors off, the brakes carry the arm and whatever pushes it.
        torques = needed - self._impulse / span if np.count_nonzero(effort) else np.zeros(7)
        if self.torques is not None:
            change = torques - self.torques
            self._changes.append(math.hypot(*change.tolist()))
            torques -= math.exp(-span / SMOOTHING) * change
        self.torques = torques
        self._begin(time, q, dq)
        return True

    def has_jumped(self) -> bool:
        """Whether the newest estimate has changed by far more than this arm's noise would."""
        changes = self._changes
        return len(changes) >= _USUAL_OF[0] and changes[-1] > _RARE * statistics.median(changes)

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The wrench (6,) at the TCP, with no tare, and the torques (7,) that it leaves over."""
        if self.torques is None:
            return np.zeros(6), np.zeros(7)
        jacobian = self.arm.jacobian()
        wrench = wrench_behind(self.torques, jacobian)
        return wrench, self.torques - wrench @ jacobian

    def wrench(self) -> np.ndarray:
        """What the world does to the arm: force and moment at the TCP, in the base's axes."""
        return self.split()[0] - self._tare

    def tare(self) -> None:
        self._tare = self.split()[0]

    def sample(self, time: float, joints: Iterable[np.ndarray]) -> Sample:
        """The positions, velocities and efforts of a state, with what this sensor knows of it."""
        return Sample(time, self.arm.payload, self._tare, self.torques, *joints)

    def _begin(self, time: float, q: np.ndarray, dq: np.ndarray) -> None:
        self._start, self._impulse = (time, q.copy(), dq.copy()), np.zeros(7)
