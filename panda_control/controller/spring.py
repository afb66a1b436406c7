"""One client's stream of targets, and the Cartesian impedance that follows it."""

import math
from typing import Any

import numpy as np

from panda_control.commands import JointTarget, Target
from panda_control.controller.look_ahead import HORIZON, RENEWAL, LookAhead
from panda_control.laws import CartesianImpedance, ForceControl
from panda_control.laws.force import require_stiffness, require_wrench
from panda_control.settings import ControllerSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics, velocities_for_twist
from panda_core.errors import CommandError
from panda_core.spatial import rotation_vector

_DAMPING = 0.03  # Metres. Near a singularity, the arm does not go where an exact solution leads.
_FARTHEST_LOOK = 0.6  # Radians.
_ARRIVED = 1e-6
_CUSHION, _CUSHION_STIFFNESS, _CUSHION_DAMPING = 0.01, 10_000.0, 150.0  # m, N/m and N·s/m.


class Spring:
    """It starts from where `arm` stands, at `q`, and slows down before the arm touches itself.

    A soft arm strays from the way that was looked along, so its parts also have a cushion between
    them. For two that start nearer than that, the cushion is only as thick as their gap.
    """

    def __init__(
        self, arm: Dynamics, look: LookAhead, settings: ControllerSettings, q: np.ndarray
    ) -> None:
        self._arm, self._look, self._looked_at = arm, look, -math.inf
        self.law, self._rest = CartesianImpedance(arm, settings, q), at_rest(q)
        self.is_near_itself, self._thickness = False, dict[tuple[int, int], float]()

    def let_go(self, settings: ControllerSettings, q: np.ndarray) -> "Spring":
        """A spring of the same kind, with the arm's own gains, that hangs at `q`."""
        return type(self)(self._arm, self._look, settings, q)

    def take(self, target: Any, time: float, settings: ControllerSettings) -> bool:
        """Whether the stiffness has changed, and with it the torque at once."""
        law = self.law
        if not isinstance(target, Target):
            raise CommandError("the controller takes no joint targets")
        if target.stiffness is not None:
            require_stiffness(target.stiffness)
        # The plain topics repeat their wrench with each pose, even if max_force is lower by now.
        if target.wrench is not None and target.wrench is not getattr(law, "exerts", None):
            require_wrench(target.wrench, settings.max_force, settings.max_moment)
        if target.pose is not None:
            law.target = target.pose[:3, 3], target.pose[:3, :3]
        if not isinstance(law, ForceControl):
            if target.stiffness is None and target.wrench is None:
                return False
            self.law = law = ForceControl.taking_over(law, self._arm)
        law.exerts = np.zeros(6) if target.wrench is None else target.wrench
        if np.array_equal(law.stiffness, target.stiffness):  # type: ignore[arg-type]
            return False
        law.stiffness = target.stiffness
        law.set_gains(settings)
        return True

    def advance(
        self, time: float, dt: float, position: np.ndarray, settings: ControllerSettings
    ) -> np.ndarray:
        """The law follows no reference, so this only sets its pace."""
        if time - self._looked_at >= RENEWAL:
            self._measure_gaps(position[:7], position[7:])
            self._looked_at, law = time, self.law
            reach = HORIZON * np.array([[settings.max_linear_speed], [settings.max_angular_speed]])
            set_point = law.position, law.rotation
            way = np.array([*map(law.along_springs, (0, 1), _from_to(set_point, law.target))])
            law.pace = self._pace(position, way, _from_to(self._arm.tcp(), set_point), reach)
            if isinstance(law, ForceControl):
                way = law.exerts.reshape(2, 3) / _ARRIVED  # A push has no end.
                law.push_pace = self._pace(position, way, law.push_stretch(), reach)
        return self._rest

    def cushion(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """The torques that keep the arm's parts apart, while it `is_near_itself`."""
        depth = np.maximum(self._depth_at_zero - self._slopes @ q, 0)
        damping = _CUSHION_DAMPING * np.minimum(4 * depth / _CUSHION, 1)  # It sets in with no step.
        return (
            np.maximum(_CUSHION_STIFFNESS * depth - damping * (self._slopes @ dq), 0) @ self._slopes
        )

    def _measure_gaps(self, q: np.ndarray, fingers: np.ndarray) -> None:
        gaps = self._look.gaps(q, fingers)
        usual = -math.inf if self._looked_at == -math.inf else _CUSHION
        self._thickness = {
            pair: min(max(gap, self._thickness.get(pair, usual)), _CUSHION)
            for pair, gap in gaps.items()
        }
        self.is_near_itself = bool(gaps)
        if gaps:
            self._slopes = self._look.slopes(q, fingers, gaps)
            depth = [self._thickness[pair] - gap for pair, gap in gaps.items()]
            self._depth_at_zero = depth + self._slopes @ q

    def _pace(
        self, position: np.ndarray, way: np.ndarray, stretch: np.ndarray, reach: np.ndarray
    ) -> list[float]:
        """The shares of the linear and the angular top speed at which a spring's end may go on.

        That end is `stretch` ahead of the TCP, and has `way` to go, both (2, 3).
        """
        lengths = np.linalg.norm(way, axis=1, keepdims=True)
        if lengths.max() < _ARRIVED:
            return [1.0, 1.0]
        q, step = position[:7], way * reach / np.maximum(lengths, reach)
        twists = np.array([step.ravel(), stretch.ravel()]).T
        ahead, lead = velocities_for_twist(self._look.arm.update(q).jacobian(), twists, _DAMPING).T
        size = np.abs(ahead).max() + 1e-12
        lead = max(lead @ ahead / (ahead @ ahead + 1e-24), 0) * size
        room = self._look.room(q, position[7:], ahead / size, min(lead + size, _FARTHEST_LOOK))
        if room == math.inf:
            return [1.0, 1.0]
        # Both halves slow down alike, which keeps the direction that was looked along.
        return (
            (min(max(room - lead, 0) / size, 1) * np.minimum(lengths / reach, 1)).ravel().tolist()
        )


SPRINGS: dict[type, type[Spring]] = {Target: Spring, JointTarget: Spring}


def _from_to(start: tuple[np.ndarray, ...], end: tuple[np.ndarray, ...]) -> np.ndarray:
    """(2, 3): the shift and the turn between two poses, each a position and a rotation."""
    return np.array([end[0] - start[0], rotation_vector(end[1] @ start[1].T)])
