"""Makes whatever one actuator drives on an arm's flange a `Gripper`."""

import re

import mujoco
import numpy as np

from panda_core.arms import Arm, driven_joints, gear, is_on_joint, subtree
from panda_core.errors import ModelError
from panda_core.gripper import FRANKA_HAND, HAND_TCP, Gripper, description_of, text_name
from panda_core.model import scalar_joints, start_of
from panda_core.scene.gripper_stroke import Findings, Mechanism, examine
from panda_core.spatial import pose_from, position_and_quaternion

STRONGEST = 235.0  # N on each finger.
GEARBOX_DRAG = 7000.0  # N·s³/m³ at a fingertip. It and the next are those of panda.xml.
_GEARBOX_MASS, _LINK_MASS = 1.0, 0.1  # Kg at a fingertip.
_RIGID = {"solref": (0.002, 1), "solimp": (0.99, 0.999, 0.001, 0.5, 2)}
_GRIPPING = {"solref": (0.002, 1.7), "solimp": (0.995, 0.58, 1, 0.5, 2)}
_HIDDEN_GROUP = 4
_FINGER_OFFSET = 0.0584  # Metres from the flange to the origin of the Franka hand's fingers.
_SHORTEST_LEVER = 0.01


def tool_actuators(model: mujoco.MjModel, arm: Arm) -> list[int]:
    """Those that act on something beyond the arm's last joint."""
    bodies = _tool_bodies(model, arm)
    joints = set(np.flatnonzero(np.isin(model.jnt_bodyid, bodies)).tolist())
    return [each for each in range(model.nactuator) if joints & set(driven_joints(model, each))]


def fit_gripper(spec: mujoco.MjSpec, model: mujoco.MjModel, arm: Arm, name: str) -> str:
    """Change `spec`, of which `model` is compiled, and say how. A ModelError says why not.

    The arm must have a single one of `tool_actuators`. If that raises, `spec` is of no more use.
    """
    parts = _mechanism(model, arm)
    for index in parts.bodies.tolist():
        spec.bodies[index].name = spec.bodies[index].name or f"{arm.prefix}tool_body{index}"
    strongest = _make_a_motor(spec, model, parts)
    _add_gearbox(spec, model, parts)
    if arm.gripper and (parts.drive == arm.gripper.drive).all():
        return "gave the hand the gearbox of panda.xml"
    found = examine(model := spec.compile(), parts)
    force = min(strongest / abs(found.gearing) / 2, STRONGEST) if strongest else FRANKA_HAND.force
    motor, most = spec.actuators[parts.actuator], 2 * force * found.stroke.leverage.max()
    most = min(most, strongest / abs(found.gearing)) if strongest else most
    motor.gear[0] *= found.gearing
    motor.ctrlrange, motor.ctrllimited = (-most, most), mujoco.mjtLimited.mjLIMITED_TRUE
    for index, rate in zip(parts.joints[parts.drive != 0].tolist(), found.rates, strict=False):
        spec.joints[index].damping[2] = GEARBOX_DRAG / rate**4  # Its lever is known better now.
    for geom in (spec.geoms[index] for index in found.tips.tolist()):
        geom.priority, geom.condim = max(geom.priority, 1), max(geom.condim, 4)
        geom.solref, geom.solimp = _GRIPPING.values()
    if arm.tcp < 0:
        _add_site(spec.bodies[parts.flange], arm, found.tcp)
    gripper = _gripper(name, model, arm, parts, found, force)
    pads = [[model.body(body).name for body in side] for side in found.sides]
    joints = [model.joint(joint).name for joint in parts.joints]
    spec.add_text(name=text_name(arm.prefix), data=description_of(gripper, joints, pads))
    return (
        f"took {name} for a gripper that opens to {gripper.widest:.3f} m and grips with up to "
        f"{force:.0f} N; gave it a motor that takes newtons, a gearbox and stiff fingertips"
    )


def add_tcp(spec: mujoco.MjSpec, model: mujoco.MjModel, arm: Arm, flange: np.ndarray) -> str:
    """Give an arm the site that it lacks, and say where. `flange` is in the frame of link 7."""
    hand = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, f"{arm.prefix}hand")
    pose = pose_from((0, 0, HAND_TCP))
    if arm.gripper:  # Any other gripper has got its site already.
        finger = model.body(model.jnt_bodyid[arm.joints[7]])
        hand = finger.parentid[0]
        if finger.pos[2] > HAND_TCP:  # The hand's body has another origin than the flange.
            pose = pose_from((0, 0, finger.pos[2] + HAND_TCP - _FINGER_OFFSET), finger.quat)
    body = spec.bodies[hand] if hand >= 0 else spec.body(f"{arm.prefix}link7")
    _add_site(body, arm, pose if hand >= 0 else flange)
    return f"added the site {arm.prefix}tcp to the {'hand' if hand >= 0 else 'flange'}"


