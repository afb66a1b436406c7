"""Judges a body against the leaves of a tree: a cloud's boxes, or a height field's prisms."""

import math

from panda_core.collision.kernels.bounds import UNKNOWN, beyond, frame_in, reach_along_axes
from panda_core.collision.kernels.convex import limits_of
from panda_core.collision.kernels.distance import distance
from panda_core.collision.kernels.layout import CLOUD, ELLIPSOID, HULL, PRIMITIVE, PRISM
from panda_core.collision.kernels.room import note_gap
from panda_core.collision.kernels.tree import CELL, box_of
from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import (
    Lanes,
    any_lane,
    bits,
    lane,
    lowest_bit,
    maximum,
    minimum,
    only_if,
    read,
    where,
    with_lane,
    write,
)
from panda_core.kernels.spatial import Frame, Vector, dot, into, length, rotate, subtract

# The gap of a shape that touches a cloud, whose depth is not known. No cargo may sink so far.
_IN_CLOUD = -0.01
_BRANCH = 0.12  # The radius in metres below which a node is judged against each of a body's shapes.
_SMALL = 0.03  # The radius below which a node is worth its exact distance from a hull.
_KEPT = (
    0.8  # The share of a leaf's gap that is answered for. The rest saves opening its neighbours.
)


@formula
def _bound(shape: Record, here: Frame, reach: Vector, node: Record, enough: Lanes) -> Lanes:
    """At most the gap, with the shape at `here` within a box of the half sides `reach`."""
    centre, half = box_of(node)
    offset = subtract(centre, here[3])
    x, y, z = (abs(offset[axis]) - half[axis] - reach[axis] for axis in range(3))
    by_boxes = maximum(maximum(x, y), z)

    def by_a_plane() -> Lanes:
        way = beyond(shape, into(here, offset))
        size, (x, y, z) = length(way), rotate(here, way)
        behind = dot((abs(x), abs(y), abs(z)), half)
        return maximum(by_boxes, where(size > 0.0, size - behind / size - shape.radius, UNKNOWN))

    return only_if(any_lane(by_boxes < enough), by_a_plane, by_boxes)


@formula
def _note_leaf(query: Record, gap: Lanes, is_cloud: bool) -> bool:
    """From here on, only leaves that are clearly nearer count."""
    gap, base = where(is_cloud & (gap <= 0.0), _IN_CLOUD, gap), maximum(query.floor, 0.0)
    is_near = gap < query.enough
    gap = where(is_near, minimum(gap, base + _KEPT * (gap - base)), math.inf)
    is_blocking = note_gap(query, gap)
    query.enough = where(is_cloud & (gap <= 0.0), -math.inf, minimum(query.enough, gap))
    return is_blocking


@entry_point
def judge_tree(
    query: Record,
    shapes: Records,
    owner: int,
    index: int,
    collides: Array,
    vertices: Array,
    nodes: Records,
) -> float:
    """`owner` is the body's `BOUNDS`, and `index` the tree's shape. The last shape is a spare."""
    body, tree, spare = shapes[owner], shapes[index], shapes[len(shapes) - 1]
    nodes, is_cloud, seen = nodes[tree.first : tree.end], tree.kind == CLOUD, read(query.seen)
    outline = frame_in(seen, body)
    outline_reach, branch = reach_along_axes(body, outline), 0
    while branch < len(nodes):
        top = nodes[branch]
        enough = read(query.enough)
        if top.is_empty or not any_lane(_bound(body, outline, outline_reach, top, enough) < enough):
            branch = top.after
            continue
        if top.after > branch + 1 and length(box_of(top)[1]) > _BRANCH:
            branch += 1
            continue
        for own in range(owner + 1, body.after):
            one, at = shapes[own], branch if collides[own, index] else top.after
            here = frame_in(seen, one)
            reach, is_hull = reach_along_axes(one, here), one.kind >= ELLIPSOID
            while at < top.after:
                node, enough = nodes[at], read(query.enough)
                gap, is_leaf = _bound(one, here, reach, node, enough), node.after == at + 1
                near = 0 if node.is_empty else bits(gap < enough)
                if near and (is_leaf or is_hull):
                    centre, half = box_of(node)
                    spare.kind, radius = PRIMITIVE, length(half)
                    write(spare.half, half)
                    if is_leaf and not is_cloud:
                        spare.kind, spare.first = HULL, tree.first_vertex + node.first_vertex
                        spare.end = spare.first + PRISM
                    is_rough = (is_leaf and radius > CELL) or (is_hull and radius < _SMALL)
                    while near and (is_rough or spare.kind == HULL):
                        each, near = lowest_bit(near), near & (near - 1)
                        x, y, z, place = lane(here, each)
                        place = place if spare.kind == HULL else subtract(place, centre)
                        floor, most, slack = limits_of(query, each)
                        limits = max(floor, 0.0) if is_cloud else floor, most, slack
                        exact = distance(one, (x, y, z, place), spare, vertices, limits)
                        gap = maximum(gap, with_lane(gap, each, exact))
                    near = bits(gap < enough)
                if near and is_leaf and _note_leaf(query, gap, is_cloud):
                    query.culprits[0], query.culprits[1] = own, index
                at = at + 1 if near else node.after
        branch = top.after
    return 0.0
