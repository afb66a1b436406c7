"""Turns a scene's arms into the other robot, and changes their tools and their joints."""

import contextlib
from pathlib import Path

import mujoco
import numpy as np

from panda_core.arms import Arm, driven_joints, has_masses_of
from panda_core.errors import ModelError
from panda_core.friction import TorqueSensors
from panda_core.inertials import link_inertials
from panda_core.joints import JointParameters
from panda_core.meshes.reading import MESH_SUFFIXES, largest_mesh, units_advice
from panda_core.model import find_model, find_principal_axes, load_spec, start_of
from panda_core.paths import PANDA_MJCF
from panda_core.robot import FLANGE_OFFSET, ROBOTS, Robot
from panda_core.scene.editing import make_attachable, name_joints
from panda_core.scene.gripper_fit import is_adhesion
from panda_core.scene.objects import reach_of

HAND, NO_TOOL = "hand", "none"
BUNDLED = {
    name: str(PANDA_MJCF.with_name(f"{name}.xml"))
    for name in ("robotiq_2f85", "droid_gripper", "suction")
}
FLANGE = 0, 0, FLANGE_OFFSET
_OWN_ROBOT, _OWN_TOOL = "panda_mujoco/robot", "panda_mujoco/tool"
_HEAVIEST_TOOL = 10.0  # Kg, three times what either robot may carry.
_LONGEST_TOOL = 2.0  # Metres.
_OPTIONS = "timestep", "integrator", "cone", "impratio"


def set_robot(spec: mujoco.MjSpec, model: mujoco.MjModel, arm: Arm, robot: Robot) -> None:
    """Inertials and ranges. A bound that the scene has narrowed stays."""
    if has_masses_of(model, arm.joints, robot.name):
        return
    bodies = arm.bodies[0], *model.jnt_bodyid[arm.joints[:7]]
    for index, (mass, center, tensor) in zip(bodies, link_inertials(robot.name), strict=True):
        body = spec.body(model.body(index).name)
        body.explicitinertial, body.mass, body.ipos, body.fullinertia = True, mass, center, tensor
    find_principal_axes(spec)
    is_stock = arm.robot.joint_range == ROBOTS[arm.robot.name].joint_range
    ranges = np.where(is_stock, robot.joint_range, arm.robot.joint_range.clip(*robot.joint_range))
    for index, bounds in zip(arm.joints[:7], ranges.T, strict=True):
        joint = spec.joint(model.joint(index).name)
        joint.range = np.degrees(bounds) if joint.compiler.degree else bounds


def set_joints(spec: mujoco.MjSpec, arm: Arm, joints: JointParameters) -> None:
    columns = joints.armature, joints.damping, joints.dry_friction
    for number, values in enumerate(zip(*columns, strict=True), 1):
        joint = spec.joint(f"{arm.prefix}joint{number}")
        joint.armature, joint.damping[0], joint.frictionloss = values
    if earlier := spec.numeric(name := TorqueSensors.name_for(arm.prefix)):
        spec.delete(earlier)
    spec.add_numeric(name=name, data=np.ravel(TorqueSensors.of(joints)), size=14)


def find_tool(tool: str) -> str:
    """`HAND`, `NO_TOOL`, a file's whole path, or nothing for the scene's own."""
    if (word := tool.strip().lower()) in ("", HAND, NO_TOOL):
        return word
    if word in BUNDLED:
        return BUNDLED[word]
    with contextlib.suppress(ModelError):
        if (path := find_model(tool)).suffix.lower() not in MESH_SUFFIXES:
            return str(path)
    names = ", ".join((HAND, *BUNDLED, NO_TOOL))
    raise ModelError(f"tool must be {names} or an MJCF file such as pen.xml, not '{tool}'")


def with_own_choices(spec: mujoco.MjSpec, file: Path, robot: str, tool: str) -> tuple[str, str]:
    """Where the user has chosen none, a file's custom texts choose."""
    own = {text.name: text.data.strip() for text in spec.texts}
    if not tool and (tool := own.get(_OWN_TOOL, "")) and (beside := file.parent / tool).is_file():
        tool = str(beside)
    return own.get(_OWN_ROBOT, robot) if robot == "model" else robot, tool


def changes_tool(arm: Arm, tool: str) -> bool:
    return bool(tool) and not (tool == HAND and arm.gripper)


