"""Lower bounds on the distances between convex shapes, by Gilbert, Johnson and Keerthi (1988)."""

import math

from panda_core.collision.kernels.bounds import beyond, is_settled, row
from panda_core.collision.kernels.layout import ELLIPSOID, HULL
from panda_core.kernels import Array, Record
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import subroutine
from panda_core.kernels.lanes import copysign, double, maximum, minimum, sqrt, where
from panda_core.kernels.spatial import (
    ZERO,
    Frame,
    Vector,
    add,
    add_scaled,
    cross,
    dot,
    into,
    length,
    rotate,
    scale,
    subtract,
)

# The point of a simplex that is nearest the origin, and the count and corners of the face it is on.
Nearest = tuple[Vector, float, Vector, Vector, Vector]
_MOST_STEPS = 40
_CONVERGED = 1e-7  # Metres.
# Shapes whose cores overlap are shifted apart, first along each axis and then twice along the best
# normal so far. One of the axes frees any overlap of up to 0.57 times the shift.
_SHIFTS, _TRIES, _FREED = (0.008, 0.05), 8, 0.57


@formula
def _farthest_of_primitive(shape: Record, direction: Vector) -> Vector:
    x, y, z = map(copysign, shape.half, direction)
    outwards = shape.disk / maximum(sqrt(dot(direction, (*direction[:2], 0.0))), 1e-300)
    return x + outwards * direction[0], y + outwards * direction[1], z


@formula
def _farthest_of_ellipsoid(shape: Record, direction: Vector) -> Vector:
    (a, b, c), (x, y, z) = shape.half, direction
    return scale(1.0 / length((a * x, b * y, c * z)), (a * x * a, b * y * b, c * z * c))


@subroutine
def _farthest(shape: Record, vertices: Array, direction: Vector) -> Vector:
    """The point of a shape's core that lies farthest in a direction, both in its own frame."""
    if shape.kind == ELLIPSOID:
        return _farthest_of_ellipsoid(shape, direction)
    if shape.kind != HULL:
        return _farthest_of_primitive(shape, direction)
    best, most = 0, -math.inf
    for index in range(shape.first, shape.end):
        height = dot(row(vertices, index), direction)
        if height > most:
            best, most = index, height
    return row(vertices, best)


@formula
def _on_segment(a: Vector, b: Vector) -> Nearest:
    way = subtract(b, a)
    share = -dot(a, way) / maximum(dot(way, way), 1e-300)
    at_end = where(share <= 0.0, a, b)
    inside = add_scaled(a, share, way), 2.0, a, b, b
    return where((share > 0.0) & (share < 1.0), inside, (at_end, 1.0, at_end, a, a))


@formula
def _on_triangle(a: Vector, b: Vector, c: Vector) -> Nearest:
    """`a` is the newest corner, so the edge opposite it need not be tried."""
    normal = cross(subtract(b, a), subtract(c, a))
    sides = [dot(cross(*edge), normal) for edge in ((a, b), (b, c), (c, a))]
    inside = scale(dot(a, normal) / dot(normal, normal), normal), 3.0, a, b, c
    on_edge = _nearer(_on_segment(a, b), _on_segment(a, c))
    return where(minimum(minimum(sides[0], sides[1]), sides[2]) > 0.0, inside, on_edge)


@formula
def _nearer(first: Nearest, second: Nearest) -> Nearest:
    return where(dot(first[0], first[0]) <= dot(second[0], second[0]), first, second)


@formula
def _surrounds_origin(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    first, *others = (
        dot(u, cross(v, w)) for u, v, w in ((b, c, d), (a, d, c), (a, b, d), (a, c, b))
    )
    return (first * others[0] > 0.0) & (first * others[1] > 0.0) & (first * others[2] > 0.0)


@formula
def _first_guess(other: Record, centre: Vector) -> Vector:
    return add(beyond(other, centre), (1e-12, 0.0, 0.0))


@subroutine
def distance(
    one: Record,
    here: Frame,
    other: Record,
    vertices: Array,
    limits: tuple[float, float, float],
) -> float:
    """With `one` at `here` in the other's frame. Where they overlap, it is minus the depth.

    It stops once the bounds are settled for `limits`, the last three arguments of `is_settled`.
    """
    floor, enough, slack = limits
    radii = double(one.radius + other.radius)
    bound, normal, shift = -math.inf, ZERO, ZERO
    for attempt in range(len(_SHIFTS) * _TRIES + 1):
        near = _first_guess(other, add(here[3], shift))
        count, a, b, c, is_apart = 0.0, near, near, near, True
        for _ in range(_MOST_STEPS):
            size = length(near)
            if count and size < _CONVERGED:
                is_apart = False
                break
            way = scale(1.0 / size, near)
            own = rotate(here, _farthest(one, vertices, into(here, scale(-1.0, way))))
            new = subtract(add(here[3], own), _farthest(other, vertices, way))
            if dot(new, way) - radii > bound:
                bound, normal = dot(new, way) - radii, way
            upper = size - radii if count and attempt == 0 else 1e9
            if is_settled(bound, upper, floor, enough, slack):
                return bound
            new = add(new, shift)
            if count and size - dot(new, way) < _CONVERGED:
                break
            if count == 3 and _surrounds_origin(new, a, b, c):
                is_apart = False
                break
            found = _on_segment(new, a if count else new)
            for _ in range(3 if count == 3 else int(count == 2)):
                found, a, b, c = _nearer(_on_triangle(new, a, b), found), b, c, a
            near, count, a, b, c = found
        if attempt == 0 and (is_apart or floor >= -radii):
            break
        turn, axis = divmod(attempt, _TRIES)
        if axis == 0 and turn and (turn == len(_SHIFTS) or bound + radii > -_FREED * _SHIFTS[0]):
            break
        step = _SHIFTS[turn] * (1 - 2 * (axis & 1))
        shift = step * (axis >> 1 == 0), step * (axis >> 1 == 1), step * (axis >> 1 == 2)
        if axis >= 6:
            shift = scale(1e-4 - bound - radii, normal)
    return bound
