"""Refuses to put a thing where it would throw an arm, or be thrown. Each check writes to `data`."""

from collections.abc import Mapping

import mujoco
import numpy as np

from panda_core.arms import subtree
from panda_core.collision.overlap import deep_overlap
from panda_core.errors import CommandError
from panda_core.meshes.reading import largest_mesh, units_advice
from panda_core.scene.scene import Scene

_DEEPEST_IN_AN_ARM, _DEEPEST_ELSEWHERE = 0.002, 0.01  # Metres.


def require_room(scene: Scene, data: mujoco.MjData, name: str, is_new: bool = False) -> None:
    """For an object where `data` has it. A new one that is loose must be clear of everything."""
    model = scene.model
    own = subtree(model, [model.body(name).id])
    overlap = _overlap_with_arms(scene, data, own)
    if is_new and not scene.is_fixed(name):
        others = np.setdiff1d(np.arange(model.nbody), own)
        overlap = overlap or deep_overlap(model, data, own, others, _DEEPEST_ELSEWHERE)
    if overlap:
        advice = units_advice(largest_mesh(model, np.isin(model.geom_bodyid, own)))
        raise CommandError(f"at that pose, {overlap}; a shape's pose is that of its centre{advice}")


def require_room_for_joints(
    scene: Scene, data: mujoco.MjData, positions: Mapping[str, float]
) -> None:
    """For all that these joints of the scene's own would move."""
    joints = [scene.own_joint(name, position) for name, position in positions.items()]
    data.qpos[scene.model.jnt_qposadr[joints]] = list(positions.values())
    moved = subtree(scene.model, scene.model.jnt_bodyid[joints].tolist())
    if overlap := _overlap_with_arms(scene, data, moved):
        places = " and ".join(f"{name} at {position:g}" for name, position in positions.items())
        raise CommandError(f"with {places}, {overlap}")


def _overlap_with_arms(scene: Scene, data: mujoco.MjData, moved: np.ndarray) -> str:
    """What is itself on an arm, such as a tool's jaw, must be clear of everything."""
    model, arms = scene.model, [body for arm in scene.arms for body in arm.bodies]
    others = np.arange(model.nbody) if np.isin(moved, arms).any() else np.array(arms, int)
    return deep_overlap(model, data, moved, np.setdiff1d(others, moved), _DEEPEST_IN_AN_ARM)
