"""What a trajectory must pass before anything moves, in simulation and on a real arm alike."""

import math
from collections.abc import Callable

import numpy as np

from panda_control.commands import SPEED_SHARE, LateError, LimitError, Move, Points
from panda_control.motion import demands, slowing
from panda_control.motion.demands import Demand, Demands
from panda_control.motion.rounding import rounded
from panda_control.motion.slowing import Excess
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.robot import Robot

MAX_POINTS = 100_000
MAX_DURATION = 24 * 3600.0
LARGEST_JUMP = 0.01  # Radians, as MoveIt's allowed_start_tolerance.
_MAX_DELAY = 600.0
AT_REST = 1e-4  # Rad/s.
MOTOR_SHARE = 0.92  # Of torque and its rate. The rest is left for feedback.
_LARGEST_OVERSHOOT = 1.03  # Of the velocity limit, between points. A stretch takes it out.
_LARGEST_DRIFT = 0.05
_SMALL_SPEED = 0.03  # Rad/s. A step of this size in the velocity needs no rounding.
_SHORTEST_SEGMENT = 1e-6
_ROUNDING = 1 + 1e-5
_SLOWED = 1.002  # A move that was slowed to a share of the velocity limit is within this of it.
_RETRY_MARGIN = 1.03  # A client smooths slower rows a little differently.
_WIDTHS = 0.02 * 1.3 ** np.arange(13)  # Seconds over which corners are rounded, up to 0.47.
_MOST_ROUNDED_POINTS = 200_000
# Radians by which rounding may move a path: one of straight lines, and one given as smooth.
_CORNER_CUT, _SMOOTH_CUT = 0.05, 0.005


def accept(
    times: np.ndarray,
    points: np.ndarray,
    current: np.ndarray,
    arm: Dynamics,
    tolerance: np.ndarray | float = math.inf,
    speed_share: float = SPEED_SHARE,
    keeps_time: bool = False,
    further: Callable[[Demands], Excess | None] = lambda demanded: None,
) -> Trajectory:
    """The trajectory that the arm would follow from now on; a CommandError says why it may not.

    It is the one given, stretched if it comes too near a velocity limit, and with its corners
    rounded if the motors cannot take them.

    Args:
        times: (n,) seconds from now, and negative for points that are already past.
        points: (n, 3, 7), as for `Trajectory`.
        current: (3, 7), where the arm is. The way to a first point that lies ahead starts here.
        arm: Gives the ranges and the torques. No other thread may use it meanwhile.
        tolerance: Radians, for each joint, by which rounding may leave the path.
        speed_share: The share of each velocity limit that the result keeps within.
        keeps_time: Neither stretch nor round it, but raise a LimitError that names the slowing.
        further: What else a trajectory that `keeps_time` breaks, once it passes these checks.
    """
    robot = arm.robot
    check_points(times, points)
    if times[-1] < 0:
        raise CommandError(
            f"it ended {-times[-1]:.3f} s ago; leave the stamp at zero to start at once"
        )
    if np.any(np.abs(points[-1, 1]) > AT_REST):
        raise CommandError("the last point's velocity must be zero")
    asked = _from(current, times, points)
    _require_no_jump(asked, current, robot)
    if keeps_time:
        return _in_its_time(asked, current, arm, speed_share, further)
    _check_given_values(asked, current, robot)
    demanded = Demands(asked, robot)
    demanded.require_range(current[0])
    if (fastest := demanded.speed()).share > _LARGEST_OVERSHOOT:
        raise CommandError(f"{fastest}; allow more time")
    if (stretch := fastest.share / speed_share) > 1:
        slower = asked.stretched(stretch)
        times, points = slower.times[-len(times) :], slower.points[-len(times) :]
        demanded = Demands(_from(current, times, points), robot)

    # A moving arm's own speed is no demand of the trajectory's.
    speed_share = max(speed_share, demands.speed(robot, times, current[1:2]).share) * _SLOWED
    has_corners = _has_corners(demanded, current)
    if not has_corners and not (broken := _broken_limit(demanded, current, arm, speed_share)):
        return demanded.trajectory
    largest_cut = np.minimum(_CORNER_CUT if has_corners else _SMOOTH_CUT, tolerance)
    too_sharp = f"its velocity jumps, and cannot be smoothed within {largest_cut.min():g} rad"
    cause = too_sharp if has_corners else broken
    for width in np.unique(_WIDTHS.clip(times[-1] / _MOST_ROUNDED_POINTS)):
        smooth, cut = _round(times, points, current, width, robot)
        if np.any(cut > largest_cut):
            break
        if not (broken := _broken_limit(Demands(smooth, robot), current, arm, speed_share)):
            return smooth
        cause = broken if has_corners else cause
    if has_corners:
        raise CommandError(f"{cause}; allow more time, or give each point its velocities")
    raise CommandError(f"{cause}; allow more time")


