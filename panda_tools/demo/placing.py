"""The demo's task: a cube, somewhere on the table, goes to the mark."""

import math

import numpy as np

from panda_control import Panda, pose_at
from panda_control.client.panda import DEFAULT_SPEED
from panda_core.spatial import pose_from

SCENE = "pick_and_place.xml"
CUBE = "cube"
MARK = np.array([0.5, 0.2, 0.22])  # Where the cube's centre should end.
TOLERANCE = 0.003
_LIFT, _TOP = 0.1, 0.02


def cube_for(seed: int) -> np.ndarray:
    """Its pose on the table, placed and turned by the seed."""
    x, y, yaw = np.random.default_rng(seed).uniform((0.38, -0.3, -math.pi), (0.65, 0.05, math.pi))
    return pose_from((x, y, MARK[2]), (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)))


def pick_and_place(arm: Panda, cube: np.ndarray) -> None:
    # A cup takes it by its top.
    grip = np.array([0, 0, _TOP if arm.gripper and arm.gripper.cup else 0])
    x, y, z = cube[:3, 3] + grip
    # A cube looks the same every quarter turn, so the hand takes the nearest.
    yaw = math.remainder(math.atan2(cube[1, 0], cube[0, 0]), math.pi / 2)
    above_mark = pose_at(MARK[0], MARK[1], MARK[2] + _LIFT)
    arm.move_to_pose(pose_at(x, y, z + _LIFT, yaw))
    arm.move_linear(pose_at(x, y, z, yaw))
    arm.grasp(force=40)
    arm.move_linear(pose_at(x, y, z + _LIFT, yaw))
    arm.move_to_pose(above_mark)
    arm.move_linear(pose_at(*MARK + grip))
    arm.open()
    arm.move_linear(above_mark)


def miss(position: np.ndarray) -> float:
    """How far the cube is from the mark, in metres."""
    return float(np.linalg.norm(position - MARK))


def miss_without_ros(seed: int, speed: float = DEFAULT_SPEED, tool: str = "") -> float:
    with Panda.simulated(SCENE, speed=speed, tool=tool) as arm:
        arm.world.place(CUBE, cube := cube_for(seed))
        pick_and_place(arm, cube)
        return miss(arm.world.pose(CUBE)[:3, 3])
