"""The quickest pace along a curve, within the limits of joints, motors and TCP.

A rough timing gives the curve a parameter u that is nearly the time, and in which it starts and
ends at rest. The unknown is x(u), the square of du/dt. Accelerations and torques are linear in x,
and so are their rates but for a factor √x.
"""

import math
from collections.abc import Callable

import numpy as np

from panda_control.motion.blending import Curve
from panda_control.motion.kernels.pace import BLOCK, BOUND, NODE, newton_step
from panda_control.motion.limits import Limits
from panda_core.kernels.formula import WIDTH

_INTERVAL = 0.03  # Seconds of the rough timing. Each gives two points of the trajectory.
_FEWEST_INTERVALS, _MOST_INTERVALS = 24, 40_000
_FIRST_PACE, _HIGHEST_PACE = 0.6, 2.0  # Values of x.
_FIRST_BARRIER, _LAST_BARRIER, _SHRINKING = 0.1, 7e-3, 0.4
_NEARLY_WITHIN, _WITHIN = 1.5, 1.02  # Shares of the limits, for the barrier to shrink and to end.
_MOST_STEPS = 40
# Of their limits, on the way and at its ends. The spline that is fitted last has more jerk.
_RATE_SHARES = 0.92, 0.87
_TINY = 1e-6

# A uniform cubic B-spline and its two derivatives, at an interval's start and in its middle.
_CUBIC = (
    np.array(
        [
            [[8, 32, 8, 0], [1, 23, 23, 1]],
            [[-24, 0, 24, 0], [-6, -30, 30, 6]],
            [[48, -96, 48, 0], [24, -24, -24, 24]],
        ]
    ).transpose(0, 2, 1)
    / 48
)
# A quadratic one and its derivative, at each quarter of an interval.
_AT = np.linspace(0, 1, 5)
_QUADRATIC = np.array([(1 - _AT) ** 2, 1 + 2 * _AT * (1 - _AT), _AT**2]) / 2
_SLOPE = np.array([_AT - 1, 1 - 2 * _AT, _AT])
_SIMPSON = np.array([[1, 4, 1, 0, 0], [0, 0, 1, 4, 1]]).T / 12
# Pairs of sides of a polygon, which stands for the circle that limits a TCP's acceleration.
_SIDES = 6
_ANGLES = np.arange(_SIDES)[:, None, None] * math.pi / _SIDES
_COS, _SIN = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], "f4") / math.cos(math.pi / 2 / _SIDES)


def _weights() -> tuple[np.ndarray, np.ndarray]:
    """From the three terms at an interval's start, middle and end, to those of its two halves."""
    places = np.zeros((3, 4, 3, 3), "f4")
    for n, place in enumerate(places):
        place[:3, n, 0], place[:3, n, 1], place[3, n, 2] = _SLOPE[:, 2 * n], _QUADRATIC[:, 2 * n], 1
    return places[:2].reshape(8, 9), (places[1:] - places[:2]).reshape(8, 9)


_VALUES, _CHANGES = _weights()


