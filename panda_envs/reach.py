"""Reach: bring the TCP to a point, and keep it there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from panda_core.learning.task import Outcome
from panda_envs.arm_task import SUCCESS_DISTANCE, ArmTask, arm_observation
from panda_envs.settings import EnvSettings

GOALS = (0.3, -0.25, 0.15), (0.6, 0.25, 0.55)


class Reach(ArmTask):
    observation_size = 17

    def __init__(self, count: int, threads: int, **options: Any) -> None:
        super().__init__("scene.xml", count, threads, EnvSettings(**options))
        self.action_size = self.actuation.size

    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        super().reset(ids, randoms)
        self.goal[ids] = [random.uniform(*GOALS) for random in randoms]

    def step(self, actions: np.ndarray) -> Outcome:
        self.drive(actions, 0.0)
        distance = np.linalg.norm(self.goal - self.tcp, axis=1)
        reward = -distance - 0.2 * np.tanh(distance / 0.05)
        info = {"is_success": distance < SUCCESS_DISTANCE, "distance": distance}
        return Outcome(reward, np.zeros(len(distance), bool), info)

    def observe(self) -> np.ndarray:
        return arm_observation(self.q, self.dq, self.goal - self.tcp)
