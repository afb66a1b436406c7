"""Finds the Franka arms of a compiled model, under any prefix."""

import dataclasses
import re

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.friction import TorqueSensors
from panda_core.gripper import Gripper, find_gripper
from panda_core.inertials import link_inertials
from panda_core.robot import FR3, PANDA, ROBOTS, Robot, frozen
from panda_core.spatial import pose_from

_ON_JOINT = int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
_SAME_MASS = 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class Arm:
    """Indices are into its model. They list the seven joints, and then the gripper's if any.

    `robot` has this arm's names on ROS, and the model's limits where those are narrower.
    """

    name: str
    prefix: str
    """Of its parts in the model."""
    robot: Robot
    joints: np.ndarray
    qpos: np.ndarray
    dofs: np.ndarray
    actuators: np.ndarray
    """Those that its commands go to. Empty unless each joint, and any gripper, has a motor."""
    bodies: np.ndarray
    """The base, and all that it carries."""
    tcp: int
    """The site, or -1."""
    base_pose: np.ndarray
    """In the world, (4, 4). If the base can move, a scene's arm has that of the start."""
    gripper: Gripper | None
    sensors: TorqueSensors

    @property
    def joint_names(self) -> tuple[str, ...]:
        return *self.robot.joints, *(self.gripper.joints if self.gripper else ())

    def require_motors(self) -> None:
        if not len(self.actuators):
            raise ModelError(
                f"the arm {self.name} needs an actuator with gear 1 on each joint, in the joints' "
                "order, and then a single one for the gripper if it has one"
            )


def find_arms(model: mujoco.MjModel) -> list[Arm]:
    joints = [model.joint(index).name for index in range(model.njnt)]
    bodies = {model.body(index).name for index in range(model.nbody)}
    prefixes = [
        prefix
        for prefix in (name.removesuffix("joint7") for name in joints if name.endswith("joint7"))
        if {f"{prefix}joint{number}" for number in range(1, 7)} <= set(joints)
        and {f"{prefix}link0", f"{prefix}link7"} <= bodies
        # Many seven-joint arms use these names; the elbow's range sets Franka's apart.
        and model.joint(f"{prefix}joint4").range[1] < 0
    ]
    arms = [_arm(model, prefix, joints, is_alone=len(prefixes) == 1) for prefix in prefixes]
    if len({arm.name for arm in arms}) < len(arms):
        raise ModelError(f"the prefixes {prefixes} give two arms the same name; change one")
    return arms


def subtree(model: mujoco.MjModel, roots: list[int]) -> np.ndarray:
    """The bodies `roots`, and all that they carry."""
    inside = np.isin(np.arange(model.nbody), roots).tolist()
    for body, parent in enumerate(model.body_parentid.tolist()):  # Parents come first.
        inside[body] |= inside[parent]
    return np.flatnonzero(inside)


def driven_joints(model: mujoco.MjModel, actuator: int) -> list[int]:
    target = int(model.actuator_trnid[actuator, 0])
    if is_on_joint(model, actuator):
        return [target]
    if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_TENDON:
        path = range(model.tendon_adr[target], model.tendon_adr[target] + model.tendon_num[target])
        on_joint = [part for part in path if model.wrap_type[part] == mujoco.mjtWrap.mjWRAP_JOINT]
        return model.wrap_objid[on_joint].tolist()
    return []


def is_on_joint(model: mujoco.MjModel, actuator: int) -> bool:
    return int(model.actuator_trntype[actuator]) in _ON_JOINT


def gear(model: mujoco.MjModel, actuator: int) -> float:
    return model.actuator_gear[model.actuator_outadr[actuator], 0]