def quickest(
    curve: Curve, limits: Limits, checkpoint: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Times, and samples (3, joints, n), from rest to rest. They may pass a limit by a little."""
    interval, (way, speed, change) = _rough_progress(curve, limits)
    path = curve.at(way)
    path[2] = path[2] * (speed * speed) + path[1] * change
    path[1] *= speed
    x = _solve(*_bounds(_terms(path, limits), interval, limits), checkpoint)
    coefficients = np.array([x[:-2], x[1:-1], x[2:]]).T
    squares, times = coefficients @ _QUADRATIC, np.zeros(len(way))
    times[1:] = (interval / np.sqrt(squares) @ _SIMPSON).cumsum()
    square, growth = squares[:, :4:2].ravel()[1:], (coefficients @ _SLOPE[:, :4:2]).ravel()[1:]
    dq, ddq = path[1:, :, 1:-1]
    ddq[:] = ddq * square + dq * (growth / (2 * interval))
    dq *= np.sqrt(square)
    path[1:, :, -1], path[0, :, 0], path[0, :, -1] = 0, curve.rows[0], curve.rows[-1]
    _fit_cubic_spline(times, path, limits)
    return times, path


def _fit_cubic_spline(times: np.ndarray, path: np.ndarray, limits: Limits) -> None:
    """Move the samples a very little, so that the jerk between each two is constant.

    Polynomials through the samples themselves would have far more jerk than those show. The new
    ones lie on the B-spline that has de Boor and Fix's control points.
    """
    (q, dq, ddq), steps = path[:, :, 1:-1], times[1:] - times[:-1]
    before, after, (lower, upper) = steps[:-1], steps[1:], limits.range(path[0, :, 0])
    lead, sag, span = (after - before) / 3, before * after / 6, before + after
    control = np.minimum(np.maximum(q + lead * dq - sag * ddq, lower[:, None]), upper[:, None])
    control[:, 0], control[:, -1] = path[0, :, 0], path[0, :, -1]
    speeds = np.zeros((len(q), len(steps)))
    speeds[:, 1:-1] = (control[:, 1:] - control[:, :-1]) * (3 / (span[:-1] + after[1:]))
    ddq[:] = (speeds[:, 1:] - speeds[:, :-1]) * (2 / span)
    dq[:] = speeds[:, 1:] - ddq * (after / 2)
    q[:] = control - lead * dq + sag * ddq


def _rough_progress(curve: Curve, limits: Limits) -> tuple[float, np.ndarray]:
    """The seconds in an interval, and the way with two derivatives, (3, n), at each half of one."""
    ways = curve.grid()
    steps, speeds = ways[1:] - ways[:-1], _rough_speeds(curve, ways, limits)
    durations, times = 2 * steps / (speeds[1:] + speeds[:-1]), np.zeros(len(ways))
    times[1:] = durations.cumsum()
    wanted = min(max(times[-1] / _INTERVAL, _FEWEST_INTERVALS), _MOST_INTERVALS)
    count = WIDTH * math.ceil(wanted / WIDTH)
    # A B-spline is at rest where three of its control points coincide.
    moments = np.arange(-2.0, count + 2)
    moments[:2], moments[-3:] = 0, count - 2
    moments *= times[-1] / (count - 2)
    index = times[1:-1].searchsorted(moments)
    spent, rates = moments - times[index], (speeds[1:] - speeds[:-1]) / (2 * durations)
    control = ways[index] + spent * (speeds[index] + spent * rates[index])
    windows = np.array([control[:-3], control[1:-2], control[2:-1], control[3:]]).T
    progress = (windows @ _CUBIC).reshape(3, -1)[:, :-1]
    # A short way is limited by jerk alone.
    shortest = (32 * curve.length / limits.joints[2].max()) ** (1 / 3)
    interval = max(times[-1], shortest) / (count - 2)
    return interval, progress / [[1], [interval], [interval**2]]


def _rough_speeds(curve: Curve, ways: np.ndarray, limits: Limits) -> np.ndarray:
    """The joints' limits alone decide these, and each is taken as if the others had none."""
    steps, (q, slope, bend) = ways[1:] - ways[:-1], curve.at(ways)
    acceleration, jerk = limits.joints[1:, :, None]
    # The least seconds that a radian takes, squared.
    slowness = np.maximum((slope / limits.speed(q, slope)) ** 2, np.abs(bend) / acceleration).max(0)
    twisting = ((np.abs(bend[:, 1:] - bend[:, :-1]) / jerk).max(axis=0) / steps) ** (2 / 3)
    squares, gain = np.zeros((2, len(ways)))
    squares[1:-1] = 1 / np.maximum(np.maximum(twisting[1:], twisting[:-1]), slowness[1:-1] + _TINY)
    push = 1 / np.maximum((np.abs(slope) / acceleration).max(axis=0), 0.2 / acceleration.max())
    gain[1:] = ((push[1:] + push[:-1]) * steps).cumsum()
    braking = np.minimum.accumulate((squares + gain)[::-1])[::-1] - gain
    return np.sqrt(np.abs(np.minimum(np.minimum.accumulate(squares - gain) + gain, braking)))


def _terms(path: np.ndarray, limits: Limits) -> np.ndarray:
    """(3, quantities, n): each one's share of its limit is their sum, times x'/2, x and 1.

    The quantities are accelerations, torques, the square of the speed, and the TCPs' accelerations.
    """
    (_, joints, count), (q, slope) = path.shape, path[:2]
    trials = np.zeros((3, joints, 3, count), "f4")
    trials[0], trials[2, :, 0], trials[1:, :, 1] = q[:, None], slope, path[1:]
    torque, tcp = limits.effort(trials.reshape(3, joints, -1))
    pushed, moving, still = torque.reshape(joints, 3, count).transpose(1, 0, 2)
    tcp = tcp.reshape(2, -1, 3, 3, count) / limits.tcp.astype("f4")[:, :, None, None, None]
    terms = np.zeros((3, 2 * joints + 1 + _SIDES * tcp.shape[1], count), "f4")
    torques, speed, polygons = (
        terms[:, joints : 2 * joints],
        terms[1, 2 * joints],
        terms[:, 2 * joints + 1 :],
    )
    damping = limits.damping[:, None] / 2 * slope  # It goes with √x, which is near (1 + x) / 2.
    terms[:2, :joints], torques[2] = path[1:], still + damping
    torques[0], torques[1] = pushed - still, moving - torques[2]
    terms[:, : 2 * joints] /= limits.values.astype("f4")[:, None]

    squared = (tcp * tcp).sum(axis=2)
    fastest = ((slope / limits.speed(q, slope)) ** 2).max(axis=0)
    speed[:] = np.maximum(np.maximum(fastest, squared[0, :, 1].max(axis=0)), 1 / _HIGHEST_PACE)
    size = np.sqrt(squared[1, :, 0])
    parallel = (tcp[1, :, :, 0] * tcp[1, :, :, 1]).sum(axis=1) / (size + _TINY)
    normal = np.sqrt(np.abs(squared[1, :, 1] - parallel * parallel))
    polygons[0] = (_COS * size).reshape(-1, count)
    polygons[1] = (_COS * parallel + _SIN * normal).reshape(-1, count)
    return terms


def _bounds(terms: np.ndarray, interval: float, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The `BOUND`s on the quantities, and on the rates of accelerations and torques."""
    terms[0] /= 2 * interval
    places = np.concatenate([terms[:, :, :-1:2], terms[:, :, 1::2], terms[:, :, 2::2]])
    blocks, scale = (
        places.shape[2] // WIDTH,
        limits.values / limits.rates * (2 / interval / _RATE_SHARES[0]),
    )
    changes = places[:, : len(scale)] * scale.astype("f4")[:, None]
    changes[:, :, :: places.shape[2] - 1] *= _RATE_SHARES[0] / _RATE_SHARES[1]
    values, rates = (np.empty((blocks, 2, each.shape[1]), BOUND) for each in (places, changes))
    for bounds, weights, each in (values, _VALUES, places), (rates, _CHANGES, changes):
        halves = (weights @ each.reshape(9, -1)).reshape(2, 4, -1, blocks, WIDTH)
        bounds["terms"] = halves.transpose(3, 0, 2, 1, 4)
        bounds["slack"], bounds["dual"] = 1, _FIRST_BARRIER
    return values.reshape(blocks, -1), rates


def _solve(values: np.ndarray, rates: np.ndarray, checkpoint: Callable[[], None]) -> np.ndarray:
    """The B-spline coefficients of x."""
    nodes, block = np.zeros(len(values) * WIDTH + 4, NODE), np.empty(1, BLOCK)
    nodes["x"], last, barrier = _FIRST_PACE, _FIRST_BARRIER, _FIRST_BARRIER
    for _ in range(_MOST_STEPS):
        checkpoint()
        worst = newton_step(nodes, block, values, rates, last, barrier)
        if last <= _LAST_BARRIER and worst < _WITHIN:
            break
        last = barrier
        if worst < _NEARLY_WITHIN:
            barrier = max(barrier * _SHRINKING, _LAST_BARRIER)
    return nodes["x"][:-2]
