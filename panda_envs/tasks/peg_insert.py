"""PegInsert: put a round peg of 20 mm into a square hole of 23 mm."""

import numpy as np

from panda_envs.task import Aim, ArmTask, Start, State, distance

DEPTH, _PUSH = 0.03, 0.006


class PegInsert(ArmTask):
    """The socket's origin is the middle of the hole's floor, and the TCP is the peg's tip."""

    scene, tool, objects = "peg_insert.xml", "peg.xml", ("socket",)
    has_goal, steps, tolerance = False, 150, 0.005

    def start(self, random: np.random.Generator) -> Start:
        socket = random.uniform((0.4, -0.2, 0.1, -np.pi), (0.6, 0.2, 0.2, np.pi))
        return Start(objects={"socket": socket})

    def achieved(self, state: State) -> np.ndarray:
        return state.tcp

    def desired(self, state: State) -> np.ndarray:
        return state.objects["socket"].position

    def expert(self, state: State) -> Aim:
        floor = self.desired(state)
        aside, height = distance(state.tcp[:, :2], floor[:, :2]), (state.tcp - floor)[:, 2]
        goes_in = (aside < 0.001) | ((aside < 0.003) & (height < DEPTH + 0.002))
        above = DEPTH + np.clip(aside + 0.003, 0, 0.05)
        # Pushed far ahead, springs in the joints would press it against the wall, and jam it.
        inside = np.maximum(height - _PUSH, 0)
        return Aim(floor + np.outer(np.where(goes_in, inside, above), (0, 0, 1)))
