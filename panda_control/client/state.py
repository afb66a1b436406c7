"""`ArmState`: one instant of an arm, as `arm.state` and a control law get it."""

import threading
from types import SimpleNamespace
from typing import Any

import numpy as np

from panda_control.controller.wrench_estimate import wrench_behind
from panda_control.errors import PlanningError
from panda_control.motion.postures import Postures
from panda_control.samples import Sample
from panda_core.dynamics import Dynamics
from panda_core.scene import Scene
from panda_core.spatial import brief
from trac_ik_py import TracIKError


class ArmModel:
    """An arm's kinematics and dynamics, for any thread that holds `lock`."""

    def __init__(self, scene: Scene, arm: str) -> None:
        self.scene, self.lock = scene, threading.Lock()
        self._arm = Dynamics(scene, arm=arm)
        self._sample: Sample | None = None
        self._postures: Postures | None = None
        self._solving = threading.Lock()

    def at(self, sample: Sample) -> Dynamics:
        """The dynamics in that state, with its payload."""
        arm = self._arm
        if sample is not self._sample:
            self._sample = None  # In case Ctrl-C cuts the rest short.
            if sample.payload != arm.payload:
                arm.set_payload(sample.payload[0], sample.payload[1:])
            arm.update(sample.position[:7], sample.velocity[:7])
            self._sample = sample
        return arm

    def fk(self, q: np.ndarray) -> np.ndarray:
        """(4, 4) for angles (7,), and (n, 4, 4) for rows of them."""
        if q.ndim > 1:
            return np.array([self.fk(row) for row in q]).reshape(-1, 4, 4)
        with self.lock:
            self._sample = None
            return self._arm.update(q).tcp_pose()

    def ik(self, pose: np.ndarray, near: np.ndarray) -> np.ndarray:
        """A point keeps the orientation that the hand has at `near`."""
        if pose.size == 3:
            point, pose = pose, self.fk(near)
            pose[:3, 3] = point
        with self._solving:
            if not self._postures:
                with self.lock:
                    self._sample, self._postures = None, Postures(self._arm)
            try:
                found = self._postures.nearest(near, pose)
                return self._postures.all(near, pose)[0] if found is None else found
            except TracIKError as error:
                raise PlanningError(str(error)) from None


class ArmState:
    """The state of an arm at one instant.

    A state never changes, and each array that you read is your own copy.

    Poses, twists and wrenches are the TCP's, in the base's frame, with the linear part first. The
    dynamics include the tool and the declared payload, and are computed when you read them.
    """

    __slots__ = "_model", "_sample"

    def __init__(self, sample: Sample, model: ArmModel) -> None:
        self._sample, self._model = sample, model

    @property
    def time(self) -> float:
        """The seconds on the arm's clock."""
        return self._sample.time

    @property
    def q(self) -> np.ndarray:
        """The joint angles, (7,)."""
        return self._sample.position[:7].copy()

    @property
    def dq(self) -> np.ndarray:
        """The joint velocities, (7,)."""
        return self._sample.velocity[:7].copy()

    @property
    def tau(self) -> np.ndarray:
        """The measured joint torques, gravity included, (7,)."""
        return self._sample.effort[:7].copy()

    @property
    def tau_external(self) -> np.ndarray:
        """The estimated external joint torques, (7,)."""
        return self._estimate() - self._sample.tare @ self.jacobian

    @property
    def pose(self) -> np.ndarray:
        """The TCP's pose, (4, 4)."""
        with (model := self._model).lock:
            return model.at(self._sample).tcp_pose()

    @property
    def twist(self) -> np.ndarray:
        """The TCP's linear and angular velocity, (6,)."""
        return self.jacobian @ self._sample.velocity[:7]

    @property
    def wrench(self) -> np.ndarray:
        """The estimated external wrench, (6,)."""
        return wrench_behind(self._estimate(), self.jacobian) - self._sample.tare

    @property
    def jacobian(self) -> np.ndarray:
        """The Jacobian, (6, 7), which turns `dq` into `twist`."""
        with (model := self._model).lock:
            return model.at(self._sample).jacobian()

    @property
    def mass_matrix(self) -> np.ndarray:
        """The mass matrix, (7, 7), with the motors' inertia."""
        with (model := self._model).lock:
            return model.at(self._sample).mass_matrix()

    @property
    def coriolis(self) -> np.ndarray:
        """The Coriolis and centrifugal torques, (7,)."""
        with (model := self._model).lock:
            return model.at(self._sample).coriolis()

    @property
    def gravity(self) -> np.ndarray:
        """The torques that carry the arm's weight, (7,).

        A control law leaves them out.
        """
        with (model := self._model).lock:
            return model.at(self._sample).gravity()

    def __repr__(self) -> str:
        fastest = np.abs(self.dq).max()
        return (
            f"<ArmState at {self.time:.3f} s: q {brief(self.q)} rad, TCP "
            f"{brief(self.pose[:3, 3])} m, fastest joint {fastest:.3f} rad/s>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return as_values(self)

    def _estimate(self) -> np.ndarray:
        return np.zeros(7) if self._sample.external is None else self._sample.external


def as_values(holder: object) -> tuple[Any, ...]:
    """For `__reduce__`: a copy or a pickle has the values, as the model stays in this process."""
    names = [name for name, each in vars(type(holder)).items() if isinstance(each, property)]
    return SimpleNamespace, (), {name: getattr(holder, name) for name in names}
