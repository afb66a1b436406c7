"""Checks any robot against itself and against the scene's fixed bodies."""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_core.collision.checker import Checker
from panda_core.errors import ModelError
from panda_core.model import ros_joint_names, start_of, unknown_name
from panda_core.spatial import position_and_quaternion

_TOUCH = -1e-5  # Metres. Closed fingers touch, but do not overlap.


class Carried(NamedTuple):
    """A free body at a 4x4 pose in the world, which the last of `joints` moves from there."""

    body: int
    joints: Sequence[str]
    pose: np.ndarray
    may_touch: Sequence[int]


class CollisionChecker:
    """Checks positions of `joints`, which have their ROS names. Other joints stay at the start.

    Loose objects are passed over: where they are is not known here, and a grasp must touch them.
    The poses of what is `carried` hold for the positions `posture`.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        joints: Sequence[str],
        carried: Sequence[Carried] = (),
        posture: Sequence[float] = (),
    ) -> None:
        by_name = {name: joint for joint, name in ros_joint_names(model).items()}
        for name in joints:
            if name not in by_name:
                raise ModelError(unknown_name("joint", name, list(by_name)))
        ids, data = np.array([by_name[name] for name in joints]), start_of(model)
        self._order, self._checker = ids.argsort(), Checker(model, np.sort(ids))
        trees = model.body_treeid
        counts = (model.body_weldid == 0) | np.isin(trees, trees[model.jnt_bodyid[ids]])
        held, allowed = np.zeros(model.nbody, int), np.zeros((model.nbody,) * 2, bool)
        data.qpos[model.jnt_qposadr[ids[: len(posture)]]] = posture
        for body, movers, pose, may_touch in carried:
            qpos = data.joint(model.body_jntadr[body]).qpos
            qpos[:3], qpos[3:] = position_and_quaternion(pose)
            carrier = model.jnt_bodyid[by_name[movers[-1]]] if movers else 0
            counts[body], held[body] = True, self._checker.links[carrier]
            allowed[body, [*may_touch, *(each.body for each in carried)]] = True
        mujoco.mj_kinematics(model, data)
        self._checker.take(data, counts[model.geom_bodyid], held, allowed=allowed)

    def collision(self, positions: ArrayLike) -> str | None:
        """Which two bodies overlap at `positions`, in words, or None."""
        return self._checker.touching(np.asarray(positions, float)[self._order], _TOUCH)
