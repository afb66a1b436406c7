"""The quickest pace along a curve, within the limits of joints, motors and TCP.

A rough timing gives the curve a parameter u that is nearly the time, and in which it starts and
ends at rest. The unknown is x(u), the square of du/dt. Accelerations and torques are linear in x,
and so are their rates but for a factor √x.
"""

import math
from collections.abc import Callable

import numpy as np

from panda_control.motion.blending import Curve
from panda_control.motion.limits import Limits
from panda_control.motion.links import Links
from panda_control.motion.timing_kernels.pace import BLOCK, BOUND, NODE, newton_step
from panda_core.kernels.formula import WIDTH

_INTERVAL, _MOST_INTERVALS = 0.02, 40_000  # Seconds. Each has two points of the trajectory.
_BARRIERS = 0.3 * 0.6 ** np.arange(14)
_FIRST_PACE = 0.6
_TINY = 1e-6

# A uniform cubic B-spline and its two derivatives, at an interval's start and in its middle.
_CUBIC = (
    np.array(
        [
            [[8, 32, 8, 0], [-24, 0, 24, 0], [48, -96, 48, 0]],
            [[1, 23, 23, 1], [-6, -30, 30, 6], [24, -24, -24, 24]],
        ]
    ).reshape(6, 4)
    / 48
)
# A quadratic one at each quarter of an interval, and its derivative.
_ALONG = np.linspace(0, 1, 5)[:, None]
_QUADRATIC = np.hstack([(1 - _ALONG) ** 2, 1 + 2 * _ALONG * (1 - _ALONG), _ALONG**2]) / 2
_SLOPE = np.hstack([_ALONG - 1, 1 - 2 * _ALONG, _ALONG])
_SIMPSON = np.array([[1, 4, 1, 0, 0], [0, 0, 1, 4, 1]]) / 12


def quickest(
    curve: Curve, links: Links, limits: Limits, checkpoint: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray]:
    """A trajectory's times and points, from rest to rest. They may pass a limit by a little."""
    interval, progress = _rough_progress(curve, limits)
    q, slope, bend = curve.at(progress[0]).transpose(1, 2, 0)
    path = np.array([q, slope * progress[1], slope * progress[2] + bend * progress[1] ** 2])
    x = _solve(*_bounds(path, interval, links, limits), checkpoint)
    coefficients = np.array([x[:-2], x[1:-1], x[2:]])
    squares = _QUADRATIC @ coefficients
    times = np.append(0, (interval * _SIMPSON @ squares**-0.5).T.cumsum())
    square = np.append(squares[:4:2].T, 0)
    growth = np.append((_SLOPE[:4:2] @ coefficients).T, 0) / (2 * interval)
    path[2] = path[2] * square + path[1] * growth
    path[1] *= np.sqrt(square)
    return times, _as_cubic_spline(times, path, curve.rows[[0, -1]], limits)


def _as_cubic_spline(
    times: np.ndarray, path: np.ndarray, ends: np.ndarray, limits: Limits
) -> np.ndarray:
    """Points, (n, 3, 7), very near to `path`, (3, 7, n), between which the jerk is constant.

    Polynomials through `path` itself would have far more jerk than its points show. These are of
    the B-spline whose control points are de Boor and Fix's.
    """
    (q, dq, ddq), steps = path[:, :, 1:-1], times[1:] - times[:-1]
    before, after = steps[:-1], steps[1:]
    lead, sag = (after - before) / 3, before * after / 6
    control = (q + lead * dq - sag * ddq).clip(*limits.range(ends[0])[:, :, None])
    control[:, 0], control[:, -1] = ends
    speeds = np.zeros((7, len(steps)))
    speeds[:, 1:-1] = (control[:, 1:] - control[:, :-1]) * (
        3 / (before[:-1] + after[:-1] + after[1:])
    )
    ddq = (speeds[:, 1:] - speeds[:, :-1]) * (2 / (before + after))
    dq = speeds[:, 1:] - ddq * (after / 2)
    points = np.zeros((len(times), 3, 7))
    points[1:-1] = np.transpose([control - lead * dq + sag * ddq, dq, ddq], (2, 0, 1))
    points[0, 0], points[-1, 0] = ends
    return points


def _rough_progress(curve: Curve, limits: Limits) -> tuple[float, np.ndarray]:
    """The seconds in an interval, and the way with two derivatives, (3, n), at each half of one."""
    ways = curve.grid()
    steps, (q, slope, bend) = ways[1:] - ways[:-1], curve.at(ways).transpose(1, 0, 2)
    velocity, (_, acceleration, jerk) = limits.speed(q.T, slope.T).T, limits.joints
    twist = (np.abs(bend[1:] - bend[:-1]) / jerk).max(axis=1) / steps
    slope = np.abs(slope)
    # The least seconds that a radian takes, squared.
    slowness = np.maximum(
        (slope / velocity).max(axis=1) ** 2, (np.abs(bend) / acceleration).max(axis=1)
    )
    slowness[1:] = np.maximum(slowness[1:], twist ** (2 / 3))
    slowness[:-1] = np.maximum(slowness[:-1], twist ** (2 / 3))
    squares = 1 / np.maximum(slowness, _TINY)
    squares[0] = squares[-1] = 0
    push = 1 / np.maximum((slope / acceleration).max(axis=1), 0.2 / acceleration.max())
    gain = np.append(0, ((push[1:] + push[:-1]) * steps).cumsum())
    braking = np.minimum.accumulate((squares + gain)[::-1])[::-1] - gain
    speeds = np.sqrt(np.minimum(np.minimum.accumulate(squares - gain) + gain, braking).clip(0))
    durations = 2 * steps / (speeds[1:] + speeds[:-1])
    times = np.append(0, durations.cumsum())

    count = WIDTH * math.ceil(min(times[-1] / _INTERVAL + 2, _MOST_INTERVALS) / WIDTH)
    moments = (np.arange(-2, count + 2) * (times[-1] / (count - 2))).clip(0, times[-1])
    index = times[1:-1].searchsorted(moments)
    spent = moments - times[index]
    rates = (speeds[1:] - speeds[:-1]) / durations
    control = ways[index] + spent * (speeds[index] + spent / 2 * rates[index])
    interval = max(times[-1] / (count - 2), (curve.length / jerk.min()) ** (1 / 3) * 3 / count)
    windows = np.array([control[:-3], control[1:-2], control[2:-1], control[3:]])
    progress = (_CUBIC @ windows).reshape(2, 3, -1).transpose(1, 2, 0).reshape(3, -1)[:, :-1]
    progress[1:, -1] = 0
    return interval, progress / [[1], [interval], [interval**2]]


