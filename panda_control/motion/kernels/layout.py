"""The arrays that the kernels share.

A link's number is how many of the arm's joints move it. So the world is link 0, and link 7 has the
tool and what that holds. A frame is stored as four rows: its x, y and z axes, and its origin.
"""

from typing import NamedTuple

import numpy as np

JOINTS = 7
# Each shape is a core, grown by its radius. A sphere is a capsule of no length.
CAPSULE, BOX, CYLINDER, ELLIPSOID, HULL, PLANE, CLOUD = range(7)

SHAPE = np.dtype(
    [
        ("kind", "i8"),
        ("frame", "f8", (4, 3)),  # In its link's.
        ("size", "f8", 3),  # Half the sides of the box around the core.
        ("radius", "f8"),
        ("extent", "f8"),  # The radius of the sphere around all of it.
        ("first_vertex", "i8"),
        ("end_vertex", "i8"),
    ]
)
# The pairs of shapes between a link and either a lower link or one shape of the world.
GROUP = np.dtype(
    [
        ("lower", "i8"),
        ("link", "i8"),
        ("obstacle", "i8"),  # The world's shape, if that is the lower link.
        ("is_out_of_reach", "i8"),
        ("first_pair", "i8"),
        ("end_pair", "i8"),
        ("end_gaps", "f8", 2),  # At the start and at the goal.
        ("due", "f8"),  # The share of an edge up to which it is known to be clear.
    ]
)
# A box of a cloud's tree, along the world's axes. Its first child, if any, is the next node.
NODE = np.dtype(
    [
        ("lower", "f4", 3),
        ("upper", "f4", 3),
        ("after", "i4"),  # The first node that is not within this one.
        ("is_empty", "?"),
    ],
    align=True,
)
ARM = np.dtype(
    [
        ("origins", "f8", (JOINTS, 4, 3)),  # Each joint's frame in the last, at `ends[0]`.
        ("frames", "f8", (JOINTS + 1, 4, 3)),  # Each link's, in the world.
        ("spheres", "f8", (JOINTS + 1, 4)),  # Around each link: the centre and the radius.
        ("centres", "f8", (JOINTS + 1, 3)),  # Theirs, in the world.
        ("levers", "f8", (JOINTS, JOINTS + 1)),  # Metres that a link moves for a joint's radian.
        ("speeds", "f8", (JOINTS + 1, JOINTS + 1)),  # Of one link against another, on an edge.
        ("ends", "f8", (2, JOINTS)),
        ("range", "f8", (2, JOINTS)),
        ("q", "f8", JOINTS),
        ("room", "f8"),
        ("strictness", "f8"),  # The share of the room that is asked for.
        ("leap", "f8"),  # Radians that a look may skip unproven, in a draft.
        ("vertical", "f8", 3),  # The direction in link 7 that should stay near `up`.
        ("up", "f8", 3),
        ("most_tilt", "f8"),
        ("tilt_slack", "f8"),  # Radians by which the tilt may pass that between two looks.
        ("random_state", "u8"),
    ]
)


class Space(NamedTuple):
    """`arm` has one record. `pairs` is (n, 2): a shape of a group's link, and the other.

    `nodes` are those of the shape whose kind is `CLOUD`. The last of `shapes` is a spare box.
    """

    arm: np.ndarray
    shapes: np.ndarray
    groups: np.ndarray
    pairs: np.ndarray
    vertices: np.ndarray
    nodes: np.ndarray
