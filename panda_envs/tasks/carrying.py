"""The expert's way to take a cube and carry it somewhere."""

import numpy as np

from panda_envs.task import Aim, State, Thing, distance

HALF_CUBE, ON_TABLE, FALLEN = 0.02, 0.22, 0.1  # The last two are heights of a cube's centre.
_HOVER = 0.07


def quarter_turn(yaw: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The yaw that suits a square. It keeps to the side of `near` where two are about as good."""
    middle = np.clip(near, -0.2, 0.2)
    return middle + (yaw - middle + np.pi / 4) % (np.pi / 2) - np.pi / 4


def over(point: np.ndarray, aside: np.ndarray, play: float) -> np.ndarray:
    """Above `point`, and lower the less it is `aside`, so that what moves there comes straight."""
    return point + np.outer(np.clip(4 * (aside - play), 0, _HOVER), (0, 0, 1))


def carry(state: State, cube: Thing, place: np.ndarray) -> Aim:
    side, yaw = 2 * HALF_CUBE * cube.size, quarter_turn(cube.yaw, state.yaw)
    aside = distance(cube.position[:, :2], state.tcp[:, :2]) + 0.05 * np.abs(yaw - state.yaw)
    away = distance(cube.position, state.tcp)
    holds = (away < 0.025) & (np.abs(state.width - side) < 0.002)
    closes = holds | ((away < 0.012) & (aside < 0.012))
    goal = over(place, distance(place[:, :2], cube.position[:, :2]), 0.005)
    way = goal - cube.position
    way[:, :2] *= np.clip(1 - way[:, 2:] / 0.04, 0, 1)  # Up first.
    position = np.where(holds[:, None], state.tcp + way, over(cube.position, aside, 0.006))
    return Aim(position, np.where(holds, state.yaw, yaw), np.where(closes, -0.5, 0.5))