def accept_replacement(
    move: Move,
    now: float,
    arm: Dynamics,
    further: Callable[[Demands], Excess | None] = lambda demanded: None,
) -> Trajectory:
    """As `accept`, for a move that `replaces` another. Its times count from `now`.

    Slowing or rounding would part it from the running move, so a LimitError refuses it instead.
    """
    check_points(times := times_from(move, now), points := move.points)
    if np.isnan(points).any() or np.any(np.abs(points[-1, 1]) > AT_REST) or len(times) < 2:
        raise CommandError("it must have velocities and accelerations, and end at rest")
    if not times[0] < _SHORTEST_SEGMENT < times[-1]:
        raise LateError("it has ended already, or has not begun")
    demanded = Demands(asked := Trajectory(times, points), arm.robot)
    demanded.require_range(points[0, 0])
    share = move.speed_share * _SLOWED
    if broken := excess(demanded, asked.sample(0), arm, share) or further(demanded):
        raise LimitError(f"{broken.cause}; choose a lower speed")
    return asked


def excess(
    demanded: Demands,
    current: np.ndarray,
    arm: Dynamics,
    speed_share: float,
    motor_share: float = MOTOR_SHARE,
) -> Excess | None:
    """The worst broken limit on velocity or acceleration; else on torque or its rate; else None."""

    def worst(*judged: tuple[Demand, float, int]) -> Excess | None:
        # Slowing by k divides velocity by k, acceleration by k² and jerk by k³.
        factor, demand = max(((each.share / most) ** (1 / k), each) for each, most, k in judged)
        return Excess(str(demand), factor, demand.time) if factor > 1 else None

    if broken := worst((demanded.speed(), speed_share, 1), (demanded.acceleration(), _ROUNDING, 2)):
        return broken
    torque, rate = demanded.torque_and_rate(arm, current)
    return worst((torque, motor_share, 2), (rate, motor_share, 3))


def times_from(command: Points, now: float) -> np.ndarray:
    """The seconds from `now`, on the arm's clock, to each of the command's points."""
    delay = 0.0 if command.start is None else command.start - now
    if delay > _MAX_DELAY:
        raise CommandError(
            f"its stamp lies {delay:.0f} s ahead, and the limit is {_MAX_DELAY:g} s; leave the "
            "stamp at zero, or set use_sim_time if the arm is simulated"
        )
    return command.times + delay


def require_near(trajectory: Trajectory, elapsed: float, q: np.ndarray) -> None:
    """Raise if the arm has left a trajectory behind in the time that its check took."""
    if elapsed < 0 or np.abs(trajectory.sample(elapsed)[0] - q).max() > _LARGEST_DRIFT:
        raise CommandError("the arm moved on while the trajectory was checked; send it again")


def check_length(points: int) -> None:
    if not 1 <= points <= MAX_POINTS:
        raise CommandError(f"a trajectory has 1 to {MAX_POINTS} points, not {points}")


def check_points(times: np.ndarray, points: np.ndarray) -> None:
    check_length(len(times))
    if not np.isfinite(points[:, 0]).all() or np.any(np.abs(points) > 1e9):
        raise CommandError("every value must be finite")
    if len(late := np.flatnonzero(~(np.diff(times) >= _SHORTEST_SEGMENT))):
        raise CommandError(f"times must rise, but point {late[0] + 1} is no later than the last")
    if times[-1] > MAX_DURATION:
        raise CommandError(f"it lasts longer than the limit of {MAX_DURATION:g} s")


