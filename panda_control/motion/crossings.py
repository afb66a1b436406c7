"""Whether the way of a move is still clear, and whether it crosses that of another arm."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence

import mujoco
import numpy as np

from panda_control.motion import sweep
from panda_control.motion.surroundings import CLOUD_NAME, SceneState, Surroundings
from panda_core.arms import Arm
from panda_core.collision.trees import Cloud
from panda_core.model import tcp_pose_in
from panda_core.scene import Scene
from panda_core.spatial import pose_from, position_and_quaternion


class Crossings:
    """Any thread may use it, also while a move is being planned. Its answers are in words.

    The `rows` of a way are the corners of straight lines, with seven columns for each of `arms`.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._scene: Scene | None = None
        self._arounds: dict[tuple[str, ...], Surroundings] = {}

    def situated(
        self,
        scene: Scene,
        state: SceneState | None,
        arms: Sequence[str],
        touch: Collection[str] = (),
        start: np.ndarray | None = None,
        cloud: Cloud | None = None,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> Surroundings:
        """Hold `lock` while you use it. With no `state`, `start` has the first arm's positions."""
        if scene is not self._scene:
            self._scene, self._arounds = scene, {}
        if not (around := self._arounds.get(key := tuple(arms))):
            around = self._arounds[key] = Surroundings(scene, *map(scene.arm, arms))
            around.attachments = scene.attachments
        around.cloud, around.checker.checkpoint = cloud, checkpoint
        start = state.qpos[scene.arm(arms[0]).qpos] if state else start
        assert start is not None
        # A body that the move may touch can have been removed since.
        around.situate(start, state, [name for name in touch if _exists(scene, name)])
        return around

    def obstacle(
        self,
        scene: Scene,
        state: SceneState | None,
        arms: Sequence[str],
        rows: np.ndarray,
        touch: Collection[str],
        start: np.ndarray | None = None,
        cloud: Cloud | None = None,
    ) -> str | None:
        """What the arms would run into."""
        with self.lock:
            around = self.situated(scene, state, arms, touch, start, cloud)
            around.ignore_a_handle()
            return sweep.obstacle_on(around, rows, room=0)

    def between(
        self,
        scene: Scene,
        state: SceneState,
        ours: Mapping[str, np.ndarray],
        theirs: Mapping[str, np.ndarray],
        touch: Collection[str],
    ) -> str | None:
        """What could touch, whenever each arm gets wherever on its rows, (n, 7)."""
        with self.lock:
            for arm, rows in ours.items():
                for other, other_rows in theirs.items():
                    around = self.situated(scene, state, (arm, other), touch)
                    if words := sweep.obstacle_between(around, rows, other_rows):
                        return words
        return None

    def moved(self, scene: Scene, state: SceneState, goals: Mapping[str, np.ndarray]) -> SceneState:
        """The state once these arms, with what they hold, are at their goals, (7,)."""
        model, qpos = scene.model, state.qpos.copy()
        for name, goal in goals.items():
            arm = scene.arm(name)
            with self.lock:
                held = np.unique(model.body_rootid[self.situated(scene, state, [name]).held > 0])
            qpos[arm.qpos[:7]] = goal
            if held.size:
                first, last = (_tcp(model, state, each, arm) for each in (state.qpos, qpos))
                for at in model.jnt_qposadr[model.body_jntadr[held]]:
                    pose = pose_from(state.qpos[at : at + 3], state.qpos[at + 3 : at + 7])
                    pose = last @ np.linalg.solve(first, pose)
                    qpos[at : at + 7] = np.r_[position_and_quaternion(pose)]
        return state._replace(qpos=qpos)


def _tcp(model: mujoco.MjModel, state: SceneState, qpos: np.ndarray, arm: Arm) -> np.ndarray:
    data = mujoco.MjData(model)
    data.qpos, data.mocap_pos, data.mocap_quat = qpos, state.mocap_pos, state.mocap_quat
    mujoco.mj_kinematics(model, data)
    return tcp_pose_in(data, arm)


def _exists(scene: Scene, name: str) -> bool:
    is_named = name in (CLOUD_NAME, *(arm.name for arm in scene.arms))
    return is_named or scene.is_taken(name) or scene.spec.geom(name) is not None
