"""Builds the robot that `ik_node` serves, with its groups and its collision test."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.collision.fixed import CollisionChecker
from panda_core.description import link_names, robot_description
from panda_core.errors import ModelError, ParameterError
from panda_core.model import WORLD, ros_joint_names, start_of
from panda_core.scene import Scene
from panda_core.spatial import pose_from
from panda_core.urdf_collision import collision_spec
from trac_ik_py import TracIKError, read_urdf
from trac_ik_py.node.settings import Settings
from trac_ik_py.service.groups import Groups, Objection, read_groups
from trac_ik_py.service.robot import Robot
from trac_ik_py.transforms import inverse
from trac_ik_py.urdf import read_robot_element


class Shapes(NamedTuple):
    """A robot's collision model: its spec, the pose of the root in it, and each link's body."""

    spec: mujoco.MjSpec
    root: np.ndarray
    bodies: Mapping[str, int]


@dataclass(frozen=True)
class Served:
    robot: Robot
    groups: Groups
    collision: Objection | ModelError
    """The collision test, or why there is none."""
    shapes: Shapes | None = None


def load(settings: Settings, description: str | Path, scene: Scene) -> Served:
    """`description` is a URDF's path or text. Without one, the arms of `scene` are served."""
    if not description:
        description = robot_description(scene if scene.arms else Scene(), with_world=False)
    try:
        tree = read_urdf(description)
        arms = [
            a for a in scene.arms if {a.robot.base_link, a.robot.flange_link} <= set(tree.links)
        ]
        groups = read_groups(settings.groups, tree.root) or {
            f"{robot.prefix}{group}": (robot.base_link, tip)
            for robot in (arm.robot for arm in arms)
            for group, tip in [("arm", robot.flange_link), ("manipulator", robot.tcp_link)]
            if tip in tree.links
        }
        is_base = len(arms) == 1 and arms[0].robot.base_link == tree.root
        robot = Robot(tree, {WORLD: inverse(arms[0].base_pose)} if is_base else {})
        served = Groups(robot, groups)
    except TracIKError as error:
        raise ParameterError(str(error)) from error

    is_in_scene = set(robot.moving_joints) <= set(ros_joint_names(scene.model).values())
    try:
        if arms or is_in_scene or settings.model:
            spec, model = scene.spec, scene.model
            bodies = {link: body for body, link in link_names(scene).items()}
        else:
            model = (spec := _own_shapes(description)).compile()
            bodies = {}
        bodies = {model.body(body).name: body for body in range(model.nbody)} | bodies
        root = start_of(model).body(bodies.get(tree.root, 0))
        shapes = Shapes(spec, pose_from(root.xpos, root.xquat), bodies)
        return Served(robot, served, _collision_test(robot, model), shapes)
    except ModelError as error:
        if settings.model:
            raise
        return Served(robot, served, error)


def _own_shapes(description: str | Path) -> mujoco.MjSpec:
    folder = description.parent if isinstance(description, Path) else Path.cwd()
    return collision_spec(read_robot_element(description), folder)


def _collision_test(robot: Robot, model: mujoco.MjModel) -> Objection:
    joints = robot.moving_joints
    checker = CollisionChecker(model, joints)
    return lambda positions: checker.collision([positions[name] for name in joints])
