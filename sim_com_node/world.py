"""Adds, moves and removes the objects of a running simulation."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.errors import CommandError
from panda_core.scene import Scene
from panda_core.scene.editing import carry_over
from panda_core.scene.room import require_room, require_room_for_joints
from panda_core.spatial import checked_pose, rotation_from_quaternion
from sim_com_node.loading import load
from sim_com_node.simulator import Simulator

_LARGEST_VALUE = 1e4  # Metres, m/s or rad/s.


class BodyState(NamedTuple):
    """Of a body's own frame, all in world axes. The quaternion is w, x, y, z."""

    position: np.ndarray
    quaternion: np.ndarray
    linear_velocity: np.ndarray = np.zeros(3)
    angular_velocity: np.ndarray = np.zeros(3)


class SimulatedWorld:
    """`lock` guards `simulator` against a thread that steps it. Compiling does not hold it."""

    def __init__(self, simulator: Simulator, lock: AbstractContextManager | None = None) -> None:
        self._simulator, self.lock = simulator, lock or nullcontext()

    @property
    def scene(self) -> Scene:
        return self._simulator.scene

    def change(self, scene: Scene, placed: str = "") -> None:
        """The object `placed` takes its pose from `scene`, and must have room there."""
        if scene is not self.scene:
            self._adopt(scene, [placed] if placed else [], is_new=not self.scene.is_taken(placed))

    def restore_objects(self, arms_stay: bool = False) -> None:
        """Take out what was added, and bring back what was removed or what was fixed elsewhere.

        If the arms stay, and are not reset next, what comes back must have room beside them.
        """
        now, original = self.scene, self.scene.original

        def comes_back(name: str) -> bool:
            if name not in now.objects:
                return True
            return now.is_fixed(name) and (now.start_pose(name) != original.start_pose(name)).any()

        if now is not original:
            self._adopt(original, list(filter(comes_back, original.objects)) if arms_stay else [])

    def detach_all(self) -> None:
        scene = self.scene
        for each in scene.attachments:
            scene = scene.detached(each.name, each.arm)
        self.change(scene)

    def state_of(self, name: str) -> BodyState:
        self.scene.require_object(name)
        with self.lock:
            model, data = self._simulator.model, self._simulator.data
            if (joint := self._free_joint(name)) is not None:
                qpos, qvel = joint.qpos.copy(), joint.qvel.copy()
                # A free joint keeps its angular velocity in the body's axes.
                spin = rotation_from_quaternion(qpos[3:]) @ qvel[3:]
                return BodyState(qpos[:3], qpos[3:], qvel[:3], spin)
            mujoco.mj_kinematics(model, data)
            return BodyState(data.body(name).xpos.copy(), data.body(name).xquat.copy())

    def set_twist(self, name: str, linear: np.ndarray, angular: np.ndarray) -> None:
        """In world axes. The body stays where it is."""
        self.scene.require_object(name)
        if (joint := self._free_joint(name)) is None:
            raise CommandError(f"'{name}' has no free joint, so it takes no twist")
        if not np.all(np.abs([linear, angular]) <= _LARGEST_VALUE):
            raise CommandError(f"a twist must be finite and within ±{_LARGEST_VALUE:g}")
        with self.lock:
            joint.qvel[:] = *linear, *(angular @ rotation_from_quaternion(joint.qpos[3:]))
            self._simulator.refresh()

    def set_state(self, name: str, state: BodyState) -> None:
        """Only a body with a free joint takes the velocities."""
        self.scene.require_object(name)
        for field, values in state._asdict().items():
            if not np.all(np.abs(values) <= _LARGEST_VALUE):
                raise CommandError(
                    f"{field} must be finite and within ±{_LARGEST_VALUE:g}: {values}"
                )
        pose = checked_pose(state.position, state.quaternion, _LARGEST_VALUE)
        quaternion = np.divide(state.quaternion, np.linalg.norm(state.quaternion))
        if self._simulator.model.body(name).mocapid[0] < 0 and self._free_joint(name) is None:
            self.change(self.scene.with_pose(name, pose), name)
            return
        with self.lock:
            model, trial = self.scene.model, self._copy_of_state(self.scene.model)
            _put(model, trial, name, state.position, quaternion)
            require_room(self.scene, trial, name)
            _put(model, self._simulator.data, name, state.position, quaternion)
            if (joint := self._free_joint(name)) is not None:
                joint.qvel[:] = *state.linear_velocity, *(state.angular_velocity @ pose[:3, :3])
            self._simulator.refresh()
            self._simulator.placings += 1
        self.change(self.scene.detached(name))

    def set_joints(self, positions: Mapping[str, float]) -> None:
        """Put hinges and slides of the scene's own at rest at these positions, all or none."""
        with self.lock:
            require_room_for_joints(self.scene, self._copy_of_state(self.scene.model), positions)
            for name, position in positions.items():
                state = self._simulator.data.joint(self.scene.own_joint(name))
                state.qpos, state.qvel = position, 0
            self._simulator.refresh()
            self._simulator.placings += 1

    def _adopt(self, scene: Scene, placed: list[str], is_new: bool = False) -> None:
        loaded = load(scene, self._simulator.settings)
        with self.lock:
            trial = self._copy_of_state(scene.model)
            for name in placed:
                _zero_own_joints(scene.model, trial, name)
                require_room(scene, trial, name, is_new)
            self._simulator.adopt(loaded)
            for name in placed:
                _zero_own_joints(scene.model, self._simulator.data, name)
            self._simulator.refresh()

    def _free_joint(self, name: str) -> mujoco.MjData | None:
        model = self._simulator.model
        joint = model.body(name).jntadr[0]
        is_free = joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
        return self._simulator.data.joint(joint) if is_free else None

    def _copy_of_state(self, model: mujoco.MjModel) -> mujoco.MjData:
        data = mujoco.MjData(model)
        carry_over(self._simulator.model, self._simulator.data, model, data)
        return data


def _put(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    name: str,
    position: np.ndarray,
    quaternion: np.ndarray,
) -> None:
    """For a mocap body, or one with a free joint."""
    if (mocap := model.body(name).mocapid[0]) >= 0:
        data.mocap_pos[mocap], data.mocap_quat[mocap] = position, quaternion
    else:
        data.joint(model.body(name).jntadr[0]).qpos[:] = *position, *quaternion


def _zero_own_joints(model: mujoco.MjModel, data: mujoco.MjData, name: str) -> None:
    """An object that a joint joins to the world is at the scene's pose only if that is at zero."""
    for joint in map(data.joint, np.flatnonzero(model.jnt_bodyid == model.body(name).id)):
        joint.qpos[:] = model.qpos0[model.jnt_qposadr[joint.id] :][: len(joint.qpos)]
        joint.qvel[:] = 0
