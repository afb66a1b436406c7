"""The kinds of move that a program can ask for: how each is planned, and how it takes over."""

import abc
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from panda_control.client.plan import Plan
from panda_control.motion import takeover
from panda_control.motion.following import same_start
from panda_control.motion.planner import Planner
from panda_control.motion.rows import read_rows
from panda_control.motion.takeover import Takeover
from panda_control.trajectory import Trajectory

_AT_WAYPOINT = 0.02, 0.1  # Metres, and about radians. A move passes nearer than that.


@dataclass(frozen=True)
class Request(abc.ABC):
    """A `start` has the positions of the seven joints and of any fingers."""

    _: KW_ONLY
    speed: float
    touch: Collection[str] = ()
    max_tilt: float | None = None

    sees_obstacles, keeps_time = True, False

    @abc.abstractmethod
    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        """The move at its speed."""

    @abc.abstractmethod
    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        """The move, joined to a running one that would have ended at the positions `end`."""

    def _plan(self, planner: Planner, end: np.ndarray) -> takeover.Plan:
        return lambda q: self.from_rest(planner, np.r_[q, end[7:]])


@dataclass(frozen=True)
class Through(Request):
    """To or past poses, points or joint angles: by any clear way, or by lines of the TCP."""

    waypoints: Any
    linear: bool = False

    def fastest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        return planner.through(start, self.waypoints, self.touch, self.max_tilt, self.linear)

    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        return self.fastest(planner, start).stretched(1 / self.speed)

    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        # A point must not keep whichever orientation the hand has on its way.
        first = [planner.pose(end, each) if each.size == 3 else each for each in self.waypoints[:1]]
        plan = replace(self, waypoints=[*first, *self.waypoints[1:]])._plan(planner, end)
        if len(self.waypoints) <= 1 and not self.linear:
            return joining.to_goal(plan)
        place = first[0] if first[0].ndim == 2 else planner.tcp_pose(first[0])
        return joining.onto_path(plan, partial(_arrival, planner, place))


@dataclass(frozen=True)
class Line(Request):
    pose: Any

    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        return planner.line(start, self.pose, self.touch, self.max_tilt).stretched(1 / self.speed)

    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        return joining.onto_path(
            replace(self, pose=planner.pose(end, self.pose))._plan(planner, end)
        )


@dataclass(frozen=True)
class Arc(Request):
    via: Any
    pose: Any

    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        fastest = planner.arc(start, self.via, self.pose, self.touch, self.max_tilt)
        return fastest.stretched(1 / self.speed)

    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        plan = replace(self, pose=planner.pose(end, self.pose))._plan(planner, end)
        via = planner.pose(end, self.via)[:3, 3]
        return joining.onto_path(plan, partial(_arrival, planner, via))


@dataclass(frozen=True)
class Probe(Request):
    """A line at a `velocity` in m/s. Its `speed` is only that of the join to a running move."""

    displacement: Any
    velocity: float

    sees_obstacles = False

    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        return planner.probe(start, self.displacement, self.velocity)

    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        return joining.onto_path(self._plan(planner, end), may_start_here=False)


@dataclass(frozen=True)
class Planned(Request):
    plan: Plan

    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        return self.plan.trajectory(planner, start, self.speed)

    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        move = self._plan(planner, end)(self.plan.start)
        return joining.onto_move(move, same_start(planner.has_bridge))


@dataclass(frozen=True)
class Timed(Request):
    """A user's rows. Its `speed` is only that of the join to a running move."""

    times: Any
    q: Any
    dq: Any

    keeps_time = True

    def from_rest(self, planner: Planner, start: np.ndarray) -> Trajectory:
        return planner.timed(start, self.times, self.q, self.dq, self.touch)

    def take_over(self, joining: Takeover, planner: Planner, end: np.ndarray) -> Trajectory:
        move = self._plan(planner, end)(read_rows(self.times, self.q, self.dq).q[0])
        return joining.onto_move(move, same_start(planner.has_bridge))


def _arrival(planner: Planner, place: np.ndarray, move: Trajectory) -> float:
    """When the TCP first comes near a pose or a point."""

    def is_there(rows: np.ndarray) -> np.ndarray:
        poses, is_pose = planner.tcp_poses(rows), place.ndim == 2
        way = np.linalg.norm(poses[:, :3, 3] - (place[:3, 3] if is_pose else place), axis=1)
        turn = np.abs(poses[:, :3, :3] - place[:3, :3]).max(axis=(1, 2)) if is_pose else 0
        return (way < _AT_WAYPOINT[0]) & (turn < _AT_WAYPOINT[1])

    return takeover.arrival(move, is_there)
