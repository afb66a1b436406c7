"""Checks trajectories as the simulator's controller does, and only then hands them on."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from panda_bridge.driver.brake import Brake
from panda_bridge.driver.faults import REFLEX
from panda_bridge.driver.interface import REJECTED, Mode, Request, Sender
from panda_bridge.driver.overshoot import accept_for_driver
from panda_bridge.driver.profiles import HOLDING_CONTROLLER, holding_gains
from panda_bridge.loop import Loop
from panda_control.controller.collision_monitor import Collision, CollisionMonitor
from panda_control.controller.execution import Code, Outcome, Tolerances
from panda_control.errors import NEEDS_RECOVERY
from panda_control.motion import checks
from panda_control.safety.torque_stop import Phase
from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError

_LEAST_MOVE = 0.01  # Radians. Friction may swallow a smaller one.
_AT_REST = 0.001


class Checked(NamedTuple):
    """`origin` is the stamp of the trajectory's time zero, or None if it can start at any time."""

    trajectory: Trajectory
    tolerances: Tolerances
    origin: float | None
    for_driver: Any
    for_sender: Any


class ForwardedMove:
    """A goal in the hands of another server. `outcome` is None for as long as it runs."""

    def __init__(
        self,
        request: Request[Outcome],
        checked: Checked,
        q: np.ndarray,
        by_sender: bool,
        watch: CollisionMonitor,
    ) -> None:
        self.request, self.by_sender, self.watch = request, by_sender, watch
        self.collision: Collision | None = None
        self.way_back: np.ndarray | None = None  # Until the driver has been sent there.
        self.outcome: Outcome | None = None
        self.answered_at = math.inf
        self._start, self._moved = q, 0.0
        path = checked.trajectory.points[:, 0]
        self._planned, self._end = np.abs(path - q).max(), path[-1]
        self._tolerance = checked.tolerances.goal[0] + _AT_REST

    def fail(self, reason: str) -> None:
        if reason == REFLEX and (collision := self.collision or self.watch.hardest):
            reason = f"{collision}; {REFLEX}, so {NEEDS_RECOVERY}"
            self.outcome = self.outcome or Outcome(Code.PATH_TOLERANCE_VIOLATED, reason)
        self.outcome = self.outcome or Outcome(Code.INVALID_GOAL, reason)

    def feel(self, stamp: float, q: np.ndarray) -> None:
        if not self.collision and (collision := self.watch.judge(stamp, q)):
            self.collision, self.way_back = collision, self.watch.before_contact()

    def observe(self, q: np.ndarray) -> None:
        self._moved = max(self._moved, np.abs(q - self._start).max())

    def conclude(self, answer: Outcome, q: np.ndarray) -> None:
        """Dropped torques leave a small move within tolerance, and old servers ignore those."""
        miss = np.abs(q - self._end)
        if answer.code is not Code.SUCCESSFUL:
            self.outcome = answer
        elif self._planned > _LEAST_MOVE and self._moved < _AT_REST:
            self.outcome = Outcome(Code.GOAL_TOLERANCE_VIOLATED, "the arm did not move")
        elif np.any(miss > self._tolerance):
            reason = f"the arm ended {miss.max():.3f} rad from the last point"
            self.outcome = Outcome(Code.GOAL_TOLERANCE_VIOLATED, reason)
        else:
            self.outcome = Outcome(Code.SUCCESSFUL)


