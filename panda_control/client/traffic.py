"""Keeps a move apart from what comes into its way: new objects, and the other arms' moves.

In a scene with several arms, a move claims its way before it starts. It waits only for claims that
are older than its own, so no two moves can wait for each other.
"""

import uuid
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from panda_control.client.backends.backend import Survey
from panda_control.client.planning import Planning
from panda_control.client.session import Call, Session
from panda_control.client.watch import Mark, Part, Watch
from panda_control.commands import Cancel
from panda_control.motion.progress import Way
from panda_control.outcomes import Ticket
from panda_control.trajectory import Trajectory
from sim_com_node.claims import Claim

Touch = Collection[str] | None  # The bodies that are no obstacles to a move. None is all of them.
_WAITING_PERIOD = 0.1  # Seconds of the arms' clock between two looks of a move that waits.
_SAME_START = 0.002  # Radians.


class Turn(NamedTuple):
    """The call in which one arm's client takes part in a move."""

    session: Session
    call: Call


class Traffic:
    def __init__(self, session: Session, planning: Planning) -> None:
        self._session, self._planning, self._world = session, planning, session.backend.world
        self._watches: list[Watch] = []  # The lookouts hold them only weakly.

    def start(
        self,
        call: Call,
        plan: Callable[[], Trajectory],
        send: Callable[[Trajectory], Ticket],
        touch: Touch,
    ) -> tuple[Trajectory, Ticket]:
        """`plan` may be called again, and `send` is called once. They deal in the move's speed."""
        return self.start_all([Turn(self._session, call)], plan, lambda way: [send(way)], touch)

    def start_all(
        self,
        turns: Sequence[Turn],
        plan: Callable[[], Trajectory],
        send: Callable[[Trajectory], Sequence[Ticket]],
        touch: Touch,
    ) -> tuple[Trajectory, Ticket]:
        """As `start`, for this arm and further ones, with seven columns and a ticket for each.

        If the last of the tickets is a refusal, it gives that one.
        """
        world, arms = self._world, tuple(each.session.backend.world.arm_name for each in turns)
        while True:
            trajectory = plan()
            claim = Claim(uuid.uuid4().hex, arms, trajectory.times, trajectory.points)
            release, watch = partial(world.release, claim.key), None
            try:
                if not (mark := self._await_clear_way(turns, claim, trajectory, touch)):
                    continue
                if not (tickets := send(trajectory))[-1].is_accepted:
                    return trajectory, tickets[-1]
                parts = [
                    Part(session.backend, ticket, Cancel(owner=session.owner, number=call.number))
                    for (session, call), ticket in zip(turns, tickets, strict=True)
                ]
                watched = None if self._planning.own_scene else touch
                watch = Watch(parts, trajectory, watched, mark, self._planning.crossings, release)
                self._watches = [*(each for each in self._watches if not each.is_over), watch]
                return trajectory, watch
            finally:
                if not watch:
                    release()

    def _await_clear_way(
        self, turns: Sequence[Turn], claim: Claim, trajectory: Trajectory, touch: Touch
    ) -> Mark | None:
        """The world in which the move may start now, or None if it must be planned anew."""
        world, known = self._world, self._planning.survey
        mark = Mark(known.scene, known.placings)
        if len(world.scene.arms) == 1 or self._session.backend.is_real:
            if mark == Mark.of(world):
                return mark
            survey = world.survey()
            is_blocked = self._is_blocked(survey, claim, trajectory, touch)
            return None if is_blocked else Mark(survey.scene, survey.placings)
        ways: dict[str, Way] = {}
        waits_at: np.ndarray | None = None
        while True:
            survey = world.claim(claim)
            now = Mark(survey.scene, survey.placings)
            older = survey.claims[: [each.key for each in survey.claims].index(claim.key)]
            others = _of_others(older, claim)
            is_as_planned = now == mark and survey.claimed == known.claimed + 1
            if is_as_planned and not _of_others(known.claims, claim):
                return mark
            q = _angles(survey, claim)
            if waits_at is not None and np.abs(q - waits_at).max() > _SAME_START:
                return None  # It was pushed, or the move that this one takes over from went on.
            if any(self._crosses(survey, claim, each, ways, touch) for each in others):
                waits_at = q if waits_at is None else waits_at
                self._wait(turns)
            elif self._is_blocked(survey._replace(claims=others), claim, trajectory, touch):
                self._wait(turns)
                return None
            elif self._has_kept_its_place(claim, survey):
                return now

    def _crosses(
        self, survey: Survey, ours: Claim, theirs: Claim, ways: dict[str, Way], touch: Touch
    ) -> bool:
        scene, state = survey.scene, survey.state
        assert state

        def reach(claim: Claim) -> dict[str, np.ndarray]:
            if claim.key not in ways:
                ways[claim.key] = Way(Trajectory(claim.times, claim.points))
            robots = [scene.arm(name).robot for name in claim.arms]
            rows = ways[claim.key].reach(_angles(survey, claim), robots)
            return dict(zip(claim.arms, rows, strict=True))

        others = {arm: rows for arm, rows in reach(theirs).items() if arm not in ours.arms}
        return bool(
            self._planning.crossings.between(scene, state, reach(ours), others, touch or ())
        )

    def _is_blocked(
        self, survey: Survey, claim: Claim, trajectory: Trajectory, touch: Touch
    ) -> bool:
        """By what has changed since the plan, such as an arm that has stopped on its way."""
        if touch is None or self._planning.own_scene:
            return False
        start = self._session.backend.last_joints().position
        state = self._planning.foreseen(survey, claim.arms)
        crossings, rows = self._planning.crossings, Way(trajectory).corners
        return bool(crossings.obstacle(survey.scene, state, claim.arms, rows, touch, start))

    def _has_kept_its_place(self, claim: Claim, before: Survey) -> bool:
        """A claim runs out if its checks take very long, as when they are first compiled."""
        survey = self._world.claim(claim)
        return survey.claimed == before.claimed or survey.claims[-1].key != claim.key

    def _wait(self, turns: Sequence[Turn]) -> None:
        def check() -> None:
            for session, call in turns:
                session.checkpoint(call)

        self._session.wait_until(turns[0].call, check, _WAITING_PERIOD)


def _angles(survey: Survey, claim: Claim) -> np.ndarray:
    assert survey.state
    return survey.state.qpos[np.concatenate([survey.scene.arm(a).qpos[:7] for a in claim.arms])]


def _of_others(claims: Sequence[Claim], ours: Claim) -> list[Claim]:
    return [each for each in claims if set(each.arms) - set(ours.arms)]
