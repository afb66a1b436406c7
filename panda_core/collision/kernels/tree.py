"""A tree of boxes around a cloud's points, or around the prisms of a height field.

A cloud's leaf is the box around the points in one cell of a grid. Cells are sorted along Morton's
curve, and a node is split at the first bit in which its cells' codes differ (Lauterbach et al.,
2009).
"""

import math

import numpy as np

from panda_core.collision.kernels.bounds import beyond, row
from panda_core.collision.kernels.distance import distance
from panda_core.collision.kernels.layout import ELLIPSOID, PLANE
from panda_core.collision.kernels.placing import frame_of
from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point, kernel
from panda_core.kernels.lanes import double, write
from panda_core.kernels.spatial import (
    ZERO,
    Frame,
    Vector,
    add,
    compose,
    into,
    length,
    scale,
    subtract,
)

CELL = 0.005  # Metres.
_CELLS = 1024  # Along each axis. The outermost ones take in all that lies beyond them.
_FARTHEST = 1e3  # Metres.
_ROUNDING = 1e-6  # Metres that single precision may cost a box near the arm.
INDEX_BITS = 32
NO_POINT = 1 << 62


@kernel
def _spread(coordinate: float) -> int:
    """A cell's number along one axis, with two zeros after each bit."""
    bits = int(min(max(coordinate * (1 / CELL) + _CELLS / 2, 0.0), _CELLS - 1.0))
    bits = (bits | bits << 16) & 0x030000FF
    bits = (bits | bits << 8) & 0x0300F00F
    bits = (bits | bits << 4) & 0x030C30C3
    return (bits | bits << 2) & 0x09249249


@entry_point
def write_keys(points: Array, keys: np.ndarray) -> None:
    """Each has a point's cell and then its index, or is `NO_POINT`."""
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        keys[index] = NO_POINT
        if abs(x) + abs(y) + abs(z) < _FARTHEST:
            keys[index] = (_spread(x) | _spread(y) << 1 | _spread(z) << 2) << INDEX_BITS | index


@entry_point
def write_leaves(points: Array, starts: np.ndarray, codes: np.ndarray, nodes: np.ndarray) -> None:
    """Lay out the tree over the cells with these sorted `codes`, whose points begin at `starts`.

    `fit` must follow.
    """
    first = 0
    nodes[0].after = len(nodes)
    for index in range(len(nodes)):
        node = nodes[index]
        last = first + ((node.after - index) >> 1)
        node.is_empty = False
        if first < last:
            low, high, differing = first, last, codes[first] ^ codes[last]
            while high - low > 1:
                middle = (low + high) >> 1
                # Whether it still has a zero at the highest of the differing bits.
                bits = codes[first] ^ codes[middle]
                low, high = (middle, high) if bits < bits ^ differing else (low, middle)
            second = index + 2 * (high - first)
            nodes[index + 1].after, nodes[second].after = second, node.after
            continue
        lower, upper = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
        node.first_vertex = starts[first]
        for point in range(starts[first], starts[first + 1]):
            x, y, z = row(points, point)
            lower = min(lower[0], x), min(lower[1], y), min(lower[2], z)
            upper = max(upper[0], x), max(upper[1], y), max(upper[2], z)
        write(node.lower, lower)
        write(node.upper, upper)
        first += 1


@entry_point
def fit(nodes: np.ndarray) -> None:
    """Make each inner node the box around what is left of its two children."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node.after > index + 1 and not node.is_empty:
            one = nodes[index + 1]
            other = nodes[one.after]
            node.is_empty = one.is_empty and other.is_empty
            one = other if one.is_empty else one
            other = one if other.is_empty else other
            for axis in range(3):
                node.lower[axis] = min(one.lower[axis], other.lower[axis])
                node.upper[axis] = max(one.upper[axis], other.upper[axis])


@formula
def box_of(node: Record) -> tuple[Vector, Vector]:
    """Its centre, and half its sides."""
    half = scale(0.5, subtract(node.upper, node.lower))
    return add(node.lower, half), add(half, (_ROUNDING,) * 3)


@entry_point
def drop_near(
    nodes: Records,
    world: Frame,
    shapes: Records,
    point: Records,
    vertices: Array,
    bodies: tuple[Array, Array],
    margin: float,
) -> None:
    """Empty each node that is wholly within `margin` of one of `shapes`. `fit` must follow.

    `world` is the world's frame in the tree's, `point` holds a shape of no size, and `bodies` is
    MuJoCo's `xpos` and `xmat`.
    """
    for shape in shapes:
        frame, index = compose(world, frame_of(shape, bodies[0], bodies[1], shape.body)), 0
        while index < len(nodes):
            node = nodes[index]
            centre, half = double(box_of(node))
            radius, offset = length(half), subtract(frame[3], centre)
            way = beyond(shape, into(frame, subtract(ZERO, offset)))
            gap = abs(way[2]) if shape.kind == PLANE else length(way) - shape.radius
            if not node.is_empty and gap + radius < margin:
                here, limits = (frame[0], frame[1], frame[2], offset), (0.0, margin + radius, 0.001)
                if shape.kind >= ELLIPSOID:
                    gap = distance(shape, here, point[0], vertices, limits)
                node.is_empty = gap + radius < margin
            index = node.after if node.is_empty or gap - radius > margin else index + 1
