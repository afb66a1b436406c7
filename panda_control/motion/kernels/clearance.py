"""Whether the arm is clear all along a straight line in joint space.

No point of a link moves faster than its levers allow. So each distance holds for a known stretch,
and nothing can be missed between two looks, however thin it is.
"""

import math

from panda_control.motion.kernels.distance import distance, distance_to_point, into, length, vector
from panda_control.motion.kernels.layout import JOINTS, Space
from trac_ik_py.kernels.jit import entry_point, kernel, subroutine
from trac_ik_py.kernels.layout import Array, Record
from trac_ik_py.kernels.spatial import (
    Frame,
    Vector,
    add,
    compose,
    dot,
    rotate,
    subtract,
    turn_about_z,
)

_NEAR = 0.03  # Metres beyond the room, from which a rough bound will do.
_OPENING = 0.03  # Metres of room that it asks for with each radian from a tight start or goal.
_EARLY = 0.03  # Radians. Groups that are due so soon share a look.
TILT_SLACK = 0.03  # Radians by which the tilt may pass its bound between two looks.


@kernel
def load(rows: Array) -> Frame:
    return vector(rows[0]), vector(rows[1]), vector(rows[2]), vector(rows[3])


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
        for row in range(4):
            for column in range(3):
                arm.frames[joint + 1, row, column] = frame[row][column]


@kernel
def pointing(arm: Record) -> Vector:
    return rotate(load(arm.frames[JOINTS]), vector(arm.pointer))


@kernel
def _to_shape(shape: Record, point: Vector) -> float:
    """`point` is in the frame of the shape's link."""
    frame = load(shape.frame)
    return distance_to_point(shape, into(frame, subtract(point, frame[3])))


@kernel
def _gap(space: Space, group: Record, enough: float) -> float:
    """At most the distance between a group's shapes, and close to it if that is below `enough`."""
    arm, shapes, pairs = space.arm[0], space.shapes, space.pairs
    link, lower = load(arm.frames[group.link]), load(arm.frames[group.lower])
    if group.lower:  # Everything is then measured in the lower link's frame.
        x, y, z, origin = link
        link = (
            into(lower, x),
            into(lower, y),
            into(lower, z),
            into(lower, subtract(origin, lower[3])),
        )
    centre = add(link[3], rotate(link, vector(arm.spheres[group.link])))
    if group.lower:
        rough = length(subtract(centre, vector(arm.spheres[group.lower])))
        rough -= arm.spheres[group.lower, 3]
    else:
        rough = _to_shape(shapes[pairs[group.first_pair, 1]], centre)
    rough -= arm.spheres[group.link, 3]
    if rough > enough:
        return rough
    least = math.inf
    for pair in range(group.first_pair, group.end_pair):
        one, other = shapes[pairs[pair, 0]], shapes[pairs[pair, 1]]
        gap = _to_shape(other, add(link[3], rotate(link, vector(one.frame[3])))) - one.extent
        if gap < min(least, enough):
            here, there = compose(link, load(one.frame)), load(other.frame)
            gap = distance(one, here, other, there, space.vertices, min(least, 2 * enough))
        least = min(least, gap)
        if least <= 0:
            break
    return least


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
            speed = arm.speeds[group.lower, group.link]
            gap = _gap(space, group, room + min(_NEAR, speed * (1 - share)))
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
        group.due = 0.0
    share, clear, early = 0.0, -1.0, _EARLY / max(apart(a, b), 1e-9)
    while share < 1:
        for joint in range(JOINTS):
            arm.q[joint] = a[joint] + share * (b[joint] - a[joint])
        due = _look(space, share, share + early)
        if arm.most_tilt < math.pi:
            tilt = math.acos(min(dot(pointing(arm), vector(arm.direction)), 1.0))
            spare = arm.most_tilt - tilt
            due = min(due, share + (spare + TILT_SLACK) / turning) if spare > 0 else -1.0
        if due < 0:
            return clear
        clear, share = share, due
    return 1.0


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
    return least > 0


@entry_point
def mark_clear(space: Space, rows: Array, verdicts: Array) -> None:
    """For each posture of `rows`, (n, 7), whether nothing touches."""
    for row in range(len(rows)):
        verdicts[row] = clear_share(space, rows[row], rows[row]) >= 1
