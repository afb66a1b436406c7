"""Whether the arm is clear all along a straight line in joint space.

No point of a link moves faster than its levers allow. So each distance holds for a known stretch,
and nothing can be missed between two looks, however thin it is.
"""

import math

from panda_control.motion.kernels.cloud import distance_to_cloud
from panda_control.motion.kernels.distance import (
    distance,
    distance_to_point,
    into,
    length,
    load,
    vector,
)
from panda_control.motion.kernels.layout import CLOUD, JOINTS, Space
from panda_core.kernels import Array, Record
from panda_core.kernels.jit import entry_point, kernel, subroutine
from panda_core.kernels.spatial import (
    Vector,
    add,
    compose,
    cross,
    dot,
    invert,
    rotate,
    subtract,
    turn_about_z,
)

_NEAR = 0.012  # Metres. No search asks for more room.
_PLENTY = 0.003  # Metres beyond the room, from which a rough bound will do.
_OPENING = 0.03  # Metres of room that it asks for with each radian from a tight start or goal.
_EARLY = 0.03  # Radians. Groups that are due so soon share a look.


@kernel
def apart(a: Array, b: Array) -> float:
    total = 0.0
    for joint in range(JOINTS):
        total += (a[joint] - b[joint]) ** 2
    return math.sqrt(total)


@subroutine
def place_links(arm: Record) -> None:
    """At `arm.q`."""
    frame = load(arm.frames[0])
    for joint in range(JOINTS):
        frame = compose(frame, load(arm.origins[joint]))
        frame = turn_about_z(frame, arm.q[joint] - arm.ends[0, joint])
        centre = add(frame[3], rotate(frame, vector(arm.spheres[joint + 1])))
        for column in range(3):
            arm.centres[joint + 1, column] = centre[column]
            for row in range(4):
                arm.frames[joint + 1, row, column] = frame[row][column]


@kernel
def tilt_of(arm: Record) -> tuple[float, Vector]:
    """The angle, and an axis about which to turn the hand back."""
    vertical, up = rotate(load(arm.frames[JOINTS]), vector(arm.vertical)), vector(arm.up)
    axis = cross(vertical, up)
    return math.atan2(length(axis), dot(vertical, up)), axis


@kernel
def _to_shape(shape: Record, point: Vector) -> float:
    """`point` is in the frame of the shape's link."""
    frame = load(shape.frame)
    return distance_to_point(shape, into(frame, subtract(point, frame[3])))


@kernel
def _rough_gap(space: Space, group: Record) -> float:
    """By the spheres around the links."""
    arm = space.arm[0]
    centre = vector(arm.centres[group.link])
    if group.lower:
        gap = (
            length(subtract(centre, vector(arm.centres[group.lower]))) - arm.spheres[group.lower, 3]
        )
    else:
        gap = _to_shape(space.shapes[group.obstacle], centre)
    return float(gap - arm.spheres[group.link, 3])


@subroutine
def _fine_gap(space: Space, group: Record, enough: float) -> float:
    arm, shapes, pairs = space.arm[0], space.shapes, space.pairs
    # All is measured in the frame of the other shape, which most pairs of a group share.
    link = compose(invert(load(arm.frames[group.lower])), load(arm.frames[group.link]))
    least, seen, seen_from = math.inf, -1, link
    for pair in range(group.first_pair, group.end_pair):
        one, other = shapes[pairs[pair, 0]], shapes[pairs[pair, 1]]
        if pairs[pair, 1] != seen:
            seen, seen_from = pairs[pair, 1], compose(invert(load(other.frame)), link)
        centre = add(seen_from[3], rotate(seen_from, vector(one.frame[3])))
        gap = distance_to_point(other, centre) - one.extent
        if other.kind == CLOUD:
            here, box = compose(link, load(one.frame)), shapes[len(shapes) - 1]
            gap = distance_to_cloud(one, here, space.nodes, box, space.vertices, min(least, enough))
        elif gap < min(least, enough):
            here = compose(seen_from, load(one.frame))
            gap = distance(one, here, other, space.vertices, min(least, 2 * enough))
        least = min(least, gap)
        if least <= 0:
            break
    return least


