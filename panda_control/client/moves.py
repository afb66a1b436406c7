"""Plans a client's moves and starts them: from rest, or in place of the one that is running."""

import dataclasses
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from panda_control.client.activity import ARM, Activity
from panda_control.client.motion import Judge, Motion
from panda_control.client.plan import Plan
from panda_control.client.planning import Planning
from panda_control.client.requests import Request, Through
from panda_control.client.session import NUMBERS_OF_A_CALL, Call, Session
from panda_control.client.traffic import Traffic
from panda_control.commands import SETTLING_TIME, Move, Tolerances
from panda_control.errors import PlanningError, require_success
from panda_control.motion import takeover
from panda_control.motion.planner import Planner
from panda_control.motion.takeover import Rules, Takeover
from panda_control.outcomes import Code, Ticket
from panda_control.trajectory import Trajectory, at_rest

_HISTORY = 0.05  # Seconds of the past that go with a takeover, for a controller that is behind us.
_SLOWER = 0.8  # A takeover's speed, after the bridge has found it too fast.
_LEAD_MARGIN, _LEAD_GROWTH = 1.5, 4.0
_FIRST_LEAD = 0.02  # Seconds.

Threshold = Callable[[], float | None]


class _Course(NamedTuple):
    """A move as it was sent. `start` is its stamp, and `replaces` the number of the one before.

    `speed` is the share at which it may brake, and `top_speed` the most that the arm has taken.
    Its `max_tilt` counts from the hand's attitude at the angles `upright`, if it has one.
    """

    trajectory: Trajectory
    speed: float
    upright: np.ndarray | None
    top_speed: float = 1.0
    start: float | None = None
    replaces: int = 0


class _Running(NamedTuple):
    course: _Course
    number: int
    ticket: Ticket
    motion: Motion


class _Lead:
    """How far ahead of the arm's clock a takeover must leave the running move, to be in time."""

    def __init__(self, least: float) -> None:
        self._least, self._delays = least, deque([least, least], maxlen=20)
        self.seconds = least

    def reset(self) -> None:
        """By the second longest of the recent delays, since one may have been a compilation."""
        self.seconds = self._least + _LEAD_MARGIN * sorted(self._delays)[-2]

    def note(self, delay: float) -> None:
        self._delays.append(delay)

    def lengthen(self) -> None:
        last = max(self.seconds, _FIRST_LEAD)
        self.seconds = min(last + _LEAD_MARGIN * self._delays[-1], _LEAD_GROWTH * last)


