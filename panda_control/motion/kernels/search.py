"""RRT-Connect (Kuffner and LaValle, 2000), and then shortcuts. Its draws are always the same."""

import math

import numpy as np

from panda_control.motion.kernels.clearance import (
    apart,
    clear_share,
    measure_ends,
    place_links,
    tilt_of,
)
from panda_control.motion.kernels.distance import length, vector
from panda_control.motion.kernels.layout import JOINTS, Space
from panda_core.kernels import Array, Record
from panda_core.kernels.jit import entry_point, kernel, subroutine
from panda_core.kernels.random import uniform
from panda_core.kernels.spatial import add_scaled, dot

_STRIDE = 1.3  # Radians by which a tree grows at once.
_SHORTEST_STRIDE = 0.1
_GROPING = 0.6  # The share of strides that leave any node in any direction, to get out of a nook.
_SHORTCUTS = 12
# A draft leaps between its looks, and only its result is proven. Each next one leaps half as far.
_DRAFTS = 3
_LEAP = 0.1
_KEPT_ROOM = 0.3
_LEAST_GAIN = 0.03  # Radians, for which a shortcut is worth another corner.


@kernel
def _between(result: Array, a: Array, b: Array, share: float) -> None:
    for joint in range(JOINTS):
        result[joint] = a[joint] + share * (b[joint] - a[joint])


@kernel
def _copy(result: Array, a: Array) -> None:
    for joint in range(JOINTS):
        result[joint] = a[joint]


@kernel
def _is_clear(space: Space, earlier: Array, later: Array) -> bool:
    """It looks from the goal's side. Goals lie among the obstacles, so a failure shows soon."""
    return clear_share(space, later, earlier) >= 1


@subroutine
def _nearest(nodes: Array, count: int, q: Array) -> int:
    best, least = 0, math.inf
    for node in range(count):
        total = 0.0
        for joint in range(JOINTS):
            total += (nodes[node, joint] - q[joint]) ** 2
        if total < least:
            best, least = node, total
    return best


@subroutine
def _set_upright(arm: Record, q: Array) -> None:
    """Turn the joints until the tilt is a random share of its limit, and mostly a small one."""
    _copy(arm.q, q)
    allowed = uniform(arm) ** 3 * arm.most_tilt
    for _ in range(4):
        place_links(arm)
        tilt, error = tilt_of(arm)
        if tilt <= allowed:
            break
        turn = 0.0, 0.0, 0.0
        for joint in range(JOINTS):
            axis = vector(arm.frames[joint + 1, 2])
            turn = add_scaled(turn, dot(axis, error), axis)
        gain = min(tilt - allowed, 1.0) * length(error) / max(dot(turn, error), 1e-9)
        for joint in range(JOINTS):
            turned = arm.q[joint] + gain * dot(vector(arm.frames[joint + 1, 2]), error)
            arm.q[joint] = min(max(turned, arm.range[0, joint]), arm.range[1, joint])
    _copy(q, arm.q)


@kernel
def _grow(space: Space, nodes: Array, parents: Array, count: int) -> bool:
    """Try to add the node `count`, a random stride from an older one."""
    arm, new = space.arm[0], nodes[count]
    gropes = uniform(arm) < _GROPING
    parents[count] = min(int(uniform(arm) * count), count - 1)
    for joint in range(JOINTS):
        lower, upper = arm.range[0, joint], arm.range[1, joint]
        if gropes:
            around = nodes[parents[count], joint] + _STRIDE * (uniform(arm) - 0.5)
            new[joint] = min(max(around, lower), upper)
        else:
            new[joint] = lower + uniform(arm) * (upper - lower)
    if not gropes:
        parents[count] = _nearest(nodes, count, new)
    old = nodes[parents[count]]
    _between(new, old, new, min(_STRIDE / max(apart(old, new), 1e-9), 1.0))
    if arm.most_tilt < math.pi:
        _set_upright(arm, new)
    share = clear_share(space, old, new)
    if share < 1:  # In a tight place, a part of the stride is all that there is.
        _between(new, old, new, 0.7 * share)
    return share > 0 and apart(old, new) > _SHORTEST_STRIDE


@kernel
def _trace(nodes: Array, parents: Array, node: int, path: Array, size: int) -> int:
    """Append the way from `node` to its root, and return the new size, or 0 if it is too long."""
    while node >= 0:
        if size == len(path):
            return 0
        _copy(path[size], nodes[node])
        node, size = parents[node], size + 1
    return size


