"""Makes a scene's arms like the robot where the right values are known, and tells what differs.

Each function gives a sentence for each thing that it has changed or found.
"""

import functools
from xml.etree import ElementTree

import mujoco
import numpy as np

from panda_core.arms import Arm, has_masses_of
from panda_core.inertials import link_inertials
from panda_core.meshes.dressing import link_of
from panda_core.model import carrying_joints
from panda_core.paths import PANDA_MJCF
from panda_core.robot import ROBOTS
from panda_core.spatial import pose_from, position_and_quaternion

_MASS_SETTINGS = "inertiafromgeom", "inertiagrouprange", "settotalmass", "boundmass", "boundinertia"
_SAME_PLACE, _SAME_ANGLE = 0.001, 0.005  # Metres and radians. Many files write 1.57 for π/2.
_LEAST_OTHER_ZERO = 0.05  # Radians. Less may be the calibration of one real arm.
_FINGERS_AXIS = np.sqrt([0.5, 0.5, 0])  # In the frame of link7.
_POSTURES = np.array([[0, 0, 0, -0.5, 0, 2, 0], [1, -1, 2, -2, -1, 1, 2]])


def keep_stated_masses(spec: mujoco.MjSpec, model: mujoco.MjModel, arms: list[Arm]) -> list[str]:
    """The compiler's settings go on counting for the scene's own bodies, and for nothing else.

    Those bodies get the inertials that they have in `model`, and the settings are cleared. So
    they change neither an arm's stated inertials, nor a tool or an object that comes later.
    """
    plain, bodies = mujoco.MjSpec().compiler, spec.bodies
    compilers = [spec.compiler, *(body.compiler for body in bodies)]
    used = [
        name
        for name in _MASS_SETTINGS
        if any(not np.array_equal(getattr(each, name), getattr(plain, name)) for each in compilers)
    ]
    if not used:
        return []
    of_arms, is_changed = np.concatenate([arm.bodies for arm in arms]), False
    for body in bodies[1:]:
        made = model.body(body.id)
        if body.id in of_arms and _has_valid_inertial(body):
            ours, theirs = [body.mass, *np.sort(body.inertia)], [*made.mass, *np.sort(made.inertia)]
            is_changed |= not np.allclose(ours, theirs, atol=0)
        else:
            body.explicitinertial, body.ialt.type = True, mujoco.mjtOrientation.mjORIENTATION_QUAT
            body.mass, body.inertia = made.mass[0], made.inertia
            body.ipos, body.iquat = made.ipos, made.iquat
    for compiler in compilers:
        for name in used:
            setattr(compiler, name, getattr(plain, name))
    note = f"kept the arm's own masses and inertias, in spite of the scene's {' and '.join(used)}"
    return [note] * is_changed


def keep_colliding(spec: mujoco.MjSpec) -> list[str]:
    """Our shapes follow a scene's default masks, so as to meet its own, unless those are empty."""
    ours = [geom for geom in spec.geoms if link_of(geom.name, geom.material)]
    if not ours or any(geom.contype or geom.conaffinity for geom in ours):
        return []
    for geom in ours:
        geom.contype = geom.conaffinity = 1
    return ["let the arm collide, in spite of the scene's default contype and conaffinity of 0"]


def align_zeros(spec: mujoco.MjSpec, model: mujoco.MjModel, arm: Arm) -> list[str]:
    """Turn each link that the file has turned about its own joint. Keyframes keep their poses."""
    offsets, stock = _zero_offsets(model, arm), ROBOTS[arm.robot.name].joint_range
    if not (numbers := np.flatnonzero(offsets)).size:
        return []
    ranges = model.jnt_range[arm.joints[:7]].T
    # A range that is the robot's own was written for the robot's zero.
    is_stock = np.abs(ranges - stock).max(axis=0) < 2 * _LEAST_OTHER_ZERO
    ranges = ranges + np.where(is_stock, 0, offsets)
    for number in numbers:
        made = model.joint(arm.joints[number])
        joint, link = spec.joint(made.name), model.body(made.bodyid[0])
        body, turn = joint.parent, _about_z(-offsets[number] - made.qpos0[0])
        body.set_frame(body.parent.add_frame())
        body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.pos, body.quat = position_and_quaternion(pose_from(link.pos, link.quat) @ turn)
        unit = np.degrees(1) if joint.compiler.degree else 1
        joint.ref, joint.springref = 0, joint.springref + unit * offsets[number]
        joint.range = unit * ranges[:, number] * made.limited[0]
    for key, qpos in zip(spec.keys, model.key_qpos.copy(), strict=True):
        q = qpos[arm.qpos[:7]]
        is_placed = (q != model.qpos0[arm.qpos[:7]]).any()
        limits = np.where(model.jnt_limited[arm.joints[:7]], ranges, stock)
        qpos[arm.qpos[:7]] = is_placed * np.where(offsets, (q + offsets).clip(*limits), q)
        key.qpos = qpos
    moved = ", ".join(f"{arm.prefix}joint{n + 1} by {offsets[n]:+.3f} rad" for n in numbers)
    return [f"shifted angles so that their zeros are the robot's: {moved}"]


