"""Builds the robot that `ik_node` serves, with its groups and its collision test."""

from dataclasses import dataclass
from pathlib import Path

import mujoco

from panda_core.collision import CollisionChecker
from panda_core.errors import ModelError, ParameterError
from panda_core.model import base_pose, has_panda, load_spec
from panda_core.robot import BASE_LINK, FLANGE_LINK, TCP_LINK
from panda_core.urdf_collision import collision_model
from trac_ik_py import TracIKError, read_urdf
from trac_ik_py.node.settings import Settings
from trac_ik_py.service.groups import Groups, Objection, read_groups
from trac_ik_py.service.robot import Robot
from trac_ik_py.transforms import inverse
from trac_ik_py.urdf import read_robot_element

_PANDA_GROUPS = {"panda_arm": (BASE_LINK, FLANGE_LINK), "panda_manipulator": (BASE_LINK, TCP_LINK)}


@dataclass(frozen=True)
class Served:
    robot: Robot
    groups: Groups
    collision: Objection | ModelError
    """The collision test, or why there is none."""


def load(settings: Settings, description: str | Path) -> Served:
    """`description` is a URDF's path or text."""
    try:
        tree = read_urdf(description)
        is_panda = {BASE_LINK, FLANGE_LINK} <= set(tree.links)
        groups = read_groups(settings.groups, tree.root)
        if is_panda and not groups:
            groups = {name: ends for name, ends in _PANDA_GROUPS.items() if ends[1] in tree.links}
        scene = load_spec(settings.model).compile() if is_panda or settings.model else None
        frames = {}
        if scene and has_panda(scene) and tree.root == BASE_LINK:
            frames["world"] = inverse(base_pose(scene))
        robot = Robot(tree, frames)
        served = Groups(robot, groups)
    except TracIKError as error:
        raise ParameterError(str(error)) from error

    try:
        return Served(robot, served, _collision_test(robot, scene or _own_shapes(description)))
    except ModelError as error:
        if settings.model:
            raise
        return Served(robot, served, error)


def _own_shapes(description: str | Path) -> mujoco.MjModel:
    folder = description.parent if isinstance(description, Path) else Path.cwd()
    return collision_model(read_robot_element(description), folder)


def _collision_test(robot: Robot, model: mujoco.MjModel) -> Objection:
    joints = robot.moving_joints
    checker = CollisionChecker(model, joints)
    return lambda positions: checker.collision([positions[name] for name in joints])
