"""Whether eight postures have room, and for what share of their joints' swings.

Boxes and spheres around the bodies rule out most pairs of shapes, and the true shapes decide the
rest.
"""

import math

from panda_core.collision.kernels.bounds import beyond, bounds, centre_in, frame_in, is_sphere_near
from panda_core.collision.kernels.convex import judge_convex
from panda_core.collision.kernels.layout import BOUNDS, CLOUD, Space
from panda_core.collision.kernels.room import (
    NO_FLOOR,
    SETTING_DOWN,
    ask_for,
    enough_for,
    floor_near_ends,
    note_blocked,
    note_spare,
)
from panda_core.kernels import Record
from panda_core.kernels.addresses import call
from panda_core.kernels.formula import WIDTH, formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import (
    EVERY_LANE,
    Lanes,
    any_lane,
    bits,
    double,
    least,
    lowest_bit,
    minimum,
    most,
    only_if,
    read,
    spread,
    where,
    write,
)
from panda_core.kernels.spatial import Frame, Vector, compose, dot, invert, length, rotate, subtract


@formula
def _judge_tilt(query: Record, link: Record, turning: Lanes) -> None:
    spare = link.most_chord - length(subtract(rotate(link.frame, link.vertical), query.up))
    note_blocked(query, spare <= 0.0)
    note_spare(query, (spare + query.tilt_slack) / turning)


@formula
def _swept_box(body: Record, enough: Lanes) -> tuple[Vector, Vector]:
    """Along the world's axes, around the body's sphere in all lanes."""
    reach = body.extent + enough
    lower = tuple(least(each - reach) for each in body.centre)
    return lower, tuple(most(each + reach) for each in body.centre)


@formula
def _overlapping(block: Record, box: tuple[Vector, Vector]) -> int:
    x, y, z = (
        (block.lower[axis] <= box[1][axis]) & (block.upper[axis] >= box[0][axis])
        for axis in range(3)
    )
    return bits(x & y & z)


@formula
def _are_spheres_near(body: Record, other: Record, enough: Lanes) -> bool:
    way, reach = subtract(body.centre, other.centre), body.extent + other.extent + enough
    return any_lane((dot(way, way) < reach * reach) & (reach > 0.0))


@formula
def _seen_from(owner: Record, frame: Frame) -> Frame:
    """`frame` in the frame of a link or a shape."""
    return compose(invert(owner.frame), frame)


@formula
def _is_box_near(body: Record, seen: Frame, other: Record, enough: Lanes) -> bool:
    point = centre_in(seen, body)
    way = beyond(other, point)

    def by_a_plane() -> bool:
        return any_lane(bounds(body, frame_in(seen, body), other, point, way)[0] < enough)

    is_near = is_sphere_near(body, way, other, enough)
    return only_if(is_near, by_a_plane, is_near)


@formula
def _write_gap(query: Record, entry: Record, is_new: bool) -> bool:
    """It tells whether the gap is within the room."""
    gap = only_if(~is_new, lambda: minimum(entry.distance, query.gap), query.gap)
    entry.distance = gap
    return any_lane(gap < minimum(query.room, query.wanted))


@entry_point
def look(space: Space) -> float:
    """Judge the links' positions and swings as the query asks, and give the least spare share."""
    queries, links, spans, shapes, blocks, moving, partners, collides, vertices, nodes, gaps, _ = (
        space
    )
    query, turning = queries[0], spread(0.0)
    call(query.place_links, (query, links, spans))
    write(query.spare, math.inf)
    for link in links:
        turning = read(link.swing) + where(link.parent > 0, turning, 0.0)
        if link.most_chord < 2:
            _judge_tilt(query, link, turning)
    for owner in moving:
        write(shapes[owner].centre, centre_in(read(links[shapes[owner].link].frame), shapes[owner]))
    for row in range(len(moving)):
        owner, body = moving[row], shapes[moving[row]]
        if most(read(query.wanted)) < 0:
            break
        in_world = read(spans[body.link, 0].travel)
        box = _swept_box(body, enough_for(query, query.room, in_world))
        for block in range(len(blocks)):
            near = partners[row, block] & (blocks[block].foreign if query.skips_own else EVERY_LANE)
            near = near and near & _overlapping(blocks[block], box)
            while near:
                top, near = WIDTH * block + lowest_bit(near), near & (near - 1)
                link, travel, relative = shapes[top].link, in_world, read(links[body.link].frame)
                if link:
                    common = spans[body.link, link].common
                    travel = read(spans[body.link, common].travel)
                    travel += read(spans[link, common].travel)
                    enough = enough_for(query, query.room, travel)
                    if not _are_spheres_near(body, shapes[top], enough):
                        continue
                    relative = _seen_from(links[link], relative)
                for index in range(top, shapes[top].after):
                    other, enough = shapes[index], enough_for(query, query.room, travel)
                    seen = _seen_from(other, relative)
                    is_near = other.kind >= CLOUD or _is_box_near(body, seen, other, enough)
                    if index == top and not is_near:
                        break
                    if other.kind == BOUNDS or not is_near:
                        continue

                    known = 0
                    while known < query.gap_count and (
                        gaps[known].owner != owner or gaps[known].other != other.owner
                    ):
                        known += 1
                    entry, is_new = gaps[known], known == query.gap_count
                    floor, is_cargo = spread(query.room), body.is_cargo and link == 0
                    if query.is_measuring:
                        floor = spread(NO_FLOOR)
                    elif not is_new:
                        floor = floor_near_ends(
                            query, entry.distance[0], entry.distance[1], is_cargo
                        )
                    elif is_cargo and query.is_set_down:
                        floor = spread(-SETTING_DOWN)
                    ask_for(query, seen, floor, travel)
                    if other.kind >= CLOUD:
                        call(
                            query.judge_tree,
                            (query, shapes, owner, index, collides, vertices, nodes),
                        )
                    else:
                        judge_convex(query, shapes, owner, index, collides, vertices)
                    if query.is_measuring and _write_gap(query, entry, is_new):
                        entry.owner, entry.other = owner, other.owner
                        query.gap_count += is_new
    return double(least(read(query.spare)))
