"""Where loose objects are around a real arm, which has no way to see them."""

import numpy as np

from panda_control.motion.planner import Planner
from panda_control.motion.surroundings import SceneState
from panda_core.model import start_of
from panda_core.spatial import position_and_quaternion

_TOLERANCE = 0.005  # Metres between a finger and an object that it is taken to hold.


class AssumedObjects:
    """They are where the scene has them, unless this client's hand has taken them elsewhere."""

    def __init__(self) -> None:
        self._moved: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # As told, and as believed.
        self._held, self._in_tcp = "", np.eye(4)

    def situation(self, planner: Planner, q: np.ndarray) -> SceneState:
        scene, data = planner.scene, start_of(planner.scene.model)
        self._carry(planner, q)
        for name, (told, pose) in list(self._moved.items()):
            if name in scene.objects and np.array_equal(told, scene.start_pose(name)):
                joint = data.joint(scene.model.body(name).jntadr[0])
                joint.qpos = np.r_[position_and_quaternion(pose)]
            else:
                del self._moved[name]
        self._held = self._held if self._held in self._moved else ""
        return SceneState.of(data, self._held)

    def grasp(self, planner: Planner, q: np.ndarray) -> None:
        planner.situation = self.situation(planner, q)
        if not self._held and (name := planner.held(q, _TOLERANCE)):
            told = planner.scene.start_pose(name)
            _, pose = self._moved.setdefault(name, (told, told))
            self._held, self._in_tcp = name, np.linalg.solve(_tcp(planner, q), pose)

    def let_go(self, planner: Planner, q: np.ndarray) -> None:
        self._carry(planner, q)
        self._held = ""

    def _carry(self, planner: Planner, q: np.ndarray) -> None:
        if self._held:
            self._moved[self._held] = self._moved[self._held][0], _tcp(planner, q) @ self._in_tcp


def _tcp(planner: Planner, q: np.ndarray) -> np.ndarray:
    return planner.arm.base_pose @ planner.tcp_pose(q)
