"""Adds, moves and removes the objects of a running simulation."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import subtree
from panda_core.collision import deep_overlap
from panda_core.errors import CommandError
from panda_core.scene import Scene
from panda_core.scene.editing import carry_over
from panda_core.spatial import checked_pose, rotation_from_quaternion
from sim_com_node.loading import load
from sim_com_node.simulator import Simulator

_LARGEST_VALUE = 1e4  # Metres, m/s or rad/s.
_DEEPEST_IN_AN_ARM, _DEEPEST_ELSEWHERE = 0.002, 0.01  # Metres.


class BodyState(NamedTuple):
    """Of a body's own frame, all in world axes. The quaternion is w, x, y, z."""

    position: np.ndarray
    quaternion: np.ndarray
    linear_velocity: np.ndarray = np.zeros(3)
    angular_velocity: np.ndarray = np.zeros(3)


class SimulatedWorld:
    """`lock` guards `simulator` against a thread that steps it. Compiling does not hold it."""

    def __init__(self, simulator: Simulator, lock: AbstractContextManager | None = None) -> None:
        self._simulator, self._lock = simulator, lock or nullcontext()

    @property
    def scene(self) -> Scene:
        return self._simulator.scene

    def change(self, scene: Scene, placed: str = "") -> None:
        """The object `placed` takes its pose from `scene`, and must have room there."""
        loaded = load(scene, self._simulator.settings)
        with self._lock:
            if placed:
                is_new = not self.scene.is_taken(placed)
                _require_room(scene, self._copy_of_state(scene.model), placed, is_new)
            self._simulator.adopt(loaded)

    def restore_objects(self) -> None:
        """Take out what was added, and bring back what was removed or what was fixed elsewhere."""
        if self.scene is not self.scene.original:
            self.change(self.scene.original)

    def state_of(self, name: str) -> BodyState:
        self.scene.require_object(name)
        with self._lock:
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
        with self._lock:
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
        data, mocap = self._simulator.data, self._simulator.model.body(name).mocapid[0]
        if (joint := self._free_joint(name)) is not None:
            with self._lock:
                trial = self._copy_of_state(self.scene.model)
                trial.joint(joint.id).qpos[:] = place = *state.position, *quaternion
                _require_room(self.scene, trial, name, is_new=False)
                joint.qpos[:] = place
                joint.qvel[:] = *state.linear_velocity, *(state.angular_velocity @ pose[:3, :3])
                self._simulator.refresh()
        elif mocap >= 0:
            with self._lock:
                data.mocap_pos[mocap], data.mocap_quat[mocap] = state.position, quaternion
                self._simulator.refresh()
        else:
            self.change(self.scene.with_pose(name, pose), name)

    def set_joints(self, positions: Mapping[str, float]) -> None:
        """Put hinges and slides of the scene's own at rest at these positions, all or none."""
        joints = {name: self.scene.own_joint(name, value) for name, value in positions.items()}
        with self._lock:
            for name, joint in joints.items():
                state = self._simulator.data.joint(joint)
                state.qpos, state.qvel = positions[name], 0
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


def _require_room(scene: Scene, data: mujoco.MjData, name: str, is_new: bool) -> None:
    """From inside an arm, it would throw that. A loose one would itself be thrown by anything."""
    model = scene.model
    own = subtree(model, [model.body(name).id])
    arms = np.array([body for arm in scene.arms for body in arm.bodies], int)
    overlap = deep_overlap(model, data, own, arms, _DEEPEST_IN_AN_ARM)
    if is_new and not scene.is_fixed(name):
        others = np.setdiff1d(np.arange(model.nbody), own)
        overlap = overlap or deep_overlap(model, data, own, others, _DEEPEST_ELSEWHERE)
    if overlap:
        raise CommandError(f"at that pose, {overlap}; a shape's pose is that of its centre")
