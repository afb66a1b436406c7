"""What a trajectory must pass before anything moves, in simulation and on a real arm alike."""

import numpy as np

from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError
from panda_core.robot import ARM_JOINTS, POSITION_LOWER, POSITION_UPPER, VELOCITY_LIMIT

MAX_POINTS = 100_000
MAX_DURATION = 24 * 3600.0
LARGEST_JUMP = 0.01  # Radians, as MoveIt's allowed_start_tolerance.
_LARGEST_DRIFT = 0.05
_SHORTEST_SEGMENT = 1e-6
_ROUNDING = 1e-6
_FRACTIONS = np.linspace(0, 1, 65)


def accept(times: np.ndarray, points: np.ndarray, current: np.ndarray) -> Trajectory:
    """The trajectory that the arm would follow from now on; a CommandError says why it may not.

    Args:
        times: (n,) seconds from now, and negative for points that are already past.
        points: (n, 3, 7), as for `Trajectory`.
        current: (3, 7), where the arm is. The way to a first point that lies ahead starts here.
    """
    _check_points(times, points)
    if times[0] >= _SHORTEST_SEGMENT:
        trajectory = Trajectory(np.r_[0, times], np.concatenate([current[None], points]))
    else:
        trajectory = Trajectory(times, points)
        gap = np.abs(trajectory.sample(0)[0] - current[0])
        if gap.max() > LARGEST_JUMP:
            raise CommandError(
                f"{ARM_JOINTS[gap.argmax()]} would jump by {gap.max():.3f} rad; start within "
                f"{LARGEST_JUMP} rad of the arm, or give the first point a later time"
            )
    # An arm that was pushed a little past a limit must be able to come back.
    limits = np.minimum(POSITION_LOWER, current[0]), np.maximum(POSITION_UPPER, current[0])
    _check_limits(times, points, *limits)
    for fraction in _FRACTIONS:
        _check_limits(*trajectory.in_each_segment(fraction), *limits)
    return trajectory


def require_near(trajectory: Trajectory, elapsed: float, q: np.ndarray) -> None:
    """Raise if the arm has left a trajectory behind in the time that its check took."""
    if elapsed < 0 or np.abs(trajectory.sample(elapsed)[0] - q).max() > _LARGEST_DRIFT:
        raise CommandError("the arm moved on while the trajectory was checked; send it again")


def check_length(points: int) -> None:
    if not 1 <= points <= MAX_POINTS:
        raise CommandError(f"a trajectory has 1 to {MAX_POINTS} points, not {points}")


def _check_points(times: np.ndarray, points: np.ndarray) -> None:
    check_length(len(times))
    if not np.isfinite(points[:, 0]).all() or np.any(np.abs(points) > 1e9):
        raise CommandError("every value must be finite")
    if len(late := np.flatnonzero(~(np.diff(times) >= _SHORTEST_SEGMENT))):
        raise CommandError(f"times must rise, but point {late[0] + 1} is no later than the last")
    if times[-1] < 0:
        raise CommandError(
            f"it ended {-times[-1]:.3f} s ago; leave the stamp at zero to start at once"
        )
    if times[-1] > MAX_DURATION:
        raise CommandError(f"it lasts longer than the limit of {MAX_DURATION:g} s")
    if np.any(np.abs(points[-1, 1]) > 1e-4):
        raise CommandError("the last point's velocity must be zero")


def _check_limits(
    times: np.ndarray, samples: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> None:
    q, speed = samples[:, 0], np.abs(samples[:, 1])
    for row, joint in np.argwhere((q < lower - _ROUNDING) | (q > upper + _ROUNDING))[:1]:
        raise CommandError(
            f"{ARM_JOINTS[joint]} would be at {q[row, joint]:.4f} rad after {times[row]:.3f} s, "
            f"outside its range of {POSITION_LOWER[joint]} to {POSITION_UPPER[joint]}"
        )
    for row, joint in np.argwhere(speed > VELOCITY_LIMIT + _ROUNDING)[:1]:
        raise CommandError(
            f"{ARM_JOINTS[joint]} would move at {speed[row, joint]:.3f} rad/s after "
            f"{times[row]:.3f} s, above its limit of {VELOCITY_LIMIT[joint]}; allow more time"
        )