def _arm(model: mujoco.MjModel, prefix: str, joint_names: list[str], is_alone: bool) -> Arm:
    base = model.body(f"{prefix}link0").id
    bodies = subtree(model, [base])
    own = [joint_names.index(f"{prefix}joint{number}") for number in range(1, 8)]
    kind = _kind(model, prefix, np.array(own))
    name = "_".join(re.findall("[A-Za-z0-9]+", prefix))  # As a ROS namespace must be.
    name = f"arm{name}" if name[:1].isdigit() else name or kind.name
    ros_prefix = kind.prefix if is_alone else f"{name}_".removesuffix(kind.prefix) + kind.prefix
    gripper, further = find_gripper(model, prefix, ros_prefix, bodies)
    actuators = _motors(model, joints := np.array(own + further), gripper)
    return Arm(
        name,
        prefix,
        _narrowed(dataclasses.replace(kind, prefix=ros_prefix), model, joints[:7], actuators[:7]),
        joints,
        model.jnt_qposadr[joints],
        model.jnt_dofadr[joints],
        actuators,
        bodies,
        _tcp(model, prefix, bodies),
        _pose_in_world(model, base),
        gripper,
        TorqueSensors.found_in(model, prefix),
    )


def has_masses_of(model: mujoco.MjModel, joints: np.ndarray, robot: str) -> bool:
    """Whether the links of an arm's first six `joints` weigh what that robot's do."""
    own = [link.mass for link in link_inertials(robot)[1:7]]
    masses = model.body_mass[model.jnt_bodyid[joints[:6]]]
    return bool(np.all(np.abs(masses / own - 1) < _SAME_MASS))


def _kind(model: mujoco.MjModel, prefix: str, joints: np.ndarray) -> Robot:
    """By the links' masses, which `robot` replaces; by the name if they are nobody's."""
    for robot in ROBOTS.values():
        if has_masses_of(model, joints, robot.name):
            return robot
    return FR3 if FR3.name in prefix.lower() else PANDA


def _motors(model: mujoco.MjModel, joints: np.ndarray, gripper: Gripper | None) -> np.ndarray:
    """The first actuator of each joint, since some models give one several."""
    driven = [driven_joints(model, actuator) for actuator in range(model.nactuator)]
    motors = [driven.index([joint]) for joint in joints[:7] if [joint] in driven]
    motors += [index for index, each in enumerate(driven) if set(each) & set(joints[7:])]
    is_whole = len(motors) == min(len(joints), 8) and motors == sorted(motors)
    # Another gripper has been given the gear that suits it.
    plain = motors[:7] if gripper and not gripper.is_franka else motors
    is_direct = all(gear(model, each) == model.actuator_gainprm[each, 0] == 1 for each in plain)
    return np.array(motors if is_whole and is_direct else [], int)


def _narrowed(robot: Robot, model: mujoco.MjModel, joints: np.ndarray, motors: np.ndarray) -> Robot:
    given = np.where(model.jnt_limited[joints], model.jnt_range[joints].T, robot.joint_range)
    lower, upper = given.clip(*robot.joint_range)
    torque, controls = robot.torque, model.actuator_ctrladr[motors]
    for limited, ranges in (
        (model.jnt_actfrclimited[joints], model.jnt_actfrcrange[joints]),
        (model.actuator_ctrllimited[controls], model.actuator_ctrlrange[controls]),
        (model.actuator_forcelimited[motors], model.actuator_forcerange[motors]),
    ):
        if len(ranges):
            torque = np.minimum(torque, np.where(limited, np.abs(ranges).min(axis=1), np.inf))
    return dataclasses.replace(
        robot, lower=frozen(*lower), upper=frozen(*upper), torque=frozen(*torque)
    )


def _tcp(model: mujoco.MjModel, prefix: str, bodies: np.ndarray) -> int:
    """Its own site, else that of a tool which was attached under another prefix."""
    sites = {model.site(s).name: int(s) for s in np.flatnonzero(np.isin(model.site_bodyid, bodies))}
    others = [site for name, site in sites.items() if re.search(r"(^|[_/])tcp$", name)]
    return sites.get(f"{prefix}tcp", others[-1] if others else -1)


def _pose_in_world(model: mujoco.MjModel, body: int) -> np.ndarray:
    pose = np.eye(4)
    while body:
        pose = pose_from(model.body_pos[body], model.body_quat[body]) @ pose
        body = model.body_parentid[body]
    return pose
