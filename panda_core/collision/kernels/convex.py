"""Judges a body against one convex shape. Bounds in lanes settle most of it."""

from panda_core.collision.kernels.bounds import (
    UNKNOWN,
    beyond,
    bounds,
    centre_in,
    frame_in,
    is_settled,
    is_sphere_near,
    nearer_point,
)
from panda_core.collision.kernels.distance import distance
from panda_core.collision.kernels.layout import BOUNDS
from panda_core.collision.kernels.room import note_blocked, note_gap
from panda_core.kernels import Array, Record, Records
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import subroutine
from panda_core.kernels.lanes import (
    Lanes,
    bits,
    double,
    lane,
    lowest_bit,
    maximum,
    read,
    spread,
    where,
    with_lane,
)

_PROJECTIONS = 3


@formula
def _unsettled(query: Record, lower: Lanes, upper: Lanes) -> int:
    return bits(~is_settled(lower, upper, query.floor, query.enough, query.slack))


@formula
def limits_of(query: Record, index: int) -> tuple[float, float, float]:
    """One lane's, for `distance`."""
    return lane(query.floor, index), lane(query.enough, index), double(query.slack)


@subroutine
def judge_convex(
    query: Record, shapes: Records, owner: int, index: int, collides: Array, vertices: Array
) -> None:
    """`owner` is the body's `BOUNDS`, and `index` the other shape."""
    other = shapes[index]
    for own in range(owner + 1, shapes[owner].after):
        one, seen = shapes[own], read(query.seen)
        point = centre_in(seen, one)
        way = beyond(other, point)
        if not (is_sphere_near(one, way, other, read(query.enough)) and collides[own, index]):
            continue
        here, lower, is_blocking = frame_in(seen, one), spread(UNKNOWN), False
        is_primitive, upper = max(one.kind, other.kind) < BOUNDS, lower
        for _ in range(_PROJECTIONS if is_primitive else 1):
            plane, upper = bounds(one, here, other, point, way)
            lower, upper = maximum(lower, plane), where(is_primitive, upper, 1e9)
            is_blocking |= note_blocked(query, upper <= read(query.floor))
            if not _unsettled(query, lower, upper):
                break
            point = nearer_point(one, here, point, way)
            way = beyond(other, point)
        unsettled = _unsettled(query, lower, upper)
        while unsettled:
            each, unsettled = lowest_bit(unsettled), unsettled & (unsettled - 1)
            gap = distance(one, lane(here, each), other, vertices, limits_of(query, each))
            lower = maximum(lower, with_lane(lower, each, gap))
        if note_gap(query, lower) or is_blocking:
            query.culprits[0], query.culprits[1] = own, index
