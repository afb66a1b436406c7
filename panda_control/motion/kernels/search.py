"""RRT-Connect (Kuffner and LaValle, 2000), and then shortcuts. Its draws are always the same."""

import math
from typing import NamedTuple

import numpy as np

from panda_core.collision.kernels.layout import Space
from panda_core.kernels import Array, Record, Records
from panda_core.kernels.addresses import call
from panda_core.kernels.formula import WIDTH, formula
from panda_core.kernels.jit import entry_point, subroutine
from panda_core.kernels.lanes import (
    Lanes,
    bits,
    clip,
    gathered,
    lane,
    least,
    lowest_bit,
    read,
    spread,
    steps,
    where,
    write,
)
from panda_core.kernels.memory import indices
from panda_core.kernels.random import uniform
from panda_core.kernels.spatial import ZERO, Vector, add_scaled, cross, dot, length, rotate

BLOCK = np.dtype([("positions", "f4", WIDTH)])

_STRIDE, _SHORTEST_STRIDE = 1.3, 0.1  # Radians by which a tree grows at once.
# Most strides leave some node in a direction that starts clear, which is what tight places need.
_EXPLORING = 0.85
_PROBE = 0.4  # Radians: the side of the cube in which eight such directions are tried.
_KEPT_STRIDE = 0.85  # The share of a blocked stride's clear part.
_SHORTCUTS = 10
_LEAST_GAIN = 0.03  # Radians, for which a shortcut is worth another corner.


class Work(NamedTuple):
    """`nodes` is (2, n, joints): a tree from the start, and one from the goal.

    `blocks` has the same positions in lanes. `edge` and `spare` have two rows each.
    """

    nodes: Array
    blocks: np.ndarray
    parents: np.ndarray
    path: Array
    edge: Array
    spare: Array


@subroutine
def _apart(a: Array, b: Array) -> float:
    total = 0.0
    for joint in range(len(a)):
        total += (a[joint] - b[joint]) * (a[joint] - b[joint])
    return math.sqrt(total)


@formula
def _between(result: Array, a: Array, b: Array, share: float) -> None:
    for joint in indices(a):
        result[joint] = a[joint] + share * (b[joint] - a[joint])


@formula
def _copy(result: Array, a: Array) -> None:
    for joint in indices(a):
        result[joint] = a[joint]


@formula
def _write_edge(edge: Array, a: Array, b: Array) -> None:
    for joint in indices(a):
        edge[0][joint], edge[1][joint] = a[joint], b[joint]


@subroutine
def _blocked_at(space: Space, edge: Array, a: Array, b: Array) -> float:
    """A share of the way from `a` to `b`, or infinity."""
    _write_edge(edge, a, b)
    return call(space.query[0].sweep, (space, edge))


