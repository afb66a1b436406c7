"""RRT-Connect (Kuffner and LaValle, 2000), and then shortcuts. Its draws are always the same."""

import math
from typing import NamedTuple

import numpy as np

from panda_core.collision.kernels.layout import Space
from panda_core.kernels import Array, Record
from panda_core.kernels.addresses import call
from panda_core.kernels.formula import WIDTH, formula
from panda_core.kernels.jit import entry_point, subroutine
from panda_core.kernels.lanes import (
    bits,
    lane,
    least,
    lowest_bit,
    read,
    spread,
    steps,
    where,
    write,
)
from panda_core.kernels.random import uniform
from panda_core.kernels.spatial import ZERO, Vector, add_scaled, cross, dot, length, rotate

BLOCK = np.dtype([("positions", "f4", WIDTH)])

_STRIDE = 1.3  # Radians by which a tree grows at once.
_SHORTEST_STRIDE = 0.1
_EXPLORING = 0.6  # The share of strides that leave any node in any direction, as tight places need.
_SHORTCUTS = 12
# A draft only looks at samples, and its result is then proven. Each next one looks twice as closely.
_DRAFTS = 3
_DRAFT_SPACING = 0.2  # Metres.
_KEPT_ROOM = 0.3  # The share of the room that the proof asks for.
_LEAST_GAIN = 0.03  # Radians, for which a shortcut is worth another corner.


class Work(NamedTuple):
    """`nodes` is (2, n, joints): a tree from the start, and one from the goal.

    `blocks` has the same positions in lanes, and `spare` four more rows.
    """

    nodes: Array
    blocks: np.ndarray
    parents: np.ndarray
    path: Array
    spare: Array


@subroutine
def _apart(a: Array, b: Array) -> float:
    total = 0.0
    for joint in range(len(a)):
        total += (a[joint] - b[joint]) * (a[joint] - b[joint])
    return math.sqrt(total)


@subroutine
def _between(result: Array, a: Array, b: Array, share: float) -> None:
    for joint in range(len(a)):
        result[joint] = a[joint] + share * (b[joint] - a[joint])


@subroutine
def _copy(result: Array, a: Array) -> None:
    for joint in range(len(a)):
        result[joint] = a[joint]


@subroutine
def _blocked_at(space: Space, spare: Array, a: Array, b: Array) -> float:
    """A share of the way from `a` to `b`, or infinity."""
    for joint in range(len(a)):
        spare[0, joint], spare[1, joint] = a[joint], b[joint]
    return call(space.query[0].sweep, (space, spare[:2]))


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


@subroutine
def _set_upright(space: Space, last: int, q: Array) -> None:
    """Turn an arm's joints until its tilt is a random share of its limit, and mostly a small one."""
    query, links = space.query[0], space.links
    allowed = uniform(query) ** 3 * links[last].most_chord
    for _ in range(4):
        for joint in range(len(q)):
            write(links[joint + 1].position, q[joint])
        call(query.place_links, (query, links, space.spans))
        cosine, error = lane(_tilt_of(query, links[last]), 0)
        tilt, turn = math.atan2(length(error), cosine), ZERO
        if tilt <= allowed:
            break
        for link in links[last - 6 : last + 1]:
            axis = lane(read(link.frame)[2], 0)
            turn = add_scaled(turn, dot(axis, error), axis)
        gain = min(tilt - allowed, 1.0) * length(error) / max(dot(turn, error), 1e-9)
        for joint in range(last - 7, last):
            link = links[joint + 1]
            turned = q[joint] + gain * dot(lane(read(link.frame)[2], 0), error)
            q[joint] = min(max(turned, link.range[0]), link.range[1])


