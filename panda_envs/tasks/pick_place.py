"""PickPlace: bring a cube to a point on the table or above it."""

import numpy as np

from panda_envs.task import Aim, ArmTask, Start, State
from panda_envs.tasks.carrying import FALLEN, ON_TABLE, carry


class PickPlace(ArmTask):
    scene, objects, hidden = "pick_and_place.xml", ("cube",), ("mark",)
    uses_hand, action = True, "cartesian"

    def start(self, random: np.random.Generator) -> Start:
        x, y, yaw = random.uniform((0.4, -0.25, -np.pi), (0.6, -0.05, np.pi))
        goal = random.uniform((0.4, 0.05, ON_TABLE - 0.15), (0.6, 0.25, ON_TABLE + 0.15))
        # Half of the goals end up on the table.
        return Start(np.maximum(goal, (0, 0, ON_TABLE)), {"cube": (x, y, ON_TABLE, yaw)})

    def failed(self, state: State) -> np.ndarray:
        return state.objects["cube"].position[:, 2] < FALLEN

    def expert(self, state: State) -> Aim:
        return carry(state, state.objects["cube"], state.goal)