@subroutine
def _nearest(blocks: np.ndarray, count: int, q: Array) -> int:
    best, shortest = spread(0.0), spread(math.inf)
    for block in range((count + WIDTH - 1) // WIDTH):
        total, numbers = spread(0.0), steps(float(WIDTH * block), 1.0)
        for joint in range(len(q)):
            way = read(blocks[block, joint].positions) - q[joint]
            total += way * way
        best, shortest = where(
            (total < shortest) & (numbers < count), (numbers, total), (best, shortest)
        )
    return int(lane(best, lowest_bit(bits(shortest <= least(shortest)))))


@formula
def _tilt_of(query: Record, tool: Record) -> tuple[float, Vector]:
    """The cosine, and an axis about which to turn the hand back, as long as the sine."""
    vertical = rotate(tool.frame, tool.vertical)
    return dot(vertical, query.up), cross(vertical, query.up)


@formula
def _axis_of(link: Record, index: int) -> Vector:
    return lane(link.frame[2], index)


@formula
def _in_range(link: Record, position: Lanes) -> Lanes:
    return clip(position, *link.range)


@formula
def _anywhere(query: Record, link: Record) -> float:
    return link.range[0] + uniform(query) * (link.range[1] - link.range[0])


@formula
def _probe(query: Record, link: Record, position: float) -> None:
    """Set a joint to eight random positions near one, for a look that judges each of them."""
    draws = gathered(*(uniform(query) for _ in range(WIDTH)))
    link.position, link.swing = _in_range(link, position + _PROBE * (draws - 0.5)), 0.0
    query.rank, query.wanted = math.nan, math.inf


@subroutine
def _to_lane(block: Records, index: int, q: Array) -> None:
    for joint in range(len(q)):
        block[joint].positions[index] = q[joint]


@subroutine
def _set_upright(query: Record, links: Records, spans: Records, last: int, q: Array) -> None:
    """Turn an arm until its tilt is a random share of its limit, and mostly a small one."""
    allowed = uniform(query) * uniform(query) * uniform(query) * links[last].most_chord
    for _ in range(4):
        for joint in range(len(q)):
            write(links[joint + 1].position, q[joint])
        call(query.place_links, (query, links, spans))
        cosine, error = lane(_tilt_of(query, links[last]), 0)
        tilt, turn = math.atan2(length(error), cosine), ZERO
        if tilt <= allowed:
            break
        for joint in range(last - 7, last):
            axis = _axis_of(links[joint + 1], 0)
            turn = add_scaled(turn, dot(axis, error), axis)
        gain = min(tilt - allowed, 1.0) * length(error) / max(dot(turn, error), 1e-9)
        for joint in range(last - 7, last):
            link = links[joint + 1]
            q[joint] = _in_range(link, q[joint] + gain * dot(_axis_of(link, 0), error))


@entry_point
def connect(space: Space, work: Work, tries: int) -> int:
    """Grow the trees from their first nodes until they meet, and count the path's corners.

    It gives 0 if they have not met after `tries`.
    """
    query, links, (nodes, blocks, parents, path, edge, _) = space.query[0], space.links, work
    counts, joints = (1, 1), nodes.shape[2]
    for side in range(2):
        parents[side, 0] = -1
        _to_lane(blocks[side, 0], 0, nodes[side, 0])
    for effort in range(1, tries + 1):
        # The smaller tree is the one that is hemmed in, but the other must not starve.
        side = int(counts[1] < counts[0]) ^ int(effort % 8 == 0)
        own, other = counts[side], counts[1 - side]
        new, parent = nodes[side, own], int(uniform(query) * 0.999999 * own)
        old, clear = nodes[side, parent], 0
        if uniform(query) < _EXPLORING:
            for joint in range(joints):
                _probe(query, links[joint + 1], old[joint])
            call(query.look, (space,))
            clear = bits(read(query.spare) > 0)
        for joint in range(joints):
            link = links[joint + 1]
            new[joint] = _anywhere(query, link)
            if clear:
                step = link.position[lowest_bit(clear)] - old[joint]
                new[joint] = _in_range(link, old[joint] + 5 * step)
        if not clear:
            parent = _nearest(blocks[side], own, new)
        parents[side, own], old = parent, nodes[side, parent]
        _between(new, old, new, min(_STRIDE / max(_apart(old, new), 1e-9), 1.0))
        for last in range(7, joints + 1, 7):
            if links[last].most_chord < 2:
                _set_upright(query, links, space.spans, last, new)
        query.finds_earliest = True
        share = _blocked_at(space, edge, old, new)
        query.finds_earliest = False
        if share < math.inf:
            _between(new, old, new, _KEPT_STRIDE * (share - query.piece))
        if _apart(old, new) < _SHORTEST_STRIDE:
            continue
        _to_lane(blocks[side, own // WIDTH], own % WIDTH, new)
        counts = (own + 1, other) if side == 0 else (other, own + 1)
        met = _nearest(blocks[1 - side], other, new)
        first, last = (met, own) if side else (own, met)
        if _blocked_at(space, edge, nodes[1, last], nodes[0, first]) < math.inf:
            continue
        size, node = 0, first
        while node >= 0:
            size, node = size + 1, parents[0, node]
        for row in range(size - 1, -1, -1):
            _copy(path[min(row, len(path) - 1)], nodes[0, first])
            first = parents[0, first]
        while last >= 0 and size < len(path):
            _copy(path[size], nodes[1, last])
            size, last = size + 1, parents[1, last]
        return size if last < 0 else 0
    return 0


@subroutine
def _replace(path: Array, size: int, first: int, last: int, count: int) -> int:
    """Make `count` rows of those between `first` and `last`, and return the new size."""
    shift = first + count + 1 - last
    for index in range(size - last):
        row = last + index if shift < 0 else size - 1 - index
        for joint in range(path.shape[1]):
            path[row + shift, joint] = path[row, joint]
    return size + shift


@entry_point
def shorten(space: Space, work: Work, size: int) -> int:
    """Shorten a path of `size` corners, and count those that are left."""
    query, path, edge, a, b = space.query[0], work.path, work.edge, work.spare[0], work.spare[1]
    query.finds_earliest = False
    for effort in range(_SHORTCUTS + 1):
        # At first and at last, skip whole corners.
        first = 0 if effort % _SHORTCUTS == 0 else size
        while first < size - 2:
            for last in range(size - 1, first + 1, -1):
                if _blocked_at(space, edge, path[last], path[first]) == math.inf:
                    size = _replace(path, size, first, last, 0)
                    break
            first += 1
        if size < 3 or effort == _SHORTCUTS:
            break

        # Try a straight line between random points of two edges.
        first = min(int(uniform(query) * (size - 2)), size - 3)
        last = min(first + 2 + int(uniform(query) * uniform(query) * (size - 2 - first)), size - 1)
        _between(a, path[first], path[first + 1], uniform(query))
        _between(b, path[last - 1], path[last], uniform(query))
        gain = _apart(a, path[first + 1]) + _apart(path[last - 1], b) - _apart(a, b)
        for row in range(first + 1, last - 1):
            gain += _apart(path[row], path[row + 1])
        if size < len(path) and gain > _LEAST_GAIN and _blocked_at(space, edge, b, a) == math.inf:
            size = _replace(path, size, first, last, 2)
            _copy(path[first + 1], a)
            _copy(path[first + 2], b)

        # Try to bring some joints of a corner onto the line between its neighbours.
        row = min(1 + int(uniform(query) * (size - 2)), size - 2)
        before, corner, after = path[row - 1], path[row], path[row + 1]
        way = _apart(before, corner) + _apart(corner, after)
        _between(a, before, after, _apart(before, corner) / way)
        for joint in range(len(a)):
            if uniform(query) < 0.5:
                a[joint] = corner[joint]
        if (
            way - _apart(before, a) - _apart(a, after) > _LEAST_GAIN / 3
            and _blocked_at(space, edge, after, a) == math.inf
            and _blocked_at(space, edge, before, a) == math.inf
        ):
            _copy(corner, a)
    return size
