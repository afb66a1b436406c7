"""`world.move_together`: one move that the clients of several arms share."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from panda_control.client.activity import ARM, Activity
from panda_control.client.motion import Motion
from panda_control.client.planning import Planning
from panda_control.client.session import Session
from panda_control.client.traffic import Traffic, Turn
from panda_control.commands import SETTLING_TIME, Move, Tolerances
from panda_control.errors import PlanningError, require_success
from panda_control.motion.progress import Way
from panda_control.motion.together import ArmRequest, TeamPlanner, share_of
from panda_control.outcomes import Ticket
from panda_control.trajectory import Trajectory
from panda_core.collision.trees import Cloud


class Member(NamedTuple):
    """What a shared move needs of one arm's `Panda`."""

    session: Session
    planning: Planning
    activity: Activity
    traffic: Traffic
    speed: float
    threshold: Callable[[], float | None]


class TeamMove:
    """Give the members in the scene's order, so that two such moves take their turns alike."""

    def __init__(
        self,
        members: Sequence[Member],
        goals: Sequence[np.ndarray | None],
        is_rigid: bool,
        speed: float,
        touch: Collection[str],
        max_tilt: float | None,
    ) -> None:
        self._members, self._goals, self._is_rigid = members, goals, is_rigid
        self._speed, self._touch, self._max_tilt = speed, touch, max_tilt
        self._turns: list[Turn] = []

    def run(self, wait: bool, timeout: float | None) -> Motion | None:
        with ExitStack() as turns:
            # All calls count from now, so that any arm's stop voids a move that waits for a turn.
            self._turns = [
                Turn(each.session, each.session.call(True, timeout)) for each in self._members
            ]
            for session, call in self._turns:
                turns.enter_context(session.turn_of(call))
            trajectory, ticket = self._members[0].traffic.start_all(
                self._turns, self._plan_from_rest, self._send, self._touch
            )
            seconds = trajectory.end + 2 * SETTLING_TIME
            motions: list[Motion] = [
                member.activity.begin(ARM, call, ticket, seconds, require_success, wait=False)
                for member, (_, call) in zip(self._members, self._turns, strict=True)
            ]
            for motion in motions:
                motion.partners.update(motions)
            return motions[0].wait_in_turn(self._turns[0].call) if wait else motions[0]

    def _checkpoint(self) -> None:
        for session, call in self._turns:
            session.checkpoint(call)

    def _plan_from_rest(self, index: int = 0) -> Trajectory:
        if index == len(self._members):
            # An arm that was first to rest may have settled further while it waited for the others.
            now = [each.session.backend.joints().position for each in self._members]
            return self._plan(now).stretched(1 / self._speed)
        return self._members[index].activity.at_rest(
            self._turns[index].call, lambda start: self._plan_from_rest(index + 1)
        )

    def _plan(self, starts: Sequence[np.ndarray]) -> Trajectory:
        requests: list[ArmRequest] = []
        clouds: list[Cloud | None] = []
        for member, start, goal in zip(self._members, starts, self._goals, strict=True):
            planner = member.planning.situated(start, self._checkpoint)
            requests.append(planner.request(start, goal, self._touch, self._max_tilt))
            clouds += [planner.cloud] if planner.cloud else []
        planning, arms = self._members[0].planning, [each.dynamics.arm.name for each in requests]
        scene, state = planning.survey.scene, planning.foreseen(planning.survey, arms)
        with planning.crossings.lock:
            first, *others = clouds or [None]
            around = planning.crossings.situated(
                scene, state, arms, self._touch, cloud=first, checkpoint=self._checkpoint
            )
            team = TeamPlanner(around, requests)
            trajectory = team.rigid() if self._is_rigid else team.apart()
            for cloud in others:
                rows = Way(trajectory).corners
                if words := planning.crossings.obstacle(
                    scene, state, arms, rows, self._touch, cloud=cloud
                ):
                    raise PlanningError(f"on the way, {words}; give all points to one arm's world")
        return trajectory

    def _send(self, trajectory: Trajectory) -> list[Ticket]:
        """Up to the first refusal. The moves before that are cancelled before they start."""
        tickets: list[Ticket] = []
        with self._members[0].session.backend.common_start() as start, ExitStack() as unless_sent:
            for index, (session, call) in enumerate(self._turns):
                own, force = share_of(trajectory, index), self._members[index].threshold()
                move = own.times, own.points, start, Tolerances(force=force)
                tickets.append(session.send(call, Move, *move, keeps_time=True))
                if not tickets[-1].is_accepted:
                    return tickets
                unless_sent.callback(session.cancel, call.number)
            unless_sent.pop_all()
        return tickets
