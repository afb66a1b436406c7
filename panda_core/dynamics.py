"""Terms of the equation of motion, computed by MuJoCo on data of their own."""

from collections.abc import Sequence
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ParameterError
from panda_core.friction import DryFriction, bound_for_hardware
from panda_core.model import start_of
from panda_core.paths import PANDA_MJCF
from panda_core.payload import PayloadSettings
from panda_core.robot import FLANGE_OFFSET
from panda_core.scene import Scene
from panda_core.scene.mjcf import arm_alone
from panda_core.spatial import pose_from, quaternion_of, rotation_from_quaternion

PAYLOAD_GYRATION = 0.03  # Metres. A payload is taken to be a compact lump.
EQUATION_TERMS = "inertial", "bias", "actuator", "passive", "applied", "constraint"
_TCP = 0  # The only site of an arm's own model.
_IDENTITY = np.eye(6)


def _damped(jacobian: np.ndarray, values: np.ndarray, damping: float) -> np.ndarray:
    """(J Jᵀ + λ² I)⁻¹ times the values, which is finite at a singularity."""
    return np.linalg.solve(jacobian @ jacobian.T + damping**2 * _IDENTITY, values)


def wrench_from_torques(
    jacobian: np.ndarray, torques: np.ndarray, damping: float = 1e-3
) -> np.ndarray:
    """The force and moment (6,) that best explain joint torques."""
    return _damped(jacobian, jacobian @ torques, damping)


def velocities_for_twist(jacobian: np.ndarray, twist: np.ndarray, damping: float) -> np.ndarray:
    """The least joint velocities (7,) that give a twist, by damped least squares."""
    return jacobian.T @ _damped(jacobian, twist, damping)


class Gravity:
    """g(q): the joint forces that hold a model's weight, (nv,) in N·m or N.

    With `beyond_gravcomp`, it leaves out the share that the bodies' `gravcomp` carries.
    """

    def __init__(self, model: mujoco.MjModel, beyond_gravcomp: bool = False) -> None:
        self._model = model
        self._beyond_gravcomp = beyond_gravcomp and model.body_gravcomp.any()
        self._data = mujoco.MjData(model)
        self._force = np.zeros(model.nv)

    def __call__(self, qpos: np.ndarray) -> np.ndarray:
        """The result is overwritten by the next call."""
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        if self._beyond_gravcomp:
            self._data.cinert *= 1 - self._model.body_gravcomp[:, None]
        mujoco.mj_rne(self._model, self._data, 0, self._force)
        return self._force