@kernel
def _connect(space: Space, trees: Array, parents: Array, tries: int, path: Array) -> int:
    """Grow a tree from each end until they meet, and return the size of the `path`, or 0."""
    arm, counts = space.arm[0], (1, 1)
    for side in range(2):
        _copy(trees[side, 0], arm.ends[side])
        parents[side, 0] = -1
    for effort in range(1, tries + 1):
        # The smaller tree is the one that is hemmed in, but the other must not starve.
        side = int(counts[1] < counts[0]) ^ int(effort % 8 == 0)
        own, other = counts[side], counts[1 - side]
        if not _grow(space, trees[side], parents[side], own):
            continue
        counts = (own + 1, other) if side == 0 else (other, own + 1)
        met = _nearest(trees[1 - side], other, trees[side, own])
        first, last = (met, own) if side else (own, met)
        if _is_clear(space, trees[0, first], trees[1, last]):
            size = _trace(trees[0], parents[0], first, path, 0)
            for row in range(size // 2):
                for joint in range(JOINTS):
                    mirror = size - 1 - row
                    path[row, joint], path[mirror, joint] = path[mirror, joint], path[row, joint]
            return _trace(trees[1], parents[1], last, path, size) if size else 0
    return 0


@kernel
def _replace(path: Array, size: int, first: int, last: int, count: int) -> int:
    """Make `count` rows of those between `first` and `last`, and return the new size."""
    shift = first + count + 1 - last
    for index in range(size - last):
        row = last + index if shift < 0 else size - 1 - index
        _copy(path[row + shift], path[row])
    return size + shift


@subroutine
def _skip_corners(space: Space, path: Array, size: int) -> int:
    first = 0
    while first < size - 2:
        for last in range(size - 1, first + 1, -1):
            if _is_clear(space, path[first], path[last]):
                size = _replace(path, size, first, last, 0)
                break
        first += 1
    return size


@kernel
def _cut_across(space: Space, path: Array, size: int, a: Array, b: Array) -> int:
    """Try a straight line between random points of two edges."""
    arm = space.arm[0]
    first = min(int(uniform(arm) * (size - 2)), size - 3)
    last = min(first + 2 + int(uniform(arm) ** 2 * (size - 2 - first)), size - 1)
    _between(a, path[first], path[first + 1], uniform(arm))
    _between(b, path[last - 1], path[last], uniform(arm))
    way = apart(a, path[first + 1]) + apart(path[last - 1], b)
    for row in range(first + 1, last - 1):
        way += apart(path[row], path[row + 1])
    if size == len(path) or way - apart(a, b) < _LEAST_GAIN or not _is_clear(space, a, b):
        return size
    size = _replace(path, size, first, last, 2)
    _copy(path[first + 1], a)
    _copy(path[first + 2], b)
    return size


@kernel
def _straighten(space: Space, path: Array, size: int, trial: Array) -> None:
    """Try to bring some joints of a corner onto the line between its neighbours."""
    arm = space.arm[0]
    row = min(1 + int(uniform(arm) * (size - 2)), size - 2)
    before, corner, after = path[row - 1], path[row], path[row + 1]
    way = apart(before, corner) + apart(corner, after)
    _between(trial, before, after, apart(before, corner) / way)
    for joint in range(JOINTS):
        if uniform(arm) < 0.5:
            trial[joint] = corner[joint]
    gains = way - apart(before, trial) - apart(trial, after) > _LEAST_GAIN / 3
    if gains and _is_clear(space, trial, after) and _is_clear(space, before, trial):
        _copy(corner, trial)


@kernel
def _is_proven(space: Space, path: Array, size: int) -> bool:
    """With no leaps. Between a draft's looks, a part of the room will do."""
    arm, is_clear = space.arm[0], True
    arm.leap, arm.strictness = 0.0, _KEPT_ROOM
    for row in range(size - 1):
        is_clear = is_clear and clear_share(space, path[row], path[row + 1]) >= 1
    arm.strictness = 1.0
    return is_clear


@entry_point
def find_way(space: Space, trees: Array, parents: np.ndarray, tries: int, path: Array) -> int:
    """Write corners from one of `arm.ends` to the other into `path`, and return their count, or 0.

    `trees` is (2, tries + 1, 7), and `parents` (2, tries + 1).
    """
    if not measure_ends(space):
        return 0
    arm = space.arm[0]
    for draft in range(_DRAFTS + 1):
        arm.leap = _LEAP / 2**draft if draft < _DRAFTS else 0.0
        size = _skip_corners(space, path, _connect(space, trees, parents, tries, path))
        for _ in range(_SHORTCUTS if size > 2 else 0):
            size = _cut_across(space, path, size, trees[0, 0], trees[1, 0])
            _straighten(space, path, size, trees[0, 0])
        size = _skip_corners(space, path, size)
        if _is_proven(space, path, size):
            return size
    return 0