def _from(current: np.ndarray, times: np.ndarray, points: np.ndarray) -> Trajectory:
    """With two points or more, and the way from `current` to a first point that lies ahead."""
    if times[0] >= _SHORTEST_SEGMENT:
        return Trajectory(np.r_[0, times], np.concatenate([current[None], points]))
    if len(times) == 1:
        return Trajectory(np.r_[times - 1e-3, times], np.tile(np.nan_to_num(points), (2, 1, 1)))
    return Trajectory(times, points)


def _in_its_time(
    asked: Trajectory,
    current: np.ndarray,
    arm: Dynamics,
    speed_share: float,
    further: Callable[[Demands], Excess | None],
) -> Trajectory:
    def judge(demanded: Demands) -> Excess | None:
        return excess(demanded, current, arm, speed_share) or further(demanded)

    def is_enough(factor: float) -> bool:
        return not judge(Demands(asked.stretched(factor), arm.robot))

    demanded = Demands(asked, arm.robot)
    demanded.require_range(current[0])
    if _has_corners(demanded, current):
        raise CommandError("to keep its time, it must have velocities, and start at the arm's own")
    if broken := judge(demanded):
        factor = _RETRY_MARGIN * slowing.least_factor(broken, is_enough)
        raise LimitError(slowing.advice(broken, factor))
    return asked


def _require_no_jump(asked: Trajectory, current: np.ndarray, robot: Robot) -> None:
    gap = np.abs(asked.sample(0)[0] - current[0])
    if gap.max() > LARGEST_JUMP:
        raise CommandError(
            f"{robot.joints[gap.argmax()]} would jump by {gap.max():.3f} rad; start within "
            f"{LARGEST_JUMP} rad of the arm, or give the first point a later time"
        )


def _check_given_values(asked: Trajectory, current: np.ndarray, robot: Robot) -> None:
    times, q = asked.times[1:], asked.points[:, 0]
    demands.require_range(robot, asked.times, q, current[0])
    means = np.diff(q, axis=0) / np.diff(asked.times)[:, None]
    for velocities in means, np.nan_to_num(asked.points[1:, 1]):
        if (fastest := demands.speed(robot, times, velocities)).share > _ROUNDING:
            raise CommandError(f"{fastest}; allow more time")


def _has_corners(demanded: Demands, current: np.ndarray) -> bool:
    """Whether the velocity jumps: at the start, or at the ends of a straight segment."""
    trajectory = demanded.trajectory
    given = ~np.isnan(trajectory.points[:, 1, 0])
    straight = ~(given[:-1] & given[1:])
    moves = np.any(demanded.lowest[straight, 1])
    return bool(moves or np.abs(trajectory.sample(0)[1] - current[1]).max() > _SMALL_SPEED)


def _broken_limit(demanded: Demands, current: np.ndarray, arm: Dynamics, speed_share: float) -> str:
    """What the trajectory demands beyond the limits; empty if nothing."""
    try:
        demanded.require_range(current[0])
    except CommandError as error:
        return str(error)
    broken = excess(demanded, current, arm, speed_share)
    return broken.cause if broken else ""


def _round(
    times: np.ndarray, points: np.ndarray, current: np.ndarray, width: float, robot: Robot
) -> tuple[Trajectory, np.ndarray]:
    """The rounded trajectory, and how far each joint gets from the one that was given."""
    if (steps := round(times[-1] / width)) > 1:
        width = times[-1] / steps  # With a knot on the last corner, it is cut least.
    start = current.copy()
    start[2] = start[2].clip(-robot.acceleration, robot.acceleration)
    # Rounding the first corner takes `width`, for which a moving arm goes on as it does.
    coasted = start.copy()
    coasted[0] += width * start[1]
    continues = times[0] < _SHORTEST_SEGMENT and np.abs(start[1]).max() > _SMALL_SPEED
    delay = 0.0 if continues else width
    asked = _from(coasted, times, points)
    smooth = rounded(asked, start, width, delay)
    moments = np.r_[asked.times, smooth.times - delay].clip(0)
    return smooth, np.abs(smooth.positions(moments + delay) - asked.positions(moments)).max(axis=0)