class Forwarder:
    """To the driver's controller; or, while torque is enabled, to `controller_node`.

    `obstacle` gives the reason, if there is one, why nothing may start now.
    """

    def __init__(
        self,
        loop: Loop,
        brake: Brake,
        sender: Sender,
        obstacle: Callable[[], str],
        collision_force: float,
    ) -> None:
        self._loop, self._filter, self._driver = loop, loop.filter, loop.driver
        self._brake, self._sender, self._obstacle = brake, sender, obstacle
        self._arm, self.collision_force = loop.filter.loaded.new_dynamics(), collision_force
        loop.on_estimate = self._feel
        holding_gains()  # Reading their file in the first check would stall the loop.
        self._newest: ForwardedMove | None = None
        self._replaced: ForwardedMove | None = None

    @property
    def running(self) -> ForwardedMove | None:
        return self._newest if self._newest and not self._newest.outcome else None

    @property
    def is_under_torque(self) -> bool:
        return self._filter.phase is Phase.ENABLED

    def check(
        self,
        times: np.ndarray,
        points: np.ndarray,
        tolerances: Tolerances,
        delay: Callable[[float], float] | None = None,
        goal: Any = None,
    ) -> Checked:
        """Slow, and so for a thread of its own.

        For a trajectory with a stamp, `delay` gives the seconds from another stamp to that one.
        `goal` is the client's own, for the sender, which has a state of its own to start from.
        """
        with self._loop.lock:
            self._goes_to_sender()
            now, current = self._filter.stamp, self._filter.current()
        times = times + delay(now) if delay else times
        trajectory = accept_for_driver(times, points, current, self._arm, tolerances.path[0])
        self._filter.envelope.check(trajectory)
        origin = now if delay or current[1].any() else None
        # The very points that were checked, so the driver has no start of its own to choose.
        packed = self._driver.pack(trajectory, dataclasses.replace(tolerances, force=None), origin)
        return Checked(trajectory, tolerances, origin, packed, goal)

    def begin(self, checked: Checked) -> ForwardedMove:
        trajectory, origin = checked.trajectory, checked.origin
        with self._loop.lock:
            by_sender, q = self._goes_to_sender(), self._filter.joints[0]
            checks.require_near(trajectory, 0 if origin is None else self._filter.stamp - origin, q)
        request = (
            self._sender.follow(checked.for_sender)
            if by_sender
            else self._driver.follow(checked.for_driver)
        )
        if replaced := self.running:
            replaced.fail("a newer trajectory took its place")
        # The sender looks for collisions itself.
        threshold = math.inf if by_sender else checked.tolerances.threshold(self.collision_force)
        watch = CollisionMonitor(self._loop.sensor, threshold)
        self._replaced, self._newest = (
            replaced,
            ForwardedMove(request, checked, q, by_sender, watch),
        )
        return self._newest

    def cancel(self, motion: ForwardedMove, reason: str = "it was cancelled") -> None:
        if motion is self.running:
            self.stop(reason)

    def stop(self, reason: str) -> None:
        """The driver may follow a trajectory that this bridge never sent, so it is always told."""
        with self._loop.lock:
            if motion := self.running:
                motion.fail(reason)
                self._halt(motion)
            elif self._filter.phase is Phase.HOLDING:
                self._brake.apply(self._loop.clock())
            self._loop.controllers.ensure_stop(self._loop.clock())

    def poll(self) -> None:
        self._brake.poll()
        if not (motion := self.running):
            return
        now, answer = self._loop.clock(), motion.request.answer
        motion.observe(self._filter.joints[0])
        if trouble := self._loop.faults.cause or self._filter.liveness.problem(now):
            motion.fail(trouble)
            motion.request.cancel()
        elif motion.by_sender and self._filter.phase is not Phase.ENABLED:
            motion.fail(f"the arm was stopped: {self._filter.cause}")
        elif motion.collision:
            self._give_way(motion)
        elif answer is REJECTED:
            motion.outcome = answer
            if self._replaced:  # Its client was told that it had ended, but the server follows it.
                self._halt(self._replaced)
        elif answer:
            # An answer counts once the robot has shown that it was driven to the end.
            motion.answered_at = min(motion.answered_at, now)
            if self._loop.faults.is_in(Mode.MOVE, motion.answered_at, now):
                motion.conclude(answer, self._filter.joints[0])

    def _feel(self) -> None:
        if motion := self.running:
            motion.feel(self._filter.stamp, self._filter.joints[0])

    def _give_way(self, motion: ForwardedMove) -> None:
        if motion.way_back is not None:
            self._brake.retreat(motion.way_back)
            motion.way_back = None
        elif not self._brake.applied:
            motion.outcome = Outcome(Code.PATH_TOLERANCE_VIOLATED, str(motion.collision))

    def _halt(self, motion: ForwardedMove) -> None:
        now = self._loop.clock()
        if motion.by_sender or self._filter.liveness.problem(now):
            for each in filter(None, (motion, self._replaced)):
                each.request.cancel()
        else:
            self._brake.apply(now, goal_on_its_way=True)

    def _goes_to_sender(self) -> bool:
        """Raises if a trajectory can go nowhere."""
        if obstacle := self._obstacle() or self._filter.liveness.problem(self._loop.clock()):
            raise CommandError(obstacle)
        if self._filter.phase is Phase.ENABLED:
            if not self._sender.takes_trajectories():
                raise CommandError("torque is enabled; disable it through panda/enable_torque")
            return True
        if self._filter.phase is not Phase.HOLDING:
            raise CommandError("the arm is being stopped; try again")
        if not self._driver.takes_trajectories():
            raise CommandError(f"the driver has no {HOLDING_CONTROLLER}")
        return False
