"""Adds, moves and removes the objects of a running simulation."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import subtree
from panda_core.errors import CommandError
from panda_core.scene import Scene
from panda_core.scene.editing import carry_over
from panda_core.spatial import checked_pose, rotation_from_quaternion
from sim_com_node.loading import Loaded, load
from sim_com_node.simulator import Simulator

_LARGEST_VALUE = 1e4  # Metres, m/s or rad/s.
_DEEPEST_OVERLAP = 0.002  # Metres. From deeper, the contact would throw the arm.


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
        """The object `placed` takes its pose from `scene`, and must then be clear of the arms."""
        loaded = load(scene, self._simulator.settings)
        with self._lock:
            if placed:
                self._require_clear_of_arms(loaded, placed)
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
                joint.qpos[:] = *state.position, *quaternion
                joint.qvel[:] = *state.linear_velocity, *(state.angular_velocity @ pose[:3, :3])
                self._simulator.refresh()
        elif mocap >= 0:
            with self._lock:
                data.mocap_pos[mocap], data.mocap_quat[mocap] = state.position, quaternion
                self._simulator.refresh()
        else:
            self.change(self.scene.with_pose(name, pose), name)

    def _free_joint(self, name: str) -> mujoco.MjData | None:
        model = self._simulator.model
        joint = model.body(name).jntadr[0]
        is_free = joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
        return self._simulator.data.joint(joint) if is_free else None

    def _require_clear_of_arms(self, loaded: Loaded, name: str) -> None:
        model, data = loaded.model, mujoco.MjData(loaded.model)
        carry_over(self._simulator.model, self._simulator.data, model, data)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        deep = data.contact.geom[data.contact.dist < -_DEEPEST_OVERLAP]
        touching = model.geom_bodyid[deep[(deep >= 0).all(axis=1)]]
        others = touching[:, ::-1][np.isin(touching, subtree(model, [model.body(name).id]))]
        for arm in loaded.scene.arms:
            for body in np.intersect1d(others, arm.bodies):
                raise CommandError(
                    f"{name} would be inside {model.body(body).name}; put it clear of the arm"
                )
