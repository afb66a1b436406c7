"""Read the kinematic tree of a MuJoCo model."""

import math
import os

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.model import WORLD, load_spec
from panda_core.spatial import roll_pitch_yaw
from trac_ik_py.errors import UrdfError
from trac_ik_py.kernels.layout import Array
from trac_ik_py.transforms import pose_from_wxyz, pose_with_z_along
from trac_ik_py.tree import Joint, Mimic, Tree, Vector

_KINDS = mujoco.mjtJoint
_NO_TURN = 1, 0, 0, 0


def read_mjcf(source: str | os.PathLike[str] | mujoco.MjModel) -> Tree:
    """Read an MJCF file, or a compiled model. Its root is `world`, and its positions are `qpos`.

    Each body and each named site is a link; a site that has a body's name gets `_site` after it.
    A joint equality of the first degree makes a mimic joint. No chain crosses a ball or free joint.

    Raises:
        UrdfError: with the cause, if MuJoCo cannot read the file.
    """
    try:
        model = source if isinstance(source, mujoco.MjModel) else load_spec(str(source)).compile()
    except ModelError as error:
        raise UrdfError(str(error)) from None
    bodies = [WORLD, *(model.body(b).name or f"body_{b}" for b in range(1, model.nbody))]
    names = [model.joint(j).name or f"joint_{j}" for j in range(model.njnt)]
    mimics, joints, taken = _mimics(model, names), [], set(bodies)
    for body in map(model.body, range(1, model.nbody)):
        parent, pose = bodies[body.parentid[0]], pose_from_wxyz(body.pos, body.quat)
        for index in range(body.jntadr[0], body.jntadr[0] + body.jntnum[0]):
            # A body may have several joints, each away from its origin, so each gets a link.
            joints.append(_moving(model, index, names[index], parent, pose, mimics.get(index)))
            parent, pose = joints[-1].child, pose_from_wxyz(-model.jnt_pos[index], _NO_TURN)
        joints.append(_fixed(parent, bodies[body.id], pose))
    for site in filter(lambda site: site.name, map(model.site, range(model.nsite))):
        link = f"{site.name}_site" if site.name in taken else site.name
        joints.append(_fixed(bodies[site.bodyid[0]], link, pose_from_wxyz(site.pos, site.quat)))
    return Tree((WORLD, *(joint.child for joint in joints)), tuple(joints))


def _origin(pose: Array) -> tuple[Vector, Vector]:
    x, y, z = pose[:3, 3].tolist()
    return (x, y, z), roll_pitch_yaw(pose[:3, :3])


def _fixed(parent: str, link: str, pose: Array) -> Joint:
    return Joint(f"<to {link}>", "fixed", parent, link, *_origin(pose))


def _moving(
    model: mujoco.MjModel, index: int, name: str, parent: str, pose: Array, mimic: Mimic | None
) -> Joint:
    joint, link = model.joint(index), f"<after {name}>"
    is_slide = joint.type[0] == _KINDS.mjJNT_SLIDE.value
    if not (is_slide or joint.type[0] == _KINDS.mjJNT_HINGE.value):
        return Joint(name, "floating", parent, link)
    x, y, z = joint.axis.tolist()
    # The body is where the file puts it at the position `ref`, and not at zero.
    back, along = -float(joint.qpos0[0]), pose_with_z_along((x, y, z))
    turn = math.cos(back / 2), 0, 0, math.sin(back / 2)
    to_zero = (
        pose_from_wxyz((0, 0, back), _NO_TURN) if is_slide else pose_from_wxyz((0, 0, 0), turn)
    )
    pose = pose @ pose_from_wxyz(joint.pos, _NO_TURN) @ along @ to_zero @ along.T
    lower, upper = joint.range.tolist() if joint.limited[0] else (-math.inf, math.inf)
    kind = "prismatic" if is_slide else "revolute" if joint.limited[0] else "continuous"
    return Joint(name, kind, parent, link, *_origin(pose), (x, y, z), lower, upper, mimic)


def _mimics(model: mujoco.MjModel, names: list[str]) -> dict[int, Mimic]:
    mimics = {}
    for index in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT.value):
        follower, leader = int(model.eq_obj1id[index]), int(model.eq_obj2id[index])
        offset, multiplier, *curve = model.eq_data[index, :5].tolist()
        if model.eq_active0[index] and leader >= 0 and not any(curve):
            own, other = model.qpos0[model.jnt_qposadr[[follower, leader]]].tolist()
            mimics[follower] = Mimic(names[leader], multiplier, own + offset - multiplier * other)
    return mimics
