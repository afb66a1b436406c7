"""What MuJoCo's physics would make of a scene: which geoms collide, and which are inside others."""

import mujoco
import numpy as np


def deep_overlap(
    model: mujoco.MjModel, data: mujoco.MjData, bodies: np.ndarray, others: np.ndarray, depth: float
) -> str:
    """Which of `bodies` is over `depth` inside which of `others`, in words. It writes to `data`."""
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    deep = data.contact.geom[(data.contact.dist < -depth) & (data.contact.geom >= 0).all(axis=1)]
    for pair in [*deep, *deep[:, ::-1]]:
        first, second = model.geom_bodyid[pair]
        if first in bodies and second in others:
            return " is inside ".join(name_of(model, geom) for geom in pair)
    return ""


def name_of(model: mujoco.MjModel, geom: int) -> str:
    """Of a geom, as its user knows it."""
    body = model.geom_bodyid[geom]
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    return (body and model.body(body).name) or model.geom(geom).name or f"an unnamed {kind}"


def may_collide(model: mujoco.MjModel) -> np.ndarray:
    """(geoms, geoms), by MuJoCo's rules."""
    bodies = model.geom_bodyid
    collides = (model.geom_contype[:, None] & model.geom_conaffinity) != 0
    collides |= collides.T
    welds = model.body_weldid[bodies]
    is_child = (model.body_weldid[model.body_parentid[welds]][:, None] == welds) & (welds != 0)
    if not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT.value:
        collides &= ~(is_child | is_child.T)
    for signature in model.exclude_signature.tolist():
        first, second = (bodies == body for body in divmod(signature, 2**16))
        collides[np.ix_(first, second)] = collides[np.ix_(second, first)] = False
    collides[model.pair_geom1, model.pair_geom2] = collides[model.pair_geom2, model.pair_geom1] = (
        True
    )
    return collides


def are_solid(model: mujoco.MjModel) -> np.ndarray:
    """For each geom, whether it collides with anything."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    return solid
