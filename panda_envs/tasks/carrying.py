"""The expert's way to take a cube and carry it somewhere."""

import numpy as np

from panda_core.cup import SEALED, SWITCH
from panda_envs.task import Aim, State, Thing, distance

HALF_CUBE, ON_TABLE, FALLEN = 0.02, 0.22, 0.1  # The last two are heights of a cube's centre.
_HOVER, _INTO_LIP = 0.07, 0.001


def quarter_turn(yaw: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The yaw that suits a square. It keeps to the side of `near` where two are about as good."""
    middle = np.clip(near, -0.2, 0.2)
    return middle + (yaw - middle + np.pi / 4) % (np.pi / 2) - np.pi / 4


def over(point: np.ndarray, aside: np.ndarray, play: float) -> np.ndarray:
    """Above `point`, and lower the less it is `aside`, so that what moves there comes straight."""
    return point + np.outer(np.clip(4 * (aside - play), 0, _HOVER), (0, 0, 1))


def _has_cup(state: State) -> bool:
    return bool(state.gripper and state.gripper.cup)


def has_let_go(state: State, cube: Thing) -> np.ndarray:
    return state.width > (2 * SWITCH if _has_cup(state) else 2 * HALF_CUBE * cube.size + 0.005)


def carry(state: State, cube: Thing, place: np.ndarray) -> Aim:
    if _has_cup(state):  # It takes the cube by its top, at any yaw.
        spot = cube.position + np.outer(HALF_CUBE * cube.size - _INTO_LIP, (0, 0, 1))
        width, yaw, play = np.full(len(spot), 2 * SEALED), np.zeros(len(spot)), 0.002
    else:
        spot, width = cube.position, 2 * HALF_CUBE * cube.size
        yaw, play = quarter_turn(cube.yaw, state.yaw), 0.006
    aside = distance(spot[:, :2], state.tcp[:, :2]) + 0.05 * np.abs(yaw - state.yaw)
    away = distance(spot, state.tcp)
    holds = (away < 0.025) & (np.abs(state.width - width) < 0.002)
    closes = holds | ((away < 0.012) & (aside < 2 * play))
    goal = over(place, distance(place[:, :2], cube.position[:, :2]), 0.005)
    way = goal - cube.position
    way[:, :2] *= np.clip(1 - way[:, 2:] / 0.04, 0, 1)  # Up first.
    position = np.where(holds[:, None], state.tcp + way, over(spot, aside, play))
    return Aim(position, np.where(holds, state.yaw, yaw), np.where(closes, -0.5, 0.5))
