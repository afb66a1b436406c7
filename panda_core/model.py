"""Reads an MJCF file, and sets a model to its start."""

from pathlib import Path

import mujoco
import numpy as np

from panda_core.arms import Arm, find_arms
from panda_core.errors import ModelError
from panda_core.meshes.reading import read_meshes
from panda_core.model_files import ModelFiles, one_line
from panda_core.paths import PANDA_MJCF, SCENE_MJCF, SHARE_DIR
from panda_core.spatial import pose_from
from panda_core.spelling import nearest

WORLD = "world"
_JOINT_DEFAULTS = "frictionloss", "stiffness", "ref", "pos", "springdamper", "actfrcrange"
_OUR_WRIST_CAMERA = "built_in_wrist"
_ARM_AND_FINGERS = 9
_FIRST_HIDDEN_GROUP = 3  # As in MuJoCo's viewers.
_STRAIGHTEST_IN_DEGREES = np.radians(-3.2)


def find_model(model: str | Path = "") -> Path:
    """The file that `model` names: a path, else a file of the package's `mjcf/`."""
    if not model:
        return SCENE_MJCF
    path = Path(model).expanduser()
    bundled = SHARE_DIR / "mjcf"
    for candidate in path, bundled / path:
        if candidate.is_file():
            return candidate.resolve()
    names = ", ".join(sorted(file.name for file in bundled.glob("*.xml")))
    raise ModelError(f"model '{model}' is not a file; give a path or one of {names}")


def load_spec(file: str | Path = "", notes: list[str] | None = None) -> mujoco.MjSpec:
    """The model, known to compile and still open to edits.

    `notes` gets a sentence wherever other MuJoCo programs would read the file otherwise.
    """
    path, notes = find_model(file), [] if notes is None else notes
    try:
        spec = (files := ModelFiles(path)).spec()
        notes += _keep_the_arm_whole(spec, files)
        read_meshes(spec, path.parent)
        find_principal_axes(spec)
        _name_wrist_cameras(spec)
        robot_keys = [
            (key, list(key.qpos)) for key in spec.keys if len(key.qpos) == _ARM_AND_FINGERS
        ]
        model = spec.compile()
    except (ModelError, ValueError) as error:
        raise ModelError(f"cannot load {path}: {one_line(error)}") from error
    for arm in find_arms(model):
        if model.jnt_range[arm.joints[3], 0] > _STRAIGHTEST_IN_DEGREES:
            raise ModelError(
                f"{path} reads the arm's ranges in degrees, which is MuJoCo's default; give it "
                '<compiler angle="radian"/>, in place of any other angle'
            )
        if not arm.prefix:
            # An included robot's keyframe counts from 0, even if the scene put other joints first.
            for key, qpos in robot_keys:
                key.qpos = [*model.qpos0[: arm.qpos[0]], *qpos]
    return spec


def _keep_the_arm_whole(spec: mujoco.MjSpec, files: ModelFiles) -> list[str]:
    """A scene shares one compiler with the arm that it includes, and the last setting wins."""
    notes = []
    spec.compiler.autolimits = True  # Without it, a range is either limited or an error.
    if spec.compiler.fusestatic and not files.is_urdf:
        spec.compiler.fusestatic = False
        notes.append("turned fusestatic off, which would remove the hand and fixed objects by name")
    settings = [tag for tag in files.tags if tag.name == "compiler" and tag.model == files.path]
    angles = [tag.fields.get("angle") for tag in settings if tag.file != PANDA_MJCF]
    if len(angles) == len(settings):  # It does not include our arm.
        return notes
    if spec.compiler.degree:
        for joint in (spec.joint(f"joint{number}") for number in range(1, 8)):
            joint.range = np.degrees(joint.range)
        notes.append("read the scene's angles in degrees, and those of panda.xml in radians")
    elif list(filter(None, angles))[-1:] == ["degree"]:
        notes.append(
            'read the angles in radians, as MuJoCo does, since the include overrides angle="degree"'
            "; for degrees, put that setting after the include"
        )
    if names := [name for name in _JOINT_DEFAULTS if np.any(getattr(spec.default.joint, name))]:
        notes.append(f"kept the scene's default joint {' and '.join(names)} off the arm")
    return notes


def _name_wrist_cameras(spec: mujoco.MjSpec) -> None:
    """In its file ours has another name, since a scene may have a `wrist` of its own."""
    for camera in spec.cameras:
        if not spec.camera(name := camera.name.replace(_OUR_WRIST_CAMERA, "wrist")) and name:
            camera.name = name


