"""A simpler way to work 41 motors: move along a swing's postures, and lean a little off them.

A spring and damper in each joint then gives the torques, within the motors' own limits. The
postures hold no timing, so an action of zero stays at address.
"""

import mujoco
import numpy as np
from scipy.interpolate import CubicSpline

from golf_swing.model import muscles
from golf_swing.model.loads import LoadSolver
from golf_swing.model.postures import PHASES, swing_postures
from golf_swing.model.skeleton import ROOT, Skeleton

_LEANS = [
    *({name: 0.1} for name in ("lumbar_flexion", "lumbar_bend", "hip_flexion", "ankle_flexion")),
    *({name: 0.15} for name in ("shoulder_flexion", "wrist_deviation", "forearm_rotation")),
    {"knee": 0.2, "hip_flexion": 0.1, "ankle_flexion": 0.1},
    {"left_hip_abduction": 0.1, "right_hip_abduction": -0.1},
]
FASTEST = 7.0  # Phases a second.
_QUICKEST = 45.0  # Change of that pace, each second.


class Coach:
    """The first action is the pace along the postures, and the others are leans."""

    size = 1 + len(_LEANS)

    def __init__(self, skeleton: Skeleton, count: int) -> None:
        self.postures = swing_postures(skeleton)
        self._stiffness, self._damping = muscles.gains(skeleton)
        solver = LoadSolver(skeleton)
        holding = np.array([solver(q).torques for q in self.postures])
        self._path = CubicSpline(PHASES, self._stiffness * self.postures[:, ROOT:] + holding)
        self._slope = CubicSpline(PHASES, self._damping * self.postures[:, ROOT:]).derivative()
        self._leans = self._stiffness * np.array([skeleton.vector(lean)[ROOT:] for lean in _LEANS])
        self.phase, self.pace = np.zeros(count), np.zeros(count)
        self.lean = np.zeros((count, len(_LEANS)))

    def equip(self, model: mujoco.MjModel) -> None:
        """Let MuJoCo apply the springs and dampers, which it integrates stably."""
        model.actuator_forcerange[:], model.actuator_forcelimited[:] = model.actuator_ctrlrange, 1
        model.actuator_ctrllimited[:] = 0
        model.actuator_biastype[:] = mujoco.mjtBias.mjBIAS_AFFINE
        model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = (
            -self._stiffness,
            -self._damping,
        )

    def controls(self, actions: np.ndarray, seconds: float) -> np.ndarray:
        """For the next `seconds`."""
        room = (1 - self.phase * np.sign(actions[:, 0])).clip(0)
        # It slows in time for the top and for the finish.
        wanted = np.sign(actions[:, 0]) * np.minimum(
            FASTEST * np.abs(actions[:, 0]), np.sqrt(_QUICKEST * room)
        )
        self.pace += np.clip(wanted - self.pace, -_QUICKEST * seconds, _QUICKEST * seconds)
        self.phase = np.clip(self.phase + self.pace * seconds, -1, 1)
        self.lean += (actions[:, 1:] - self.lean) * min(seconds / 0.04, 1)
        return (
            self._path(self.phase)
            + self._slope(self.phase) * self.pace[:, None]
            + self.lean @ self._leans
        )
