"""Collision queries: a robot against itself and against the scene's fixed bodies."""

from collections.abc import Callable, Sequence

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ModelError
from panda_core.model import reset_to_start, ros_joint_names, unknown_name
from panda_core.spatial import position_and_quaternion


class CollisionChecker:
    """Checks positions of `joints`, which have their ROS names. Other joints stay at the start.

    Loose objects are passed over: where they are is not known here, and a grasp must touch them.
    """

    def __init__(self, model: mujoco.MjModel, joints: Sequence[str]) -> None:
        by_name = {name: joint for joint, name in ros_joint_names(model).items()}
        for name in joints:
            if name not in by_name:
                raise ModelError(unknown_name("joint", name, list(by_name)))
        ids = [by_name[name] for name in joints]
        self._model, self._data = model, mujoco.MjData(model)
        self._qpos = model.jnt_qposadr[ids]
        reset_to_start(model, self._data)
        moves = model.body_weldid != 0
        self._in_robot = moves & np.isin(
            model.body_treeid, model.body_treeid[model.jnt_bodyid[ids]]
        )
        self._counts = self._in_robot | ~moves
        self._allowed, self._carried = set[tuple[int, int]](), list[int]()

    def carry(self, body: int, may_touch: Sequence[int]) -> Callable[[np.ndarray], None]:
        """Count a free body as a part of the robot, and give the function that sets its pose."""
        self._in_robot[body] = self._counts[body] = True
        self._allowed |= {(other, body) for other in (*may_touch, *self._carried)}
        self._carried.append(body)
        qpos = self._data.joint(self._model.body_jntadr[body]).qpos
        return lambda pose: np.copyto(qpos, np.concatenate(position_and_quaternion(pose)))

    def collision(self, positions: ArrayLike) -> str | None:
        """Which two bodies overlap at `positions`, in words, or None."""
        model, data = self._model, self._data
        data.qpos[self._qpos] = positions
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if not data.ncon:
            return None
        for geoms in data.contact.geom[(data.contact.dist < 0) & (data.contact.geom >= 0).all(1)]:
            bodies = model.geom_bodyid[geoms]
            if self._counts[bodies].all() and self._in_robot[bodies].any():
                low, high = sorted(bodies)
                if not self._is_mounted_on(high, low) and (low, high) not in self._allowed:
                    ours_first = geoms[np.argsort(~self._in_robot[bodies])]
                    return " touches ".join(name_of(model, geom) for geom in ours_first)
        return None

    def _is_mounted_on(self, body: int, base: int) -> bool:
        """MuJoCo lets a link overlap its parent, except where the parent is fixed to the world."""
        return base != 0 and self._model.body_parentid[self._model.body_weldid[body]] == base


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