def find_principal_axes(spec: mujoco.MjSpec) -> None:
    """MuJoCo's own search stops at about 1e-6 of a tensor, and the dynamics inherit that."""
    for body in spec.bodies:
        if np.isfinite(body.fullinertia).all():
            moments, axes = np.linalg.eigh(body.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]],])
            mujoco.mju_mat2Quat(body.iquat, (axes * np.linalg.det(axes)).ravel())
            body.inertia, body.fullinertia[0] = moments, np.nan


def ros_joint_names(model: mujoco.MjModel) -> dict[int, str]:
    """Of the hinges and slides, by their indices. An arm's take its robot's names."""
    names = {int(j): model.joint(j).name or f"joint_{j}" for j in scalar_joints(model)}
    for arm in find_arms(model):
        names |= zip(arm.joints.tolist(), arm.joint_names, strict=True)
    return names


def scalar_joints(model: mujoco.MjModel) -> np.ndarray:
    """Indices of the hinges and slides: the joints that a JointState can describe."""
    kinds = [int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)]
    return np.flatnonzero(np.isin(model.jnt_type, kinds))


def carrying_joints(model: mujoco.MjModel, arm: Arm) -> list[int]:
    """Those that move the arm's base, such as a rail."""
    joints, body = [], arm.bodies[0]
    while body:
        joints += np.flatnonzero(model.jnt_bodyid == body).tolist()
        body = model.body_parentid[body]
    return sorted(joints)


def base_pose_in(data: mujoco.MjData, arm: Arm) -> np.ndarray:
    """In the world, for `data` with the poses of its bodies."""
    return pose_from(data.xpos[arm.bodies[0]], data.xquat[arm.bodies[0]])


def tcp_pose_in(data: mujoco.MjData, arm: Arm) -> np.ndarray:
    """In the world, for `data` with the poses of its sites."""
    pose = np.eye(4)
    pose[:3] = np.c_[data.site_xmat[arm.tcp].reshape(3, 3), data.site_xpos[arm.tcp]]
    return pose


def reset_to_start(model: mujoco.MjModel, data: mujoco.MjData, keyframe: str = "") -> None:
    """Set `data` to `keyframe`; by default `ready`, else the first, else the model's own pose.

    An arm that this leaves at all zeros, which is outside its range, takes the first keyframe that
    places it, as its own does if it was attached. With none, it takes the ready pose.
    """
    names = [model.key(index).name for index in range(model.nkey)]
    if keyframe and keyframe not in names:
        raise ModelError(f"keyframe '{keyframe}' is not in the model, which has {names or 'none'}")
    keyframe = keyframe or ("ready" if "ready" in names else "")
    if names:
        mujoco.mj_resetDataKeyframe(model, data, names.index(keyframe) if keyframe else 0)
    else:
        mujoco.mj_resetData(model, data)
    for arm in find_arms(model):
        if not data.qpos[arm.qpos[:7]].any():
            data.qpos[arm.qpos[:7]] = arm.robot.ready.clip(*arm.robot.joint_range)
            data.qpos[arm.qpos[7:]] = arm.gripper.opened if arm.gripper else ()
            for qpos in [key for key in model.key_qpos[:, arm.qpos] if key[:7].any()][:1]:
                data.qpos[arm.qpos] = qpos
    data.time = 0
    data.ctrl[:] = 0  # A keyframe's controls may be a servo's targets.


def start_of(model: mujoco.MjModel) -> mujoco.MjData:
    """New data at the model's start, with the poses of its bodies."""
    reset_to_start(model, data := mujoco.MjData(model))
    mujoco.mj_kinematics(model, data)
    return data


def pose_of(qpos: np.ndarray, data: mujoco.MjData) -> list[float]:
    """For `set_pose`, with the mocap bodies of `data`."""
    return [*qpos.tolist(), *data.mocap_pos.ravel().tolist(), *data.mocap_quat.ravel().tolist()]


def set_pose(model: mujoco.MjModel, data: mujoco.MjData, pose: np.ndarray) -> None:
    """For drawing. `pose` is `qpos`, or what `pose_of` gives."""
    data.qpos[:], positions, quaternions = np.split(pose, [model.nq, model.nq + 3 * model.nmocap])
    if len(positions):
        data.mocap_pos.flat, data.mocap_quat.flat = positions, quaternions
    mujoco.mj_fwdPosition(model, data)


def is_drawn(model: mujoco.MjModel, geom: int) -> bool:
    return bool(model.geom_group[geom] < _FIRST_HIDDEN_GROUP)


def color_of(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """Red, green, blue and alpha."""
    material = model.geom_matid[geom]
    return model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]


def unknown_name(kind: str, name: str, known: list[str]) -> str:
    """A sentence that answers a wrong name with the nearest right ones."""
    return f"there is no {kind} '{str(name)[:200]}'; the model has {nearest(name, known, 8)}"
