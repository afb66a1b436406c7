"""Checks trajectories as the simulator's controller does, and only then hands them on."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from panda_bridge.driver.brake import Brake
from panda_bridge.driver.interface import Sender
from panda_bridge.driver.overshoot import accept_for_driver, accept_replacement_for_driver
from panda_bridge.loop import Loop
from panda_control.commands import Command, Move
from panda_control.controller.collision_monitor import CollisionMonitor
from panda_control.controller.controller import check_move
from panda_control.controller.execution import Execution, replaced_by
from panda_control.hardware.gains import HOLDING_CONTROLLER, holding_gains
from panda_control.hardware.modes import REFLEX, Mode, reflex_after
from panda_control.motion import checks
from panda_control.outcomes import CANCELLED, REPLACED, Code, Limit, Outcome, Ticket
from panda_control.safety.torque_stop import DISABLED, STOPPING, Phase
from panda_control.trajectory import Trajectory, without_acceleration
from panda_core.errors import CommandError

_LEAST_MOVE = 0.01  # Radians. Friction may swallow a smaller one.
_AT_REST = 0.001
_TO_DRIVER = 0.015  # Seconds that a goal may take to be in force there.
_LATELY = 0.1  # Seconds, in which there are several polls.


class Checked(NamedTuple):
    """`origin` is the stamp of the trajectory's time zero, or None if it can start at any time.

    `for_driver` is the driver's goal, or None if `move` is for the sender.
    """

    move: Move
    trajectory: Trajectory
    origin: float | None
    for_driver: Any


class ForwardedMove(Execution):
    """A move in the hands of another server, whose own ticket is `forwarded`."""

    forwarded: Ticket

    def __init__(
        self,
        checked: Checked,
        now: float,
        q: np.ndarray,
        joints: tuple[str, ...],
        halt: Callable[[], None],
    ) -> None:
        origin = now if checked.origin is None else checked.origin
        super().__init__(checked.trajectory, origin, checked.move.tolerances, joints, halt)
        self.key, self.by_sender = checked.move.key, checked.for_driver is None
        self.is_accepted, self.answered_at = not self.by_sender, math.inf
        self._start, self._moved = q, 0.0
        if not self.by_sender:
            self.note_span(checked.move)

    def go_on_from(self, running: "ForwardedMove") -> None:
        """What the arm has shown of being driven counts for this move too."""
        self._start, self._moved = running._start, running._moved

    def observe(self, stamp: float, joints: np.ndarray) -> None:
        is_accepted = self.forwarded.is_accepted  # Another thread sets the span, and then this.
        self.span = self.span or self.forwarded.span
        self.is_accepted |= is_accepted
        self._moved = max(self._moved, np.abs(joints[0] - self._start).max())
        self.progress = stamp, self.desired(stamp), without_acceleration(joints)

    def desired(self, stamp: float) -> np.ndarray:
        return self.trajectory.sample(stamp - self.origin)

    def conclude(self, answer: Outcome, q: np.ndarray) -> None:
        """Dropped torques leave a small move within tolerance, and old servers ignore those."""
        path = self.trajectory.points[:, 0]
        planned, miss = np.abs(path - self._start).max(), np.abs(q - path[-1])
        if not answer.code and planned > _LEAST_MOVE and self._moved < _AT_REST:
            answer = Outcome(Code.GOAL_TOLERANCE_VIOLATED, "the arm did not move")
        elif not answer.code and np.any(miss > self.tolerances.goal[0] + _AT_REST):
            reason = f"the arm ended {miss.max():.3f} rad from the last point"
            answer = Outcome(Code.GOAL_TOLERANCE_VIOLATED, reason)
        self.end(answer)


class PassedOn(Ticket):
    """A command that the sender carries out, whose own ticket there is `forwarded`.

    The sender knows only that torque is off. The bridge knows why, and when the stop is over.
    """

    def __init__(self, forwarded: Ticket) -> None:
        super().__init__(halt=forwarded.cancel, is_accepted=False)
        self.forwarded, self.is_stopped = forwarded, False


class Forwarder:
    """To the driver's controller; or, while torque is enabled, to `controller_node`.

    `obstacle` gives the reason, if there is one, why nothing may start now. `collision_force` is
    the bridge's parameter.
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
        self._monitor = CollisionMonitor(loop.sensor)
        loop.on_estimate = self._feel
        holding_gains()  # Reading their file in the first check would stall the loop.
        self._moves: list[ForwardedMove] = []
        self._others: list[PassedOn] = []
        self._is_to_retreat = False

    @property
    def running(self) -> ForwardedMove | None:
        return next((move for move in self._moves[::-1] if not move.outcome), None)

    @property
    def is_under_torque(self) -> bool:
        return self._filter.phase is Phase.ENABLED

    def check(self, move: Move) -> Checked:
        """Slow, and so for a thread of its own."""
        with self._loop.lock:
            by_sender, now, current = (
                self._goes_to_sender(),
                self._filter.stamp,
                self._filter.current(),
            )
        if by_sender:
            # The sender slows it alike, but leads into it from a state of its own.
            move, trajectory = self._filter.envelope.pace(
                move, lambda each: check_move(each, current, now, self._arm).trajectory
            )
        elif move.replaces:
            trajectory = accept_replacement_for_driver(move, now, current, self._arm)
        else:
            times, allowed = checks.times_from(move, now), move.tolerances.path[0]
            trajectory = accept_for_driver(
                times, move.points, current, self._arm, allowed, move.keeps_time
            )
        self._filter.envelope.check(trajectory)
        origin = now if move.start is not None or current[1].any() else None
        if by_sender:
            return Checked(move, trajectory, origin, None)
        # The very points that were checked, so the driver has no start of its own to choose.
        tolerances = dataclasses.replace(move.tolerances, force=None)
        return Checked(move, trajectory, origin, self._driver.pack(trajectory, tolerances, origin))

    def begin(self, checked: Checked) -> ForwardedMove:
        with self._loop.lock:
            now, q, origin = self._filter.stamp, self._filter.joints[0], checked.origin
            if self._goes_to_sender() != (checked.for_driver is None):
                raise CommandError("torque was switched while it was checked; send it again")
            if not (taken_over := self._taken_over_by(checked, now)):
                checks.require_near(checked.trajectory, 0 if origin is None else now - origin, q)
        move = ForwardedMove(
            checked, now, q, self._filter.robot.joints, lambda: self.stop(CANCELLED, move)
        )
        move.forwarded = (
            self._sender.send(checked.move)
            if move.by_sender
            else self._driver.follow(checked.for_driver)
        )
        with self._loop.lock:
            # The sender itself looks for collisions, and tells which move it has replaced.
            if (replaced := self.running) and not move.by_sender:
                if replaced is taken_over:
                    move.collision = replaced.collision  # One that was felt this very moment.
                    replaced.end(REPLACED)
                replaced.interrupt("a newer command took its place")
            force = math.inf if move.by_sender else move.tolerances.threshold(self.collision_force)
            if taken_over:
                move.go_on_from(taken_over)
                self._monitor.set_threshold(force)
            else:
                self._monitor.begin(force, q)
            self._moves = [each for each in self._moves if not each.outcome or each is replaced] + [
                move
            ]
        return move

    def pass_on(self, command: Command) -> Ticket:
        """Send the sender a command that needs no check, since the filter bounds its torques."""
        if not self.is_under_torque:
            cause = self._filter.cause
            why = "" if cause in ("", DISABLED) else f" ({cause})"
            raise CommandError(f"torque is disabled or was stopped{why}; call enable_torque")
        self._goes_to_sender()
        self._others.append(ticket := PassedOn(self._sender.send(command)))
        self._look_after(ticket)
        return ticket

    def stop(self, reason: str, only: ForwardedMove | None = None) -> None:
        """The driver may follow a trajectory that this bridge never sent, so it is always told."""
        with self._loop.lock:
            moves = [move for move in ([only] if only else self._moves) if not move.outcome]
            for move in moves:
                move.interrupt(reason)
                self._halt(move)
            if not moves and self._filter.phase is Phase.HOLDING:
                self._brake.apply(self._loop.clock())
            self._loop.controllers.ensure_stop(self._loop.clock())

    def poll(self) -> None:
        self._brake.poll()
        self._others = [ticket for ticket in self._others if not ticket.outcome]
        for ticket in self._others:
            self._look_after(ticket)
        for move in self._moves:
            if not move.outcome:
                self._follow_up(move)

    def _taken_over_by(self, checked: Checked, now: float) -> ForwardedMove | None:
        """Raises if the move `replaces` one and cannot. The sender judges the moment for itself."""
        if not checked.move.replaces:
            return None
        running = self.running
        replaced_by(checked.move, running.key if running else None, running)
        assert running and checked.origin is not None
        for time in () if running.by_sender else (now, now + _TO_DRIVER):
            running.require_agreement(checked.trajectory, checked.origin, time)
        return running

    def _look_after(self, ticket: PassedOn) -> None:
        forwarded = ticket.forwarded
        was_cut = 0 <= self._filter.stamp - self._filter.cut_at < _LATELY
        ticket.binding |= forwarded.binding | (Limit.TORQUE if was_cut else Limit.NONE)
        ticket.is_accepted |= forwarded.is_accepted
        if not (self.is_under_torque or ticket.is_stopped):
            ticket.is_stopped = True
            forwarded.cancel()  # One that is still on its way must not wait for the next enabling.
        if not ticket.is_stopped:
            if forwarded.outcome:
                ticket.end(forwarded.outcome)
        elif self._filter.phase not in STOPPING or self._loop.faults.cause:
            ticket.end(self._stopped())  # Only now can the client's next move start.

    def _follow_up(self, move: ForwardedMove) -> None:
        now, answer = self._loop.clock(), move.forwarded.outcome
        move.observe(self._filter.stamp, self._filter.joints)
        if trouble := self._loop.faults.cause or self._filter.liveness.problem(now):
            move.end(self._fault(trouble, move))
            move.forwarded.cancel()
        elif move.by_sender and not self.is_under_torque:
            move.end(self._stopped())
            move.forwarded.cancel()
        elif move.collision:
            if self._is_to_retreat:  # It was found in the 1 kHz loop, which has no time for this.
                self._is_to_retreat = False
                self._brake.follow(self._monitor.retreat(self._filter.current()))
            elif not self._brake.applied:
                move.end(Outcome.of(move.collision))
        elif answer and (answer.code in (Code.INVALID, Code.REFUSED) or not move.is_accepted):
            move.end(answer)
            if not move.by_sender and self._moves[0] is not move:
                self._halt(self._moves[0])  # It was said to have ended, but the driver follows it.
        elif answer:
            # An answer counts once the robot has shown that it was driven to the end.
            move.answered_at = min(move.answered_at, now)
            if self._loop.faults.is_in(Mode.MOVE, move.answered_at, now):
                move.conclude(answer, self._filter.joints[0])

    def _stopped(self) -> Outcome:
        return Outcome.stopped(self._filter.cause, bool(self._loop.faults.cause))

    def _fault(self, cause: str, move: ForwardedMove) -> Outcome:
        if cause == REFLEX and (collision := move.collision or self._monitor.hardest):
            return reflex_after(collision)
        return Outcome(Code.INTERRUPTED, cause, needs_recovery=bool(self._loop.faults.cause))

    def _feel(self) -> None:
        if (move := self.running) and not move.collision:
            stamp, q = self._filter.stamp, self._filter.joints[0]
            move.collision = self._monitor.judge(stamp, q, move.desired(stamp)[0])
            self._is_to_retreat = move.collision is not None

    def _halt(self, move: ForwardedMove) -> None:
        now = self._loop.clock()
        if move.by_sender or self._filter.liveness.problem(now):
            move.forwarded.cancel()
        else:
            self._brake.apply(now, goal_on_its_way=True)

    def _goes_to_sender(self) -> bool:
        """Raises if a command can go nowhere."""
        if obstacle := self._obstacle() or self._filter.liveness.problem(self._loop.clock()):
            raise CommandError(obstacle)
        if self.is_under_torque:
            if not self._sender.is_connected:
                raise CommandError(
                    "torque is enabled, and no controller_node runs; start one, or disable "
                    "torque through panda/enable_torque"
                )
            return True
        if self._filter.phase is not Phase.HOLDING:
            raise CommandError("the arm is being stopped; try again")
        if not self._driver.takes_trajectories():
            raise CommandError(f"the driver has no {HOLDING_CONTROLLER}")
        return False
