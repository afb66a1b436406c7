"""Stack: put the red cube on the blue one, and let go."""

import numpy as np

from panda_envs.task import Aim, ArmTask, Start, State, distance
from panda_envs.tasks.carrying import FALLEN, HALF_CUBE, ON_TABLE, carry, has_let_go


class Stack(ArmTask):
    scene, objects, hidden = "stack.xml", ("cube", "base"), ("mark",)
    uses_hand, has_goal, tolerance = True, False, 0.012

    def start(self, random: np.random.Generator) -> Start:
        cube = random.uniform((0.4, -0.25, ON_TABLE, -np.pi), (0.6, -0.07, ON_TABLE, np.pi))
        base = random.uniform((0.4, 0.07, ON_TABLE, -np.pi), (0.6, 0.25, ON_TABLE, np.pi))
        return Start(objects={"cube": cube, "base": base})

    def desired(self, state: State) -> np.ndarray:
        cube, base = state.objects.values()
        return base.position + np.outer(HALF_CUBE * (cube.size + base.size), (0, 0, 1))

    def succeeded(self, state: State) -> np.ndarray:
        return super().succeeded(state) & has_let_go(state, state.objects["cube"])

    def reward(self, state: State) -> np.ndarray:
        return super().reward(state) + self.succeeded(state)

    def failed(self, state: State) -> np.ndarray:
        return np.any([each.position[:, 2] < FALLEN for each in state.objects.values()], axis=0)

    def expert(self, state: State) -> Aim:
        aim = carry(state, state.objects["cube"], place := self.desired(state))
        is_there = distance(self.achieved(state), place) < 0.005
        return aim._replace(grip=np.where(is_there | self.succeeded(state), 0.5, aim.grip))
