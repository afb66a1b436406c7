"""Gives a path in joint space its timing, within all of a robot's limits."""

import math
from collections.abc import Callable

import numpy as np

from panda_control.errors import PlanningError
from panda_control.motion import jerk_limited
from panda_control.motion.sampling import torques_and_twists
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.robot import Robot

_MARGIN = 0.98  # Of kinematic limits, so that tracking error does not cross them.
_TORQUE_MARGIN = 0.85  # Of torque and its rate, which leaves the rest to feedback.
_RUN_UP = 0.2  # Half the seconds to reach a given pace.
_SAMPLE_PERIOD, _MOST_SAMPLES = 0.012, 1500


def _joint_limits(robot: Robot) -> np.ndarray:
    jerk = jerk_limited.JERK_SHARE * robot.jerk
    return _MARGIN * np.array([robot.velocity, robot.acceleration, jerk])


def straight(start: np.ndarray, goal: np.ndarray, robot: Robot) -> Trajectory:
    """A straight line in joint space, at the joints' kinematic limits."""
    way, limits = goal - start, _joint_limits(robot)
    s = jerk_limited.progress(*(limits / np.maximum(np.abs(way), 1e-4)).min(axis=1))
    points = s.points * way
    points[:, 0] += start
    points[-1, 0] = goal
    return Trajectory(s.times, points)


def along(rows: np.ndarray, robot: Robot, pace: float = math.inf) -> Trajectory:
    """Through evenly spaced configurations (n, 7), at about the joints' kinematic limits.

    `pace` is the largest share of the way that it covers in a second.
    """
    knots, limits = np.linspace(0, 1, len(rows)), _joint_limits(robot)
    slope = np.gradient(rows, knots, axis=0, edge_order=2)
    curvature = np.gradient(slope, knots, axis=0, edge_order=2)
    path = Trajectory(knots, np.stack([rows, slope, curvature], axis=1))
    velocity, acceleration, jerk = (limits / np.abs(slope).max(axis=0).clip(1e-4)).min(axis=1)
    # A bend takes acceleration too, so each gets a part of the limit.
    bend_speed = np.sqrt(0.5 * limits[1] / np.abs(curvature).max(axis=0).clip(1e-4)).min()
    s = jerk_limited.progress(
        min(velocity, bend_speed, pace),
        min(0.8 * acceleration, pace / _RUN_UP),
        min(0.8 * jerk, pace / _RUN_UP**2),  # A jolt would pass for a light touch.
    )

    count = np.ceil(np.diff(s.times) / s.end * max(len(rows) / 2, 8)).astype(int)
    phases = map(np.linspace, s.times[:-1], s.times[1:], count + 1)
    times = np.unique(np.concatenate(list(phases)))
    position, speed, change = s.samples(times).transpose(1, 0, 2)
    q, slope, curvature = path.samples(position[:, 0]).transpose(1, 0, 2)
    points = np.stack([q, slope * speed, slope * change + curvature * speed**2], axis=1)
    points[[0, -1], 1:] = 0
    return Trajectory(times, points)


def within_limits(
    trajectory: Trajectory, arm: Dynamics, checkpoint: Callable[[], None]
) -> Trajectory:
    """The trajectory, slowed until joints, TCP, torque and torque rate are all within limits."""
    for _ in range(20):
        checkpoint()
        factor = _slowing_needed(trajectory, arm)
        if factor <= 1.005:
            return trajectory
        trajectory = trajectory.stretched(factor)
    raise PlanningError("no speed keeps this move within the torque limits; lighten the payload")


def _slowing_needed(trajectory: Trajectory, arm: Dynamics) -> float:
    count = min(math.ceil(trajectory.end / _SAMPLE_PERIOD) + 2, _MOST_SAMPLES)
    times = np.unique(np.r_[np.linspace(0, trajectory.end, count), trajectory.times].round(5))
    samples = trajectory.samples(times)
    torque, twist = torques_and_twists(arm, samples)
    robot, limits = arm.robot, _joint_limits(arm.robot)

    def rate(values: np.ndarray) -> np.ndarray:
        return np.diff(values, axis=0) / np.diff(times)[:, None]

    def share(values: np.ndarray, most: np.ndarray) -> float:
        return float(np.max(np.abs(values) / most))

    def norms(twists: np.ndarray) -> np.ndarray:
        return np.linalg.norm(twists.reshape(-1, 2, 3), axis=2)

    # Slowing by k divides velocity by k, acceleration by k² and jerk by k³.
    return max(
        share(samples[:, 1], _MARGIN * robot.speed_limit(samples[:, 0], samples[:, 1])),
        share(samples[:, 2], limits[1]) ** (1 / 2),
        share(rate(samples[:, 2]), limits[2]) ** (1 / 3),
        share(norms(twist), _MARGIN * np.array(robot.tcp_velocity)),
        share(norms(rate(twist)), _MARGIN * np.array(robot.tcp_acceleration)) ** (1 / 2),
        share(torque, _TORQUE_MARGIN * robot.torque),
        share(rate(torque), _TORQUE_MARGIN * robot.torque_rate) ** (1 / 3),
    )
