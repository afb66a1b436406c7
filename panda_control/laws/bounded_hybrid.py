"""Hybrid joint impedance for a real arm, on which the largest speeds, force and moment hold."""

import numpy as np

from panda_control.laws.hybrid import DROID_GAINS, FlangeJacobian, frequency_of
from panda_control.laws.joint_target import JointTargetImpedance
from panda_control.laws.law import Arms
from panda_control.settings import ControllerSettings
from panda_core.robot import READY


class BoundedHybridImpedance(JointTargetImpedance):
    """The springs and dampers of `HybridImpedance`, on the set-point of `JointTargetImpedance`.

    It is for one arm, and its gains are `hybrid_gains`.
    """

    name = "hybrid_impedance"

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        self.hybrid_gains, self._flange = DROID_GAINS, FlangeJacobian(arm)
        self._jacobian = self._flange(arm)
        super().__init__(arm, gains, start)

    def set_gains(self, gains: ControllerSettings) -> None:
        self.own_gains = self.hybrid_gains[:2]
        super().set_gains(gains)
        self.frequency = frequency_of(self.hybrid_gains)

    def along_springs(self, way: np.ndarray) -> np.ndarray:
        return way

    def spring(self, stretch: np.ndarray) -> np.ndarray:
        stiffness = self.hybrid_gains.cartesian_stiffness
        return super().spring(stretch) + self._at_flange(stiffness, stretch)

    def damper(self, dq: np.ndarray) -> np.ndarray:
        return super().damper(dq) + self._at_flange(self.hybrid_gains.cartesian_damping, dq)

    def _pull(self, arm: Arms, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        self._jacobian = self._flange(arm)
        return super()._pull(arm, q, dq, dt)

    def _at_flange(self, gains: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return (gains * self._jacobian.dot(vector)).dot(self._jacobian)
