"""Inverse dynamics of a body whose feet and hands close loops.

With every constraint off, MuJoCo gives the joint forces that a motion needs. The ground has to
supply the pelvis's share. How the feet divide that, and what the trail hand gives the club, the
motion does not tell: the choice here is the one with the least effort, and so an estimate.
"""

from typing import NamedTuple

import mujoco
import numpy as np
from scipy.optimize import nnls

from golf_swing.model.skeleton import ROOT, Skeleton

_FRICTION = 1.0
_EDGES = np.array([[_FRICTION, 0, 1], [-_FRICTION, 0, 1], [0, _FRICTION, 1], [0, -_FRICTION, 1]])
_CORNERS = np.array([[x, y, -1] for x in (-1, 1) for y in (-1, 1)])
_TOUCHING = 0.03  # Metres. Markers on a shoe do not place its sole any better.
_RESIDUAL_COST = np.repeat([1, 1.0], 3)  # For each N and N·m, against 1 for a motor at its limit.
_FORCE_COST = 2e-4


class Loads(NamedTuple):
    """At one instant. Feet are the lead, then the trail; the residual acts at the pelvis."""

    torques: np.ndarray
    foot_forces: np.ndarray
    pressure_center: np.ndarray
    residual: np.ndarray


class LoadSolver:
    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton, model, subject = skeleton, skeleton.model, skeleton.subject
        soles = [model.geom(f"{side}_foot") for side in (subject.lead, subject.trail)]
        self._feet = np.repeat([sole.bodyid[0] for sole in soles], len(_CORNERS))
        self._corners = np.concatenate([sole.pos + sole.size * _CORNERS for sole in soles])
        self._strength = model.actuator_ctrlrange[:, 1]

    def corners(self) -> np.ndarray:
        """(8, 3): those of both soles, in the skeleton's present pose."""
        return self._skeleton.points(self._feet, self._corners)

    def __call__(
        self, q: np.ndarray, dq: np.ndarray | float = 0.0, ddq: np.ndarray | float = 0.0
    ) -> Loads:
        skeleton, data = self._skeleton, self._skeleton.data
        data.qpos[:], data.qvel[:], data.qacc[:] = q, dq, ddq
        mujoco.mj_inverse(skeleton.model, data)
        needed, corners = data.qfrc_inverse, self.corners()
        touching = np.flatnonzero(corners[:, 2] < _TOUCHING)
        pushes = _EDGES @ skeleton.point_jacobians(self._feet[touching], corners[touching])
        grip = skeleton.grip_jacobian() if skeleton.subject.club else np.zeros((0, len(q)))
        # Each column is the joint force of one unknown that cannot be negative.
        columns = np.concatenate([pushes.reshape(-1, len(q)), grip, -grip]).T
        pelvis = skeleton.turn_jacobian(skeleton.body("pelvis"))[:, 3:ROOT]
        to_wrench = np.eye(len(q))
        to_wrench[3:ROOT, 3:ROOT] = np.linalg.inv(pelvis.T)

        cost = np.r_[_RESIDUAL_COST, 1 / self._strength][:, None] * to_wrench
        count = columns.shape[1]
        amounts = np.zeros(0)
        if count:
            problem = np.r_[cost @ columns, _FORCE_COST * np.eye(count)]
            amounts, _ = nnls(problem, np.r_[cost @ needed, np.zeros(count)], maxiter=100 * count)
        left_over = to_wrench @ (needed - columns @ amounts)
        forces = np.zeros_like(corners)
        forces[touching] = amounts[: len(touching) * len(_EDGES)].reshape(-1, len(_EDGES)) @ _EDGES
        weight = forces[:, 2].sum()
        center = forces[:, 2] @ corners[:, :2] / weight if weight > 1 else np.full(2, np.nan)
        return Loads(
            left_over[ROOT:], forces.reshape(2, -1, 3).sum(axis=1), center, left_over[:ROOT]
        )
