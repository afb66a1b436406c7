"""Reads an MJCF file, and finds the Panda and the starting state in it."""

import difflib
import re
from pathlib import Path

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.paths import SCENE_MJCF, SHARE_DIR
from panda_core.robot import ARM_JOINTS, FINGER_JOINTS, POSITION_LOWER, PREFIX, READY, TCP_OFFSET

MAX_MODEL_BYTES = 64 * 2**20
MJCF_ARM_JOINTS = tuple(name.removeprefix(PREFIX) for name in ARM_JOINTS)
# MuJoCo's parser takes files that an XML library refuses.
_BARE_INCLUDE = re.compile(rb"""<include\s+file\s*=\s*["'](\w+\.xml)["']""")
_PANDA_NQ = len(ARM_JOINTS) + len(FINGER_JOINTS)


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


def load_spec(file: str | Path = "") -> mujoco.MjSpec:
    """The model, known to compile and still open to edits."""
    path = find_model(file)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ModelError(f"{path} is larger than the limit of {MAX_MODEL_BYTES // 2**20} MB")
    try:
        spec = _parse(path)
        _find_principal_axes(spec)
        robot_keys = [(key, list(key.qpos)) for key in spec.keys if len(key.qpos) == _PANDA_NQ]
        model = spec.compile()
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load {path}: {' '.join(str(error).split())}") from error
    if has_panda(model):
        if np.allclose(model.joint("joint4").range[0], np.radians(POSITION_LOWER[3])):
            raise ModelError(f'{path} reads the Panda in degrees; remove angle="degree"')
        # An included robot's keyframe counts from 0, even if the scene put other joints first.
        before = model.qpos0[: model.joint(MJCF_ARM_JOINTS[0]).qposadr[0]]
        for key, qpos in robot_keys:
            key.qpos = [*before, *qpos]
    return spec


def _parse(path: Path) -> mujoco.MjSpec:
    if path.suffix in (".mjz", ".zip"):
        return mujoco.MjSpec.from_file(str(path))
    content = path.read_bytes()
    files = _our_includes(content, path.parent)
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path), include=files)
    # MuJoCo goes by the extension, and knows neither .XML nor .mjcf.
    alias = f"{path}.xml"
    return mujoco.MjSpec.from_file(alias, include=files | {alias: content})


def _our_includes(content: bytes, folder: Path) -> dict[str, bytes]:
    """The bundled files that a scene includes by their bare names, and does not have beside it."""
    files = {}
    for name in map(bytes.decode, _BARE_INCLUDE.findall(re.sub(rb"(?s)<!--.*?-->", b"", content))):
        if not (folder / name).exists() and (ours := SHARE_DIR / "mjcf" / name).is_file():
            files[str(folder / name)] = included = ours.read_bytes()
            files |= _our_includes(included, folder)
    return files


def _find_principal_axes(spec: mujoco.MjSpec) -> None:
    """MuJoCo's own search stops at about 1e-6 of a tensor, and the dynamics inherit that."""
    for body in spec.bodies:
        if np.isfinite(body.fullinertia).all():
            moments, axes = np.linalg.eigh(body.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]],])
            mujoco.mju_mat2Quat(body.iquat, (axes * np.linalg.det(axes)).ravel())
            body.inertia, body.fullinertia[0] = moments, np.nan


def has_panda(model: mujoco.MjModel) -> bool:
    """Whether the model holds our Panda or MuJoCo Menagerie's, which share their names."""
    joints = {model.joint(index).name for index in range(model.njnt)}
    bodies = {model.body(index).name for index in range(model.nbody)}
    if not joints >= set(MJCF_ARM_JOINTS) or not bodies >= {"link0", "link7"}:
        return False
    # Many seven-joint arms use these names; the elbow's range sets the Panda apart.
    return bool(model.joint("joint4").range[1] < 0)


def ros_joint_name(model: mujoco.MjModel, joint: int) -> str:
    """The Panda's joints gain their prefix, and others keep the name that they have."""
    name = model.joint(joint).name or f"joint_{joint}"
    is_panda = PREFIX + name in (*ARM_JOINTS, *FINGER_JOINTS) and has_panda(model)
    return PREFIX + name if is_panda else name


def scalar_joints(model: mujoco.MjModel) -> np.ndarray:
    """Indices of the hinges and slides: the joints that a JointState can describe."""
    kinds = [int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)]
    return np.flatnonzero(np.isin(model.jnt_type, kinds))


def reset_to_start(model: mujoco.MjModel, data: mujoco.MjData, keyframe: str = "") -> None:
    """Set `data` to `keyframe`; by default `ready`, else the first, else the model's own pose."""
    names = [model.key(index).name for index in range(model.nkey)]
    if keyframe and keyframe not in names:
        raise ModelError(f"keyframe '{keyframe}' is not in the model, which has {names or 'none'}")
    keyframe = keyframe or ("ready" if "ready" in names else "")
    if names:
        mujoco.mj_resetDataKeyframe(model, data, names.index(keyframe) if keyframe else 0)
    else:
        mujoco.mj_resetData(model, data)
        if has_panda(model):
            first = model.joint(MJCF_ARM_JOINTS[0]).qposadr[0]
            data.qpos[first : first + 7] = READY  # All zeros lies outside joint 4's range.
    data.time = 0
    data.ctrl[:] = 0  # A keyframe's controls may be a servo's targets.


def set_pose(model: mujoco.MjModel, data: mujoco.MjData, pose: np.ndarray) -> None:
    """For drawing. `pose` is `qpos`, and then, if it is longer, the mocap bodies' positions."""
    data.qpos[:] = pose[: model.nq]
    if len(pose) > model.nq:
        data.mocap_pos[:] = pose[model.nq :].reshape(-1, 3)
    mujoco.mj_fwdPosition(model, data)


def add_missing_tcp(spec: mujoco.MjSpec) -> bool:
    """Give a Panda's hand the site `tcp`, which Menagerie's lacks, and tell whether it did."""
    if spec.site("tcp") is not None or (hand := spec.body("hand")) is None:
        return False
    hand.add_site(name="tcp", pos=(0, 0, TCP_OFFSET), group=4)
    return True


def base_pose(model: mujoco.MjModel) -> np.ndarray:
    """The 4x4 pose of the Panda's base in the scene's world."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = data.body("link0").xmat.reshape(3, 3), data.body("link0").xpos
    return pose


def unknown_name(kind: str, name: str, known: list[str]) -> str:
    """A sentence that answers a wrong name with the nearest right ones."""
    nearest = difflib.get_close_matches(name[:200], known, n=8, cutoff=0)
    return f"there is no {kind} '{name[:200]}'; the model has {', '.join(nearest) or 'none'}"
