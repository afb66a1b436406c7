"""The ways that the arms of one simulation have announced, in the order in which they came."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from panda_core.errors import CommandError
from sim_com_node.simulator import Simulator

_AT_REST = 0.02  # Rad/s.
_BRAKING_TIME = 1.0  # Seconds, after which an arm that still moves has another cause.
_LATEST = 10.0  # Seconds by which a move may end late, if its client is no longer heard.
_MOST_CLAIMS = 100


class Claim(NamedTuple):
    """A trajectory that `arms` are on, or are about to take. `points` is (n, 3, 7 for each arm).

    One with no arms ends the claim that has its `key`. One that `is_over` has been ended, and
    its arms still brake.
    """

    key: str
    arms: tuple[str, ...] = ()
    times: np.ndarray = np.zeros(0)
    points: np.ndarray = np.zeros((0, 3, 0))
    is_over: bool = False

    def plain(self) -> list[Any]:
        """As JSON takes it."""
        arrays = (each.astype("<f8").tobytes() for each in (self.times, self.points))
        return [self.key, self.arms, self.is_over, *(base64.b64encode(a).decode() for a in arrays)]

    @classmethod
    def from_plain(cls, key: str, arms: Sequence[str], is_over: bool, *arrays: str) -> "Claim":
        times, points = (np.frombuffer(base64.b64decode(each), "<f8").copy() for each in arrays)
        points = points.reshape(len(times), 3, 7 * len(arms))
        is_way = len(times) > 1 and (np.diff(times) > 0).all() and np.isfinite(points[:, 0]).all()
        if arms and not (is_way and np.isfinite(times).all()):
            raise ValueError("it is no trajectory")
        return cls(str(key), tuple(map(str, arms)), times, points, bool(is_over))

    @classmethod
    def read(cls, text: str) -> "Claim":
        try:
            return cls.from_plain(*json.loads(text))
        except (TypeError, ValueError, RecursionError) as error:
            raise CommandError(
                f"that is no claim of this version's client: {error!r:.200}"
            ) from None


@dataclass
class _Entry:
    claim: Claim
    posted_at: float
    ends_at: float


class ClaimBoard:
    """`count` is how many claims it has taken. Hold the simulator's lock while you use it.

    A claim stands until it has been ended or has run out, and its arms have then come to rest.
    """

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self.count = simulator, 0
        self._entries: dict[str, _Entry] = {}

    def post(self, claim: Claim) -> None:
        """A claim that is posted again lasts anew, and keeps its place."""
        now = self._simulator.state.time
        if not claim.arms:
            if entry := self._entries.get(claim.key):
                entry.ends_at = min(entry.ends_at, now)
            return
        for name in claim.arms:
            self._simulator.scene.arm(name)
        self._drop_the_old()
        if claim.key not in self._entries:
            if len(self._entries) >= _MOST_CLAIMS:
                raise CommandError(f"there are {_MOST_CLAIMS} claims already")
            self.count += 1
        self._entries[claim.key] = _Entry(claim, now, now + float(claim.times[-1]) + _LATEST)

    def standing(self) -> list[Claim]:
        self._drop_the_old()
        now = self._simulator.state.time
        return [each.claim._replace(is_over=now >= each.ends_at) for each in self._entries.values()]

    def _drop_the_old(self) -> None:
        now, taken_over = self._simulator.state.time, set[str]()
        for key, entry in reversed(list(self._entries.items())):
            if now < entry.posted_at:  # A reset has ended every move.
                del self._entries[key]
            elif now < entry.ends_at:
                taken_over.update(entry.claim.arms)
            elif now > entry.ends_at + _BRAKING_TIME or not any(
                map(self._moves, set(entry.claim.arms) - taken_over)
            ):
                del self._entries[key]

    def _moves(self, arm: str) -> bool:
        dofs = self._simulator.scene.arm(arm).dofs[:7]
        return bool(np.abs(self._simulator.state.qvel[dofs]).max() > _AT_REST)
