"""Joint torques are linear in masses and friction, so these follow from least squares."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from panda_core.dynamics import Dynamics

_NOISE_FLOOR = 0.01  # N·m. Even a clean recording has the error of its smoothing.
_REWEIGHTINGS = 12
_INERTIAS = np.eye(6)[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


class RigidBodies(NamedTuple):
    """An arm's links in some states, without the joints' rotors and friction.

    `torques` and `gravity` are the model's, (n, 7). The other two are (n, 7, 8, 10): what a unit
    more of a body's mass, moment (3) or inertia (6) would add to the first by its motion and by its
    weight. The bodies are the seven links and a load, in their own frames and in the TCP's.
    """

    torques: np.ndarray
    gravity: np.ndarray
    by_motion: np.ndarray
    by_weight: np.ndarray


def rigid_bodies(arm: Dynamics, motion: np.ndarray) -> RigidBodies:
    """`motion` is (3, n, 7): q, q̇ and q̈."""
    count = motion.shape[1]
    torques, gravity = np.empty((2, count, 7))
    origins, axes = np.empty((count, 8, 3)), np.zeros((count, 8, 3))
    rotations = np.empty((count, 8, 3, 3))
    for row, (q, dq, ddq) in enumerate(motion.swapaxes(0, 1)):
        gravity[row] = arm.update(q).bias()
        torques[row] = arm.update(q, dq).inverse(ddq) - arm.armature * ddq - arm.damping * dq
        (origins[row, :7], axes[row, :7]), rotations[row, :7] = (
            arm.joint_axes(),
            arm.link_rotations(),
        )
        origins[row, 7], rotations[row, 7] = arm.tcp()

    turning, speeding = axes * np.pad(motion[1:], ((0, 0), (0, 0), (0, 1)))[..., None]
    omega = turning.cumsum(axis=1)
    alpha = (speeding + np.cross(omega, turning)).cumsum(axis=1)
    arms = np.diff(origins, axis=1)
    gains = np.cross(alpha[:, :7], arms) + np.cross(omega[:, :7], np.cross(omega[:, :7], arms))
    linear = np.pad(gains.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))

    # How each joint moves each body, in that body's axes: (n, body, joint, 6).
    carries = np.tri(8, 7)[:, :, None] * axes[:, None, :7]
    levers = origins[:, :, None] - origins[:, None, :7]
    jacobians = np.concatenate([np.cross(carries, levers) @ rotations, carries @ rotations], -1)

    def slopes(*vectors: np.ndarray) -> np.ndarray:
        felt, omega, alpha = (np.einsum("nbi,nbij->nbj", each, rotations) for each in vectors)
        pull, spin, swing = (np.cross(np.eye(3), each[:, :, None]) for each in (felt, omega, alpha))
        wrench = np.zeros((count, 8, 6, 10))
        wrench[..., :3, 0], wrench[..., :3, 1:4] = felt, swing + spin @ spin
        momenta, moments = (np.einsum("kij,nbj->nbik", _INERTIAS, each) for each in (omega, alpha))
        wrench[..., 3:, 1:4], wrench[..., 3:, 4:] = -pull, moments + spin @ momenta
        return (jacobians @ wrench).swapaxes(1, 2)

    still = np.zeros_like(linear)
    by_weight = slopes(still - arm.model.opt.gravity, still, still)
    return RigidBodies(torques, gravity, slopes(linear, omega, alpha), by_weight)


def robust_fit(
    regressor: np.ndarray,
    target: np.ndarray,
    prior: np.ndarray,
    counts: np.ndarray | None = None,
    bounds: tuple = (-np.inf, np.inf),
) -> tuple[np.ndarray, np.ndarray]:
    """The unknowns with which `regressor` (n, 7, p) gives `target` (n, 7), and their covariance.

    `prior` says how large each could be. Only the entries that `counts` marks are used.
    """
    counts = np.ones_like(target, bool) if counts is None else counts
    columns, unit = regressor * prior, np.eye(len(prior))
    bounds = tuple(each / prior for each in bounds)
    weights, per_window = counts * 1.0, counts.sum(axis=1, keepdims=True).clip(1)
    for _ in range(_REWEIGHTINGS):
        rows = (columns * weights[..., None])[counts]
        information = rows.T @ rows
        root = linalg.cholesky(information + unit)  # A small problem with the same solution.
        pull = linalg.solve_triangular(root, rows.T @ (target * weights)[counts], trans="T")
        unknowns = optimize.lsq_linear(root, pull, bounds, "bvls").x
        residual = (target - columns @ unknowns) * counts
        # A touch of the table leaves a few windows far off, and they must not count.
        spread = np.ma.median(np.ma.array(np.abs(residual), mask=~counts), axis=0).filled(0)
        noise = np.maximum(1.48 * spread, _NOISE_FLOOR)
        strays = np.sqrt(np.sum((residual / noise) ** 2, axis=1, keepdims=True) / per_window)
        weights = counts / noise / np.maximum(strays / 2, 1) ** 2

    # Errors that last from one window to the next do not average out.
    scaled = residual * weights
    memory = np.clip(np.sum(scaled[1:] * scaled[:-1]) / max(np.sum(scaled**2), 1e-9), 0, 0.98)
    covariance = np.linalg.inv(information * (1 - memory) / (1 + memory) + unit)
    return unknowns * prior, covariance * np.outer(prior, prior)
