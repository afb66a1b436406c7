"""PickPlace: bring a cube to a point on the table or above it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from panda_core.learning.task import Outcome
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL
from panda_envs.arm_task import SUCCESS_DISTANCE, ArmTask, arm_observation
from panda_envs.settings import EnvSettings

_ON_TABLE = 0.22  # The height of the cube's centre.
_CUBES = (0.4, -0.25, -np.pi), (0.6, -0.05, np.pi)  # x, y and yaw.
_GOALS = (0.4, 0.05, _ON_TABLE - 0.15), (0.6, 0.25, _ON_TABLE + 0.15)  # Half end on the table.
_FALLEN = 0.1


class PickPlace(ArmTask):
    """The last action is the gripper's force, positive to open."""

    observation_size = 28

    def __init__(self, count: int, threads: int, action: str = "cartesian", **options: Any) -> None:
        super().__init__(
            "pick_and_place.xml", count, threads, EnvSettings(action=action, **options)
        )
        self.action_size = self.actuation.size + 1

    @property
    def cube(self) -> np.ndarray:
        """Position and quaternion."""
        return self.simulations.qpos[:, 9:]

    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        super().reset(ids, randoms)
        for index, random in zip(ids, randoms, strict=True):
            x, y, yaw = random.uniform(*_CUBES)
            self.cube[index] = x, y, _ON_TABLE, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
            self.goal[index] = np.maximum(random.uniform(*_GOALS), (0, 0, _ON_TABLE))

    def step(self, actions: np.ndarray) -> Outcome:
        self.drive(actions[:, :-1], 2 * FINGER_FORCE * actions[:, -1])
        position = self.cube[:, :3]
        to_cube = np.linalg.norm(position - self.tcp, axis=1)
        to_goal = np.linalg.norm(self.goal - position, axis=1)
        # Never negative, so that dropping the cube is no way out.
        reward = (1 - np.tanh(5 * to_cube)) / 3 + (1 - np.tanh(5 * to_goal))
        info = {"is_success": to_goal < SUCCESS_DISTANCE, "distance": to_goal}
        return Outcome(reward, position[:, 2] < _FALLEN, info)

    def observe(self) -> np.ndarray:
        position, simulations = self.cube[:, :3], self.simulations
        arm = arm_observation(self.q, self.dq, position - self.tcp, self.goal - position)
        opening = simulations.qpos[:, 7:8] / FINGER_TRAVEL
        parts = arm, opening, self.cube[:, 3:], simulations.qvel[:, 9:12]
        return np.concatenate(parts, axis=1, dtype=np.float32)
