"""Brings the links and shapes to where MuJoCo has them, and moves the links from there."""

import math
from functools import reduce

from panda_core.collision.kernels.bounds import core_box, reach_along_axes, row
from panda_core.collision.kernels.layout import BOUNDS, PLANE, Space
from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import WIDTH, formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import maximum, minimum, only_if, read, spread, sqrt, where, write
from panda_core.kernels.spatial import (
    IDENTITY,
    Frame,
    Vector,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    invert,
    length,
    scale,
    slide_along_z,
    subtract,
    turn_about_z,
)


@formula
def _moved(frame: Frame, link: Record, position: float) -> Frame:
    turned = turn_about_z(frame, where(link.is_slide, 0.0, position))
    return only_if(link.is_slide, lambda: slide_along_z(turned, position), turned)


@formula
def _place_link(link: Record, parent: Record) -> None:
    link.frame = _moved(compose(parent.frame, link.origin), link, link.position)


@entry_point
def place_links(query: Record, links: Records, spans: Records) -> float:
    """Work out the links' frames and travels, and how far their positions are from the ends."""
    from_start = from_goal = spread(0.0)
    for index in range(1, len(links)):
        link = links[index]
        _place_link(link, links[link.parent])
        first, last = read(link.position) - link.ends[0], read(link.position) - link.ends[1]
        from_start, from_goal = from_start + first * first, from_goal + last * last
        travel, joint = spread(0.0), index
        while joint:
            travel += read(links[joint].swing) * spans[index, joint].lever
            joint = links[joint].parent
            write(spans[index, joint].travel, travel)
    write(query.from_ends, (sqrt(from_start), sqrt(from_goal)))
    return 0.0


@formula
def frame_of(shape: Record, xpos: Array, xmat: Array, body: int) -> Frame:
    """In the world, by MuJoCo's arrays for the bodies."""
    x, y, z = ((xmat[body][n], xmat[body][n + 3], xmat[body][n + 6]) for n in range(3))
    return compose((x, y, z, row(xpos, body)), shape.in_body)


@formula
def _frame_along(z: Vector, position: Vector) -> Frame:
    y = cross(z, where(abs(z[0]) < 0.7, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)))
    y = scale(1.0 / length(y), y)
    return cross(y, z), y, z, position


@formula
def _under(frame: Frame, point: Vector) -> Frame:
    """A plane counts as a wide slab, which slides to where the robot is."""
    x, y, z, position = frame
    return x, y, z, add_scaled(point, dot(z, subtract(position, point)), z)


@formula
def _from_axis(point: Vector) -> float:
    return sqrt(point[0] * point[0] + point[1] * point[1])


@formula
def _box_around(shape: Record) -> tuple[Vector, Vector]:
    centre, half = shape.frame[3], reach_along_axes(shape, shape.frame)
    return subtract(centre, half), add(centre, half)


@formula
def _reach_and_width(shape: Record) -> tuple[float, float]:
    """The farthest that a point of the shape is from its link's origin, and from its axis."""
    *axes, centre = shape.frame
    corners = [centre]
    for axis, half in zip(axes, core_box(shape), strict=True):
        corners = [add_scaled(each, side, axis) for each in corners for side in (half, -half)]
    return tuple(
        minimum(reduce(maximum, map(size, corners)) + shape.radius, size(centre) + shape.extent)
        for size in (length, _from_axis)
    )


@entry_point
def take_places(space: Space, joints: Array, data: tuple[Array, ...]) -> None:
    """`joints` has MuJoCo's index and place in `qpos` for each link but the world.

    `data` is its `qpos`, `xanchor`, `xaxis`, `xpos` and `xmat`, after its kinematics.
    """
    links, spans, shapes = space.links, space.spans, space.shapes
    qpos, xanchor, xaxis, xpos, xmat = data
    base = row(xanchor, joints[0, 0])
    write(links[0].in_world, (*IDENTITY[:3], base))
    for index in range(1, len(links)):
        link, joint = links[index], joints[index - 1, 0]
        frame = _frame_along(row(xaxis, joint), row(xanchor, joint))
        write(link.in_world, frame)
        relative = compose(invert(read(links[link.parent].in_world)), frame)
        write(link.origin, _moved(relative, link, -qpos[joints[index - 1, 1]]))
        link.reach = link.lever = spans[index, index].lever = 0.0
    for index in range(len(shapes)):
        shape = shapes[index]
        link, frame = links[shape.link], frame_of(shape, xpos, xmat, shape.body)
        frame = _under(frame, base) if shape.kind == PLANE else frame
        write(shape.frame, compose(invert(read(link.in_world)), frame))
        lower, upper = _box_around(shape)
        block = space.blocks[index // WIDTH]
        for axis in range(3):
            block.lower[axis, index % WIDTH] = -math.inf if shape.link else lower[axis]
            block.upper[axis, index % WIDTH] = math.inf if shape.link else upper[axis]
        if shape.kind != BOUNDS:
            own, (reach, width) = spans[shape.link, shape.link], _reach_and_width(shape)
            link.reach, own.lever = max(link.reach, reach), max(own.lever, width)
    for index in range(1, len(links)):
        link, reach = links[index], links[index].reach
        link.lever = max(link.lever, spans[index, index].lever)
        while link.parent:
            offset, parent = read(link.origin)[3], link.parent
            lever = spans[index, parent].lever = _from_axis(offset) + reach
            link, reach = links[parent], reach + length(offset)
            link.lever = max(link.lever, lever)
