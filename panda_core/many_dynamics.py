"""`Dynamics` for many arms at once, compiled."""

from typing import Any

import numpy as np

from panda_core.dynamics import Dynamics
from panda_core.links import Links
from panda_core.scene import Scene


class ManyDynamics:
    """The dynamics of a scene's arm. Every argument and result has a first axis of `count`."""

    def __init__(self, count: int, *, scene: Scene | str = "panda.xml") -> None:
        self._scene = scene = Scene.of(scene)
        arm = Dynamics(scene)
        self.robot, self.own_model, self.gripper = arm.robot, arm.model, scene.arm().gripper
        self.damping, self.tcp_in_flange = arm.damping, arm.tcp_in_flange
        self._links, self._motion = Links(arm), np.zeros((3, count, 7))
        self.update(arm.robot.ready)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._motion.shape[1], self._scene)

    def update(self, q: np.ndarray, dq: np.ndarray | float = 0.0) -> "ManyDynamics":
        self._motion[0], self._motion[1] = q, dq
        self._bias, self._poses, self._jacobians = self._links.task_dynamics(self._motion)
        return self

    def inverse(self, ddq: np.ndarray) -> np.ndarray:
        motion = self._motion.copy()
        motion[2] = ddq
        return self._links.task_dynamics(motion)[0] + self.damping * motion[1]

    def bias(self) -> np.ndarray:
        return self._bias.copy()

    def jacobian(self) -> np.ndarray:
        return self._jacobians.copy()

    def tcp(self) -> tuple[np.ndarray, np.ndarray]:
        return self._poses[:, :3, 3], self._poses[:, :3, :3]


def _restore(count: int, scene: Scene) -> ManyDynamics:
    return ManyDynamics(count, scene=scene)