class Moves:
    def __init__(
        self, session: Session, planning: Planning, activity: Activity, traffic: Traffic
    ) -> None:
        self._session, self._backend, self._planning = session, session.backend, planning
        self._activity, self._traffic = activity, traffic
        self._last: _Running | None = None
        self._lead = _Lead(session.backend.least_lead)

    def plan(self, request: Through, start: np.ndarray | None) -> Plan:
        """From the seven angles `start`, or else from where the arm comes to rest."""

        def plan(planner: Planner, first: np.ndarray) -> Plan:
            fastest, options = request.fastest(planner, first), (request.touch, request.max_tilt)
            model = self._planning.model
            return Plan(planner, model, fastest, request.speed, *options, start is not None)

        with self._session.turn(is_stoppable=True) as call:
            if start is None:
                self._activity.require_no_endless_law("a plan starts from rest")
                made = self._activity.at_rest(
                    call, lambda q: plan(self._situated(call, q), q), will_move=False
                )
            else:
                planner, fingers = self._elsewhere(call)
                _require_in_range(planner, start)
                try:
                    made = plan(planner, first := np.r_[start, fingers])
                except PlanningError:
                    resting = Trajectory(np.arange(2.0), np.array([at_rest(start)] * 2))
                    if cause := planner.obstacle(first, resting, request.touch):
                        raise PlanningError(f"at the start, {cause}; choose another") from None
                    raise
            self._backend.world.show(lambda: made.poses[:, :3, 3])
            return made

    def start(
        self,
        request: Request,
        threshold: Threshold,
        replace: bool,
        wait: bool,
        timeout: float | None,
        judge: Judge = require_success,
    ) -> Any:
        with self._session.turn(True, timeout, is_urgent=replace) as call:
            call, course, ticket = self._send(call, request, threshold, replace)
            outcome = ticket.outcome
            if outcome and outcome.code is Code.INVALID and (request.keeps_time or course.replaces):
                raise PlanningError(outcome.reason)
            seconds = course.trajectory.end + 2 * SETTLING_TIME
            motion = self._activity.begin(ARM, call, ticket, seconds, judge, wait=False)
            motion.can_be_replaced = True
            self._last = _Running(course, call.number, ticket, motion)
            return motion.wait_in_turn(call) if wait else motion

    def _send(
        self, call: Call, request: Request, threshold: Threshold, replace: bool
    ) -> tuple[Call, _Course, Ticket]:
        """A takeover that came too late or was too fast for the bridge is planned again."""
        self._lead.reset()
        running = self._running() if replace else None
        top_speed = running.course.top_speed if running else 1.0
        for number in range(call.number, call.number + NUMBERS_OF_A_CALL):
            call = call._replace(number=number)
            capped = dataclasses.replace(request, speed=min(request.speed, top_speed))
            course, ticket = self._attempt(call, capped, threshold, replace)
            code = ticket.outcome.code if ticket.outcome and course.replaces else None
            if ticket.is_accepted or code not in (Code.LATE, Code.INVALID, Code.INTERRUPTED):
                break
            if code is Code.LATE:
                self._lead.lengthen()
            elif code is Code.INTERRUPTED:
                replace = False  # Waiting for the running move tells how that has ended.
            elif request.keeps_time:
                break
            else:
                top_speed = _SLOWER * capped.speed
        return call, course._replace(top_speed=top_speed), ticket

    def _attempt(
        self, call: Call, request: Request, threshold: Threshold, replace: bool
    ) -> tuple[_Course, Ticket]:
        course: _Course
        planned_at = 0.0

        def from_rest(start: np.ndarray) -> _Course:
            trajectory = request.from_rest(self._situated(call, start), start)
            return _Course(trajectory, request.speed, start[:7] if request.max_tilt else None)

        def plan() -> Trajectory:
            nonlocal course, planned_at
            if replace and (running := self._running()):
                course, planned_at = self._taking_over(call, request, running)
            else:
                course = self._activity.at_rest(call, from_rest)
            return course.trajectory

        def send(trajectory: Trajectory) -> Ticket:
            return self._session.send(
                call,
                Move,
                trajectory.times,
                trajectory.points,
                course.start,
                tolerances=Tolerances(force=threshold()),
                keeps_time=request.keeps_time,
                replaces=course.replaces,
            )

        touch = request.touch if request.sees_obstacles else None
        _, ticket = self._traffic.start(call, plan, send, touch)
        if course.replaces:
            self._lead.note(max(self._backend.joints().time - planned_at, 0))
        return course, ticket

    def _running(self) -> _Running | None:
        last = self._last
        is_ours = last and last.motion is self._activity.motions.get(ARM)
        return last if last and is_ours and not last.motion.has_ended() else None

    def _taking_over(
        self, call: Call, request: Request, running: _Running
    ) -> tuple[_Course, float]:
        """The course, and the time on the arm's clock at which its planning began."""
        last, (planner, fingers) = running.course, self._elsewhere(call)
        assert running.ticket.span
        (origin, end), now = running.ticket.span, self._backend.joints().time
        slowed = 1.0 if last.replaces else (end - origin) / last.trajectory.end
        as_run = last.trajectory.stretched(slowed) if slowed > 1 + 1e-5 else last.trajectory
        rest, elapsed = takeover.remainder(as_run, now - origin - _HISTORY)
        fork = now + self._lead.seconds - origin - elapsed

        here = np.r_[rest.sample(fork)[0], fingers]
        upright = here[:7] if last.upright is None else last.upright
        planner.upright = upright if request.max_tilt else None
        objection = partial(planner.objection, here, touch=request.touch, max_tilt=request.max_tilt)
        rules = Rules(planner.arm.robot, planner.slowing_needed, objection)
        joining = Takeover(rest, fork, request.speed, last.speed, rules)
        joined = request.take_over(joining, planner, np.r_[rest.points[-1, 0], fingers])
        course = _Course(joined, joining.speed, planner.upright)
        return course._replace(start=origin + elapsed, replaces=running.number), now

    def _situated(self, call: Call, q: np.ndarray) -> Planner:
        return self._planning.situated(q, partial(self._session.checkpoint, call))

    def _elsewhere(self, call: Call) -> tuple[Planner, np.ndarray]:
        """A planner for moves that start where the arm is not, and the fingers' positions."""
        self._activity.note_grasp()
        planner = self._situated(call, present := self._backend.joints().position)
        if planner.situation:  # A moving arm holds an object only where it is at the same instant.
            present = planner.situation.qpos[planner.arm.qpos]
        planner.present = present
        return planner, present[7:]


def _require_in_range(planner: Planner, start: np.ndarray) -> None:
    lower, upper = planner.arm.robot.joint_range
    for joint in np.flatnonzero((start < lower - 1e-3) | (start > upper + 1e-3)):
        raise PlanningError(
            f"at the start, {planner.arm.robot.joints[joint]} must be from {lower[joint]:g} to "
            f"{upper[joint]:g} rad, not {start[joint]:g}"
        )
