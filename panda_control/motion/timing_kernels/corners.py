"""A chain of straight lines whose corners are rounded, each over a width of its own."""

import numpy as np

from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import copysign, maximum

CORNER = np.dtype(
    [
        ("way", "f8"),  # Radians from the start.
        ("width", "f8"),  # Radians to each side that are rounded.
        ("q", "f8", 7),
        ("direction", "f8", 7),  # Of the line that starts here.
        ("turn", "f8", 7),  # The change of direction.
    ]
)


@entry_point
def sample_curve(corners: Records, ways: Array, ranges: Array, samples: Array) -> None:
    """Write the angles and their first two derivatives at `ways` into `samples`, (n, 3, 7).

    `ranges`, (3, n), has the corner before each way, and the first and the end of those near it.
    """
    for row in range(len(ways)):
        _on_line(corners, ways, ranges, samples, row)
        for near in range(ranges[1, row], ranges[2, row]):
            _round(corners, ways, samples, row, near)


@formula
def _on_line(corners: Records, ways: Array, ranges: Array, samples: Array, row: int) -> None:
    corner: Record = corners[ranges[0][row]]
    past, sample = ways[row] - corner.way, samples[row]
    for joint, (q, slope) in enumerate(zip(corner.q, corner.direction, strict=True)):
        sample[0][joint], sample[1][joint], sample[2][joint] = q + past * slope, slope, 0.0


@formula
def _round(corners: Records, ways: Array, samples: Array, row: int, near: int) -> None:
    """Add the difference between a turn whose curvature rises and falls evenly, and a sharp one."""
    corner: Record = corners[near]
    past, width, sample = ways[row] - corner.way, corner.width, samples[row]
    depth = maximum(1.0 - abs(past) / width, 0.0)
    weights = width / 6 * depth * depth * depth, -copysign(depth * depth / 2, past), depth / width
    for joint, turn in enumerate(corner.turn):
        for order, weight in enumerate(weights):
            sample[order][joint] += weight * turn
