"""`Panda`'s planned moves."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.arguments import number
from panda_control.client.backends.backend import Goal
from panda_control.client.calls import Calls
from panda_control.client.motion import Judge, Motion
from panda_control.client.plan import Plan
from panda_control.client.session import ARM
from panda_control.errors import CollisionError
from panda_control.motion.planner import Planner, as_waypoints
from panda_control.settings import ContactSettings
from panda_control.trajectory import Trajectory
from panda_core.errors import ParameterError

SLOWEST = 0.01
_GRAVITY = 9.81
_AFTER_VELOCITY = 0.02  # Seconds, in which a velocity that was only just sent shows.


class Moves(Calls):
    speed: float
    collision_force: float | None

    def move_to_joints(
        self,
        q: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Go to seven angles: straight in joint space if that is clear, and otherwise around."""
        return self._move(
            lambda planner, start: planner.to_joints(start, q, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_to_pose(
        self,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """On a straight line in joint space if that is clear, and otherwise around."""
        return self._move(
            lambda planner, start: planner.to_pose(start, pose, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_linear(
        self,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """With the TCP on a straight line."""
        return self._move(
            lambda planner, start: planner.line(start, pose, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_arc(
        self,
        via: ArrayLike,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """With the TCP on a circle through the point `via`."""
        return self._move(
            lambda planner, start: planner.arc(start, via, pose, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_through(
        self,
        waypoints: Sequence[ArrayLike],
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Past poses, points or joint angles, each within 1 cm and without stopping."""
        goals = as_waypoints(waypoints)
        return self._move(
            lambda planner, start: planner.through(start, goals, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def plan(
        self,
        goal: ArrayLike | Sequence[ArrayLike],
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
    ) -> Plan:
        """Work out the move to a pose, a point or joint angles, or through a list of those.

        Nothing moves. RViz shows the way of the TCP, and `execute` carries it out.
        """
        speed, session = self._speed(speed), self._session
        with self._turn() as backend:
            session.finish(ARM)
            fastest = session.planner.through(session.departure(), as_waypoints(goal), touch)
            backend.show((plan := Plan(session.planner, fastest, speed, touch)).poses[:, :3, 3])
            return plan

    def execute(
        self,
        plan: Plan,
        *,
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """It raises PlanningError if the arm has moved since, or if something is in the way now."""
        if not isinstance(plan, Plan):
            raise ParameterError(f"execute takes what `plan` has returned, not {plan!r:.80}")
        return self._move(plan.trajectory, 1, collision_force, wait, timeout)

    def move_until_contact(
        self,
        displacement: ArrayLike,
        force: float = 5.0,
        *,
        velocity: float = 0.02,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Any:
        """Feel along a line, at `velocity` in m/s, and return whether it met `force` newtons.

        The arm then rests where the touch began. The line may lead into the scene's obstacles.
        """
        force, velocity = number("force", force, 1, 40), number("velocity", velocity, 1e-3, 0.1)

        def touched(result: Callable[[], None]) -> bool:
            try:
                result()
            except CollisionError as collision:
                if collision.needs_recovery:
                    raise
                return True
            return False

        def plan(planner: Planner, start: np.ndarray) -> Trajectory:
            return planner.probe(start, displacement, velocity)

        return self._follow(plan, lambda: force, touched, wait, timeout)

    def _move(
        self,
        plan: Callable[[Planner, np.ndarray], Trajectory],
        speed: float | None,
        collision_force: float | None,
        wait: bool,
        timeout: float | None,
    ) -> Motion | None:
        speed = self._speed(speed)
        force = threshold_of(self.collision_force if collision_force is None else collision_force)
        return self._follow(
            lambda planner, start: plan(planner, start).stretched(1 / speed),
            partial(self._with_allowance, force),
            lambda result: result(),
            wait,
            timeout,
        )

    def _speed(self, speed: float | None) -> float:
        return number("speed", self.speed if speed is None else speed, SLOWEST, 1)

    def _with_allowance(self, force: float | None) -> float | None:
        """`payload_mass` tells only this client of a load, whose weight must not count."""
        unknown = self._session.payload_mass - self._declared_mass
        if not (self._holds and unknown > 0):
            return force
        return (force or ContactSettings().collision_force) + _GRAVITY * unknown

    def _follow(
        self,
        plan: Callable[[Planner, np.ndarray], Trajectory],
        threshold: Callable[[], float | None],
        judge: Judge,
        wait: bool,
        timeout: float | None,
    ) -> Any:
        session, backend = self._session, self._backend

        def prepare() -> Callable[[], Goal]:
            if self._is_jogging:
                self._is_jogging = False
                backend.withdraw_target()
                backend.wait_until(lambda: False, _AFTER_VELOCITY)
            trajectory = plan(session.planner, session.departure())
            return partial(backend.follow, trajectory, threshold())

        return session.run(ARM, prepare, judge, wait, timeout)


def threshold_of(force: float | None) -> float | None:
    """Zero, as for the parameter of that name, and infinity both stand for none."""
    if force is None or force == math.inf:
        return force
    return number("collision_force", force, 0, 1000) or math.inf
