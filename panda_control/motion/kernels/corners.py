"""A chain of straight lines whose corners are rounded, each over a width of its own."""

import numpy as np

from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import copysign, maximum
from panda_core.kernels.memory import indices
from panda_core.kernels.spatial import Vector, subtract

# Radians of the way: from the start to a corner, and to each side of it that are rounded.
CORNER = np.dtype([("way", "f8"), ("width", "f8")])
# A joint's angle at a corner, its slope on the line from there, and the change of that slope.
JOINT = np.dtype([("q", "f8"), ("slope", "f8"), ("turn", "f8")])


@entry_point
def sample_curve(
    corners: Records,
    joints: Records,
    ways: Array,
    lines: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    out: Array,
) -> None:
    """Write the angles and their first two derivatives at `ways` into `out`, (3, joints, n).

    Each way lies on one of the `lines`, and is near the corners from a first one up to an end.
    """
    for row in range(len(ways)):
        _on_line(corners, joints, ways, out, row, lines[row])
        for near in range(firsts[row], ends[row]):
            _round(corners, joints, ways, out, row, near, len(corners) - 1)


@formula
def _on_line(corners: Records, joints: Records, ways: Array, out: Array, row: int, at: int) -> None:
    past = ways[row] - corners[at].way
    for index in indices(joints[at]):
        joint: Record = joints[at][index]
        for order, value in enumerate([joint.q + past * joint.slope, joint.slope, 0.0]):
            out[order][index][row] = value


@formula
def _round(
    corners: Records, joints: Records, ways: Array, out: Array, row: int, at: int, last: int
) -> None:
    """With its mirror images beyond both ends, a corner moves neither, however near it is."""
    way, corner, length = ways[row], corners[at], corners[last].way
    weights = _rounding(way - corner.way, corner.width)
    for image in -corner.way, 2 * length - corner.way:
        weights = subtract(weights, _rounding(way - image, corner.width))
    for index in indices(joints[at]):
        turn = joints[at][index].turn
        for order, weight in enumerate(weights):
            out[order][index][row] += weight * turn


def _rounding(past: float, width: float) -> Vector:
    """The difference between a turn whose curvature rises and falls evenly, and a sharp one."""
    depth = maximum(1.0 - abs(past) * (1.0 / width), 0.0)
    square = depth * depth
    return width * (1 / 6) * square * depth, -copysign(square / 2, past), depth * (1.0 / width)
