"""Whether given ways are clear, in the situation that `around` has. Rows have its postures."""

import numpy as np

from panda_control.motion.surroundings import Surroundings
from panda_core.collision.checker import Obstacle
from panda_core.collision.kernels.room import TIGHT

_BETWEEN_ARMS = 0.005  # Metres.
_FIRST_PARTS = 8


def obstacle_at_goal(around: Surroundings, q: np.ndarray) -> str | None:
    """Which two bodies touch at `q`, in words. What is held may just have been set down."""
    return around.checker.touching(q, is_set_down=True)


def free_goals(around: Surroundings, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` that have no `obstacle_at_goal`."""
    return np.asarray(rows[around.checker.spares(rows, is_set_down=True) > 0])


def is_in_touch(around: Surroundings, q: np.ndarray) -> bool:
    return bool(around.checker.spares(q[None], TIGHT)[0] < 0)


def is_clear(around: Surroundings, corners: np.ndarray, room: float = TIGHT) -> bool:
    """Whether `obstacle_on` would find nothing. It is quicker where something is in the way."""
    return around.checker.is_clear(corners, room) and not obstacle_at_goal(around, corners[-1])


def obstacle_on(around: Surroundings, corners: np.ndarray, room: float = TIGHT) -> str | None:
    """The first on straight lines through `corners`, in words."""
    if words := obstacle_at_goal(around, corners[-1]):
        return words
    found = around.checker.first_obstacle(corners, room)
    return found.words if found else None


def first_obstacle(around: Surroundings, corners: np.ndarray, room: float) -> Obstacle | None:
    """As `obstacle_on`, and where. It sweeps the way even if the goal is in touch."""
    words = obstacle_at_goal(around, corners[-1])
    at_goal = Obstacle(words, len(corners) - 1) if words else None
    return around.checker.first_obstacle(corners, room) or at_goal


def obstacle_between(
    around: Surroundings, rows: np.ndarray, other_rows: np.ndarray, room: float = _BETWEEN_ARMS
) -> str | None:
    """Whether the first arm, anywhere on `rows`, (n, 7), meets the second anywhere on its own.

    Rectangles of the two ways' shares are quartered until each is proven clear.
    """
    checker, ways = around.checker, (_Way(rows), _Way(other_rows))
    sides = np.where(around.held, around.held, checker.links).clip(max=8) - 1
    is_first, is_second = (sides >= 0) & (sides < 7), sides == 7
    is_between = np.outer(is_first, is_second)
    around.ignore(~(is_between | is_between.T))
    try:
        half = np.array([0.5 / _FIRST_PARTS if way.moves else 0.0 for way in ways])
        shares = (np.indices((_FIRST_PARTS,) * 2).reshape(2, -1).T * 2 + 1) * half
        while len(shares := np.unique(shares, axis=0)):
            parts = (way.around(*each) for way, *each in zip(ways, shares.T, half, strict=True))
            postures, swings = map(np.hstack, zip(*parts, strict=True))
            spares = checker.spares(postures, room, swings)
            if spares.min() < 0:
                return checker.touching(postures[spares.argmin()], 1.001 * room)
            half /= 2
            corners = half * [[-1, -1], [-1, 1], [1, -1], [1, 1]]
            shares = (shares[spares < 1, None] + corners).reshape(-1, 2)
        return None
    finally:
        around.ignore()


class _Way:
    """Straight lines through rows, by the share of their joints' whole turning."""

    def __init__(self, rows: np.ndarray) -> None:
        turned = np.abs(np.diff(rows, axis=0, prepend=rows[:1])).cumsum(axis=0)
        self.moves = bool(turned[-1].any())
        self._shares = turned.sum(axis=1) / (turned[-1].sum() or 1)
        self._rows, self._turned = rows, turned

    def around(self, shares: np.ndarray, half: float) -> tuple[np.ndarray, np.ndarray]:
        """The postures there, and how far each joint turns within `half` of them."""
        before, here, after = (self._at(self._turned, shares + each) for each in (-half, 0, half))
        return self._at(self._rows, shares), np.maximum(here - before, after - here)

    def _at(self, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return np.transpose([np.interp(shares, self._shares, joint) for joint in rows.T])
