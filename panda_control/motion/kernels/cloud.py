"""A tree of boxes around a cloud's points, and lower bounds on a shape's distance from them.

A leaf is the box around the points in one cell of a grid. Cells are sorted along Morton's curve,
and a node is split at the first bit in which its cells' codes differ (Lauterbach et al., 2009).
"""

import math

import numpy as np

from panda_control.motion.kernels.distance import (
    distance,
    distance_to_point,
    into,
    length,
    load,
)
from panda_control.motion.kernels.layout import ELLIPSOID, HULL
from panda_core.kernels import Array, Record
from panda_core.kernels.jit import entry_point, kernel, subroutine
from panda_core.kernels.spatial import Frame, Vector, add, rotate, subtract

CELL = 0.005  # Metres.
_CELLS = 1024  # Along each axis. The outermost ones take in all that lies beyond them.
_FARTHEST = 1e3  # Metres.
_ROUNDING = 1e-6  # Metres that single precision may cost a box near the arm.
_SMALL = 0.03  # The radius in metres below which a node is worth an exact distance.
_CLOSE_ENOUGH = 0.9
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
def write_leaves(
    points: Array, starts: np.ndarray, codes: np.ndarray, base: Array, nodes: np.ndarray
) -> None:
    """Lay out the tree over the cells with these sorted `codes`, whose points begin at `starts`.

    The points are in the frame `base`, and the boxes in the world. `fit` must follow.
    """
    frame, first = load(base), 0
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
        for row in range(starts[first], starts[first + 1]):
            x, y, z = add(frame[3], rotate(frame, (points[row, 0], points[row, 1], points[row, 2])))
            lower = min(lower[0], x), min(lower[1], y), min(lower[2], z)
            upper = max(upper[0], x), max(upper[1], y), max(upper[2], z)
        node.lower[0], node.lower[1], node.lower[2] = lower
        node.upper[0], node.upper[1], node.upper[2] = upper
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


@kernel
def _middle(node: Record, axis: int) -> float:
    return 0.5 * node.lower[axis] + 0.5 * node.upper[axis]


@kernel
def _half(node: Record, axis: int) -> float:
    return 0.5 * node.upper[axis] - 0.5 * node.lower[axis] + _ROUNDING


@kernel
def _box_of(node: Record) -> tuple[Vector, Vector]:
    """Its centre, and half its sides."""
    centre = _middle(node, 0), _middle(node, 1), _middle(node, 2)
    return centre, (_half(node, 0), _half(node, 1), _half(node, 2))


@kernel
def _frame_of(places: tuple[Array, Array], geom: int) -> Frame:
    """`places` is MuJoCo's `geom_xpos` and `geom_xmat`."""
    at, m = places[0][geom], places[1][geom]
    return (m[0], m[3], m[6]), (m[1], m[4], m[7]), (m[2], m[5], m[8]), (at[0], at[1], at[2])


@kernel
def _to_box(
    shape: Record, here: Frame, box: Record, half: Vector, vertices: Array, enough: float
) -> float:
    box.size[0], box.size[1], box.size[2] = half
    return distance(shape, here, box, vertices, enough)


@entry_point
def drop_near(
    nodes: np.ndarray,
    shapes: np.ndarray,
    box: np.ndarray,
    vertices: Array,
    geoms: np.ndarray,
    places: tuple[Array, Array],
    margin: float,
) -> None:
    """Empty each node that is wholly within `margin` of one of `geoms`. `fit` must follow."""
    for geom in geoms:
        shape, frame, index = shapes[geom], _frame_of(places, geom), 0
        while index < len(nodes):
            node = nodes[index]
            centre, half = _box_of(node)
            radius, offset = length(half), subtract(centre, frame[3])
            gap = math.inf if node.is_empty else distance_to_point(shape, into(frame, offset))
            if gap + radius < margin and (shape.kind == HULL or shape.kind == ELLIPSOID):
                here = frame[0], frame[1], frame[2], subtract(frame[3], centre)
                gap = _to_box(shape, here, box[0], (0.0, 0.0, 0.0), vertices, margin + radius)
                node.is_empty = gap / _CLOSE_ENOUGH + radius < margin
            elif gap + radius < margin:
                node.is_empty = True
            index = node.after if node.is_empty or gap - radius > margin else index + 1


@subroutine
def distance_to_cloud(
    shape: Record, frame: Frame, nodes: np.ndarray, box: Record, vertices: Array, enough: float
) -> float:
    """At most the distance, and close to it if that is below `enough`. It is 0 if they touch.

    The shape is at `frame` in the world. `box` is a shape that may be overwritten.
    """
    least, index = math.inf, 0
    while index < len(nodes):
        node = nodes[index]
        if node.is_empty:
            index = node.after
            continue
        centre, half = _box_of(node)
        radius, offset = length(half), subtract(centre, frame[3])
        gap = distance_to_point(shape, into(frame, offset)) - radius
        is_leaf = node.after == index + 1
        if gap < enough and (is_leaf or radius < _SMALL):
            here = frame[0], frame[1], frame[2], subtract(frame[3], centre)
            gap = max(gap, _to_box(shape, here, box, half, vertices, 2 * enough))
        if is_leaf and gap <= 0:
            return 0.0
        if is_leaf:
            enough = min(enough, _CLOSE_ENOUGH * gap)
        # A large node is opened even if it is far enough, since a better bound gives longer steps.
        if is_leaf or (gap >= enough and (gap >= least or 2 * gap > radius or radius < _SMALL)):
            least, index = min(least, gap), node.after
        else:
            index += 1
    return least


@entry_point
def write_gaps(
    nodes: np.ndarray,
    shapes: np.ndarray,
    box: np.ndarray,
    vertices: Array,
    geoms: np.ndarray,
    places: tuple[Array, Array],
    enough: float,
    gaps: Array,
) -> None:
    """`distance_to_cloud` for each of `geoms`."""
    for index, geom in enumerate(geoms):
        frame = _frame_of(places, geom)
        gaps[index] = distance_to_cloud(shapes[geom], frame, nodes, box[0], vertices, enough)
