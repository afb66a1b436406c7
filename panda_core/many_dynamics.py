"""`Dynamics` for many arms at once, on MuJoCo's threads."""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from panda_core.dynamics import Dynamics
from panda_core.kernels.jit import array_function
from panda_core.scene import Scene
from panda_core.scene.mjcf import arm_alone
from panda_core.spatial import pose_from, position_and_quaternion

_FORCES = int(mujoco.mjtStage.mjSTAGE_VEL)
_TCP = 0  # The only site of an arm's own model.


@array_function
def _jacobians(axes: np.ndarray, anchors: np.ndarray, points: np.ndarray) -> np.ndarray:
    result = np.empty((len(points), 6, 7))
    for arm in range(len(points)):
        for joint in range(7):
            x, y, z = axes[arm, joint, 0], axes[arm, joint, 1], axes[arm, joint, 2]
            a = points[arm, 0] - anchors[arm, joint, 0]
            b = points[arm, 1] - anchors[arm, joint, 1]
            c = points[arm, 2] - anchors[arm, joint, 2]
            for row, value in enumerate((y * c - z * b, z * a - x * c, x * b - y * a, x, y, z)):
                result[arm, row, joint] = value
    return result


def _chain_of(arm: Dynamics, scene: Scene) -> mujoco.MjModel:
    """With the open fingers and all else that is fixed merged into the links, which is faster."""
    spec = mujoco.MjSpec.from_string(arm_alone(scene.model, arm.arm))
    data = mujoco.MjData(scene.model)
    data.qpos[arm.arm.qpos[7:]] = arm.arm.gripper.opened if arm.arm.gripper else ()
    mujoco.mj_kinematics(scene.model, data)
    for joint in list(spec.joints)[7:]:
        body = scene.model.jnt_bodyid[scene.model.joint(joint.name).id]
        parent, own = (
            pose_from(data.xpos[each], data.xquat[each])
            for each in (scene.model.body_parentid[body], body)
        )
        joint.parent.pos, joint.parent.quat = position_and_quaternion(np.linalg.solve(parent, own))
        spec.delete(joint)
    spec.compiler.fusestatic = True
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    return spec.compile()


class ManyDynamics:
    """Of a scene's arm. Every argument and result has a first axis of `count`."""

    def __init__(self, count: int, threads: int = 0, scene: Scene | str = "panda.xml") -> None:
        self._scene = scene = Scene.of(scene)
        arm = Dynamics(scene)
        model, self.robot = _chain_of(arm, scene), arm.robot
        self.own_model, self.gripper = arm.model, scene.arm().gripper
        self.tcp_in_flange = arm.tcp_in_flange
        self._batch = batch = Batch(model, count, threads)
        batch.qpos[:] = arm.robot.ready
        self.damping = model.dof_damping[:7]
        self._bias, self._sparse_mass = batch.bind("qfrc_bias")[:, :7], batch.bind("M")
        self._anchors, self._axes = batch.bind("xanchor")[:, :7], batch.bind("xaxis")[:, :7]
        self._position = batch.bind("site_xpos")[:, _TCP]
        self._rotation = batch.bind("site_xmat")[:, _TCP].reshape(count, 3, 3)
        # In a chain, MuJoCo's row i of M holds the columns 0 to i.
        rows, columns = np.indices((7, 7))
        self._dense = model.M_rowadr[np.maximum(rows, columns)] + np.minimum(rows, columns)
        self._q, self._dq = batch.qpos[:, :7], batch.qvel[:, :7]
        self.update(self._q)

    def __reduce__(self) -> tuple[Any, ...]:
        return ManyDynamics, (self._batch.nsim, self._batch.nthread, self._scene)

    def update(self, q: np.ndarray, dq: np.ndarray | float = 0.0) -> "ManyDynamics":
        self._q[:], self._dq[:] = q, dq
        self._batch.forward(stage=_FORCES)
        return self

    def inverse(self, ddq: np.ndarray) -> np.ndarray:
        inertial = (self._sparse_mass[:, self._dense] @ ddq[..., None])[..., 0]
        return inertial + self._bias + self.damping * self._dq

    def bias(self) -> np.ndarray:
        return self._bias.copy()

    def jacobian(self) -> np.ndarray:
        return _jacobians(self._axes, self._anchors, self._position)

    def tcp(self) -> tuple[np.ndarray, np.ndarray]:
        """The next `update` overwrites them."""
        return self._position, self._rotation