@subroutine
def _connect(space: Space, work: Work, tries: int) -> int:
    """Grow a tree from each end until they meet, and return the size of the path, or 0."""
    query, (nodes, blocks, parents, path, spare) = space.query[0], work
    counts, joints = (1, 1), nodes.shape[2]
    for side in range(2):
        parents[side, 0] = -1
        for joint in range(joints):
            blocks[side, 0, joint].positions[0] = nodes[side, 0, joint]
    for effort in range(1, tries + 1):
        # The smaller tree is the one that is hemmed in, but the other must not starve.
        side = int(counts[1] < counts[0]) ^ int(effort % 8 == 0)
        own, other = counts[side], counts[1 - side]
        new, explores = nodes[side, own], uniform(query) < _EXPLORING
        parent = min(int(uniform(query) * own), own - 1)
        for joint in range(joints):
            (lower, upper), share = read(space.links[joint + 1].range), uniform(query)
            around = min(max(nodes[side, parent, joint] + _STRIDE * (share - 0.5), lower), upper)
            new[joint] = around if explores else lower + share * (upper - lower)
        parents[side, own] = parent if explores else _nearest(blocks[side], own, new)
        old = nodes[side, parents[side, own]]
        _between(new, old, new, min(_STRIDE / max(_apart(old, new), 1e-9), 1.0))
        for last in range(7, joints + 1, 7):
            if space.links[last].most_chord < 2:
                _set_upright(space, last, new)
        query.finds_earliest = True
        share = _blocked_at(space, spare, old, new)
        query.finds_earliest = False
        if share < math.inf:  # In a tight place, a part of the stride is all that there is.
            _between(new, old, new, 0.7 * (share - query.piece))
        if share < query.piece or _apart(old, new) < _SHORTEST_STRIDE:
            continue
        for joint in range(joints):
            blocks[side, own // WIDTH, joint].positions[own % WIDTH] = new[joint]
        counts = (own + 1, other) if side == 0 else (other, own + 1)
        met = _nearest(blocks[1 - side], other, new)
        first, last = (met, own) if side else (own, met)
        if _blocked_at(space, spare, nodes[1, last], nodes[0, first]) < math.inf:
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


@subroutine
def _shorten(space: Space, path: Array, size: int, spare: Array) -> int:
    query, a, b = space.query[0], spare[2], spare[3]
    for effort in range(_SHORTCUTS + 1):
        # At first and at last, skip whole corners.
        first = 0 if effort % _SHORTCUTS == 0 else size
        while first < size - 2:
            for last in range(size - 1, first + 1, -1):
                if _blocked_at(space, spare, path[last], path[first]) == math.inf:
                    size = _replace(path, size, first, last, 0)
                    break
            first += 1
        if size < 3 or effort == _SHORTCUTS:
            break

        # Try a straight line between random points of two edges.
        first = min(int(uniform(query) * (size - 2)), size - 3)
        last = min(first + 2 + int(uniform(query) ** 2 * (size - 2 - first)), size - 1)
        _between(a, path[first], path[first + 1], uniform(query))
        _between(b, path[last - 1], path[last], uniform(query))
        gain = _apart(a, path[first + 1]) + _apart(path[last - 1], b) - _apart(a, b)
        for row in range(first + 1, last - 1):
            gain += _apart(path[row], path[row + 1])
        if size < len(path) and gain > _LEAST_GAIN and _blocked_at(space, spare, b, a) == math.inf:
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
            and _blocked_at(space, spare, after, a) == math.inf
            and _blocked_at(space, spare, before, a) == math.inf
        ):
            _copy(corner, a)
    return size


@entry_point
def find_way(space: Space, work: Work, tries: int) -> int:
    """Write corners from the first node of one tree to the other's into the path, and count them.

    It gives 0 if the trees have not met after `tries`.
    """
    query = space.query[0]
    room, opening, spacing = query.room, query.opening, query.spacing
    for draft in range(_DRAFTS + 1):
        query.is_proof = draft == _DRAFTS
        query.room, query.opening = room, opening
        query.spacing = spacing if query.is_proof else _DRAFT_SPACING / (1 << draft)
        size = _shorten(space, work.path, _connect(space, work, tries), work.spare)
        if size == 0 or query.is_proof:
            return size
        query.is_proof, query.spacing = True, spacing
        query.room, query.opening = _KEPT_ROOM * room, _KEPT_ROOM * opening
        if call(query.sweep, (space, work.path[:size])) == math.inf:
            return size
    return 0
