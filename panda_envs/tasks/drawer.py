"""Drawer: take a drawer's handle from the side, and pull it open."""

import numpy as np

from panda_envs.task import Aim, ArmTask, Start, State, distance

TRAVEL = 0.12
_BAR, _STAND_OFF = 0.016, 0.08  # The handle's width, and how far before it the hand turns.
_SIDEWAYS = 0, -np.pi / 2, 0  # The tool then points along x, and its fingers close along y.


class Drawer(ArmTask):
    """The cabinet's origin is the middle of the shut drawer's handle. Its x leads inwards."""

    scene, objects, object_joints = "drawer.xml", ("cabinet",), ("drawer",)
    uses_hand, has_goal, action = True, False, "pose"

    def start(self, random: np.random.Generator) -> Start:
        x, y, z, turn = random.uniform((0.58, -0.15, 0.68, -0.15), (0.63, 0.15, 0.74, 0.15))
        return Start(objects={"cabinet": (x, y, z, np.arctan2(y, x) + turn)})

    def achieved(self, state: State) -> np.ndarray:
        return _on_the_rail(state, state.object_joints["drawer"])

    def desired(self, state: State) -> np.ndarray:
        return _on_the_rail(state, TRAVEL)

    def expert(self, state: State) -> Aim:
        yaw, opening = state.objects["cabinet"].yaw, state.object_joints["drawer"]
        away = distance(handle := self.achieved(state), state.tcp)
        before = np.sum((state.tcp - handle) * _outwards(state), axis=1)
        # The fingers come in only as far as they line up with the handle.
        askew = distance(state.turn[:, 1:2], np.full((1, 1), _SIDEWAYS[1]))
        aside = np.sqrt(np.maximum(away**2 - before**2, 0)) + 0.1 * np.maximum(askew - 0.1, 0)
        approach = opening + np.clip(4 * (aside - 0.008), 0, _STAND_OFF)
        holds = (away < 0.025) & (np.abs(state.width - _BAR) < 0.003)
        # Leading by twice what is left overcomes the rail's friction.
        pull = np.minimum(opening + 0.05, 2 * TRAVEL - opening)
        position = _on_the_rail(state, np.where(holds, pull, approach))
        return Aim(position, yaw, np.where(holds | (away < 0.012), -0.5, 0.5), _SIDEWAYS)


def _outwards(state: State) -> np.ndarray:
    yaw = state.objects["cabinet"].yaw
    return np.column_stack([-np.cos(yaw), -np.sin(yaw), np.zeros(len(yaw))])


def _on_the_rail(state: State, opening: np.ndarray | float) -> np.ndarray:
    return state.objects["cabinet"].position + np.reshape(opening, (-1, 1)) * _outwards(state)
