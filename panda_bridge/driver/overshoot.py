"""The driver follows with springs and dampers alone, so the arm overshoots its trajectory."""

import math
from functools import partial

import numpy as np

from panda_control.commands import SPEED_SHARE, Move
from panda_control.hardware.gains import holding_gains
from panda_control.motion import checks, demands
from panda_control.motion.demands import Demand, Demands
from panda_control.motion.slowing import Excess
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.robot import frozen

_SPEED_SHARE = 0.98  # Of the velocity limit. The rest is left for errors in our masses.
_PAST_LIMIT = 1e-4  # Radians. So little is below what this prediction can tell.
_STEP = 0.005
_SETTLING_TIME = 0.6
# Seconds. For each rad/s² on any joint, no joint's speed is off by more than this many rad/s, nor
# its position by more than the square of it in radians.
_SLOWEST_RESPONSE = 0.15
_SWAY = 1.3  # The arm's peak speed is at most this many times the trajectory's.
_ATTEMPTS = 4
_DRIVEN = "under the driver's gains"
_LEVERS = frozen(
    0.86, 0.86, 0.62, 0.54, 0.14, 0.14, 0
)  # The most metres from each axis to the flange.


def accept_for_driver(
    times: np.ndarray,
    points: np.ndarray,
    current: np.ndarray,
    arm: Dynamics,
    tolerance: np.ndarray,
    keeps_time: bool = False,
) -> Trajectory:
    """As `checks.accept`, and slow enough for the arm under the driver to keep the limits too."""
    accept, share = partial(checks.accept, times, points, current, arm, tolerance), SPEED_SHARE
    if keeps_time:
        return accept(share, keeps_time, partial(_excess, current=current, arm=arm))
    for _ in range(_ATTEMPTS):
        demanded = Demands(accept(share), arm.robot)
        fastest, outside = _overshoot(demanded, current, arm)
        if fastest.share <= _SPEED_SHARE:
            break
        share = demanded.speed().share * (_SPEED_SHARE - 0.003) / fastest.share
    else:
        raise CommandError(f"{_DRIVEN}, {fastest}; allow more time")
    if outside:
        raise CommandError(f"{_DRIVEN}, {outside}; slow down near it")
    return demanded.trajectory


def accept_replacement_for_driver(
    move: Move, now: float, current: np.ndarray, arm: Dynamics
) -> Trajectory:
    """As `checks.accept_replacement`, and the arm under the driver must keep the limits too."""
    return checks.accept_replacement(move, now, arm, partial(_excess, current=current, arm=arm))


def _excess(demanded: Demands, current: np.ndarray, arm: Dynamics) -> Excess | None:
    fastest, outside = _overshoot(demanded, current, arm)
    if fastest.share > _SPEED_SHARE:
        return Excess(f"{_DRIVEN}, {fastest}", fastest.share / _SPEED_SHARE, fastest.time)
    return Excess(f"{_DRIVEN}, {outside}", math.inf) if outside else None


def _overshoot(demanded: Demands, current: np.ndarray, arm: Dynamics) -> tuple[Demand, str]:
    """The arm's highest speed, and in words where it leaves its range, if it does."""
    robot, (moments, q, dq) = arm.robot, _predict(demanded, current, arm)
    at_joints = demands.speed(robot, moments, dq, q)
    fastest = max(at_joints, _tool_speed(arm, moments, q, dq), key=lambda each: each.share)
    try:
        demands.require_range(robot, moments, q, q[0], _PAST_LIMIT)
    except CommandError as error:
        return fastest, str(error)
    return fastest, ""


def _tool_speed(arm: Dynamics, times: np.ndarray, q: np.ndarray, dq: np.ndarray) -> Demand:
    speeds = np.zeros(len(times))
    for row in np.flatnonzero(_may_speed(np.abs(dq), arm)):
        speeds[row] = np.linalg.norm(arm.update(q[row]).jacobian()[:3] @ dq[row])
    row = speeds.argmax()
    return Demand("move at", "m/s", "the TCP", times[row], speeds[row], arm.robot.top_speed)


def _may_speed(joint_speeds: np.ndarray, arm: Dynamics) -> np.ndarray:
    """For each row, whether the TCP could be near the robot's top speed in some posture."""
    levers = _LEVERS + np.linalg.norm(arm.tcp_in_flange[:3, 3])
    return joint_speeds @ levers > _SPEED_SHARE * arm.robot.top_speed


def _predict(
    demanded: Demands, current: np.ndarray, arm: Dynamics
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, positions and velocities of the arm: at the start, and wherever a limit is near."""
    trajectory, (stiffness, damping) = demanded.trajectory, holding_gains()
    rows = [(0.0, current[0], np.zeros(7))]
    for start, end in _spans_near_limits(demanded, arm):
        q, dq = trajectory.sample(start)[:2] if start else current[:2]
        for time in np.arange(start, end, _STEP):
            aim = trajectory.sample(time)
            pull = stiffness * (aim[0] - q) + damping * (aim[1] - dq)
            ddq = arm.update(q, dq).response(pull - arm.coriolis())
            dq = dq + _STEP * ddq
            q = q + _STEP * (dq - _STEP / 2 * ddq)
            rows.append((time, q, dq))
    times, q, dq = map(np.array, zip(*rows, strict=True))
    return times, q, dq


def _spans_near_limits(demanded: Demands, arm: Dynamics) -> list[list[float]]:
    """Starts and ends, each with time for the arm's swaying to build up and to die down."""
    times, lowest, highest = demanded.trajectory.times, demanded.lowest, demanded.highest
    peaks, robot = np.maximum(-lowest, highest), arm.robot
    # Coriolis torques count as a tenth of the speed squared.
    drive = (peaks[:, 2] + 0.1 * peaks[:, 1] ** 2).max(axis=1)
    recent = np.searchsorted(times[1:], times[:-1] - _SETTLING_TIME)
    drive = np.array([[drive[first : last + 1].max()] for last, first in enumerate(recent)])
    room = np.minimum(lowest[:, 0] - robot.lower, robot.upper - highest[:, 0])
    fastest = np.minimum(
        -robot.velocity_range(lowest[:, 0])[0], robot.velocity_range(highest[:, 0])[1]
    )
    near = (peaks[:, 1] + _SLOWEST_RESPONSE * drive > _SPEED_SHARE * fastest) | (
        _SLOWEST_RESPONSE**2 * drive > np.maximum(room, _PAST_LIMIT)
    )
    spans: list[list[float]] = []
    for segment in np.flatnonzero(near.any(axis=1) | _may_speed(_SWAY * peaks[:, 1], arm)):
        start, end = max(times[segment] - _SETTLING_TIME, 0), times[segment + 1] + _SETTLING_TIME
        if spans and start <= spans[-1][1]:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    return spans