class Dynamics:
    """The terms of an arm's equation of motion, M(q) q̈ + C(q, q̇) q̇ + g(q) + D q̇ = τ.

    `update` sets the state, and the other methods give its terms. The fingers count as locked,
    M includes the motors' armature, and no contact or joint limit acts. Poses and the Jacobian
    are those of the TCP, in the base's frame. An instance is for one thread.

    `arm` is the scene's, and `robot` has its names and limits. Dry friction is not among the terms;
    `friction(dq)` gives it. `payload` is the mass, and the x, y and z of its centre.

    Args:
        model: A `Scene`, or an MJCF file. Only the arm's own bodies are used.
        payload_mass: What the tool carries, in kg.
        payload_center: Its centre of mass in the flange's frame, in metres. By default, the TCP.
        arm: The arm's name, if the scene has several.
    """

    def __init__(
        self,
        model: Scene | str | Path = PANDA_MJCF,
        payload_mass: float = 0.0,
        payload_center: ArrayLike | None = None,
        arm: str = "",
    ) -> None:
        scene = Scene.of(model)
        self.arm = own = scene.arm(arm)
        self.robot = own.robot
        self.model = mujoco.MjModel.from_xml_string(arm_alone(scene.model, own))
        self.model.opt.timestep = scene.model.opt.timestep
        self.tcp_in_flange = _tcp_in_flange(self.model, own.prefix)
        self._load = Load(self.model, own.prefix)
        self.set_payload(payload_mass, payload_center)
        self._data = data = mujoco.MjData(self.model)
        start = start_of(scene.model)
        for joint in map(data.joint, range(self.model.njnt)):
            joint.qpos[:] = start.joint(joint.name).qpos
        first = self.model.joint(f"{own.prefix}joint1")
        self.dofs = dofs = slice(first.dofadr[0], first.dofadr[0] + 7)
        self._q = data.qpos[first.qposadr[0] : first.qposadr[0] + 7]
        self._dq, self._ddq = data.qvel[dofs], data.qacc[dofs]
        self.armature, self.damping = self.model.dof_armature[dofs], self.model.dof_damping[dofs]
        self.friction = DryFriction(self.model, dofs)
        self._joints = slice(first.id, first.id + 7)
        self._force = np.zeros(self.model.nv)
        self._arm_force = self._force[dofs]
        # Buffers, and the arm's share of each: slicing would take as long as MuJoCo's own work.
        self._push, self._solved = np.zeros((2, 1, self.model.nv))
        self._arm_push, self._arm_solved = self._push[0, dofs], self._solved[0, dofs]
        self._mass = np.zeros((self.model.nv, self.model.nv))
        self._jacobian = np.zeros((6, self.model.nv))
        self._arm_mass, self._arm_jacobian = self._mass[dofs, dofs], self._jacobian[:, dofs]
        self._jacobian_parts = self._jacobian[:3], self._jacobian[3:], _TCP
        self._tcp = data.site_xpos[_TCP], data.site_xmat[_TCP].reshape(3, 3)
        self.update(self._q.copy())

    def set_payload(self, mass: float, center: ArrayLike | None = None) -> None:
        """Replace the payload, from the next `update` on."""
        if not 0 <= mass < np.inf:
            raise ParameterError(f"payload_mass must be 0 kg or more, not {mass}")
        center = self.tcp_in_flange[:3, 3] if center is None else center
        self._load.set(mass, center)
        self.payload = mass, *np.asarray(center, float).tolist()

    def move_tcp(self, in_flange: np.ndarray) -> None:
        """Put the TCP at a pose in the flange's frame, from the next `update` on."""
        site = self.model.site(_TCP)
        moved = pose_from(site.pos, site.quat) @ np.linalg.solve(self.tcp_in_flange, in_flange)
        site.pos, site.quat, site.sameframe = moved[:3, 3], quaternion_of(moved[:3, :3]), 0
        self.tcp_in_flange = in_flange

    def update(self, q: Sequence[float] | np.ndarray, dq: ArrayLike = 0.0) -> "Dynamics":
        """Set the seven angles and their velocities, and return this object."""
        if len(q) != 7:
            raise ParameterError(f"q must be the arm's 7 joint angles, not {len(q)} values")
        self._q[:], self._dq[:] = q, dq
        mujoco.mj_kinematics(self.model, self._data)
        mujoco.mj_comPos(self.model, self._data)
        mujoco.mj_comVel(self.model, self._data)
        return self

    def inverse(self, ddq: np.ndarray) -> np.ndarray:
        """The torques (7,) that give the accelerations `ddq`."""
        self._ddq[:] = ddq
        mujoco.mj_rne(self.model, self._data, 1, self._force)
        return self._arm_force + self.armature * ddq + self.damping * self._dq

    def sensor_torques(self, ddq: ArrayLike) -> np.ndarray:
        """The torques (7,) that a real arm's link-side sensors read.

        Those sensors feel little of the motors.
        """
        self._ddq[:] = ddq
        mujoco.mj_rne(self.model, self._data, 1, self._force)
        return self._arm_force + self.arm.sensors.error(self._dq)

    def forward(self, torques: ArrayLike) -> np.ndarray:
        """The accelerations (7,) that `torques` give."""
        return np.linalg.solve(self.mass_matrix(), torques - self.inverse(np.zeros(7)))

    def coriolis(self) -> np.ndarray:
        """The Coriolis and centrifugal torques C q̇, (7,)."""
        return self.bias() - self.gravity()

    def mass_matrix(self) -> np.ndarray:
        """The mass matrix M, (7, 7)."""
        mujoco.mj_makeM(self.model, self._data)
        mujoco.mj_fullM(self.model, self._data, self._mass)
        return self._arm_mass.copy()

    def response(self, torques: ArrayLike) -> np.ndarray:
        """A quick estimate of M⁻¹ τ, (7,).

        The estimate leaves the fingers free.
        """
        self._arm_push[:] = torques
        mujoco.mj_makeM(self.model, self._data)
        mujoco.mj_factorM(self.model, self._data)
        mujoco.mj_solveM(self.model, self._data, self._solved, self._push)
        return self._arm_solved.copy()

    def bias(self) -> np.ndarray:
        """The torques C q̇ + g, (7,)."""
        mujoco.mj_rne(self.model, self._data, 0, self._force)
        return self._arm_force.copy()

    def gravity(self) -> np.ndarray:
        """The gravity torques g, (7,)."""
        if not np.count_nonzero(self._dq):
            return self.bias()
        dq = self._dq.copy()
        gravity = self.update(self._q).bias()
        self.update(self._q, dq)
        return gravity

    def jacobian(self) -> np.ndarray:
        """The TCP's Jacobian, (6, 7), with the linear rows first."""
        mujoco.mj_jacSite(self.model, self._data, *self._jacobian_parts)
        return self._arm_jacobian.copy()

    def jacobian_rate(self) -> np.ndarray:
        """The Jacobian's time derivative, (6, 7)."""
        linear, angular, site = self._jacobian_parts
        body = self.model.site_bodyid[site]
        mujoco.mj_jacDot(self.model, self._data, linear, angular, self._tcp[0], body)
        return self._arm_jacobian.copy()

    def joint_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """A point on each joint's axis, and its direction, both (7, 3)."""
        return self._data.xanchor[self._joints].copy(), self._data.xaxis[self._joints].copy()

    def link_rotations(self) -> np.ndarray:
        return self._data.xmat[self.model.jnt_bodyid[self._joints]].reshape(7, 3, 3)

    def tcp(self) -> tuple[np.ndarray, np.ndarray]:
        """The TCP's position (3,) and rotation (3, 3), which the next `update` overwrites."""
        return self._tcp

    def tcp_pose(self) -> np.ndarray:
        """The TCP's pose, (4, 4)."""
        pose = np.eye(4)
        pose[:3, 3], pose[:3, :3] = self._tcp
        return pose

    def link_inertias(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each link's mass, centre of mass, and inertia about that centre.

        A link is all that one joint moves and the next does not.

        They are (7,), (7, 3) and (7, 3, 3), in the base's frame.
        """
        model, data = self.model, self._data
        owners = np.zeros((model.nbody, 7))
        owners[model.jnt_bodyid[self._joints]] = np.eye(7)
        for body in np.flatnonzero(~owners.any(axis=1)):
            owners[body] = owners[model.body_parentid[body]]
        weights, axes = owners.T * model.body_mass, data.ximat.reshape(-1, 3, 3)
        masses = weights.sum(axis=1)
        centres = weights @ data.xipos / masses[:, None]
        levers = data.xipos - centres[:, None]
        spread = np.einsum("lb,lbi,lbj->lij", weights, levers, levers)
        own = np.einsum("bl,bik,bk,bjk->lij", owners, axes, model.body_inertia, axes)
        return masses, centres, own + np.einsum("lii,jk->ljk", spread, np.eye(3)) - spread


class LoadedArm:
    """Hands out an arm's dynamics, one for each user or thread, and keeps their payload alike.

    For an arm that `is_real`, their joints' friction and rotors are bounded.
    """

    def __init__(
        self, scene: Scene, arm: str, settings: PayloadSettings, is_real: bool = False
    ) -> None:
        self._is_real = is_real
        self.scene, self._arm, self._copies = scene, arm, list[Dynamics]()
        self.mass, self.center = settings.payload_mass, settings.payload_center

    def new_dynamics(self) -> Dynamics:
        self._copies.append(arm := Dynamics(self.scene, self.mass, self.center, self._arm))
        if self._is_real:
            bound_for_hardware(arm.model, arm.dofs)
        return arm

    def has_payload_of(self, settings: PayloadSettings) -> bool:
        return (self.mass, self.center) == (settings.payload_mass, settings.payload_center)

    def take_payload_of(self, settings: PayloadSettings) -> None:
        self.mass, self.center = settings.payload_mass, settings.payload_center
        for arm in self._copies:
            arm.set_payload(self.mass, self.center)


class Load:
    """A lump on the flange of the arm that has `prefix`. It becomes part of link 7 in `model`."""

    def __init__(self, model: mujoco.MjModel, prefix: str = "") -> None:
        self._link = link = model.body(f"{prefix}link7")
        self._bare = link.mass[0], link.ipos.copy(), link.iquat.copy(), link.inertia.copy()
        link.sameframe = 0

    def set(self, mass: float, center: ArrayLike) -> None:
        """`center` is in the flange's frame."""
        link = self._link
        link.mass, link.ipos, link.iquat, link.inertia = own, own_center, turn, moments = self._bare
        if not mass:
            return
        apart, axes = (
            np.add((0, 0, FLANGE_OFFSET), center) - own_center,
            rotation_from_quaternion(turn),
        )
        tensor = axes * moments @ axes.T + mass * PAYLOAD_GYRATION**2 * np.eye(3)
        tensor += own * mass / (own + mass) * (apart @ apart * np.eye(3) - np.outer(apart, apart))
        link.inertia, axes = np.linalg.eigh(tensor)
        link.mass, link.ipos = own + mass, own_center + mass / (own + mass) * apart
        link.iquat = quaternion_of(axes * np.linalg.det(axes))


def _tcp_in_flange(model: mujoco.MjModel, prefix: str) -> np.ndarray:
    data = start_of(model)
    link7, tcp = data.body(f"{prefix}link7"), data.site(_TCP)
    flange = pose_from(link7.xpos, link7.xquat) @ pose_from((0, 0, FLANGE_OFFSET))
    return np.linalg.solve(flange, pose_from(tcp.xpos, quaternion_of(tcp.xmat)))
