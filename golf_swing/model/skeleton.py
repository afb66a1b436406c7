"""Poses the golfer by least squares. Its coordinates are plain: 3 slides, then only hinges."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from golf_swing.model import mjcf
from golf_swing.model.subject import Subject
from panda_core.spatial import rotation_vector

ROOT = 6  # The pelvis's coordinates, which have no motors.
_LIMIT_WEIGHT = 1 / 0.02
_LARGEST_STEP = 0.4


class Rows(NamedTuple):
    """Wanted less present values, and the Jacobian of the present ones, both weighted."""

    error: np.ndarray
    jacobian: np.ndarray

    @classmethod
    def within(cls, tolerance: ArrayLike, error: np.ndarray, jacobian: np.ndarray) -> "Rows":
        weight = np.broadcast_to(1 / np.asarray(tolerance), error.shape)
        return cls((weight * error).ravel(), (weight[..., None] * jacobian).reshape(error.size, -1))


def stacked(rows: Iterable[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*rows, strict=True)))


class Skeleton:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        text = ElementTree.tostring(mjcf.golfer(subject, free=False), encoding="unicode")
        self.model = model = mujoco.MjModel.from_xml_string(text)
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self.data = mujoco.MjData(model)
        self.names = [model.joint(joint).name for joint in range(model.njnt)]
        self.lower, self.upper = np.where(
            model.jnt_limited, model.jnt_range.T, [[-np.inf], [np.inf]]
        )

    def body(self, name: str) -> int:
        return self.model.body(name).id

    def vector(self, values: Mapping[str, float], default: float = 0.0) -> np.ndarray:
        """A value for each joint whose name holds a key; later keys win."""
        result = np.full(len(self.names), default)
        for key, value in values.items():
            result[[key in name for name in self.names]] = value
        return result

    def pose(self, q: np.ndarray) -> "Skeleton":
        self.data.qpos[:] = q
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        return self

    def rotation(self, bodies: ArrayLike) -> np.ndarray:
        return self.data.xmat.reshape(-1, 3, 3)[bodies]

    def points(self, bodies: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(n, 3) in the world, of places in bodies."""
        return self.data.xpos[bodies] + (self.rotation(bodies) @ places[..., None])[..., 0]

    def point_jacobians(self, bodies: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(n, 3, coordinates)."""
        jacobians = np.empty((len(bodies), 3, self.model.nv))
        for jacobian, point, body in zip(jacobians, points, bodies.tolist(), strict=True):
            mujoco.mj_jac(self.model, self.data, jacobian, None, point, body)
        return jacobians

    def turn_jacobian(self, body: int) -> np.ndarray:
        jacobian = np.empty((3, self.model.nv))
        mujoco.mj_jacBody(self.model, self.data, None, jacobian, body)
        return jacobian

    def grip_jacobian(self) -> np.ndarray:
        """(6, coordinates): how the trail hand moves against the club, at one point for both."""
        palm, club = np.empty((2, 6, self.model.nv))
        point = self.data.site("trail_palm").xpos
        for jacobian, body in (palm, f"{self.subject.trail}_hand"), (club, "club"):
            mujoco.mj_jac(self.model, self.data, jacobian[:3], jacobian[3:], point, self.body(body))
        return palm - club

    def reach(
        self, bodies: np.ndarray, places: np.ndarray, targets: np.ndarray, tolerance: ArrayLike
    ) -> Rows:
        points = self.points(bodies, places)
        return Rows.within(tolerance, targets - points, self.point_jacobians(bodies, points))

    def face(self, body: str, rotation: np.ndarray, tolerance: ArrayLike) -> Rows:
        index = self.body(body)
        error = rotation_vector(rotation @ self.rotation(index).T)
        return Rows.within(tolerance, error, self.turn_jacobian(index))

    def stay_near(self, q: np.ndarray, tolerance: np.ndarray) -> Rows:
        return Rows.within(tolerance, q - self.data.qpos, np.eye(len(q)))

    def hold_club(self, distance: float, angle: float) -> Rows:
        palm, club = self.data.site("trail_palm"), self.data.site("trail_hand_on_club")
        turn = rotation_vector(club.xmat.reshape(3, 3) @ palm.xmat.reshape(3, 3).T)
        error = np.concatenate([club.xpos - palm.xpos, turn])
        return Rows.within(np.repeat([distance, angle], 3), error, self.grip_jacobian())

    def keep_limits(self, margin: float = 0.0) -> Rows:
        q = self.data.qpos
        error = np.clip(q, self.lower + margin, self.upper - margin) - q
        return Rows(_LIMIT_WEIGHT * error, _LIMIT_WEIGHT * np.diag(error != 0))

    def solve(
        self, start: np.ndarray, wishes: Callable[[], Iterable[Rows]], rounds: int = 60
    ) -> np.ndarray:
        """The pose near `start` that best meets `wishes`, by Levenberg and Marquardt's method."""
        q, damping = start, 1.0
        self.pose(q)
        rows = stacked(wishes())
        for _ in range(rounds):
            normal = rows.jacobian.T @ rows.jacobian + damping * np.eye(len(q))
            step = np.linalg.solve(normal, rows.jacobian.T @ rows.error)
            if (largest := np.abs(step).max()) < 2e-5:
                break
            tried = q + step * min(1, _LARGEST_STEP / largest)
            self.pose(tried)
            if (new := stacked(wishes())).error @ new.error < rows.error @ rows.error:
                q, rows, damping = tried, new, damping / 3
            else:
                damping = 8 * damping + 1
        self.pose(q)
        return q
