"""Makes a tool with an `<adhesion>` actuator a `Gripper`: a suction cup."""

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.cup import OFF, Cup
from panda_core.errors import ModelError
from panda_core.gripper import FRANKA_HAND, Gripper, Stroke, description_of, text_name
from panda_core.model import start_of
from panda_core.robot import frozen
from panda_core.scene.editing import edited
from panda_core.scene.gripper_fit import GEARBOX_DRAG, RIGID, add_site, tool_actuators
from panda_core.spatial import pose_from

_JOINT = "tool_vacuum"
_STROKE = Stroke(
    gaps=frozen(0, 2 * OFF),
    postures=frozen(0, OFF).reshape(2, 1),
    slopes=frozen(2, 2).reshape(2, 1),
    leverage=frozen(1, 1),
    bias=frozen(0, 0),
)
_GEARBOX_MASS = 2.0  # Kg. As much as the Franka hand's two fingers have.
_DAMPING = 25.0  # N·s/m, so that it does not coast through the switch when its force ends.
_WEIGHTLESS = 1e-9  # Kg, so that gravity does not work the switch.
_SQUARE = 0.9998  # The cosine of 1°.
_HAND_AXES = pose_from((0, 0, 0), (np.cos(np.pi / 8), 0, 0, -np.sin(np.pi / 8)))[:3, :3]


def fit_cup(
    spec: mujoco.MjSpec, model: mujoco.MjModel, arm: Arm, name: str
) -> tuple[mujoco.MjSpec, str]:
    """A changed copy of `spec`, of which `model` is compiled, and how it was changed.

    The arm's only one of `tool_actuators` must be an adhesion. A ModelError says why this fails.
    """
    (actuator,) = tool_actuators(model, arm)
    body = model.body(model.actuator_trnid[actuator, 0])
    cup = Cup(*_lip(model, arm, body.id), _holding_force(model, actuator))
    force, joint = FRANKA_HAND.force, arm.prefix + _JOINT
    speed = FRANKA_HAND.speed
    drag = _DAMPING * speed + GEARBOX_DRAG * speed**3
    gripper = Gripper(
        name, (_JOINT,), frozen(1), _STROKE, force, speed, _GEARBOX_MASS, drag, cup=cup
    )

    def change(spec: mujoco.MjSpec) -> None:
        _add_plunger(spec.body(body.name), joint)
        motor = spec.actuators[actuator]
        motor.set_to_motor()
        motor.trntype, motor.target, motor.gear[0] = mujoco.mjtTrn.mjTRN_JOINT, joint, 1
        motor.ctrlrange, motor.forcerange = (-2 * force, 2 * force), (0, 0)
        motor.ctrllimited = motor.forcelimited = mujoco.mjtLimited.mjLIMITED_AUTO
        if arm.tcp < 0:
            add_site(spec.body(body.name), arm, cup.lip)
        description = description_of(gripper, [joint], [[body.name]])
        spec.add_text(name=text_name(arm.prefix), data=description)

    return edited(spec, model, change)[0], (
        f"took {name} for a suction cup of {2000 * cup.radius:.0f} mm that holds "
        f"{cup.holding_force:g} N; gave it the joint {joint}, which shows its vacuum"
    )


def _lip(model: mujoco.MjModel, arm: Arm, body: int) -> tuple[np.ndarray, float]:
    """The pose in the body's frame, and the radius, of the end of the body's outermost shape."""
    data, flange = start_of(model), model.jnt_bodyid[arm.joints[6]]
    if model.body_weldid[body] != flange:
        raise ModelError("the body of its adhesion must be fixed to the flange, with no joint")
    if not len(geoms := np.flatnonzero(model.geom_bodyid == body)):
        raise ModelError("the body of its adhesion needs a geom, whose end is the lip")
    hand_axes = data.xmat[flange].reshape(3, 3) @ _HAND_AXES
    axes = hand_axes if arm.tcp < 0 else data.site_xmat[arm.tcp].reshape(3, 3)
    ends = []
    for geom in geoms:
        turn, (middle, halves) = (
            data.geom_xmat[geom].reshape(3, 3),
            model.geom_aabb[geom].reshape(2, 3),
        )
        along = np.abs(axes[:, 2] @ turn).argmax()
        if arm.tcp < 0 and abs(axes[:, 2] @ turn[:, along]) < _SQUARE:
            raise ModelError('its cup is at an angle; give its lip a <site name="tcp"/>, z outward')
        end = data.geom_xpos[geom] + turn @ middle + halves[along] * axes[:, 2]
        ends.append((round(end @ axes[:, 2], 5), np.delete(halves, along).min(), end))
    _, radius, center = max(ends, key=lambda end: end[:2])
    lip = np.eye(4)
    lip[:3] = data.xmat[body].reshape(3, 3).T @ np.c_[axes, center - data.xpos[body]]
    return lip, float(radius)


def _holding_force(model: mujoco.MjModel, actuator: int) -> float:
    control = model.actuator_ctrladr[actuator]
    most = model.actuator_ctrlrange[control, 1] if model.actuator_ctrllimited[control] else 1
    force = model.actuator_gainprm[actuator, 0] * most
    if model.actuator_forcelimited[actuator]:
        force = min(force, model.actuator_forcerange[actuator, 1])
    if not force > 0:
        raise ModelError("its adhesion needs a gain above zero, which is the holding force in N")
    return float(force)


def _add_plunger(cup: mujoco.MjsBody, name: str) -> None:
    plain = mujoco.MjSpec().default  # The scene's own defaults must not reach it.
    body = cup.add_body(name=name, explicitinertial=True, ipos=(0, 0, 0), mass=_WEIGHTLESS)
    body.inertia[:] = _WEIGHTLESS**1.5
    joint = body.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, range=(0, OFF), ref=OFF)
    for field in "pos", "axis", "limited", "margin", "stiffness", "springdamper", "frictionloss":
        setattr(joint, field, getattr(plain.joint, field))
    joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
    joint.armature, joint.damping = _GEARBOX_MASS, (2 * _DAMPING, 0, 2 * GEARBOX_DRAG)
    joint.solref_limit, joint.solimp_limit = RIGID.values()
