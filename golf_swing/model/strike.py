"""The impact, found by sweeping the face between two steps. At 50 m/s a contact would miss it."""

from typing import NamedTuple

import mujoco
import numpy as np

from golf_swing.model.mjcf import BALL_MASS, BALL_RADIUS, HEAD_SIZE

_FACE = HEAD_SIZE[[0, 2]]
_NEAR = 0.6  # Metres. Farther off, the face's plane passes the ball with no meaning.


class Face(NamedTuple):
    """Centres (n, 3) and axes (n, 3, 3), whose columns are toe, across and normal."""

    center: np.ndarray
    axes: np.ndarray


class Pass(NamedTuple):
    """For each of n clubs. The rest counts only where the face's plane `passed` the ball."""

    passed: np.ndarray
    hit: np.ndarray
    off_center: np.ndarray
    normal: np.ndarray
    velocity: np.ndarray


def sweep(before: Face, after: Face, ball: np.ndarray, seconds: float) -> Pass:
    first, last = (
        np.einsum("ni,nij->nj", ball - face.center, face.axes) for face in (before, after)
    )
    gap, overlap = first[:, 2] - BALL_RADIUS, BALL_RADIUS - last[:, 2]
    share = np.clip(gap / np.maximum(gap + overlap, 1e-12), 0, 1)[:, None]
    on_face = (first + share * (last - first))[:, :2]
    off_center = np.linalg.norm(on_face, axis=1)
    passed = (gap > 0) & (overlap >= 0) & (off_center < _NEAR)
    normal = (1 - share) * before.axes[..., 2] + share * after.axes[..., 2]
    normal /= np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-12)
    velocity = (after.center - before.center) / seconds
    hit = passed & (np.abs(on_face) <= _FACE).all(axis=1) & ((velocity * normal).sum(axis=1) > 0)
    return Pass(passed, hit, off_center, normal, velocity)


def strike(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    normal: np.ndarray,
    velocity: np.ndarray,
    restitution: float,
) -> None:
    """Change `data.qvel` by one impulse along the normal, on a ball at rest. It gets no spin."""
    mujoco.mj_fwdPosition(model, data)
    jacobian, response = np.empty((3, model.nv)), np.empty((1, model.nv))
    mujoco.mj_jacSite(model, data, jacobian, None, model.site("face").id)
    push = normal @ jacobian
    mujoco.mj_solveM(model, data, response, push[None])
    impulse = (1 + restitution) * (velocity @ normal) / (1 / BALL_MASS + push @ response[0])
    data.qvel -= impulse * response[0]
    data.joint("ball").qvel[:3] += impulse / BALL_MASS * normal
