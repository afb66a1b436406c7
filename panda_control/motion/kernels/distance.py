"""Lower bounds on the distances between convex shapes, by Gilbert, Johnson and Keerthi (1988)."""

import math

from panda_control.motion.kernels.layout import BOX, CAPSULE, CYLINDER, ELLIPSOID, PLANE
from panda_core.kernels import Array, Record
from panda_core.kernels.jit import kernel, subroutine
from panda_core.kernels.spatial import (
    Frame,
    Vector,
    add,
    add_scaled,
    cross,
    dot,
    rotate,
    scale,
    subtract,
)

# The point of a simplex that is nearest the origin, and the count and corners of the face it is on.
Nearest = tuple[Vector, int, Vector, Vector, Vector]
_CLOSE_ENOUGH = 0.95  # The lower bound's share of the upper one.
_MOST_STEPS = 40


@kernel
def vector(values: Array) -> Vector:
    return values[0], values[1], values[2]


@kernel
def load(rows: Array) -> Frame:
    return vector(rows[0]), vector(rows[1]), vector(rows[2]), vector(rows[3])


@kernel
def into(frame: Frame, a: Vector) -> Vector:
    """Express a direction in `frame`."""
    return dot(frame[0], a), dot(frame[1], a), dot(frame[2], a)


@kernel
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@kernel
def distance_to_point(shape: Record, point: Vector) -> float:
    """`point` is in the shape's frame. An ellipsoid or a hull counts as the box around it."""
    x, y, z = point
    if shape.kind == PLANE:
        return z
    z = max(abs(z) - shape.size[2], 0.0)
    if shape.kind == CYLINDER:
        x, y = max(math.sqrt(x * x + y * y) - shape.size[0], 0.0), 0.0
    else:
        x, y = max(abs(x) - shape.size[0], 0.0), max(abs(y) - shape.size[1], 0.0)
    return float(length((x, y, z)) - shape.radius)


@kernel
def _farthest_vertex(shape: Record, vertices: Array, direction: Vector) -> Vector:
    best, most = 0, -math.inf
    for index in range(shape.first_vertex, shape.end_vertex):
        height = dot(vector(vertices[index]), direction)
        if height > most:
            best, most = index, height
    return vector(vertices[best])


@kernel
def farthest(shape: Record, vertices: Array, direction: Vector) -> Vector:
    """The point of a shape's core that lies farthest in a direction, both in its own frame."""
    x, y, z = direction
    a, b, c = shape.size[0], shape.size[1], shape.size[2]
    if shape.kind in (CAPSULE, BOX):
        point = math.copysign(a, x), math.copysign(b, y), math.copysign(c, z)
    elif shape.kind == CYLINDER:
        outwards = a / max(math.sqrt(x * x + y * y), 1e-300)
        point = outwards * x, outwards * y, math.copysign(c, z)
    elif shape.kind == ELLIPSOID:
        point = scale(1 / length((a * x, b * y, c * z)), (a * a * x, b * b * y, c * c * z))
    else:
        point = _farthest_vertex(shape, vertices, (x, y, z))
    return point


@kernel
def _farthest_at(shape: Record, vertices: Array, frame: Frame, direction: Vector) -> Vector:
    return add(frame[3], rotate(frame, farthest(shape, vertices, into(frame, direction))))


@kernel
def _on_segment(a: Vector, b: Vector) -> Nearest:
    way = subtract(b, a)
    share = -dot(a, way) / max(dot(way, way), 1e-300)
    if share <= 0:
        return a, 1, a, a, a
    if share >= 1:
        return b, 1, b, b, b
    return add_scaled(a, share, way), 2, a, b, b


@kernel
def _nearer(first: Nearest, second: Nearest) -> Nearest:
    return first if dot(first[0], first[0]) <= dot(second[0], second[0]) else second


@subroutine
def _on_triangle(a: Vector, b: Vector, c: Vector) -> Nearest:
    """`a` is the newest corner, so the edge opposite it need not be tried."""
    normal = cross(subtract(b, a), subtract(c, a))
    least = min(dot(cross(a, b), normal), dot(cross(b, c), normal), dot(cross(c, a), normal))
    if least > 0:
        return scale(dot(a, normal) / dot(normal, normal), normal), 3, a, b, c
    return _nearer(_on_segment(a, b), _on_segment(a, c))


@kernel
def _surrounds_origin(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    volumes = dot(b, cross(c, d)), dot(a, cross(d, c)), dot(a, cross(b, d)), dot(a, cross(c, b))
    return min(volumes) > 0 or max(volumes) < 0


@kernel
def _beyond(value: float, bound: float) -> float:
    return value - min(max(value, -bound), bound)


@subroutine
def distance(one: Record, here: Frame, other: Record, vertices: Array, enough: float) -> float:
    """With `one` at `here` in the other's frame. It is 0 or less if they touch.

    It may stop once it is sure of `enough`.
    """
    radii = one.radius + other.radius
    if other.kind == PLANE:
        return float(_farthest_at(one, vertices, here, (0.0, 0.0, -1.0))[2] - radii)
    # From the nearest point of the other's box to the middle of the one is a good first guess.
    (x, y, z), half = here[3], vector(other.size)
    near = _beyond(x, half[0]) + 1e-12, _beyond(y, half[1]), _beyond(z, half[2])
    count, a, b, c, bound = 0, near, near, near, 0.0
    for _ in range(_MOST_STEPS):
        size = length(near)
        if count and size <= radii + 1e-9:
            return 0.0
        new = subtract(
            _farthest_at(one, vertices, here, scale(-1.0, near)), farthest(other, vertices, near)
        )
        bound = max(bound, dot(new, near) / size)
        if bound - radii >= enough or (count and bound - radii >= _CLOSE_ENOUGH * (size - radii)):
            break
        if count == 0:
            found = new, 1, new, new, new
        elif count == 1:
            found = _on_segment(new, a)
        elif count == 2:
            found = _on_triangle(new, a, b)
        elif _surrounds_origin(new, a, b, c):
            return 0.0
        else:
            found = _nearer(_on_triangle(new, a, b), _on_triangle(new, b, c))
            found = _nearer(found, _on_triangle(new, c, a))
        near, count, a, b, c = found
    return float(bound - radii)