@kernel
def _gap(space: Space, group: Record, enough: float) -> float:
    """At most the distance between a group's shapes, and close to it if that is below `enough`."""
    rough = _rough_gap(space, group)
    return rough if rough > enough else _fine_gap(space, group, enough)


@subroutine
def _look(space: Space, share: float, soon: float) -> float:
    """Judge the groups that are due by `soon`, at `arm.q`, which is at `share` of an edge.

    It returns the share at which the next is due, or -1 if the arm lacks room.
    """
    arm, due = space.arm[0], math.inf
    place_links(arm)
    first, last = _OPENING * apart(arm.q, arm.ends[0]), _OPENING * apart(arm.q, arm.ends[1])
    for group in space.groups:
        if group.due <= soon:
            room = min(arm.room, group.end_gaps[0] / 2 + first, group.end_gaps[1] / 2 + last)
            room *= arm.strictness
            speed = arm.speeds[group.lower, group.link]
            gap = _gap(space, group, room + min(_PLENTY, speed * (1 - share)))
            if gap <= room:
                return -1.0
            group.due = share + (gap - room / 2) / speed
        due = min(due, group.due)
    return due


@subroutine
def clear_share(space: Space, a: Array, b: Array) -> float:
    """How much of the way from `a` to `b` is clear. It is 1 if all is, and -1 if `a` is not."""
    arm, turning = space.arm[0], 1e-9
    for link in range(1, JOINTS + 1):
        speed = 1e-9
        for joint in range(link - 1, -1, -1):
            speed += abs(b[joint] - a[joint]) * arm.levers[joint, link]
            arm.speeds[joint, link] = speed
        turning += abs(b[link - 1] - a[link - 1])
    for group in space.groups:
        group.due = math.inf if group.is_out_of_reach else 0.0
    share, clear, radian = 0.0, -1.0, 1 / max(apart(a, b), 1e-9)
    early, leap = max(_EARLY, arm.leap) * radian, arm.leap * radian
    while True:
        for joint in range(JOINTS):
            arm.q[joint] = a[joint] + share * (b[joint] - a[joint])
        due = _look(space, share, share + early)
        if arm.most_tilt < math.pi:
            spare = arm.most_tilt - tilt_of(arm)[0]
            due = min(due, share + (spare + arm.tilt_slack) / turning) if spare > 0 else -1.0
        if due < 0:
            return clear
        if due >= 1 or share == 1:
            return 1.0
        clear, share = share, min(max(due, share + leap), 1.0)


@subroutine
def measure_ends(space: Space) -> bool:
    """Note how much room the start and the goal have, and tell whether both have any."""
    arm, least = space.arm[0], math.inf
    for end in range(2):
        for joint in range(JOINTS):
            arm.q[joint] = arm.ends[end, joint]
        place_links(arm)
        for group in space.groups:
            group.end_gaps[end] = _gap(space, group, _NEAR)
            least = min(least, group.end_gaps[end])
    for group in space.groups:
        reach = length(vector(arm.spheres[group.link])) + arm.spheres[group.link, 3] + _NEAR
        for joint in range(1, group.link):
            reach += length(vector(arm.origins[joint, 3]))
        is_far = _to_shape(space.shapes[group.obstacle], vector(arm.frames[1, 3])) > reach
        group.is_out_of_reach = is_far and group.lower == 0
    return least > 0


@entry_point
def mark_clear(space: Space, rows: Array, verdicts: Array) -> None:
    """For each posture of `rows`, (n, 7), whether nothing touches."""
    for row in range(len(rows)):
        verdicts[row] = clear_share(space, rows[row], rows[row]) >= 1