def set_tool(spec: mujoco.MjSpec, arm: Arm, tool: str) -> None:
    """`tool` is `HAND`, `NO_TOOL` or a file. It takes the place of all that is on the flange."""
    link7 = spec.body(f"{arm.prefix}link7")
    for body in list(link7.bodies):
        spec.delete(body)
    for site in [site for site in link7.sites if site.name.endswith("tcp")]:
        spec.delete(site)
    if tool == HAND:
        _attach_hand(spec, link7, arm.prefix)
    elif tool != NO_TOOL:
        _attach_tool(spec, link7, arm.prefix, tool)


def fit_keyframes(spec: mujoco.MjSpec, arm: Arm, has_new_tool: bool) -> None:
    """Where a keyframe places the arm, it must keep to the new ranges. A new gripper is open."""
    for key in spec.keys:
        if (qpos := np.array(key.qpos)).size and qpos[arm.qpos[:7]].any():
            qpos[arm.qpos[:7]] = qpos[arm.qpos[:7]].clip(*arm.robot.joint_range)
            if has_new_tool and arm.gripper:
                qpos[arm.qpos[7:]] = arm.gripper.opened
            key.qpos = qpos


def take_our_options(spec: mujoco.MjSpec) -> list[str]:
    """Those of panda.xml, where `spec` has MuJoCo's defaults, under which our fingers slip."""
    ours, default = load_spec(PANDA_MJCF).option, mujoco.MjSpec().option
    taken = [name for name in _OPTIONS if getattr(spec.option, name) == getattr(default, name)]
    for name in taken:
        setattr(spec.option, name, getattr(ours, name))
    return taken


def _attach_hand(spec: mujoco.MjSpec, link7: mujoco.MjsBody, prefix: str) -> None:
    panda = load_spec(PANDA_MJCF)
    make_attachable(panda, spec)
    # With a prefix of its own, since the arm may have classes and materials of the same names.
    link7.add_frame().attach_body(panda.body("hand"), f"{prefix}franka_", "")


def _attach_tool(spec: mujoco.MjSpec, link7: mujoco.MjsBody, prefix: str, path: str) -> None:
    tool = load_spec(path)
    if fault := _fault_of_tool(tool):
        raise ModelError(f"the tool {path} {fault}{units_advice(largest_mesh(tool.compile()))}")
    name_joints(tool)
    make_attachable(tool, spec)
    # A body of its own, since link7's inertial would hide the mass of loose geoms.
    flange = link7.add_body(name=f"{prefix}tool", pos=FLANGE)
    spec.attach(tool, prefix=f"{prefix}tool_", frame=flange.add_frame())


def _mass_of(tool: mujoco.MjSpec) -> float:
    """On a body, since geoms that stand directly in the world weigh nothing."""
    scales, tool = mujoco.MjSpec(), tool.copy()
    make_attachable(tool, scales)
    scales.attach(tool, prefix="tool_", frame=scales.worldbody.add_body().add_frame())
    return float(scales.compile().body_mass.sum())


def _fault_of_tool(tool: mujoco.MjSpec) -> str:
    model = tool.compile()
    if model.nactuator > 1:
        return (
            f"has {model.nactuator} actuators, and a gripper may have one. Keep one, and tie the "
            "other joints to it with <equality><joint .../></equality> or a fixed tendon"
        )
    if model.nactuator and not (driven_joints(model, 0) or is_adhesion(model, 0)):
        return "has an actuator that drives neither a joint nor a fixed tendon, and is no adhesion"
    tcp = [site.id for site in map(model.site, range(model.nsite)) if site.name == "tcp"]
    if not (tcp or model.nactuator):
        return 'needs a <site name="tcp"/> at the point that it works with'
    if (
        model.body_weldid[model.site_bodyid[tcp]].any()
        or mujoco.mjtJoint.mjJNT_FREE.value in model.jnt_type
    ):
        return "has a free joint, or its site tcp on a joint; both must be fixed to the flange"
    if mujoco.mjtGeom.mjGEOM_PLANE.value in model.geom_type:
        return "has a plane; leave its floor out"
    if (
        reach := np.abs(start_of(model).site_xpos[tcp]).max(initial=reach_of(model))
    ) > _LONGEST_TOOL:
        return (
            f"reaches {reach:.3g} m from the flange, and the limit is {_LONGEST_TOOL:g}; use metres"
        )
    if (mass := _mass_of(tool)) > _HEAVIEST_TOOL:
        return f"weighs {mass:.3g} kg, and the limit is {_HEAVIEST_TOOL:g}; check its geoms' masses"
    return ""
