"""Reach: bring the TCP to a point, and keep it there."""

import numpy as np

from panda_envs.task import Aim, ArmTask, Start, State, distance


class Reach(ArmTask):
    action, steps, lowest_reward = "joint", 50, -2.5

    def start(self, random: np.random.Generator) -> Start:
        return Start(random.uniform((0.3, -0.25, 0.15), (0.6, 0.25, 0.55)))

    def reward(self, state: State) -> np.ndarray:
        away = distance(state.tcp, state.goal)
        return np.maximum(-away - 0.2 * np.tanh(away / 0.05), self.lowest_reward)

    def expert(self, state: State) -> Aim:
        return Aim(state.goal)
