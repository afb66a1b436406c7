"""How much room two bodies must have, and what a gap between them means for a look."""

import math

from panda_core.kernels import Record
from panda_core.kernels.formula import formula
from panda_core.kernels.lanes import (
    Lanes,
    Mask,
    any_lane,
    least,
    maximum,
    minimum,
    only_if,
    where,
)
from panda_core.kernels.spatial import Frame

NO_FLOOR = -100.0  # Metres. Nothing is blocked while gaps are measured.
TIGHT = 0.0005  # Metres of room that every way keeps, unless its ends have less.
WAY_OUT = 0.05  # Radians for which a contact that exists at the start may last.
SETTING_DOWN = 0.003  # Metres by which cargo may sink into what it is put on or taken from.
_DEEPER = 0.0005  # Metres by which a contact at the start may deepen.
_TOUCHING = 3e-6  # Metres. Rounding can make a touch look like a gap of this size.
_FINEST = 5e-5  # Metres. A stretch within which nothing moves farther is not divided.


@formula
def floor_near_ends(query: Record, at_start: float, at_goal: float, is_cargo: bool) -> Lanes:
    """The gap that two bodies must exceed, given their gaps at the ends of the way."""
    (from_start, from_goal), floor = query.from_ends, query.room
    for gap, way in (at_start, from_start), (at_goal, from_goal):
        floor = minimum(floor, 0.5 * maximum(gap, 0.0) + query.opening * way)
    is_leaving = (from_start <= WAY_OUT) & (at_start < TIGHT)
    is_arriving = (from_goal <= WAY_OUT) & (at_goal < TIGHT)
    floor = where(is_leaving & (at_start < _TOUCHING), at_start - _DEEPER, floor)
    return where((is_leaving | is_arriving) & is_cargo, minimum(floor, -SETTING_DOWN), floor)


def _between(floor: Lanes) -> Lanes:
    """Between two postures, half of the room will do."""
    return minimum(floor, 0.5 * floor)


@formula
def enough_for(query: Record, floor: Lanes, travel: Lanes) -> Lanes:
    """The gap from which two shapes need no further thought."""
    return minimum(maximum(floor, _between(floor) + travel), query.wanted)


@formula
def ask_for(query: Record, seen: Frame, floor: Lanes, travel: Lanes) -> None:
    """Begin to judge a body against a shape."""
    query.seen, query.floor, query.travel, query.gap = seen, floor, travel, math.inf
    query.enough = enough_for(query, where(query.is_measuring, query.room, floor), travel)


@formula
def note_blocked(query: Record, is_blocked: Mask) -> bool:
    """Drop the postures that this rules out, and tell whether there are any."""
    is_blocked = is_blocked & (query.wanted > 0.0)

    def drop() -> tuple[()]:
        is_later = query.rank >= least(where(is_blocked, query.rank, math.inf))
        query.wanted = where(is_blocked | is_later, -math.inf, query.wanted)
        query.enough = minimum(query.enough, query.wanted)
        query.spare = where(is_blocked, -1.0, query.spare)
        return ()

    only_if(found := any_lane(is_blocked), drop, ())
    return found


@formula
def note_spare(query: Record, spare: Lanes) -> None:
    query.spare = where(query.wanted > 0.0, minimum(query.spare, spare), query.spare)


@formula
def note_gap(query: Record, gap: Lanes) -> bool:
    """`gap` is a lower bound that is settled. It tells whether that blocks a posture."""
    query.gap, is_blocking = minimum(query.gap, gap), note_blocked(query, gap <= query.floor)
    share = (gap - _between(query.floor)) / query.travel
    note_spare(query, where((query.travel > _FINEST) & (gap < query.enough), share, math.inf))
    return is_blocking
