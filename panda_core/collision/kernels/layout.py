"""The arrays that the kernels share. Lanes hold eight postures.

Link 0 is the world, and link n is what the nth joint carries. A link's z axis is its joint's. A
frame is stored as four rows: its x, y and z axes, and its origin. Positions count from the first
joint, so single precision costs about a micrometre wherever the robot stands.
"""

from typing import NamedTuple

import numpy as np

from panda_core.kernels.formula import WIDTH

# A shape is its core, grown by its radius. A primitive's core is a box that is widened by a disk,
# which makes spheres, capsules, boxes and cylinders. The last two kinds are trees of nodes.
PRIMITIVE, PLANE, BOUNDS, ELLIPSOID, HULL, CLOUD, TERRAIN = range(7)
PRISM = 6  # The vertices of each leaf of a terrain.

_LANES, _FRAME = ("f4", WIDTH), ("f4", (4, 3))


def _record(**fields: object) -> np.dtype:
    return np.dtype({"names": list(fields), "formats": list(fields.values())}, align=True)


# Each body's shapes follow one of the kind `BOUNDS`, which is the box around them.
SHAPE = _record(
    frame=_FRAME,  # In its link's.
    half=("f4", 3),  # Of the sides of the core's box.
    disk="f4",
    radius="f4",
    extent="f4",  # The radius of the sphere around all of it.
    kind="i8",
    link="i8",
    after="i8",  # The first shape that is not within this one.
    owner="i8",  # Its body's `BOUNDS`. Each shape of the world's own body is its own owner.
    first="i8",  # The range of its vertices, or of its nodes.
    end="i8",
    first_vertex="i8",  # Of a terrain.
    body="i8",
    is_cargo="?",
    in_body=("f8", (4, 3)),
    centre=("f4", (3, WIDTH)),  # Of a moving body's `BOUNDS`, in the world.
)
LINK = _record(
    frame=("f4", (4, 3, WIDTH)),
    position=_LANES,  # Of its joint.
    swing=_LANES,  # How far the joint may be from there, either way.
    origin=_FRAME,  # In the parent's frame, at position 0.
    vertical=("f4", 3),  # The direction in this link that should stay near `up`.
    most_chord="f4",  # How far the tip of that direction may be from the tip of `up`.
    ends=("f4", 2),  # The joint's positions at the start and at the goal.
    lever="f4",  # The most metres that any shape moves for a radian of the joint.
    reach="f4",  # The farthest that a point of the link is from its origin.
    parent="i8",
    is_slide="?",
    range=("f8", 2),
    in_world=("f8", (4, 3)),  # Where MuJoCo had it.
)
# For each link and each other one. All but `common` concern a link and one that carries it.
SPAN = _record(
    travel=_LANES,  # The most that a point of the link moves against the other, within the swings.
    lever="f4",  # The farthest that a point of the link can be from the other's axis.
    common="i8",  # The last link that carries both.
)
# Boxes along the world's axes around eight shapes, and a bit for each that is not the robot's.
BLOCK = _record(lower=("f4", (3, WIDTH)), upper=("f4", (3, WIDTH)), foreign="i8")
# A box of a tree, along the tree's axes. Its first child, if any, is the next node.
NODE = _record(lower=("f4", 3), upper=("f4", 3), after="i4", first_vertex="i4", is_empty="?")
GAP = _record(distance=_LANES, owner="i8", other="i8")
STRETCH = _record(middle="f8", half="f8")  # Of a way, in rows.

QUERY = _record(
    rank=_LANES,  # A blocked posture drops those of its rank or more, unless that is NaN.
    wanted=_LANES,  # Infinite for a posture that is still in question, and else minus infinity.
    spare=_LANES,  # The share of its swings that a posture is clear for, or -1 if it is blocked.
    from_ends=("f4", (2, WIDTH)),  # Radians from the start, and from the goal.
    # The next five concern the body and the shape that are being judged.
    seen=("f4", (4, 3, WIDTH)),  # The frame of the body's link, in the shape's.
    travel=_LANES,  # The most that they move against each other, within the swings.
    floor=_LANES,  # The gap that they must exceed.
    enough=_LANES,  # The gap from which they need no further thought.
    gap=_LANES,  # The least so far.
    up=("f4", 3),
    room="f4",  # Metres that are asked for between any two shapes.
    opening="f4",  # Metres more for each radian from an end that has less.
    slack="f4",  # The share of a gap beyond the room by which its bound may be too small.
    tilt_slack="f4",  # Radians by which a link may tilt beyond its limit between two postures.
    spacing="f4",  # The most metres that a point may move between a sweep's first postures.
    gap_count="i8",  # Of `gaps` at the start, in lane 0, and at the goal, in lane 1.
    culprits=("i8", 2),  # The two shapes that last blocked a posture.
    is_measuring="?",  # Whether a look writes `gaps`, for all that is within the room.
    finds_earliest="?",  # Whether a sweep seeks the first obstacle, and not just any.
    is_proof="?",  # Whether a sweep answers for all between its postures.
    skips_own="?",  # Whether the robot's bodies are not checked against each other.
    is_set_down="?",  # Whether cargo may sink into other things everywhere.
    piece="f8",  # The last sweep's step, in rows.
    look="i8",  # Addresses of entry points.
    sweep="i8",
    judge_tree="i8",
    place_links="i8",
    random_state="u8",
)


class Space(NamedTuple):
    """`query` has one record, and `moving` lists the `BOUNDS` of the bodies that joints move.

    Each of those has a row of `partners`, with a bit for each shape that it is checked against:
    fixed shapes, and other moving bodies' `BOUNDS`. `collides` is (shapes, shapes).
    """

    query: np.ndarray
    links: np.ndarray
    spans: np.ndarray
    shapes: np.ndarray
    blocks: np.ndarray
    moving: np.ndarray
    partners: np.ndarray
    collides: np.ndarray
    vertices: np.ndarray
    nodes: np.ndarray
    gaps: np.ndarray
    stretches: np.ndarray
