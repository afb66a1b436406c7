"""Jerk-limited profiles, from Ruckig. It is never given waypoints: those call a cloud service."""

import numpy as np
import ruckig

from panda_control.trajectory import Trajectory, at_rest
from panda_core.robot import Robot

# The whole of the listed jerk would need 15 times the allowed torque rate.
JERK_SHARE = 0.05
_SHORTEST_PHASE = 1e-4
_RETREAT_SHARE = 0.15  # Of the velocity limit.
_SWING_SHARE = 0.6  # Of the limits on acceleration and jerk.
_FASTEST_STOP = 2.0  # Times the velocity limit. From far more, Ruckig finds no stop.


def _calculate(request: ruckig.InputParameter) -> Trajectory:
    """With a point wherever the jerk changes, the trajectory's polynomials are Ruckig's own."""
    result = ruckig.Trajectory(request.degrees_of_freedom)
    ruckig.Ruckig(request.degrees_of_freedom).calculate(request, result)
    changes = np.sort([np.cumsum(each.brake.t + each.t) for each in result.profiles[0]], None)
    times = [0.0]
    for time in changes:
        if times[-1] + _SHORTEST_PHASE < time < result.duration - _SHORTEST_PHASE:
            times.append(time)
    times.append(max(result.duration, _SHORTEST_PHASE))
    points = np.array([result.at_time(time) for time in times])
    points[-1, 1:] = 0
    return Trajectory(np.array(times), points)


def progress(velocity: float, acceleration: float, jerk: float) -> Trajectory:
    """The fastest way for one coordinate to go from rest at 0 to rest at 1."""
    request = ruckig.InputParameter(1)
    request.target_position = [1.0]
    request.max_velocity, request.max_acceleration = [velocity], [acceleration]
    request.max_jerk = [jerk]
    return _calculate(request)


def stop(current: np.ndarray, robot: Robot) -> Trajectory:
    """The shortest smooth way to rest from `current`, (3, 7)."""
    if np.abs(current[1]).max() < 1e-3:
        return Trajectory(np.zeros(1), at_rest(current[0])[None])
    request = _from(current, robot)
    request.control_interface = ruckig.ControlInterface.Velocity
    return _within_range(_calculate(request), robot)


def retreat(current: np.ndarray, goal: np.ndarray, robot: Robot) -> Trajectory:
    """Brake as `stop` does, and go gently to `goal`, (7,), which is near."""
    request = _from(current, robot)
    request.target_position = goal.tolist()
    request.max_velocity = (_RETREAT_SHARE * robot.velocity).tolist()
    return _within_range(_calculate(request), robot)


def swing(first: np.ndarray, last: np.ndarray, robot: Robot) -> Trajectory | None:
    """A short, gentle way from one sample, (3, 7), to another. It checks no limit."""
    # Ruckig refuses ends that are past its limits, so those rise as for a faster robot.
    _, speed, acceleration = 1.01 * np.maximum(np.abs(first), np.abs(last))
    share = max(np.max(acceleration / robot.acceleration), 1)
    limits = (
        speed + share * robot.velocity,
        np.maximum(_SWING_SHARE * robot.acceleration, acceleration),
        share**1.5 * _SWING_SHARE * JERK_SHARE * robot.jerk,
    )
    return between(first, last, np.array(limits))


def between(first: np.ndarray, last: np.ndarray, limits: np.ndarray) -> Trajectory | None:
    """The fastest way from one sample to another, within velocity, acceleration and jerk, (3, 7).

    For a few pairs of samples, rounding errors keep Ruckig from finding one.
    """
    request, start, goal = ruckig.InputParameter(7), first.tolist(), last.tolist()
    request.current_position, request.current_velocity, request.current_acceleration = start
    request.target_position, request.target_velocity, request.target_acceleration = goal
    request.max_velocity, request.max_acceleration, request.max_jerk = limits.tolist()
    try:
        way = _calculate(request)
    except ruckig.RuckigError:
        return None
    return Trajectory(way.times, np.concatenate([way.points[:-1], last[None]]))


def _from(current: np.ndarray, robot: Robot) -> ruckig.InputParameter:
    request, fastest = ruckig.InputParameter(7), _FASTEST_STOP * robot.velocity
    request.current_position = current[0].tolist()
    request.current_velocity = current[1].clip(-fastest, fastest).tolist()
    hardest = 0.999 * robot.acceleration
    request.current_acceleration = current[2].clip(-hardest, hardest).tolist()
    request.max_acceleration = robot.acceleration.tolist()
    request.max_jerk = (JERK_SHARE / 2 * robot.jerk).tolist()
    return request


def _within_range(trajectory: Trajectory, robot: Robot) -> Trajectory:
    q = trajectory.points[:, 0]
    q[:] = q.clip(np.minimum(robot.lower, q[0]), np.maximum(robot.upper, q[0]))
    return Trajectory(trajectory.times, trajectory.points)
