"""Watches over a running move, and stops all its arms if its way is blocked or one arm fails."""

import math
import threading
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from panda_control.client.backends.backend import Backend, WorldPort
from panda_control.commands import Cancel
from panda_control.motion.crossings import Crossings
from panda_control.motion.progress import Way
from panda_control.outcomes import Code, Outcome, Ticket
from panda_control.trajectory import Trajectory
from panda_core.errors import PandaError
from panda_core.scene import Scene

_AT_REST, _BRAKING_TIME = 0.02, 1.5  # Rad/s, and the seconds that braking may take.
_FALLING_TIME, _LOOK_PERIOD = 1.0, 0.05  # Seconds for which, and between which, it looks again.


class Mark(NamedTuple):
    """It differs once an object has been added, placed or removed."""

    scene: Scene
    placings: int

    @classmethod
    def of(cls, world: WorldPort) -> "Mark":
        return cls(world.scene, world.placings)


class Part(NamedTuple):
    """One arm's command in a move. `cancel` ends it."""

    backend: Backend
    ticket: Ticket
    cancel: Cancel


class Watch(Ticket):
    """The ticket of a whole move. If the watch stops the move, that ends once the arms rest.

    The way was clear at `mark`, and is checked whenever the world has changed since, unless `touch`
    is None. `on_end` is called once, when no arm follows the trajectory any longer.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        trajectory: Trajectory,
        touch: Collection[str] | None,
        mark: Mark,
        crossings: Crossings,
        on_end: Callable[[], object],
    ) -> None:
        self._outcome: Outcome | None = None
        super().__init__()
        self.span = parts[0].ticket.span
        self.parts, self._trajectory, self._touch, self._mark = parts, trajectory, touch, mark
        self._crossings, self._world = crossings, parts[0].backend.world
        self._lock = threading.Lock()
        self._on_end: Callable[[], object] | None = on_end
        self._obstacle, self._failed = "", parts[0]
        self._stopped_at: float | None = None
        self._changed_at = self._looked_at = -math.inf
        for lookouts in {part.backend.lookouts for part in parts}:
            lookouts.add(self.look)

    @property
    def outcome(self) -> Outcome | None:
        if not self._outcome:
            outcomes = [part.ticket.outcome for part in self.parts]
            # A ticket that the watch has cancelled ends after `_stopped_at` is set.
            if self._stopped_at is None and (
                len(outcomes) == 1 or all(each and not each.code for each in outcomes)
            ):
                self._outcome = outcomes[0]
        return self._outcome

    @outcome.setter
    def outcome(self, outcome: Outcome | None) -> None:
        self._outcome = outcome

    @property
    def is_over(self) -> bool:
        return not self._on_end and self.outcome is not None

    def look(self) -> bool:
        """Give whether it needs to look again."""
        with self._lock:
            if self._stopped_at is None and not self.outcome:
                self._look_for_trouble()
            if all(part.ticket.outcome for part in self.parts):
                if on_end := self._on_end:
                    self._on_end = None
                    on_end()
                if self._stopped_at is not None and not self._outcome and self._has_rested():
                    self._outcome = self._verdict()
            return not self.is_over

    @cached_property
    def _way(self) -> Way:
        return Way(self._trajectory)

    def _look_for_trouble(self) -> None:
        if len(self.parts) > 1:
            for part in self.parts:
                if part.ticket.is_failing or (part.ticket.outcome and part.ticket.outcome.code):
                    self._failed = part
                    self._stop()
                    return
        if self._touch is not None:
            try:
                self._obstacle = self._new_obstacle(self._touch) or ""
            except PandaError as error:
                self._obstacle = f"the scene has changed, and cannot be read ({error})"
            if self._obstacle:
                self._stop()

    def _new_obstacle(self, touch: Collection[str]) -> str | None:
        """For a while after a change it looks again, since a loose object may fall into the way."""
        is_changed = Mark.of(self._world) != self._mark
        if not is_changed and self._looked_at >= self._changed_at + _FALLING_TIME:
            return None
        joints = [part.backend.last_joints() for part in self.parts]
        if not is_changed and 0 <= joints[0].time - self._looked_at < _LOOK_PERIOD:
            return None
        survey = self._world.survey()
        q = np.concatenate([each.position[:7] for each in joints])
        dq = np.concatenate([each.velocity[:7] for each in joints])
        arms = [part.backend.world.arm_name for part in self.parts]
        words = self._crossings.obstacle(
            survey.scene, survey.state, arms, self._way.ahead(q, dq), touch, joints[0].position
        )
        self._mark, self._looked_at = Mark(survey.scene, survey.placings), joints[0].time
        self._changed_at = self._looked_at if is_changed else self._changed_at
        return words and f"on the rest of its way, {words}"

    def _stop(self) -> None:
        """An arm that backs off from a collision goes on doing so."""
        self._stopped_at = math.inf
        for part in self.parts:
            if not (part.ticket.outcome or part.ticket.is_failing):
                part.backend.send(part.cancel)

    def _has_rested(self) -> bool:
        assert self._stopped_at is not None
        try:
            joints = [part.backend.last_joints() for part in self.parts]
        except PandaError:
            return True
        self._stopped_at = min(self._stopped_at, now := max(each.time for each in joints))
        is_slow = all(np.abs(each.velocity[:7]).max() < _AT_REST for each in joints)
        # A client that has lost its arm gets no newer states.
        is_lost = any(outcome.code is Code.LOST for outcome in self._outcomes().values())
        return is_slow or is_lost or now > self._stopped_at + _BRAKING_TIME

    def _outcomes(self) -> dict[str, Outcome]:
        """By arm, and first that of the arm that failed first."""
        parts = self._failed, *self.parts
        return {part.backend.world.arm_name: part.ticket.outcome or Outcome() for part in parts}

    def _verdict(self) -> Outcome:
        """A collision or a fault says more than the stop does."""
        failures = [(arm, each) for arm, each in self._outcomes().items() if each.code]
        worse = [
            (arm, each)
            for arm, each in failures
            if each.code is not Code.INTERRUPTED or each.needs_recovery
        ]
        if not failures:
            return Outcome()
        if self._obstacle and not worse:
            return Outcome(Code.OBSTRUCTED, self._obstacle)
        arm, outcome = (worse or failures)[0]
        if len(self.parts) == 1:
            return outcome
        return outcome._replace(reason=f"{outcome.reason} (the arm {arm}, and the others with it)")
