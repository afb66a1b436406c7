"""Quick bounds on the distance between two shapes, in lanes. A hull counts as the box around it.

The plane that touches one shape at its nearest point to a point of the other gives a lower bound,
and the distance between those two points is an upper one. Projecting the points back and forth
brings the bounds together.
"""

import math

from panda_core.kernels import Array, Record
from panda_core.kernels.formula import formula
from panda_core.kernels.lanes import Lanes, Mask, any_lane, clip, maximum, only_if, sqrt, where
from panda_core.kernels.spatial import (
    Frame,
    Vector,
    add,
    compose,
    dot,
    into,
    length,
    rotate,
    subtract,
)

UNKNOWN = -1.0  # Metres. It is the lower bound where no plane is found.


@formula
def row(rows: Array, index: int) -> Vector:
    return rows[index][0], rows[index][1], rows[index][2]


def core_box(shape: Record) -> Vector:
    """Half the sides of the box around the core."""
    return add(shape.half, (shape.disk, shape.disk, 0.0))


@formula
def reach_along_axes(shape: Record, frame: Frame) -> Vector:
    """Half the sides of a box around the shape at `frame`, along the parent frame's axes."""
    x, y, z = (_reach(shape, way) + shape.radius for way in zip(*frame[:3], strict=True))
    return x, y, z


@formula
def beyond(shape: Record, point: Vector) -> Vector:
    """The way to a point from the nearest one of the core, in the shape's frame."""
    x, y, z = (each - clip(each, -half, half) for each, half in zip(point, shape.half, strict=True))

    def beyond_disk() -> tuple[Lanes, Lanes]:
        share = maximum(1.0 - shape.disk / sqrt(x * x + y * y), 0.0)
        return share * x, share * y

    return *only_if(shape.disk > 0.0, beyond_disk, (x, y)), z


def _reach(shape: Record, way: Vector) -> Lanes:
    """How far the core reaches along `way`, which is in its own frame, times that way's length."""
    x, y, z = way
    box = dot((abs(x), abs(y), abs(z)), shape.half)
    return only_if(shape.disk > 0.0, lambda: box + shape.disk * sqrt(x * x + y * y), box)


@formula
def centre_in(frame: Frame, shape: Record) -> Vector:
    """`frame` is that of the shape's link."""
    return add(frame[3], rotate(frame, shape.frame[3]))


@formula
def frame_in(frame: Frame, shape: Record) -> Frame:
    return compose(frame, shape.frame)


@formula
def is_sphere_near(one: Record, way: Vector, other: Record, enough: Lanes) -> bool:
    """In any lane. `way` leads from the other's core to the one's centre."""
    reach = maximum(enough, 0.0) + (one.extent + other.radius)
    return any_lane((dot(way, way) < reach * reach) & (enough > -math.inf))


@formula
def bounds(one: Record, here: Frame, other: Record, point: Vector, way: Vector) -> Lanes:
    """The lower and the upper one, with `one` at `here` in the other's frame.

    `point` is in the one's core, and `way` leads to it from the other's.
    """
    size, radii = length(way), one.radius + other.radius
    behind = _reach(one, into(here, way)) - dot(way, subtract(here[3], point))
    return where(size > 0.0, size - behind / size - radii, UNKNOWN), size - radii


@formula
def nearer_point(one: Record, here: Frame, point: Vector, way: Vector) -> Vector:
    """The point of the one's core that is nearest to where `way` starts."""
    foot = subtract(point, way)
    return subtract(foot, rotate(here, beyond(one, into(here, subtract(foot, here[3])))))


@formula
def is_settled(lower: Lanes, upper: Lanes, floor: Lanes, enough: Lanes, slack: float) -> Mask:
    """Whether a gap is known to be enough, or to be at most `floor`, or closely enough."""
    return (lower > enough) | (upper <= floor) | (upper - lower <= slack * (upper - floor))
