"""How far the hand may tilt against gravity in a move. A turn about the vertical is no tilt."""

import math
from typing import NamedTuple

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion.sampling import evenly_spaced
from panda_core.links import Links

_USUAL_TILT, _SAME_ATTITUDE = math.radians(20), math.radians(10)
# Times the square root of a limit. Between such samples, the tilt grows by under 2% of that limit.
_SPACING = 0.15
_USED_SHARE = 0.95  # Of a limit. The rest is for that growth and for the tracking error.


class TiltLimit(NamedTuple):
    """The hand's direction `vertical`, in the TCP's axes, stays within `most` radians of up."""

    vertical: np.ndarray
    most: float = math.inf

    def __str__(self) -> str:
        return _in_words(self.most)


class TiltRule:
    """The limits of one move from the angles `start`. `up` is a unit vector in the base's axes.

    `max_tilt` bounds the whole move. Without it, each leg is bounded if the hand `is_loaded`.
    """

    def __init__(
        self,
        arm: Links,
        up: np.ndarray,
        start: np.ndarray,
        max_tilt: float | None,
        is_loaded: bool,
    ) -> None:
        self._arm, self._up, self._max_tilt, self._is_loaded = arm, up, max_tilt, is_loaded
        self._at_start = self._vertical_at(start)

    def require_goal(self, goal: np.ndarray) -> None:
        """Refuse angles or a pose beyond `max_tilt`. An even turn tilts most at its end."""
        asked = _farthest(self._vertical_at(goal)[None], self._at_start)
        if asked > (self._max_tilt or math.inf) + 1e-6:
            raise PlanningError(
                f"the goal tilts the hand by {_in_words(asked)}, which is more than `max_tilt`"
            )

    def limits(self, start: np.ndarray, goal: np.ndarray) -> list[TiltLimit]:
        """Those to try on a leg from angles to angles or a pose. The last one is the bound."""
        self.require_goal(goal)
        first, last = self._vertical_at(start), self._vertical_at(goal)
        vertical = first if self._max_tilt is None else self._at_start
        asked = _farthest(np.array([first, last]), vertical)
        usual = _USUAL_TILT + asked * (asked >= _SAME_ATTITUDE)
        bound = self._max_tilt or (usual if self._is_loaded else math.inf)
        is_preferred = usual < bound and (asked < _SAME_ATTITUDE or self._is_loaded)
        return [TiltLimit(vertical, most) for most in [usual, bound][not is_preferred :]]

    def keeps(self, limit: TiltLimit, corners: np.ndarray) -> bool:
        """Whether the straight lines through `corners`, (n, 7), stay within the limit."""
        if limit.most >= math.pi:
            return True
        rows = evenly_spaced(corners, _SPACING * math.sqrt(limit.most))[0]
        verticals = self._up @ self._arm.tcp_poses(rows)[:, :3, :3]
        at_ends = min(_farthest(verticals[[0, -1]], limit.vertical), limit.most) + 1e-6
        return _farthest(verticals, limit.vertical) <= max(_USED_SHARE * limit.most, at_ends)

    def _vertical_at(self, place: np.ndarray) -> np.ndarray:
        """Up, in the TCP's axes, at seven angles or a pose."""
        return (
            self._up @ (place if place.ndim == 2 else self._arm.tcp_poses(place[None])[0])[:3, :3]
        )


def _farthest(directions: np.ndarray, vertical: np.ndarray) -> float:
    return math.acos(min(max((directions @ vertical).min(), -1), 1))


def _in_words(angle: float) -> str:
    return f"{angle:.2f} rad ({math.degrees(angle):.0f}°)"
