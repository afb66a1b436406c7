"""The robot's two internal controllers. Franka publishes their stiffnesses, but not their laws."""

import numpy as np

from panda_bridge.virtual.fci.reference import Reference, displacement
from panda_core.dynamics import Dynamics, wrench_from_torques
from panda_core.robot import frozen

# For each stiffness, the damping is that which halves the critical one with these masses.
_JOINT_MASSES = frozen(1.5, 1.5, 1, 1, 0.1, 0.1, 0.1)
_CARTESIAN_MASSES = frozen(10, 10, 10, 0.1, 0.1, 0.1)
_ELBOW_STIFFNESS, _ELBOW_DAMPING = 300.0, 15.0


class Impedance:
    """Each law gives torques on top of gravity. `arm` has its TCP at the stiffness frame."""

    def __init__(self, reference: Reference, arm: Dynamics) -> None:
        self._reference, self._arm = reference, arm
        self.joint_stiffness = frozen(3000, 3000, 3000, 2500, 2500, 2000, 2000)
        self.cartesian_stiffness = frozen(3000, 3000, 3000, 300, 300, 300)

    def in_joints(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        (wanted, velocity, _), stiffness = self._reference.joints, self.joint_stiffness
        damping = np.sqrt(stiffness * _JOINT_MASSES)
        return self._feedforward() + stiffness * (wanted - q) + damping * (velocity - dq)

    def in_space(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """The springs lie along the axes of the stiffness frame."""
        (wanted, velocity, _), stiffness = self._reference.joints, self.cartesian_stiffness
        goal = self._arm.update(wanted).tcp_pose()
        jacobian, axes = self._arm.update(q).jacobian(), goal[:3, :3]
        errors = np.array([displacement(self._arm.tcp_pose(), goal), jacobian @ (velocity - dq)])
        error, rate = (errors.reshape(4, 3) @ axes).reshape(2, 6)
        wrench = stiffness * error + np.sqrt(stiffness * _CARTESIAN_MASSES) * rate
        wrench = (wrench.reshape(2, 3) @ axes.T).ravel()
        elbow = _ELBOW_STIFFNESS * (wanted - q) + _ELBOW_DAMPING * (velocity - dq)
        its_wrench = wrench_from_torques(jacobian, elbow)
        return self._feedforward() + elbow + (wrench - its_wrench) @ jacobian

    def _feedforward(self) -> np.ndarray:
        arm, (_, velocity, acceleration) = self._reference.arm, self._reference.joints
        return arm.inverse(acceleration) + arm.friction(velocity)