def _bounds(
    path: np.ndarray, interval: float, links: Links, limits: Limits
) -> tuple[np.ndarray, np.ndarray]:
    """The `BOUND`s on values and on rates, for `path`, (3, 7, n), at each half of an interval."""
    count, (q, slope, bend) = path.shape[2], path
    trials = np.zeros((3, 7, 3, count), "f4")
    trials[0], trials[2, :, 0], trials[1, :, 1], trials[2, :, 1] = q[:, None], slope, slope, bend
    torque, velocity, acceleration = (
        each.reshape(*each.shape[:-1], 3, count) for each in links.effort(trials.reshape(3, 7, -1))
    )
    # Each quantity, as a share of its limit, is these three times half of dx/du, x and 1.
    terms = np.zeros((3, 14 + 1 + 2 * _DIRECTIONS, count), "f4")
    terms[0, :7], terms[1, :7] = slope, bend
    damping = links.damping[:, None] * slope / 2  # It goes with √x, which is near (1 + x) / 2.
    terms[0, 7:14] = torque[:, 0] - torque[:, 2]
    terms[1, 7:14] = torque[:, 1] - torque[:, 2] - damping
    terms[2, 7:14] = torque[:, 2] + damping
    terms[:, :14] /= limits.values[:, None]
    twist = velocity[:, :, 1] / limits.tcp[0, :, None, None]
    squared = (twist * twist).sum(axis=1)
    fastest = np.abs(slope / limits.speed(q, slope)).max(axis=0)
    terms[1, 14] = np.maximum(np.maximum(fastest * fastest, squared.max(axis=0)), 0.1)
    # The TCP's acceleration lies in a plane, in which a polygon stands for the limit's circle.
    along, other = acceleration.transpose(2, 0, 1, 3)[:2] / limits.tcp[1, :, None, None]
    size = np.sqrt((along * along).sum(axis=1))
    parallel = (along * other).sum(axis=1) / np.maximum(size, _TINY)
    normal = np.sqrt(np.maximum((other * other).sum(axis=1) - parallel * parallel, 0))
    terms[0, 15:] = (_COS * size).reshape(-1, count)
    terms[1, 15:] = (_COS * parallel + _SIN * normal).reshape(-1, count)

    terms[0] /= 2 * interval
    places = np.concatenate([terms[:, :, :-1:2], terms[:, :, 1::2], terms[:, :, 2::2]])
    blocks = count // 2 // WIDTH
    values = np.empty((blocks, 2, terms.shape[1]), BOUND)
    rates = np.empty((blocks, 2, 14), BOUND)
    values["terms"] = (
        (_VALUES @ places.reshape(9, -1)).reshape(2, 4, -1, blocks, WIDTH).transpose(3, 0, 2, 1, 4)
    )
    changes = places[:, :14] * (limits.values / limits.rates * 2 / interval).astype("f4")[:, None]
    rates["terms"] = (
        (_CHANGES @ changes.reshape(9, -1))
        .reshape(2, 4, -1, blocks, WIDTH)
        .transpose(3, 0, 2, 1, 4)
    )
    return values.reshape(blocks, -1), rates


_DIRECTIONS = 8
_ANGLES = np.arange(_DIRECTIONS)[:, None, None] * math.pi / _DIRECTIONS
_COS, _SIN = (
    f(_ANGLES).astype("f4") / math.cos(math.pi / 2 / _DIRECTIONS) for f in (np.cos, np.sin)
)
_PLACES = np.zeros((3, 4, 3, 3), "f4")
for _n in range(3):
    _PLACES[_n, :3, _n, 0], _PLACES[_n, :3, _n, 1], _PLACES[_n, 3, _n, 2] = (
        _SLOPE[2 * _n],
        _QUADRATIC[2 * _n],
        1,
    )
_VALUES, _CHANGES = _PLACES[:2].reshape(8, 9), (_PLACES[1:] - _PLACES[:2]).reshape(8, 9)


def _solve(values: np.ndarray, rates: np.ndarray, checkpoint: Callable[[], None]) -> np.ndarray:
    nodes, block = np.zeros(len(values) * WIDTH + 4, NODE), np.empty(1, BLOCK)
    nodes["x"], last = _FIRST_PACE, _BARRIERS[0]
    for bounds in values, rates:
        bounds["slack"], bounds["dual"] = 1, last
    for barrier in _BARRIERS.tolist():
        checkpoint()
        newton_step(nodes, block, values, rates, last, barrier)
        last = barrier
    return nodes["x"][:-2]
