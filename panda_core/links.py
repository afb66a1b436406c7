"""An arm's poses and torques for many samples at once, which timing needs by the hundred."""

import numpy as np

from panda_core.dynamics import Dynamics
from panda_core.kernels import links as kernels
from panda_core.kernels.formula import WIDTH


class Links:
    """The same arm as `arm`, with the payload that it has at each call. It is for one thread."""

    def __init__(self, arm: Dynamics) -> None:
        self.robot, self.damping, self._dynamics = arm.robot, arm.damping, arm
        self._arm, self._links = np.zeros(1, kernels.ARM), np.zeros(7, kernels.LINK)
        self._payload: tuple[float, ...] | None = None

    def tcp_poses(self, rows: np.ndarray) -> np.ndarray:
        """(n, 4, 4), for rows of seven angles."""
        self._follow_payload()
        poses = np.empty((len(rows), 4, 4))
        kernels.tcp_poses(self._arm, self._links, np.array(rows, float, order="C"), poses)
        return poses

    def effort(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The torques, (7, n), for positions, velocities and accelerations, (3, 7, n).

        With them come the TCP's linear and angular velocity, and then acceleration, (2, 2, 3, n).
        Both have single precision.
        """
        self._follow_payload()
        count = samples.shape[2]
        lanes = -(-count // WIDTH) * WIDTH
        motion, effort = np.zeros((3, 7, lanes), "f4"), np.empty((19, lanes), "f4")
        motion[:, :, :count] = samples
        kernels.inverse_dynamics(
            self._arm, self._links, motion.view(kernels.EIGHT), effort.view(kernels.EIGHT)
        )
        return effort[:7, :count], effort[7:].reshape(2, 2, 3, -1)[..., :count]

    def task_dynamics(self, motion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For positions, velocities and accelerations, (3, n, 7), in double precision.

        It gives the torques without damping, (n, 7), and the TCP's poses and Jacobians.
        """
        self._follow_payload()
        count = motion.shape[1]
        results = np.empty((count, 7)), np.empty((count, 4, 4)), np.empty((count, 6, 7))
        kernels.task_dynamics(self._arm, self._links, motion, *results)
        return results

    def _follow_payload(self) -> None:
        if self._payload == (arm := self._dynamics).payload:
            return
        self._payload, links = arm.payload, self._links
        anchors, axes = arm.update(np.zeros(7)).joint_axes()
        frames = _frames_about(anchors, axes)
        inverses = np.linalg.inv(frames)
        origins = [frames[0], *(inverses @ [*frames[1:], arm.tcp_pose()])]
        columns = np.transpose(origins, (0, 2, 1))[:, :, :3]
        links["origin"], self._arm["tcp"] = columns[:7], columns[7]
        self._arm["gravity"] = arm.model.opt.gravity
        links["armature"], links["damping"] = arm.armature, arm.damping
        links["mass"], centres, inertias = arm.link_inertias()
        turns = inverses[:, :3, :3]
        links["centre"] = (turns @ (centres - anchors)[:, :, None])[:, :, 0]
        links["inertia"] = turns @ inertias @ turns.transpose(0, 2, 1)


def _frames_about(origins: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Poses, (n, 4, 4), whose z axes are `axes`."""
    across = np.cross(np.eye(3)[np.abs(axes).argmin(axis=1)], axes)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = np.tile(np.eye(4), (len(axes), 1, 1))
    frames[:, :3] = np.stack([across, np.cross(axes, across), axes, origins], axis=2)
    return frames