def _add_site(body: mujoco.MjsBody, arm: Arm, pose: np.ndarray) -> None:
    position, quaternion = position_and_quaternion(pose)
    body.add_site(name=f"{arm.prefix}tcp", pos=position, quat=quaternion, group=_HIDDEN_GROUP)


def _tool_bodies(model: mujoco.MjModel, arm: Arm) -> np.ndarray:
    return subtree(model, [model.jnt_bodyid[arm.joints[6]]])[1:]


def _mechanism(model: mujoco.MjModel, arm: Arm) -> Mechanism:
    (actuator,), bodies, data = (
        tool_actuators(model, arm),
        _tool_bodies(model, arm),
        start_of(model),
    )
    driven, target = driven_joints(model, actuator), model.actuator_trnid[actuator, 0]
    first = model.tendon_adr[target] if not is_on_joint(model, actuator) else None
    shares = [1.0] if first is None else model.wrap_prm[first:][: len(driven)]
    scalars = scalar_joints(model).tolist()
    if not set(driven) <= set(scalars) or not np.isin(model.jnt_bodyid[driven], bodies).all():
        raise ModelError("its actuator must drive hinges or slides of its own, and no others")
    passive = [each for each in scalars if model.jnt_bodyid[each] in bodies and each not in driven]
    levers = []
    for joint in driven + passive:
        geoms = np.isin(model.geom_bodyid, subtree(model, [model.jnt_bodyid[joint]]))
        arms = np.cross(data.geom_xpos[geoms] - data.xanchor[joint], data.xaxis[joint])
        reach = np.linalg.norm(arms, axis=1) + model.geom_rbound[geoms] / 2
        is_slide = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE.value
        levers.append(1.0 if is_slide else reach.max(initial=_SHORTEST_LEVER))
    drive = np.r_[shares, np.zeros(len(passive))] * gear(model, actuator)
    flange = int(model.jnt_bodyid[arm.joints[6]])
    return Mechanism(actuator, np.array(driven + passive), drive, np.array(levers), bodies, flange)


def _make_a_motor(spec: mujoco.MjSpec, model: mujoco.MjModel, parts: Mechanism) -> float:
    """One with no gain, that pushes both ways. This gives its most, or zero if it has no limit."""
    index, motor, limits = parts.actuator, spec.actuators[parts.actuator], []
    if model.actuator_ctrllimited[control := model.actuator_ctrladr[index]]:
        limits.append(np.abs(model.actuator_ctrlrange[control] * motor.gainprm[0]).max())
    if model.actuator_forcelimited[index]:
        limits.append(np.abs(model.actuator_forcerange[index]).max())
    motor.set_to_motor()
    most = float(min(limits, default=0))
    motor.ctrlrange, motor.forcerange = (-most, most), (0, 0)
    motor.ctrllimited = motor.forcelimited = mujoco.mjtLimited.mjLIMITED_AUTO
    for key in spec.keys:
        key.ctrl = key.act = []
    return most


def _add_gearbox(spec: mujoco.MjSpec, model: mujoco.MjModel, parts: Mechanism) -> None:
    """Without it, a motor's force would throw light fingers through their stops and the object."""
    for index, share, lever in zip(parts.joints.tolist(), parts.drive, parts.levers, strict=True):
        joint = spec.joints[index]
        joint.armature = max(joint.armature, (_GEARBOX_MASS if share else _LINK_MASS) * lever**2)
        joint.solref_limit, joint.solimp_limit = _RIGID.values()
        if share:
            joint.damping[2] = GEARBOX_DRAG * lever**4
    kinds = mujoco.mjtObj
    for index, equality in enumerate(spec.equalities):
        first, kind = model.eq_obj1id[index], model.eq_objtype[index]
        if model.eq_type[index] == mujoco.mjtEq.mjEQ_JOINT.value:
            first, kind = model.jnt_bodyid[first], kinds.mjOBJ_BODY.value
        elif kind == kinds.mjOBJ_SITE.value:
            first, kind = model.site_bodyid[first], kinds.mjOBJ_BODY.value
        if kind == kinds.mjOBJ_BODY.value and first in parts.bodies:
            equality.solref, equality.solimp = _RIGID.values()


def _gripper(
    name: str, model: mujoco.MjModel, arm: Arm, parts: Mechanism, found: Findings, force: float
) -> Gripper:
    own = (model.joint(joint).name.removeprefix(arm.prefix) for joint in parts.joints)
    words = ("_".join(re.findall("[A-Za-z0-9]+", each)) for each in own)
    joints = tuple(f"tool_{each.removeprefix('tool_')}" for each in words)
    speed = FRANKA_HAND.speed
    drag = (found.damping * speed + found.stiction) / 2 + GEARBOX_DRAG * speed**3
    drive = parts.drive * found.gearing
    return Gripper(
        name, joints, drive, found.stroke, force, speed, found.mass, drag, found.stiction / 2
    )
