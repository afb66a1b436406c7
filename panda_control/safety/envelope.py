"""Where the arm may go, and how fast: joint limits, and a box for the TCP."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from panda_control.commands import Move
from panda_control.motion import sampling
from panda_control.motion.demands import Demands
from panda_control.safety.limits import SafetyLimits
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError

_HEADROOM = 0.85  # The share of the speed at which an arm is stopped that a move keeps to.
_SLACK = 1.02  # A takeover repeats a part of a move that was slowed to just that.
_HEAVIEST = 3.5, 3.5, 2.5, 1.5, 0.2, 0.2, 0.12  # About each joint's largest inertia, in kg·m².
_DELAY = 0.01  # Seconds from a state to the torque that answers it.
_REACTION = 0.07  # Seconds at full speed: the delays, and the tail of the damping.
_MARGIN = 0.02  # Radians.
_CHECK_SPACING = 0.004  # Radians, which is under 4 mm.
_LONGEST_WAY = 2000.0
_WAY_BACK = 0.002  # Metres that a move from outside the box may stray farther.


class Envelope:
    def __init__(self, settings: SafetyLimits, arm: Dynamics) -> None:
        """`arm` is for `check` alone. Another thread may call that, and `pace`."""
        self._arm, self._robot = arm, arm.robot
        robot, self._share = arm.robot, settings.velocity_share
        self._box = list(zip("xyz", settings.box_lower, settings.box_upper, strict=True))
        self._rate = settings.torque_rate_limit
        braking = np.minimum(settings.torque_limit, robot.torque) / _HEAVIEST
        columns = (
            robot.lower + _MARGIN,
            robot.upper - _MARGIN,
            -self._share * robot.velocity,
            self._share * robot.velocity,
            0.5 / braking,
        )
        self._lower, self._upper, *_, self._braking = columns
        rows = np.transpose(columns).tolist()
        self._joints = [(*row, name) for row, name in zip(rows, robot.joints, strict=True)]
        # The most metres that the TCP goes for each radian of a step in joint space.
        links = np.diff([*arm.joint_axes()[0], arm.tcp()[0]], axis=0)
        self._lever = math.hypot(*np.linalg.norm(links, axis=1)[::-1].cumsum())
        self._approaches = [np.transpose(each).tolist() for each in robot.approaches]

    def danger(self, arm: Dynamics, joints: np.ndarray, torque: np.ndarray) -> str:
        """Why an arm under `torque`, on top of gravity, must stop now; empty if it need not."""
        ways: list[float] = []
        # The torque takes time to fade, and speeds the arm up meanwhile.
        fade = max(map(abs, torque.tolist())) / self._rate
        run_up, reaction = _DELAY + fade / 2, _REACTION + fade
        (positions, velocities), approaches = joints[:2].tolist(), self._approaches
        # Plain floats, which on seven values are faster than NumPy.
        for q, dq, ddq, (lower, upper, slowest, fastest, braking, name) in zip(
            positions, velocities, arm.response(torque).tolist(), self._joints, strict=False
        ):
            peak = dq + ddq * run_up
            if not (slowest < peak < fastest and slowest < dq < fastest):
                trend = " and speeding up" * (slowest < dq < fastest)
                return f"{name} is near its velocity limit, at {dq:.2f} rad/s{trend}"
            way = peak * (reaction + abs(peak) * braking)
            if not (lower < q + way < upper and lower < q < upper):
                return f"{name} is within stopping distance of its position limit, at {q:.3f} rad"
            if approaches and self._nears_too_fast(len(ways), q + peak * reaction, peak):
                return f"{name} is near the reduced velocity limit that it has at {q:.3f} rad"
            ways.append(way)
        farthest = self._lever * math.hypot(*ways)
        for row, value in enumerate(arm.tcp()[0].tolist()):
            axis, lower, upper = self._box[row]
            if not lower + farthest < value < upper - farthest and not (
                lower < value < upper and lower < value + arm.jacobian()[row].dot(ways) < upper
            ):
                return f"the TCP is leaving its box, at {axis} = {value:.3f} m"
        return ""

    def _nears_too_fast(self, joint: int, q: float, dq: float) -> bool:
        """`Robot.velocity_range` for one joint, in the time that this loop has."""
        for approach in self._approaches:
            lower, upper, deceleration, offset = approach[joint]
            room = upper - q if dq > 0 else q - lower
            if (abs(dq) / self._share + offset) ** 2 > 2 * deceleration * room:
                return True
        return False

    def pace(self, move: Move, accept: Callable[[Move], Trajectory]) -> tuple[Move, Trajectory]:
        """The move with a `speed_share` at which it is in no `danger`, and as `accept` runs it."""
        move = dataclasses.replace(move, speed_share=min(move.speed_share, _HEADROOM * self._share))
        trajectory = accept(move)
        if (factor := self._slowing_near_limits(trajectory)) <= _SLACK:
            return move, trajectory
        share = Demands(trajectory, self._robot).speed().share / factor
        return (move := dataclasses.replace(move, speed_share=share)), accept(move)

    def _slowing_near_limits(self, trajectory: Trajectory) -> float:
        """It solves the conditions of `danger` for the speed."""
        samples = trajectory.in_segments(slice(None), np.linspace(0, 1, 17))
        q, dq = samples[:, 0].reshape(-1, 7), samples[:, 1].reshape(-1, 7)
        for row, joint in np.argwhere((q <= self._lower) | (q >= self._upper))[:1]:
            raise CommandError(
                f"{self._robot.joints[joint]} would reach {q[row, joint]:.3f} rad, and under "
                f"torque it is stopped {_MARGIN:g} rad before its limit; disable torque "
                "for this move"
            )
        reaction, share, braking = _REACTION + 2 * _DELAY, self._share, self._braking
        room = np.where(dq > 0, self._upper - q, q - self._lower)
        fastest = (np.sqrt(reaction**2 + 4 * braking * room) - reaction) / (2 * braking)
        for lower, upper, deceleration, offset in self._robot.approaches:
            room = np.where(dq > 0, upper - q, q - lower).clip(0)
            lead = offset + deceleration * share * reaction
            root = np.sqrt(lead**2 - offset**2 + 2 * deceleration * room)
            fastest = np.minimum(fastest, share * (root - lead))
        return float(np.max(np.abs(dq) / (_HEADROOM * fastest.clip(1e-3)), initial=0))

    def check(self, trajectory: Trajectory) -> None:
        """Raise unless the TCP stays in the box, or comes back into it."""
        corners = trajectory.in_segments(slice(None), np.linspace(0, 1, 33)[1:])[:, 0]
        path = np.concatenate([trajectory.points[:1, 0], corners.reshape(-1, 7)])
        if (way := sampling.travelled(path, order=1)[-1]) > _LONGEST_WAY:
            raise CommandError(
                f"its joints turn by {way:.0f} rad in all, and the limit is {_LONGEST_WAY:g}; "
                "send it in parts"
            )
        rows, _ = sampling.evenly_spaced(path, _CHECK_SPACING, order=1)
        tcp = np.array([self._arm.update(q).tcp()[0].copy() for q in rows])
        _, lower, upper = zip(*self._box, strict=True)
        outside = np.maximum(np.subtract(lower, tcp), tcp - upper).clip(0)
        allowed = np.where(outside[0] > 0, outside[0] + _WAY_BACK, 0)
        for row, axis in np.argwhere(outside > allowed)[:1]:
            name, low, high = self._box[axis]
            raise CommandError(
                f"the TCP would reach {name} = {tcp[row, axis]:.3f} m, outside its box of "
                f"{low:g} to {high:g}; see box_lower and box_upper"
            )
