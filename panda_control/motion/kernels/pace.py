"""One step of a primal-dual interior-point method, towards the quickest pace along a path.

The square of the pace is a quadratic B-spline, so each interval depends on three of its
coefficients, and Newton's system has five bands. Eight intervals are weighed at a time.
"""

from typing import Any

import numpy as np

from panda_core.kernels import Record, Records
from panda_core.kernels.formula import WIDTH, formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import Lanes, clip, maximum, most, spread, sqrt
from panda_core.kernels.memory import in_lane
from panda_core.kernels.spatial import Vector, add_scaled, dot, scale

# `terms` are the factors of the three coefficients, and a constant. Their sum stays within ±1.
BOUND = np.dtype(
    [("terms", "f4", (4, WIDTH)), ("slack", "f4", (2, WIDTH)), ("dual", "f4", (2, WIDTH))]
)
# The gradient, and the Hessian's diagonal and two upper bands.
BLOCK = np.dtype(
    [
        ("x", "f4", (3, WIDTH)),
        ("gradient", "f4", (3, WIDTH)),
        ("bands", "f4", (6, WIDTH)),
        ("worst", "f4", WIDTH),
    ]
)
NODE = np.dtype([("x", "f8"), ("step", "f8"), ("bands", "f8", 3)])

_QUARTERS = (9 / 32, 22 / 32, 1 / 32), (1 / 32, 22 / 32, 9 / 32)  # The basis in each half's middle.
_BANDS = (0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)
_LEAST_KEPT = 0.1  # The share of a slack or a dual that one step leaves.
_MOST_CHANGE = 2.0  # The factor by which one step may change a coefficient.


@entry_point
def newton_step(
    nodes: Records, blocks: Records, values: Records, rates: Records, last: float, barrier: float
) -> float:
    """`values` is (blocks, n), and `rates` (blocks, 2, m), for the halves of the intervals.

    A rate is also multiplied by the pace. `nodes` has two spare ones after the coefficients, and
    `blocks` one for scratch. `last` is the weight that the barrier had in the last step.
    It returns the largest size that a bound's sum had before this step.
    """
    _begin(nodes, blocks)
    for block in range(len(values)):
        for lane in range(WIDTH):
            _gather(nodes, blocks, block * WIDTH + lane, lane)
        _weigh(blocks, values, rates, block, last, barrier)
        for lane in range(WIDTH):
            _scatter(nodes, blocks, block * WIDTH + lane, lane)
    count = len(nodes) - 2
    for node in range(count):
        _eliminate(nodes, node)
    for node in range(count):
        _substitute(nodes, count - 1 - node)
    return _worst(blocks)


def _three(nodes: Records, first: Any) -> list[Record]:
    builder, one = first.builder, first.value.type
    return [nodes[type(first)(builder, builder.add(first.value, one(n)))] for n in range(3)]


@formula
def _begin(nodes: Records, blocks: Records) -> None:
    """The cost is the sum of 2 / √x over the coefficients, which also keeps each positive."""
    blocks[0].worst = 0.0
    for node in nodes:
        time = 1.0 / sqrt(x := node.x)
        node.step, node.bands = time / x, (1.5 * time / (x * x), 0.0, 0.0)


@formula
def _worst(blocks: Records) -> float:
    return most(blocks[0].worst)


@formula
def _gather(nodes: Records, blocks: Records, first: int, lane: int) -> None:
    in_lane(blocks[0], lane).x = tuple(node.x for node in _three(nodes, first))


@formula
def _weigh(
    blocks: Records, values: Records, rates: Records, index: int, last: float, barrier: float
) -> None:
    block, barriers = blocks[0], spread((last, barrier))
    x, block.gradient, block.bands = block.x, (0.0,) * 3, (0.0,) * 6
    for bound in values[index]:
        *slope, constant = bound.terms
        _add(block, slope, *_barrier(block, bound, dot(slope, x) + constant, *barriers))
    for half, basis in enumerate(_QUARTERS):
        growth = scale(0.5 / (pace := sqrt(dot(x, basis))), basis)
        for bound in rates[index][half]:
            *slope, constant = bound.terms
            change = dot(slope, x) + constant
            slope = add_scaled(scale(pace, slope), change, growth)
            _add(block, slope, *_barrier(block, bound, pace * change, *barriers))


def _barrier(
    block: Record, bound: Record, value: Lanes, last: Lanes, barrier: Lanes
) -> tuple[Lanes, Lanes]:
    """Finish the last step for the slacks and duals. Give the derivatives by `value` for the next.

    Each is kept positive by itself, so that one hard place does not hold the whole path back.
    """
    block.worst = maximum(block.worst, abs(value))
    slacks, duals, first, second = [], [], [], []
    for room, slack, dual in zip((1.0 - value, 1.0 + value), bound.slack, bound.dual, strict=True):
        slacks.append(maximum(room, maximum(_LEAST_KEPT * slack, -0.5 * room)))
        duals.append(maximum((last - dual * (room - slack)) / slack, _LEAST_KEPT * dual))
        inverse = 1.0 / slacks[-1]
        first.append((barrier + duals[-1] * (slacks[-1] - room)) * inverse)
        second.append(duals[-1] * inverse)
    bound.slack, bound.dual = tuple(slacks), tuple(duals)
    return first[0] - first[1], second[0] + second[1]


def _add(block: Record, slope: Vector, first: Lanes, second: Lanes) -> None:
    """Add a cost that has these two derivatives by a value that has this slope."""
    block.gradient, weighted = add_scaled(block.gradient, first, slope), scale(second, slope)
    block.bands = tuple(
        band + weighted[row] * slope[column]
        for band, (row, column) in zip(block.bands, _BANDS, strict=True)
    )


@formula
def _scatter(nodes: Records, blocks: Records, first: int, lane: int) -> None:
    block, three = in_lane(blocks[0], lane), _three(nodes, first)
    bands = dict(zip(_BANDS, block.bands, strict=True))
    for row, (node, slope) in enumerate(zip(three, block.gradient, strict=True)):
        node.step -= slope
        node.bands = tuple(
            band + bands.get((row, row + n), 0.0) for n, band in enumerate(node.bands)
        )


@formula
def _eliminate(nodes: Records, first: int) -> None:
    node, second, third = _three(nodes, first)
    (pivot, near, far), step = node.bands, node.step
    inverse = 1.0 / maximum(pivot, 1e-3)
    node.bands, node.step = (0.0, near * inverse, far * inverse), step * inverse
    second.bands = add_scaled(second.bands, -near * inverse, (near, far, 0.0))
    third.bands = add_scaled(third.bands, -far * inverse, (far, 0.0, 0.0))
    second.step -= near * inverse * step
    third.step -= far * inverse * step


@formula
def _substitute(nodes: Records, first: int) -> None:
    node, second, third = _three(nodes, first)
    x, (_, near, far) = node.x, node.bands
    node.step = step = node.step - near * second.step - far * third.step
    node.x = clip(x + step, x / _MOST_CHANGE, x * _MOST_CHANGE)
