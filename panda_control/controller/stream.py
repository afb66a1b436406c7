"""Follows joint positions that come a little at a time, as from MoveIt Servo or a recording."""

import math

import numpy as np

from panda_control.commands import StreamPart, Velocity
from panda_control.controller.jog import Jog
from panda_control.motion import checks
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError

SHORT = 0.15  # Seconds. A trajectory that ends so soon is taken for a part of a stream.
_GRACE, _SETTLING = 0.06, 0.8  # Seconds after its last point, if that moves and if it rests.
_LAG = 0.04  # Seconds by which a jog's velocity follows the one that is asked for.
_GAIN, _FASTEST_CORRECTION = 10.0, 0.4  # 1/s and rad/s, towards the stream's position.
_FARTHEST = 0.15  # Radians from the arm.
_NO_DDQ = np.array([[1], [1], [np.nan]])  # A stream's accelerations are mostly noise.


def is_part_of_a_stream(duration: float, last_velocities: list[float]) -> bool:
    return duration <= SHORT or any(abs(value) > checks.AT_REST for value in last_velocities)


class Stream(Jog):
    """It keeps a jog's distance from the limits and from the arm itself, and brakes likewise."""

    speed_share = 0.8
    _path: Trajectory | None = None

    def take(self, part: StreamPart, now: float, settings: ControllerSettings) -> None:
        times, points = now + checks.times_from(part, now), part.points
        checks.check_points(times - now, points)
        if (age := now - times[-1]) > SHORT:
            raise CommandError(f"it ended {age:.3f} s ago; leave the stamp at zero")
        if np.isnan(points[:, 1]).any():
            points = self._with_velocities(times, points)
        lead = points[:1].copy()
        lead[0, 0] -= (ahead := max(times[0] - now, 0) + _LAG) * points[0, 1]
        path = Trajectory(np.r_[times[0] - ahead, times], np.r_[lead, points] * _NO_DDQ)
        if (gap := np.abs(_sample(path, now)[0] - self._sample[0])).max() > _FARTHEST:
            raise CommandError(
                f"the stream is {gap.max():.2f} rad from {self._robot.joints[gap.argmax()]}; "
                "move the arm to its start first"
            )
        rests = np.abs(points[-1, 1]).max() <= checks.AT_REST
        self._path, self._command = path, Velocity(_sample(path, now + _LAG)[1])
        self.lapses_at = max(path.end, now) + (_SETTLING if rests else _GRACE)

    def _asked(self, time: float, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        assert self._path
        pull = _GAIN * (_sample(self._path, time)[0] - q)
        pull /= max(1, np.abs(pull).max() / _FASTEST_CORRECTION)
        return _sample(self._path, time + _LAG)[1] + pull

    def _wanted(self, time: float, q: np.ndarray, settings: ControllerSettings) -> np.ndarray:
        wanted = self._share * self._asked(time, q, settings)
        return wanted / max(1, np.abs(wanted / (self.speed_share * self._robot.velocity)).max())

    def _with_velocities(self, times: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Each is that of the way from the point before, which may be the last part's."""
        earlier, before = -math.inf, points[0, 0]
        if self._path and 1e-3 < times[0] - self._path.end < SHORT:
            earlier, before = self._path.end, self._path.points[-1, 0]
        filled = points.copy()
        spans = np.diff(times, prepend=earlier)[:, None]
        filled[:, 1] = np.diff(points[:, 0], axis=0, prepend=before[None]) / spans
        return filled


def _sample(path: Trajectory, time: float) -> np.ndarray:
    """Position and velocity. Past its end, it goes straight on."""
    if time < path.end:
        return path.sample(time)[:2]
    q, dq, _ = path.points[-1]
    return np.array([q + (time - path.end) * dq, dq])
