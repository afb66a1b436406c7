"""What the hand carried, from the torques that our model of the arm leaves unexplained.

Those are linear in the payload's mass m, its moment m c and its inertia. Each joint's offset,
friction and rotor, and a lag between torque and motion, are fitted too, so that they are not
taken for a load.
"""

from typing import NamedTuple

import numpy as np

from panda_core.dynamics import Dynamics
from panda_tools.report.regression import rigid_bodies, robust_fit
from panda_tools.report.run import Signal
from panda_tools.report.windows import FEWEST, Windows, are_powered

MASS_DOUBT, CENTER_DOUBT = 0.05, 0.02  # Past these 95% bounds, in kg and m, nothing is claimed.
# How large each unknown could be: m, m c, inertia; each joint's four; the lag.
_PRIOR = np.r_[30, [3] * 3, [0.1] * 6, np.repeat([10, 10, 5, 1], 7), 0.02]


class Estimate(NamedTuple):
    """Doubts are 95% bounds. The centre is in the flange's frame."""

    stretch: str
    mass: float
    mass_doubt: float
    center: np.ndarray
    center_doubt: np.ndarray

    @property
    def knows_mass(self) -> bool:
        return self.mass_doubt <= max(MASS_DOUBT, 0.1 * abs(self.mass))

    @property
    def knows_center(self) -> bool:
        return self.knows_mass and self.mass > 0 and self.center_doubt.max() <= CENTER_DOUBT


def estimate_payloads(
    arm: Dynamics, position: Signal, velocity: Signal | None, effort: Signal
) -> list[Estimate]:
    """One for the open hand, and one for each width that it held for long."""
    windows = Windows(arm.arm, position, velocity)
    torques, (_, dq, ddq) = windows.sampled(effort), windows.motion
    bodies = rigid_bodies(arm, windows.motion)
    of_joints = np.ones_like(dq), dq, windows.mean(np.tanh(windows.speeds / 0.02)), ddq
    regressor = np.dstack(
        [
            (bodies.by_motion + bodies.by_weight)[:, :, 7],
            *(np.eye(7) * each[:, None] for each in of_joints),
            windows.mean(windows.rate(torques)),
        ]
    )
    unexplained = windows.mean(torques) - bodies.torques - arm.armature * ddq - arm.damping * dq
    loads = {n: rows & are_powered(torques) for n, rows in windows.by_load(arm.arm.gripper).items()}
    return [
        _estimate(arm, stretch, *robust_fit(regressor[rows], unexplained[rows], _PRIOR))
        for stretch, rows in loads.items()
        if rows.sum() >= FEWEST
    ]


def _estimate(
    arm: Dynamics, stretch: str, unknowns: np.ndarray, covariance: np.ndarray
) -> Estimate:
    mass, moment = unknowns[0], unknowns[1:4]
    axes, origin = arm.tcp_in_flange[:3, :3], arm.tcp_in_flange[:3, 3]
    divisor = max(abs(mass), 1e-9)
    slope = axes @ np.c_[-moment / divisor, np.eye(3)] / divisor
    return Estimate(
        stretch,
        float(mass),
        1.96 * float(np.sqrt(covariance[0, 0])),
        axes @ moment / divisor + origin,
        1.96 * np.sqrt(np.diag(slope @ covariance[:4, :4] @ slope.T)),
    )