def differences(model: mujoco.MjModel, arm: Arm) -> list[str]:
    """Between the arm and a real one on a fixed base."""
    notes, robot, data = [], arm.robot.name, mujoco.MjData(model)
    distance = angle = 0.0
    for q in _POSTURES:
        turned = (origin @ _about_z(a) for origin, a in zip(_origins(), q, strict=True))
        real, links = functools.reduce(np.matmul, turned), _link_poses(model, data, arm, q)
        way, turn = _gap(real, np.linalg.solve(links[0], links[7]))
        distance, angle = max(distance, way), max(angle, turn)
    if distance > 3 * _SAME_PLACE or angle > _SAME_ANGLE:
        notes.append(
            f"the arm {arm.name} is not built like the robot: at the same joint angles, its link7 "
            f"is up to about {1000 * distance:.0f} mm and {np.degrees(angle):.1f}° from the robot's"
        )
    if not has_masses_of(model, arm.joints, robot):
        own = model.body_mass[model.jnt_bodyid[arm.joints[:6]]].sum()
        real_mass = sum(link.mass for link in link_inertials(robot)[1:7])
        notes.append(
            f"the arm {arm.name} has other masses than the robot: links 1 to 6 weigh {own:.2f} kg, "
            f"and the robot's {real_mass:.2f} kg; the setting robot={robot} gives it the robot's"
        )
    if joints := [model.joint(joint).name for joint in carrying_joints(model, arm)]:
        notes.append(
            f"the base of the arm {arm.name} can move on {', '.join(joints)}, but its controller "
            "and TF take it to stay where it starts"
        )
    return notes


def _has_valid_inertial(body: mujoco.MjsBody) -> bool:
    least, middle, most = np.sort(body.inertia)
    return bool(body.explicitinertial and min(body.mass, least) > 0 and least + middle >= most)


def _zero_offsets(model: mujoco.MjModel, arm: Arm) -> np.ndarray:
    """The robot's angles at the model's zeros. All are zero unless that is the whole difference."""
    data, offsets = mujoco.MjData(model), np.zeros(7)
    links = _link_poses(model, data, arm, np.zeros(7))
    for number, (origin, joint) in enumerate(zip(_origins(), arm.joints, strict=False)):
        turn = np.linalg.solve(links[number] @ origin, links[number + 1])
        offsets[number] = np.arctan2(turn[1, 0], turn[0, 0])
        distance, angle = _gap(_about_z(offsets[number]), turn)
        is_about_z = model.jnt_axis[joint, 2] > 0.9999 and not model.jnt_pos[joint, :2].any()
        if distance > _SAME_PLACE or angle > _SAME_ANGLE or not is_about_z:
            return np.zeros(7)
    if arm.gripper:  # Only the Franka hand is known this early.
        # The hand may be mounted so as to undo the turn of link7.
        fingers = data.xaxis[arm.joints[7]] @ links[7][:3, :3]
        offsets[6] *= abs(fingers @ _FINGERS_AXIS) > np.cos(_LEAST_OTHER_ZERO)
    return np.where(np.abs(offsets) > _LEAST_OTHER_ZERO, offsets, 0)


def _link_poses(
    model: mujoco.MjModel, data: mujoco.MjData, arm: Arm, q: np.ndarray
) -> list[np.ndarray]:
    data.qpos[arm.qpos[:7]] = q
    mujoco.mj_kinematics(model, data)
    bodies = arm.bodies[0], *model.jnt_bodyid[arm.joints[:7]]
    return [pose_from(data.xpos[body], data.xquat[body]) for body in bodies]


@functools.cache
def _origins() -> list[np.ndarray]:
    """Of the robot's link1 to link7, each in its parent's frame."""
    poses = []
    for link in ElementTree.parse(PANDA_MJCF).findall(".//body")[1:8]:
        quaternion = np.array(link.get("quat", "1 0 0 0").split(), float)
        position = np.array(link.get("pos", "0 0 0").split(), float)
        poses.append(pose_from(position, quaternion / np.linalg.norm(quaternion)))
    return poses


def _about_z(angle: float) -> np.ndarray:
    return pose_from((0, 0, 0), (np.cos(angle / 2), 0, 0, np.sin(angle / 2)))


def _gap(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The distance and the angle between two poses."""
    cosine = (np.trace(one[:3, :3].T @ other[:3, :3]) - 1) / 2
    return float(np.linalg.norm(one[:3, 3] - other[:3, 3])), np.arccos(np.clip(cosine, -1, 1))
