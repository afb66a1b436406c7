"""A task's scene, simulated many times: where its arm and its objects are."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ModelError, ParameterError
from panda_core.learning.simulations import Simulations
from panda_core.model import start_of
from panda_core.scene import Scene
from panda_core.scene.notes import tell_once
from panda_core.spatial import quaternion_of
from panda_envs.seals import Seals
from panda_envs.settings import EnvSettings
from panda_envs.task import ArmTask, Thing
from sim_com_node.suction import add_seals

_LONGEST_TIMESTEP = 0.001
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


def scene_of(task: ArmTask, settings: EnvSettings) -> Scene:
    scene = Scene(settings.model, settings.robot, settings.tool, settings.joints)
    tell_once(scene.file, scene.notes)
    scene.arm().require_motors()
    if task.uses_hand and not scene.arm().gripper:
        raise ParameterError(f"{type(task).__name__} needs the tool `hand`, or another gripper")
    for name in task.objects:
        scene.require_object(name)
    for name in task.object_joints:
        scene.own_joint(name)
    return scene


class Stage:
    """Poses that go in and out are in the frame of the arm's base."""

    def __init__(
        self, scene: Scene, task: ArmTask, count: int, threads: int, period: float
    ) -> None:
        """`substeps` of the physics make up one `period` of the control law."""
        add_seals(spec := scene.spec.copy(), scene.model, scene.arms)
        self.arm, model = scene.arm(), spec.compile()
        asked = model.opt.timestep
        model.opt.timestep = _LONGEST_TIMESTEP / math.ceil(_LONGEST_TIMESTEP / model.opt.timestep)
        if not math.isclose(asked, step := model.opt.timestep):
            tell_once(scene.file, [f"shortened the time step from {asked:g} s to {step:g} s"])
        self.substeps = math.ceil(period / step - 1e-6)
        if not math.isclose(self.substeps * step, period):
            model.opt.timestep = period / self.substeps
        if model.body_gravcomp[self.arm.bodies].any():
            tell_once(scene.file, ["turned the arm's gravcomp off, since its motors carry it"])
        model.body_gravcomp[self.arm.bodies] = 0
        self.simulations = Simulations(model, count, threads)
        has_cup = self.arm.gripper and self.arm.gripper.cup
        self.seals = Seals(self.simulations, self.arm) if has_cup else None
        self.sizes = {name: np.ones(count) for name in task.objects}
        self._joints = {name: model.joint(name).qposadr[0] for name in task.object_joints}
        self._start = np.empty(mujoco.mj_stateSize(model, _STATE))
        mujoco.mj_getState(model, start_of(model), self._start, _STATE)
        self._axes, self._origin = self.arm.base_pose[:3, :3], self.arm.base_pose[:3, 3]
        # A quaternion in the base's frame, as a row, times this is that in the world.
        w, x, y, z = quaternion_of(self._axes)
        self._turn = np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])

    @property
    def q(self) -> np.ndarray:
        return self.simulations.qpos[:, self.arm.qpos[0] :][:, :7]

    @property
    def dq(self) -> np.ndarray:
        return self.simulations.qvel[:, self.arm.dofs[0] :][:, :7]

    @property
    def fingers(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions and the velocities of the gripper's joints."""
        simulations, arm = self.simulations, self.arm
        return simulations.qpos[:, arm.qpos[7:]], simulations.qvel[:, arm.dofs[7:]]

    @property
    def width(self) -> np.ndarray:
        positions, gripper = self.fingers[0], self.arm.gripper
        return gripper.encoder_gap(positions) if gripper else np.zeros(len(positions))

    def reset(self, ids: np.ndarray) -> None:
        self.simulations.state[ids] = self._start
        self.simulations.time[ids] = 1  # From zero, a divergence would not set the clock back.
        if self.seals:
            self.seals.reset(ids)

    def in_world(self, point: ArrayLike) -> np.ndarray:
        return self._axes @ point + self._origin

    def place(self, index: int, name: str, place: ArrayLike) -> None:
        """An object at x, y, z and yaw, or one of the observed joints at a position."""
        if not np.ndim(place):
            self.simulations.qpos[index, self._joints[name]] = place
            return
        x, y, z, yaw = np.asarray(place, float)
        position, quaternion, _ = self._views(name)
        position[index] = self.in_world((x, y, z))
        quaternion[index] = (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)) @ self._turn

    def lift(self, ids: np.ndarray, name: str, heights: np.ndarray) -> None:
        self._views(name)[0][ids, 2] += heights

    def things(self) -> Mapping[str, Thing]:
        things, axes = {}, self._axes
        for name, size in self.sizes.items():
            position, quaternion, velocity = self._views(name)
            position, quaternion = (position - self._origin) @ axes, quaternion @ self._turn.T
            things[name] = Thing(position, quaternion, velocity @ axes, size)
        return things

    def object_joints(self) -> Mapping[str, np.ndarray]:
        return {name: self.simulations.qpos[:, at].copy() for name, at in self._joints.items()}

    def _views(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of its position, quaternion and velocity."""
        simulations, model = self.simulations, self.simulations.model
        body = model.body(name)
        if (mocap := body.mocapid[0]) >= 0:
            still = np.zeros((simulations.nsim, 3))
            return simulations.mocap_pos[:, mocap], simulations.mocap_quat[:, mocap], still
        if (body.jntnum[0], body.dofnum[0]) != (1, 6):
            raise ModelError(f'give the object {name} a <freejoint/>, or mocap="true"')
        pose = simulations.qpos[:, model.jnt_qposadr[body.jntadr[0]] :]
        return pose[:, :3], pose[:, 3:7], simulations.qvel[:, body.dofadr[0] :][:, :3]
